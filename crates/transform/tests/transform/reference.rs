//! The functions' examples, and the reference page that is made of them.

use std::collections::HashSet;
use std::fmt::Write;

use geoingest_transform::{FAMILIES, Function};

use crate::harness::{compile, example_slots, run};

fn functions() -> impl Iterator<Item = &'static Function> {
    FAMILIES.iter().flat_map(|family| family.functions)
}

#[test]
fn every_example_gives_its_result_under_every_name() {
    for function in functions() {
        let usual = format!("{}(", function.names[0]);
        assert!(function.examples.iter().any(|(text, _)| text.starts_with(&usual)), "{usual}) has no example");
        for (name, (text, expected)) in
            function.names.iter().flat_map(|name| function.examples.iter().map(move |example| (name, example)))
        {
            let text = text.replacen(&usual, &format!("{name}("), 1);
            let actual = run(&compile(&text).unwrap(), &example_slots()).unwrap();
            let agrees = |(actual, expected): (char, char)| {
                actual == expected || (expected == '#' && actual.is_ascii_hexdigit())
            };
            assert!(
                actual.len() == expected.len() && actual.chars().zip(expected.chars()).all(agrees),
                "{text} gave {actual}"
            );
        }
    }
}

#[test]
fn no_name_is_used_twice() {
    let mut seen = HashSet::new();
    for name in functions().flat_map(|function| function.names) {
        assert!(seen.insert(name), "{name}");
    }
}

#[test]
fn the_reference_page_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/functions.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, page()).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).is_ok_and(|stored| stored == page()),
        "docs/functions.md is stale. Run: UPDATE_DOCS=1 cargo test -p geoingest-transform reference_page"
    );
}

fn page() -> String {
    let mut tables = String::new();
    for family in FAMILIES {
        writeln!(tables, "### {}\n\n{}\n", family.title, family.introduction).unwrap();
        tables.push_str("| Function | Gives | Meaning | Examples |\n|---|---|---|---|\n");
        for function in family.functions {
            let aliases = function.names[1..].iter().map(|alias| format!("or `{alias}`"));
            let names: Vec<_> =
                [format!("`{}`", function.signature(function.names[0]))].into_iter().chain(aliases).collect();
            let examples: Vec<_> =
                function.examples.iter().map(|(text, result)| format!("`{text}` → `{result}`")).collect();
            let cells = [&names.join("<br>"), function.returns, function.summary, &examples.join("<br>")];
            writeln!(tables, "| {} |", cells.map(|cell| cell.replace('|', r"\|")).join(" | ")).unwrap();
        }
        tables.push('\n');
    }
    let notice = "<!-- Generated from crates/transform: edit reference.md there, or a function's declaration. -->\n";
    notice.to_owned() + &include_str!("../../reference.md").replace("<!-- functions -->\n\n", &tables)
}
