//! `check` and `eval`.

use crate::fixtures::{BAD_ROW, BUOYS, buoys, rows};
use crate::sandbox::Sandbox;

#[test]
fn check_shows_every_fault_of_every_converter() {
    let sandbox = Sandbox::new();
    let faulty =
        BUOYS.replace("dateTime(", "dateTme(").replace("\"$2\"", "\"substr($2)\"").replace("\"$1\"", "\"md5(\"");
    sandbox.write("two.conf", faulty + "geomesa.converters.other { type = jsno, fields = [] }");
    sandbox
        .run("check two.conf")
        .exits(1)
        .says("two.conf:10:")
        .says("two.conf:12:34")
        .says("two.conf:13:34")
        .says("^^^^^^^")
        .says("buoys (type buoys): 3 errors")
        .says("did you mean \"json\"?");
}

#[test]
fn likely_mistakes_are_warnings() {
    let sandbox = Sandbox::new();
    let doubtful =
        BUOYS.replace("name = depth, transform", "name = dpeth, transform").replace("\"$1\"", "\"toString($sen)\"");
    sandbox.write("b.conf", doubtful.replace("format = CSV", "format = CSV, options.skip-line = 1"));
    sandbox
        .run("check b.conf")
        .exits(0)
        .says("0 errors, 3 warnings")
        .says("did you mean \"skip-lines\"?")
        .says("no field or --var is named \"sen\", so it is null; did you mean \"seen\"?")
        .says("should \"dpeth\" be named \"depth\"?");
    sandbox.run("check b.conf --var sen=1").exits(0).says("2 warnings");
}

#[test]
fn a_fault_in_a_field_that_nothing_needs_is_still_found() {
    let sandbox = Sandbox::new();
    sandbox.write("b.conf", BUOYS.replace("fields = [", "fields = [{ name = spare, transform = \"nope($1)\" }"));
    sandbox.run("check b.conf").exits(1).says("no function \"nope\"");
}

#[test]
fn the_bundled_converters_are_clean() {
    for name in ["metar", "vessels", "weather"] {
        Sandbox::new().run(&format!("check {name}")).exits(0).says("0 errors, 0 warnings");
    }
}

#[test]
fn check_shows_the_first_rows_and_why_one_fails() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(1..2) + BAD_ROW + &rows(2..9));
    let expected = r#"field    | type    | line 1                   | line 2 (rejected)
id-field | String  | b1                       |
depth    | Integer | 1                        | (failed)
seen     | Date    | 2024-02-02T10:00:00.000Z |
geom     | Point   | POINT (7.5 3.25)         |

rejected: a.csv:2: field "depth": "12m" does not fit the type Integer
  --> buoys.conf:12:33
   |
12 |     { name = depth, transform = "$2" }
   |                                 ^^^^
  record: "bad,12m,2024-02-01T10:00:00Z,1,2"
"#;
    assert_eq!(sandbox.run("check buoys.conf a.csv -n 2").exits(3).stdout, expected);
    assert_eq!(sandbox.names("."), ["a.csv", "buoys.conf"]);
}

#[test]
fn eval_prints_a_value_and_its_type() {
    for (arguments, expected) in [
        ("'dateTime($1)' 2024-01-31T10:00:00Z", "2024-01-31T10:00:00.000Z (Date)"),
        ("'point($1::double, $2::double)' -3.5 40", "POINT (-3.5 40) (Point)"),
        ("'$0' a '#2' '' 'b c'", "a,\"#2\",,b c (String)"),
        ("--var site=north 'concat($site, 1L)'", "north1 (String)"),
        ("'$1::int > 3' 5", "true (Boolean)"),
    ] {
        assert_eq!(Sandbox::new().run(&format!("eval {arguments}")).exits(0).stdout.trim_end(), expected);
    }
    Sandbox::new().run("eval '$1::int' 12kg").exits(1).says("\"12kg\" is not an Integer");
    Sandbox::new().run("eval 'trimm($1)' x").exits(1).says("expression:1:1").says("did you mean \"trim\"?");
}
