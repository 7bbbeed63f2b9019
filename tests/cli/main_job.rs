//! Put, export to GeoAvro, replay.

use serde_json::json;

use crate::fixtures::{BUOYS, LARGE, buoys, ids, rows};
use crate::sandbox::{STORES, Sandbox};

#[test]
fn the_first_example_works_with_nothing_but_its_input() {
    let sandbox = Sandbox::new();
    sandbox.copy("examples/weather.csv");
    sandbox.run("put --converter weather.conf examples/weather.csv").exits(0).says("Stored 10 features of weather");
    sandbox.run("export -o weather.avro").exits(0);
    sandbox.run("replay weather.avro --store copy.gpkg").exits(0);

    let features = sandbox.features("export");
    assert_eq!(features, sandbox.features("export --store copy.gpkg"));
    let expected = json!({
        "type": "Feature", "id": "WX002-20240115T060000",
        "geometry": {"type": "Point", "coordinates": [9.5302, 46.8523]},
        "properties": {
            "station": "WX002", "name": "Ridge Field, North", "observed": "2024-01-15T06:00:00.000Z", "elevation": 1594,
            "temp": -8.2, "dewpoint": -11.5, "wind": 5, "pressure": null, "humidity": 77, "sky": "clear",
        },
    });
    assert_eq!(features[1], expected);
    assert_eq!(sandbox.names("."), ["copy.gpkg", "examples", "geoingest.gpkg", "weather.avro"]);
}

#[test]
fn the_json_converter_reads_lines_and_arrays_alike() {
    let sandbox = Sandbox::new();
    let lines = sandbox.copy("examples/vessels.ndjson").read("examples/vessels.ndjson");
    sandbox.write("array.json", format!("[{}]", lines.trim().replace('\n', ",\n")));
    let features = sandbox.features("convert -C vessels examples/vessels.ndjson");
    assert_eq!(features.len(), 5);
    assert_eq!(features[2]["properties"]["name"], "HÅVFRUEN");
    assert_eq!(features[2]["properties"]["mmsi"], 999_000_303);
    assert_eq!(features, sandbox.features("convert -C vessels array.json"));
}

#[test]
fn a_geopackage_exports_in_load_order_whatever_the_threads() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..5)).write("b.csv", rows(5..LARGE)).write("c.csv", rows(LARGE..LARGE + 5));
    sandbox.run("put -C buoys.conf --threads 7 a.csv b.csv c.csv").exits(0);
    assert_eq!(sandbox.ids("export --threads 5"), ids(0..LARGE + 5));
}

#[test]
fn replay_keeps_ids_unless_told_otherwise() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..3)).run("convert -C buoys.conf a.csv -o a.avro").exits(0);
    sandbox.run("replay a.avro -f kept").exits(0);
    sandbox.run("replay a.avro -f renewed --new-ids").exits(0);
    assert_eq!(sandbox.run("get-type-names").exits(0).stdout, "kept\nrenewed\n");
    assert_eq!(sandbox.ids("export -f kept"), ids(0..3));

    let renewed = sandbox.ids("export -f renewed");
    assert!(renewed.is_sorted_by(|a, b| a < b), "{renewed:?}");
    assert!(renewed.iter().all(|id| id.len() == 36 && &id[14..15] == "7"), "{renewed:?}");
}

#[test]
fn describe_schema_shows_types_defaults_and_user_data() {
    let sandbox = buoys();
    let spec = "depth:Int:index=true,seen:Date,geom:Point;owner=harbour";
    sandbox.write("a.csv", rows(0..1)).run(&format!("put -C buoys.conf -s '{spec}' a.csv")).exits(0);
    let expected = "\
depth | Integer (index=true)
seen  | Date (default date)
geom  | Point (default geometry)

User data:
owner | harbour
";
    assert_eq!(sandbox.run("describe-schema").exits(0).stdout, expected);
}

#[test]
fn a_converter_may_be_a_defined_name_or_inline_text() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..2));
    let expected = sandbox.features("convert -C buoys.conf a.csv");
    assert_eq!(sandbox.features("convert --definitions buoys.conf -C buoys a.csv"), expected);
    assert_eq!(sandbox.features(&format!("convert -C '{BUOYS}' a.csv")), expected);
    sandbox.write("converters/mine.conf", BUOYS);
    assert_eq!(sandbox.features("convert -C mine a.csv"), expected);
}

#[test]
fn a_converter_with_no_type_takes_the_stored_one() {
    let sandbox = buoys();
    sandbox.write("bare.conf", &BUOYS[BUOYS.find("geomesa.converters").unwrap()..]);
    sandbox.write("a.csv", rows(0..2)).write("b.csv", rows(2..3));
    sandbox.run("put -C bare.conf b.csv").exits(1).says("defines no feature type");
    sandbox.run("put -C buoys.conf a.csv").exits(0);
    sandbox.run("put -C bare.conf b.csv").exits(0);
    assert_eq!(sandbox.ids("export"), ids(0..3));
}

#[test]
fn columns_match_by_name_not_by_position() {
    for store in STORES {
        let sandbox = buoys();
        sandbox.write("a.csv", rows(1..2)).write("b.csv", rows(2..3));
        sandbox.run(&format!("put -c {store} -C buoys.conf a.csv")).exits(0);
        sandbox.run(&format!("put -c {store} -C buoys.conf -s geom:Point,seen:Date,depth:Int b.csv")).exits(0);
        let features = sandbox.features(&format!("export -c {store}"));
        let second = features.iter().find(|feature| feature["id"] == "b2").unwrap();
        assert_eq!(second["properties"], json!({"depth": 2, "seen": "2024-02-03T10:00:00.000Z"}));
    }
}

#[test]
fn an_output_replaces_nothing_unless_asked_and_never_its_own_source() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..2)).write("out.geojson", "mine");
    sandbox.run("convert -C buoys.conf a.csv -o out.geojson").exits(1).says("--overwrite");
    assert_eq!(sandbox.read("out.geojson"), "mine");
    sandbox.run("convert -C buoys.conf a.csv -o out.geojson --overwrite").exits(0);
    assert!(sandbox.read("out.geojson").starts_with(r#"{"type":"FeatureCollection""#));
    sandbox.run("convert -C buoys.conf a.csv -o a.csv --overwrite").exits(1).says("is being read");
    assert_eq!(sandbox.read("a.csv"), rows(0..2));
}

#[test]
fn a_reader_that_leaves_early_ends_an_export_quietly() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..LARGE)).run("put -C buoys.conf a.csv").exits(0);
    let ran = sandbox.shell("set -o pipefail; geoingest export -F geojsonl | head -1");
    assert_eq!((ran.exits(0).stdout.lines().count(), ran.stderr.as_str()), (1, ""));
}
