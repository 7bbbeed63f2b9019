//! Reading the usual field, a number or a string that may be nullable, without a walk through the schema's nodes.

use geoingest_core::Value;

use super::node::{Node, without_null};
use crate::binary::Cursor;
use crate::geoavro::text;

#[derive(Clone, Copy)]
pub(super) struct Usual {
    /// The byte that chooses the value's branch, if there is a union.
    branch: Option<u8>,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Int,
    Long,
    Float,
    Double,
    String,
}

impl Usual {
    pub fn of(nodes: &[Node], node: usize) -> Option<Self> {
        let inner = without_null(nodes, node);
        let kind = match nodes[inner] {
            Node::Int => Kind::Int,
            Node::Long => Kind::Long,
            Node::Float => Kind::Float,
            Node::Double => Kind::Double,
            Node::String => Kind::String,
            _ => return None,
        };
        Some(Self { branch: branch_byte(nodes, node)?, kind })
    }

    /// Returns the bytes after the value. `None` for a null or any fault, which are left to the full reader.
    #[expect(clippy::inline_always, reason = "so that the place in the bytes stays in registers")]
    #[inline(always)]
    pub fn read<'a>(self, bytes: &'a [u8], slot: &mut Value<'a>) -> Option<&'a [u8]> {
        let mut cursor = Cursor { rest: self.branch.map_or(Some(bytes), |branch| bytes.strip_prefix(&[branch]))? };
        match self.kind {
            Kind::Int => *slot = Value::Integer(cursor.short_long()?.try_into().ok()?),
            Kind::Long => *slot = Value::Long(cursor.short_long()?),
            Kind::Float => *slot = Value::Float(f32::from_le_bytes(cursor.fixed().ok()?)),
            Kind::Double => *slot = Value::Double(f64::from_le_bytes(cursor.fixed().ok()?)),
            Kind::String => *slot = Value::String(text(cursor.bytes().ok()?).ok()?),
        }
        Some(cursor.rest)
    }
}

/// The byte, if any, that comes before each value of a type that is at most nullable. `None` for a wider union.
#[expect(clippy::option_option, reason = "there need be no such byte")]
pub(super) fn branch_byte(nodes: &[Node], node: usize) -> Option<Option<u8>> {
    let Node::Union(branches) = &nodes[node] else { return Some(None) };
    let inner = without_null(nodes, node);
    branches.iter().zip([0, 2]).find(|(branch, _)| **branch == inner).map(|(_, byte)| Some(byte))
}
