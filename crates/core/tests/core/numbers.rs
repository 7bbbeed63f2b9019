//! The expected answers are those of JDK 17.

use fastrand::Rng;
use geoingest_core::number::{parse_double, parse_float};
use geoingest_core::text::java_text;
use geoingest_core::{Scratch, Value};

use crate::mutated;

#[test]
fn numbers_print_as_in_java() {
    let scratch = Scratch::default();
    let doubles = "0.0 -0.0 1.0 100.0 0.001 9.9E-4 1.0E7 9999999.5 1.0E10 1.23456789125E8 1.0E-5 -1.5E-7 \
        1.7976931348623157E308 4.9E-324 2.2250738585072014E-308 0.30000000000000004 1.0E22 NaN -Infinity";
    for text in doubles.split(' ') {
        assert_eq!(java_text(Value::Double(text.parse().unwrap()), &scratch), text);
    }
    for text in "0.1 1.0E7 9999999.0 0.001 1.1 1.0E10 3.4028235E38 1.4E-45 0.33333334 1.6777216E7 1.0E-4".split(' ') {
        assert_eq!(java_text(Value::Float(text.parse().unwrap()), &scratch), text);
    }
}

#[test]
fn collections_print_as_in_java() {
    let scratch = Scratch::default();
    assert_eq!(java_text(Value::List(&[Value::Integer(1), Value::Null]), &scratch), "[1, null]");
    assert_eq!(java_text(Value::Map(&[(Value::String("k"), Value::Boolean(true)); 2]), &scratch), "{k=true, k=true}");
}

#[test]
fn numbers_parse_as_in_java() {
    for (text, number) in
        [("1.", 1.0), (".5", 0.5), ("+1.5", 1.5), ("1d", 1.0), ("1.5F", 1.5), (" 2 ", 2.0), ("1.e2", 100.0)]
    {
        assert_eq!(parse_double(text), Some(number), "{text}");
    }
    assert!(parse_double("+NaN").unwrap().is_nan() && parse_double("-0").unwrap().is_sign_negative());
    for text in
        ["", "inf", "nan", "1e", ".", "-.", "1_0", "0x10", "1,5", "--1", "1.2.3", "1e+", "e5", ".e2", "1f5", "NaNd"]
    {
        assert_eq!((parse_double(text), parse_float(text)), (None, None), "{text}");
    }
}

#[test]
fn decimals_round_as_the_standard_library_rounds_them() {
    let mut random = Rng::with_seed(1);
    for _ in 0..20_000 {
        let mut text = (random.u64(..) >> random.u32(..64)).to_string();
        text.insert(random.usize(..=text.len()), '.');
        assert_eq!(parse_double(&text), text.parse().ok(), "{text}");
        let text = mutated(&text, &mut random);
        assert_eq!(parse_double(&text), text.trim().parse().ok(), "{text}");
    }
}

#[test]
fn printed_numbers_parse_back_exactly() {
    let (mut random, scratch) = (Rng::with_seed(2), Scratch::default());
    for _ in 0..10_000 {
        let double = f64::from_bits(random.u64(..) >> random.u32(..64)).max(f64::MIN);
        assert_eq!(parse_double(java_text(Value::Double(double), &scratch)), Some(double));
        let float = f32::from_bits(random.u32(..) >> random.u32(..32)).max(f32::MIN);
        assert_eq!(parse_float(java_text(Value::Float(float), &scratch)), Some(float));
    }
}
