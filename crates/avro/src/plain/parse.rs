//! From a schema's JSON to nodes. What Avro forbids but can still be read is only noted, since some writers do it.

use std::collections::{HashMap, HashSet};
use std::f64::consts::LOG10_2;

use geoingest_core::logical::{Decimal, Tick};
use geoingest_core::text::quoted;
use serde_json::{Map, Value as Json, json};

use super::node::{Enum, Field, Logical, Name, Node, Record, type_name, without_null};
use super::properties::counts_epoch_millis;
use super::usual::Usual;

#[derive(Default)]
pub(super) struct Parser {
    pub nodes: Vec<Node>,
    named: HashMap<String, usize>,
    /// The first breach of the specification.
    pub flaw: Option<String>,
}

/// A node's place, and its Parsing Canonical Form.
type Parsed = Result<(usize, Json), String>;

pub(crate) fn json_of(text: &str) -> Result<Json, String> {
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("the Avro schema is not JSON: {error}"))
}

impl Parser {
    /// Adds a whole schema to the table.
    pub fn schema(&mut self, json: &Json) -> Parsed {
        self.named.clear();
        self.node(json, "").map_err(|reason| format!("in the Avro schema, {reason}"))
    }

    fn add(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn node(&mut self, json: &Json, namespace: &str) -> Parsed {
        let (place, canonical) = match (json, json["type"].as_str()) {
            (Json::String(name), _) => self.by_name(name, namespace)?,
            (Json::Array(branches), _) => {
                let (places, forms): (Vec<_>, Vec<_>) =
                    branches.iter().map(|branch| self.node(branch, namespace)).collect::<Result<_, _>>()?;
                self.check_union(&places, &forms);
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
        let full = defined_name(json, namespace).ok_or_else(|| format!("a type of the kind {kind:?} has no name"))?;
        let (namespace, short) = full.rsplit_once('.').unwrap_or(("", &full));
        let lacks = |key| format!("the type {} lacks a proper {key:?}", quoted(&full));
        for part in full.split('.') {
            self.check_names([part]);
        }
        let name = || Name { full: full.clone(), short: short.into(), aliases: aliases(json) };
        // Until its fields are parsed, they find it here.
        let place = self.add(Node::Record(Box::new(Record { name: name(), fields: vec![], properties: Map::new() })));
        if self.named.insert(full.clone(), place).is_some() {
            self.flaw.get_or_insert_with(|| format!("the type {} is defined twice", quoted(&full)));
        }
        let (node, key, form) = match kind {
            "enum" => {
                let symbols: Vec<String> =
                    serde_json::from_value(json["symbols"].clone()).map_err(|_| lacks("symbols"))?;
                self.check_names(symbols.iter().map(String::as_str));
                let default = json["default"].as_str().map(Into::into);
                (Node::Enum(Box::new(Enum { name: name(), symbols, default })), "symbols", json["symbols"].clone())
            }
            "fixed" => {
                let size = serde_json::from_value(json["size"].clone()).map_err(|_| lacks("size"))?;
                (Node::Fixed(size, Box::new(name())), "size", size.into())
            }
            _ => {
                let (mut fields, mut forms) = (Vec::new(), Vec::new());
                for field in json["fields"].as_array().ok_or_else(|| lacks("fields"))? {
                    let name = field["name"].as_str().ok_or_else(|| lacks("fields"))?;
                    let (node, form) = self.node(&field["type"], namespace)?;
                    fields.push(self.field(name, node, field));
                    forms.push(json!({"name": name, "type": form}));
                }
                self.check_names(fields.iter().map(|field| field.name.as_str()));
                let properties = other_keys(json, &["type", "name", "namespace", "doc", "aliases", "fields"]);
                (Node::Record(Box::new(Record { name: name(), fields, properties })), "fields", forms.into())
            }
        };
        self.nodes[place] = node;
        let place = self.annotated(place, json);
        self.named.insert(full.clone(), place);
        Ok((place, json!({"name": full, "type": kind, key: form})))
    }

    fn field(&mut self, name: &str, node: usize, json: &Json) -> Field {
        let properties = other_keys(json, &["type", "name", "doc", "aliases", "default", "order"]);
        let value = without_null(&self.nodes, node);
        if counts_epoch_millis(&properties) && matches!(self.nodes[value], Node::Long) {
            self.nodes[value] =
                Node::Logical(Logical::Timestamp { tick: Tick::Millisecond, is_local: false }, self.add(Node::Long));
        }
        let default = json.get("default").map(Json::to_string);
        let usual = Usual::of(&self.nodes, node);
        Field { name: name.into(), node, usual, aliases: aliases(json), default, properties }
    }

    /// A logical type that is unknown, or does not suit its type, is ignored, as the specification asks.
    fn annotated(&mut self, place: usize, json: &Json) -> usize {
        let Some(name) = json["logicalType"].as_str() else { return place };
        let small = |key: &str| json.get(key).map_or(Some(0), |number| u8::try_from(number.as_u64()?).ok());
        let timestamp = |tick| Logical::Timestamp { tick, is_local: name.starts_with("local-") };
        let logical = match (name.trim_start_matches("local-"), &self.nodes[place]) {
            ("date", Node::Int) => Logical::Date,
            ("time-millis", Node::Int) => Logical::TimeOfDay(Tick::Millisecond),
            ("time-micros", Node::Long) => Logical::TimeOfDay(Tick::Microsecond),
            ("timestamp-millis", Node::Long) => timestamp(Tick::Millisecond),
            ("timestamp-micros", Node::Long) => timestamp(Tick::Microsecond),
            ("timestamp-nanos", Node::Long) => timestamp(Tick::Nanosecond),
            ("duration", Node::Fixed(12, _)) => Logical::Duration,
            ("uuid", Node::String | Node::Fixed(16, _)) => Logical::Uuid,
            ("decimal", Node::Bytes | Node::Fixed(..))
                if let Some((precision @ 1.., scale)) = small("precision").zip(small("scale"))
                    && scale <= precision =>
            {
                if let Node::Fixed(size, _) = self.nodes[place]
                    && u8::try_from(size)
                        .is_ok_and(|size| f64::from(precision) > (f64::from(size) * 8.0 - 1.0) * LOG10_2)
                {
                    self.flaw.get_or_insert_with(|| format!("a fixed of size {size} cannot hold {precision} digits"));
                }
                Logical::Decimal(Decimal { precision, scale })
            }
            ("decimal", _) => {
                let needs = "a decimal must be bytes or fixed, with a precision from 1 to 255 and no larger a scale, \
                             both without quotes";
                self.flaw.get_or_insert_with(|| needs.into());
                return place;
            }
            _ => return place,
        };
        self.add(Node::Logical(logical, place))
    }

    fn check_names<'n>(&mut self, names: impl IntoIterator<Item = &'n str>) {
        let mut seen = HashSet::new();
        let flaw = names.into_iter().find_map(|name| match name {
            _ if !is_legal_name(name) => {
                Some(format!("{} is not a name: use ASCII letters, digits and _", quoted(name)))
            }
            _ => (!seen.insert(name)).then(|| format!("the name {} is used twice", quoted(name))),
        });
        self.flaw = self.flaw.take().or(flaw);
    }

    fn check_union(&mut self, branches: &[usize], forms: &[Json]) {
        let mut seen = HashSet::new();
        let is_distinct = branches.iter().all(|branch| seen.insert(type_name(&self.nodes, *branch)));
        if !is_distinct || forms.iter().any(Json::is_array) {
            self.flaw.get_or_insert_with(|| "a union holds another union, or one type twice".into());
        }
    }
}

pub(super) fn is_legal_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn aliases(json: &Json) -> Vec<String> {
    json["aliases"].as_array().into_iter().flatten().filter_map(Json::as_str).map(Into::into).collect()
}

fn other_keys(json: &Json, known: &[&str]) -> Map<String, Json> {
    let members = json.as_object().into_iter().flatten();
    members.filter(|(key, _)| !known.contains(&key.as_str())).map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// The full name of a record, enum or fixed that is defined within `namespace`.
pub(crate) fn defined_name(json: &Json, namespace: &str) -> Option<String> {
    Some(full_name(json["name"].as_str()?, json["namespace"].as_str().unwrap_or(namespace)))
}

pub(crate) fn full_name(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() { name.into() } else { format!("{namespace}.{name}") }
}
