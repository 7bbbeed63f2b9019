//! Plain Avro in every framing, and schema resolution.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, json_lines};

pub const PING: &str = r#"{"type":"record","name":"Ping","namespace":"demo","fields":[
    {"name":"id","type":"long"},{"name":"at","type":["null","long"]}]}"#;
const SINGLE_PING: &[u8] = b"\xc3\x01\x41\x31\x9b\xd0\x57\xeb\xd4\x2e\x06\x00";

pub fn record(fields: &Value) -> String {
    json!({"type": "record", "name": "R", "fields": fields}).to_string()
}

#[track_caller]
pub fn properties(sandbox: &Sandbox, arguments: &str) -> Vec<Value> {
    sandbox.features(arguments).iter().map(|feature| feature["properties"].clone()).collect()
}

#[test]
fn each_framing_needs_no_converter() {
    let sandbox = Sandbox::new();
    sandbox.write("known/ping.avsc", PING).write("known/42.avsc", PING);
    for (bytes, options) in [
        (&b"\x06\x00"[..], "--avro-schema known/ping.avsc"),
        (b"\x06\x00", "--schemas known --avro-schema demo.Ping"),
        (b"{\"at\": null, \"id\": 3}\r\n\n", "--schemas known --avro-schema ping --avro-framing json"),
        (SINGLE_PING, "--schemas known"),
        (b"\0\0\0\0\x2a\x06\x00", "--schemas known --avro-framing confluent"),
    ] {
        sandbox.write("in.bin", bytes.repeat(2));
        let expected = vec![json!({"id": 3, "at": null}); 2];
        assert_eq!(properties(&sandbox, &format!("convert in.bin {options}")), expected, "{options}");
        sandbox.write("saved.conf", &sandbox.run(&format!("infer in.bin {options}")).exits(0).stdout);
        assert_eq!(properties(&sandbox, "convert in.bin -C saved.conf"), expected, "{options}");
    }
}

#[test]
fn faulty_schemas_and_messages_get_clear_errors() {
    let sandbox = Sandbox::new();
    sandbox.write("text.avsc", record(&json!([{"name": "a", "type": "string"}])));
    sandbox.write("bad.avsc", record(&json!([{"name": "a", "type": "strin"}])));
    for (bytes, options, reason) in [
        (SINGLE_PING, "--avro-framing single-object", "no known Avro schema has the fingerprint 41319bd057ebd42e"),
        (SINGLE_PING, "--avro-framing confluent", "does not start with 00"),
        (b"\0\0\0\0\x2a\x06\x00", "--avro-framing confluent", "the id 42"),
        (b"\xfe\xff\xff\xff\xff\xff\xff\xff\x7fabc", "--avro-schema text.avsc", "stops short"),
        (b"\x00", "--avro-schema bad.avsc", "the type \"strin\" is not defined"),
        (b"\x00", "--avro-schema wether", "did you mean \"weather\""),
        (b"\x00", "--avro-framing bare", "needs the data's --avro-schema"),
        (b"\x00", "--schemas nowhere", "there is no folder of schemas"),
    ] {
        sandbox.pipe(&format!("convert -f t {options}"), bytes).exits(1).says(reason);
    }
}

#[test]
fn older_messages_are_resolved_with_aliases_defaults_and_promotions() {
    let sandbox = Sandbox::new();
    let colour = |symbols: Value| json!({"type": "enum", "name": "C", "symbols": symbols, "default": "grey"});
    let time = |unit: &str| json!({"type": "long", "logicalType": format!("timestamp-{unit}")});
    let old = record(&json!([
        {"name": "gone", "type": {"type": "array", "items": "string"}},
        {"name": "n", "type": ["null", "long"]},
        {"name": "colour", "type": colour(json!(["grey", "red", "teal"]))},
        {"name": "at", "type": time("micros")},
    ]));
    let new = record(&json!([
        {"name": "at", "type": ["null", time("millis")]},
        {"name": "colour", "type": colour(json!(["red", "grey"]))},
        {"name": "count", "type": "double", "aliases": ["n"]},
        {"name": "tags", "type": {"type": "array", "items": "int"}, "default": [1, 2]},
        {"name": "quoted", "type": "long", "default": "7"},
    ]));
    sandbox.write("s/1.avsc", old).write("s/2.avsc", new);
    let messages: [&[u8]; 4] = [
        b"\0\0\0\0\x01\x02\x02x\x00\x02\x0a\x02\xd0\x0f",
        b"\0\0\0\0\x01\x00\x02\x0c\x04\x00",
        b"\0\0\0\0\x01\x00\x00\x00\x00",
        b"\0\0\0\0\x02\x00\x00\0\0\0\0\0\0\xf0\x3f\x00\x02",
    ];
    sandbox.write("in.bin", messages.concat());
    let command = "convert in.bin --schemas s --avro-framing confluent -F geojsonl";
    sandbox.run(command).exits(1).says("several schemas");
    let ran = sandbox.run(&format!("{command} --avro-schema 2 --rejects r.jsonl"));
    ran.exits(3).says("in.bin:3: field \"count\": null cannot be read as double");
    let rows: Vec<_> = json_lines(&ran.stdout).iter().map(|feature| feature["properties"].clone()).collect();
    let expected = [
        json!({"at": "1970-01-01T00:00:00.001Z", "colour": "red", "count": 5.0, "tags": [1, 2], "quoted": 7}),
        json!({"at": "1970-01-01T00:00:00.000Z", "colour": "grey", "count": 6.0, "tags": [1, 2], "quoted": 7}),
        json!({"at": null, "colour": "red", "count": 1.0, "tags": [], "quoted": 1}),
    ];
    assert_eq!(rows, expected);

    // A reject carries its schema, so it can be read where the folder is unknown.
    let converter = "converter { type = avro, schema = embedded, fields = [{ name = colour, column = colour }] }";
    sandbox.write("c.conf", converter);
    assert_eq!(
        properties(&sandbox, "convert -C c.conf -s colour:String --from-rejects r.jsonl"),
        [json!({"colour": "grey"})]
    );

    sandbox.write("needy.avsc", record(&json!([{"name": "depth", "type": "int"}])));
    sandbox.run(&format!("{command} --avro-schema needy.avsc")).exits(1).says("\"depth\": it is not in the data");
}

#[test]
fn a_line_of_json_that_does_not_fit_is_a_reject() {
    let sandbox = Sandbox::new();
    let lines =
        [r#"{"id":1,"at":{"long":2}}"#, r#"{"id":1,"at":2}"#, "{", r#"{"id":1,"at":null,"x":0}"#, r#"{"at":null}"#];
    sandbox.write("p.avsc", PING).write("in.json", lines.join("\n"));
    let ran = sandbox.run("convert in.json --avro-schema p.avsc --avro-framing json -o out.csv --report -");
    ran.exits(3).counts(1, 4).says("wrapped as in").says("not JSON").says("no such field").says("is missing");
}

#[test]
fn geomesas_properties_make_geometries_dates_and_labels() {
    let sandbox = Sandbox::new();
    let fields = |kind: &str| {
        record(&json!([
            {"name": "loc", "type": "string", "geomesa.geom.type": kind, "geomesa.geom.default": "TRUE"},
            {"name": "at", "type": ["null", "long"], "geomesa.date.format": "epoch-millis"},
            {"name": "raw", "type": "bytes", "geomesa.exclude.field": "true"},
            {"name": "who", "type": "string", "geomesa.visibility.field": "true", "geomesa.exclude.field": "true"},
        ]))
    };
    sandbox.write("b.avsc", fields("point")).write("in.bin", b"\x14POINT(1 2)\x02\x0a\x02x\x0aadmin");
    let spec = sandbox.run("infer in.bin --avro-schema b.avsc -F spec").stdout;
    assert_eq!(spec, "*loc:Point:srid=4326,at:Date:geomesa.date.format='epoch-millis'\n");
    let feature = &sandbox.features("convert in.bin --avro-schema b.avsc --auths admin")[0];
    assert_eq!(feature["geometry"]["coordinates"], json!([1.0, 2.0]));
    assert_eq!(feature["properties"], json!({"at": "1970-01-01T00:00:00.005Z"}));
    assert!(sandbox.features("convert in.bin --avro-schema b.avsc --auths other").is_empty());
    sandbox.write("b.avsc", fields("Blob")).run("convert in.bin --avro-schema b.avsc").exits(1).says("must be one of");
}
