//! Converters that name their columns, and those that inference writes.

use std::io::Cursor;
use std::sync::Arc;

use geoingest_convert::{Findings, Inference, Inferred, Input, ReadOptions, Request, Survey};
use geoingest_core::date;

use crate::run::{converter, in_chunks};

fn infer(text: &str, chunk_bytes: usize) -> Option<Inferred> {
    let request = Arc::new(Request::default());
    let options = ReadOptions { chunk_bytes, ..ReadOptions::default() };
    let input = Input::new(Box::new(Cursor::new(text.to_owned())), options);
    let Survey { spelling, jobs } = Survey::of(input, "t", &request).ok()?;
    let mut findings = Findings::default();
    for job in jobs {
        findings.merge(job.and_then(|job| job()).ok()?);
    }
    Inference::new("t", spelling, findings)?.finish("t", &request, None).ok()
}

#[test]
fn any_saving_of_a_table_gives_its_values_wherever_it_is_cut() {
    let named = converter(
        "seen:Date,size:Double",
        "{ type = delimited-text, format = AUTO, fields = [{ name = seen, column = seen }, { name = size, column = size }] }",
    );
    for seed in 0..16 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (delimiter, mark) = ([",", ";", "\t", "|"][random.usize(..4)], [".", ","][random.usize(..2)]);
        let (ending, is_day_first) = (["\n", "\r\n", "\r"][random.usize(..3)], random.bool());
        let mut text = format!("A title{ending}seen{delimiter}size{ending}");
        let mut expected = Vec::new();
        // Longer than the sample in which the header is looked for, and settled only by its last row.
        for row in (0..3500).rev() {
            let (month, day) = (random.u32(1..=12), if row == 0 { 28 } else { random.u32(1..=12) });
            let (whole, fraction) = (random.u32(1..999), if row == 0 { 5 } else { 101 + 2 * random.u32(..400) });
            let [first, second] = if is_day_first { [day, month] } else { [month, day] };
            text += &[&format!("{first}/{second}/2023"), delimiter, &format!("\"{whole}{mark}{fraction}\""), ending]
                .concat();
            let midnight = date::days_since_epoch(2023, month, day).unwrap() * date::MILLIS_PER_DAY;
            expected.push(format!("{}|{whole}.{fraction}", date::iso(midnight)));
        }
        let chunk_bytes = random.usize(100..9000);
        assert_eq!(in_chunks(&named, &text, chunk_bytes).unwrap().rows, expected, "seed {seed}");
        let inferred = infer(&text, chunk_bytes).unwrap();
        assert_eq!(in_chunks(&inferred.converter, &text, 1 << 20).unwrap().rows, expected, "seed {seed}");
    }
}

#[test]
fn an_inferred_type_holds_every_value_that_it_was_inferred_from() {
    const CELLS: [&str; 28] = [
        "",
        "NA",
        "nan",
        "0",
        "-7",
        "+3",
        "007",
        "1.5",
        "1,5",
        "1.234",
        "1,234",
        "1.234,5",
        "1,234.5",
        "1 234",
        ".5",
        "1e3",
        "1e999",
        "inf",
        "3000000000",
        "9007199254740993",
        "true",
        "x",
        "é",
        "2024-01-31",
        "03/04/2024",
        "13/04/2024",
        "04/13/2024 1:30 PM",
        "2024-01-31T10:00+01:00",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut inferred_count = 0;
    for round in 0..1500 {
        let mut cell = || CELLS[random.usize(..CELLS.len())];
        let rows = [(); 2].map(|()| [cell(), cell()]);
        let element = |cell: &str| geoingest_core::json::check(cell).map_or_else(|_| format!("\"{cell}\""), Into::into);
        let lines = rows.map(|[a, b]| match round % 3 {
            0 => format!("{{\"a\": {}, \"b\": [{}]}}\n", element(a), element(b)),
            _ => format!("1;{a};{b}\n"),
        });
        let text = [if round % 3 == 0 { "" } else { "n;a;b\n" }, &lines.concat()].concat();
        if let Some(inferred) = infer(&text, 1 << 20) {
            let outcome = in_chunks(&inferred.converter, &text, 1 << 20).unwrap();
            assert_eq!((outcome.rows.len(), outcome.rejects), (2, vec![]), "{text}{}", inferred.text);
            inferred_count += 1;
        }
    }
    assert!(inferred_count > 1300, "only {inferred_count} were not refused");
}

#[test]
fn damaged_text_is_refused_or_read_but_never_a_panic() {
    let samples = [
        "T\nn;seen;lat;lon;g\n1;Mon, 15 Jan 2024 14:30:00.5 +01:00;60°1'2\"N;-5,5;SRID=4326;POINT (1 2)\n\"é\";20240115T1430;1;2;0101000020\n",
        r#"{"crs":{"properties":{"name":"EPSG:3857"}},"features":[{"type":"Feature","geometry":{"type":"Point","coordinates":[1,2]},"properties":{"é":[{}]}}]}"#,
    ];
    let mut random = fastrand::Rng::with_seed(2);
    let mut read = 0;
    for round in 0..1500 {
        let mut characters: Vec<_> = samples[round % 2].chars().collect();
        for _ in 0..random.usize(..4) {
            let (from, to) = (random.usize(..characters.len()), random.usize(..characters.len()));
            characters[to] = characters[from];
        }
        let text = String::from_iter(characters);
        read += usize::from(infer(&text, 64).is_some_and(|inferred| in_chunks(&inferred.converter, &text, 64).is_ok()));
    }
    assert!(read > 300, "only {read} were read");
}
