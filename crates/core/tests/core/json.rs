use fastrand::Rng;
use geoingest_core::json::{self, JsonErrorKind, JsonString};
use geoingest_core::{Scratch, Value};
use serde::de::IgnoredAny;
use serde_json::Value as Tree;

use crate::{any_text, any_value, kinds_without_geometry, mutated};

const DOCUMENT: &str =
    r#" {"a": [1, -0.5e+3, true, null, {}], "b\u00e9\n": {"c": "longer than eight \ud83d\ude00 é", "d": []}} "#;

fn tree(element: &str) -> Tree {
    let scratch = Scratch::default();
    match element.as_bytes()[0] {
        b'{' => json::members(element).map(|(key, value)| (key.text(&scratch).unwrap(), tree(value))).collect(),
        b'[' => json::items(element).map(tree).collect(),
        b'"' => JsonString::of(element).unwrap().text(&scratch).unwrap().into(),
        _ => serde_json::from_str(element).unwrap(),
    }
}

#[test]
fn the_scanner_agrees_with_serde_json() {
    let mut random = Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..10_000 {
        let text = mutated(DOCUMENT, &mut random);
        let ours = json::check(&text);
        // The scanner also takes a raw tab and an escaped apostrophe in a string.
        if !text.contains('\t') && !text.contains("\\'") {
            assert_eq!(ours.is_ok(), serde_json::from_str::<IgnoredAny>(&text).is_ok(), "{text}");
        }
        if let Ok(theirs) = serde_json::from_str::<Tree>(&text) {
            let mut compact = String::new();
            json::write_compact(ours.unwrap(), &mut compact).unwrap();
            assert_eq!((&tree(ours.unwrap()), &tree(&compact)), (&theirs, &theirs), "{text}");
            accepted += 1;
        }
    }
    assert!(accepted > 1000);
}

#[test]
fn faults_have_a_place_and_a_kind() {
    let fault = |text: &str| json::check(text).map(drop).map_err(|error| (error.offset, error.kind));
    assert_eq!(fault("[1,"), Err((3, JsonErrorKind::CutShort)));
    assert_eq!(fault("[1 2]"), Err((3, JsonErrorKind::Expected("',' or ']'"))));
    assert_eq!(fault(&"[".repeat(100_000)), Err((256, JsonErrorKind::TooDeep)));
    assert_eq!(fault(&("[".repeat(256) + &"]".repeat(256))), Ok(()));
    assert_eq!(fault("[NaN,-Infinity]"), Ok(()));
    assert!(JsonString::of(r#""\ud83d""#).unwrap().text(&Scratch::default()).is_err());
}

#[test]
fn compact_text_keeps_digits_and_only_needed_escapes() {
    let mut compact = String::new();
    json::write_compact("{ \"a b\" : [ 1.50 , \"\\u00e9\\/\\n\u{2028}\" ] }", &mut compact).unwrap();
    assert_eq!(compact, r#"{"a b":[1.50,"é/\n\u2028"]}"#);
}

#[test]
fn strings_are_escaped_as_serde_json_escapes_them() {
    let mut random = Rng::with_seed(2);
    for _ in 0..2000 {
        let (text, mut out) = ("x".repeat(random.usize(..10)) + &any_text(&mut random), Vec::new());
        json::write_string(&text, &mut out);
        assert_eq!(out, serde_json::to_vec(&text).unwrap());
    }
}

#[test]
fn typed_values_survive_as_standard_json() {
    let (mut random, scratch) = (Rng::with_seed(3), Scratch::default());
    for kind in kinds_without_geometry().into_iter().cycle().take(10_000) {
        let (value, mut out) = (any_value(kind, &mut random, &scratch), Vec::new());
        json::write_value(value, &mut out);
        serde_json::from_slice::<Tree>(&out).unwrap();
        let text = scratch.arena.alloc_str(str::from_utf8(&out).unwrap());
        assert_eq!(json::read_value(text, kind, &scratch), Ok(value), "{text}");
    }
    let mut out = Vec::new();
    json::write_value(Value::List(&[Value::Float(f32::NAN), Value::Float(0.1), Value::Date(i64::MAX)]), &mut out);
    assert_eq!(out, br#"["NaN",0.1,9223372036854775807]"#);
}
