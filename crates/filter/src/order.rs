//! How values compare.

use std::cmp::Ordering;

use geoingest_core::Value;

/// `None` if either is null or NaN, or if the two have no common order. Numbers of any type compare exactly.
#[inline]
pub fn compare(left: Value<'_>, right: Value<'_>) -> Option<Ordering> {
    match (widened(left), widened(right)) {
        (Value::Long(left), Value::Long(right)) | (Value::Date(left), Value::Date(right)) => Some(left.cmp(&right)),
        (Value::Double(left), Value::Double(right)) => left.partial_cmp(&right),
        (Value::Long(whole), Value::Double(real)) => whole_with_real(whole, real),
        (Value::Double(real), Value::Long(whole)) => whole_with_real(whole, real).map(Ordering::reverse),
        (Value::String(left), Value::String(right)) => Some(text_order_key(left).cmp(text_order_key(right))),
        (Value::Boolean(left), Value::Boolean(right)) => Some(left.cmp(&right)),
        (Value::Uuid(left), Value::Uuid(right)) => Some(left.cmp(&right)),
        _ => None,
    }
}

/// An Integer as a Long, and a Float as a Double.
#[inline]
pub(crate) fn widened(value: Value<'_>) -> Value<'_> {
    match value {
        Value::Integer(number) => Value::Long(number.into()),
        Value::Float(number) => Value::Double(number.into()),
        other => other,
    }
}

#[inline]
#[expect(clippy::cast_precision_loss, clippy::cast_possible_truncation, reason = "a tie is settled in whole numbers")]
fn whole_with_real(whole: i64, real: f64) -> Option<Ordering> {
    Some((whole as f64).partial_cmp(&real)?.then_with(|| i128::from(whole).cmp(&(real as i128))))
}

/// Bytes that sort as Java sorts text: by UTF-16 unit, which puts U+E000 to U+FFFF last. None is 0xFF.
#[inline]
pub fn text_order_key(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().map(|byte| if matches!(byte, 0xEE | 0xEF) { byte + 8 } else { byte })
}
