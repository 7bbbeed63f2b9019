use fastrand::Rng;

use crate::{check, matches};

const SQUARE: &str = "POLYGON((0 0, 10 0, 10 10, 0 10, 0 0), (4 4, 6 4, 6 6, 4 6, 4 4))";

#[track_caller]
fn at(wkt: &str, cases: &str) {
    check("geom:Geometry,square:Polygon", &[Some(wkt), Some(SQUARE)], cases);
}

#[test]
fn relations_are_exact_whichever_side_the_literal_is_on() {
    let names = ["INTERSECTS", "DISJOINT", "WITHIN", "CONTAINS", "TOUCHES", "CROSSES", "OVERLAPS", "EQUALS"];
    for (wkt, holding) in [
        ("POINT (1 1)", "INTERSECTS WITHIN"),
        ("POINT (10 5)", "INTERSECTS TOUCHES"),
        ("POINT (5 5)", "DISJOINT"),
        ("POINT EMPTY", "DISJOINT"),
        ("LINESTRING (9 12, 12 9)", "DISJOINT"),
        ("LINESTRING (-1 1, 3 1)", "INTERSECTS CROSSES"),
        ("POLYGON ((8 8, 12 8, 12 12, 8 8))", "INTERSECTS OVERLAPS"),
        ("POLYGON ((-1 -1, 30 -1, -1 30, -1 -1))", "INTERSECTS CONTAINS"),
        (
            "POLYGON ((10 10, 10 0, 5 0, 0 0, 0 10, 10 10), (4 4, 6 4, 6 6, 4 6, 4 4))",
            "INTERSECTS WITHIN CONTAINS EQUALS",
        ),
    ] {
        for name in names {
            let sign = if holding.contains(name) { '+' } else { '-' };
            let reverse = match name {
                "WITHIN" => "CONTAINS",
                "CONTAINS" => "WITHIN",
                same => same,
            };
            at(wkt, &format!("{sign} {name}(geom, {SQUARE})\n{sign} {name}(geom, square)"));
            at(wkt, &format!("{sign} {reverse}('{SQUARE}', geom)\n{sign} {reverse}(square, geom)"));
        }
    }
    at("POINT (1 1)", &format!("+ RELATE(geom, SRID=4326;{SQUARE}, T*F**F***)\n- RELATE({SQUARE}, geom, 'T*F**F***')"));
}

#[test]
fn a_box_meets_the_geometry_itself_and_may_cross_the_antimeridian() {
    at("LINESTRING (0 0, 10 10)", "- BBOX(geom, 6, 0, 10, 4)\n+ BBOX(geom, 5, 0, 10, 5, 'EPSG:4326')");
    at("POINT (1 2)", "+ BBOX(geom, 1, 2, 1, 2)\n+ WITHIN(geom, ENVELOPE(0, 3, 5, 1))\n- BBOX(geom, 170, 0, -170, 10)");
    at("POINT (1 2)", "+ BBOX(geom, -500, -100, 500, 100)\n+ BBOX(geom, -170, 0, 170, 10)");
    let across = "+ BBOX(geom, 170, 0, -170, 10)\n+ BBOX(geom, 170, 0, 190, 10)\n+ BBOX(geom, -190, 0, -170, 10)
                  + INTERSECTS(geom, ENVELOPE(170, -170, 10, 0))\n- BBOX(geom, -170, 0, 170, 10)";
    for point in ["POINT (175 5)", "POINT (-175 5)", "POINT (180 5)", "POINT (-180 5)"] {
        at(point, across);
    }
}

#[test]
fn distances_are_metres_on_the_ellipsoid() {
    // The lengths of a degree along the equator and along a meridian are published constants.
    for (wkt, other, metres) in [
        ("POINT (1 0)", "POINT(0 0)", 111_319.491),
        ("POINT (0 1)", "POINT(0 0)", 110_574.389),
        ("POINT (179.9 0)", "POINT(-179.9 0)", 22_263.898),
        ("POINT (0 89.5)", "POINT(180 89.5)", 111_693.951),
        ("POINT (0 0)", "POINT(0 90)", 10_001_965.729),
        ("POINT (3.3 1)", "LINESTRING(-40 0, 50 0)", 110_574.389),
        ("LINESTRING (-40 0, 50 0)", "MULTIPOINT((3.3 1), (80 80))", 110_574.389),
        ("POLYGON ((-179.9 -5, -170 0, -179.9 7, -179.9 -5))", "LINESTRING(170 0, 179.9 0)", 22_263.898),
    ] {
        let (more, less) = (metres + 0.05, metres - 0.05);
        at(wkt, &format!("+ DWITHIN(geom, {other}, {more}, meters)\n- DWITHIN(geom, {other}, {less}, meters)"));
        at(wkt, &format!("- BEYOND({other}, geom, {more}, meters)\n+ BEYOND({other}, geom, {less}, meters)"));
    }
    let units = "
        + DWITHIN(geom, POINT(0 0), 60.2, nautical miles) AND DWITHIN(geom, POINT(0 0), 69.2, statute miles)
        - DWITHIN(geom, POINT(0 0), 60.1, nautical miles) OR DWITHIN(geom, POINT(0 0), 69.1, statute miles)
        + DWITHIN(geom, POINT(0 0), 365222, feet) AND DWITHIN(geom, POINT(0 0), 1e308, kilometers)
        - DWITHIN(geom, POINT(0 0), 365221, feet) OR DWITHIN(geom, POINT(0 0), 111.3, kilometers)
        + DWITHIN(geom, square, 0, meters)";
    at("POINT (1 0)", units);
}

/// On so small a grid, most shapes touch, and many are degenerate or cross themselves.
fn shape(rng: &mut Rng) -> String {
    let [a, b, c, d] = [(); 4].map(|()| format!("{} {}", rng.u8(..3), rng.u8(..3)));
    match rng.u8(..10) {
        0 => format!("POINT ({a})"),
        1 => format!("LINESTRING ({a}, {b}, {c})"),
        2 => format!("POLYGON (({a}, {b}, {a}))"),
        3 => format!("POLYGON (({a}, {b}, {c}, {d}, {a}))"),
        4 => format!("POLYGON (({a}, {b}, {c}, {a}), ({b}, {c}, {d}, {b}))"),
        5 => format!("MULTIPOLYGON ((({a}, {b}, {c}, {a})), (({b}, {c}, {d}, {b})))"),
        6 => format!("MULTILINESTRING (({a}, {b}), ({c}, {d}))"),
        7 => format!("MULTIPOINT (({a}), EMPTY, ({b}))"),
        8 => format!("{} EMPTY", ["POINT", "LINESTRING", "POLYGON"][rng.usize(..3)]),
        _ => format!("GEOMETRYCOLLECTION ({}, {})", shape(rng), shape(rng)),
    }
}

#[test]
fn invalid_geometries_get_an_answer() {
    let mut rng = Rng::with_seed(6);
    for _ in 0..4000 {
        let (own, other) = (shape(&mut rng), shape(&mut rng));
        let holds = |filter: &str| matches("geom:Geometry", &[Some(&own)], &filter.replace('#', &other));
        assert!(holds("RELATE(geom, #, *********)"), "{own} and {other}");
        assert_ne!(holds("INTERSECTS(geom, #)"), holds("DISJOINT(geom, #)"), "{own} and {other}");
        assert_eq!(holds("DWITHIN(geom, #, 400, kilometers)"), holds("BBOX(geom, 0, 0, 2, 2) AND BBOX(#, 0, 0, 2, 2)"));
    }
}
