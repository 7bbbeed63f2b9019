#![cfg(test)]

mod errors;
mod labels;
mod scalars;
mod space;

use std::sync::Arc;

use geoingest_core::{BatchBuilder, FeatureType, Scratch, Value, coerce};
use geoingest_filter::Filter;

fn feature_type(spec: &str) -> Arc<FeatureType> {
    Arc::new(FeatureType::from_spec("things", spec).unwrap())
}

/// Whether the feature `a1` matches. Its values are given as text, and lists have `|` between their items.
/// A batch and a single row must agree.
#[track_caller]
fn matches(spec: &str, cells: &[Option<&str>], filter: &str) -> bool {
    let (feature_type, scratch) = (feature_type(spec), Scratch::default());
    let value = |text: &'_ str| match &*scratch.arena.alloc_str(text) {
        list if list.contains('|') => {
            Value::List(scratch.collect(list.split('|').map(Value::String).map(Ok::<_, ()>)).unwrap())
        }
        text => Value::String(text),
    };
    let values = cells.iter().zip(feature_type.attributes());
    let values: Vec<_> =
        values.map(|(cell, a)| coerce(cell.map_or(Value::Null, value), a.kind, &scratch).unwrap()).collect();
    let parsed = Filter::parse(filter, &feature_type).unwrap_or_else(|error| panic!("{filter}: {error}"));
    let mut builder = BatchBuilder::new(feature_type, 1);
    builder.push(Some("a1"), &values, &[]);
    let matches = parsed.matches(Some("a1"), &values, &scratch);
    assert_eq!(parsed.matching_rows(&builder.finish()).len(), usize::from(matches), "{filter}");
    matches
}

/// Each line of `cases` is `+` or `-`, for whether it matches, and then a filter.
#[track_caller]
fn check(spec: &str, cells: &[Option<&str>], cases: &str) {
    for case in cases.lines().map(str::trim).filter(|case| !case.is_empty()) {
        assert_eq!(matches(spec, cells, &case[1..]), case.starts_with('+'), "{case} on {cells:?}");
    }
}
