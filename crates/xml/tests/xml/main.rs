//! Paths on a small document, against the JDK's answers.
#![cfg(test)]

use bumpalo::Bump;
use fastrand::Rng;
use geoingest_xml::{PathError, XPath};

fn evaluate(path: &str) -> Result<String, PathError> {
    let path = XPath::parse(path, &|prefix| (prefix == "geo").then(|| "urn:geo".into()))?;
    let arena = Bump::new();
    let tree = geoingest_xml::parse(include_str!("fleet.xml"), &arena).unwrap();
    Ok(path.string(tree.root(), &arena).into())
}

fn cases() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("paths.txt").lines().map(|line| line.split_once(" => ").unwrap())
}

#[test]
fn paths_give_what_java_gives() {
    let outcomes = cases().map(|(path, expected)| (path, expected, evaluate(path).map(|text| format!("[{text}]"))));
    let wrong: Vec<_> = outcomes.filter(|(_, expected, actual)| actual.as_deref() != Ok(expected)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_wildcard_prefix_matches_any_namespace() {
    assert_eq!(evaluate("*:ship[3]/*:port").unwrap(), "Vardø");
}

#[test]
fn the_deepest_paths_run_and_deeper_ones_are_refused() {
    for (open, close) in [("(", ")"), ("not(", ")"), (".[", "]"), ("-", ""), ("1+", ""), ("./", "")] {
        let nested = |depth| evaluate(&format!("{}.{}", open.repeat(depth), close.repeat(depth)));
        assert!((1..300).any(|depth| nested(depth).is_err()) && nested(100).is_ok(), "{open}");
        assert!(nested(100_000).unwrap_err().message.contains("limit on nesting"));
    }
}

#[test]
fn a_damaged_path_runs_or_is_refused_at_a_place() {
    let mut rng = Rng::with_seed(1);
    for (path, _) in cases().flat_map(|case| [case; 40]) {
        let mut characters: Vec<_> = path.chars().collect();
        let at = rng.usize(..characters.len());
        characters
            .splice(at..at + rng.usize(..2), rng.choice("/.[]()@*:|,'-1é $".as_bytes()).map(|byte| char::from(*byte)));
        let path: String = characters.into_iter().collect();
        assert!(evaluate(&path).err().is_none_or(|error| path.get(error.span).is_some()), "{path}");
    }
}
