//! No value changes silently, and positions are on the globe.

use serde_json::{Value, json};

use crate::sandbox::{STORES, Sandbox};

fn converter(transform: &str) -> String {
    let fields = json!([{"name": "v", "transform": transform}]);
    json!({"type": "delimited-text", "format": "TSV", "options": {"validators": []}, "fields": fields}).to_string()
}

/// What a cell becomes in an attribute of this type, or `None` if its row is rejected.
fn stored(kind: &str, transform: &str, cell: &str) -> Option<Value> {
    let sandbox = Sandbox::new();
    sandbox.write("v.conf", converter(transform));
    let ran = sandbox.pipe(&format!("convert -C v.conf -s v:{kind} -F geojsonl"), format!("{cell}\tx\n"));
    let Ok(feature) = serde_json::from_str::<Value>(&ran.stdout) else {
        ran.exits(1).says("every record was rejected");
        return None;
    };
    Some(feature["properties"].get("v").unwrap_or(&feature["geometry"]["coordinates"]).clone())
}

#[test]
fn a_value_that_does_not_fit_rejects_its_row() {
    for (kind, cell) in [
        ("Integer", "3.9"),
        ("Integer", "1,234"),
        ("Integer", "5m"),
        ("Integer", "2147483648"),
        ("Long", "9223372036854775808"),
        ("Double", "9007199254740993"),
        ("Double", "1e999"),
        ("Float", "16777217"),
        ("Boolean", "maybe"),
        ("UUID", "not-a-uuid"),
        ("Date", "2023-02-30"),
        ("Date", "2024-01-02+05:00"),
        ("Point", "POLYGON ((0 0, 1 0, 1 1, 0 0))"),
        ("Point", "POINT (1 2) and more"),
        ("List[String]", "a,b"),
    ] {
        assert_eq!(stored(kind, "$1", cell), None, "{cell} as {kind}");
    }
}

#[test]
fn a_value_that_fits_is_exact() {
    for (kind, cell, expected) in [
        ("Long", "9007199254740993", json!(9_007_199_254_740_993_i64)),
        ("Integer", "", json!(null)),
        ("String", "007", json!("007")),
        ("Double", "0.30000000000000004", json!(0.300_000_000_000_000_04)),
        ("Boolean", "YES", json!(true)),
        ("Date", "2024-01-02T03:04:05+02:00", json!("2024-01-02T01:04:05.000Z")),
        ("Date", "1901-12-13T20:45:51.999", json!("1901-12-13T20:45:51.999Z")),
        ("MultiPoint", "POINT Z (1 2 3)", json!([[1.0, 2.0, 3.0]])),
    ] {
        assert_eq!(stored(kind, "$1", cell), Some(expected), "{cell} as {kind}");
    }
}

#[test]
fn a_position_off_the_globe_is_rejected_even_with_no_validators() {
    for longitude in ["180.00001", "-500000", "NaN", "Infinity"] {
        assert_eq!(stored("Point", "point($1::double, 0)", longitude), None, "{longitude}");
    }
    assert_eq!(stored("LineString", "$1", "LINESTRING (0 0, 10 91)"), None);
    let overshoot = stored("Point", "point($1::double, 0)", "180.00000000000006");
    assert_eq!(overshoot, Some(json!([180.000_000_000_000_06, 0.0])));
}

#[test]
fn the_two_allowed_losses_are_counted() {
    let sandbox = Sandbox::new();
    sandbox.write("v.conf", converter("$1"));
    let times = "2024-01-02T03:04:05.678901Z\n2024-01-02T03:04:05.678000Z\n";
    sandbox.pipe("convert -C v.conf -s v:Date", times).exits(0).says("finer than a millisecond from 1 time");
    let points = "POINT M (1 2 3)\nPOINT Z (1 2 3)\n";
    sandbox.pipe("convert -C v.conf -s v:Point -o m.avro", points).exits(0).says("Dropped M").says("from 1 geometry");
}

#[test]
fn every_type_comes_back_from_each_store_and_from_geoavro() {
    let fields = [
        ("text", "String", "$1"),
        ("whole", "Integer", "$2"),
        ("long", "Long", "$3"),
        ("single", "Float", "$4"),
        ("double", "Double", "$4"),
        ("truth", "Boolean", "$5"),
        ("uuid", "UUID", "$6"),
        ("date", "Date", "$7"),
        ("bytes", "Bytes", "stringToBytes($1)"),
        ("list", "List[Long]", "parseList('long', $3)"),
        ("map", "Map[String,Double]", "parseMap('string->double', concat('k->', $4))"),
        ("fid", "Geometry", "$8"),
        ("FID", "LineString", "'LINESTRING Z (0 0 1, 1 1 2)'"),
    ];
    let definition = json!({"geomesa": {
        "sfts": {"all": {"attributes": fields.map(|(name, kind, _)| json!({"name": name, "type": kind}))}},
        "converters": {"all": {
            "type": "delimited-text", "format": "TSV", "id-field": "$2", "options": {"validators": []},
            "fields": fields.map(|(name, _, transform)| json!({"name": name, "transform": transform})),
        }},
    }});
    let sandbox = Sandbox::new();
    sandbox.write("all.conf", definition.to_string()).write(
        "all.tsv",
        "é\t-1\t-9223372036854775808\t0.1\ttrue\t1-2-3-4-5\t1969-12-31T23:59:59.999Z\tMULTIPOLYGON (((0 0, 1 0, 0 1, 0 0)))\n\
         \t2\t\tNaN\t\t\t\t\n\
         x\t3\t7\t-0.0\tno\t\t9999-12-31\tGEOMETRYCOLLECTION (POINT (1 2), LINESTRING EMPTY)\n",
    );
    let expected = sandbox.run("convert -C all.conf all.tsv -F geojsonl").exits(0).stdout.clone();
    assert!(expected.contains(r#""long":-9223372036854775808,"single":0.1,"double":0.1"#), "{expected}");
    for (number, store) in STORES.iter().enumerate() {
        sandbox.run(&format!("put -c {store} -C all.conf all.tsv")).exits(0);
        for format in ["avro", "avro-native"] {
            sandbox.run(&format!("export -c {store} -F {format} -o {number}.{format}")).exits(0);
            sandbox.run(&format!("replay {number}.{format} -c {format}-{store}")).exits(0);
            assert_eq!(
                sandbox.run(&format!("export -c {format}-{store} -F geojsonl")).stdout,
                expected,
                "{store} {format}"
            );
        }
    }
}
