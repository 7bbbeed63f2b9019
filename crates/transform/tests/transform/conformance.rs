//! Cases worked out from GeoMesa's source, with the JDK and the libraries that GeoMesa uses.

use geoingest_core::{FeatureType, Geometry, Scratch, Value, json};
use geoingest_transform::Row;

use crate::harness::{compile, show};

#[test]
fn every_case_agrees_with_geomesa() {
    check_all(include_str!("transforms.jsonl"));
}

#[test]
fn dates_regexes_formats_and_numbers_agree_with_the_jdk() {
    check_all(include_str!("java.jsonl"));
}

fn check_all(cases: &str) {
    let faults: Vec<_> =
        cases.lines().filter_map(|line| Some(format!("{line}\n    {:?}", check(line).err()?))).collect();
    assert!(cases.lines().count() > 300);
    assert!(faults.is_empty(), "{} cases differ:\n{}", faults.len(), faults.join("\n"));
}

fn check(line: &str) -> Result<(), String> {
    let case: serde_json::Value = serde_json::from_str(line).unwrap();
    let text = case["expr"].as_str().unwrap();
    let cells = case["args"].as_array().unwrap().iter().map(|cell| cell.as_str().unwrap());
    let slots: Vec<_> = [""].into_iter().chain(cells).map(Value::String).collect();
    let (program, scratch) = (compile(text), Scratch::default());
    let row = Row { slots: &slots, named: &[], line: 1, scratch: &scratch };
    let outcome = program
        .as_ref()
        .map_err(ToString::to_string)
        .and_then(|program| program.eval(&row).map_err(|error| error.to_string()));
    if case["error"] == true {
        return match outcome {
            Ok(value) => Err(format!("gave {}", show(value))),
            Err(reason) => (!reason.is_empty()).then_some(()).ok_or("failed with no reason".into()),
        };
    }

    let spec = FeatureType::from_spec("case", &format!("result:{}", case["type"].as_str().unwrap())).unwrap();
    let kind = spec.attributes()[0].kind;
    let element = case["expect"].to_string();
    let expected = match case["expect"].as_str() {
        Some(wkt) if kind.is_geometry() => Value::Geometry(Geometry::from_wkt(wkt, &scratch).unwrap()),
        _ => json::read_value(&element, kind, &scratch).unwrap(),
    };
    let actual = outcome?;
    let agrees = match (actual, expected) {
        (Value::Double(actual), Value::Double(expected)) if !text.ends_with("::double") => {
            (actual - expected).abs() <= 1e-12 * expected.abs()
        }
        (Value::Geometry(actual), Value::Geometry(expected)) if text.starts_with("projectFrom") => {
            let (actual, expected) = (actual.xy().unwrap(), expected.xy().unwrap());
            (actual.0 - expected.0).hypot(actual.1 - expected.1) < 1e-7
        }
        _ => show(actual) == show(expected),
    };
    agrees.then_some(()).ok_or_else(|| format!("gave {}", show(actual)))
}
