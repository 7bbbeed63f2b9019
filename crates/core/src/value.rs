//! One value, borrowed from its input or from a scratch arena.

use std::cell::Cell;
use std::fmt::Display;

use bumpalo::Bump;

use crate::Geometry;
use crate::xml::XmlNode;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Value<'a> {
    #[default]
    Null,
    String(&'a str),
    Integer(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Boolean(bool),
    /// Milliseconds since 1970 began, in UTC.
    Date(i64),
    Uuid([u8; 16]),
    Bytes(&'a [u8]),
    Geometry(Geometry<'a>),
    List(&'a [Value<'a>]),
    Map(&'a [(Value<'a>, Value<'a>)]),
    /// A well-formed JSON element, as it was written. Expressions handle these; no attribute holds one.
    Json(&'a str),
    /// An Avro or Parquet record. Expressions handle these; no attribute holds one.
    Record(&'a RecordValue<'a>),
    /// Expressions handle these; no attribute holds one.
    Xml(XmlNode<'a>),
}

const _: () = assert!(size_of::<Value<'_>>() <= 24);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RecordValue<'a> {
    /// The name of its type, without a namespace.
    pub name: &'a str,
    pub members: &'a [(&'a str, Value<'a>)],
}

impl<'a> RecordValue<'a> {
    #[inline]
    pub fn member(&self, name: &str) -> Option<Value<'a>> {
        self.members.iter().find(|member| member.0 == name).map(|member| member.1)
    }
}

impl Value<'_> {
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::String(_) => "String",
            Self::Integer(_) => "Integer",
            Self::Long(_) => "Long",
            Self::Float(_) => "Float",
            Self::Double(_) => "Double",
            Self::Boolean(_) => "Boolean",
            Self::Date(_) => "Date",
            Self::Uuid(_) => "UUID",
            Self::Bytes(_) => "Bytes",
            Self::Geometry(geometry) => geometry.kind().name(),
            Self::List(_) => "List",
            Self::Map(_) => "Map",
            Self::Json(_) => "JSON",
            Self::Record(_) => "record",
            Self::Xml(_) => "XML",
        }
    }
}

/// Why a value could not be made. It rejects the row, and reads as a reason: `"12kg" is not an Integer`.
/// The default has no reason and costs nothing, for a failure that nobody will read.
#[derive(Clone, Debug, Default, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ValueError(Box<str>);

impl ValueError {
    #[cold]
    pub fn new(reason: impl Display) -> Self {
        Self(reason.to_string().into())
    }
}

/// What one row's values borrow from. It is reset between rows, so converting allocates nothing.
#[derive(Debug, Default)]
pub struct Scratch {
    pub arena: Bump,
    truncated_times: Cell<u64>,
    random_ids: Cell<u64>,
}

impl Scratch {
    #[inline]
    pub fn reset(&mut self) {
        self.arena.reset();
        self.truncated_times.set(0);
        self.random_ids.set(0);
    }

    /// The whole milliseconds in a fraction of a second. Finer digits are lost, and the loss is counted.
    #[inline]
    pub fn whole_millis(&self, nanoseconds: u32) -> u32 {
        if !nanoseconds.is_multiple_of(1_000_000) {
            self.truncated_times.update(|count| count + 1);
        }
        nanoseconds / 1_000_000
    }

    /// How many times have lost digits since the last reset.
    #[inline]
    pub fn truncated_times(&self) -> u64 {
        self.truncated_times.get()
    }

    /// Counts an id that should have been made from a place and a time, and had to be random.
    pub fn note_random_id(&self) {
        self.random_ids.update(|count| count + 1);
    }

    #[inline]
    pub fn random_ids(&self) -> u64 {
        self.random_ids.get()
    }

    /// Gathers items into the arena, stopping at the first error.
    pub fn collect<T, E>(&self, items: impl IntoIterator<Item = Result<T, E>>) -> Result<&[T], E> {
        let items = items.into_iter();
        let mut gathered = bumpalo::collections::Vec::with_capacity_in(items.size_hint().0.min(1024), &self.arena);
        for item in items {
            gathered.push(item?);
        }
        Ok(gathered.into_bump_slice())
    }
}
