//! From the binary encoding to the JSON one.

use geoingest_core::{Value, json};

use crate::Schema;
use crate::binary::{Cursor, Damage};
use crate::plain::node::{Node, stored, type_name};

/// The record is one that was just written, and so is within the limits.
pub(super) fn write(schema: &Schema, record: &[u8], out: &mut Vec<u8>) -> Result<(), Damage> {
    datum(&schema.nodes, schema.root, &mut Cursor { rest: record }, out)
}

fn datum(nodes: &[Node], node: usize, cursor: &mut Cursor<'_>, out: &mut Vec<u8>) -> Result<(), Damage> {
    let key = |name: &str, out: &mut Vec<u8>| {
        json::write_string(name, out);
        out.push(b':');
    };
    let bytes = |bytes: &[u8], out: &mut Vec<u8>| {
        out.push(b'"');
        for &byte in bytes {
            let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => out.push(byte),
                _ => out.extend([b'\\', b'u', b'0', b'0', digit(byte >> 4), digit(byte & 15)]),
            }
        }
        out.push(b'"');
    };
    match stored(nodes, node) {
        Node::Null | Node::Logical(..) | Node::Adapter(_) => json::write_value(Value::Null, out),
        Node::Boolean => json::write_value(Value::Boolean(cursor.boolean()?), out),
        Node::Int | Node::Long => json::write_value(Value::Long(cursor.long()?), out),
        Node::Float => json::write_value(Value::Float(f32::from_le_bytes(cursor.fixed()?)), out),
        Node::Double => json::write_double(f64::from_le_bytes(cursor.fixed()?), out),
        Node::String => json::write_string(&String::from_utf8_lossy(cursor.bytes()?), out),
        Node::Bytes => bytes(cursor.bytes()?, out),
        Node::Fixed(size, _) => bytes(cursor.take(*size)?, out),
        Node::Enum(own) => json::write_string(cursor.choice(&own.symbols)?, out),
        Node::Union(branches) => match *cursor.choice(branches)? {
            branch if matches!(nodes[branch], Node::Null) => json::write_value(Value::Null, out),
            branch => {
                out.push(b'{');
                key(type_name(nodes, branch), out);
                datum(nodes, branch, cursor, out)?;
                out.push(b'}');
            }
        },
        Node::Record(record) => {
            out.push(b'{');
            for (place, field) in record.fields.iter().enumerate() {
                out.extend((place > 0).then_some(b','));
                key(&field.name, out);
                datum(nodes, field.node, cursor, out)?;
            }
            out.push(b'}');
        }
        collection @ (Node::Array(item) | Node::Map(item)) => {
            let is_map = matches!(collection, Node::Map(_));
            out.push(if is_map { b'{' } else { b'[' });
            for place in 0..cursor.long()? {
                out.extend((place > 0).then_some(b','));
                if is_map {
                    key(&String::from_utf8_lossy(cursor.bytes()?), out);
                }
                datum(nodes, *item, cursor, out)?;
            }
            // The items are in one run, which a zero ends.
            if !matches!(out.last(), Some(b'{' | b'[')) {
                cursor.long()?;
            }
            out.push(if is_map { b'}' } else { b']' });
        }
    }
    Ok(())
}
