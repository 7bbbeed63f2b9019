//! Lists and maps, from JSON or from text such as `a,b` and `a->1,b->2`.

use geoingest_core::text::quoted;
use geoingest_core::{AttributeType, ScalarType, Scratch, Value, ValueError, json};

use super::{of_element, trimmed};

/// `item` reads each key and value. What is no collection is returned as it is.
pub(crate) fn read<'a>(
    value: Value<'a>,
    kind: AttributeType,
    item: impl Fn(Value<'a>, ScalarType) -> Result<Value<'a>, ValueError>,
    scratch: &'a Scratch,
) -> Result<Value<'a>, ValueError> {
    let value = match value {
        Value::String(text) if text.starts_with(['[', '{']) => json::check(text).map_or(value, Value::Json),
        _ => value,
    };
    let part = |text, kind| item(Value::String(trimmed(text)), kind);
    match (value, kind) {
        (Value::Json(array), AttributeType::List(kind)) if array.starts_with('[') => scratch
            .collect(json::items(array).map(|element| item(of_element(element, scratch)?, kind)))
            .map(Value::List),
        (Value::List(items), AttributeType::List(kind)) => {
            scratch.collect(items.iter().map(|value| item(*value, kind))).map(Value::List)
        }
        (Value::String(text), AttributeType::List(kind)) => {
            scratch.collect(text.split(',').map(|text| part(text, kind))).map(Value::List)
        }
        (Value::Json(object), AttributeType::Map(keys, values)) if object.starts_with('{') => {
            let entries = json::members(object).map(|(key, element)| {
                Ok((item(Value::String(key.text(scratch)?), keys)?, item(of_element(element, scratch)?, values)?))
            });
            scratch.collect(entries).map(Value::Map)
        }
        (Value::String(text), AttributeType::Map(keys, values)) => {
            let entries = text.split(',').map(|entry| match entry.split_once("->") {
                Some((key, value)) => Ok((part(key, keys)?, part(value, values)?)),
                None => Err(ValueError::new(format_args!("{} is not a map entry, as key->value is", quoted(entry)))),
            });
            scratch.collect(entries).map(Value::Map)
        }
        _ => Ok(value),
    }
}
