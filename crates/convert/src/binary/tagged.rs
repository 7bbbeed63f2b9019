//! A rejected row as JSON that keeps its types: `{"name":"Oslo","depth":{"Double":1.5},"at":{"Point":"POINT (1 2)"}}`.
//!
//! Null, text, booleans, Integers and lists are plain JSON. Any other value is wrapped in the name of its type.

use geoingest_core::json::{self, JsonString};
use geoingest_core::text::quoted;
use geoingest_core::{AttributeType, Geometry, GeometryType, RecordValue, ScalarType, Scratch, Value, ValueError};

type Members<'a> = &'a [(&'a str, Value<'a>)];

pub(super) fn write(columns: Members<'_>) -> String {
    let mut out = Vec::new();
    write_members(columns, &mut out);
    String::from_utf8_lossy(&out).into()
}

fn write_each<T>(items: &[T], [open, close]: [u8; 2], out: &mut Vec<u8>, write: impl Fn(&T, &mut Vec<u8>)) {
    out.push(open);
    for (index, item) in items.iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        write(item, out);
    }
    out.push(close);
}

fn write_members(members: Members<'_>, out: &mut Vec<u8>) {
    write_each(members, *b"{}", out, |(name, value), out| {
        json::write_string(name, out);
        out.push(b':');
        write_value(value, out);
    });
}

fn write_value(value: &Value<'_>, out: &mut Vec<u8>) {
    match *value {
        Value::Null | Value::String(_) | Value::Boolean(_) | Value::Integer(_) => {
            return json::write_value(*value, out);
        }
        Value::List(items) => return write_each(items, *b"[]", out, write_value),
        _ => {}
    }
    out.push(b'{');
    json::write_string(value.type_name(), out);
    out.push(b':');
    match *value {
        Value::Geometry(geometry) => json::write_string(&geometry.wkt(), out),
        Value::Record(record) => write_members(record.members, out),
        Value::Map(entries) => write_each(entries, *b"[]", out, |&(key, value), out| {
            write_each(&[key, value], *b"[]", out, write_value);
        }),
        scalar => json::write_value(scalar, out),
    }
    out.push(b'}');
}

pub(super) fn read<'a>(bytes: &'a [u8], scratch: &'a Scratch) -> Result<Members<'a>, ValueError> {
    let object = str::from_utf8(bytes).ok().and_then(|text| json::check(text).ok());
    read_members(object.ok_or_else(|| malformed(&String::from_utf8_lossy(bytes)))?, scratch)
}

fn malformed(element: &str) -> ValueError {
    ValueError::new(format_args!("{} is not as the rejects of a table spell it", quoted(element)))
}

fn read_members<'a>(object: &'a str, scratch: &'a Scratch) -> Result<Members<'a>, ValueError> {
    if !object.starts_with('{') {
        return Err(malformed(object));
    }
    scratch
        .collect(json::members(object).map(|(name, element)| Ok((name.text(scratch)?, read_value(element, scratch)?))))
}

fn read_value<'a>(element: &'a str, scratch: &'a Scratch) -> Result<Value<'a>, ValueError> {
    let scalar = |element, kind| json::read_value(element, AttributeType::Scalar(kind), scratch);
    let (tag, inner) = match element.bytes().next() {
        Some(b'{') => json::members(element).next().ok_or_else(|| malformed(element))?,
        Some(b'[') => {
            return scratch.collect(json::items(element).map(|item| read_value(item, scratch))).map(Value::List);
        }
        Some(b'"') => return scalar(element, ScalarType::String),
        Some(b't' | b'f') => return scalar(element, ScalarType::Boolean),
        _ => return scalar(element, ScalarType::Integer),
    };
    match tag.text(scratch)? {
        "record" => {
            Ok(Value::Record(scratch.arena.alloc(RecordValue { name: "", members: read_members(inner, scratch)? })))
        }
        "Map" if let Value::List(pairs) = read_value(inner, scratch)? => {
            let entry = |pair: &Value<'a>| {
                if let Value::List(&[key, value]) = *pair { Ok((key, value)) } else { Err(malformed(inner)) }
            };
            scratch.collect(pairs.iter().map(entry)).map(Value::Map)
        }
        tag if let Some(kind) = ScalarType::ALL.into_iter().find(|kind| kind.name() == tag) => scalar(inner, kind),
        tag if let Some(wkt) = GeometryType::named(tag).and(JsonString::of(inner)) => {
            Geometry::from_wkt(wkt.text(scratch)?, scratch).map(Value::Geometry)
        }
        _ => Err(malformed(element)),
    }
}
