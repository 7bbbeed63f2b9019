use crate::{error, resolve};

#[test]
fn keys_and_values_know_their_place() {
    let text = "\u{feff}é.b = x\r\nl = [\n  1, { k = \"v\" }  # note\n]\ncopy = ${é.b}\né.b = y z ";
    let root = resolve(text).unwrap();
    assert_eq!(root.members().unwrap()[0].key_origin.to_string(), "test:1:1");
    assert_eq!(root.get("é").unwrap().members().unwrap()[0].key_origin.to_string(), "test:6:3");
    let item = &root.get("l").unwrap().list().unwrap()[1];
    assert_eq!((item.origin.line(), item.origin.column()), (3, 6));
    assert_eq!(&text[item.origin.span.clone()], "{ k = \"v\" }");
    assert_eq!(&text[root.get("copy").unwrap().origin.span.clone()], "y z");
}

#[test]
fn a_range_of_a_string_maps_back_to_the_text() {
    for (value, part, written) in [
        ("trim(x)", "x", "x"),
        (r#""f(\"é\u00e9\ud83c\udf0d\", bad)""#, "bad", "bad"),
        (r#""f(\"\ud83c\udf0d\")""#, "\"🌍", r#"\"\ud83c\udf0d"#),
        ("\"\"\"f(\\n\n bad)\"\"\"\"", "bad", "bad"),
        ("${b}, b = \"a\\tbad\"", "bad", "bad"),
        (r#""f(" "bad)""#, "bad", r#""f(" "bad)""#),
        ("${CARGO_PKG_NAME}", "hocon", "${CARGO_PKG_NAME}"),
    ] {
        let text = format!("a = {value}");
        let root = resolve(&text).unwrap();
        let node = root.get("a").unwrap();
        let start = node.text().unwrap().find(part).unwrap();
        assert_eq!(&text[node.origin_within(start..start + part.len()).span], written);
    }
}

#[test]
fn errors_point_where_a_person_would_look() {
    for (text, expected) in [
        ("a {\n  b { c = 1 }\n", "1:3: this `{` is never closed; add a `}`"),
        ("a {\n  b = [1\n}", "2:7: this `[` is still open at the `}` on line 3; add a `]`"),
        ("a = 1\n}", "2:1: this `}` closes nothing"),
        ("a = \"x\nb = \"y\"", "1:5: this quote is not closed"),
        ("a = \"\"\"x\n\ny", "1:5: these triple quotes are never closed"),
        ("a = \"x\\d\"", "1:7: unknown escape"),
        ("a = trim($1)", "1:10: `$` is not allowed outside quotes; put the value in double quotes"),
        ("a = 12:30", "1:7: `:` is not allowed outside quotes; put the value in double quotes"),
        ("a = point(x, y)\nb = 1", "1:14: this key has no value"),
        ("a = [\n  1\nb = 2", "3:3: a list cannot hold a key"),
        ("a = 1\nb = x${nowhere}", "2:6: ${nowhere} is not defined"),
        ("a = ${b}\nb = ${a}", "2:5: ${a} is part of a cycle"),
    ] {
        assert!(error(text).starts_with(&format!("test:{expected}")), "{}", error(text));
    }
}
