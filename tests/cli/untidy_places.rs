//! Inputs whose positions, CRS or records are not where they first seem to be.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const MERCATOR: &str = r#""crs":{"type":"name","properties":{"name":"EPSG:3857"}}"#;
/// At 90 degrees east, in web Mercator.
const EAST: &str = "10018754.171394622";

fn with(name: &str, content: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(name, content);
    sandbox
}

#[track_caller]
fn positions(name: &str, content: &str, options: &str) -> Vec<[f64; 2]> {
    let rounded = |number: &Value| (number.as_f64().unwrap() * 1e6).round() / 1e6;
    let features = with(name, content).features(&format!("convert {name} {options}"));
    features.iter().map(|feature| [0, 1].map(|axis| rounded(&feature["geometry"]["coordinates"][axis]))).collect()
}

#[track_caller]
fn refused(name: &str, content: &str, options: &str, words: &str) {
    with(name, content).run(&format!("convert {name} {options}")).exits(1).says(words);
}

fn feature(members: &str, x: &str) -> String {
    format!(r#"{{"type":"Feature",{members}"geometry":{{"type":"Point","coordinates":[{x},0]}},"properties":{{}}}}"#)
}

fn collection(members: &str, features: &str) -> String {
    format!(r#"{{"type":"FeatureCollection",{members}"features":[{features}]}}"#)
}

#[test]
fn a_hemisphere_tells_the_axis() {
    let swapped = "name,lat,lon\na,5.5E,60.5N\n";
    refused("t.csv", swapped, "", "--lon-column lat --lat-column lon");
    assert_eq!(positions("t.csv", swapped, "--lon-column lat --lat-column lon"), [[5.5, 60.5]]);
    let sandbox = with("t.csv", "name,lat,lon\na,5.5E,60.5N\nb,1N,2W\nc,3S,4E\n");
    sandbox.run("put t.csv --rejects r.jsonl --report -").exits(3).counts(2, 1);
    assert!(sandbox.read("r.jsonl").contains("is a longitude and not a latitude"));
    refused("t.csv", swapped, "--lon-column lat --lat-column lat", "the same column");
}

#[test]
fn a_position_in_several_parts_is_refused() {
    let hemispheres = "name,lat,lat_dir,lon,lon_dir\na,40.1,S,74.5,W\n";
    refused("t.csv", hemispheres, "", r#""lon_dir", "lat_dir""#);
    assert_eq!(positions("t.csv", hemispheres, "--lon-column lon --lat-column lat"), [[74.5, 40.1]]);
    refused("t.csv", "lat,N/S,lon,E/W\n40.1,S,74.5,W\n", "", r#""E/W", "N/S""#);
    refused("t.csv", "name,lat_deg,lat_min,lon_deg,lon_min\na,60,30,5,20\n", "", r#""lon_min", "lat_min""#);
    assert_eq!(positions("t.csv", "lat,lon,lat_min,lat_max,ns\n60,5,59,61,a\n", ""), [[5.0, 60.0]]);
}

#[test]
fn other_measures_are_no_position() {
    for header in ["lat_rad,lon_rad", "lat_err,lon_err", "delta_lat,delta_lon"] {
        with("t.csv", &format!("{header}\n0.5,0.25\n")).run("convert t.csv").exits(0).says("Geometry: none");
    }
}

#[test]
fn a_crs_is_found_beside_the_records() {
    let nested = format!(r#"{{"result":{}}}"#, collection(&format!("{MERCATOR},"), &feature("", EAST)));
    assert_eq!(positions("t.json", &nested, ""), [[90.0, 0.0]]);
    let reference = r#""spatialReference":{"wkid":102100}"#;
    let esri = format!(r#"{{{reference},"features":[{{"attributes":{{"n":1}},"geometry":{{"x":{EAST},"y":0}}}}]}}"#);
    assert_eq!(positions("t.json", &esri, ""), [[90.0, 0.0]]);
    assert_eq!(
        positions("t.json", &format!(r#"[{{"geometry":{{"x":{EAST},"y":0,{reference}}}}}]"#), ""),
        [[90.0, 0.0]]
    );
}

#[test]
fn a_crs_is_not_lent_to_records_that_have_none() {
    let (crs, plain) = (format!("{MERCATOR},"), feature("", "5"));
    let own = feature(&crs, EAST);
    refused("t.json", &[collection(&crs, &feature("", EAST)), collection("", &plain)].join("\n"), "", "only some");
    refused("t.json", &format!("{own}\n{plain}\n"), "", "only some");
    assert_eq!(positions("t.json", &collection("", &format!("{own},{own}")), ""), [[90.0, 0.0]; 2]);
    let wgs84 = feature(&crs.replace("3857", "4326"), "6");
    assert_eq!(positions("t.json", &format!("{wgs84}\n{plain}\n"), ""), [[6.0, 0.0], [5.0, 0.0]]);

    let mixed = format!("n,g\n1,SRID=3857;POINT({EAST} 0)\n2,POINT(0 0)\n");
    refused("t.csv", &mixed, "", "cells with SRID 3857 and cells with none");
    assert_eq!(positions("t.csv", &mixed, "--crs 3857"), [[90.0, 0.0], [0.0, 0.0]]);
    refused("t.csv", &format!("{mixed}3,SRID=4326;POINT(1 2)\n"), "", "both SRID 3857 and SRID 4326");
}

#[test]
fn a_given_crs_must_fit_the_coordinates() {
    refused("t.csv", "a,lat,lon\nx,60,5\n", "--crs EPSG:32633", "is a projected CRS");
    assert_eq!(positions("t.csv", "a,lat,lon\nx,0,500000\n", "--crs EPSG:32633"), [[15.0, 0.0]]);
    refused("t.csv", "n,g\n1,SRID=4326;POINT(10 20)\n", "--crs EPSG:3857", "contradicts --crs");
    for metres in ["x,y\n597000,6643000\n", "n,g\n1,POINT(597000 6643000)\n"] {
        refused("t.csv", metres, "--crs EPSG:4326", "EPSG:4326 is in degrees");
    }
}

#[test]
fn the_records_of_json_are_what_has_a_position() {
    let single = r#"{"name":"a","lat":1,"lon":2,"tags":[{"k":1},{"k":2}]}"#;
    assert_eq!(positions("t.json", single, ""), [[2.0, 1.0]]);
    for name in ["t.jsonl", "t.ndjson.1"] {
        let line = with(name, r#"{"name":"a","tags":[{"k":1},{"k":2}]}"#).features(&format!("convert {name}"));
        assert_eq!(line[0]["properties"], json!({"name": "a", "tags": [{"k": 1}, {"k": 2}]}));
    }
    let two = r#"{"stations":[{"n":"a","lat":1,"lon":2}],"links":[{"r":"a"},{"r":"b"},{"r":"c"}]}"#;
    assert_eq!(positions("t.json", two, ""), [[2.0, 1.0]]);
}

#[test]
fn json_that_is_not_loaded_is_named() {
    for count in [2, 3000] {
        let north = vec![format!(r#"{{"n":"{}"}}"#, "a".repeat(1000)); count].join(",");
        let sandbox = with("t.json", &format!(r#"{{"north":[{north}],"south":[{{"n":"b"}}]}}"#));
        assert!(sandbox.run("convert t.json").exits(0).stderr.contains("outside the records: $.south\n"));
    }
    let whole = collection("", &[feature("", "1"), feature("", "2")].join(","));
    refused("t.geojson", &whole[..whole.len() - 30], "", "cut off");
}

#[test]
fn several_files_share_their_columns_and_their_position() {
    let sandbox = with("a.csv", "Name,Lat,Lon\na,1.5,2.5\n");
    sandbox.write("b.csv", "lon,lat,name\n4.5,3.5,b\n");
    let features = sandbox.features("convert a.csv b.csv -f t");
    assert_eq!(features[1]["properties"], json!({"Name": "b", "Lat": 3.5, "Lon": 4.5}));
    for other in ["name,wkt\nc,POINT(1 2)\n", "name,x,y\nc,1,2\n"] {
        sandbox.write("c.csv", other).run("convert a.csv c.csv -f t").exits(1).says("only some of the inputs");
    }
    // A path matches exactly, so these must stay apart.
    sandbox.write("a.json", r#"{"Name":"a"}"#).write("b.json", r#"{"name":"b"}"#);
    assert_eq!(sandbox.features("convert a.json b.json -f t")[1]["properties"]["name"], "b");
}

#[test]
fn a_repeated_element_with_parts_is_not_called_empty() {
    let sandbox = with("t.xml", r#"<r><n id="1"><tag k="a"/><tag k="b"/></n><n id="2"/><n id="3"/></r>"#);
    let ran = sandbox.run("convert t.xml");
    assert!(!ran.exits(0).says("tag:String (JSON)").stderr.contains("Empty"));
}
