//! Nanoseconds per call for each family, from the functions' own examples, and per row for a typical converter.
//!
//! `cargo bench -p geoingest-transform` prints a table. Add `-- WORD` to list each example that holds the word.
#![expect(clippy::print_stdout, clippy::unwrap_used, reason = "this is a program, and its inputs are fixed")]

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/transform/harness.rs"]
mod harness;

use std::hint::black_box;
use std::time::Instant;

use geoingest_core::{Scratch, Value};
use geoingest_transform::{Expression, ExpressionKind, FAMILIES, Function, Program, Row};
use harness::{Converter, example_slots};

fn main() {
    let word = std::env::args().skip(1).find(|argument| !argument.starts_with("--"));
    println!("| Family | Examples | Fastest | Median | Slowest | |\n|---|--:|--:|--:|--:|---|");
    for family in FAMILIES {
        let examples = family
            .functions
            .iter()
            .flat_map(|function| function.examples.iter().map(move |(text, _)| (function, *text)));
        let mut times: Vec<_> = examples.map(|(function, text)| (time_example(function, text), text)).collect();
        times.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (fastest, median, (slowest, text)) = (times[0].0, times[times.len() / 2].0, times[times.len() - 1]);
        println!("| {} | {} | {fastest:.0} | {median:.0} | {slowest:.0} | `{text}` |", family.title, times.len());
        for (nanos, text) in times.iter().filter(|(_, text)| word.as_ref().is_some_and(|word| text.contains(word))) {
            println!("{nanos:8.0}  {text}");
        }
    }
    println!("\nA weather report of 14 expressions: {:.0} ns", time_weather());
    println!("try($1::double, null) on an empty cell: {:.0} ns", time_texts(&["try($1::double, null)"], ","));
}

/// Times the outermost call, with its arguments in slots so that it is not folded.
fn time_example(function: &Function, text: &str) -> f64 {
    let mut expression = Expression::parse(text).unwrap();
    let ExpressionKind::Call { name, arguments } = &mut expression.kind else { unreachable!() };
    let is_outermost = function.names.contains(&name.as_str());
    let is_prepared =
        |index: usize| is_outermost && function.params.get(index).is_some_and(|param| param.starts_with('\''));
    let programs: Vec<_> = arguments.iter().map(compile).collect();
    let scratch = Scratch::default();
    let mut slots = example_slots().to_vec();
    for (index, (argument, program)) in arguments.iter_mut().zip(&programs).enumerate() {
        let value = program.eval(&Row { slots: &example_slots(), named: &[], line: 1, scratch: &scratch });
        if let (false, Ok(value)) = (is_prepared(index), value) {
            argument.kind = ExpressionKind::Slot(slots.len().try_into().unwrap());
            slots.push(value);
        }
    }
    time(&[compile(&expression)], &slots)
}

fn time_weather() -> f64 {
    let texts = [
        "concat($1, '-', $3)",
        "$1",
        "$2",
        r#"date("yyyy-MM-dd'T'HH:mm:ssX", $3)"#,
        "$4::double",
        "$5::double",
        "$6::int",
        "$7::double",
        "$8::double",
        "$9::int",
        "toDouble($10, null)",
        "$11::int",
        "$12",
        "point($lon, $lat)",
    ];
    time_texts(&texts, ",ENBR,Bergen Flesland,2024-03-09T14:30:00Z,60.2934,5.2181,50,7.5,-1.2,14,1013.2,54,FEW025")
}

fn time_texts(texts: &[&str], cells: &str) -> f64 {
    let programs: Vec<_> = texts.iter().map(|text| compile(&Expression::parse(text).unwrap())).collect();
    time(&programs, &cells.split(',').map(Value::String).collect::<Vec<_>>())
}

fn compile(expression: &Expression) -> Program {
    expression.compile(&mut Converter::default()).unwrap()
}

/// The best of several rounds, since whatever else the machine does only adds time.
fn time(programs: &[Program], slots: &[Value<'_>]) -> f64 {
    const ROWS: u32 = 2000;
    let named = [Value::Double(5.2181), Value::Double(60.2934)];
    let mut scratch = Scratch::default();
    let mut round = || {
        let start = Instant::now();
        for _ in 0..ROWS {
            scratch.reset();
            let row = Row { slots, named: &named, line: 1, scratch: &scratch };
            for program in programs {
                assert!(black_box(&program.eval(black_box(&row))).is_ok());
            }
        }
        start.elapsed().as_secs_f64() * 1e9 / f64::from(ROWS)
    };
    (0..30).map(|_| round()).fold(f64::INFINITY, f64::min)
}
