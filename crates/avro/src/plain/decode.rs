//! Reading one datum, or only finding its end.

use bumpalo::collections::Vec as ArenaVec;
use geoingest_core::text::describe;
use geoingest_core::{
    RecordValue, RowError, ScalarType, Scratch, Value, ValueError, coerce_scalar, date, limits, parse_uuid,
};

use super::node::{Logical, Node, Record};
use super::resolve::{Adapter, Rearranged};
use super::schema::Schema;
use super::time::duration_text;
use crate::binary::{Cursor, Damage};
use crate::geoavro::{check_distinct_keys, text};

/// Whether timestamps, decimals and the like are decoded, or left as the numbers and bytes that they are stored as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogicalTypes {
    Raw,
    Decoded,
}

pub struct Datum<'a> {
    /// An error if it is well formed but holds something that is no value, such as text that is not UTF-8.
    pub value: Result<Value<'a>, RowError>,
    /// How many bytes it takes.
    pub length: usize,
}

impl Schema {
    /// Reads the datum with which `bytes` start.
    #[inline]
    pub fn read<'a>(
        &'a self,
        bytes: &'a [u8],
        logical_types: LogicalTypes,
        scratch: &'a Scratch,
    ) -> Result<Datum<'a>, Damage> {
        let mut reader = Reader { walk: Walk::new(self, bytes), logical_types, scratch, misfit: None };
        let mut value = Value::Null;
        reader.read(self.root, &mut value, 0)?;
        Ok(Datum { length: reader.walk.length()?, value: reader.misfit.map_or(Ok(value), Err) })
    }

    /// How many bytes the datum takes with which `bytes` start.
    pub fn measure(&self, bytes: &[u8]) -> Result<usize, Damage> {
        let mut walk = Walk::new(self, bytes);
        walk.skip(self.written, 0)?;
        walk.length()
    }
}

struct Walk<'a> {
    nodes: &'a [Node],
    cursor: Cursor<'a>,
    available: usize,
    /// The fields and items so far. A null takes no bytes, so the bytes alone would not bound them.
    values: usize,
}

impl<'a> Walk<'a> {
    #[inline]
    fn new(schema: &'a Schema, bytes: &'a [u8]) -> Self {
        Self { nodes: &schema.nodes, cursor: Cursor { rest: bytes }, available: bytes.len(), values: 0 }
    }

    #[inline]
    fn length(&self) -> Result<usize, Damage> {
        match self.available - self.cursor.rest.len() {
            0 => Err(Damage::Empty),
            length if length > limits::RECORD_BYTES => Err(Damage::TooLarge),
            length => Ok(length),
        }
    }

    /// Accounts for values that are about to be read at this depth.
    #[inline]
    fn admit(&mut self, values: usize, depth: usize) -> Result<(), Damage> {
        self.values += values;
        let justified = limits::ATTRIBUTES + 16 * (self.available - self.cursor.rest.len());
        match self.values {
            _ if depth >= limits::NESTING => Err(Damage::TooDeep),
            count if count > justified.min(limits::RECORD_VALUES) => Err(Damage::TooManyValues),
            _ => Ok(()),
        }
    }

    fn skip(&mut self, node: usize, depth: usize) -> Result<(), Damage> {
        let nodes = self.nodes;
        match &nodes[node] {
            // Only what was written is skipped, and an adapter is no part of that.
            Node::Null | Node::Adapter(_) => Ok(()),
            Node::Boolean => self.cursor.boolean().map(drop),
            Node::Int | Node::Long | Node::Enum(_) => self.cursor.long().map(drop),
            Node::Float => self.cursor.take(4).map(drop),
            Node::Double => self.cursor.take(8).map(drop),
            Node::Bytes | Node::String => self.cursor.bytes().map(drop),
            Node::Fixed(size, _) => self.cursor.take(*size).map(drop),
            Node::Logical(_, stored) => self.skip(*stored, depth),
            Node::Union(branches) => self.cursor.choice(branches).and_then(|branch| self.skip(*branch, depth + 1)),
            Node::Record(record) => {
                self.admit(record.fields.len(), depth)?;
                record.fields.iter().try_for_each(|field| self.skip(field.node, depth + 1))
            }
            collection @ (Node::Array(item) | Node::Map(item)) => {
                let mut left = 0;
                while self.cursor.has_item(&mut left)? {
                    self.admit(1, depth)?;
                    if matches!(collection, Node::Map(_)) {
                        self.cursor.bytes()?;
                    }
                    self.skip(*item, depth + 1)?;
                }
                Ok(())
            }
        }
    }
}

struct Reader<'a> {
    walk: Walk<'a>,
    logical_types: LogicalTypes,
    scratch: &'a Scratch,
    /// The first value that did not fit. The reading goes on, so that the next record can be found.
    misfit: Option<RowError>,
}

impl<'a> Reader<'a> {
    /// Filling `slot` in place is much faster than returning a value to be copied there.
    #[expect(clippy::inline_always, reason = "a call for each cell costs more than reading it")]
    #[inline(always)]
    fn read(&mut self, node: usize, slot: &mut Value<'a>, mut depth: usize) -> Result<(), Damage> {
        let nodes = self.walk.nodes;
        let mut node = &nodes[node];
        while let Node::Union(branches) = node {
            (node, depth) = (&nodes[*self.walk.cursor.choice(branches)?], depth + 1);
        }
        let cursor = &mut self.walk.cursor;
        match node {
            Node::Null | Node::Union(_) => {}
            Node::Boolean => *slot = Value::Boolean(cursor.boolean()?),
            Node::Int => *slot = Value::Integer(cursor.int()?),
            Node::Long => *slot = Value::Long(cursor.long()?),
            Node::Float => *slot = Value::Float(f32::from_le_bytes(cursor.fixed()?)),
            Node::Double => *slot = Value::Double(f64::from_le_bytes(cursor.fixed()?)),
            Node::Bytes => *slot = Value::Bytes(cursor.bytes()?),
            Node::Fixed(size, _) => *slot = Value::Bytes(cursor.take(*size)?),
            Node::String => match text(cursor.bytes()?) {
                Ok(text) => *slot = Value::String(text),
                Err(misfit) => self.note(misfit),
            },
            Node::Enum(own) => *slot = Value::String(self.walk.cursor.choice(&own.symbols)?),
            Node::Logical(logical, stored) => self.logical(*logical, *stored, slot)?,
            Node::Record(record) => *slot = self.record(record, depth)?,
            Node::Adapter(adapter) => self.adapt(adapter, slot, depth)?,
            Node::Array(item) => *slot = self.array(*item, depth)?,
            Node::Map(value) => self.map(*value, slot, depth)?,
        }
        Ok(())
    }

    #[cold]
    fn note(&mut self, misfit: ValueError) {
        self.misfit.get_or_insert(RowError::new(misfit));
    }

    #[inline]
    fn blame(&mut self, field: &str) {
        if let Some(misfit) = &mut self.misfit {
            misfit.field.get_or_insert_with(|| field.into());
        }
    }

    #[inline]
    fn members(&mut self, record: &'a Record, depth: usize) -> Result<&'a mut [(&'a str, Value<'a>)], Damage> {
        self.walk.admit(record.fields.len(), depth)?;
        Ok(self.scratch.arena.alloc_slice_fill_iter(record.fields.iter().map(|field| (&*field.name, Value::Null))))
    }

    #[inline(never)]
    fn record(&mut self, record: &'a Record, depth: usize) -> Result<Value<'a>, Damage> {
        let members = self.members(record, depth)?;
        let mut rest = self.walk.cursor.rest;
        for ((name, slot), field) in members.iter_mut().zip(&record.fields) {
            if let Some(usual) = field.usual
                && let Some(after) = usual.read(rest, slot)
            {
                rest = after;
            } else {
                self.walk.cursor.rest = rest;
                self.read(field.node, slot, depth + 1)?;
                self.blame(name);
                rest = self.walk.cursor.rest;
            }
        }
        self.walk.cursor.rest = rest;
        Ok(Value::Record(self.scratch.arena.alloc(RecordValue { name: &record.name.short, members })))
    }

    #[inline(never)]
    fn rearranged(&mut self, plan: &'a Rearranged, depth: usize) -> Result<Value<'a>, Damage> {
        let nodes = self.walk.nodes;
        let Node::Record(record) = &nodes[plan.record] else { return Ok(Value::Null) };
        let members = self.members(record, depth)?;
        self.walk.admit(plan.steps.len().saturating_sub(members.len()), depth)?;
        for (node, place) in &plan.steps {
            if let Some((name, slot)) = place.map(|place| &mut members[place]) {
                self.read(*node, slot, depth + 1)?;
                self.blame(name);
            } else {
                self.walk.skip(*node, depth + 1)?;
            }
        }
        for (place, default) in &plan.defaults {
            let walk = Walk { nodes, cursor: Cursor { rest: default }, available: default.len(), values: 0 };
            let data = std::mem::replace(&mut self.walk, walk);
            self.read_apart(record.fields[*place].node, &mut members[*place].1, depth + 1)?;
            let values = std::mem::replace(&mut self.walk, data).values;
            self.walk.admit(values, depth)?;
            self.blame(members[*place].0);
        }
        Ok(Value::Record(self.scratch.arena.alloc(RecordValue { name: &record.name.short, members })))
    }

    /// For the rarer callers, which need no copy of [`Self::read`].
    #[inline(never)]
    fn read_apart(&mut self, node: usize, slot: &mut Value<'a>, depth: usize) -> Result<(), Damage> {
        self.read(node, slot, depth)
    }

    #[inline(never)]
    fn adapt(&mut self, adapter: &'a Adapter, slot: &mut Value<'a>, depth: usize) -> Result<(), Damage> {
        match adapter {
            Adapter::Record(plan) => *slot = self.rearranged(plan, depth)?,
            Adapter::ToFloat(node) | Adapter::ToDouble(node) => {
                self.read_apart(*node, slot, depth)?;
                let kind = if matches!(adapter, Adapter::ToFloat(_)) { ScalarType::Float } else { ScalarType::Double };
                match (*slot, coerce_scalar(*slot, kind, self.scratch)) {
                    (Value::Float(number), _) => *slot = Value::Double(number.into()),
                    (_, Ok(number)) => *slot = number,
                    (_, Err(misfit)) => self.note(misfit),
                }
            }
            Adapter::Symbols(symbols) => match self.walk.cursor.choice(symbols)? {
                Ok(symbol) => *slot = Value::String(symbol),
                Err(reason) => self.note(ValueError::new(reason)),
            },
            Adapter::OtherUnit(node) => {
                self.read_apart(*node, slot, depth)?;
                if self.logical_types == LogicalTypes::Raw {
                    let advice = "set options.logical-types = true, or give the converter the writer's schema";
                    self.note(ValueError::new(format_args!("it was written in another unit or scale: {advice}")));
                }
            }
            Adapter::Misfit(node, reason) => {
                self.walk.skip(*node, depth)?;
                self.note(ValueError::new(reason));
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn array(&mut self, node: usize, depth: usize) -> Result<Value<'a>, Damage> {
        let (mut items, mut left) = (ArenaVec::new_in(&self.scratch.arena), 0);
        while self.walk.cursor.has_item(&mut left)? {
            self.walk.admit(1, depth)?;
            let mut item = Value::Null;
            self.read(node, &mut item, depth + 1)?;
            items.push(item);
        }
        Ok(Value::List(items.into_bump_slice()))
    }

    #[inline(never)]
    fn map(&mut self, node: usize, slot: &mut Value<'a>, depth: usize) -> Result<(), Damage> {
        let (mut entries, mut left) = (ArenaVec::new_in(&self.scratch.arena), 0);
        while self.walk.cursor.has_item(&mut left)? {
            self.walk.admit(1, depth)?;
            let key = text(self.walk.cursor.bytes()?).map_err(|misfit| self.note(misfit));
            let mut value = Value::Null;
            self.read(node, &mut value, depth + 1)?;
            entries.extend(key.map(|key| (Value::String(key), value)));
        }
        match check_distinct_keys(entries.into_bump_slice(), self.scratch) {
            Ok(map) => *slot = map,
            Err(misfit) => self.note(misfit),
        }
        Ok(())
    }

    #[inline(never)]
    fn logical(&mut self, logical: Logical, stored: usize, slot: &mut Value<'a>) -> Result<(), Damage> {
        self.read(stored, slot, 0)?;
        if self.logical_types == LogicalTypes::Raw {
            return Ok(());
        }
        let scratch = self.scratch;
        let decoded = match (logical, *slot) {
            (Logical::Date, Value::Integer(days)) => Some(Value::Date(i64::from(days) * date::MILLIS_PER_DAY)),
            (Logical::TimeOfDay(tick), Value::Integer(ticks)) => Some(tick.time_of_day(ticks.into(), scratch)),
            (Logical::TimeOfDay(tick), Value::Long(ticks)) => Some(tick.time_of_day(ticks, scratch)),
            (Logical::Timestamp { tick, .. }, Value::Long(ticks)) => Some(tick.timestamp(ticks, scratch)),
            (Logical::Duration, Value::Bytes(bytes)) => duration_text(bytes, scratch).map(Value::String),
            (Logical::Uuid, Value::String(text)) => parse_uuid(text).map(Value::Uuid),
            (Logical::Uuid, Value::Bytes(bytes)) => bytes.try_into().ok().map(Value::Uuid),
            (Logical::Decimal(decimal), Value::Bytes(bytes)) => decimal.of_bytes(bytes, scratch),
            _ => None,
        };
        match decoded {
            Some(value) => *slot = value,
            None => self.note(ValueError::new(format_args!("{} does not fit its logical type", describe(*slot)))),
        }
        Ok(())
    }
}
