//! Tables that are easy to misread: each is read rightly or refused.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const CONVERTER: &str = r"
geomesa.sfts.t.attributes = [{ name = a, type = Double }, { name = b, type = Double }, { name = t, type = Date }]
geomesa.converters.t {
  type = delimited-text, format = AUTO
  fields = [{ name = a, column = a }, { name = b, column = b }, { name = t, column = t, optional = true }]
}";

fn with(content: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", content).write("t.conf", CONVERTER);
    sandbox
}

#[track_caller]
fn column(content: &str, options: &str, name: &str) -> Value {
    let features = with(content).features(&format!("convert t.csv {options}"));
    features.iter().map(|feature| feature["properties"][name].clone()).collect()
}

#[track_caller]
fn refused(content: &str, options: &str, words: &str) {
    let sandbox = with(content);
    sandbox.run(&format!("put t.csv {options}")).exits(1).says(words);
    assert_eq!(sandbox.count("geoingest.gpkg"), 0);
}

#[test]
fn a_borrowed_mark_makes_thousands_only_if_it_goes_with_the_separator() {
    for options in ["", "-C t.conf"] {
        refused("a,b\n1.250,\"1,2\"\n2.500,\"3,4\"\n", options, "\"1.250\" is ambiguous");
        refused("a;b\n7;60.1\n1,234;60.2\n", options, "\"1,234\" is ambiguous");
        assert_eq!(column("a;b\n1.250;0,5\n1;2\n", options, "a")[0].as_f64(), Some(1250.0));
        assert_eq!(column("a;b\n1,250;0.5\n2.5;2\n", options, "a"), json!([1250.0, 2.5]));
    }
    refused(&format!("a;b\n{}1,234;2.5\n", "1;60.1\n".repeat(300_000)), "-C t.conf --dry-run", "is ambiguous");
    assert_eq!(column("a;b\n1.250;1.234.567\n", "", "a"), json!([1.25]));
    assert_eq!(column("a,b\n1.250,192.168.100.200\n", "", "a"), json!([1.25]));
}

#[test]
fn a_file_does_not_lend_its_mark_to_one_with_another_separator() {
    let sandbox = with("n;v\na;1,5\nb;2,25\n");
    sandbox.write("u.csv", "n,v\nc,1.234\nd,2.500\n");
    sandbox.run("put t.csv u.csv -f x").exits(1).says("\"1.234\" is ambiguous");
}

#[test]
fn the_first_row_of_data_is_not_taken_for_the_header() {
    for content in [
        "name,city,\nAnn,Oslo,hello\nBob,Rome,5\nCid,Bern,6\n",
        "name,city,,\nAnn,Oslo,x,y\nBob,Rome,z,w\n",
        "#name,city\nAnn,Oslo\nBob,Rome\n",
        "#,name,city\nA,Ann,Oslo\nB,Bob,Bergen\n",
        "#name,LAT,LON\n#text,deg,deg\nAnn,1,2\nBob,3,4\n",
        "Source:,survey,,\nname,city,street,age\nAnn,Oslo,x,1\n",
        "Wells,Norway,,,,\nname,city,kind,owner,lat,lon\nAnn,b,c,d,1.5,2.5\n",
        "#made by hand, two wells\nname,depth\nAnn,4\n",
        "name,lat,lon,,,\nAnn,1,2,3,4,5\nBob,1,2,3,4,5\n",
        "name,2024-01-01,2024-01-02\nAnn,1,2\n",
    ] {
        assert_eq!(column(content, "", "name")[0], "Ann", "{content:?}");
    }
    assert_eq!(column(",value\n0,1.5\n1,2.5\n", "", "value"), json!([1.5, 2.5]));
    refused("Oslo,unknown,10.7,59.9\nRome,3,12.5,41.9\nBern,4,7.4,46.9\n", "", "no header row");
}

#[test]
fn only_units_are_skipped_and_they_are_named() {
    assert_eq!(column("site,nitrate,lead\n,<0.5,<0.1\nB,4,2\nC,5,3\n", "", "lead"), json!(["<0.1", "2", "3"]));
    with("lat,lon\nunknown,missing\n1,2\n3,4\n").run("put t.csv --report -").counts(2, 1);
    with("site,depth,flow\n,m,l/s\nA,4,1\n").run("put t.csv").exits(0).says("the row of units \",m,l/s\"");
}

#[test]
fn an_iso_date_does_not_close_the_question_of_order() {
    let start = "a,b,t\n1.5,1,2024-01-01\n";
    let mixed = format!("{start}1,1,15/01/2024 06:00\n1,1,01/16/2024 06:00\n");
    with(&mixed).run("put t.csv -C t.conf --report -").counts(2, 1).says("is not a day-first date");
    for dates in [["15/01/2024", "02/03/2024"], ["15-1-2024", "2-3-2024"], ["15. 1. 2024", "2. 3. 2024"]] {
        let content = format!("{start}1,1,{}\n1,1,{}", dates[0], dates[1]);
        assert_eq!(column(&content, "-C t.conf", "t")[2], "2024-03-02T00:00:00.000Z");
    }
}

#[test]
fn a_header_that_comes_again_is_skipped_unless_its_order_differs() {
    for options in ["", "-C t.conf"] {
        refused("n,a,b\nx,1.5,2\nn,b,a\ny,3,4\n", options, "line 3: the header comes again in another order");
    }
    assert_eq!(column("name,depth\na,1\n\u{feff}\"Name\",\"Depth\"\nc,5\n", "", "depth"), json!([1, 5]));
}

#[test]
fn an_export_with_no_ids_loads_back() {
    let export =
        "name:String,code:String,blob:Bytes,*geom:Point:srid=4326\r\n'=1,12,\"\",POINT (1 2)\r\n# x,,,\r\n,,,\r\n";
    assert_eq!(column(export, "", "name"), json!(["=1", "# x", null]));
    assert_eq!(column(export, "", "code"), json!(["12", null, null]));
    assert_eq!(column(export, "", "blob"), json!(["", null, null]));
}

#[test]
fn codes_stay_text() {
    for codes in [["12E3", "7E10", "123"], ["+4712345678", "+4787654321", "1"], ["192.168.100.200"; 3]] {
        assert_eq!(column(&format!("n,v\na,{}\n", codes.join("\na,")), "", "v"), json!(codes));
    }
    assert_eq!(column("n,v\na,1e-3\nb,+5\n", "", "v"), json!([0.001, 5.0]));
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.write("t.json", r#"[{"v": 1e3}]"#).features("convert t.json")[0]["properties"]["v"], 1000.0);
}
