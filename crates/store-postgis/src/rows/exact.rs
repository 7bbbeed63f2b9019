//! The JSON object of a row's exact values. No object is nested in it, so that SQL can rename a key by replacing text.

use geoingest_core::{AttributeType, Geometry, ScalarType, Scratch, Value, ValueError, json};

/// The keys of the id and the label, which no attribute can have.
pub(super) const ID: &str = ":id";
pub(super) const LABEL: &str = ":visibility";

/// Adds a member to an object that is still open.
#[cold]
pub(super) fn write(key: &str, value: Value<'_>, object: &mut Vec<u8>) {
    object.push(if object.is_empty() { b'{' } else { b',' });
    json::write_string(key, object);
    object.push(b':');
    match value {
        Value::Geometry(geometry) => json::write_value(Value::Bytes(geometry.wkb()), object),
        Value::Map(_) => {
            let mut map = Vec::new();
            json::write_value(value, &mut map);
            json::write_string(&String::from_utf8_lossy(&map), object);
        }
        _ => json::write_value(value, object),
    }
}

pub(super) fn read<'a>(element: &'a str, kind: AttributeType, scratch: &'a Scratch) -> Result<Value<'a>, ValueError> {
    let written_as = match kind {
        AttributeType::Geometry(_) => AttributeType::Scalar(ScalarType::Bytes),
        AttributeType::Map(..) => AttributeType::Scalar(ScalarType::String),
        _ => return json::read_value(element, kind, scratch),
    };
    match json::read_value(element, written_as, scratch)? {
        Value::Bytes(wkb) => Geometry::from_wkb(wkb, scratch).map(Value::Geometry),
        Value::String(map) => json::read_value(json::check(map).map_err(ValueError::new)?, kind, scratch),
        null => Ok(null),
    }
}
