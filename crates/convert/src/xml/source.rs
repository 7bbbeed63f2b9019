//! What a field takes from its path: GeoMesa's string value or, for `read-as`, `repeats` and `nested`, the data.

use std::collections::HashMap;

use geoingest_core::text::java_text;
use geoingest_core::xml::{Kind, XmlNode};
use geoingest_core::{Scratch, Value, ValueError};
use geoingest_xml::XPath;

pub(super) struct Source {
    pub path: XPath,
    pub take: Take,
}

#[derive(Clone, Copy)]
pub(super) enum Take {
    StringValue,
    /// Trimmed, and null if it is empty or nothing matches.
    Data {
        /// A list of all matches, and not the first.
        repeats: bool,
        /// An element's attributes and children, and not only its text.
        nested: bool,
    },
}

impl Source {
    #[inline]
    pub fn read<'a>(&self, record: XmlNode<'a>, scratch: &'a Scratch) -> Result<Value<'a>, ValueError> {
        let Take::Data { repeats, nested } = self.take else {
            return Ok(Value::String(self.path.string(record, &scratch.arena)));
        };
        let data = |node| {
            let value = if nested { structure(node, scratch)? } else { Value::String(text(node, scratch)) };
            Ok(if matches!(value, Value::String("")) { Value::Null } else { value })
        };
        if !repeats {
            return self.path.first(record, &scratch.arena).map_or(Ok(Value::Null), data);
        }
        let items = self.path.select(record, &scratch.arena).iter().map(|&index| data(XmlNode { index, ..record }));
        let items = scratch.collect(items.filter(|item| !matches!(item, Ok(Value::Null))))?;
        Ok(if items.is_empty() { Value::Null } else { Value::List(items) })
    }
}

#[inline]
pub(super) fn text<'a>(node: XmlNode<'a>, scratch: &'a Scratch) -> &'a str {
    node.text(&scratch.arena).trim_ascii()
}

/// Whether it has text of its own, other than blanks.
#[inline]
pub(super) fn has_text(element: XmlNode<'_>) -> bool {
    element.members().map(XmlNode::node).any(|node| node.kind == Kind::Text && !node.value.trim_ascii().is_empty())
}

/// A map with `@name` for an attribute, `#text` for text, and a list for children that share a name. Text with
/// elements in it stays XML, which alone can keep its order.
fn structure<'a>(element: XmlNode<'a>, scratch: &'a Scratch) -> Result<Value<'a>, ValueError> {
    let mut members: Vec<(&str, Vec<Value<'_>>)> = Vec::new();
    let (mut places, has_text) = (HashMap::new(), has_text(element));
    for member in element.members() {
        let node = member.node();
        let (key, value) = match node.kind {
            Kind::Attribute => {
                (bumpalo::format!(in &scratch.arena, "@{}", node.name).into_bump_str(), Value::String(node.value))
            }
            Kind::Element if has_text => return Ok(Value::String(java_text(Value::Xml(element), scratch))),
            Kind::Element => (node.name, structure(member, scratch)?),
            _ => continue,
        };
        let place = *places.entry(key).or_insert(members.len());
        members.extend((place == members.len()).then(|| (key, Vec::new())));
        members[place].1.push(value);
    }
    if members.is_empty() {
        return Ok(Value::String(text(element, scratch)));
    }
    members.extend(has_text.then(|| ("#text", vec![Value::String(text(element, scratch))])));
    let entries = members.into_iter().map(|(key, values)| match values[..] {
        [only] => Ok((Value::String(key), only)),
        _ => Ok((Value::String(key), Value::List(scratch.arena.alloc_slice_copy(&values)))),
    });
    scratch.collect(entries).map(Value::Map)
}
