//! Converters that name their columns take a file as people save it, and strict ones say why they cannot.

use std::io::Write;

use serde_json::json;

use crate::sandbox::{Sandbox, eventually, finish};

const CONVERTER: &str = r#"
geomesa.sfts.t.attributes = [{ name = seen, type = Date }, { name = size, type = Double }]
geomesa.converters.t {
  type = delimited-text, format = AUTO
  fields = [{ name = seen, column = ["Seen at", when] }, { name = size, column = size }]
}"#;

fn sandbox(content: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("t.conf", CONVERTER).write("t.csv", content);
    sandbox
}

#[test]
fn the_weather_converter_takes_a_resaved_file() {
    let sandbox = sandbox(
        "Observations, January\n\nSky;Station;Name;Observed;Longitude;Latitude;Elevation;Temp;Dew Point;Wind;Pressure;Humidity\n\
         clear;WX002;Ridge Field, North;15.01.2024 06:00;9,5302;46,8523;1.594;-8,2;-11,5;5;NA;77\n",
    );
    sandbox.copy("examples/weather.csv");
    assert_eq!(
        sandbox.features("convert -C weather t.csv"),
        sandbox.features("convert -C weather examples/weather.csv")[1..2]
    );
}

#[test]
fn a_repeated_name_is_known_by_its_number() {
    let sandbox = sandbox("size,when,size\n1,2024-01-15,2\n");
    sandbox.write("t.conf", CONVERTER.replace("column = size", "column = size_2"));
    assert_eq!(sandbox.features("convert -C t.conf t.csv")[0]["properties"]["size"], 2.0);
}

#[test]
fn a_late_cell_settles_the_ambiguous_ones_before_it() {
    let sandbox =
        sandbox(&format!("SEEN_AT;size\n{}12/25/2023;0,5\n13/01/2023;1\n", "03/04/2023;1,234\n".repeat(40_000)));
    sandbox.run("put -C t.conf t.csv --report -").exits(3).counts(40_001, 1).says("is not a month-first date");
    let first = sandbox.shell("geoingest export -F geojsonl | head -1").report();
    assert_eq!(first["properties"], json!({"seen": "2023-03-04T00:00:00.000Z", "size": 1.234}));
}

#[test]
fn an_input_that_nothing_settles_is_refused_until_an_option_does() {
    let sandbox = sandbox("when,size\n03/04/2023,1\n");
    sandbox.run("put -C t.conf t.csv").exits(1).says("line 2: column \"when\": \"03/04/2023\" is ambiguous");
    let features = sandbox.features("convert -C t.conf t.csv --date-order month-first");
    assert_eq!(features[0]["properties"]["seen"], "2023-03-04T00:00:00.000Z");
    sandbox.write("t.csv", "when;size\n2023-04-03;1,234\n").run("put -C t.conf t.csv").exits(1).says("--decimal-mark");
}

#[test]
fn a_missing_column_is_named_unless_it_is_optional() {
    let sandbox = sandbox("when,bulk\n2024-01-15,1\n");
    sandbox.run("put -C t.conf t.csv").exits(1).says("no column \"size\", but has \"bulk\"");
    sandbox.write("t.conf", CONVERTER.replace("column = size", "column = size, optional = true"));
    assert_eq!(sandbox.features("convert -C t.conf t.csv")[0]["properties"]["size"], json!(null));
}

#[test]
fn a_reject_remembers_the_header_and_what_was_settled() {
    let sandbox = sandbox("size;when\n0,5;25/04/2023\noops;03/04/2023\n");
    sandbox.run("put -C t.conf t.csv --rejects r.jsonl").exits(3);
    sandbox.write("r.jsonl", sandbox.read("r.jsonl").replace("oops", "1.500"));
    let mended = sandbox.features("convert -C t.conf --from-rejects r.jsonl");
    assert_eq!(mended[0]["properties"], json!({"seen": "2023-04-03T00:00:00.000Z", "size": 1500.0}));
}

#[test]
fn a_live_pipe_is_stored_as_it_arrives_and_rejects_what_it_cannot_yet_read() {
    let sandbox = sandbox("");
    let mut child = sandbox.start("put -C t.conf --flush-interval 20ms --report -");
    let mut send = |text: &str| child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    send("Title\nwhen;size\n03/04/2023;1\n05/05/2023;1\n");
    eventually(|| sandbox.count("geoingest.gpkg") == 1);
    send("25/04/2023;1\n03/04/2023;1\n");
    finish(child).exits(3).counts(3, 1).says("--date-order");
    sandbox.pipe("put -f u --flush-interval 1s", "a,b\n1,2\n").exits(1).says("--converter");
}

#[test]
fn a_strict_converter_names_the_likely_cause() {
    let strict = r#"-s 'n:String,seen:Date,size:Double' -C '{ type = delimited-text, format = CSV, fields = [
        { name = n, transform = "$1" }, { name = seen, transform = "isoDate($2)" }, { name = size, transform = "$3" }] }'"#;
    for (content, cause) in [
        ("a;2024-01-15;1\n", "the separator seems to be ';'"),
        ("Wells\n", "title row"),
        ("n,seen,size\n", "looks like the header"),
        ("a,15.01.2024,1\n", "another spelling"),
        ("a,2024-01-15,\"1,5\"\n", "decimal comma"),
    ] {
        sandbox(content).run(&format!("put t.csv {strict}")).exits(1).says(cause);
    }
    sandbox("n;seen;size\na;2024-01-15;1\n")
        .run(&format!("put t.csv {strict} --delimiter ';' --skip-lines 1"))
        .exits(0);
}
