//! GeoMesa's packed lists and maps: a count, a label for each element type, and the elements, all big-endian.

use crate::text::quoted;
use crate::{AttributeType, ScalarType, Scratch, Value, ValueError};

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
pub fn holds_null(value: Value<'_>) -> bool {
    match value {
        Value::List(items) => items.iter().any(Value::is_null),
        Value::Map(entries) => entries.iter().any(|(_, value)| value.is_null()),
        _ => false,
    }
}

pub fn write(value: Value<'_>, kind: AttributeType, out: &mut Vec<u8>) {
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
        _ => unreachable!("a packed collection cannot hold a {}", element.type_name()),
    }
}

/// Elements have the types that the labels give. A map's keys may repeat.
pub fn read<'a>(bytes: &'a [u8], is_map: bool, scratch: &'a Scratch) -> Result<Value<'a>, ValueError> {
    let mut rest = Rest(bytes);
    let value = match (i32::from_be_bytes(rest.fixed()?), is_map) {
        (..0, _) => Value::Null,
        (0, true) => Value::Map(&[]),
        (0, false) => Value::List(&[]),
        (count, true) => {
            let (key, value) = (rest.label()?, rest.label()?);
            Value::Map(
                scratch.collect((0..count).map(|_| Ok::<_, ValueError>((rest.element(key)?, rest.element(value)?))))?,
            )
        }
        (count, false) => {
            let item = rest.label()?;
            Value::List(scratch.collect((0..count).map(|_| rest.element(item)))?)
        }
    };
    if rest.0.is_empty() { Ok(value) } else { Err(ValueError::new("the collection has bytes after its end")) }
}

struct Rest<'a>(&'a [u8]);

impl<'a> Rest<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8], ValueError> {
        self.0.split_off(..length).ok_or_else(|| ValueError::new("the packed collection stops short"))
    }

    fn fixed<const N: usize>(&mut self) -> Result<[u8; N], ValueError> {
        Ok(self.take(N)?.as_chunks().0[0])
    }

    fn bytes(&mut self) -> Result<&'a [u8], ValueError> {
        let length = u32::from_be_bytes(self.fixed()?);
        self.take(length as usize)
    }

    fn text(&mut self) -> Result<&'a str, ValueError> {
        str::from_utf8(self.bytes()?).map_err(|_| ValueError::new("the text is not UTF-8"))
    }

    /// Older files have the name of the Java class.
    fn label(&mut self) -> Result<ScalarType, ValueError> {
        let found = self.text()?;
        let is_named =
            |kind: &ScalarType| [label(*kind), kind.name()].iter().any(|name| found.eq_ignore_ascii_case(name));
        ScalarType::ALL.into_iter().find(is_named).ok_or_else(|| {
            ValueError::new(format_args!("the collection has elements of the unknown type {}", quoted(found)))
        })
    }

    fn element(&mut self, kind: ScalarType) -> Result<Value<'a>, ValueError> {
        Ok(match kind {
            ScalarType::String => Value::String(self.text()?),
            ScalarType::Integer => Value::Integer(i32::from_be_bytes(self.fixed()?)),
            ScalarType::Long => Value::Long(i64::from_be_bytes(self.fixed()?)),
            ScalarType::Float => Value::Float(f32::from_be_bytes(self.fixed()?)),
            ScalarType::Double => Value::Double(f64::from_be_bytes(self.fixed()?)),
            ScalarType::Boolean => Value::Boolean(self.fixed()? != [0]),
            ScalarType::Uuid => Value::Uuid(self.fixed()?),
            ScalarType::Date => Value::Date(i64::from_be_bytes(self.fixed()?)),
            ScalarType::Bytes => Value::Bytes(self.bytes()?),
        })
    }
}
