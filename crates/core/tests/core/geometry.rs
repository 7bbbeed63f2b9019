use fastrand::Rng;
use geoingest_core::{Bounds, Geometry, Scratch, Value, coerce, json};

use crate::{kind, mutated};

const KINDS: [&str; 7] =
    ["POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION"];

/// Canonical WKT, where `tag` is what follows each keyword.
fn any_wkt(tag: &str, depth: usize, random: &mut Rng) -> String {
    let kind = KINDS[random.usize(..if depth < 3 { 7 } else { 6 })];
    format!("{kind} {tag}{}", any_body(kind, tag, depth, random))
}

fn any_body(kind: &str, tag: &str, depth: usize, random: &mut Rng) -> String {
    let position = |random: &mut Rng| {
        let ordinates =
            (0..2 + tag.trim().len()).map(|_| ((random.f64() - 0.5) * 10_f64.powi(random.i32(-8..3))).to_string());
        ordinates.collect::<Vec<_>>().join(" ")
    };
    let part = |random: &mut Rng| match kind {
        "POINT" => position(random),
        "LINESTRING" => format!("{}, {}", position(random), position(random)),
        "POLYGON" => format!("({0}, {1}, {2}, {0})", position(random), position(random), position(random)),
        "GEOMETRYCOLLECTION" => any_wkt(tag, depth + 1, random),
        multi => any_body(&multi["MULTI".len()..], tag, depth, random),
    };
    let count = random.usize(..4).min(if kind == "POINT" { 1 } else { 3 });
    let parts: Vec<_> = (0..count).map(|_| part(random)).collect();
    if parts.is_empty() { "EMPTY".into() } else { format!("({})", parts.join(", ")) }
}

fn geojson(geometry: Geometry<'_>) -> String {
    let mut out = Vec::new();
    geometry.write_geojson(&mut out);
    String::from_utf8(out).unwrap()
}

fn from_hex(hex: &str) -> Result<String, String> {
    let digits = hex.replace(' ', "");
    let bytes: Vec<_> =
        (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect();
    Ok(Geometry::from_wkb(&bytes, &Scratch::default())?.wkt())
}

#[test]
fn any_geometry_survives_wkt_wkb_and_geojson() {
    let (mut random, scratch) = (Rng::with_seed(1), Scratch::default());
    for tag in ["", "Z ", "M ", "ZM "].into_iter().cycle().take(2000) {
        let text = any_wkt(tag, 0, &mut random);
        let geometry = Geometry::from_wkt(&text, &scratch).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!(geometry.wkt(), text);
        assert_eq!(Geometry::from_wkb(geometry.wkb(), &scratch), Ok(geometry));

        let object = geojson(geometry);
        serde_json::from_str::<serde_json::Value>(&object).unwrap();
        let again = Geometry::from_geojson(&object, &scratch).unwrap();
        assert_eq!(geojson(again), object);
        if !tag.contains('M') && geometry.bounds().is_some() {
            assert_eq!(again.wkt(), text);
        }
    }
}

#[test]
fn wkt_is_read_in_the_dialect_of_jts() {
    let scratch = Scratch::default();
    for (written, canonical) in [
        (" point(1 2)\n", "POINT (1 2)"),
        ("POINT (+1e1 -.5)", "POINT (10 -0.5)"),
        ("POINT (1 2 3)", "POINT Z (1 2 3)"),
        ("POINTM(1 2 3)", "POINT M (1 2 3)"),
        ("LINESTRING (1 2 3 4, 5 6 7 8)", "LINESTRING ZM (1 2 3 4, 5 6 7 8)"),
        ("MULTIPOINT (1 2, 3 4)", "MULTIPOINT ((1 2), (3 4))"),
        ("LINEARRING (0 0, 1 0, 1 1, 0 0)", "LINESTRING (0 0, 1 0, 1 1, 0 0)"),
        ("POLYGON (EMPTY)", "POLYGON (EMPTY)"),
        ("POINT Z (1 2 NaN)", "POINT Z (1 2 NaN)"),
        (
            "GEOMETRYCOLLECTION (POINT (1 2), POINT Z (1 2 3))",
            "GEOMETRYCOLLECTION Z (POINT Z (1 2 NaN), POINT Z (1 2 3))",
        ),
    ] {
        assert_eq!(Geometry::from_wkt(written, &scratch).map(Geometry::wkt).as_deref(), Ok(canonical));
    }
    for text in [
        "",
        "POINT",
        "POINT (1)",
        "POINT 1 2",
        "POINT (1 2",
        "POINT (1 2) x",
        "POINT EMPTY x",
        "POINT (1 2x)",
        "POINT (NaN NaN)",
        "POINT (1 2, 3 4)",
        "POINT Z (1 2)",
        "POINT (1 2 3 4 5)",
        "LINESTRING (1 2)",
        "LINESTRING (1 2, 3 4,)",
        "POLYGON ((0 0, 1 0, 1 1, 0 1))",
        "CIRCLE (1 2)",
    ] {
        assert!(Geometry::from_wkt(text, &scratch).is_err(), "{text}");
    }
}

#[test]
fn wkb_is_read_in_every_dialect() {
    let (one_two, three) = ("3ff0000000000000 4000000000000000", "4008000000000000");
    for (hex, expected) in [
        (format!("00 00000001 {one_two}"), Ok("POINT (1 2)")),
        (format!("00 80000001 {one_two} {three}"), Ok("POINT Z (1 2 3)")),
        (format!("00 000007d1 {one_two} {three}"), Ok("POINT M (1 2 3)")),
        (format!("00 20000001 000010e6 {one_two}"), Ok("POINT (1 2)")),
        (format!("01 04000000 01000000 00 00000001 {one_two}"), Ok("MULTIPOINT ((1 2))")),
        ("00 00000001 7ff8000000000000 7ff8000000000000".into(), Ok("POINT EMPTY")),
        (format!("00 20000001 00000f11 {one_two}"), Err("the geometry has SRID 3857, not 4326")),
        (format!("00 00000001 {one_two} 00"), Err("the WKB has bytes after its end")),
        (format!("00 00000002 ffffffff {one_two}"), Err("the WKB stops short")),
        (format!("00 00000006 00000001 00 00000001 {one_two}"), Err("a MultiPolygon cannot hold a Point")),
        ("00 00000008 00000000".into(), Err("WKB geometry type 8 is not supported")),
    ] {
        assert_eq!(from_hex(&hex).as_deref().map_err(String::as_str), expected);
    }
}

#[test]
fn geojson_has_its_standard_shape() {
    let scratch = Scratch::default();
    let text = "GEOMETRYCOLLECTION ZM (MULTIPOINT ZM ((1 2 3 4)), LINESTRING ZM EMPTY)";
    assert_eq!(
        geojson(Geometry::from_wkt(text, &scratch).unwrap()),
        concat!(
            r#"{"type":"GeometryCollection","geometries":[{"type":"MultiPoint","coordinates":[[1.0,2.0,3.0]]},"#,
            r#"{"type":"LineString","coordinates":[]}]}"#
        )
    );
    let read = |object: &str| Geometry::from_geojson(object, &scratch).map(Geometry::wkt).ok();
    assert_eq!(read(r#"{"coordinates":[1,2,3,4],"type":"Point"}"#).as_deref(), Some("POINT ZM (1 2 3 4)"));
    for coordinates in ["[1]", "[1,2,3,4,5]", "[null,2]", "[NaN,NaN]", "[[1,2]]", "7"] {
        assert_eq!(read(&format!(r#"{{"type":"Point","coordinates":{coordinates}}}"#)), None, "{coordinates}");
    }
}

#[test]
fn bounds_cover_every_part() {
    let scratch = Scratch::default();
    let bounds = |text| Geometry::from_wkt(text, &scratch).unwrap().bounds();
    let expected = Bounds { min_x: -3.0, min_y: 0.0, max_x: 1.0, max_y: 4.0 };
    assert_eq!(bounds("GEOMETRYCOLLECTION (POINT EMPTY, POINT (1 2), LINESTRING (0 0, -3 4))"), Some(expected));
    assert_eq!((bounds("POINT EMPTY"), bounds("MULTIPOINT (EMPTY)")), (None, None));
}

#[test]
fn nesting_has_a_limit() {
    let scratch = Scratch::default();
    let nested = |depth| "GEOMETRYCOLLECTION (".repeat(depth) + "POINT (1 2)" + &")".repeat(depth);
    assert_eq!(Geometry::from_wkt(&nested(255), &scratch).unwrap().wkt(), nested(255));
    let object = r#"{"type":"GeometryCollection","geometries":["#.repeat(10_000) + &"]}".repeat(10_000);
    assert!(Geometry::from_geojson(&object, &scratch).is_err());
    assert!(Geometry::from_wkt(&nested(10_000), &scratch).unwrap_err().to_string().contains("limit on nesting"));
    assert!(from_hex(&"00 00000007 00000001".repeat(10_000)).unwrap_err().contains("limit on nesting"));
}

#[test]
fn mutated_input_is_refused_or_gives_a_geometry_that_survives_wkt() {
    let (mut random, scratch) = (Rng::with_seed(2), Scratch::default());
    for tag in ["", "Z ", "M ", "ZM "].into_iter().cycle().take(2000) {
        let original = Geometry::from_wkt(&any_wkt(tag, 2, &mut random), &scratch).unwrap();
        let (text, object) = (mutated(&original.wkt(), &mut random), mutated(&geojson(original), &mut random));
        let mut bytes = original.wkb().to_vec();
        bytes[random.usize(..original.wkb().len())] = random.u8(..) >> random.u8(..8);
        let object = json::check(&object).map_or(Value::Null, Value::Json);
        for value in [Value::String(&text), Value::Bytes(&bytes), object] {
            if let Ok(Value::Geometry(geometry)) = coerce(value, kind("Geometry"), &scratch) {
                assert_eq!(Geometry::from_wkt(&geometry.wkt(), &scratch).map(Geometry::wkt), Ok(geometry.wkt()));
                json::check(&geojson(geometry)).unwrap();
            }
        }
    }
}
