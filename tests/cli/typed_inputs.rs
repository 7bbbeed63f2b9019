//! Avro, Parquet, shapefiles, GeoPackage layers and workbooks as inputs. `tests/data/make` wrote the files.

use std::fs;

use serde_json::{Value, json};

use crate::archives::zip;
use crate::sandbox::{Sandbox, json_lines};

const SHAPEFILE: [&str; 5] = ["plots.shp", "plots.shx", "plots.dbf", "plots.prj", "plots.cpg"];
const SHIPS: &[&str] = &[
    "ships.avro",
    #[cfg(feature = "files")]
    "ships.parquet",
];

fn data(name: &str) -> Vec<u8> {
    fs::read(format!("{}/tests/data/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn with(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for name in names {
        sandbox.write(name, data(name));
    }
    sandbox
}

/// The south-west corner of each ring of each polygon, to two decimals.
fn corners(feature: &Value) -> Vec<Vec<String>> {
    let corner = |ring: &Value| format!("{:.2} {:.2}", ring[0][0].as_f64().unwrap(), ring[0][1].as_f64().unwrap());
    let polygons = feature["geometry"]["coordinates"].as_array().unwrap().iter();
    polygons.map(|rings| rings.as_array().unwrap().iter().map(corner).collect()).collect()
}

#[track_caller]
fn assert_plots(features: &[Value]) {
    assert_eq!(features[0]["properties"], json!({"name": "Café", "rent": 12.5, "sold": "2024-01-31T00:00:00.000Z"}));
    assert_eq!(corners(&features[0]), [["-1.00 52.00", "-0.90 52.10"], ["-0.80 52.20", "-0.76 52.24"]]);
    // Without the shift of the British datum, it would be a hundred metres off.
    assert!((features[0]["geometry"]["coordinates"][0][0][0][0].as_f64().unwrap() + 1.0).abs() < 1e-5);
    assert_eq!((features.len(), &features[1]["geometry"]), (2, &Value::Null));
}

#[test]
fn logical_types_are_decoded_and_rejects_load_again() {
    for name in SHIPS {
        let sandbox = with(&[name]);
        sandbox.run(&format!("put {name} --rejects r.jsonl --report -")).exits(3).counts(2, 1);
        let expected = json!({
            "name": "Ås", "lon": 10.5, "lat": 59.5, "seen": "9999-12-31T01:02:03.004Z",
            "day": "1969-12-31T00:00:00.000Z", "at": "08:30:00", "price": -12.5,
            "serial": "-1234567890123456789012345678901234567890123", "tag": "00010203-0405-0607-0809-0a0b0c0d0e0f",
            "counts": [1, 2], "limits": {"high": 1.5}, "hull_length": 12, "calls": [{"port": "Oslo"}],
        });
        assert_eq!(sandbox.features("export")[0]["properties"], expected, "{name}");
        assert_eq!(json_lines(&sandbox.read("r.jsonl"))[0]["line"], 3);

        sandbox.write("flat.conf", &sandbox.run(&format!("infer {name} --geometry-columns none")).exits(0).stdout);
        let again = &sandbox.features("convert -C flat.conf --from-rejects r.jsonl")[0];
        assert_eq!(again["properties"], sandbox.features(&format!("convert -C flat.conf {name}"))[2]["properties"]);
        assert_eq!(again["properties"]["limits"], json!({"low": 0.5}));
    }
}

fn avro_converter(schema: &str) -> String {
    format!(
        r#"sft {{ type-name = t, attributes = [{{ name = word, type = String }}, {{ name = size, type = Integer }}] }}
           converter {{ type = avro, {schema}, id-field = "toString(lineNo())", fields = [
             {{ name = word, transform = "avroPath($1, '/name')" }}
             {{ name = size, transform = "withDefault(avroPath($1, '/day'), 0)" }}] }}"#
    )
}

#[test]
fn avro_comes_bare_or_as_messages_and_a_container_is_always_taken() {
    // The fingerprint of this schema, as fastavro gives it.
    const FRAME: &[u8] = b"\xc3\x01\xcd\xfc\x90\xcd\xed\x98\x42\x5e";
    let schema = r#"{"type":"record","name":"W","namespace":"x","doc":"","fields":[{"name":"name","type":"string"}]}"#;
    let sandbox = with(&["ships.avro"]);
    sandbox.write("conf/w.avsc", schema);
    sandbox.write("conf/bare.conf", avro_converter("schema-file = w.avsc"));
    sandbox.write("conf/single.conf", avro_converter("schema-files = [w.avsc]"));
    let records: [&[u8]; 3] = [b"\x02a", b"\x02\xff", b"\x04bc"];
    for (converter, frame) in [("conf/bare.conf", &b""[..]), ("conf/single.conf", FRAME)] {
        let bytes = records.map(|record| [frame, record].concat()).concat();
        let ran = sandbox.pipe(&format!("convert -C {converter} -F csv"), &bytes);
        ran.exits(3).says("stdin:2: field \"name\": the text is not UTF-8");
        assert_eq!(ran.stdout.lines().skip(1).collect::<Vec<_>>(), ["1,a,0", "3,bc,0"]);
        sandbox.pipe(&format!("convert -C {converter}"), &bytes[..bytes.len() - 1]).exits(1).says("record 3");
    }
    // As in GeoMesa, a date is its count of days. A container is read as the converter's schema, if that has one.
    for (converter, size) in [("conf/single.conf", -1), ("conf/bare.conf", 0)] {
        let ships = sandbox.features(&format!("convert -C {converter} ships.avro"));
        assert_eq!(ships[0]["properties"], json!({"word": "Ås", "size": size}));
    }
    sandbox.pipe("convert -C conf/single.conf", b"\xc3\x01unknown!\x02a").exits(1).says("fingerprint 756e6b6e6f776e21");
    sandbox.write("none.conf", avro_converter("x = 1")).run("convert -C none.conf ships.avro").exits(1).says("one of");
}

#[test]
fn avro_that_describes_endless_values_is_refused() {
    let sandbox = Sandbox::new();
    for (schema, reason) in [
        (r#"{"type":"record","name":"R","fields":[{"name":"r","type":"R"}]}"#, "nesting"),
        (r#"{"type":"record","name":"R","fields":[]}"#, "no bytes"),
        (r#"{"type":"array","items":"null"}"#, "values in a record"),
    ] {
        sandbox.write("t.conf", avro_converter(&format!("schema = \"\"\"{schema}\"\"\"")));
        sandbox.pipe("convert -C t.conf", b"\xfe\x7f".repeat(10_000)).exits(1).says(reason);
    }
}

#[test]
fn a_shapefile_is_one_input_in_a_folder_or_a_zip() {
    let sandbox = Sandbox::new();
    let files = SHAPEFILE.map(|name| (name, data(name)));
    for (name, bytes) in &files {
        sandbox.write(&format!("in/{name}"), bytes);
    }
    sandbox.write("plots.zip", zip(&files.each_ref().map(|(name, bytes)| (*name, &bytes[..]))));
    for input in ["in", "'in/plots.*'", "plots.zip"] {
        assert_plots(&sandbox.features(&format!("convert {input}")));
        assert_eq!(sandbox.ids(&format!("convert {input}")), ["plots.1", "plots.2"]);
    }
}

#[test]
fn a_shapefile_converter_reads_by_place_and_by_name() {
    let sandbox = with(&SHAPEFILE);
    sandbox.write(
        "p.conf",
        r#"converter { type = shp, id-field = "shpFeatureId()", options.validators = [], fields = [
             { name = geom, transform = "$1" }, { name = name, transform = "$2" }
             { name = rent, transform = "shp('rent')" }, { name = sold, column = SOLD }] }"#,
    );
    assert_plots(
        &sandbox.features("convert -C p.conf -s name:String,rent:Double,sold:Date,*geom:Geometry -f p plots.shp"),
    );
}

#[test]
fn a_receipt_covers_the_side_files() {
    let sandbox = with(&SHAPEFILE);
    sandbox.run("put plots.shp").exits(0);
    sandbox.run("put plots.shp").exits(0).says("already loaded");
    let mut table = data("plots.dbf");
    let digit = table.windows(4).position(|bytes| bytes == b"12.5").unwrap();
    table[digit] = b'9';
    sandbox.write("plots.dbf", table).run("put plots.shp").exits(1).says("with other content");
    sandbox.write("plots.dbf", data("plots.dbf")).write("plots.prj", [data("plots.prj"), b"\n".into()].concat());
    sandbox.run("put plots.shp").exits(1).says("with other content");
}

#[test]
fn text_in_the_wrong_encoding_is_rejected_and_mended() {
    let sandbox = with(&SHAPEFILE);
    sandbox.write("plots.cpg", "UTF-8\r\n").run("put plots.shp --rejects r.jsonl").exits(3).says("--encoding");
    sandbox.run("put --from-rejects r.jsonl --encoding latin1").exits(0);
    let mut features = sandbox.features("export");
    features.reverse();
    assert_plots(&features);
}

#[test]
fn a_crs_that_cannot_be_transformed_is_refused_until_it_is_named() {
    let sandbox = with(&SHAPEFILE);
    let prj = String::from_utf8(data("plots.prj")).unwrap();
    for (from, to, reason) in [
        ("D_OSGB_1936", "D_Unheard_Of", "shift of its datum"),
        ("D_OSGB_1936", "D_North_American_1927", "grid"),
        ("Transverse_Mercator", "Robinson", "projection"),
        ("Scale_Factor", "Twist", "projection"),
    ] {
        sandbox.write("plots.prj", prj.replace(from, to)).run("put plots.shp").exits(1).says(reason).says("--crs");
    }
    assert_plots(&sandbox.features("convert plots.shp --crs EPSG:27700"));
    fs::remove_file(sandbox.path("plots.prj")).unwrap();
    sandbox.run("put plots.shp").exits(1).says("look like metres");
}

#[test]
fn a_geopackage_layer_is_chosen_and_reprojected() {
    let sandbox = with(&["layers.gpkg.gz"]);
    sandbox.run("put layers.gpkg.gz").exits(1).says(r#"the layers "plots", "rents": choose one with --layer"#);
    sandbox.run("put layers.gpkg.gz --layer plots").exits(0);
    assert_plots(&sandbox.features("export -f plots"));
    assert_eq!(sandbox.ids("convert layers.gpkg.gz --layer rents"), ["1", "2"]);
    sandbox.run("put geoingest.gpkg -f copy").exits(1).says("both an input and the store");
}

#[test]
fn our_own_files_load_back_as_they_were() {
    let sandbox = Sandbox::new();
    let made = [
        "replay all.avro -c made.gpkg",
        #[cfg(feature = "files")]
        "export -c made.gpkg -o made.parquet",
    ];
    sandbox.copy("crates/avro/tests/data/made-all-types-v6.avro");
    fs::rename(sandbox.path("crates/avro/tests/data/made-all-types-v6.avro"), sandbox.path("all.avro")).unwrap();
    let contents = |store: &str| {
        sandbox.run(&format!("export -c {store} -o out.avro --codec none --overwrite")).exits(0);
        let mut bytes = fs::read(sandbox.path("out.avro")).unwrap();
        // Each file has a marker of its own, after the header and after each block.
        let marker = bytes[bytes.len() - 16..].to_vec();
        while let Some(at) = bytes.windows(16).position(|window| window == marker) {
            bytes.drain(at..at + 16);
        }
        bytes.escape_ascii().to_string()
    };
    for (number, command) in made.iter().enumerate() {
        sandbox.run(&format!("{command} -f all")).exits(0);
        let file = command.rsplit(' ').next().unwrap();
        sandbox.run(&format!("put {file} -f all -c {number}.gpkg")).exits(0);
        assert_eq!(contents(&format!("{number}.gpkg")), contents("made.gpkg"), "{file}");
    }
}

#[cfg(feature = "files")]
#[test]
fn geoparquet_and_geomesa_files_give_geometries() {
    let sandbox = with(&["plots.parquet", "lanes.parquet"]);
    assert_plots(&sandbox.features("convert plots.parquet"));
    let spec = sandbox.run("infer lanes.parquet -F spec").stdout;
    assert_eq!(spec, "sea_lane:String:index=true,*geom:LineString:srid=4326\n");
    sandbox.run("convert lanes.parquet").exits(1).says("visibility labels");
    sandbox.write(
        "l.conf",
        r#"converter { type = parquet, id-field = "avroPath($0, '/__fid__')",
             fields = [{ name = geom, transform = "avroPath($0, '/geom')" }] }"#,
    );
    let ran = sandbox.pipe("convert -C l.conf -s *geom:LineString -f l -F tsv", data("lanes.parquet"));
    assert_eq!(ran.exits(0).stdout.lines().nth(1), Some("f1\tLINESTRING (1 2, 3 4)"));
}

#[test]
fn a_sheet_is_read_as_people_save_it() {
    let sandbox = with(&["readings.xlsx", "two-sheets.xlsx"]);
    sandbox.run("put two-sheets.xlsx").exits(1).says(r#"the sheets "Readings", "Notes": choose one with --sheet"#);
    for input in ["readings.xlsx", "two-sheets.xlsx --sheet readings"] {
        let features = sandbox.features(&format!("convert {input} --time-zone Europe/Oslo"));
        let expected = json!([
            {"station": "007", "seen": "2024-01-15T05:30:00.000Z", "lat": 60.5, "lon": 5.25, "depth": 12,
             "remark": "calm, \"glassy\""},
            {"station": "008", "seen": "2024-01-15T23:00:00.000Z", "lat": 61.0, "lon": 4.0, "depth": null, "remark": null},
        ]);
        assert_eq!(features.iter().map(|feature| feature["properties"].clone()).collect::<Value>(), expected);
    }
}

#[test]
fn a_damaged_file_is_never_a_crash_and_a_cut_one_never_a_success() {
    let mut rng = fastrand::Rng::with_seed(4);
    let others = ["plots.shp", "plots.shx", "plots.dbf", "readings.xlsx"];
    let sandbox = with(&SHAPEFILE);
    for name in SHIPS.iter().chain(&others) {
        let whole = data(name);
        let command = format!("convert {}", if name.starts_with("plots") { "plots.shp" } else { name });
        for _ in 0..10 {
            sandbox.write(name, &whole[..rng.usize(8..whole.len() - 1)]).run(&command).exits(1);
            let mut damaged = whole.clone();
            damaged[rng.usize(..whole.len())] = rng.u8(..);
            let ran = sandbox.write(name, damaged).run(&command);
            assert!(matches!(ran.code, Some(0 | 1 | 3)) && !ran.stderr.contains("panicked"), "{name}: {}", ran.stderr);
        }
        sandbox.write(name, whole);
    }
}

#[cfg(feature = "files")]
#[test]
fn a_parquet_schema_of_endless_depth_is_refused() {
    // A version, and a list of 16,386 elements: the root, groups of one child each, and an integer.
    let start = b"\x15\x02\x19\xfc\x82\x80\x01\x48\x01r\x15\x02\x00";
    let groups = b"\x35\x02\x18\x01g\x15\x02\x00".repeat(1 << 14);
    let footer = [start, &groups[..], b"\x15\x02\x25\x02\x18\x01x\x00\x16\x00\x19\x0c\x00"].concat();
    let file = [b"PAR1", &footer[..], &u32::try_from(footer.len()).unwrap().to_le_bytes(), b"PAR1"].concat();
    Sandbox::new().write("deep.parquet", file).run("put deep.parquet").exits(1).says("the limit on nesting");
}

#[test]
fn a_blank_cell_of_a_shapefile_is_null_and_a_deleted_row_is_no_record() {
    let sandbox = with(&SHAPEFILE);
    let mut table = data("plots.dbf");
    let place_of = |text: &[u8]| table.windows(text.len()).position(|bytes| bytes == text).unwrap();
    let (first, second) = (place_of(b"Caf"), place_of(b"Nowhere"));
    table[first - 1] = b'*';
    table[second..second + 7].fill(b' ');
    let features = sandbox.write("plots.dbf", table).features("convert plots.shp");
    let expected = json!({"name": null, "rent": null, "sold": null});
    assert_eq!((features.len(), &features[0]["id"], &features[0]["properties"]), (1, &json!("plots.2"), &expected));
}
