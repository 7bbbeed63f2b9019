//! Inferred Avro schemas. The first tests are the cases that NiFi gets wrong.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, json_lines};

/// Each field's type by its name, and the records in the JSON encoding. The schema is checked to be the one that
/// `convert` writes, and to take the same input when it is given back.
#[track_caller]
fn inferred(name: &str, content: &str, options: &str) -> (Value, Vec<Value>) {
    let sandbox = Sandbox::new();
    let printed = sandbox.write(name, content).run(&format!("infer {name} -F avsc {options}")).exits(0).stdout.clone();
    let ran = sandbox.run(&format!("convert {name} -F avro-json --schema-out out.avsc {options}"));
    let records = json_lines(&ran.exits(0).stdout);
    assert_eq!(sandbox.read("out.avsc"), printed);
    let again = sandbox.run(&format!("convert {name} -F avro-json --schema out.avsc {options}"));
    assert_eq!(json_lines(&again.exits(0).stdout), records);
    let schema: Value = serde_json::from_str(&printed).unwrap();
    assert!(!printed.contains("\"doc\""));
    let fields = schema["fields"].as_array().unwrap().iter();
    (fields.map(|field| (field["name"].as_str().unwrap().to_owned(), field["type"].clone())).collect(), records)
}

#[test]
fn a_column_widens() {
    let (types, records) = inferred("t.csv", "a,b\n12,1\n12.5,3000000000\n", "");
    assert_eq!(types, json!({"a": "double", "b": "long"}));
    assert_eq!(records[1], json!({"a": 12.5, "b": 3_000_000_000_u64}));
}

#[test]
fn numbers_may_have_a_sign_or_an_exponent() {
    let (types, records) = inferred("t.csv", "west,size,step\n-73.9,1e5,+3\n4.5,2.5e-1,-3\n", "");
    assert_eq!(types, json!({"west": "double", "size": "double", "step": "int"}));
    assert_eq!(records[0], json!({"west": -73.9, "size": 100_000.0, "step": 3}));
}

#[test]
fn leading_zeros_and_long_digits_stay() {
    let (_, records) = inferred("t.csv", "code,serial\n10001,1\n00501,123456789012345678901234567890\n", "");
    assert_eq!(records[1], json!({"code": "00501", "serial": "123456789012345678901234567890"}));
}

#[test]
fn the_whole_file_is_seen_unless_a_sample_is_asked_for() {
    let content = format!("name,n\n{}late,\n", "early,1\n".repeat(100_000));
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", content).write("t.json", "{\"n\":1}\n{\"n\":2}\n{\"n\":2.5}\n");
    for (options, expected) in [
        ("t.csv", r#"["null","int"]"#),
        ("t.csv --sample 100000", r#""int""#),
        ("t.csv --sample 100001", r#"["null","int"]"#),
        ("t.json --sample 2", r#""int""#),
        ("t.json --sample 3", r#""double""#),
    ] {
        let schema = sandbox.run(&format!("infer -F avsc --compact {options}")).stdout;
        assert!(schema.contains(&format!(r#""name":"n","type":{expected}"#)), "{options}: {schema}");
    }
    let (_, records) = inferred("t.csv", &format!("name,n\n{}late,\n", "early,1\n".repeat(30)), "");
    assert_eq!(records[30], json!({"name": "late", "n": null}));
}

#[test]
fn inference_and_conversion_agree_on_the_quote() {
    let (_, records) = inferred("t.csv", "who,n\n\"a,b\",1\nO'Hara,2\n", "");
    assert_eq!(records, [json!({"who": "a,b", "n": 1}), json!({"who": "O'Hara", "n": 2})]);
    let options = r#"--skip-lines 1 --header who,n --delimiter : --quote "'" --escape '\'"#;
    let (_, records) = inferred("t.csv", "junk\n'a:b':1\nc\\:d:2\n", options);
    assert_eq!(records, [json!({"who": "a:b", "n": 1}), json!({"who": "c:d", "n": 2})]);
}

#[test]
fn names_are_made_legal_and_unique() {
    let (_, records) = inferred("2-t.csv", "\u{feff}Wind speed,a-b,a_b,2nd,\u{e5}r,a_b\n1,2,3,4,5,6\n", "");
    assert_eq!(records, [json!({"Wind_speed": 1, "a_b_3": 2, "a_b": 3, "_2nd": 4, "_r": 5, "a_b_2": 6})]);
}

#[test]
fn booleans_dates_and_geometry_have_their_types() {
    let content = "ok,day,at,shape\nTRUE,02/01/1970,1970-01-01 01:00,POINT (1 2)\nfalse,13/01/1970,1970-01-02 00:00,POINT (3 4)\n";
    let (types, records) = inferred("t.csv", content, "--time-zone +01:00");
    let logical = |stored: &str, name: &str| json!({"type": stored, "logicalType": name});
    let at = logical("long", "timestamp-millis");
    assert_eq!(types, json!({"ok": "boolean", "day": logical("int", "date"), "at": at, "shape": "bytes"}));
    let wkb = "\u{1}\u{1}\0\0\0\0\0\0\0\0\0\u{f0}?\0\0\0\0\0\0\0@";
    assert_eq!(records[0], json!({"ok": true, "day": 1, "at": 0, "shape": wkb}));
}

#[test]
fn nested_json_becomes_records_and_arrays() {
    let lines = [
        json!({"pos": {"lat": 2.5, "lon": 1}, "legs": [{"to": "a", "km": 1, "on": "1970-01-03"}, {"km": 2.5, "a-b": [1, "x"]}]}),
        json!({"pos": {"lat": 3, "lon": 4}, "legs": [], "tags": ["NA", null]}),
    ];
    let (types, records) = inferred("t.ndjson", &format!("{}\n{}\n", lines[0], lines[1]), "");
    let fields = json!([{"name": "lat", "type": "double"}, {"name": "lon", "type": "int"}]);
    assert_eq!(types["pos"], json!({"type": "record", "name": "pos", "fields": fields}));
    assert_eq!(types["tags"], json!(["null", {"type": "array", "items": ["null", "string"]}]));
    assert_eq!(types["geom"], "bytes");
    let legs = json!([
        {"to": {"string": "a"}, "km": 1.0, "on": {"int": 2}, "a_b": null},
        {"to": null, "km": 2.5, "on": null, "a_b": {"array": [{"int": 1}, {"string": "x"}]}},
    ]);
    assert_eq!(records[0]["legs"], legs);
    assert_eq!(records[1]["tags"], json!({"array": [{"string": "NA"}, null]}));
}

#[test]
fn the_record_is_named_and_described_as_asked() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "lat,lon\n2,1\n");
    let options = "--record-name Fix --namespace a.b --doc 'A \"fix\"' --geometry-encoding wkt";
    let schema = sandbox.run(&format!("infer t.csv -F avsc --compact {options}")).stdout;
    assert!(schema.starts_with(r#"{"type":"record","name":"Fix","namespace":"a.b","doc":"A \"fix\"","#), "{schema}");
    let record = &json_lines(&sandbox.run(&format!("convert t.csv -F avro-json {options}")).stdout)[0];
    assert_eq!(record["geom"], "POINT (1 2)");
    sandbox.run("infer t.csv -F avsc --record-name a-b").exits(1).says("\"a-b\" is not a name");
    sandbox.run("infer t.csv --namespace a").exits(1).says("need -F avsc");
}

#[test]
fn geoavro_gives_the_schema_that_converting_it_writes() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "name,lon,lat\na,1.5,2.5\n").run("convert t.csv -o geo.avro").exits(0);
    sandbox.run("convert geo.avro -F avro-json --schema-out out.avsc").exits(0);
    assert_eq!(sandbox.run("infer geo.avro -F avsc").exits(0).stdout, sandbox.read("out.avsc"));
    assert_eq!(sandbox.run("infer geo.avro -F spec").exits(0).stdout, sandbox.run("infer t.csv -F spec").stdout);
    sandbox.write("u.csv", "n,lon,lat\n1,1.5,2.5\n").run("convert u.csv -o other.avro").exits(0);
    sandbox.run("infer geo.avro other.avro -F avsc").exits(1).says("carry different types");
}
