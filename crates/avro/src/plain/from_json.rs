//! From Avro's JSON encoding, in which defaults are written too, to the binary one.

use std::borrow::Cow;
use std::collections::HashMap;

use geoingest_core::json::{self, JsonString};
use geoingest_core::number::{parse_double, parse_float};
use geoingest_core::text::quoted;
use geoingest_core::{RowError, Scratch, limits};

use super::node::{Field, Logical, Node, Record, stored, type_name, without_null};
use super::schema::Schema;
use crate::binary::{write_bytes, write_length, write_long};

impl Schema {
    /// Adds the binary form of one datum that is written as JSON.
    pub fn binary_of_json(&self, text: &[u8], scratch: &Scratch, out: &mut Vec<u8>) -> Result<(), RowError> {
        let text = str::from_utf8(text).map_err(|_| RowError::new("the text is not UTF-8"))?;
        let element = json::check(text.trim_start_matches('\u{feff}'));
        let element = element.map_err(|error| RowError::new(format!("it is not JSON: {error}")))?;
        Transcoder::new(&self.nodes, element, scratch, out).write(self.written, element, false, 0)
    }
}

/// The field's default in the binary encoding, if it has one.
pub(super) fn default_of(nodes: &[Node], field: &Field) -> Option<Result<Vec<u8>, String>> {
    let (default, mut out) = (field.default.as_ref()?, Vec::new());
    let outcome = Transcoder::new(nodes, default, &Scratch::default(), &mut out).write(field.node, default, true, 0);
    Some(outcome.map(|()| out).map_err(|error| format!("its default is faulty: {error}")))
}

/// Refuses the default that Pentaho gives a decimal, which would be read as a quite different number.
pub(super) fn check_default(nodes: &[Node], field: &Field) -> Result<(), String> {
    let is_decimal = matches!(nodes[without_null(nodes, field.node)], Node::Logical(Logical::Decimal(_), _));
    match field.default.as_deref().and_then(|default| default.strip_prefix('"')?.strip_suffix('"')) {
        Some(text) if is_decimal && text.parse::<f64>().is_ok() => {
            Err(format!("Avro takes the default {} for a decimal's bytes and not its digits", quoted(text)))
        }
        _ => Ok(()),
    }
}

struct Transcoder<'a> {
    nodes: &'a [Node],
    scratch: &'a Scratch,
    out: &'a mut Vec<u8>,
    /// How many more values may be written. Defaults within defaults could otherwise multiply.
    budget: usize,
}

impl<'a> Transcoder<'a> {
    fn new(nodes: &'a [Node], element: &str, scratch: &'a Scratch, out: &'a mut Vec<u8>) -> Self {
        Self { nodes, scratch, out, budget: 4 * limits::ATTRIBUTES + 16 * element.len() }
    }

    /// In a default, a union's value is not wrapped. Pentaho quotes a default whatever its type, so that is allowed.
    fn write(&mut self, node: usize, element: &'a str, is_default: bool, depth: usize) -> Result<(), RowError> {
        self.budget = self.budget.saturating_sub(1);
        if self.budget == 0 || depth > limits::NESTING || self.out.len() > limits::RECORD_BYTES {
            return Err(RowError::new("it passes the limit on nesting, on values or on record size"));
        }
        let nodes = self.nodes;
        let misfit = || RowError::new(format!("{} does not fit the type {}", quoted(element), type_name(nodes, node)));
        let text =
            JsonString::of(element).map(|string| string.text(self.scratch)).transpose().map_err(RowError::new)?;
        let word = text.filter(|_| is_default).unwrap_or(element);
        match (stored(nodes, node), element.as_bytes().first()) {
            (Node::Null, Some(b'n')) => {}
            (Node::Boolean, _) => self.out.push(word.parse::<bool>().map_err(|_| misfit())?.into()),
            (Node::Int, _) => write_long(word.parse::<i32>().map_err(|_| misfit())?.into(), self.out),
            (Node::Long, _) => write_long(word.parse().map_err(|_| misfit())?, self.out),
            (Node::Float, _) => self.out.extend(parse_float(text.unwrap_or(word)).ok_or_else(misfit)?.to_le_bytes()),
            (Node::Double, _) => self.out.extend(parse_double(text.unwrap_or(word)).ok_or_else(misfit)?.to_le_bytes()),
            (Node::String, _) => write_bytes(text.ok_or_else(misfit)?.as_bytes(), self.out),
            (Node::Bytes, _) => write_bytes(&text.and_then(latin1).ok_or_else(misfit)?, self.out),
            (Node::Fixed(size, _), _) => {
                self.out.extend(&*text.and_then(latin1).filter(|bytes| bytes.len() == *size).ok_or_else(misfit)?);
            }
            (Node::Enum(own), _) => {
                let place = own.symbols.iter().position(|symbol| Some(&**symbol) == text);
                write_length(place.ok_or_else(misfit)?, self.out);
            }
            (Node::Array(item), Some(b'[')) => {
                for element in json::items(element) {
                    write_length(1, self.out);
                    self.write(*item, element, is_default, depth + 1)?;
                }
                self.out.push(0);
            }
            (Node::Map(value), Some(b'{')) => {
                for (key, element) in json::members(element) {
                    write_length(1, self.out);
                    write_bytes(key.text(self.scratch).map_err(RowError::new)?.as_bytes(), self.out);
                    self.write(*value, element, is_default, depth + 1)?;
                }
                self.out.push(0);
            }
            (Node::Record(record), Some(b'{')) => self.record(record, element, is_default, depth)?,
            (Node::Union(branches), _) if is_default => {
                let start = self.out.len();
                let mut fits = |(index, branch): (usize, &usize)| {
                    self.out.truncate(start);
                    write_length(index, self.out);
                    self.write(*branch, element, true, depth + 1).is_ok()
                };
                branches.iter().enumerate().any(&mut fits).then_some(()).ok_or_else(misfit)?;
            }
            (Node::Union(branches), _) => {
                let (index, value) = self.unwrapped(branches, element).ok_or_else(|| {
                    let wrapped = "is not null or one branch of the union, wrapped as in {\"string\": \"x\"}";
                    RowError::new(format!("{} {wrapped}", quoted(element)))
                })?;
                write_length(index, self.out);
                self.write(branches[index], value, false, depth + 1)?;
            }
            _ => return Err(misfit()),
        }
        Ok(())
    }

    fn unwrapped(&self, branches: &[usize], element: &'a str) -> Option<(usize, &'a str)> {
        let mut names = branches.iter().map(|branch| type_name(self.nodes, *branch));
        if !element.starts_with('{') {
            return Some((names.position(|name| name == "null" && element == name)?, element));
        }
        let mut members = json::members(element);
        let (key, value) = members.next().filter(|_| members.next().is_none())?;
        let index = names.clone().position(|name| key.is(name));
        Some((index.or_else(|| names.position(|name| name.rsplit('.').next().is_some_and(|own| key.is(own))))?, value))
    }

    fn record(&mut self, record: &'a Record, object: &'a str, is_default: bool, depth: usize) -> Result<(), RowError> {
        let mut members = json::members(object).peekable();
        // Those that are not in the order of the fields.
        let mut others = HashMap::new();
        for field in &record.fields {
            let in_order = members.next_if(|(key, _)| key.is(&field.name)).map(|(_, element)| element);
            if in_order.is_none() {
                for (key, element) in members.by_ref() {
                    if others.insert(key.text(self.scratch).map_err(RowError::new)?, element).is_some() {
                        return Err(RowError::new("an object has one key twice"));
                    }
                }
            }
            let outcome = match (in_order.or_else(|| others.remove(&*field.name)), &field.default) {
                (Some(element), _) => self.write(field.node, element, is_default, depth + 1),
                (None, Some(default)) => check_default(self.nodes, field)
                    .map_err(RowError::new)
                    .and_then(|()| self.write(field.node, default, true, depth + 1)),
                (None, None) => Err(RowError::new("it is missing, and has no default")),
            };
            outcome.map_err(|error| RowError::in_field(&field.name, error.reason))?;
        }
        let surplus = members.next().and_then(|(key, _)| key.text(self.scratch).ok()).or(others.into_keys().min());
        surplus.map_or(Ok(()), |key| Err(RowError::in_field(key, "the schema has no such field, or it comes twice")))
    }
}

/// Each character stands for one byte.
fn latin1(text: &str) -> Option<Cow<'_, [u8]>> {
    if text.is_ascii() {
        return Some(text.as_bytes().into());
    }
    text.chars().map(|character| u8::try_from(character).ok()).collect()
}
