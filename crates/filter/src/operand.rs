//! What a condition tests: an attribute, a literal, or something worked out from them.

use geoingest_core::number::{parse_double, parse_long};
use geoingest_core::{Geometry, Scratch, Value, date, json};
use geoingest_transform::{JsonPath, Program, Row};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use crate::order::widened;

/// One row, however it is held.
pub(crate) struct Feature<'a, V> {
    pub id: Option<&'a str>,
    /// Gives the attribute at a place in the type.
    pub value: V,
    pub scratch: &'a Scratch,
}

#[derive(Clone)]
pub(crate) enum Literal {
    Text(String),
    Geometry(Vec<u8>),
    Plain(Value<'static>),
}

impl Literal {
    #[inline]
    pub fn value<'a>(&'a self, scratch: &'a Scratch) -> Value<'a> {
        match self {
            Self::Geometry(wkb) => Geometry::from_wkb(wkb, scratch).map_or(Value::Null, Value::Geometry),
            _ => self.scalar(),
        }
    }

    /// Null for a geometry.
    #[inline]
    pub fn scalar(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::String(text),
            Self::Plain(value) => *value,
            Self::Geometry(_) => Value::Null,
        }
    }
}

pub(crate) enum Operand {
    Attribute(usize),
    Literal(Literal),
    /// Inside an attribute that holds JSON.
    Json(usize, JsonPath),
    /// Worked from left to right. It is a list so that a long sum is not a deep tree.
    Arithmetic(Box<Operand>, Vec<(Operator, Operand)>),
    /// The program finds its arguments in the row's slots.
    Call(Program, Vec<Operand>),
    Now(Box<Span>),
}

impl Operand {
    /// What cannot be worked out is null.
    #[inline]
    pub fn value<'a>(&'a self, feature: &Feature<'a, impl Fn(usize) -> Value<'a>>) -> Value<'a> {
        match self {
            Self::Attribute(attribute) => (feature.value)(*attribute),
            _ => self.computed(feature).unwrap_or_default(),
        }
    }

    #[inline(never)]
    fn computed<'a>(&'a self, feature: &Feature<'a, impl Fn(usize) -> Value<'a>>) -> Option<Value<'a>> {
        let scratch = feature.scratch;
        match self {
            Self::Attribute(_) => Some(self.value(feature)),
            Self::Literal(literal) => Some(literal.value(scratch)),
            Self::Json(attribute, path) => {
                let Value::String(text) = (feature.value)(*attribute) else { return None };
                let element = path.select(json::check(text).ok()?, scratch).ok()??;
                if !element.starts_with('[') {
                    return Some(json_scalar(element, scratch));
                }
                let items = json::items(element).map(|item| Ok::<_, ()>(json_scalar(item, scratch)));
                scratch.collect(items).ok().map(Value::List)
            }
            Self::Arithmetic(first, rest) => rest
                .iter()
                .try_fold(first.value(feature), |left, (operator, right)| operator.apply(left, right.value(feature))),
            Self::Call(program, arguments) => {
                let slots = scratch.arena.alloc_slice_fill_iter(arguments.iter().map(|one| one.value(feature)));
                if slots.iter().any(Value::is_null) {
                    return None;
                }
                program.eval(&Row { slots, named: &[], line: 0, scratch }).ok()
            }
            Self::Now(offset) => shifted(date::now(), **offset).map(Value::Date),
        }
    }
}

fn json_scalar<'a>(element: &'a str, scratch: &'a Scratch) -> Value<'a> {
    match (element, json::JsonString::of(element)) {
        (_, Some(string)) => string.text(scratch).map_or(Value::Null, Value::String),
        ("null", _) => Value::Null,
        ("true" | "false", _) => Value::Boolean(element == "true"),
        _ => number(element).unwrap_or(Value::Json(element)),
    }
}

/// A Long if it is one, so that no integer passes through a float.
pub(crate) fn number(text: &str) -> Option<Value<'static>> {
    parse_long(text).map(Value::Long).or_else(|| parse_double(text).filter(|real| !real.is_nan()).map(Value::Double))
}

/// Months and years are those of the calendar in UTC.
pub(crate) fn shifted(millis: i64, by: Span) -> Option<i64> {
    let start = Timestamp::from_millisecond(millis).ok()?.to_zoned_datetime(TimeZone::UTC);
    Some(start.checked_add(by).ok()?.timestamp().as_millisecond())
}

#[derive(Clone, Copy)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

impl Operator {
    /// Whole numbers stay exact for as long as they fit, except in a division.
    pub fn apply(self, left: Value<'_>, right: Value<'_>) -> Option<Value<'static>> {
        let exact = match (widened(left), self, widened(right)) {
            (Value::Long(left), Self::Add, Value::Long(right)) => left.checked_add(right),
            (Value::Long(left), Self::Subtract, Value::Long(right)) => left.checked_sub(right),
            (Value::Long(left), Self::Multiply, Value::Long(right)) => left.checked_mul(right),
            _ => None,
        };
        let (left, right) = (real(left)?, real(right)?);
        Some(match (exact, self) {
            (Some(whole), _) => Value::Long(whole),
            (None, Self::Add) => Value::Double(left + right),
            (None, Self::Subtract) => Value::Double(left - right),
            (None, Self::Multiply) => Value::Double(left * right),
            (None, Self::Divide) => Value::Double(left / right),
        })
    }
}

#[expect(clippy::cast_precision_loss, reason = "the nearest Double is what is asked for")]
pub(crate) fn real(value: Value<'_>) -> Option<f64> {
    match widened(value) {
        Value::Long(whole) => Some(whole as f64),
        Value::Double(real) => Some(real),
        _ => None,
    }
}
