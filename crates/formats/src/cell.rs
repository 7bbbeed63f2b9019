//! Values as text, for formats that have no type for them.

use std::fmt;

use geoingest_core::text::write_java_text;
use geoingest_core::{Value, date, json};

/// Numbers are as Java prints them. Dates, UUIDs and bytes are as in JSON, less the quotes.
#[inline]
pub(crate) fn write_scalar(value: Value<'_>, out: &mut Vec<u8>) -> fmt::Result {
    if !matches!(value, Value::Date(_) | Value::Uuid(_) | Value::Bytes(_)) {
        return write_java_text(value, &mut Text(out));
    }
    let start = out.len();
    json::write_value(value, out);
    if out.pop_if(|last| *last == b'"').is_some() {
        out.remove(start);
    }
    Ok(())
}

/// Dates are ISO text in any year, geometries are WKT, and lists and maps are JSON.
#[inline]
pub(crate) fn write_text(value: Value<'_>, out: &mut Vec<u8>) {
    match value {
        Value::String(text) => out.extend_from_slice(text.as_bytes()),
        Value::Double(number) if number.is_finite() => json::write_double(number, out),
        Value::Float(number) if number.is_finite() => json::write_value(value, out),
        Value::Integer(_) | Value::Long(_) | Value::List(_) | Value::Map(_) => json::write_value(value, out),
        Value::Date(millis) => match date::iso_bytes(millis) {
            Some(text) => out.extend_from_slice(&text),
            None => out.extend_from_slice(date::iso(millis).as_bytes()),
        },
        // Writing to memory cannot fail.
        Value::Geometry(geometry) => _ = geometry.write_wkt(&mut Text(out)),
        _ => _ = write_scalar(value, out),
    }
}

/// For a format whose readers parse the text as a date.
#[inline]
pub(crate) fn four_digit_date(millis: i64) -> Result<[u8; 24], String> {
    date::iso_bytes(millis).ok_or_else(|| format!("{} is outside the format's years, 0 to 9999", date::iso(millis)))
}

pub(crate) struct Text<'a>(pub &'a mut Vec<u8>);

impl fmt::Write for Text<'_> {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.extend_from_slice(text.as_bytes());
        Ok(())
    }
}
