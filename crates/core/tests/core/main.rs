#![cfg(test)]

mod batch;
mod coercion;
mod dates;
mod geometry;
mod json;
mod numbers;
mod spec;

use fastrand::Rng;
use geoingest_core::{AttributeType, ScalarType, Scratch, Value};

fn kind(name: &str) -> AttributeType {
    AttributeType::parse_prefix(name).unwrap().0
}

/// The text with a few characters dropped, replaced or added.
fn mutated(text: &str, random: &mut Rng) -> String {
    let mut characters: Vec<_> = text.chars().collect();
    let spare: Vec<_> = text.chars().chain("é😀\\\"' \n\t0-+.eEu".chars()).collect();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=characters.len());
        let end = (start + random.usize(..3)).min(characters.len());
        let added = random.bool().then(|| spare[random.usize(..spare.len())]);
        characters.splice(start..end, added);
    }
    characters.into_iter().collect()
}

fn any_text(random: &mut Rng) -> String {
    let characters: Vec<_> = "ab1 ,:;|*='\"\\/\n\t\0\u{7f}é\u{2028}😀".chars().collect();
    (0..random.usize(..12)).map(|_| characters[random.usize(..characters.len())]).collect()
}

fn any_scalar<'a>(kind: ScalarType, random: &mut Rng, scratch: &'a Scratch) -> Value<'a> {
    let long = random.i64(..) >> random.u32(..64);
    match kind {
        ScalarType::String => Value::String(scratch.arena.alloc_str(&any_text(random))),
        ScalarType::Integer => Value::Integer(random.i32(..)),
        ScalarType::Long => Value::Long(long),
        ScalarType::Float => Value::Float(f32::from_bits(random.u32(..)).max(f32::NEG_INFINITY)),
        ScalarType::Double => Value::Double(f64::from_bits(random.u64(..)).max(f64::NEG_INFINITY)),
        ScalarType::Boolean => Value::Boolean(random.bool()),
        ScalarType::Uuid => Value::Uuid(random.u128(..).to_le_bytes()),
        ScalarType::Date => Value::Date(long),
        ScalarType::Bytes => Value::Bytes(scratch.arena.alloc_slice_copy(any_text(random).as_bytes())),
    }
}

/// A value of any type but a geometry, with nulls at every level that may have them.
fn any_value<'a>(kind: AttributeType, random: &mut Rng, scratch: &'a Scratch) -> Value<'a> {
    let element = |kind, random: &mut Rng| any_value(AttributeType::Scalar(kind), random, scratch);
    let count = random.usize(..4);
    match kind {
        _ if random.u8(..8) == 0 => Value::Null,
        AttributeType::Scalar(kind) => any_scalar(kind, random, scratch),
        AttributeType::List(item) => Value::List(scratch.arena.alloc_slice_fill_with(count, |_| element(item, random))),
        AttributeType::Map(key, value) => Value::Map(
            scratch.arena.alloc_slice_fill_with(count, |_| (any_scalar(key, random, scratch), element(value, random))),
        ),
        AttributeType::Geometry(_) => unreachable!(),
    }
}

fn kinds_without_geometry() -> Vec<AttributeType> {
    let with = |kind| [AttributeType::Scalar(kind), AttributeType::List(kind), AttributeType::Map(kind, kind)];
    ScalarType::ALL.into_iter().flat_map(with).collect()
}
