use fastrand::Rng;
use geoingest_filter::Filter;

use crate::feature_type;

const SPEC: &str = "name:String,speed:Double,dtg:Date,geom:Point,blob:Bytes";

#[test]
fn an_error_points_at_its_cause() {
    for (filter, at, message) in [
        ("sped > 1", "sped", "things has no attribute \"sped\"; did you mean \"speed\"?"),
        ("name = Oslo", "Oslo", "text goes in single quotes"),
        ("id = 'a1'", "id", "write IN ('a1', 'a2')"),
        ("name = NULL", "NULL", "write IS NULL"),
        ("speed > 'fast'", "'fast'", "\"fast\" cannot be compared with \"speed\", of the type Double"),
        ("speed > 12kg", "12kg", "is not a number"),
        ("speed = name", "name", "cannot be compared"),
        ("dtg > 2024", "2024", "write a date as"),
        ("dtg > '2024-02-30'", "'2024-02-30'", "write a date as"),
        ("speed > 1 AND dtg > 2024-13-01", "2024-13-01", "is not a date"),
        ("dtg DURING 2024-01-02T00:00:00Z", "2024-01-02T00:00:00Z", "takes a period"),
        ("dtg DURING 2024-01-02/2024-01-01", "2024-01-02/2024-01-01", "ends before it starts"),
        ("name AFTER 2024-01-02T00:00:00Z", "name", "AFTER tests a date"),
        ("speed LIKE '1%'", "speed", "LIKE tests text"),
        ("name LIEK 'a'", "LIEK", "did you mean \"LIKE\"?"),
        ("name = 'Oslo", "'", "never closed"),
        ("name", "", "expected a test"),
        ("", "", "found the end of the filter"),
        ("(speed > 1", "", "expected \")\""),
        ("speed > 1 speed", "speed", "expected AND, OR"),
        ("blob = 'x'", "blob", "can be compared"),
        ("name + 1 = 2", "name", "arithmetic needs numbers"),
        ("INTERSECT(geom, POINT(1 2))", "INTERSECT", "did you mean \"INTERSECTS\"?"),
        ("INTERSECTS(name, POINT(1 2))", "name", "needs a geometry"),
        ("INTERSECTS(geom, POINT(1))", "POINT(1)", "is not WKT"),
        ("WITHIN(geom, POINT(60 120))", "POINT(60 120)", "longitude first"),
        ("BBOX(geom, 0, 10, 5, 5)", "0, 10, 5, 5", "south of the box"),
        ("BBOX(geom, 0, 0, 5, 5, 'EPSG:3857')", "'EPSG:3857'", "can only be"),
        ("DWITHIN(geom, POINT(1 2), 3, miles)", "miles", "statute miles or nautical miles"),
        ("strTrim() = 'a'", "strTrim()", "too few arguments for strTrim(text)"),
    ] {
        let error = Filter::parse(filter, &feature_type(SPEC)).err().unwrap_or_else(|| panic!("{filter} parses"));
        assert!(error.message.contains(message), "{filter}: {error}");
        assert_eq!(&filter[error.span], at, "{filter}");
    }
}

#[test]
fn nesting_is_limited() {
    for opening in ["(", "NOT ", "abs(", "1 = (", "[", "INTERSECTS(centroid("] {
        let error = Filter::parse(&opening.repeat(100_000), &feature_type(SPEC)).err().unwrap();
        assert!(error.message.contains("limit on nesting") || error.span.end < 50, "{opening}: {error}");
    }
}

#[test]
fn any_text_parses_or_fails_at_a_place_in_it() {
    let tokens: Vec<_> = "name speed dtg geom ( ) ( ) [ , , ' 'é' \" \"$.name[\" = < - + * / 1 .5e 2024-01-02 2024-1-é P1D T \
                          AND OR NOT IN ID IS NULL LIKE BETWEEN DURING AFTER BBOX( DWITHIN( RELATE( ENVELOPE( POINT EMPTY \
                          SRID=4326; feet abs( currentDate( EXISTS é \u{a0} \\ :"
        .split(' ')
        .collect();
    let (own_type, mut rng) = (feature_type(SPEC), Rng::with_seed(6));
    for _ in 0..100_000 {
        let words = (0..rng.usize(..8)).flat_map(|_| [*rng.choice(&tokens).unwrap(), ["", " ", " "][rng.usize(..3)]]);
        let text: String = words.collect();
        if let Err(error) = Filter::parse(&text, &own_type) {
            assert!(text.get(error.span).is_some(), "{text}");
        }
    }
}
