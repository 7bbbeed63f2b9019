//! Loading files that come with no converter.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, json_lines};

fn with(name: &str, content: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(name, content);
    sandbox
}

/// The attributes, without their options.
#[track_caller]
fn spec(name: &str, content: &str, options: &str) -> String {
    with(name, content)
        .run(&format!("infer -F spec {name} {options}"))
        .exits(0)
        .stdout
        .trim()
        .replace(":srid=4326", "")
        .replace(":default=true", "")
}

#[track_caller]
fn features(name: &str, content: &str, options: &str) -> Vec<Value> {
    with(name, content).features(&format!("convert {name} {options}"))
}

#[track_caller]
fn column(content: &str, options: &str, name: &str) -> Value {
    features("t.csv", content, options).iter().map(|feature| feature["properties"][name].clone()).collect()
}

#[track_caller]
fn position(name: &str, content: &str, options: &str) -> [f64; 2] {
    let point = &features(name, content, options)[0]["geometry"]["coordinates"];
    [0, 1].map(|axis| (point[axis].as_f64().unwrap() * 1e6).round() / 1e6)
}

#[track_caller]
fn refused(name: &str, content: impl AsRef<[u8]>, options: &str, words: &[&str]) {
    let sandbox = with(name, content);
    let ran = sandbox.run(&format!("put {name} {options}"));
    for word in words {
        ran.exits(1).says(word);
    }
    assert_eq!(sandbox.count("geoingest.gpkg"), 0);
}

#[test]
fn a_column_takes_the_narrowest_type_that_changes_no_value() {
    for (cells, kind) in [
        (["1", "-2", "+3"], "Integer"),
        (["1", "NA", "3000000000"], "Long"),
        (["12345", "12345.45", "nan"], "Double"),
        (["1.5", "2E2", "\u{2212}3"], "Double"),
        (["\"1,234.5\"", "\"12,000\"", "7"], "Double"),
        (["1.5", "9007199254740993", "1"], "String"),
        (["1", "007", "3"], "String"),
        (["1", "73000000000000000001", "3"], "String"),
        (["1", "012E3", "3"], "String"),
        (["1", "1e999", "3"], "String"),
        (["555 123 456", "555 987 654", ""], "String"),
        (["TRUE", "false", "N/A"], "Boolean"),
        (["NO", "NO", "NO"], "String"),
        (["NA", "NA", ""], "String"),
        (["2024-01-31", "31 Jan 2024 10:00", "-"], "Date"),
        (["01/02/24", "13/02/24", ""], "String"),
        (["1.2.3", "2024.1.2", ""], "String"),
        (["2024-01-31", "2024-02-30", ""], "String"),
        (["13/01/2024", "01/13/2024", ""], "String"),
    ] {
        let content = format!("n,v\n1,{}\n2,{}\n3,{}\n", cells[0], cells[1], cells[2]);
        assert_eq!(spec("t.csv", &content, ""), format!("n:Integer,v:{kind}"), "{cells:?}");
    }
}

#[test]
fn the_last_row_of_many_decides_for_all() {
    let content = format!("n,code,day\n{}2.5,7b,25/04/2023\n", "1,7,03/04/2023\n".repeat(40_000));
    let sandbox = with("t.csv", &content);
    let first = json!({"n": 1.0, "code": "7", "day": "2023-04-03T00:00:00.000Z"});
    sandbox.pipe("put -f t --report -", &content).exits(0).counts(40_001, 0).says("day:Date (day-first)");
    assert_eq!(json_lines(&sandbox.shell("geoingest export -F geojsonl | head -1").stdout)[0]["properties"], first);
}

#[test]
fn dates_are_read_in_their_common_spellings() {
    for spelling in [
        "2024-01-15 14:30",
        "2024/1/15 14:30:00",
        "15.01.2024 14:30",
        "1/15/2024 2:30 PM",
        "15-Jan-2024 14:30:00",
        "\"January 15th, 2024 at 2:30 pm\"",
        "\"Mon, 15 Jan 2024 14:30:00 GMT\"",
        "Mon Jan 15 09:30:00 EST 2024",
        "20240115T143000Z",
        "2024-01-15 15:30:00 +0100",
        "2024-01-15T15:30+01:00[Europe/Oslo]",
    ] {
        assert_eq!(column(&format!("n,t\n1,{spelling}\n"), "", "t"), json!(["2024-01-15T14:30:00.000Z"]), "{spelling}");
    }
    for (cell, options) in [
        ("2024-01-15 15:30", "--time-zone Europe/Oslo"),
        ("2024-01-15 14:30Z", "--time-zone Europe/Oslo"),
        ("15/01/24 09:30", "--date-format 'dd/MM/yy HH:mm' --time-zone -05:00"),
        ("1705329000", "--date-column t"),
        ("1705329000000", "--date-column t --date-format epoch-millis"),
    ] {
        assert_eq!(column(&format!("n,t\n1,{cell}\n"), options, "t"), json!(["2024-01-15T14:30:00.000Z"]), "{cell}");
    }
}

#[test]
fn a_neighbour_or_an_option_settles_what_a_column_cannot() {
    assert_eq!(column("a;b\n1,234;0,5\n", "", "a"), json!([1.234]));
    assert_eq!(column("a,b\n\"1,234\",0.5\n", "", "a"), json!([1234]));
    assert_eq!(column("a;b\n1.234;0,5\n", "", "a"), json!([1234]));
    assert_eq!(column("a,b\n1.234,x\n", "", "a"), json!([1.234]));
    assert_eq!(column("a;b\n1,234;x\n", "--decimal-mark comma", "a"), json!([1.234]));
    assert_eq!(column("a,b\n03/04/2024,12/25/2024\n", "", "a"), json!(["2024-03-04T00:00:00.000Z"]));
    assert_eq!(column("a,b\n03/04/2024,1\n", "--date-order day-first", "a"), json!(["2024-04-03T00:00:00.000Z"]));
}

#[test]
fn what_is_ambiguous_is_refused_with_what_settles_it() {
    refused("t.csv", "n,seen\n1,03/04/2024\n", "", &["\"seen\"", "03/04/2024", "--date-order"]);
    refused("t.csv", "n;size\n1;1,234\n", "", &["\"size\"", "1,234", "--decimal-mark"]);
    refused("t.csv", "lat,lon\n139.6,35.6\n135.5,34.6\n", "", &["swapped", "--lon-column lat --lat-column lon"]);
    refused("t.csv", "x,y\n597000,6643000\n", "", &["597000", "--crs"]);
    refused("t.csv", "from_lat,from_lon,to_lat,to_lon\n1,2,3,4\n", "", &["\"from_lon\"", "\"to_lon\"", "--lon-column"]);
    refused("t.csv", "Oslo,59.9,10.7\nBergen,60.4,5.3\n", "", &["no header", "--header"]);
    refused("t.csv", "a,b\n1,2,3\n4,5,6\n", "", &["has 2 cells, but the rows have 3"]);
    refused("t.csv", "name lat lon\nOslo 59.9 10.7\n", "", &["--delimiter"]);
    refused("t.csv", b"name,n\nOslo,1\nBod\xf8,2\n", "", &["line 3", "--encoding"]);
    refused("t.json", b"{\"a\":1}\n{\"a\":\"Bod\xf8\"}\n", "", &["line 2", "--encoding"]);
    refused("t.json", "[[1,2],[3,4]]", "", &["needs a converter"]);
    refused("t.csv", "x,y\n1,2\n", "--crs EPSG:4267", &["cannot be transformed accurately"]);
    refused("t.csv", "label,n\nops,1\n", "--visibility-column lable", &["no column \"lable\"", "\"label\""]);
}

#[test]
fn the_header_is_found_as_people_save_it() {
    for content in [
        "site|depth\nA|4\nB|5\n",
        "\u{feff}Wells, 2024\r\n\r\n site ; depth \r\n A ; 4 \r\n;\r\n site ; depth \r\nB;5",
        "# Wells\n# site\tdepth\nA\t4\nB\t5\n",
        "Wells,,\nsite,depth,\nA,4,\nB,5,\n",
        "site,depth\nA,4,\nB,5,\n",
        "site,depth\nA,4\n# checked, twice, by hand\nB,5\n#end\n",
        "Title\nMore\nStill more\nAnd more\nsite,depth\nA,4\nB,5\n",
    ] {
        let rows: Vec<_> = features("t.txt", content, "").iter().map(|feature| feature["properties"].clone()).collect();
        assert_eq!(rows, [json!({"site": "A", "depth": 4}), json!({"site": "B", "depth": 5})], "{content:?}");
    }
    assert_eq!(column("site,depth,flow\n,m,l/s\nA,4,1\n", "", "depth"), json!([4]));
    assert_eq!(column("Station,Oslo,\nDay,2024-01-01,\nsite,depth,flow\nA,4,1\n", "", "depth"), json!([4]));
    assert_eq!(column("A,4\nB,5\n", "--header site,depth", "depth"), json!([4, 5]));
    assert_eq!(
        spec("t.csv", "a,a,A,,a_2,b c:d\n1,2,3,4,5,6\n", "").replace(":Integer", ""),
        "a,a_3,A,column_4,a_2,b_c_d"
    );
}

#[test]
fn a_row_of_another_width_is_rejected_and_loads_once_mended() {
    let sandbox = with(
        "t.csv",
        "site;seen;lat;lon\nA;25/04/2023;1,5;2\nB;03/04/2023;3,5\nC;03/04/2023;x;3,5;\nD;03/04/2023;1;2\n",
    );
    sandbox
        .run("put t.csv --rejects r.jsonl --report -")
        .exits(3)
        .counts(2, 2)
        .says("has 3 cells, but the header has 4");
    sandbox.write("r.jsonl", sandbox.read("r.jsonl").replace(";3,5\"", ";3,5;4\""));
    sandbox.run("put --from-rejects r.jsonl --report -").exits(3).counts(1, 1);
    let mended = sandbox.features("export").pop().unwrap();
    assert_eq!(mended["properties"], json!({"site": "B", "seen": "2023-04-03T00:00:00.000Z", "lat": 3.5, "lon": 4.0}));
}

#[test]
fn the_position_is_found_by_name_and_by_content() {
    for content in [
        "Latitude (deg),Longitude (deg)\n60,5\n",
        "decimalLatitude,decimalLongitude\n60,5\n",
        "x,y,home_lat,home_lon,lat,lng\n1,2,3,4,60,5\n",
        "easting,northing,site_lat,site_lon\n597000,6643000,60,5\n",
        "accel_x,accel_y,X,Y\n1,2,5,60\n",
        "lat,lon\n60°0'0\"N,5 E\n",
        "lat,lon,shape\n1,2,POINT (5 60)\n",
        "n,g\n1,SRID=4326;POINT(5 60)\n",
        "n,g\n1,010100000000000000000014400000000000004E40\n",
        "n,g\n1,\"{\"\"coordinates\"\":[5,60],\"\"type\"\":\"\"Point\"\"}\"\n",
    ] {
        assert_eq!(position("t.csv", content, ""), [5.0, 60.0], "{content:?}");
    }
    assert_eq!(position("t.json", r#"[{"where": {"lat": "60", "lon": "5"}}]"#, ""), [5.0, 60.0]);
    assert_eq!(position("t.json", r#"{"type": "Point", "coordinates": [5, 60]}"#, ""), [5.0, 60.0]);
    assert_eq!(position("t.csv", "a;b\n5,0;60,0\n", "--lon-column a --lat-column b"), [5.0, 60.0]);
    with("t.csv", "a,b\n1,2\n").run("put t.csv").exits(0).says("plain table");
}

#[test]
fn a_missing_position_is_kept_and_a_bad_one_rejected() {
    let sandbox = with("t.csv", "n,lat,lon\n1,60,5\n2,,\n3,NA,NA\n4,60,\n5,north,5\n6,NaN,NaN\n7,61,6\n");
    sandbox.run("put t.csv --report -").exits(3).counts(4, 3).says("half of the position");
    with("t.csv", "n,wkt\n1,POINT (1 2)\n2,unknown\n3,POINT (3 4)\n").run("put t.csv --report -").counts(2, 1);
}

#[test]
fn a_declared_crs_is_reprojected() {
    assert_eq!(position("t.csv", "x,y\n500000,0\n", "--crs 32633"), [15.0, 0.0]);
    assert_eq!(position("t.csv", "n,g\n1,SRID=32633;POINT(500000 0)\n", ""), [15.0, 0.0]);
    assert_eq!(position("t.csv", "n,g\n1,0101000020797F00000000000080841E410000000000000000\n", ""), [15.0, 0.0]);
    let own = r#"{"type":"Point","crs":{"type":"name","properties":{"name":"EPSG:32633"}},"coordinates":[500000,0]}"#;
    assert_eq!(position("t.json", &format!(r#"{{"type":"Feature","geometry":{own}}}"#), ""), [15.0, 0.0]);
    // So many features that the member which follows them is in another chunk.
    let many = vec![r#"{"type":"Feature","geometry":{"type":"Point","coordinates":[500000,0]}}"#; 32_000].join(",");
    let crs = r#"{"type":"name","properties":{"name":"urn:ogc:def:crs:EPSG::32633"}}"#;
    let sandbox = with("t.json", format!(r#"{{"features":[{many}],"crs":{crs},"type":"FeatureCollection"}}"#));
    assert!(sandbox.run("infer t.json").exits(0).stdout.contains("projectFrom('urn:ogc:def:crs:EPSG::32633'"));
}

#[test]
fn features_that_declare_different_crss_are_refused() {
    let features = [32632, 32633].map(|code| {
        let crs = format!(r#"{{"type":"name","properties":{{"name":"EPSG:{code}"}}}}"#);
        format!(r#"{{"type":"Feature","crs":{crs},"geometry":{{"type":"Point","coordinates":[500000,0]}}}}"#)
    });
    refused("t.geojsonl", features.join("\n"), "", &["EPSG:32632", "EPSG:32633"]);
}

#[test]
fn json_keeps_every_value() {
    let records = r#"{"meta": [{"page": 1}], "data": {"items": [
        {"code": "16107", "n": 1, "tags": ["a"], "who": {"it's": 2}, "legs": [{"m": 1}], "odd": 1, "t": "2024-01-15"},
        {"code": "7", "n": "NA", "tags": [], "who": null, "odd": {"a": [1]}, 'late': true}]}}"#;
    assert_eq!(
        spec("t.txt", records, ""),
        "code:String,n:Integer,tags:List[String],who_it's:Integer,legs:String:json=true,odd:String,t:Date,late:Boolean"
    );
    let rows = features("t.csv", records, "--json-columns who");
    assert_eq!(
        [&rows[0]["properties"]["who"], &rows[0]["properties"]["legs"]],
        [&json!({"it's": 2}), &json!([{"m": 1}])]
    );
    assert_eq!([&rows[0]["properties"]["odd"], &rows[1]["properties"]["odd"]], ["1", r#"{"a":[1]}"#]);
    with("t.jsonl", "{\"a\": 1}\n{\"a\": \"x\", \"b\": \n{\"a\": 3}\n")
        .run("put t.jsonl")
        .exits(3)
        .says("Columns: a:Integer\n");
}

#[test]
fn geojson_keeps_its_ids_and_its_properties_names() {
    let line = r#"{"type":"Feature","id":7,"geometry":{"type":"Point","coordinates":[1,2,3]},"properties":{"id":"a","geom":1,"type":"x"}}"#;
    let read = features("t.geojsonl", &format!("{line}\n{line}\n"), "");
    assert_eq!(read[1]["id"], "7");
    assert_eq!(read[1]["properties"], json!({"id": "a", "geom": 1, "type": "x"}));
    assert_eq!(read[1]["geometry"]["coordinates"], json!([1.0, 2.0, 3.0]));
}

#[test]
fn the_record_options_name_the_id_the_label_and_the_types() {
    let sandbox = with("t.csv", "Key No,label,size,area\n007,ops,1,POINT (1 2)\n8,,2,POINT (3 4)\n");
    let options =
        "--id-column 'key no' --visibility-column label --column-type size=double --geometry-columns area:Geometry";
    sandbox.run(&format!("put t.csv {options}")).exits(0).says("Columns: size:Double, area:Geometry\n");
    sandbox.run("export -F geojsonl").exits(1).says("visibility labels");
    assert_eq!(sandbox.ids("convert t.csv --id-column Key_No"), ["007", "8"]);
    sandbox.run("put t.csv -C weather --id-column label").exits(2);
}

#[test]
fn several_files_give_one_type() {
    let sandbox = with("in/a.csv", "n,site\n1,A\n");
    sandbox.write("in/b.csv", "site;extra;n\nB;x;2,5\n").write("in/c.csv", b"n,site\n3,\xf8\n");
    sandbox.run("put in").exits(1).says("--feature-name");
    sandbox.run("put in -f t --report -").exits(1).counts(2, 0).says("c.csv was not loaded: line 2");
    let rows: Vec<_> = sandbox.features("export").iter().map(|feature| feature["properties"].clone()).collect();
    assert_eq!(rows, [json!({"n": 1.0, "site": "A", "extra": null}), json!({"n": 2.5, "site": "B", "extra": "x"})]);
}

#[test]
fn a_stored_type_wins_and_a_second_run_is_skipped() {
    let sandbox = with("t.csv", "code,depth\n007,1.5\n");
    sandbox.write("more.csv", "depth,code\n2,12\n").write("wider.csv", "depth,code,extra\n2,12,x\n");
    sandbox.run("put t.csv").exits(0);
    sandbox.run("put more.csv -f t").exits(0);
    sandbox.run("put t.csv more.csv -f t").exits(0).says("Skipped t.csv").says("Skipped more.csv");
    sandbox.run("put wider.csv -f t").exits(1).says("extra: absent in the store");
    assert_eq!(sandbox.features("export")[1]["properties"], json!({"code": "12", "depth": 2.0}));
}

#[test]
fn a_saved_converter_gives_the_same_features_and_keeps_what_was_decided() {
    let sandbox = with("t.csv", "Title\nid;seen;Höhe (m);$lat;$lon\na;25/04/2023;1.234;60,5;5,5\n");
    sandbox.write("saved.conf", &sandbox.run("infer t.csv --id-column id").exits(0).stdout);
    assert_eq!(sandbox.features("convert t.csv -C saved.conf"), sandbox.features("convert t.csv --id-column id"));
    sandbox.write("next.csv", "id;seen;Höhe (m);$lat;$lon\nb;03/04/2023;7;1;2\n");
    assert_eq!(sandbox.features("convert next.csv -C saved.conf")[0]["properties"]["seen"], "2023-04-03T00:00:00.000Z");
}

#[test]
fn an_export_loads_back_as_it_was() {
    let properties = json!({"id": "NA", "sum": "=1+1", "blank": "", "padded": " a ", "tags": ["a", "b"], "zip": "12"});
    let feature = json!({"type": "Feature", "id": "=f", "geometry": {"type": "Point", "coordinates": [1.5, 2.5]}, "properties": properties});
    let sandbox = with("t.json", feature.to_string());
    for export in ["out.csv", "out.tsv", "out.geojson"] {
        sandbox.run(&format!("convert t.json -o {export}")).exits(0);
        assert_eq!(sandbox.features(&format!("convert {export}")), std::slice::from_ref(&feature), "{export}");
    }
}
