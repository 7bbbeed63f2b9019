//! The `json` converter.

use geoingest_convert::Converter;

use crate::run::{again, converter, in_chunks, run};

const NUMBER: &str = r#"{ name = n, path = "$.n", json-type = int }"#;

fn numbers(settings: &str) -> Converter {
    converter("n:Int", &format!("type = json, fields = [{NUMBER}], {settings}"))
}

/// `source` defines a second field, which reads from outside the record.
fn with_source(source: &str) -> Converter {
    let fields = format!("{NUMBER}, {{ name = source, {source} }}");
    converter("n:Int,source:String", &format!("type = json, feature-path = \"$.data.items[*]\", fields = [{fields}]"))
}

#[test]
fn documents_may_stand_in_any_layout() {
    for text in [
        "{\"n\":1}\n{\"n\":2}\n{\"n\":3}",
        "\u{feff}{\"n\":1}{\"n\":2} {\"n\":3}\r\n\r\n",
        "{\n  \"n\": 1,\n  \"x\":\n{\"n\": 9}\n}\n{\n  \"n\": 2\n}\n{\"n\":0,\"n\":3}\n",
        "[\n{\"n\":1},\n{\"n\":2}\n]\n[{\"n\":3}][]",
        "\u{1e}{\"n\":1}\n\u{1e}{\"n\":2},\n{\"\\u006e\":3}",
        "/* a\nnote */\n{n: 1} // one\n# two\n{'n' = 2; 'it\\'s': TRUE}\n[{\"n\": /* } */ 3}]",
    ] {
        let outcome = run(&numbers(""), text);
        assert_eq!((outcome.rows.join(" "), outcome.rejected()), ("1 2 3".into(), vec![]), "{text}");
    }
}

#[test]
fn a_broken_line_costs_only_itself() {
    for broken in
        [r#"{"n":"#, r#"{"n":5,"#, r#"{"n":[5"#, r#"{"n":"five}"#, r#"{"n":oops}"#, "2024 a log line", r#"{"n":5 6}"#]
    {
        let outcome = run(&numbers(""), &format!("{{\"n\":1}}\n{broken}\n{{\"n\":2}}\n{{\"n\":3}}\n"));
        assert_eq!((outcome.rows.join(" "), outcome.rejected()), ("1 2 3".into(), vec![(2, broken)]));
    }
}

#[test]
fn a_broken_line_never_swallows_those_after_it() {
    for (before, after, broken) in
        [("", ",\n", r#"{"n":9"#), ("\u{1e}", "\n", r#"{"n":"#), ("", "\r", r#"{"n":"#), ("", "\n", "/* note")]
    {
        let lines = [r#"{"n":1}"#, broken, r#"{"n":2}"#, r#"{"n":3}"#, r#"{"n":4}"#];
        let outcome = run(&numbers(""), &lines.map(|line| [before, line, after].concat()).concat());
        assert_eq!((outcome.rows.join(" "), outcome.rejects.len()), ("1 2 3 4".into(), 1), "{after:?}");
    }
}

#[test]
fn an_array_of_lines_fails_if_it_is_cut_off_and_outlives_a_missing_comma() {
    for (settings, start, end) in [("", "[", "]"), ("feature-path = \"$.items\"", "{\"items\":[", "]}")] {
        let items = "\n{\"n\":1},\n{\"n\":2}\n{\"n\":3},\n{\"n\":4}\n";
        assert_eq!(run(&numbers(settings), &[start, items, end].concat()).rows, ["1", "2", "3", "4"]);
        for chunk_bytes in [4, 1000] {
            assert!(in_chunks(&numbers(settings), &[start, items].concat(), chunk_bytes).is_err(), "{start}");
        }
    }
}

#[test]
fn a_broken_item_costs_only_itself() {
    let text = "{\"items\":[\n {\"n\":1},\n {\"n\":1 2},\n null,\n {\"n\":\"x\"},\n {\"n\":2}\n]}";
    let outcome = run(&numbers("feature-path = \"$.items\""), text);
    assert_eq!(outcome.rows, ["1", "2"]);
    assert_eq!(outcome.rejected(), [(3, "{\"n\":1 2}"), (4, "null"), (5, "{\"n\":\"x\"}")]);
}

#[test]
fn lines_with_random_damage_give_one_result_wherever_they_are_cut() {
    let mut random = fastrand::Rng::with_seed(9);
    let converter = numbers("");
    for _ in 0..300 {
        let mut sound = Vec::new();
        let mut text = String::new();
        for n in 0..random.usize(1..12) {
            let line = format!(r#"{{"a":[{{"b":"x,}}\"]"}},null],"n":{n}}}"#);
            let kept = if random.bool() { line.len() } else { random.usize(1..line.len()) };
            sound.extend((kept == line.len()).then(|| n.to_string()));
            text.extend([&line[..kept], "\n"]);
        }
        assert_eq!(run(&converter, &text).rows, sound, "{text}");
    }
}

#[test]
fn values_outside_the_record_are_found_before_or_after_it() {
    let text = r#"{"before":"b","data":{"items":[{"n":1},{"n":2},{"n":3}],"near":"n"},"after":{"x":"a"}}
{"data":{"items":[]}}
{"after":{"x":"A"},"data":{"near":"N","items":[{"n":4}]},"before":"B"}"#;
    for (source, first, last) in [
        (r#"root-path = "$.before", json-type = string"#, "b", "B"),
        (r#"root-path = "$.after.x", json-type = string"#, "a", "A"),
        (r#"root-path = "$.data.near", json-type = string"#, "n", "N"),
        (r#"root-path = "$.data.items[1].n", json-type = string"#, "2", "null"),
        (r#"root-path = "$.data.items[-1].n", json-type = string"#, "3", "4"),
        (r#"transform = "jsonPath('$.after.x', $1)""#, "a", "A"),
        (r#"transform = "length(toString($1))""#, "86", "70"),
        (r#"transform = "lineNo()""#, "1", "3"),
    ] {
        let expected = [format!("1|{first}"), format!("2|{first}"), format!("3|{first}"), format!("4|{last}")];
        assert_eq!(run(&with_source(source), text).rows, expected, "{source}");
    }
}

#[test]
fn a_rejected_item_keeps_its_envelope() {
    let source = r#"root-path = "$.source", json-type = string"#;
    let mut outcome = run(&with_source(source), r#"{"data":{"items":[{"n":1},{"n":"2 m"}]},"source":"buoy"}"#);
    outcome.rejects[0].record = geoingest_core::Record::Text(r#"{"n":2}"#.into());
    assert_eq!(again(&with_source(source), outcome.rejects).rows, ["2|buoy"]);
}

#[test]
fn a_feature_path_may_branch() {
    let text = r#"{"groups":[{"items":[{"n":1},{"n":"x"}]},{"items":[{"n":2}]}]}"#;
    let outcome = run(&numbers("feature-path = \"$.groups[*].items[*]\""), text);
    assert_eq!((outcome.rows.join(" "), outcome.rejected()), ("1 2".into(), vec![(1, r#"{"n":"x"}"#)]));
}

#[test]
fn a_document_without_its_array_is_rejected_and_one_cut_off_is_never_a_shorter_result() {
    let converter = numbers("feature-path = \"$.items[*]\"");
    assert!(run(&converter, r#"{"item":[{"n":1}]}"#).rejects[0].error.reason.contains("no array at feature-path"));
    for text in
        [r#"{"items":[{"n":1},{"n":2},{"n"#, r#"{"items":[{"n":1},{"n":2}]"#, r#"{"items":[{"n":1}],"items":[]}"#]
    {
        assert!(in_chunks(&converter, text, 4).is_err(), "{text}");
        assert!(in_chunks(&converter, text, 1000).unwrap().rows.is_empty(), "{text}");
    }
}

#[test]
fn a_json_type_takes_only_what_fits() {
    for (kind, element, expected) in [
        ("string", "1.50", Some("1.50")),
        ("string", r#"["only"]"#, Some("only")),
        ("string", "{}", None),
        ("integer", r#""42""#, Some("42")),
        ("integer", "1700000000000", None),
        ("integer", "3.9", None),
        ("long", "9007199254740993", Some("9007199254740993")),
        ("double", "NaN", Some("NaN")),
        ("double", r#""""#, None),
        ("double", "9007199254740993", None),
        ("boolean", r#""TRUE""#, Some("true")),
        ("boolean", "1", None),
        ("boolean", r#""yes""#, None),
        ("geometry", r#"{"coordinates":[1,2,3],"type":"point"}"#, Some("POINT Z (1 2 3)")),
        ("geometry", r#"{"type":"Polygon","coordinates":[[[0,0],[1,0],[1,1],[0,1]]]}"#, None),
        ("array", "[1, 2.0]", Some("[1,2.0]")),
        ("object", "null", Some("null")),
    ] {
        let converter =
            converter("v:String", &format!("type = json, fields = [{{ name = v, path = v, json-type = {kind} }}]"));
        assert_eq!(
            run(&converter, &format!("{{\"v\":{element}}}")).rows.pop().as_deref(),
            expected,
            "{element} as {kind}"
        );
    }
}
