//! Where reading dates differs from Java on purpose, and time zones.

use geoingest_core::{Scratch, Value};
use geoingest_transform::Row;

use crate::harness::{compile, eval};

fn read(pattern: &str, text: &str) -> Result<String, String> {
    eval(&format!("date(\"{pattern}\", $1)"), &[text])
}

#[test]
fn a_date_that_java_would_change_is_rejected() {
    for (pattern, text, why) in [
        ("yyyy-MM-dd", "2024-13-01", "no month 13"),
        ("yyyy-MM-dd", "2023-02-30", "no day 30 in that month"),
        ("yyyy-MM-dd", "2024-03", "it stops short"),
        ("yyyy-MM-dd", "2024/03/09", r#"at "/03/09""#),
        ("yyyy-MM-dd", "2024-03-09 14:30", r#"" 14:30" is left over"#),
        ("yyyy-MM-ddXXX", "2024-03-09+02:00", "it has an offset but no time"),
        ("yyyy-MM-dd hh:mm[ a]", "2024-03-09 02:30", "it has only part of a time"),
        ("yyyy-MM-dd HH:mm z", "2024-07-01 12:00 BST", r#"at "BST""#),
    ] {
        assert_eq!(read(pattern, text).unwrap_err(), format!("{text:?} does not fit {pattern} ({why})"));
    }
    assert!(eval("dateTime($1)", &["2023-04-31T00:00:00"]).is_err());
    assert!(eval("isoDate($1)", &["2023-04-30-05:00"]).is_err());
}

#[test]
fn a_pattern_that_would_lose_the_time_does_not_load() {
    for (pattern, why) in [
        ("yyyy-MM-dd hh:mm", "12-hour clock"),
        ("yyyy-mm-dd", "a month (M)"),
        ("YYYY-MM-dd", "write y for the year"),
        ("yyyy-MM-dd HH:MM:ss", "only part of a time"),
        ("yyyy-MM-ddTHH", "write 'T' in quotes"),
    ] {
        let error = read(pattern, "").unwrap_err();
        assert!(error.starts_with("at load") && error.contains(why), "{error}");
    }
}

#[test]
fn zones_follow_daylight_saving() {
    for (text, instant) in [
        ("2024-03-31 02:30 Europe/Oslo", "2024-03-31T01:30:00.000Z"),
        ("2024-10-27 02:30 Europe/Oslo", "2024-10-27T00:30:00.000Z"),
        ("2024-07-01 12:00 EST", "2024-07-01T16:00:00.000Z"),
        ("2024-07-01 12:00 CEST", "2024-07-01T10:00:00.000Z"),
        ("2024-07-01 12:00 GMT+02:30", "2024-07-01T09:30:00.000Z"),
        ("2024-07-01 12:00 Etc/GMT+5", "2024-07-01T17:00:00.000Z"),
        ("2024-07-01 12:00 Z", "2024-07-01T12:00:00.000Z"),
    ] {
        assert_eq!(read("yyyy-MM-dd HH:mm z", text).unwrap(), instant);
    }
}

#[test]
fn digits_below_a_millisecond_are_counted() {
    let program = compile("isoDateTime($0)").unwrap();
    for (text, count) in [("1970-01-01T00:00:00.123000", 0), ("1970-01-01t00:00:00.123456z", 1)] {
        let scratch = Scratch::default();
        let row = Row { slots: &[Value::String(text)], named: &[], line: 1, scratch: &scratch };
        assert_eq!(program.eval(&row), Ok(Value::Date(123)));
        assert_eq!(scratch.truncated_times(), count);
    }
}
