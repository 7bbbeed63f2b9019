//! XML with no converter.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// The features' properties, having checked that the printed converter gives the same.
#[track_caller]
fn properties(xml: &str) -> Vec<Value> {
    let sandbox = Sandbox::new();
    sandbox.write("in.xml", xml).write("saved.conf", &sandbox.run("infer in.xml").exits(0).stdout);
    let [inferred, saved] = ["convert in.xml", "convert -C saved.conf in.xml"].map(|command| {
        sandbox.features(command).into_iter().map(|mut feature| feature["properties"].take()).collect::<Vec<_>>()
    });
    assert_eq!(inferred, saved);
    inferred
}

#[test]
fn attributes_and_children_are_columns_and_nothing_is_dropped() {
    let xml = r#"<feed xmlns="urn:feed" xmlns:geo="urn:geo"><title>t</title>
      <station id="007"><name> Oslo </name><geo:name>N</geo:name><at><geo:lat>59.9</geo:lat><geo:long>10.7</geo:long></at>
        <wind unit="kt">12</wind><depth>1</depth><sensor kind="a"/><note>plain</note></station>
      <station id="008"><name/><at><geo:lat>60.4</geo:lat><geo:long>5.3</geo:long></at><wind>NA</wind>
        <depth>2</depth><depth>3.5</depth><sensor kind="b">x</sensor><sensor><n>1</n><n>2</n></sensor>
        <note>very <b>wet</b></note></station></feed>"#;
    assert_eq!(
        properties(xml),
        [
            json!({"id": "007", "name": "Oslo", "name_2": "N", "at_lat": 59.9, "at_long": 10.7, "wind": 12, "wind_unit": "kt",
                   "depth": [1.0], "sensor": [{"@kind": "a"}], "note": "plain"}),
            json!({"id": "008", "name": null, "name_2": null, "at_lat": 60.4, "at_long": 5.3, "wind": null, "wind_unit": null,
                   "depth": [2.0, 3.5], "sensor": [{"@kind": "b", "#text": "x"}, {"n": ["1", "2"]}],
                   "note": "<note xmlns=\"urn:feed\">very <b>wet</b></note>"}),
        ]
    );
    let sandbox = Sandbox::new();
    sandbox.write("in.xml", xml).run("put in.xml").exits(0).says("a point from at_long and at_lat").says("<title>");
    sandbox.write("more.txt", xml).run("put more.txt -f in").exits(0);
    assert_eq!(sandbox.count("geoingest.gpkg"), 4);
}

#[test]
fn the_record_is_what_has_the_position_and_it_keeps_what_its_ancestors_say() {
    let gpx = r#"<gpx><trk n="1"><trkseg><trkpt lat="1" lon="2"/><trkpt lat="3" lon="4"/></trkseg><name>a</name></trk>
                 <trk n="2"><name>b</name><trkseg><trkpt lat="5" lon="6"/></trkseg></trk></gpx>"#;
    let point = |lat: f64, n, name| json!({"lat": lat, "lon": lat + 1.0, "trk_n": n, "trk_name": name});
    assert_eq!(properties(gpx), [point(1.0, 1, "a"), point(3.0, 1, "a"), point(5.0, 2, "b")]);
}

#[test]
fn one_record_wrapped_records_and_a_document_a_line_have_the_same_columns() {
    let city = "<city><lat>1.5</lat><lon>2.5</lon></city>";
    for (xml, count) in [
        (city.into(), 1),
        (format!("<all>{city}</all>"), 1),
        (format!("{city}\n{city}\n"), 2),
        (format!("<all><member>{city}</member><member>{city}</member></all>"), 2),
    ] {
        assert_eq!(properties(&xml), vec![json!({"lat": 1.5, "lon": 2.5}); count], "{xml}");
    }
    assert_eq!(
        properties("<a><c k='1'>x</c><c k='2'>y</c></a>"),
        [json!({"k": 1, "c": "x"}), json!({"k": 2, "c": "y"})]
    );
}

#[test]
fn types_hold_to_the_last_record_and_a_broken_one_is_a_reject() {
    let rows = "<s lat='1' lon='2'><n>1</n><tag>a</tag></s>\n".repeat(30_000);
    let last = "<s lat='1' lon='2'><n>1.5</n><tag>a,b</tag><tag>c</tag><late>x</late></s>";
    let sandbox = Sandbox::new();
    sandbox.write("in.xml", format!("<all>\n<s lat='1' lon='2'><n>&</n></s>\n{rows}{last}</all>"));
    let ran = sandbox.run("put in.xml --report -");
    ran.exits(3).counts(30_001, 1).says("n:Double, tag:List[String], late:String");
}

#[test]
fn undecodable_text_names_its_line_and_the_option() {
    let sandbox = Sandbox::new();
    sandbox.write("in.xml", b"<a>\n<s n='a'/>\n<s n='\xe9'/>\n</a>");
    sandbox.run("put in.xml").exits(1).says("line 3").says("--encoding");
    assert_eq!(sandbox.features("convert in.xml --encoding latin1")[1]["properties"]["n"], "é");
}
