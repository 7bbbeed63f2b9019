//! A schema, parsed into a table of nodes. Names are not checked, because writers use some that Avro forbids.

use std::collections::HashMap;

use geoingest_core::logical::{Decimal, Tick};
use geoingest_core::text::quoted;
use serde_json::{Value as Json, json};

/// Whether timestamps, decimals and the like are decoded, or left as the numbers and bytes that they are stored as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogicalTypes {
    Raw,
    Decoded,
}

pub struct Schema {
    pub(super) nodes: Vec<Node>,
    pub(super) root: usize,
    fingerprint: u64,
}

/// The numbers in it are places in the table, so a record can hold itself.
pub(super) enum Node {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Bytes,
    String,
    Fixed(usize),
    Enum(Vec<String>),
    Array(usize),
    Map(usize),
    Union(Vec<usize>),
    Record { name: String, fields: Vec<(String, usize)> },
    Logical(Logical, usize),
}

#[derive(Clone, Copy)]
pub(super) enum Logical {
    Date,
    TimeOfDay(Tick),
    Timestamp(Tick),
    Uuid,
    Decimal(Decimal),
}

impl Schema {
    pub fn parse(text: &str, logical_types: LogicalTypes) -> Result<Self, String> {
        let json = serde_json::from_str(text).map_err(|error| format!("the Avro schema is not JSON: {error}"))?;
        let mut parser = Parser { nodes: Vec::new(), named: HashMap::new(), logical_types };
        let (root, canonical) = parser.node(&json, "").map_err(|reason| format!("in the Avro schema, {reason}"))?;
        Ok(Self { nodes: parser.nodes, root, fingerprint: rabin(canonical.to_string().as_bytes()) })
    }

    /// What a single-object message names its schema by.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }
}

fn rabin(bytes: &[u8]) -> u64 {
    const EMPTY: u64 = 0xc15d_213a_a4d7_a795;
    bytes.iter().fold(EMPTY, |hash, byte| {
        (0..8).fold(hash ^ u64::from(*byte), |hash, _| hash >> 1 ^ (EMPTY & (hash & 1).wrapping_neg()))
    })
}

struct Parser {
    nodes: Vec<Node>,
    named: HashMap<String, usize>,
    logical_types: LogicalTypes,
}

/// A node's place, and its Parsing Canonical Form.
type Parsed = Result<(usize, Json), String>;

impl Parser {
    fn add(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn node(&mut self, json: &Json, namespace: &str) -> Parsed {
        let (place, canonical) = match (json, json["type"].as_str()) {
            (Json::String(name), _) => self.by_name(name, namespace)?,
            (Json::Array(branches), _) => {
                let (places, forms): (_, Vec<_>) =
                    branches.iter().map(|branch| self.node(branch, namespace)).collect::<Result<_, _>>()?;
                (self.add(Node::Union(places)), forms.into())
            }
            (_, Some("array")) => {
                let (items, form) = self.node(&json["items"], namespace)?;
                (self.add(Node::Array(items)), json!({"type": "array", "items": form}))
            }
            (_, Some("map")) => {
                let (values, form) = self.node(&json["values"], namespace)?;
                (self.add(Node::Map(values)), json!({"type": "map", "values": form}))
            }
            (_, Some(kind @ ("record" | "error" | "enum" | "fixed"))) => return self.define(kind, json, namespace),
            (Json::Object(object), _) if let Some(inner) = object.get("type") => self.node(inner, namespace)?,
            _ => return Err(format!("{} is not a type", quoted(&json.to_string()))),
        };
        Ok((self.annotated(place, json), canonical))
    }

    fn by_name(&mut self, name: &str, namespace: &str) -> Parsed {
        let primitive = match name {
            "null" => Node::Null,
            "boolean" => Node::Boolean,
            "int" => Node::Int,
            "long" => Node::Long,
            "float" => Node::Float,
            "double" => Node::Double,
            "bytes" => Node::Bytes,
            "string" => Node::String,
            _ => {
                let found = self.named.get_key_value(&full_name(name, namespace)).or(self.named.get_key_value(name));
                let (name, place) = found.ok_or_else(|| format!("the type {} is not defined", quoted(name)))?;
                return Ok((*place, name.as_str().into()));
            }
        };
        Ok((self.add(primitive), name.into()))
    }

    fn define(&mut self, kind: &str, json: &Json, namespace: &str) -> Parsed {
        let name = json["name"].as_str().ok_or_else(|| format!("a type of the kind {kind:?} has no name"))?;
        let name = full_name(name, json["namespace"].as_str().unwrap_or(namespace));
        let (namespace, short_name) = name.rsplit_once('.').unwrap_or(("", &name));
        let lacks = |key| format!("the type {} lacks a proper {key:?}", quoted(&name));
        let place = self.add(Node::Null);
        self.named.insert(name.clone(), place);
        let (node, key, form) = match kind {
            "enum" => {
                let symbols = serde_json::from_value(json["symbols"].clone()).map_err(|_| lacks("symbols"))?;
                (Node::Enum(symbols), "symbols", json["symbols"].clone())
            }
            "fixed" => {
                let size = serde_json::from_value(json["size"].clone()).map_err(|_| lacks("size"))?;
                (Node::Fixed(size), "size", size.into())
            }
            _ => {
                let (mut fields, mut forms) = (Vec::new(), Vec::new());
                for field in json["fields"].as_array().ok_or_else(|| lacks("fields"))? {
                    let name = field["name"].as_str().ok_or_else(|| lacks("fields"))?;
                    let (place, form) = self.node(&field["type"], namespace)?;
                    fields.push((name.into(), place));
                    forms.push(json!({"name": name, "type": form}));
                }
                (Node::Record { name: short_name.into(), fields }, "fields", forms.into())
            }
        };
        self.nodes[place] = node;
        let place = self.annotated(place, json);
        self.named.insert(name.clone(), place);
        Ok((place, json!({"name": name, "type": kind, key: form})))
    }

    /// A logical type that is unknown, or does not suit its type, is ignored, as the specification asks.
    fn annotated(&mut self, place: usize, json: &Json) -> usize {
        let Some(name) = json["logicalType"].as_str().filter(|_| self.logical_types == LogicalTypes::Decoded) else {
            return place;
        };
        let small = |key: &str| u8::try_from(json[key].as_u64().unwrap_or_default()).ok();
        let logical = match (name.trim_start_matches("local-"), &self.nodes[place]) {
            ("date", Node::Int) => Logical::Date,
            ("time-millis", Node::Int) => Logical::TimeOfDay(Tick::Millisecond),
            ("time-micros", Node::Long) => Logical::TimeOfDay(Tick::Microsecond),
            ("timestamp-millis", Node::Long) => Logical::Timestamp(Tick::Millisecond),
            ("timestamp-micros", Node::Long) => Logical::Timestamp(Tick::Microsecond),
            ("timestamp-nanos", Node::Long) => Logical::Timestamp(Tick::Nanosecond),
            ("uuid", Node::String | Node::Fixed(16)) => Logical::Uuid,
            ("decimal", Node::Bytes | Node::Fixed(_))
                if let Some((precision @ 1.., scale)) = small("precision").zip(small("scale")) =>
            {
                Logical::Decimal(Decimal { precision, scale })
            }
            _ => return place,
        };
        self.add(Node::Logical(logical, place))
    }
}

fn full_name(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() { name.into() } else { format!("{namespace}.{name}") }
}
