//! Where GeoMesa loses data without a word, a load says so. The Parquet cases need another writer, and are in `tests/interop`.

use serde_json::json;

use crate::sandbox::{Ran, Sandbox};

/// Converts one attribute `v`. `settings` and `field` are HOCON for the converter and for its one field.
fn convert(kind: &str, settings: &str, field: &str, input: impl AsRef<[u8]>) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("v.conf", format!("{settings}\noptions.validators = []\nfields = [{{ name = v, {field} }}]"));
    sandbox.pipe(&format!("convert -C v.conf -s v:{kind} -F geojsonl"), input)
}

fn cell(kind: &str, transform: &str, input: impl AsRef<[u8]>) -> Ran {
    convert(kind, "type = delimited-text, format = TSV", &format!("transform = {}", json!(transform)), input)
}

fn member(kind: &str, field: &str, input: &str) -> Ran {
    convert(kind, "type = json", &format!("path = v, {field}"), input)
}

#[track_caller]
fn keeps_one_and_rejects_one(ran: &Ran) {
    ran.exits(3).says("Rejected 1 record");
    assert_eq!(ran.stdout.lines().count(), 1, "{}", ran.stdout);
}

#[test]
fn a_cell_that_would_be_nulled_cut_wrapped_or_moved_is_rejected() {
    for (kind, transform, sound, faulty) in [
        ("Integer", "$1", "1", "many"),
        ("Integer", "$1", "1", "1,234"),
        ("Point", "$1", "POINT (1 2)", "POLYGON ((0 0, 1 0, 1 1, 0 0))"),
        ("Integer", "toLong($1)::int", "1", "4100000000"),
        ("Integer", "toInt($1::long)", "1", "4100000000"),
        ("Date", "date('yyyy-MM-dd', $1)", "2024-02-29", "2024-02-30"),
        ("Date", "isoDate($1)", "2024-02-29", "2024-02-29+05:00"),
        ("Point", "point($1)", "POINT (1 2)", "POINT (1 2) 3"),
        ("LineString", "linestring(list(1, 2), parseList('int', $1))", "1,2", "1,2,3"),
    ] {
        keeps_one_and_rejects_one(&cell(kind, transform, format!("{faulty}\n{sound}\n")));
    }
}

#[test]
fn a_json_value_that_would_be_wrapped_falsified_or_dropped_is_rejected() {
    for (kind, field, sound, faulty) in [
        ("Long", "json-type = integer", "1", "1700000000000"),
        ("Boolean", "json-type = boolean", "true", "1"),
        ("List[Int]", "json-type = array, transform = \"jsonList('int', $0)\"", "[1]", "[1,null]"),
    ] {
        keeps_one_and_rejects_one(&member(kind, field, &format!("{{\"v\":{faulty}}}\n{{\"v\":{sound}}}\n")));
    }
}

#[test]
fn a_time_that_cannot_be_resolved_refuses_the_converter() {
    cell("Date", "date('yyyy-MM-dd hh:mm', $1)", "2024-01-02 03:04\n").exits(1).says("v.conf:3");
}

#[test]
fn undecodable_bytes_are_rejected_and_a_byte_order_mark_is_dropped() {
    let ran = cell("String", "$1", b"\xef\xbb\xbffirst\nb\xf8ye\n");
    keeps_one_and_rejects_one(&ran);
    assert!(ran.stdout.contains(r#"{"v":"first"}"#), "{}", ran.stdout);
}

#[test]
fn a_syntax_error_costs_one_record() {
    keeps_one_and_rejects_one(&cell("String", "$1", "\"hi\" there\nnext\n"));
    keeps_one_and_rejects_one(&member("Int", "json-type = int", "{\"v\":\n{\"v\":1}\n"));
    let xml = "<all>\n<r><v>1</w></r>\n<r><v>2</v></r>\n</all>";
    keeps_one_and_rejects_one(&convert("Int", "type = xml, feature-path = r", "path = v", xml));
}

#[test]
fn a_record_that_no_predicate_takes_is_rejected() {
    let sandbox = Sandbox::new();
    let converter = r#"type = composite-converter
        converters = [{ converter = number, predicate = "$0::int > 0" }]
        number { type = delimited-text, format = CSV, fields = [{ name = v, transform = "$1" }] }"#;
    let ran = sandbox.write("v.conf", converter).pipe("convert -C v.conf -s v:Int --report - -o v.csv", "1\n-1\nx\n");
    ran.exits(3).counts(1, 2).says("stdin:2").says("stdin:3");
}

#[test]
fn likely_slips_in_a_converter_are_warnings() {
    cell("String", "$vv", "a\n").exits(0).says("warning: no field or --var is named \"vv\"");
    cell("String,w:String", "$1", "a\n").exits(0).says("warning: no field fills the attribute \"w\"");
    member("String", "jsontype = string", "{}").exits(0).says("has no json-type").says("unknown key \"jsontype\"");
}

#[test]
fn features_with_equal_ids_are_all_kept() {
    let sandbox = Sandbox::new();
    sandbox.write("v.conf", r#"type = delimited-text, format = CSV, id-field = "'same'", fields = [{ name = v }]"#);
    sandbox.pipe("put -C v.conf -s v:String", "a\nb\n").exits(0);
    assert_eq!(sandbox.ids("export"), ["same", "same"]);
}

#[test]
fn a_z3_id_that_falls_back_to_a_random_one_is_counted() {
    let ran = cell("String", "uuidZ3(point(1, 2), isoDate($1), 'week')", "2024-01-02\n1969-07-20\n");
    ran.exits(0).says("uuidZ3 made 1 wholly random id");
}
