//! The items of the lists and maps that functions build.

use std::hash::{BuildHasher, RandomState};

use geoingest_core::text::{describe, java_text, quoted};
use geoingest_core::{ScalarType, Scratch, Value, ValueError, coerce_scalar, did_you_mean};

use crate::failure::{Outcome, failure};

pub(crate) type Entry<'a> = (Value<'a>, Value<'a>);

const TYPES: [(&str, ScalarType); 13] = [
    ("string", ScalarType::String),
    ("str", ScalarType::String),
    ("int", ScalarType::Integer),
    ("integer", ScalarType::Integer),
    ("long", ScalarType::Long),
    ("float", ScalarType::Float),
    ("double", ScalarType::Double),
    ("bool", ScalarType::Boolean),
    ("boolean", ScalarType::Boolean),
    ("uuid", ScalarType::Uuid),
    ("date", ScalarType::Date),
    ("bytes", ScalarType::Bytes),
    ("byte[]", ScalarType::Bytes),
];

pub(crate) fn type_named(name: &str) -> Result<ScalarType, String> {
    let found = TYPES.iter().find(|(spelling, _)| spelling.eq_ignore_ascii_case(name)).map(|(_, kind)| *kind);
    found.ok_or_else(|| {
        format!("there is no item type {}{}", quoted(name), did_you_mean(name, TYPES.map(|(name, _)| name)))
    })
}

/// Fits an item as an attribute would be fitted, except that a blank does not become null.
#[inline]
pub(crate) fn convert<'a>(item: Value<'a>, kind: ScalarType, scratch: &'a Scratch) -> Outcome<'a> {
    match coerce_scalar(item, kind, scratch)? {
        Value::Null => Err(failure!("{} does not fit the type {}", describe(item), kind.name())),
        converted => Ok(converted),
    }
}

/// A map of these entries. A repeated key keeps its first place and its last value.
pub(crate) fn map_of<'a>(
    entries: impl Iterator<Item = Result<Entry<'a>, ValueError>>,
    scratch: &'a Scratch,
) -> Outcome<'a> {
    Ok(Value::Map(without_repeats(scratch.collect(entries)?, scratch)))
}

fn without_repeats<'a>(entries: &[Entry<'a>], scratch: &'a Scratch) -> &'a [Entry<'a>] {
    const FEW: usize = 16;
    let mut kept = bumpalo::collections::Vec::<Entry<'a>>::with_capacity_in(entries.len(), &scratch.arena);
    // Many entries are found through an open hash table of their places, so that the time stays linear.
    let places = scratch.arena.alloc_slice_fill_copy(if entries.len() > FEW { 2 * entries.len() } else { 0 }, None);
    let hasher = RandomState::new();
    for &(key, value) in entries {
        let earlier = if places.is_empty() {
            kept.iter().position(|entry| entry.0 == key)
        } else {
            let spelling = |key| {
                if let Value::Date(millis) = key {
                    java_text(Value::Long(millis), scratch)
                } else {
                    java_text(key, scratch)
                }
            };
            let text = spelling(key);
            let mut slot = usize::try_from(hasher.hash_one(text) % places.len() as u64).unwrap_or_default();
            while places[slot].is_some_and(|place: usize| spelling(kept[place].0) != text) {
                slot = (slot + 1) % places.len();
            }
            Some(*places[slot].get_or_insert(kept.len())).filter(|place| *place < kept.len())
        };
        match earlier {
            Some(place) => kept[place].1 = value,
            None => kept.push((key, value)),
        }
    }
    kept.into_bump_slice()
}
