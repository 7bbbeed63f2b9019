use apache_avro::types::Value as Avro;
use geoingest_avro::{Codec, Collections, GeoAvroEncoder};
use geoingest_core::{BatchEncoder, Value};

use crate::{ALL_TYPES_5, ALL_TYPES_6, SHIP_LOG, batch, features, open, read, show, write};

/// The records as `apache-avro` reads them, through the file's schema.
fn independent(file: &[u8]) -> Vec<Vec<(String, Avro)>> {
    let records = apache_avro::Reader::new(file).unwrap().map(Result::unwrap);
    records.map(|record| if let Avro::Record(fields) = record { fields } else { panic!("{record:?}") }).collect()
}

fn contains(file: &[u8], text: &str) -> bool {
    file.windows(text.len()).any(|window| window == text.as_bytes())
}

fn first_block(file: &[u8]) -> &[u8] {
    let (rest, sync) = file.split_at(file.len() - 16);
    &rest[rest.windows(16).position(|window| window == sync).unwrap() + 16..]
}

#[test]
fn writes_the_bytes_that_geomesa_writes() {
    let rewrite = |file, collections, codec| write(&read(file).unwrap()[0].batch, collections, codec);
    let header_length = SHIP_LOG.len() - first_block(SHIP_LOG).len() - 32;
    assert_eq!(rewrite(SHIP_LOG, Collections::Opaque, Codec::Deflate)[..header_length], SHIP_LOG[..header_length]);
    assert_eq!(first_block(&rewrite(ALL_TYPES_6, Collections::Native, Codec::None)), first_block(ALL_TYPES_6));
}

#[test]
fn every_codec_and_version_reads_back_here_and_in_another_library() {
    let original = read(ALL_TYPES_5).unwrap().remove(0).batch;
    for codec in ["none", "deflate", "BZIP2", "snappy", "zstd"].map(|name| Codec::named(name).unwrap()) {
        for (collections, version) in [(Collections::Opaque, 5), (Collections::Native, 6)] {
            let file = write(&original, collections, codec);
            assert_eq!(features(&file), show(&original));
            let records = independent(&file);
            assert_eq!((records.len(), &records[0][0].1), (9, &Avro::Int(version)));
            assert_eq!(records[0][4], ("l".into(), Avro::Union(0, Box::new(Avro::Long(1 << 40)))));
        }
    }
}

#[test]
fn many_random_rows_keep_their_order_values_and_numbers() {
    let mut random = fastrand::Rng::with_seed(2);
    let text = "é".repeat(150);
    let mut row = || {
        let values = [
            Value::String(&text[..2 * random.usize(..150)]),
            Value::Long(random.i64(..) >> random.u32(..64)),
            Value::Integer(random.i32(..)),
            Value::Double(f64::from_bits(random.u64(..))),
            Value::Uuid(random.u128(..).to_le_bytes()),
        ];
        values.map(|value| if random.u8(..10) == 0 { Value::Null } else { value })
    };
    let rows: Vec<_> = (0..12_000).map(|_| row()).collect();
    let rows: Vec<_> = rows.iter().map(|row| &row[..]).collect();
    let original = batch("t", "s:String,l:Long,i:Int,d:Double,u:UUID", &rows);
    for codec in [Codec::None, Codec::Deflate] {
        let file = write(&original, Collections::Opaque, codec);
        assert_eq!(features(&file), show(&original));
        let chunks = read(&file).unwrap();
        assert!(chunks.len() > 1);
        assert!(chunks.iter().flat_map(|chunk| &chunk.origins.places).map(|place| place.line).eq(1..=12_000));
    }
}

#[test]
fn version_6_is_written_only_where_geomesa_can_read_it() {
    for (spec, version) in [("a:UUID,b:Int", 5), ("a:List,b:Map[Int,Int]", 5), ("a:Int,b:Map", 6)] {
        let file = write(&batch("t", spec, &[&[Value::Null; 2]]), Collections::Native, Codec::None);
        assert_eq!(independent(&file)[0][0].1, Avro::Int(version), "{spec}");
    }
}

#[test]
fn a_null_element_is_refused_unless_collections_are_native() {
    let with_null: &[Value<'_>] = &[Value::List(&[Value::Integer(1), Value::Null])];
    let mixed = batch("t", "c:List[Int]", &[with_null, &[Value::List(&[Value::Integer(7)])]]);
    assert_eq!(features(&write(&mixed, Collections::Native, Codec::None)), ["0 [1,null]", "1 [7]"]);
    assert_eq!(features(&write(&mixed, Collections::Opaque, Codec::None)), ["1 [7]"]);

    let encoder = GeoAvroEncoder::new(mixed.feature_type(), Collections::Opaque, Codec::Deflate).unwrap();
    let only = encoder.encode(&batch("t", "c:List[Int]", &[with_null])).unwrap();
    assert_eq!(
        (only.refusals[0].row, only.refusals[0].error.to_string().as_str()),
        (0, r#"field "c": GeoAvro version 5 cannot hold a null element: use the format avro-native"#)
    );
    assert!(only.payload.open::<Vec<u8>>().unwrap().is_empty(), "an empty block would end the file for GeoMesa");
    assert!(features(encoder.header()).is_empty());
}

#[test]
fn m_is_dropped_and_counted() {
    let shapes = ["POINT M (1 2 9)", "POINT ZM (1 2 3 9)", "LINESTRING M (0 0 9, 1 1 9)", "POINT Z (1 2 3)"];
    let rows = shapes.map(|shape| [Value::String(shape)]);
    let measured = batch("t", "*g:Geometry", &rows.each_ref().map(|row| &row[..]));
    let encoder = GeoAvroEncoder::new(measured.feature_type(), Collections::Opaque, Codec::None).unwrap();
    assert_eq!(encoder.encode(&measured).unwrap().dropped_measures, 3);
    assert_eq!(
        features(&write(&measured, Collections::Opaque, Codec::None)),
        ["0 POINT (1 2)", "1 POINT Z (1 2 3)", "2 LINESTRING (0 0, 1 1)", "3 POINT Z (1 2 3)"]
    );
}

#[test]
fn the_spec_gains_only_what_geomesa_needs() {
    for (spec, added) in [
        ("fid:Integer,*a:Point,b:Geometry;geomesa.index.dtg='x',owner='me'", ""),
        ("Id:Integer", ";override.reserved.words='true'"),
        ("*a:Geometry", ";geomesa.mixed.geometries='true'"),
    ] {
        let file = write(&batch("t", spec, &[]), Collections::Opaque, Codec::None);
        assert_eq!(open(&file).unwrap().feature_type().spec(), format!("{spec}{added}"));
    }
}

#[test]
fn any_name_gives_a_usable_file_or_a_clear_error() {
    for name in ["2024", "météo", "string", "uuid", "a.b c"] {
        let file = write(&batch(name, "u:UUID,c:List", &[&[Value::Null; 2]]), Collections::Native, Codec::None);
        assert_eq!(open(&file).unwrap().feature_type().name(), name);
        assert_eq!(independent(&file).len(), 1);
    }
    for (name, field) in
        [("a_b", "a_5fb"), ("1st", "1st"), ("café", "café"), ("a€²", "a_e282ac_c2b2"), ("कि", "क_e0a4bf")]
    {
        let file =
            write(&batch("t", &format!("{name}:Int"), &[&[Value::Integer(1)]]), Collections::Opaque, Codec::None);
        assert!(contains(&file, &format!(r#""name":"{field}""#)), "{name}");
        assert_eq!(features(&file), ["0 1"]);
    }
    let clash = GeoAvroEncoder::new(batch("t", "🌧:Int,🌩:Int", &[]).feature_type(), Collections::Opaque, Codec::None);
    assert!(clash.err().unwrap().to_string().ends_with(r#""_3f_3f": rename one of them"#));
}
