#![cfg(test)]

use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use geoingest_core::{BatchBuilder, FeatureBatch, FeatureType, Scratch, Value, coerce};
use geoingest_formats::{FORMATS, Format, Options, Output};

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Vec<u8>>>);

impl Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Every feature has the id `a`.
fn batch(spec: &str, rows: &[&[Value<'_>]]) -> FeatureBatch {
    let (feature_type, scratch) = (Arc::new(FeatureType::from_spec("t", spec).unwrap()), Scratch::default());
    let mut builder = BatchBuilder::new(Arc::clone(&feature_type), rows.len());
    for row in rows {
        let values = row.iter().zip(feature_type.attributes()).map(|(value, a)| coerce(*value, a.kind, &scratch));
        builder.push(Some("a"), scratch.collect(values).unwrap(), &[]);
    }
    builder.finish()
}

/// The file, and how many geometries lost their M.
fn write(format: &str, options: &Options, batches: &[&FeatureBatch]) -> (Vec<u8>, u64) {
    let out = Shared::default();
    let opened = Format::named(format).unwrap().open(Output::stream(out.clone()), batches[0].feature_type(), options);
    let (mut writer, mut dropped) = (opened.unwrap(), 0);
    for batch in batches {
        let encoded = writer.encoder().encode(batch).unwrap();
        dropped += encoded.dropped_measures;
        assert!(encoded.refusals.is_empty() && writer.append(encoded.payload).unwrap().is_empty());
    }
    writer.finish().unwrap();
    (out.0.lock().unwrap().clone(), dropped)
}

fn streaming_formats() -> impl Iterator<Item = &'static Format> {
    FORMATS.iter().filter(|format| !["gpkg", "shp", "null"].contains(&format.names[0]))
}

fn text(format: &str, batches: &[&FeatureBatch]) -> String {
    String::from_utf8(write(format, &Options::default(), batches).0).unwrap()
}

fn csv_cell(kind: &str, value: Value<'_>) -> String {
    let file = text("csv", &[&batch(&format!("v:{kind}"), &[&[value]])]);
    file.split_once("\r\na,").unwrap().1.strip_suffix("\r\n").unwrap().into()
}

fn ferry() -> FeatureBatch {
    let values = [
        Value::String("Ferry \"7\""),
        Value::Null,
        Value::List(&[Value::String("red"), Value::String("slow")]),
        Value::Map(&[(Value::String("k"), Value::Integer(1)), (Value::String("m"), Value::Integer(2))]),
        Value::String("POINT (2.25 48.5)"),
        Value::String("2024-01-02T03:04:05Z"),
    ];
    batch("name:String,speed:Double,tags:List,seen:Map[String,Int],*geom:Point:srid=4326,dtg:Date", &[&values])
}

#[test]
fn formats_are_found_by_name_and_extension() {
    let name = |format: Option<&Format>| format.map(|format| format.names[0]);
    assert_eq!(
        ["JSON", "Avro-Native", "xls"].map(Format::named).map(name),
        [Some("geojson"), Some("avro-native"), None]
    );
    let paths = ["a.b/x.AVRO", "x.ndjson", "csv", "x.txt"].map(Path::new);
    assert_eq!(paths.map(Format::for_path).map(name), [Some("avro"), Some("geojsonl"), None, None]);
}

#[test]
fn every_format_has_the_codec_none_and_lists_its_codecs() {
    for format in streaming_formats() {
        let open = |codec: &str| {
            let options = Options { codec: Some(codec.into()), ..Options::default() };
            format
                .open(Output::stream(io::sink()), ferry().feature_type(), &options)
                .err()
                .map(|error| error.to_string())
        };
        assert_eq!(open("none"), None);
        assert!(open("rar").is_some_and(|message| message.contains("\"rar\"") && message.contains("none")));
    }
}

#[test]
fn a_closed_pipe_is_the_outputs_own_error() {
    for format in streaming_formats() {
        let (reader, pipe) = io::pipe().unwrap();
        drop(reader);
        let error =
            format.open(Output::stream(pipe), ferry().feature_type(), &Options::default()).and_then(|mut writer| {
                writer.append(writer.encoder().encode(&ferry())?.payload)?;
                writer.finish()
            });
        assert_eq!(error.unwrap_err().downcast::<io::Error>().unwrap().kind(), io::ErrorKind::BrokenPipe);
    }
}

#[test]
fn avro_reads_back() {
    for format in ["avro", "avro-native"] {
        let (file, _) = write(format, &Options::default(), &[&ferry()]);
        assert!(file.windows(7).any(|word| word == b"deflate"));
        let mut chunks = geoingest_avro::GeoAvroReader::open(Box::new(io::Cursor::new(file))).unwrap().chunks(false);
        assert_eq!(chunks.next().unwrap().unwrap()().unwrap().batch, ferry());
    }
}

#[test]
fn geojson_joins_batches_whichever_are_empty() {
    let feature = concat!(
        r#"{"type":"Feature","id":"a","geometry":{"type":"Point","coordinates":[2.25,48.5]},"properties":{"#,
        r#""name":"Ferry \"7\"","speed":null,"tags":["red","slow"],"seen":{"k":1,"m":2},"dtg":"2024-01-02T03:04:05.000Z"}}"#
    );
    let (one, none) = (ferry(), batch(&ferry().feature_type().spec(), &[]));
    let collection = |features: &str| format!("{{\"type\":\"FeatureCollection\",\"features\":[{features}]}}\n");
    assert_eq!(text("geojson", &[&none, &one, &none, &one]), collection(&format!("{feature},{feature}")));
    assert_eq!(text("geojson", &[&none]), collection(""));
    assert_eq!(text("geojsonl", &[&one, &none, &one]), format!("{feature}\n{feature}\n"));
    assert_eq!(text("geojsonl", &[&none]), "");
    let bare = r#"{"type":"Feature","id":"a","geometry":null,"properties":{}}"#;
    assert_eq!(text("geojson", &[&batch("", &[&[], &[]])]), collection(&format!("{bare},{bare}")));
}

#[test]
fn geojson_embeds_only_well_formed_objects_and_arrays() {
    let line = |value| text("geojsonl", &[&batch("v:String:json=true", &[&[Value::String(value)]])]);
    assert!(line(" {\"a\":\r\n[1.50,\"x\\n\"]}\n").ends_with("{\"v\":{\"a\":[1.50,\"x\\n\"]}}}\n"));
    for value in ["{\"a\":", "[1]},\"id\":[2]", "[NaN]", "[\"\t\"]", "12", "\"x\"", ""] {
        let feature: serde_json::Value = serde_json::from_str(&line(value)).unwrap();
        assert_eq!(feature["properties"]["v"], value);
    }
}

#[test]
fn geojson_counts_each_m_that_it_drops() {
    let row = [Value::String("POINT M (1 2 9)"), Value::String("POINT ZM (1 2 3 9)")];
    let (file, dropped) = write("geojsonl", &Options::default(), &[&batch("a:Point,b:Point", &[&row])]);
    let feature: serde_json::Value = serde_json::from_slice(&file).unwrap();
    assert_eq!(feature["geometry"]["coordinates"].to_string(), "[1.0,2.0]");
    assert_eq!(feature["properties"]["b"]["coordinates"].to_string(), "[1.0,2.0,3.0]");
    assert_eq!(dropped, 2);
}

#[test]
fn csv_and_tsv_have_geomesas_shape() {
    assert_eq!(
        text("csv", &[&ferry()]),
        "id,name:String,speed:Double,tags:List[String],\"seen:Map[String,Integer]\",*geom:Point:srid=4326,dtg:Date\r\n\
         a,\"Ferry \"\"7\"\"\",,\"red,slow\",\"k->1,m->2\",POINT (2.25 48.5),2024-01-02T03:04:05.000Z\r\n"
    );
    let row = [Value::String("x,y"), Value::String("x\ty")];
    assert_eq!(text("tsv", &[&batch("a:String,b:String", &[&row])]), "id\ta:String\tb:String\r\na\tx,y\t\"x\ty\"\r\n");
    assert_eq!(text("csv", &[&batch("=a:Int", &[])]), "id,'=a:Integer\r\n");
}

#[test]
fn csv_cells_lose_nothing() {
    use Value::{Bytes, Double, Integer, List, Map, Null, String};
    for (kind, value, cell) in [
        ("String", String(""), r#""""#),
        ("String", String(" x"), r#"" x""#),
        ("String", String("x\ny"), "\"x\ny\""),
        ("Double", Double(1e10), "1.0E10"),
        ("Double", Double(f64::NEG_INFINITY), "-Infinity"),
        ("Bytes", Bytes(&[1, 2]), "AQI="),
        ("Bytes", Bytes(&[]), r#""""#),
        ("UUID", String("1-2-3-4-5"), "00000001-0002-0003-0004-000000000005"),
        ("Point", String("POINT ZM (1 2 3 4)"), "POINT ZM (1 2 3 4)"),
        ("List[Int]", List(&[]), "[]"),
        ("List[Int]", List(&[Integer(1), Null]), r#""[1,null]""#),
        ("List", List(&[String("null")]), "null"),
        ("List", List(&[String("")]), r#""[""""]""#),
        ("List", List(&[String("x,y")]), r#""[""x,y""]""#),
        ("List", List(&[String("x ")]), r#""[""x ""]""#),
        ("List", List(&[String("[1]")]), r#""[""[1]""]""#),
        ("List", List(&[String("=1")]), "'=1"),
        ("Map", Map(&[]), "{}"),
        ("Map", Map(&[(String("x->y"), String("z"))]), r#""{""x->y"":""z""}""#),
    ] {
        assert_eq!(csv_cell(kind, value), cell);
    }
}

#[test]
fn the_spreadsheet_guard_is_exactly_undoable() {
    let could_run =
        |text: &str| text.starts_with('=') || text.starts_with(['+', '-', '@']) && text.contains(['(', '|', '!']);
    assert_eq!(["-SN", "@f(x)", "'=1"].map(|text| csv_cell("String", Value::String(text))), ["-SN", "'@f(x)", "''=1"]);
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..1000 {
        let original: String = (0..random.usize(1..5)).map(|_| char::from(b"''=+-@(|!a"[random.usize(..10)])).collect();
        let cell = csv_cell("String", Value::String(&original));
        assert!(!could_run(&cell));
        assert_eq!(
            cell.strip_prefix('\'').filter(|rest| could_run(rest.trim_start_matches('\''))).unwrap_or(&cell),
            original
        );
    }
    let options = Options { verbatim: true, ..Options::default() };
    assert_eq!(write("csv", &options, &[&batch("v:String", &[&[Value::String("=1")]])]).0, b"id,v:String\r\na,=1\r\n");
}
