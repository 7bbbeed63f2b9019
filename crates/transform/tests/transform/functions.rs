//! What the examples and the recorded cases leave out: above all, the places where GeoMesa loses data.

use geoingest_core::{RecordValue, Value};

use crate::harness::{compile, eval, run};

#[test]
fn what_geomesa_would_lose_rejects_the_row() {
    for (text, cell, reason) in [
        ("toInt($1::long, 0)", "4100000000", "the Long 4100000000 does not fit an Integer"),
        ("toDouble($1)::int", "NaN", "the Double NaN does not fit an Integer"),
        ("toDouble($1)::long", "1e19", "the Double 1.0E19 does not fit a Long"),
        ("secsToDate($1::long)", "9223372036854776", "the Long 9223372036854776 is too many seconds"),
        ("linestring(list(1, 2), parseList('int', $1))", "1,2,3", "the longitudes number 2 but the latitudes 3"),
        ("add(list(1), $1)", "2", "a List of operands must be the only argument"),
        ("substr($1, 0, 1)", "🚢", r#""🚢" has no substring from 0 to 1"#),
        ("parquetPoint($1::int)", "5", "the Integer 5 is not a geometry"),
        ("avroBinaryList(base64Decode($1))", "f____wAAAANpbnQ", "the packed collection stops short"),
    ] {
        assert_eq!(eval(text, &[cell]).unwrap_err(), reason);
    }
    assert!(run(&compile("jsonList('int', $0)").unwrap(), &[Value::Json("[1, null]")]).is_err());
}

#[test]
fn a_json_number_is_a_number_and_keeps_its_digits() {
    for (text, element, expected) in [
        ("$0::long", "9007199254740993", "9007199254740993L"),
        ("$0::long", "9007199254740993.9", "9007199254740993L"),
        ("$0::int", "-1.5e2", "-150"),
        ("toString($0)", "1.50", "'1.50'"),
        ("add($0, 1)", "1.50", "2.5"),
        ("max($0, 10)", "9.5", "10"),
        ("point($0, $0)", "1.50", "POINT (1.5 1.5)"),
        ("millisToDate($0)", "1000", "1970-01-01T00:00:01.000Z"),
        ("printf('%03d %.1f', $0, $0)", "7", "'007 7.0'"),
    ] {
        assert_eq!(run(&compile(text).unwrap(), &[Value::Json(element)]).unwrap(), expected, "{text}");
    }
}

#[test]
fn settings_may_come_from_the_row() {
    assert_eq!(eval("printf($1, 7)", &["%03d"]).unwrap(), "'007'");
    assert_eq!(eval("parseList($1, '1;2', $2)", &["long", ";"]).unwrap(), "[1L, 2L]");
    assert_eq!(eval("regexReplace('(b)'::r, $1, 'abc')", &["$1$1"]).unwrap(), "'abbc'");
    assert_eq!(eval("projectFrom($1, point(0, 0))", &["EPSG:3857"]).unwrap(), "POINT (0 0)");
}

#[test]
fn a_large_map_keeps_the_first_place_and_the_last_value_of_a_key() {
    let pairs: Vec<_> = (0..300).map(|number| format!("{}->{number}", number % 100)).collect();
    let expected: Vec<_> = (0..100).map(|key| format!("{key}: {}", key + 200)).collect();
    assert_eq!(eval("parseMap('int->int', $1)", &[&pairs.join(",")]).unwrap(), format!("{{{}}}", expected.join(", ")));
}

#[test]
fn a_result_cannot_outgrow_the_record_limit() {
    let error = eval("replace($1, '', $1)", &[&"x".repeat(10_000)]).unwrap_err();
    assert_eq!(error, "the result passes the limit on record size, which is 64 MiB");
}

#[test]
fn z3_uuids_start_with_the_key_of_each_period() {
    for (period, key) in
        [("day", "24d4f743-475d-41d4"), ("month", "d028a3c1-0f79-40d4"), ("year", "a0036351-4f7d-49f4")]
    {
        let text = format!("uuidZ3(point(10.75, 59.91), isoDateTime('2024-03-09T14:30'), '{period}')");
        let program = compile(&text).unwrap();
        let (first, second) = (run(&program, &[]).unwrap(), run(&program, &[]).unwrap());
        assert_eq!(&first[1..19], key);
        assert_ne!(first, second);
    }
}

#[test]
fn parquet_coordinates_nest_by_part_and_ring() {
    let (xs, ys) = ([0, 2, 0, 0].map(Value::Integer), [0, 0, 2, 0].map(Value::Integer));
    let (x_rings, y_rings) = ([Value::List(&xs)], [Value::List(&ys)]);
    let (x_parts, y_parts) = ([Value::List(&x_rings)], [Value::List(&y_rings)]);
    let record = RecordValue { name: "geom", members: &[("x", Value::List(&x_parts)), ("y", Value::List(&y_parts))] };
    let made = run(&compile("parquetMultiPolygon($0)").unwrap(), &[Value::Record(&record)]);
    assert_eq!(made.unwrap(), "MULTIPOLYGON (((0 0, 2 0, 0 2, 0 0)))");
}

#[test]
fn common_grids_land_within_ten_metres_of_proj() {
    for line in include_str!("projections.txt").lines().skip(1) {
        let cells: Vec<_> = line.split(' ').collect();
        let moved = format!("projectFrom('EPSG:{}', point($2::double, $3::double))", cells[0]);
        let error = |ordinate, cell| {
            eval(&format!("subtract({ordinate}({moved}), {cell})"), &cells).unwrap().parse::<f64>().unwrap()
        };
        let east = error("cql:getX", "$4") * cells[4].parse::<f64>().unwrap().to_radians().cos();
        assert!(east.hypot(error("cql:getY", "$5")) * 111_320.0 < 10.0, "{line}");
    }
}

#[test]
fn a_crs_that_would_misplace_the_data_does_not_load() {
    for (code, why) in [
        (26_717, "needs a grid"),
        (2000, "is not known"),
        (4978, "geocentric"),
        (4807, "10 m off"),
        (1, "not a known CRS"),
    ] {
        let error = compile(&format!("projectFrom('EPSG:{code}', $geom)")).unwrap_err();
        assert!(error.message.contains(why), "{error}");
    }
    assert!(eval("projectFrom('EPSG:4258', point($1::int, 60))", &["500000"]).is_err());
}
