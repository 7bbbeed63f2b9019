//! Parsing, compiling and predicates.

use geoingest_core::{Scratch, Value, limits};
use geoingest_transform::{Expression, ExpressionKind, Row};

use crate::harness::{Converter, compile, eval, run};

/// The part of the text that a load error points at, and its message.
fn fault(text: &str) -> (&str, String) {
    let error = compile(text).unwrap_err();
    (&text[error.span], error.message)
}

#[test]
fn load_errors_point_at_the_fault() {
    for (text, place, message) in [
        ("trim(toDubble($1))", "toDubble", r#"there is no function "toDubble"; did you mean "toDouble"?"#),
        ("$1::dubble", "dubble", r#"there is no cast to "dubble"; did you mean "double"?"#),
        ("trim(substr($1, 2))", "substr($1, 2)", "too few arguments for substr(text, from, to)"),
        ("sin($1, $2)", "sin($1, $2)", "too many arguments for sin(number)"),
        ("concat($1, 'é'", "", "expected ',' or ')', but found the end"),
        ("concat(buoy)", "buoy", r#""buoy" needs quotes to be text, or a $ to be a field"#),
        ("4100000000", "4100000000", "4100000000 is too large for an Integer; write 4100000000L for a Long"),
        ("try('knot'::int, 0)", "'knot'::int", r#""knot" is not an Integer"#),
        ("date($2, $1)", "$2", "this argument must be text in quotes"),
        ("parseList('itn', $1)", "'itn'", r#"there is no item type "itn"; did you mean "int"?"#),
        ("regexReplace('(a'::r, '', $1)", "'(a'::r", r#"in the regex "(a": expected ')', but found the end"#),
        ("printf('%s %s', $1)", "'%s %s'", "the format reads value 2, which is not given"),
        ("cacheLookup('boats', $1, 'flag')", "'boats'", r#"the converter has no cache "boats""#),
        ("avroPath($1, 'a')", "'a'", r#"in the path "a": expected '/', but found "a""#),
        ("transformListItems($1, 'tirm($0)')", "'tirm($0)'", r#"there is no function "tirm"; did you mean "trim"?"#),
    ] {
        assert_eq!(fault(text), (place, message.into()));
    }
}

#[test]
fn a_surplus_argument_is_a_warning() {
    let mut converter = Converter::default();
    let program = Expression::parse("trim($0, 'x')").unwrap().compile(&mut converter).unwrap();
    assert_eq!(run(&program, &[Value::String(" x ")]).unwrap(), "'x'");
    assert_eq!(converter.warnings.len(), 1);
    assert_eq!(converter.warnings[0].span, 9..12);
}

#[test]
fn row_errors_read_as_reasons_even_after_a_swallowed_one() {
    for (text, reason) in [
        ("$1::int", r#""12kg" is not an Integer"#),
        ("$3", "there is no $3: the record has 2 cells"),
        ("$-1", "there is no $-1: the record has 2 cells"),
        ("point($2, $2)", r#""5" is text, not a number; cast it with ::double"#),
        ("try(trim($1)::int, $1::long)", r#""12kg" is not a Long"#),
        ("concat(try(try(trim($1)::int, $9), 0), $1::double)", r#""12kg" is not a Double"#),
    ] {
        assert_eq!(eval(text, &["12kg", "5"]).unwrap_err(), reason);
    }
}

#[test]
fn names_are_read_from_where_the_scope_put_them() {
    let mut converter = Converter::default();
    let expression = Expression::parse("concat($b, ${a.x y}, transformListItems(list(1), 'add($0, $c)'), $b)").unwrap();
    let program = expression.compile(&mut converter).unwrap();
    assert_eq!(converter.names, ["b", "a.x y", "c"]);
    let named = [Value::String("B"), Value::Null, Value::Integer(2)];
    let row = Row { slots: &[], named: &named, line: 1, scratch: &Scratch::default() };
    assert_eq!(program.eval(&row).unwrap(), Value::String("Bnull[3.0]B"));
}

#[test]
fn a_visit_sees_the_names_but_not_the_items_of_a_quoted_expression() {
    let mut seen = Vec::new();
    let expression = Expression::parse("transformListItems(list($2::int), 'add($0, $c)')").unwrap();
    expression.visit(&mut |part| match &part.kind {
        ExpressionKind::Slot(slot) => seen.push(slot.to_string()),
        ExpressionKind::Name(name) => seen.push(name.clone()),
        _ => {}
    });
    assert_eq!(seen, ["2", "c"]);
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| format!("{}$1{}", "trim(".repeat(depth), ")".repeat(depth));
    assert_eq!(eval(&nested(limits::NESTING), &[" a"]).unwrap(), "'a'");
    assert_eq!(fault(&nested(100_000)).1, "the limit on nesting is 256");
    assert!(Expression::parse_predicate(&"!(".repeat(100_000)).is_err());
    for text in ["regexReplace('DEEP'::r, '', $1)", "date('DEEP', $1)", "jsonPath('$[?DEEP', $0)"] {
        for opening in ["(", "[", "(@[?", "(!"] {
            assert!(compile(&text.replace("DEEP", &opening.repeat(50_000))).is_err());
        }
    }
}

fn test(predicate: &str) -> Result<String, String> {
    let program = Expression::parse_predicate(predicate).and_then(|parsed| parsed.compile(&mut Converter::default()));
    run(&program.map_err(|error| error.message)?, &["", "METAR", "7"].map(Value::String))
}

#[test]
fn predicates_compare_and_join() {
    for (predicate, expected) in [
        ("$1 == 'METAR'", true),
        (" $1 != 'METAR' ", false),
        ("$2 == 7", false),
        ("$2::int == 7.0", true),
        ("9007199254740993L == 9007199254740992L", false),
        ("null == toInt($1)", true),
        ("$2 > '10' && $2::int < 10", true),
        ("$2::int <= 6 || $2::int >= 8 || $1 < 'A'", false),
        ("($1 == 'TAF' || $1 == 'METAR') && !($2 == '')", true),
        ("and(strEq($1, 'METAR'), or(intLT($2::int, 3), not(boolNEq(true, true))))", true),
        ("doubleGTEq($2::double, 7.0)", true),
        ("$1 == 'TAF' && $9 == 1", false),
    ] {
        assert_eq!(test(predicate), Ok(expected.to_string()), "{predicate}");
    }
}

#[test]
fn faulty_predicates_are_explained() {
    for (predicate, reason) in [
        ("$1 == 1 && $2 == 2 || $1 == 3", "&& and || need parentheses to be mixed"),
        ("true", "expected ==, !=, <, <=, > or >=, but found the end"),
        ("($1 == 1)", "(...) takes conditions joined by && or ||"),
        ("intEq(1)", "intEq(...) takes two arguments"),
        ("$2 < 8", r#""7" cannot be compared with the Integer 8"#),
    ] {
        assert_eq!(test(predicate).unwrap_err(), reason);
    }
}
