//! What functions ask of their arguments, and the row error when one is something else.

use geoingest_core::number::parse_double;
use geoingest_core::text::describe;
use geoingest_core::{Value, ValueError};

use crate::failure::failure;

#[cold]
pub(crate) fn is_not(value: Value<'_>, wanted: &str) -> ValueError {
    failure!("{} is not {wanted}", describe(value))
}

#[inline]
pub(crate) fn string(value: Value<'_>) -> Result<&str, ValueError> {
    if let Value::String(text) = value { Ok(text) } else { Err(is_not(value, "a String")) }
}

#[inline]
pub(crate) fn date(value: Value<'_>) -> Result<i64, ValueError> {
    if let Value::Date(millis) = value { Ok(millis) } else { Err(is_not(value, "a Date")) }
}

/// Whether a JSON element is a number.
#[inline]
pub(crate) fn spells_number(element: &str) -> bool {
    matches!(element.as_bytes().first(), Some(b'-' | b'0'..=b'9' | b'N' | b'I'))
}

#[inline]
pub(crate) fn is_number(value: Value<'_>) -> bool {
    match value {
        Value::Integer(_) | Value::Long(_) | Value::Float(_) | Value::Double(_) => true,
        Value::Json(element) => spells_number(element),
        _ => false,
    }
}

#[inline]
#[expect(clippy::cast_precision_loss, reason = "the expression asks for a Double")]
pub(crate) fn as_double(value: Value<'_>) -> Option<f64> {
    match value {
        Value::Double(number) => Some(number),
        Value::Float(number) => Some(number.into()),
        Value::Integer(number) => Some(number.into()),
        Value::Long(number) => Some(number as f64),
        Value::Json(element) => parse_double(element),
        _ => None,
    }
}

/// A number of any type. Text is not one, whatever it spells.
#[inline]
pub(crate) fn number(value: Value<'_>) -> Result<f64, ValueError> {
    as_double(value).ok_or_else(|| not_a_number(value, "double"))
}

#[cold]
pub(crate) fn not_a_number(value: Value<'_>, cast: &str) -> ValueError {
    match value {
        Value::String(_) => failure!("{} is text, not a number; cast it with ::{cast}", describe(value)),
        _ => is_not(value, "a number"),
    }
}

#[inline]
pub(crate) fn list(value: Value<'_>) -> Result<&[Value<'_>], ValueError> {
    if let Value::List(items) = value { Ok(items) } else { Err(is_not(value, "a List")) }
}

#[inline]
pub(crate) fn optional_string(value: Value<'_>) -> Result<Option<&str>, ValueError> {
    if value.is_null() { Ok(None) } else { string(value).map(Some) }
}

#[inline]
pub(crate) fn bytes(value: Value<'_>) -> Result<&[u8], ValueError> {
    if let Value::Bytes(bytes) = value { Ok(bytes) } else { Err(is_not(value, "Bytes")) }
}

#[inline]
pub(crate) fn integer(value: Value<'_>) -> Result<i32, ValueError> {
    match value {
        Value::Integer(number) => Ok(number),
        Value::Json(digits) if let Ok(number) = digits.parse() => Ok(number),
        Value::String(_) => Err(not_a_number(value, "int")),
        _ => Err(is_not(value, "an Integer")),
    }
}
