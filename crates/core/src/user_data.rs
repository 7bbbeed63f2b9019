//! A feature's user data. The visibility label has a column of its own, and the rest is one JSON object.
//!
//! Null, String, Boolean and Integer values are plain JSON. The others name their type, so that they come back as they
//! were: `{"count":{"Long":2},"ratio":{"Float":1.5},"mean":{"Double":"NaN"},"tag":{"Bytes":"AQ=="}}`.

use crate::text::quoted;
use crate::{AttributeType, ScalarType, Scratch, Value, ValueError, coerce_scalar, json};

/// The key of the visibility label.
pub const VISIBILITY: &str = "geomesa.feature.visibility";

/// Adds one entry to an object that is still open. A value of a type that GeoAvro's user data lacks is kept as text.
pub(crate) fn write_entry(key: &str, value: Value<'_>, out: &mut Vec<u8>) {
    out.push(if out.is_empty() { b'{' } else { b',' });
    json::write_string(key, out);
    out.push(b':');
    match value {
        Value::Null | Value::String(_) | Value::Boolean(_) | Value::Integer(_) => json::write_value(value, out),
        Value::Long(_) | Value::Float(_) | Value::Double(_) | Value::Bytes(_) => {
            out.push(b'{');
            json::write_string(value.type_name(), out);
            out.push(b':');
            json::write_value(value, out);
            out.push(b'}');
        }
        _ => json::write_value(coerce_scalar(value, ScalarType::String, &Scratch::default()).unwrap_or(value), out),
    }
}

/// The entries of a batch's user data column.
pub fn entries<'a>(object: &'a str, scratch: &'a Scratch) -> Result<&'a [(&'a str, Value<'a>)], ValueError> {
    let malformed = || ValueError::new(format_args!("the user data {} is malformed", quoted(object)));
    let object = json::check(object).ok().filter(|object| object.starts_with('{')).ok_or_else(malformed)?;
    scratch.collect(json::members(object).map(|(key, element)| {
        let (kind, element) = match element.as_bytes()[0] {
            b'{' => {
                let (name, element) = json::members(element).next().ok_or_else(malformed)?;
                (ScalarType::ALL.into_iter().find(|kind| name.is(kind.name())).ok_or_else(malformed)?, element)
            }
            b'"' => (ScalarType::String, element),
            b't' | b'f' => (ScalarType::Boolean, element),
            _ => (ScalarType::Integer, element),
        };
        Ok((key.text(scratch)?, json::read_value(element, AttributeType::Scalar(kind), scratch)?))
    }))
}
