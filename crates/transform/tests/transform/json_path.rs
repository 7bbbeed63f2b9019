//! Paths in Jayway's dialect.

use geoingest_core::text::java_text;
use geoingest_core::{Scratch, Value};
use geoingest_transform::JsonPath;

const FLEET: &str = r#"{"least": 5, "a b": 1, "a b": 2, "none": null, "ships": [
    {"id": 1, "name": "Åsa", "crew": 4, "tags": ["tug"]},
    {"id": 2, "name": "Bodil", "crew": 12.0, "tags": ["ferry", "ice"], "tender": {"id": 3}},
    {"id": "4", "tags": []}
]}"#;

fn select(path: &str) -> Option<String> {
    let scratch = Scratch::default();
    let found = JsonPath::parse(path).unwrap().select(FLEET, &scratch).unwrap()?;
    Some(java_text(Value::Json(found), &scratch).into())
}

#[test]
fn paths_select_elements_and_arrays() {
    for (path, expected) in [
        ("$.ships[1].tender", r#"{"id":3}"#),
        ("ships[-1].id", r#""4""#),
        ("['a b']", "2"),
        ("$.none", "null"),
        ("$.ships.[*].crew", "[4,12.0,null]"),
        ("$.ships[*].tender.id", "[3]"),
        ("$.ships[1].tender.*", "[3]"),
        ("$.ships[*].tags[*]", r#"["tug","ferry","ice"]"#),
        ("$..id", r#"[1,2,3,"4"]"#),
        ("$..tags[0]", r#"["tug","ferry"]"#),
        ("$.ships[2, 0, 9].id", r#"["4",1]"#),
        ("$.ships[1:].id", r#"[2,"4"]"#),
        ("$.ships[:-2].id", "[1]"),
        ("$.ships[0]['id', 'gone']", r#"{"id":1,"gone":null}"#),
        ("$.ships.length()", "3"),
        ("$.ships[*].tags.length()", "[1,2,0]"),
        ("$..crew.avg()", "8.0"),
        ("$..crew.stddev()", "4.0"),
        ("$.ships[2].keys()", r#"["id","tags"]"#),
        ("$..[?(@.id > 1)].id", "[2,3]"),
    ] {
        assert_eq!(select(path).as_deref(), Some(expected), "{path}");
    }
    for path in ["$.gone", "$.gone[*]", "$.ships[3]", "$.ships[-4]", "$.least.x", "$.ships[2].tags.min()"] {
        assert_eq!(select(path), None, "{path}");
    }
}

#[test]
fn filters_keep_the_items_that_pass() {
    for (filter, ids) in [
        ("@.name == 'Åsa'", "[1]"),
        ("@.crew==12", "[2]"),
        ("@.id == 4", r#"["4"]"#),
        ("@.crew != 4", r#"[2,"4"]"#),
        ("@.crew > $.least", "[2]"),
        ("@.tender", "[2]"),
        ("!@.crew", r#"["4"]"#),
        ("@.name =~ /b.*/i", "[2]"),
        ("@.name =~ /odi/", "[]"),
        ("@.name in ['Åsa', 'Cato']", "[1]"),
        ("@.id nin [1, 2]", r#"["4"]"#),
        ("'ice' in @.tags", "[2]"),
        ("@.tags subsetof ['tug', 'ice']", r#"[1,"4"]"#),
        ("@.tags anyof ['tug', 'ice']", "[1,2]"),
        ("@.tags noneof ['tug']", r#"[2,"4"]"#),
        ("@.name size 3 || @.tags empty true", r#"[1,"4"]"#),
        ("(@.id < 2 || @.id >= 2) && @.tags.length() > 1", "[2]"),
    ] {
        assert_eq!(select(&format!("$.ships[?({filter})].id")).as_deref(), Some(ids), "{filter}");
    }
}

#[test]
fn a_bad_path_is_refused_at_its_fault() {
    for (path, at) in
        [("$.a b", 4), ("$.a.", 4), ("$[x]", 2), ("$['a'", 5), ("$.a.lenght()", 4), ("$[?(@.a ~ 1)]", 8), ("", 0)]
    {
        assert_eq!(JsonPath::parse(path).unwrap_err().span.start, at, "{path}");
    }
}

#[test]
fn a_search_that_multiplies_is_stopped() {
    let deep = format!("{}1{}", "[".repeat(100), "]".repeat(100));
    let error = JsonPath::parse("$..*..*..*..*").unwrap().select(&deep, &Scratch::default()).unwrap_err();
    assert_eq!(error.to_string(), "the JSON path searches the same elements too many times");
}
