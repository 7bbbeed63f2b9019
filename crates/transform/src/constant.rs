//! A value that outlives any row.

use geoingest_core::{Geometry, Scratch, Value};

use crate::Literal;
use crate::failure::Outcome;

#[derive(Clone, Debug)]
pub(crate) enum Constant {
    /// One that borrows nothing.
    Plain(Value<'static>),
    String(Box<str>),
    Json(Box<str>),
    Bytes(Box<[u8]>),
    Geometry(Box<[u8]>),
    List(Box<[Constant]>),
    Map(Box<[(Constant, Constant)]>),
}

impl Constant {
    /// `None` for a record or a node, which only an input can hold.
    pub fn of(value: Value<'_>) -> Option<Self> {
        Some(match value {
            Value::Null => Self::Plain(Value::Null),
            Value::Integer(number) => Self::Plain(Value::Integer(number)),
            Value::Long(number) => Self::Plain(Value::Long(number)),
            Value::Float(number) => Self::Plain(Value::Float(number)),
            Value::Double(number) => Self::Plain(Value::Double(number)),
            Value::Boolean(truth) => Self::Plain(Value::Boolean(truth)),
            Value::Date(millis) => Self::Plain(Value::Date(millis)),
            Value::Uuid(bytes) => Self::Plain(Value::Uuid(bytes)),
            Value::String(text) => Self::String(text.into()),
            Value::Json(element) => Self::Json(element.into()),
            Value::Bytes(bytes) => Self::Bytes(bytes.into()),
            Value::Geometry(geometry) => Self::Geometry(geometry.wkb().into()),
            Value::List(items) => Self::List(items.iter().copied().map(Self::of).collect::<Option<_>>()?),
            Value::Map(entries) => Self::Map(
                entries.iter().map(|&(key, value)| Self::of(key).zip(Self::of(value))).collect::<Option<_>>()?,
            ),
            Value::Record(_) | Value::Xml(_) => return None,
        })
    }

    #[inline]
    pub fn value<'a>(&'a self, scratch: &'a Scratch) -> Outcome<'a> {
        match self {
            Self::Plain(value) => Ok(*value),
            Self::String(text) => Ok(Value::String(text)),
            _ => self.any_value(scratch),
        }
    }

    fn any_value<'a>(&'a self, scratch: &'a Scratch) -> Outcome<'a> {
        match self {
            Self::Plain(_) | Self::String(_) => self.value(scratch),
            Self::Json(element) => Ok(Value::Json(element)),
            Self::Bytes(bytes) => Ok(Value::Bytes(bytes)),
            Self::Geometry(wkb) => Geometry::from_wkb(wkb, scratch).map(Value::Geometry),
            Self::List(items) => scratch.collect(items.iter().map(|item| item.value(scratch))).map(Value::List),
            Self::Map(entries) => scratch
                .collect(entries.iter().map(|(key, value)| Ok((key.value(scratch)?, value.value(scratch)?))))
                .map(Value::Map),
        }
    }
}

impl From<Literal> for Constant {
    fn from(literal: Literal) -> Self {
        Self::Plain(match literal {
            Literal::Null => Value::Null,
            Literal::Boolean(truth) => Value::Boolean(truth),
            Literal::Integer(number) => Value::Integer(number),
            Literal::Long(number) => Value::Long(number),
            Literal::Float(number) => Value::Float(number),
            Literal::Double(number) => Value::Double(number),
            Literal::String(text) => return Self::String(text.into()),
        })
    }
}
