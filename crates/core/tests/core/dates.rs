use fastrand::Rng;
use geoingest_core::date::{Civil, MILLIS_PER_DAY, days_since_epoch, iso, iso_bytes, parse_iso};
use geoingest_core::text::java_text;
use geoingest_core::{Scratch, Value};

use crate::mutated;

#[test]
fn instants_print_as_in_java() {
    for (millis, instant, date) in [
        (-1, "1969-12-31T23:59:59.999Z", "Wed Dec 31 23:59:59 UTC 1969"),
        (951_782_400_000, "2000-02-29T00:00:00.000Z", "Tue Feb 29 00:00:00 UTC 2000"),
        (253_402_300_800_000, "+10000-01-01T00:00:00.000Z", "Sat Jan 01 00:00:00 UTC 10000"),
        (i64::MAX, "+292278994-08-17T07:12:55.807Z", "Sun Aug 17 07:12:55 UTC 292278994"),
    ] {
        assert_eq!((iso(millis).as_str(), java_text(Value::Date(millis), &Scratch::default())), (instant, date));
    }
    assert_eq!(iso(-62_167_219_200_001), "-0001-12-31T23:59:59.999Z");
    assert_eq!(iso(i64::MIN), "-292275055-05-16T16:47:04.192Z");
    assert_eq!((iso_bytes(-62_167_219_200_001), iso_bytes(253_402_300_800_000)), (None, None));
}

#[test]
fn iso_text_is_read_with_its_offset() {
    let scratch = Scratch::default();
    for text in
        ["2023-11-14 22:13:20", "2023-11-14t22:13:20.000000z", "2023-11-15T03:43:20+05:30", "2023-11-14T14:13:20-0800"]
    {
        assert_eq!(parse_iso(text, &scratch), Some(1_700_000_000_000), "{text}");
    }
    assert_eq!(parse_iso("1970-01-01T24:00", &scratch), Some(MILLIS_PER_DAY));
    assert_eq!(scratch.truncated_times(), 0);
    assert_eq!((parse_iso("1970-01-01T00:00:00.1239Z", &scratch), scratch.truncated_times()), (Some(123), 1));
    let impossible = "1900-02-29 2024-13-01 2024-04-31 24-01-01 2024-01-01T24:01 2024-01-01T10:60 2024-01-01T10:00:60 \
        2024-01-01T10 2024-01-01+02:00 2024-01-01T10:00+19 2024-01-01T10:00Z+01 2024-01-01T";
    for text in impossible.split(' ') {
        assert_eq!(parse_iso(text, &scratch), None, "{text}");
    }
}

#[test]
fn the_calendar_has_every_day_once() {
    let dates = (1599..2402).flat_map(|year| (0..14).flat_map(move |month| (0..33).map(move |day| (year, month, day))));
    let mut expected = -135_505;
    for (year, month, day) in dates {
        if let Some(days) = days_since_epoch(year, month, day) {
            let civil = Civil::at(days * MILLIS_PER_DAY);
            assert_eq!((days, civil.year, civil.month, civil.day), (expected, year, month, day));
            expected += 1;
        }
    }
    assert_eq!(expected, 157_785);
}

#[test]
fn instants_survive_their_text_and_mutated_text_is_safe() {
    let (mut random, scratch) = (Rng::with_seed(1), Scratch::default());
    for _ in 0..5000 {
        let millis = random.i64(-62_167_219_200_000..253_402_300_800_000);
        let text = iso(millis);
        assert_eq!((parse_iso(&text, &scratch), &iso_bytes(millis).unwrap()[..]), (Some(millis), text.as_bytes()));
        parse_iso(&mutated(&text, &mut random), &scratch);
    }
}
