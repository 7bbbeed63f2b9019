//! Plain Avro in a given schema, and the options of its files.

use serde_json::{Value, json};

use crate::avro_reading::{properties, record};
use crate::sandbox::{Ran, Sandbox, json_lines};

fn convert(fields: &Value, csv: &str, options: &str) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("s.avsc", record(fields)).write("t.csv", csv);
    sandbox.run(&format!("convert t.csv --schema s.avsc -F avro-json {options}"))
}

/// What becomes of each cell in a field of this type. A rejected one gives `"rejected"`.
#[track_caller]
fn cells(kind: &Value, cells: &[&str], options: &str) -> (Value, String) {
    let rows: Vec<_> = cells.iter().enumerate().map(|(row, cell)| format!("{row}\t{cell}\n")).collect();
    let fields = json!([{"name": "row", "type": "int"}, {"name": "v", "type": kind}]);
    let ran = convert(&fields, &format!("row\tv\n{}", rows.concat()), options);
    let records = json_lines(&ran.stdout);
    let value = |row| records.iter().find(|own| own["row"] == row).map_or(json!("rejected"), |own| own["v"].clone());
    ((0..cells.len()).map(value).collect(), ran.stderr)
}

fn logical(stored: &str, name: &str) -> Value {
    json!({"type": stored, "logicalType": name})
}

#[test]
fn a_cell_is_read_as_its_fields_type_or_rejected() {
    let no = "rejected";
    let point = json!({"type": "record", "name": "P", "fields": [{"name": "x", "type": "int", "default": 7}]});
    for (kind, written, expected) in [
        (json!("int"), &["007", "2147483648", "1.5", "NA"][..], json!([7, no, no, no])),
        (json!("long"), &["9007199254740993"], json!([9_007_199_254_740_993_u64])),
        (json!("string"), &["007", "1.50", "NA", ""], json!(["007", "1.50", "NA", no])),
        (json!("boolean"), &["TRUE", "1", "no", "maybe"], json!([true, true, false, no])),
        (json!("bytes"), &["AP8=", "a!"], json!(["\0\u{ff}", no])),
        (
            json!({"type": "fixed", "name": "F", "size": 2}),
            &["ab", "6162", "YWI=", "abc"],
            json!(["ab", "ab", "ab", no]),
        ),
        (json!({"type": "enum", "name": "E", "symbols": ["a", "b"]}), &["a", "1", "2", "c"], json!(["a", "b", no, no])),
        (
            json!(["null", "boolean", "int", "double", "string"]),
            &["1", "1.5", "x", "true", ""],
            json!([{"int": 1}, {"double": 1.5}, {"string": "x"}, {"boolean": true}, null]),
        ),
        (logical("int", "date"), &["1969-12-31", "2 Jan 1970", "1970-01-01T08:00"], json!([-1, 1, no])),
        (logical("int", "time-millis"), &["0:01", "00:00:01.25", "24:00"], json!([60_000, 1250, no])),
        (
            json!({"type": "fixed", "name": "D", "size": 12, "logicalType": "duration"}),
            &["P1Y1W", "-P1D"],
            json!(["\u{c}\0\0\0\u{7}\0\0\0\0\0\0\0", no]),
        ),
        (logical("long", "time-micros"), &["00:00:00.000007"], json!([7])),
        (
            logical("long", "timestamp-micros"),
            &["1970-01-01 01:00:01.000002+01:00", "1969-12-31T23:59:59.999999Z", "x"],
            json!([1_000_002, -1, no]),
        ),
        (logical("long", "timestamp-nanos"), &["1970-01-01T00:00:00.000000003Z", "2400-01-01"], json!([3, no])),
        (
            logical("string", "uuid"),
            &["0000000A-0000-0000-0000-000000000001", "x"],
            json!(["0000000a-0000-0000-0000-000000000001", no]),
        ),
        (json!({"type": "array", "items": "long"}), &["[1, 2]", "[]", "[null]", "1"], json!([[1, 2], [], no, no])),
        (
            json!({"type": "map", "values": point}),
            &[r#"{"a": {"x": 1}, "b": {}}"#],
            json!([{"a": {"x": 1}, "b": {"x": 7}}]),
        ),
    ] {
        let (values, said) = cells(&kind, written, "");
        assert_eq!(values, expected, "{kind}: {said}");
    }
    for (name, millis) in [("timestamp-millis", 0), ("local-timestamp-millis", 3_600_000)] {
        assert_eq!(cells(&logical("long", name), &["1970-01-01 01:00"], "--time-zone +01:00").0, json!([millis]));
    }
}

#[test]
fn decimals_keep_their_digits_and_rounding_is_counted() {
    let sandbox = Sandbox::new();
    let decimal = json!({"type": "bytes", "logicalType": "decimal", "precision": 45, "scale": 2});
    let long = "1234567890123456789012345678901234567890123";
    sandbox.write(
        "s.avsc",
        record(&json!([{"name": "n", "type": "int"}, {"name": "v", "type": decimal, "default": 9.5}])),
    );
    sandbox.write("t.csv", format!("n;v\n1;2,675\n2;-1.000,005\n3;{long},10\n4;\n5;0,004\n6;{long}4\n7;1,500\n"));
    for options in ["-o out.avro", "-o part.avro --chunk-size 1MB --sort-by n"] {
        let ran = sandbox.run(&format!("convert t.csv --schema s.avsc {options}"));
        ran.exits(3)
            .says("rounded half up to their field's scale: 3\n")
            .says("does not fit the Avro type decimal(45, 2)");
    }
    let values: Vec<_> = properties(&sandbox, "convert out.avro").iter().map(|row| row["v"].clone()).collect();
    assert_eq!(values, ["2.68", "-1000.01", &format!("{long}.10"), "9.50", "0.00", "1.50"]);
}

#[test]
fn a_double_is_rounded_only_if_its_field_has_a_scale() {
    let fields = json!([{"name": "a", "type": ["null", "double"], "scale": 2}, {"name": "b", "type": "double"}]);
    let ran = convert(&fields, "a,b\n2.675,2.675\n,0.5\n", "");
    ran.exits(0).says("field's scale: 1");
    assert_eq!(json_lines(&ran.stdout), [json!({"a": {"double": 2.68}, "b": 2.675}), json!({"a": null, "b": 0.5})]);
}

#[test]
fn fields_take_columns_by_name_or_alias_and_empty_cells_take_defaults() {
    let fields = json!([
        {"name": "celsius", "type": "double", "aliases": ["Temp (C)"], "default": "-99"},
        {"name": "station_name", "type": "string"},
        {"name": "note", "type": ["string", "null"], "default": "none"},
        {"name": "source", "type": "string", "default": "feed"},
    ]);
    let ran =
        convert(&fields, "Station Name,when,Temp (C),note,lat,lon\na,01/02/2024,,,999,1\n,01/02/2024,2,x,1,1\n", "");
    ran.exits(3).says("t.csv:3: field \"station_name\": it is empty").says("no field takes: when, lat, lon");
    let expected = json!({"celsius": -99.0, "station_name": "a", "note": null, "source": "feed"});
    assert_eq!(json_lines(&ran.stdout), [expected]);
    convert(&fields, "note,stationname2\na,1\n", "").exits(1).says("no column fills the field \"station_name\"");
}

#[test]
fn a_file_with_no_header_goes_by_position() {
    let fields = json!([{"name": "a", "type": "string"}, {"name": "b", "type": "string", "default": "-"}]);
    let ran = convert(&fields, "x;1;p\ny;2;q\n", "");
    ran.exits(0).says("no field takes: column_3");
    assert_eq!(json_lines(&ran.stdout), [json!({"a": "x", "b": "1"}), json!({"a": "y", "b": "2"})]);
    assert_eq!(convert(&fields, "b,1\nc,2\n", "").exits(0).stdout.lines().count(), 2);
    convert(&fields, "x,p\ny,q\n", "").exits(1).says("--no-header");
    assert_eq!(convert(&fields, "x,p\ny,q\n", "--no-header").exits(0).stdout.lines().count(), 2);
    assert_eq!(json_lines(&convert(&fields, "x\n", "--no-header").stdout), [json!({"a": "x", "b": "-"})]);
}

#[test]
fn a_geometry_field_takes_the_position() {
    let decimal = json!({"type": "bytes", "logicalType": "decimal", "precision": 2, "scale": 1});
    let fields =
        json!([{"name": "at", "type": "string", "geomesa.geom.type": "Point"}, {"name": "lat", "type": decimal}]);
    let ran = convert(&fields, "lat,lon\n2.44999999999999999999,1\n", "");
    assert_eq!(json_lines(&ran.exits(0).stdout), [json!({"at": "POINT (1 2.45)", "lat": "\u{18}"})]);
}

#[test]
fn geojsons_own_members_and_nested_properties_fill_fields() {
    let size = json!({"type": "record", "name": "Size", "fields": [{"name": "w", "type": "double"}]});
    let fields = json!([
        {"name": "id", "type": "long"}, {"name": "geometry", "type": "string"},
        {"name": "size", "type": size}, {"name": "owner_name", "type": "string"},
    ]);
    let feature = json!({"type": "Feature", "id": 7, "geometry": {"type": "Point", "coordinates": [1, 2]},
        "properties": {"size": {"w": 1, "h": 2}, "owner": {"name": "x"}}});
    let sandbox = Sandbox::new();
    sandbox.write("s.avsc", record(&fields)).write("t.geojsonl", feature.to_string());
    let ran = sandbox.run("convert t.geojsonl --schema s.avsc -F avro-json");
    ran.exits(0).says("Nested values left out, since no field takes them: 1");
    let expected = json!({"id": 7, "geometry": "POINT (1 2)", "size": {"w": 1.0}, "owner_name": "x"});
    assert_eq!(json_lines(&ran.stdout), [expected]);
}

#[test]
fn a_schema_that_others_would_refuse_or_misread_is_an_error() {
    let decimal = json!({"type": "bytes", "logicalType": "decimal", "precision": 4});
    for (field, reason) in [
        (json!({"name": "a b", "type": "int"}), "is not a name"),
        (json!({"name": "a", "type": ["int", "int"]}), "one type twice"),
        (json!({"name": "a", "type": "int", "default": "x"}), "its default is faulty"),
        (json!({"name": "a", "type": decimal, "default": "0"}), "write the number without quotes"),
        (json!({"name": "a", "type": logical("double", "decimal")}), "a decimal must be"),
    ] {
        convert(&json!([field]), "a\n1\n", "").exits(1).says(reason);
    }
}

#[test]
fn an_export_loads_back_in_every_codec_and_has_ids_only_if_asked() {
    let sandbox = Sandbox::new();
    sandbox.copy("examples/weather.csv").run("put -C weather examples/weather.csv").exits(0);
    let stored = sandbox.features("export");
    for codec in ["none", "deflate", "snappy", "zstd", "bzip2", "xz"] {
        sandbox.run(&format!("export -F avro-plain --codec {codec} -o {codec}.avro")).exits(0);
        let loaded = sandbox.features(&format!("convert {codec}.avro"));
        for key in ["geometry", "properties"] {
            assert!(loaded.iter().map(|own| &own[key]).eq(stored.iter().map(|own| &own[key])), "{codec}");
        }
    }
    let first = &json_lines(&sandbox.run("export -F avro-json -a id,wind").stdout)[0];
    assert_eq!(first, &json!({"id": stored[0]["id"], "wind": {"int": 14}}));
    sandbox.run("export -o x.csv --schema-out s.avsc").exits(1).says("need -F avro-plain");
    sandbox.write("s.avsc", "mine").run("export -o x.avro --schema-out s.avsc").exits(1).says("--overwrite");
    sandbox.run("export -o x.avro --schema-out no/s.avsc").exits(1).says("a local folder that exists");
    assert!(!sandbox.path("x.avro").exists());
    sandbox.run("convert examples/weather.csv --schema weather -o bundled.avro").exits(0);
}

#[test]
fn an_outputs_name_may_hold_the_date() {
    let sandbox = Sandbox::new();
    let today = || jiff::Timestamp::now().strftime("w-%Y%m%d-{x}.csv").to_string();
    let before = today();
    sandbox.write("t.csv", "a\n1\n").run("convert t.csv -o 'w-{yyyyMMdd}-{{x}.csv'").exits(0);
    assert!([before, today()].contains(&sandbox.names("")[1]), "{:?}", sandbox.names(""));
    sandbox.run("convert t.csv -o '{typo}.csv'").exits(2).says("braces hold a date pattern");
}

#[test]
fn a_union_leaves_codes_and_words_as_text() {
    let (values, _) =
        cells(&json!(["int", "double", "bytes", "string"]), &["007", "5d", "12F", "word", "0", "0.5"], "");
    let text = |text| json!({"string": text});
    assert_eq!(values, json!([text("007"), text("5d"), text("12F"), text("word"), {"int": 0}, {"double": 0.5}]));
    assert_eq!(cells(&json!(["int", "double"]), &["007", "5d"], "").0, json!([{"int": 7}, "rejected"]));
}

#[test]
fn a_union_tells_a_number_from_a_string_if_the_input_does() {
    let sandbox = Sandbox::new();
    sandbox.write("t.jsonl", "{\"v\":12}\n{\"v\":\"12\"}\n{\"v\":\"a\\\"\"}\n{\"v\":null}\n");
    let expected = [json!({"int": 12}), json!({"string": "12"}), json!({"string": "a\""}), json!(null)];
    for kind in [json!(["null", "int", "string"]), json!(["string", "int", "null"])] {
        sandbox.write("s.avsc", record(&json!([{"name": "v", "type": kind}])));
        sandbox.run("convert t.jsonl --schema s.avsc -o t.avro --overwrite").exits(0);
        let records = json_lines(&sandbox.run("convert t.avro --schema s.avsc -F avro-json").exits(0).stdout);
        assert_eq!(records, expected.clone().map(|value| json!({"v": value})));
    }
}

#[test]
fn a_decimal_that_would_be_misread_is_an_error() {
    let fixed =
        |precision| json!({"type": "fixed", "name": "F", "size": 2, "logicalType": "decimal", "precision": precision});
    let bytes = |scale: Value| json!({"type": "bytes", "logicalType": "decimal", "precision": 30, "scale": scale});
    let convert = |field: Value| convert(&json!([field]), "k,v\na,1\n", "");
    convert(json!({"name": "v", "type": fixed(4)})).exits(0);
    convert(json!({"name": "v", "type": fixed(5)})).exits(1).says("a fixed of size 2 cannot hold 5 digits");
    convert(json!({"name": "v", "type": bytes(json!("2"))})).exits(1).says("without quotes");
    let default = 1.234_567_890_123_456_7e19;
    convert(json!({"name": "v", "type": bytes(json!(2)), "default": default})).exits(1).says("exact only as its bytes");
}

#[test]
fn an_array_may_have_more_items_than_bytes() {
    let sandbox = Sandbox::new();
    sandbox.write("s.avsc", record(&json!([{"name": "v", "type": {"type": "array", "items": "null"}}])));
    sandbox.write("t.jsonl", r#"{"v":[null,null,null]}"#).run("convert t.jsonl --schema s.avsc -o t.avro").exits(0);
    let records = json_lines(&sandbox.run("convert t.avro --schema s.avsc -F avro-json").exits(0).stdout);
    assert_eq!(records, [json!({"v": [null, null, null]})]);
}
