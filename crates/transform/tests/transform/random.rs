//! Random input may be refused, but always with a reason and never with a panic.

use fastrand::Rng;
use geoingest_core::{Geometry, Scratch, Value};
use geoingest_transform::{Expression, ExpressionKind, FAMILIES};

use crate::harness::{Converter, compile, eval, example_slots, run};

fn examples() -> Vec<&'static str> {
    FAMILIES
        .iter()
        .flat_map(|family| family.functions)
        .flat_map(|function| function.examples)
        .map(|example| example.0)
        .collect()
}

#[test]
fn damaged_expressions_are_refused_or_run() {
    let mut rng = Rng::with_seed(1);
    let alphabet: Vec<_> = r#"()[]{}'"\$,.:*?-+ 019%@/é🚢yMpS<"#.chars().collect();
    let examples = examples();
    for _ in 0..10_000 {
        let mut characters: Vec<_> = rng.choice(&examples).unwrap().chars().collect();
        for _ in 0..rng.usize(1..3) {
            let at = rng.usize(..characters.len());
            characters.splice(at..at + rng.usize(..2), rng.choice(&alphabet).copied());
        }
        let text: String = characters.into_iter().collect();
        match compile(&text) {
            Ok(program) => assert_ne!(run(&program, &example_slots()), Err(String::new()), "{text}"),
            Err(error) => assert!(text.get(error.span).is_some() && !error.message.is_empty(), "{text}"),
        }
    }
}

#[test]
fn every_function_survives_awkward_values() {
    let scratch = Scratch::default();
    let shapes = [
        "POINT EMPTY",
        "POINT (1e300 -1e300)",
        "POINT ZM (1 2 3 4)",
        "LINESTRING (1 1, 1 1)",
        "LINESTRING (0 0, 1e15 1e-300, 5 5)",
        "POLYGON ((0 0, 4 4, 4 0, 0 4, 0 0))",
        "POLYGON ((0 0, 1 1, 0 0))",
        "GEOMETRYCOLLECTION (POINT EMPTY, POLYGON EMPTY, LINESTRING EMPTY, MULTIPOINT (1 1), LINESTRING (0 0, 1 1))",
    ];
    let mut values =
        vec![Value::Null, Value::Boolean(false), Value::List(&[]), Value::Map(&[]), Value::Bytes(&[255; 9])];
    values.extend(example_slots());
    values.extend(["", "é🚢", "-1", "99999999999999999999"].map(Value::String));
    values.extend([i32::MIN, -1, 0, 1, i32::MAX].map(Value::Integer));
    values.extend([i64::MIN, i64::MAX].into_iter().flat_map(|extreme| [Value::Long(extreme), Value::Date(extreme)]));
    values.extend([f64::NAN, f64::INFINITY, f64::MAX, 5e-324, 1e15].map(Value::Double));
    values.extend(shapes.map(|wkt| Value::Geometry(Geometry::from_wkt(wkt, &scratch).unwrap())));

    let mut rng = Rng::with_seed(2);
    for text in examples().repeat(6) {
        let mut expression = Expression::parse(text).unwrap();
        let ExpressionKind::Call { arguments, .. } = &mut expression.kind else { unreachable!() };
        for (slot, argument) in (3..).zip(arguments).filter(|_| rng.u8(..3) > 0) {
            argument.kind = ExpressionKind::Slot(slot);
        }
        let Ok(program) = expression.compile(&mut Converter::default()) else { continue };
        for _ in 0..120 {
            let slots: Vec<_> =
                example_slots().into_iter().chain((0..8).map(|_| *rng.choice(&values).unwrap())).collect();
            assert_ne!(run(&program, &slots), Err(String::new()), "{text}");
        }
    }
}

#[test]
fn a_written_date_reads_back() {
    let mut rng = Rng::with_seed(3);
    for pattern in ["uuuu-MM-dd HH:mm:ss.SSSX", "EEE d MMM y G h:m:s.SSS a", "u-D A", "Y w e k m s n"] {
        let text = format!("dateToMillis(date('{pattern}', dateToString('{pattern}', millisToDate($1::long))))");
        for _ in 0..300 {
            let millis = rng.i64(-400_000_000_000_000..400_000_000_000_000);
            assert_eq!(eval(&text, &[&millis.to_string()]), Ok(format!("{millis}L")));
        }
    }
}
