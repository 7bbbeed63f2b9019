//! Attribute values as JSON, and back without loss when their type is known.
//!
//! Dates are ISO text, Bytes are base64, geometries are GeoJSON, and a map's keys are the text of their values. JSON has
//! no number for NaN or the infinities, so those are the strings `"NaN"`, `"Infinity"` and `"-Infinity"`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::scan::plain_run;
use super::{JsonString, items, members};
use crate::text::{non_finite_word, quoted};
use crate::{AttributeType, ScalarType, Scratch, Value, ValueError, coerce, coerce_scalar, date};

#[inline]
pub fn write_string(text: &str, out: &mut Vec<u8>) {
    if plain_run(text.as_bytes()) == text.len() {
        write_plain_string(text.as_bytes(), out);
    } else {
        // Writing to memory cannot fail.
        let _ = serde_json::to_writer(out, text);
    }
}

#[inline]
fn write_plain_string(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    out.extend_from_slice(text);
    out.push(b'"');
}

/// The shortest digits that read back as the same number.
#[inline]
pub fn write_double(number: f64, out: &mut Vec<u8>) {
    match non_finite_word(number) {
        Some(word) => write_plain_string(word.as_bytes(), out),
        None => out.extend_from_slice(zmij::Buffer::new().format_finite(number).as_bytes()),
    }
}

#[inline]
pub fn write_value(value: Value<'_>, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::String(text) => write_string(text, out),
        Value::Integer(number) => out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
        Value::Long(number) => out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
        Value::Float(number) if number.is_finite() => {
            out.extend_from_slice(zmij::Buffer::new().format_finite(number).as_bytes());
        }
        Value::Float(number) => write_double(number.into(), out),
        Value::Double(number) => write_double(number, out),
        Value::Boolean(truth) => out.extend_from_slice(if truth { b"true" } else { b"false" }),
        Value::Date(millis) => match date::iso_bytes(millis) {
            Some(text) => write_plain_string(&text, out),
            // Few readers take a year that is not four digits, and all take milliseconds.
            None => out.extend_from_slice(itoa::Buffer::new().format(millis).as_bytes()),
        },
        Value::Uuid(bytes) => {
            write_plain_string(uuid::Uuid::from_bytes(bytes).hyphenated().encode_lower(&mut [0; 36]).as_bytes(), out);
        }
        Value::Bytes(bytes) => write_plain_string(BASE64_STANDARD.encode(bytes).as_bytes(), out),
        Value::Geometry(geometry) => geometry.write_geojson(out),
        Value::Json(element) => out.extend_from_slice(element.as_bytes()),
        Value::List(items) => write_list(items, out),
        Value::Map(entries) => write_map(entries.iter().copied(), out),
        Value::Xml(node) => write_value(Value::String(&node.to_string()), out),
        Value::Record(record) => {
            write_map(record.members.iter().map(|&(name, member)| (Value::String(name), member)), out);
        }
    }
}

fn write_list(items: &[Value<'_>], out: &mut Vec<u8>) {
    out.push(b'[');
    for (index, item) in items.iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        write_value(*item, out);
    }
    out.push(b']');
}

fn write_map<'a>(entries: impl Iterator<Item = (Value<'a>, Value<'a>)>, out: &mut Vec<u8>) {
    out.push(b'{');
    for (index, (key, value)) in entries.enumerate() {
        out.extend((index > 0).then_some(b','));
        let start = out.len();
        write_value(key, out);
        if out[start] != b'"' {
            out.insert(start, b'"');
            out.push(b'"');
        }
        out.push(b':');
        write_value(value, out);
    }
    out.push(b'}');
}

/// Reads a well-formed element that [`write_value`] wrote for an attribute of this type.
pub fn read_value<'a>(element: &'a str, kind: AttributeType, scratch: &'a Scratch) -> Result<Value<'a>, ValueError> {
    let scalar = |element, kind| read_value(element, AttributeType::Scalar(kind), scratch);
    match (element.as_bytes().first(), kind) {
        (Some(b'n'), _) => Ok(Value::Null),
        (Some(b'['), AttributeType::List(item)) => {
            scratch.collect(items(element).map(|element| scalar(element, item))).map(Value::List)
        }
        (Some(b'{'), AttributeType::Map(key_kind, value_kind)) => scratch
            .collect(members(element).map(|(key, value)| {
                Ok((read_text(key.text(scratch)?, key_kind, scratch)?, scalar(value, value_kind)?))
            }))
            .map(Value::Map),
        (_, AttributeType::Scalar(kind)) => {
            read_text(JsonString::of(element).map_or(Ok(element), |string| string.text(scratch))?, kind, scratch)
        }
        _ => coerce(Value::Json(element), kind, scratch),
    }
}

/// The same for a scalar's text, without any quotes.
pub fn read_text<'a>(text: &'a str, kind: ScalarType, scratch: &'a Scratch) -> Result<Value<'a>, ValueError> {
    match kind {
        ScalarType::Bytes => match BASE64_STANDARD.decode(text) {
            Ok(bytes) => Ok(Value::Bytes(scratch.arena.alloc_slice_copy(&bytes))),
            Err(_) => Err(ValueError::new(format_args!("{} is not base64", quoted(text)))),
        },
        ScalarType::Date if let Ok(millis) = text.parse() => Ok(Value::Date(millis)),
        _ => coerce_scalar(Value::String(text), kind, scratch),
    }
}
