//! Fitting a value to its attribute's type. Where GeoMesa would store null or a changed value, the row is rejected.

use std::collections::HashSet;

use crate::number::{java_trim, parse_double, parse_float, parse_long};
use crate::text::{describe, java_text};
use crate::{AttributeType, Geometry, GeometryType, ScalarType, Scratch, Value, ValueError, date};

/// The value as the attribute stores it. Blank text is null in any attribute but a String.
/// A geometry must also lie on the globe.
#[inline]
pub fn coerce<'a>(value: Value<'a>, kind: AttributeType, scratch: &'a Scratch) -> Result<Value<'a>, ValueError> {
    match kind {
        AttributeType::Scalar(kind) => coerce_scalar(value, kind, scratch),
        AttributeType::Geometry(kind) => coerce_geometry(value, kind, scratch),
        _ => coerce_collection(value, kind, scratch),
    }
}

#[inline]
pub fn coerce_scalar<'a>(value: Value<'a>, kind: ScalarType, scratch: &'a Scratch) -> Result<Value<'a>, ValueError> {
    match (value, kind) {
        (Value::Null, _)
        | (Value::String(_), ScalarType::String)
        | (Value::Integer(_), ScalarType::Integer)
        | (Value::Long(_), ScalarType::Long)
        | (Value::Float(_), ScalarType::Float)
        | (Value::Double(_), ScalarType::Double)
        | (Value::Boolean(_), ScalarType::Boolean)
        | (Value::Uuid(_), ScalarType::Uuid)
        | (Value::Date(_), ScalarType::Date)
        | (Value::Bytes(_), ScalarType::Bytes) => Ok(value),
        _ => change_type(value, kind, scratch).ok_or_else(|| misfit(value, AttributeType::Scalar(kind))),
    }
}

fn misfit(value: Value<'_>, kind: AttributeType) -> ValueError {
    ValueError::new(format_args!("{} does not fit the type {kind}", describe(value)))
}

fn is_blank(value: Value<'_>) -> bool {
    value.is_null() || matches!(value, Value::String(text) if java_trim(text).is_empty())
}

fn change_type<'a>(value: Value<'a>, kind: ScalarType, scratch: &'a Scratch) -> Option<Value<'a>> {
    use ScalarType::{Boolean, Date, Double, Float, Integer, Long, String};
    match (value, kind) {
        (Value::Bytes(_), _) => None,
        (Value::Date(millis), String) => Some(Value::String(scratch.arena.alloc_str(&date::iso(millis)))),
        (Value::Geometry(geometry), String) => Some(Value::String(scratch.arena.alloc_str(&geometry.wkt()))),
        (_, String) => Some(Value::String(java_text(value, scratch))),
        (Value::String(text) | Value::Json(text), _) => from_text(java_trim(text), kind, scratch),
        (Value::Date(millis), Long) => Some(Value::Long(millis)),
        (Value::Long(millis), Date) => Some(Value::Date(millis)),
        (Value::Integer(number), Long) => Some(Value::Long(number.into())),
        (Value::Integer(number), Double) => Some(Value::Double(number.into())),
        (Value::Long(number), Integer) => number.try_into().ok().map(Value::Integer),
        (Value::Float(number), Integer | Long) => whole(number.into(), kind),
        (Value::Double(number), Integer | Long) => whole(number, kind),
        // Through the decimal text, so that the Float 0.1 becomes the Double 0.1 as it does in GeoMesa.
        (Value::Integer(_) | Value::Long(_) | Value::Float(_) | Value::Double(_), Float | Double | Boolean) => {
            from_text(java_text(value, scratch), kind, scratch)
        }
        _ => None,
    }
}

#[expect(clippy::cast_possible_truncation, reason = "the number is whole and in range")]
fn whole(number: f64, kind: ScalarType) -> Option<Value<'static>> {
    // Past 2^53 a Double no longer says which integer was meant.
    (number.fract() == 0.0 && number.abs() <= 2_f64.powi(53)).then(|| integer(number as i64, kind))?
}

fn integer(number: i64, kind: ScalarType) -> Option<Value<'static>> {
    if kind == ScalarType::Long { Some(Value::Long(number)) } else { number.try_into().ok().map(Value::Integer) }
}

fn from_text<'a>(text: &'a str, kind: ScalarType, scratch: &'a Scratch) -> Option<Value<'a>> {
    let is_any = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    match kind {
        _ if text.is_empty() => Some(Value::Null),
        ScalarType::String => Some(Value::String(text)),
        ScalarType::Integer | ScalarType::Long => {
            let without_zero_fraction = || text.trim_end_matches('0').strip_suffix('.');
            integer(parse_long(text).or_else(|| parse_long(without_zero_fraction()?))?, kind)
        }
        ScalarType::Float => parse_float(text).filter(|n| says_the_same(text, *n, 16e6)).map(Value::Float),
        ScalarType::Double => parse_double(text).filter(|n| says_the_same(text, *n, 9e15)).map(Value::Double),
        ScalarType::Boolean if is_any(["true", "yes", "y", "on", "1"]) => Some(Value::Boolean(true)),
        ScalarType::Boolean if is_any(["false", "no", "n", "off", "0"]) => Some(Value::Boolean(false)),
        ScalarType::Uuid => parse_uuid(text).map(Value::Uuid),
        ScalarType::Date => date::parse_iso(text, scratch).map(Value::Date),
        ScalarType::Boolean | ScalarType::Bytes => None,
    }
}

/// A decimal may round to the nearest float. It may not overflow or vanish, and an integer may not change.
fn says_the_same<F: Into<f64> + ToString + Copy>(text: &str, number: F, exact_below: f64) -> bool {
    let magnitude = number.into().abs();
    if magnitude == 0.0 {
        return !text.bytes().take_while(|b| !b.eq_ignore_ascii_case(&b'e')).any(|b| matches!(b, b'1'..=b'9'));
    }
    if magnitude < exact_below || magnitude.is_nan() {
        return true;
    }
    let digits = text.trim_start_matches(['+', '-', '0']);
    if magnitude.is_infinite() {
        return digits == "Infinity";
    }
    !digits.bytes().all(|b| b.is_ascii_digit())
        || digits == number.to_string().trim_start_matches('-')
        || digits == format!("{magnitude:.0}")
}

/// Five groups of hex digits. Java pads short groups, so `1-2-3-4-5` is a UUID.
pub fn parse_uuid(text: &str) -> Option<[u8; 16]> {
    let mut groups = text.split('-');
    let mut bits = 0_u128;
    for width in [8, 4, 4, 4, 12] {
        let group = groups.next().filter(|group| group.len() <= width && !group.starts_with('+'))?;
        bits = bits << (4 * width) | u128::from(u64::from_str_radix(group, 16).ok()?);
    }
    groups.next().is_none().then(|| bits.to_be_bytes())
}

fn coerce_geometry<'a>(value: Value<'a>, kind: GeometryType, scratch: &'a Scratch) -> Result<Value<'a>, ValueError> {
    let geometry = match value {
        Value::Geometry(geometry) => geometry,
        _ if is_blank(value) => return Ok(Value::Null),
        Value::String(text) => Geometry::from_wkt(text, scratch)?,
        Value::Bytes(bytes) => Geometry::from_wkb(bytes, scratch)?,
        Value::Json(element) => Geometry::from_geojson(element, scratch)?,
        _ => return Err(misfit(value, AttributeType::Geometry(kind))),
    };
    geometry.check_on_globe()?;
    let fitted = geometry.as_kind(kind, scratch);
    fitted.map(Value::Geometry).ok_or_else(|| misfit(Value::Geometry(geometry), AttributeType::Geometry(kind)))
}

fn coerce_collection<'a>(value: Value<'a>, kind: AttributeType, scratch: &'a Scratch) -> Result<Value<'a>, ValueError> {
    match (value, kind) {
        _ if is_blank(value) => Ok(Value::Null),
        (Value::List(items), AttributeType::List(item_kind)) => {
            scratch.collect(items.iter().map(|item| coerce_scalar(*item, item_kind, scratch))).map(Value::List)
        }
        (Value::Map(entries), AttributeType::Map(key_kind, value_kind)) => {
            let fitted =
                scratch.collect(entries.iter().map(|(key, value)| match coerce_scalar(*key, key_kind, scratch)? {
                    Value::Null => Err(ValueError::new("a map cannot have a null key")),
                    key => Ok((key, coerce_scalar(*value, value_kind, scratch)?)),
                }))?;
            let mut changed_keys = HashSet::new();
            let merges_keys = fitted.iter().zip(entries).any(|(after, before)| after.0 != before.0)
                && !fitted.iter().all(|(key, _)| changed_keys.insert(format!("{key:?}")));
            if merges_keys { Err(misfit(value, kind)) } else { Ok(Value::Map(fitted)) }
        }
        _ => Err(misfit(value, kind)),
    }
}
