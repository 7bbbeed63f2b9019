//! Lists and maps before version 6: a count, a label for each element type, and the elements, all big-endian.

use geoingest_core::text::quoted;
use geoingest_core::{AttributeType, ScalarType, Scratch, Value, ValueError};

use super::record::{check_distinct_keys, text};
use crate::binary::{Cursor, Damage};

fn label(kind: ScalarType) -> &'static str {
    match kind {
        ScalarType::String => "string",
        ScalarType::Integer => "int",
        ScalarType::Long => "long",
        ScalarType::Float => "float",
        ScalarType::Double => "double",
        ScalarType::Boolean => "boolean",
        ScalarType::Uuid => "uuid",
        ScalarType::Date => "date",
        ScalarType::Bytes => "byte[]",
    }
}

/// Whether the value is a collection with a null in it, which this form cannot hold.
pub(super) fn holds_null(value: Value<'_>) -> bool {
    match value {
        Value::List(items) => items.iter().any(Value::is_null),
        Value::Map(entries) => entries.iter().any(|(_, value)| value.is_null()),
        _ => false,
    }
}

pub(super) fn write(value: Value<'_>, kind: AttributeType, out: &mut Vec<u8>) {
    let mut head = |count, kinds: &[ScalarType]| {
        write_count(count, out);
        for kind in kinds.iter().filter(|_| count > 0) {
            write_element(Value::String(label(*kind)), out);
        }
    };
    match (value, kind) {
        (Value::List(items), AttributeType::List(item)) => {
            head(items.len(), &[item]);
            for item in items {
                write_element(*item, out);
            }
        }
        (Value::Map(entries), AttributeType::Map(key, value)) => {
            head(entries.len(), &[key, value]);
            for (key, value) in entries {
                write_element(*key, out);
                write_element(*value, out);
            }
        }
        _ => unreachable!("a {} is in a column of the type {kind}", value.type_name()),
    }
}

fn write_count(count: usize, out: &mut Vec<u8>) {
    // Arrow's offsets are no wider.
    out.extend(i32::try_from(count).unwrap_or(i32::MAX).to_be_bytes());
}

fn write_element(element: Value<'_>, out: &mut Vec<u8>) {
    match element {
        Value::String(text) => write_element(Value::Bytes(text.as_bytes()), out),
        Value::Bytes(bytes) => {
            write_count(bytes.len(), out);
            out.extend_from_slice(bytes);
        }
        Value::Integer(number) => out.extend(number.to_be_bytes()),
        Value::Long(number) | Value::Date(number) => out.extend(number.to_be_bytes()),
        Value::Float(number) => out.extend(number.to_be_bytes()),
        Value::Double(number) => out.extend(number.to_be_bytes()),
        Value::Boolean(truth) => out.push(truth.into()),
        Value::Uuid(bytes) => out.extend(bytes),
        _ => unreachable!("an opaque collection cannot hold a {}", element.type_name()),
    }
}

/// The bytes around the collection say where it ends, so damage inside costs only its record.
impl From<Damage> for ValueError {
    fn from(damage: Damage) -> Self {
        Self::new(format_args!("the collection is malformed: {damage}"))
    }
}

/// Elements have the types that the labels give, which need not be the attribute's.
pub(super) fn read<'a>(bytes: &'a [u8], kind: AttributeType, scratch: &'a Scratch) -> Result<Value<'a>, ValueError> {
    let cursor = &mut Cursor { rest: bytes };
    let value = match (i32::from_be_bytes(cursor.fixed()?), kind) {
        (..0, _) => Value::Null,
        (0, AttributeType::Map(..)) => Value::Map(&[]),
        (0, _) => Value::List(&[]),
        (count, AttributeType::Map(..)) => {
            let (key, value) = (read_label(cursor)?, read_label(cursor)?);
            let entry = |_| Ok::<_, ValueError>((read_element(cursor, key)?, read_element(cursor, value)?));
            check_distinct_keys(scratch.collect((0..count).map(entry))?, scratch)?
        }
        (count, _) => {
            let item = read_label(cursor)?;
            Value::List(scratch.collect((0..count).map(|_| read_element(cursor, item)))?)
        }
    };
    if cursor.rest.is_empty() { Ok(value) } else { Err(ValueError::new("the collection has bytes after its end")) }
}

fn read_bytes<'a>(cursor: &mut Cursor<'a>) -> Result<&'a [u8], Damage> {
    let length = i32::from_be_bytes(cursor.fixed()?).try_into().map_err(|_| Damage::NegativeLength)?;
    cursor.take(length)
}

/// Older files have the name of the Java class.
fn read_label(cursor: &mut Cursor<'_>) -> Result<ScalarType, ValueError> {
    let found = text(read_bytes(cursor)?)?;
    let is_named =
        |kind: &ScalarType| found.eq_ignore_ascii_case(label(*kind)) || found.eq_ignore_ascii_case(kind.name());
    let kind = ScalarType::ALL.into_iter().find(is_named);
    kind.ok_or_else(|| {
        ValueError::new(format_args!("the collection has elements of the unknown type {}", quoted(found)))
    })
}

fn read_element<'a>(cursor: &mut Cursor<'a>, kind: ScalarType) -> Result<Value<'a>, ValueError> {
    Ok(match kind {
        ScalarType::String => Value::String(text(read_bytes(cursor)?)?),
        ScalarType::Integer => Value::Integer(i32::from_be_bytes(cursor.fixed()?)),
        ScalarType::Long => Value::Long(i64::from_be_bytes(cursor.fixed()?)),
        ScalarType::Float => Value::Float(f32::from_be_bytes(cursor.fixed()?)),
        ScalarType::Double => Value::Double(f64::from_be_bytes(cursor.fixed()?)),
        ScalarType::Boolean => Value::Boolean(cursor.boolean()?),
        ScalarType::Uuid => Value::Uuid(cursor.fixed()?),
        ScalarType::Date => Value::Date(i64::from_be_bytes(cursor.fixed()?)),
        ScalarType::Bytes => Value::Bytes(read_bytes(cursor)?),
    })
}
