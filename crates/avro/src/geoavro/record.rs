//! Decoding the attributes of one record. A value that does not fit is noted and passed, so that the next record can
//! still be found. Only [`Damage`] stops the reading.

use bumpalo::collections::Vec as ArenaVec;
use geoingest_core::text::{describe, java_text};
use geoingest_core::{AttributeType, ScalarType, Scratch, Value, ValueError, coerce, packed};

use super::{ABSENT, NATIVE_VERSION, PRESENT, WKT_VERSION};
use crate::binary::{Cursor, Damage};

pub(super) struct RecordReader<'a> {
    pub cursor: Cursor<'a>,
    pub version: u8,
    pub scratch: &'a Scratch,
    /// The first value that did not fit since this was last taken.
    pub misfit: Option<ValueError>,
}

impl<'a> RecordReader<'a> {
    #[cold]
    pub fn note(&mut self, misfit: ValueError) {
        self.misfit.get_or_insert(misfit);
    }

    /// The value, or null in place of one that does not fit.
    #[inline]
    pub fn noted(&mut self, value: Result<Value<'a>, ValueError>) -> Value<'a> {
        value.unwrap_or_else(|error| {
            self.note(error);
            Value::Null
        })
    }

    #[inline]
    fn is_present(&mut self) -> Result<bool, Damage> {
        match self.cursor.fixed()? {
            [PRESENT] => Ok(true),
            [ABSENT] => Ok(false),
            _ => Err(Damage::UnionIndex),
        }
    }

    /// Leaves `slot` as it is for a null. Filling it in place is twice as fast as returning a value to be copied there.
    #[inline]
    pub fn attribute(&mut self, kind: AttributeType, slot: &mut Value<'a>) -> Result<(), Damage> {
        match kind {
            _ if !self.is_present()? => {}
            AttributeType::Scalar(kind) if kind != ScalarType::Uuid => self.scalar_into(kind, slot)?,
            _ => *slot = self.compound(kind)?,
        }
        Ok(())
    }

    /// A value whose encoding depends on the version.
    #[inline]
    fn compound(&mut self, kind: AttributeType) -> Result<Value<'a>, Damage> {
        let is_native = self.version == NATIVE_VERSION;
        let found = match kind {
            AttributeType::Scalar(ScalarType::Uuid) if is_native => return self.uuid_halves(),
            AttributeType::Scalar(kind) => return self.scalar(kind),
            AttributeType::Geometry(_) if self.version == WKT_VERSION => text(self.cursor.bytes()?).map(Value::String),
            AttributeType::Geometry(_) => Ok(Value::Bytes(self.cursor.bytes()?)),
            AttributeType::List(item) if is_native => Ok(Value::List(self.items(|reader| reader.element(item))?)),
            AttributeType::Map(_, value) if is_native => {
                let entries = self.items(|reader| Ok((reader.scalar(ScalarType::String)?, reader.element(value)?)))?;
                check_distinct_keys(entries, self.scratch)
            }
            AttributeType::List(_) | AttributeType::Map(..) => {
                let is_map = matches!(kind, AttributeType::Map(..));
                packed::read(self.cursor.bytes()?, is_map, self.scratch).and_then(|collection| match collection {
                    Value::Map(entries) => check_distinct_keys(entries, self.scratch),
                    other => Ok(other),
                })
            }
        };
        Ok(self.noted(found.and_then(|value| coerce(value, kind, self.scratch))))
    }

    pub fn scalar(&mut self, kind: ScalarType) -> Result<Value<'a>, Damage> {
        let mut value = Value::Null;
        self.scalar_into(kind, &mut value).map(|()| value)
    }

    #[expect(clippy::inline_always, reason = "a call for each cell costs more than reading it")]
    #[inline(always)]
    pub fn scalar_into(&mut self, kind: ScalarType, slot: &mut Value<'a>) -> Result<(), Damage> {
        match kind {
            ScalarType::String => match text(self.cursor.bytes()?) {
                Ok(text) => *slot = Value::String(text),
                Err(error) => self.note(error),
            },
            ScalarType::Integer => *slot = Value::Integer(self.cursor.int()?),
            ScalarType::Long => *slot = Value::Long(self.cursor.long()?),
            ScalarType::Float => *slot = Value::Float(f32::from_le_bytes(self.cursor.fixed()?)),
            ScalarType::Double => *slot = Value::Double(f64::from_le_bytes(self.cursor.fixed()?)),
            ScalarType::Boolean => *slot = Value::Boolean(self.cursor.boolean()?),
            ScalarType::Date => *slot = Value::Date(self.cursor.long()?),
            ScalarType::Bytes => *slot = Value::Bytes(self.cursor.bytes()?),
            ScalarType::Uuid => match self.cursor.bytes()? {
                bytes if let Ok(uuid) = bytes.try_into() => *slot = Value::Uuid(uuid),
                bytes => self.note(ValueError::new(format_args!("a UUID has 16 bytes, not {}", bytes.len()))),
            },
        }
        Ok(())
    }

    pub fn uuid_halves(&mut self) -> Result<Value<'a>, Damage> {
        let (high, low) = (self.cursor.long()?.cast_unsigned(), self.cursor.long()?.cast_unsigned());
        Ok(Value::Uuid(uuid::Uuid::from_u64_pair(high, low).into_bytes()))
    }

    fn element(&mut self, kind: ScalarType) -> Result<Value<'a>, Damage> {
        if self.is_present()? { self.scalar(kind) } else { Ok(Value::Null) }
    }

    /// The items of an Avro array or map.
    #[inline]
    pub fn items<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T, Damage>) -> Result<&'a [T], Damage> {
        let (mut items, mut left) = (ArenaVec::new_in(&self.scratch.arena), 0);
        while self.cursor.has_item(&mut left)? {
            items.push(item(self)?);
        }
        Ok(items.into_bump_slice())
    }
}

#[inline]
pub(crate) fn text(bytes: &[u8]) -> Result<&str, ValueError> {
    simdutf8::basic::from_utf8(bytes).map_err(|_| ValueError::new("the text is not UTF-8"))
}

/// The entries as a map, unless one would hide another.
pub fn check_distinct_keys<'a>(
    entries: &'a [(Value<'a>, Value<'a>)],
    scratch: &'a Scratch,
) -> Result<Value<'a>, ValueError> {
    let keys = scratch.arena.alloc_slice_fill_iter(entries.iter().map(|(key, _)| match *key {
        // The text of a date leaves out its milliseconds.
        Value::Date(millis) => (java_text(Value::Long(millis), scratch), key),
        _ => (java_text(*key, scratch), key),
    }));
    keys.sort_unstable_by_key(|(text, _)| *text);
    match keys.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(ValueError::new(format_args!("the map has {} as a key twice", describe(*pair[0].1)))),
        None => Ok(Value::Map(entries)),
    }
}
