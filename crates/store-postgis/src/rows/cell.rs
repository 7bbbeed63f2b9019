//! One value in the server's binary form: its length, or -1 for null, and then its bytes.

use geoingest_core::date::Civil;
use geoingest_core::{AttributeType, ScalarType, Scratch, Value, ValueError, json};
use tokio_postgres::types::Type;

use super::geometry;
use crate::sql::NUL_STAND_IN;

pub(super) const NULL: [u8; 4] = [0xff; 4];
/// The server counts microseconds from the start of 2000.
const EPOCH_MILLIS: i64 = 946_684_800_000;
/// From 4714 BC to AD 294276, in milliseconds since 1970. Infinity stands in for a time beyond these.
const TIMES: std::ops::Range<i64> = -210_866_803_200_000..9_224_318_016_000_000;

/// A time as it is stored, and so many microseconds later.
pub(crate) fn time_literal(millis: i64, micros: u32) -> String {
    if !TIMES.contains(&millis) {
        return format!("'{}infinity'::timestamptz", if millis < 0 { "-" } else { "" });
    }
    let Civil { year, month, day, hour, minute, second, milli } = Civil::at(millis);
    let (year, era) = if year > 0 { (year, "AD") } else { (1 - year, "BC") };
    format!("'{year:04}-{month:02}-{day:02} {hour}:{minute}:{second}.{milli:03}{micros:03}+00 {era}'::timestamptz")
}

/// A length that saturates makes its row too large, which is refused.
#[inline]
fn length(count: usize) -> [u8; 4] {
    i32::try_from(count).unwrap_or(i32::MAX).to_be_bytes()
}

#[inline]
fn write_fixed<const N: usize>(bytes: [u8; N], out: &mut Vec<u8>) {
    let mut cell = [0; 20];
    cell[..4].copy_from_slice(&length(N));
    cell[4..4 + N].copy_from_slice(&bytes);
    out.extend_from_slice(&cell[..4 + N]);
}

#[inline]
fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&length(bytes.len()));
    out.extend_from_slice(bytes);
}

#[inline]
fn write_with<T>(out: &mut Vec<u8>, content: impl FnOnce(&mut Vec<u8>) -> T) -> T {
    out.extend_from_slice(&NULL);
    let start = out.len();
    let outcome = content(out);
    let length = length(out.len() - start);
    out[start - 4..start].copy_from_slice(&length);
    outcome
}

/// Returns whether the cell is the very value, and not a stand-in.
#[inline]
pub(crate) fn write(value: Value<'_>, kind: AttributeType, out: &mut Vec<u8>) -> bool {
    match value {
        Value::Null => out.extend_from_slice(&NULL),
        Value::String(text) if text.contains('\0') => {
            write_bytes(text.replace('\0', NUL_STAND_IN).as_bytes(), out);
            return false;
        }
        Value::String(text) => write_bytes(text.as_bytes(), out),
        Value::Integer(number) => write_fixed(number.to_be_bytes(), out),
        Value::Long(number) => write_fixed(number.to_be_bytes(), out),
        Value::Float(number) => write_fixed(number.to_be_bytes(), out),
        Value::Double(number) => write_fixed(number.to_be_bytes(), out),
        Value::Boolean(truth) => write_fixed([truth.into()], out),
        Value::Uuid(bytes) => write_fixed(bytes, out),
        Value::Bytes(bytes) => write_bytes(bytes, out),
        Value::Date(millis) if TIMES.contains(&millis) => {
            write_fixed(((millis - EPOCH_MILLIS) * 1000).to_be_bytes(), out);
        }
        Value::Date(millis) => {
            let infinity = if millis < 0 { i64::MIN } else { i64::MAX };
            write_fixed(infinity.to_be_bytes(), out);
            return millis == infinity;
        }
        Value::Geometry(shape) => write_with(out, |out| geometry::write(shape, out)),
        Value::List(items) if let AttributeType::List(item) = kind => {
            return write_with(out, |out| write_array(items, item, out));
        }
        map => write_with(out, |out| json::write_value(map, out)),
    }
    true
}

fn write_array(items: &[Value<'_>], kind: ScalarType, out: &mut Vec<u8>) -> bool {
    let item_type = match kind {
        ScalarType::String => Type::TEXT,
        ScalarType::Integer => Type::INT4,
        ScalarType::Long => Type::INT8,
        ScalarType::Float => Type::FLOAT4,
        ScalarType::Double => Type::FLOAT8,
        ScalarType::Boolean => Type::BOOL,
        ScalarType::Uuid => Type::UUID,
        ScalarType::Date => Type::TIMESTAMPTZ,
        ScalarType::Bytes => Type::BYTEA,
    };
    let (dimensions, has_null) = (u32::from(!items.is_empty()), items.iter().any(Value::is_null).into());
    out.extend([dimensions, has_null, item_type.oid()].map(u32::to_be_bytes).as_flattened());
    if !items.is_empty() {
        out.extend([length(items.len()), 1_u32.to_be_bytes()].as_flattened());
    }
    items.iter().fold(true, |is_exact, item| write(*item, AttributeType::Scalar(kind), out) & is_exact)
}

#[cold]
fn malformed() -> ValueError {
    ValueError::new("the server sent a value that is not of the column's type")
}

/// Takes the next cell's bytes, which are `None` for null.
#[inline]
pub(super) fn take<'a>(rest: &mut &'a [u8]) -> Result<Option<&'a [u8]>, ValueError> {
    let (length, after) = rest.split_first_chunk().ok_or_else(malformed)?;
    *rest = after;
    let Ok(length) = usize::try_from(i32::from_be_bytes(*length)) else { return Ok(None) };
    rest.split_off(..length).map(Some).ok_or_else(malformed)
}

#[inline]
pub(super) fn text(bytes: &[u8]) -> Result<&str, ValueError> {
    str::from_utf8(bytes).map_err(|_| ValueError::new("the text is not UTF-8"))
}

#[inline]
fn fixed<const N: usize>(bytes: &[u8]) -> Result<[u8; N], ValueError> {
    bytes.try_into().map_err(|_| malformed())
}

#[inline]
pub(super) fn read<'a>(bytes: &'a [u8], kind: AttributeType, scratch: &'a Scratch) -> Result<Value<'a>, ValueError> {
    match kind {
        AttributeType::Scalar(kind) => read_scalar(bytes, kind),
        AttributeType::Geometry(kind) => geometry::read(bytes, kind, scratch).map(Value::Geometry),
        AttributeType::List(item) => read_array(bytes, item, scratch),
        AttributeType::Map(..) => json::read_value(json::check(text(bytes)?).map_err(ValueError::new)?, kind, scratch),
    }
}

#[inline]
fn read_scalar(bytes: &[u8], kind: ScalarType) -> Result<Value<'_>, ValueError> {
    Ok(match kind {
        ScalarType::String => Value::String(text(bytes)?),
        ScalarType::Integer => Value::Integer(i32::from_be_bytes(fixed(bytes)?)),
        ScalarType::Long => Value::Long(i64::from_be_bytes(fixed(bytes)?)),
        ScalarType::Float => Value::Float(f32::from_be_bytes(fixed(bytes)?)),
        ScalarType::Double => Value::Double(f64::from_be_bytes(fixed(bytes)?)),
        ScalarType::Boolean => Value::Boolean(fixed(bytes)? != [0]),
        ScalarType::Uuid => Value::Uuid(fixed(bytes)?),
        ScalarType::Bytes => Value::Bytes(bytes),
        ScalarType::Date => Value::Date(match i64::from_be_bytes(fixed(bytes)?) {
            infinity @ (i64::MIN | i64::MAX) => infinity,
            micros => micros.div_euclid(1000) + EPOCH_MILLIS,
        }),
    })
}

fn read_array<'a>(bytes: &'a [u8], kind: ScalarType, scratch: &'a Scratch) -> Result<Value<'a>, ValueError> {
    let mut rest = match bytes {
        [0, 0, 0, 0, ..] => &[],
        [0, 0, 0, 1, ..] => bytes.get(20..).ok_or_else(malformed)?,
        _ => return Err(ValueError::new("the array has several dimensions, and a List has one")),
    };
    let items = std::iter::from_fn(|| {
        (!rest.is_empty()).then(|| take(&mut rest)?.map_or(Ok(Value::Null), |item| read_scalar(item, kind)))
    });
    scratch.collect(items).map(Value::List)
}
