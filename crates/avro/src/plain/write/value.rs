//! Fitting a value to a node of a schema. It comes typed, as text, or as JSON that is not Avro's own.

use std::collections::HashSet;

use bumpalo::collections::{String as ArenaString, Vec as ArenaVec};
use geoingest_core::json::{self, JsonString};
use geoingest_core::logical::Tick;
use geoingest_core::text::{describe, quoted};
use geoingest_core::{ScalarType, Scratch, Value, coerce_scalar, date, limits, parse_uuid};

use super::decimal::Unscaled;
use crate::binary::{write_bytes, write_length, write_scalar};
use crate::plain::from_json::default_of;
use crate::plain::node::{Field, Logical, Node, Record, type_name, without_null};
use crate::plain::time::{self, Ticks};

pub(super) const EMPTY: &str = "it is empty, and the Avro field is not nullable and has no default";

/// How many values were written with less than they had.
#[derive(Clone, Copy, Debug, Default)]
pub struct Losses {
    pub rounded_decimals: u64,
    pub truncated_times: u64,
    /// Members of nested objects that no field takes.
    pub left_out_members: u64,
}

impl std::ops::AddAssign for Losses {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.rounded_decimals += other.rounded_decimals;
        self.truncated_times += other.truncated_times;
        self.left_out_members += other.left_out_members;
    }
}

/// The bytes of a null, if the node allows one.
pub(super) fn null_of(nodes: &[Node], node: usize) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    write_null(nodes, node, &mut out).then_some(out)
}

fn write_null(nodes: &[Node], node: usize, out: &mut Vec<u8>) -> bool {
    let Node::Union(branches) = &nodes[node] else { return matches!(nodes[node], Node::Null) };
    let place = branches.iter().position(|branch| matches!(nodes[*branch], Node::Null));
    place.map(|place| write_length(place, out)).is_some()
}

/// Blank text is a value only where text is.
#[inline]
pub(super) fn is_empty(nodes: &[Node], node: usize, value: Value<'_>) -> bool {
    let holds_text = |node: &usize| matches!(nodes[*node], Node::String);
    match value {
        Value::Null | Value::Json("null") => true,
        Value::String(text) if text.trim().is_empty() => {
            !(holds_text(&node) || matches!(&nodes[node], Node::Union(branches) if branches.iter().any(holds_text)))
        }
        _ => false,
    }
}

pub(super) struct Writer<'a, 'w> {
    nodes: &'a [Node],
    scratch: &'a Scratch,
    out: &'w mut Vec<u8>,
    losses: &'w mut Losses,
    /// How many more nodes may be tried. Unions within unions could otherwise take exponential time.
    budget: usize,
}

type Members<'a> = ArenaVec<'a, (&'a str, Value<'a>)>;

impl<'a, 'w> Writer<'a, 'w> {
    pub fn new(nodes: &'a [Node], scratch: &'a Scratch, out: &'w mut Vec<u8>, losses: &'w mut Losses) -> Self {
        Self { nodes, scratch, out, losses, budget: limits::RECORD_VALUES }
    }

    /// Text is taken as JSON if it is known to be that, or if it is an array or an object and the node takes one.
    pub fn cell(&mut self, node: usize, mut value: Value<'a>, is_json: bool) -> Result<(), String> {
        let nodes = self.nodes;
        let is_nested = |node: &usize| matches!(nodes[*node], Node::Array(_) | Node::Map(_) | Node::Record(_));
        let takes_nested =
            || is_nested(&node) || matches!(&nodes[node], Node::Union(branches) if branches.iter().any(is_nested));
        if let Value::String(text) = value
            && (is_json || (takes_nested() && text.trim_start().starts_with(['[', '{'])))
        {
            value = json::check(text).map_or(value, Value::Json);
            self.budget = self.budget.min(limits::ATTRIBUTES + 256 * text.len());
        }
        self.write(node, value, 0)
    }

    fn write(&mut self, node: usize, value: Value<'a>, depth: usize) -> Result<(), String> {
        self.budget = self.budget.saturating_sub(1);
        if self.budget == 0 || depth + 2 >= limits::NESTING {
            return Err("it passes the limit on nesting or on values in a record".into());
        }
        let nodes = self.nodes;
        let fits = match &nodes[node] {
            _ if is_empty(nodes, node, value) => write_null(nodes, node, self.out),
            Node::Union(branches) => return self.union(node, branches, value, depth),
            Node::Record(record) if let Some(members) = self.members(value)? => {
                return self.record(record, members, depth);
            }
            Node::Map(item) if let Some(members) = self.members(value)? => {
                let mut keys = HashSet::new();
                if let Some((key, _)) = members.iter().find(|(key, _)| !keys.insert(*key)) {
                    return Err(format!("it has the key {} twice", quoted(key)));
                }
                return self.run(*item, members.iter().map(|(key, value)| (Some(*key), *value)), depth);
            }
            Node::Array(item) if let Some(items) = self.items(value) => {
                return self.run(*item, items.iter().map(|item| (None, *item)), depth);
            }
            Node::Logical(logical, inner) => self.logical(*logical, &nodes[*inner], self.plain(value)?).is_some(),
            other => self.primitive(other, self.plain(value)?).is_some(),
        };
        if fits { Ok(()) } else { Err(self.misfit(node, value)) }
    }

    #[cold]
    fn misfit(&self, node: usize, value: Value<'_>) -> String {
        let name = |node: usize| match &self.nodes[node] {
            Node::Logical(Logical::Decimal(own), _) => format!("decimal({}, {})", own.precision, own.scale),
            Node::Logical(Logical::Date, _) => "date, which has no time of day".into(),
            Node::Logical(Logical::TimeOfDay(_), _) => "time of day".into(),
            Node::Logical(Logical::Timestamp { .. }, _) => "timestamp".into(),
            Node::Logical(Logical::Uuid, _) => "uuid".into(),
            Node::Logical(Logical::Duration, _) => "duration".into(),
            Node::Bytes => "bytes, which text gives as base64".into(),
            _ => type_name(self.nodes, node).to_owned(),
        };
        let names = match &self.nodes[node] {
            Node::Union(branches) => branches.iter().map(|branch| name(*branch)).collect::<Vec<_>>().join(" or "),
            _ => name(node),
        };
        format!("{} does not fit the Avro type {names}", describe(value))
    }

    /// A JSON string as its text, a JSON boolean as one, and any other element as it is spelled.
    fn plain(&self, value: Value<'a>) -> Result<Value<'a>, String> {
        match value {
            Value::Json(element) if let Some(string) = JsonString::of(element) => {
                Ok(Value::String(string.text(self.scratch)?))
            }
            Value::Json(word @ ("true" | "false")) => Ok(Value::Boolean(word == "true")),
            _ => Ok(value),
        }
    }

    /// The branches that are of the value's own kind are tried first, and then the others, each in their order.
    fn union(&mut self, node: usize, branches: &[usize], value: Value<'a>, depth: usize) -> Result<(), String> {
        let (nodes, start, losses) = (self.nodes, self.out.len(), *self.losses);
        let only = without_null(nodes, node);
        for is_first_round in [true, false] {
            for (place, branch) in branches.iter().enumerate() {
                if only != *branch && (only != node || self.is_own_kind(*branch, value) != is_first_round) {
                    continue;
                }
                write_length(place, self.out);
                match self.write(*branch, value, depth + 1) {
                    Err(_) if only == node && self.budget > 0 => self.out.truncate(start),
                    outcome => return outcome,
                }
                *self.losses = losses;
            }
        }
        Err(self.misfit(node, value))
    }

    /// A cell's text is of nearly every kind. But only `true` and `false` are booleans, a code such as `007` is no
    /// number, and many a word would pass for base64.
    fn is_own_kind(&self, branch: usize, value: Value<'a>) -> bool {
        let is_time = |logical| matches!(logical, Logical::Date | Logical::Timestamp { .. });
        match (value, &self.nodes[branch]) {
            (Value::String(text), Node::Boolean) => {
                ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(text))
            }
            (
                Value::String(text),
                Node::Int | Node::Long | Node::Float | Node::Double | Node::Logical(Logical::Decimal(_), _),
            ) => !matches!(text.trim_start().as_bytes(), [b'0', b'0'..=b'9', ..]),
            (Value::String(_), Node::Bytes) => false,
            (Value::Json(_) | Value::Map(_), Node::Record(record)) => {
                self.members(value).ok().flatten().is_some_and(|members| {
                    members.len() <= record.fields.len()
                        && members.iter().all(|(key, _)| record.fields.iter().any(|field| field.is_named(key)))
                })
            }
            (Value::Json(element), node) => match (element.as_bytes().first(), node) {
                (Some(b'"'), Node::String | Node::Enum(_))
                | (Some(b't' | b'f'), Node::Boolean)
                | (Some(b'['), Node::Array(_))
                | (Some(b'{'), Node::Map(_)) => true,
                (Some(b'"'), Node::Logical(logical, _)) => !matches!(logical, Logical::Decimal(_)),
                (Some(b'"' | b't' | b'f' | b'[' | b'{'), _) => false,
                (_, node) => {
                    matches!(
                        node,
                        Node::Int | Node::Long | Node::Float | Node::Double | Node::Logical(Logical::Decimal(_), _)
                    )
                }
            },
            (Value::Date(_), Node::Logical(logical, _)) => is_time(*logical),
            (Value::String(_), _)
            | (Value::Integer(_) | Value::Long(_), Node::Int | Node::Long)
            | (Value::Float(_), Node::Float)
            | (Value::Double(_), Node::Double)
            | (Value::Boolean(_), Node::Boolean)
            | (Value::Uuid(_), Node::Logical(Logical::Uuid, _))
            | (Value::Bytes(_) | Value::Geometry(_), Node::Bytes)
            | (Value::List(_), Node::Array(_))
            | (Value::Map(_), Node::Map(_)) => true,
            _ => false,
        }
    }

    fn items(&self, value: Value<'a>) -> Option<&'a [Value<'a>]> {
        match value {
            Value::List(items) => Some(items),
            Value::Json(element) if element.starts_with('[') => Some(
                ArenaVec::from_iter_in(json::items(element).map(Value::Json), &self.scratch.arena).into_bump_slice(),
            ),
            _ => None,
        }
    }

    fn members(&self, value: Value<'a>) -> Result<Option<Members<'a>>, String> {
        let mut members = ArenaVec::new_in(&self.scratch.arena);
        match value {
            Value::Map(entries) => {
                members.extend(entries.iter().map(|(key, value)| (self.text(*key).unwrap_or_default(), *value)));
            }
            Value::Json(element) if element.starts_with('{') => {
                for (key, value) in json::members(element) {
                    members.push((key.text(self.scratch)?, Value::Json(value)));
                }
            }
            _ => return Ok(None),
        }
        Ok(Some(members))
    }

    /// The items of an array, or with their keys those of a map.
    fn run(
        &mut self,
        node: usize,
        items: impl ExactSizeIterator<Item = (Option<&'a str>, Value<'a>)>,
        depth: usize,
    ) -> Result<(), String> {
        if items.len() > 0 {
            write_length(items.len(), self.out);
        }
        for (key, item) in items {
            key.inspect(|key| write_bytes(key.as_bytes(), self.out));
            self.write(node, item, depth + 1)?;
        }
        self.out.push(0);
        Ok(())
    }

    fn record(&mut self, record: &'a Record, mut members: Members<'a>, depth: usize) -> Result<(), String> {
        // Those before this are spent, so that members in the order of the fields are found at once.
        let mut spent = 0;
        for field in &record.fields {
            let Field { name, node, .. } = field;
            let find = |is_it: &dyn Fn(&str) -> bool| members[spent..].iter().position(|(key, _)| is_it(key));
            let found = find(&|key| key == name).or_else(|| find(&|key| field.is_named(key)));
            let value = found.map_or(Value::Null, |place| {
                members.swap(spent, spent + place);
                spent += 1;
                members[spent - 1].1
            });
            let outcome = if !is_empty(self.nodes, *node, value) {
                self.write(*node, value, depth + 1)
            } else if write_null(self.nodes, *node, self.out) {
                Ok(())
            } else {
                default_of(self.nodes, field).unwrap_or_else(|| Err(EMPTY.into())).map(|bytes| self.out.extend(bytes))
            };
            outcome.map_err(|reason| format!("{name}: {reason}"))?;
        }
        self.losses.left_out_members += (members.len() - spent) as u64;
        Ok(())
    }

    fn text(&self, value: Value<'a>) -> Option<&'a str> {
        let arena = &self.scratch.arena;
        match value {
            Value::String(text) => Some(text),
            Value::Json(element) => {
                let mut compact = ArenaString::with_capacity_in(element.len(), arena);
                json::write_compact(element, &mut compact).ok().map(|()| compact.into_bump_str())
            }
            Value::List(_) | Value::Map(_) | Value::Bytes(_) => {
                let mut text = Vec::new();
                json::write_value(value, &mut text);
                Some(arena.alloc_str(str::from_utf8(&text).ok()?.trim_matches('"')))
            }
            _ => match coerce_scalar(value, ScalarType::String, self.scratch) {
                Ok(Value::String(text)) => Some(text),
                _ => None,
            },
        }
    }

    fn bytes(&self, value: Value<'a>) -> Option<&'a [u8]> {
        match value {
            Value::Bytes(bytes) => Some(bytes),
            Value::Geometry(geometry) => Some(geometry.wkb()),
            Value::Uuid(bytes) => Some(self.scratch.arena.alloc(bytes)),
            Value::String(text) => self.bytes(json::read_text(text.trim(), ScalarType::Bytes, self.scratch).ok()?),
            _ => None,
        }
    }

    /// Text may be the bytes themselves, their base64 or their hex. For one size, no text is two of those.
    fn fixed(&self, value: Value<'a>, size: usize) -> Option<&'a [u8]> {
        let text = if let Value::String(text) = value { Some(text) } else { None };
        let of_hex = |text: &str| {
            let digit = |digit: u8| u8::try_from(char::from(digit).to_digit(16)?).ok();
            let (pairs, []) = text.as_bytes().as_chunks() else { return None };
            self.scratch
                .collect(
                    pairs
                        .iter()
                        .map(|[high, low]| digit(*high).zip(digit(*low)).map(|(high, low)| high << 4 | low).ok_or(())),
                )
                .ok()
        };
        [text.map(str::as_bytes), self.bytes(value), text.and_then(of_hex)]
            .into_iter()
            .flatten()
            .find(|own| own.len() == size)
    }

    fn primitive(&mut self, node: &Node, value: Value<'a>) -> Option<()> {
        let kind = match node {
            Node::Boolean => ScalarType::Boolean,
            Node::Int => ScalarType::Integer,
            Node::Long => ScalarType::Long,
            // Java would take `5d` and `12F` for numbers.
            Node::Float | Node::Double if matches!(value, Value::String(text) if text.trim_end().ends_with(['d', 'D', 'f', 'F'])) =>
            {
                return None;
            }
            Node::Float => ScalarType::Float,
            Node::Double => ScalarType::Double,
            Node::String => return self.text(value).map(|text| write_bytes(text.as_bytes(), self.out)),
            Node::Bytes => return self.bytes(value).map(|bytes| write_bytes(bytes, self.out)),
            Node::Fixed(size, _) => return self.fixed(value, *size).map(|bytes| self.out.extend_from_slice(bytes)),
            Node::Enum(own) => {
                let text = self.text(value)?.trim();
                let place = own.symbols.iter().position(|symbol| symbol == text).or_else(|| text.parse().ok());
                return place.filter(|place| *place < own.symbols.len()).map(|place| write_length(place, self.out));
            }
            _ => return None,
        };
        coerce_scalar(value, kind, self.scratch)
            .ok()
            .filter(|own| !own.is_null())
            .map(|own| write_scalar(own, self.out))
    }

    fn logical(&mut self, logical: Logical, inner: &Node, value: Value<'a>) -> Option<()> {
        let (ticks, is_cut): Ticks = match (logical, value) {
            (Logical::Decimal(decimal), _) => {
                let unscaled =
                    Unscaled::of(self.text(value).filter(|_| !matches!(value, Value::Bytes(_)))?.trim(), decimal)?;
                match inner {
                    Node::Fixed(size, _) => self.out.extend(unscaled.widened(*size)?),
                    _ => write_bytes(unscaled.bytes(), self.out),
                }
                self.losses.rounded_decimals += u64::from(unscaled.is_rounded);
                return Some(());
            }
            (Logical::Uuid, _) => {
                return self.primitive(inner, Value::Uuid(parse_uuid(self.text(value)?.trim())?));
            }
            (Logical::Duration, _) => {
                return time::duration(self.text(value)?.trim()).map(|own| self.out.extend(own.as_flattened()));
            }
            (Logical::Date, Value::Date(_) | Value::String(_)) => {
                let (millis, is_cut) = self.instant(value, Tick::Millisecond)?;
                (millis % date::MILLIS_PER_DAY == 0 && !is_cut).then_some((millis / date::MILLIS_PER_DAY, false))?
            }
            (Logical::Timestamp { tick, .. }, Value::Date(_) | Value::String(_)) => self.instant(value, tick)?,
            (Logical::TimeOfDay(tick), Value::String(text)) => time::time_of_day(text.trim(), tick)?,
            // A number is taken to count what the type counts.
            (_, Value::Integer(_) | Value::Long(_) | Value::Json(_)) => return self.primitive(inner, value),
            _ => return None,
        };
        self.losses.truncated_times += u64::from(is_cut);
        self.primitive(inner, Value::Long(ticks))
    }

    fn instant(&self, value: Value<'a>, tick: Tick) -> Option<Ticks> {
        match value {
            Value::Date(millis) => Some((millis.checked_mul(tick as i64)?, false)),
            _ => time::instant(self.text(value)?.trim(), tick, self.scratch),
        }
    }
}
