use geoingest_core::Value::{Boolean, Bytes, Date, Double, Float, Integer, List, Long, Map, Null, String, Uuid};
use geoingest_core::{Scratch, Value, coerce};

use crate::kind;

#[test]
fn values_that_fit_are_converted() {
    let scratch = Scratch::default();
    for (value, to, expected) in [
        (String(" +12 "), "Integer", Integer(12)),
        (String("120.00"), "Integer", Integer(120)),
        (String("9223372036854775807"), "Long", Long(i64::MAX)),
        (String("9007199254740992"), "Double", Double(2_f64.powi(53))),
        (String("0.0e5"), "Double", Double(0.0)),
        (String("-Infinity"), "Float", Float(f32::NEG_INFINITY)),
        (String(" "), "Double", Null),
        (String(" "), "String", String(" ")),
        (String(""), "Point", Null),
        (String(""), "List", Null),
        (String("YES"), "Boolean", Boolean(true)),
        (String("1970-01-02"), "Date", Date(86_400_000)),
        (String("0-0-0-0-1"), "UUID", Uuid(1_u128.to_be_bytes())),
        (Integer(0), "Boolean", Boolean(false)),
        (Float(0.1), "Double", Double(0.1)),
        (Double(3.0), "Integer", Integer(3)),
        (Double(1e10), "String", String("1.0E10")),
        (Long(5), "Date", Date(5)),
        (Date(5), "Long", Long(5)),
        (Date(5), "String", String("1970-01-01T00:00:00.005Z")),
        (List(&[String("1"), Null]), "List[Long]", List(&[Long(1), Null])),
        (Map(&[(Integer(1), String("2"))]), "Map[String,Int]", Map(&[(String("1"), Integer(2))])),
    ] {
        assert_eq!(coerce(value, kind(to), &scratch), Ok(expected), "{value:?} as {to}");
    }
}

#[test]
fn values_that_would_change_are_refused() {
    let scratch = Scratch::default();
    for (value, to) in [
        (String("1.5"), "Integer"),
        (String("2147483648"), "Integer"),
        (String("9223372036854775808"), "Long"),
        (String("9007199254740993"), "Double"),
        (String("1e999"), "Double"),
        (String("1e-999"), "Double"),
        (String("1,5"), "Double"),
        (String("maybe"), "Boolean"),
        (String("2023-02-29"), "Date"),
        (String("1-2-3-4"), "UUID"),
        (String("123456789-2-3-4-5"), "UUID"),
        (String("x"), "Bytes"),
        (Bytes(b"x"), "String"),
        (Long(1 << 31), "Integer"),
        (Long((1 << 53) + 1), "Double"),
        (Integer((1 << 24) + 1), "Float"),
        (Integer(2), "Boolean"),
        (Double(3.9), "Integer"),
        (Double(f64::NAN), "Long"),
        (Double(1e18), "Long"),
        (Double(1e39), "Float"),
        (String("POINT (180.001 0)"), "Point"),
        (String("LINESTRING (0 0, 0 91)"), "Geometry"),
        (String("MULTIPOINT (0 0, 1 1)"), "Point"),
        (String("POINT (0 0)"), "MultiPolygon"),
        (List(&[String("x")]), "List[Int]"),
        (Map(&[(Null, Null)]), "Map"),
        (Map(&[(String("1"), Null), (String("01"), Null)]), "Map[Int,Int]"),
    ] {
        assert!(coerce(value, kind(to), &scratch).is_err(), "{value:?} as {to}");
    }
    let error = coerce(String("12kg\x1b"), kind("Int"), &scratch).unwrap_err();
    assert_eq!(error.to_string(), r#""12kg\u{1b}" does not fit the type Integer"#);
}

#[test]
fn a_geometry_is_wrapped_or_unwrapped_to_fit() {
    let scratch = Scratch::default();
    for (text, to, expected) in [
        ("POINT Z (1 2 3)", "MultiPoint", "MULTIPOINT Z ((1 2 3))"),
        ("GEOMETRYCOLLECTION (MULTIPOINT ((1 2)))", "Point", "POINT (1 2)"),
        ("MULTIPOINT ((1 2))", "GeometryCollection", "GEOMETRYCOLLECTION (POINT (1 2))"),
        ("POINT (180.0000000001 -90)", "Point", "POINT (180.0000000001 -90)"),
    ] {
        let Ok(Value::Geometry(fitted)) = coerce(String(text), kind(to), &scratch) else { panic!("{text} as {to}") };
        assert_eq!(fitted.wkt(), expected);
    }
}
