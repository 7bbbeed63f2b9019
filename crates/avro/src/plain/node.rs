//! The table that a schema is parsed into. The numbers in a node are places in the table, so a record can hold itself.

use geoingest_core::logical::{Decimal, Tick};
use serde_json::{Map, Value as Json};

use super::resolve::Adapter;
use super::usual::Usual;

pub(super) enum Node {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Bytes,
    String,
    Fixed(usize, Box<Name>),
    Enum(Box<Enum>),
    Array(usize),
    Map(usize),
    Union(Vec<usize>),
    Record(Box<Record>),
    Logical(Logical, usize),
    /// Reads what one schema wrote as another has it.
    Adapter(Box<Adapter>),
}

pub(super) struct Name {
    pub full: String,
    pub short: String,
    pub aliases: Vec<String>,
}

pub(super) struct Enum {
    pub name: Name,
    pub symbols: Vec<String>,
    /// What a symbol that it lacks is read as.
    pub default: Option<String>,
}

pub(super) struct Record {
    pub name: Name,
    pub fields: Vec<Field>,
    pub properties: Map<String, Json>,
}

pub(super) struct Field {
    pub name: String,
    pub node: usize,
    pub usual: Option<Usual>,
    pub aliases: Vec<String>,
    /// As JSON.
    pub default: Option<String>,
    /// The keys that Avro gives no meaning.
    pub properties: Map<String, Json>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Logical {
    Date,
    TimeOfDay(Tick),
    Timestamp { tick: Tick, is_local: bool },
    Duration,
    Uuid,
    Decimal(Decimal),
}

impl Field {
    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || self.aliases.iter().any(|alias| alias == name)
    }
}

impl Node {
    pub fn name(&self) -> Option<&Name> {
        match self {
            Self::Fixed(_, name) => Some(name),
            Self::Enum(own) => Some(&own.name),
            Self::Record(own) => Some(&own.name),
            _ => None,
        }
    }
}

/// The node without its logical type.
pub(super) fn stored(nodes: &[Node], place: usize) -> &Node {
    if let Node::Logical(_, inner) = nodes[place] { stored(nodes, inner) } else { &nodes[place] }
}

/// What the JSON encoding calls a branch of a union.
pub(super) fn type_name(nodes: &[Node], place: usize) -> &str {
    match stored(nodes, place) {
        Node::Null => "null",
        Node::Boolean => "boolean",
        Node::Int => "int",
        Node::Long => "long",
        Node::Float => "float",
        Node::Double => "double",
        Node::Bytes => "bytes",
        Node::String => "string",
        Node::Array(_) => "array",
        Node::Map(_) => "map",
        other => other.name().map_or("union", |name| &name.full),
    }
}

/// The one branch besides null, if it is such a union.
pub(super) fn without_null(nodes: &[Node], place: usize) -> usize {
    let Node::Union(branches) = &nodes[place] else { return place };
    let mut others = branches.iter().filter(|branch| !matches!(nodes[**branch], Node::Null));
    if let (Some(only), None) = (others.next(), others.next()) { *only } else { place }
}
