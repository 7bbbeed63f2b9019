//! Casts, which the `toInt` family shares.

use geoingest_core::number::parse_long;
use geoingest_core::text::{describe, java_text};
use geoingest_core::{Scratch, Value, ValueError};

use crate::failure::{Outcome, failure};
use crate::{java_number, operand};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    Integer,
    Long,
    Float,
    Double,
    Boolean,
    String,
}

impl Cast {
    pub(crate) const NAMES: [(&str, Self); 8] = [
        ("int", Self::Integer),
        ("integer", Self::Integer),
        ("long", Self::Long),
        ("float", Self::Float),
        ("double", Self::Double),
        ("boolean", Self::Boolean),
        ("bool", Self::Boolean),
        ("string", Self::String),
    ];

    #[inline]
    pub(crate) fn apply<'a>(self, value: &Value<'a>, scratch: &'a Scratch) -> Outcome<'a> {
        if let Value::String(text) = value
            && let Some(parsed) = self.parse(text)
        {
            return Ok(parsed);
        }
        self.convert(value, scratch)
    }

    #[inline]
    pub(crate) fn parse(self, text: &str) -> Option<Value<'_>> {
        match self {
            Self::Integer => java_number::long(text)?.try_into().ok().map(Value::Integer),
            Self::Long => java_number::long(text).map(Value::Long),
            Self::Float => java_number::float(text).map(Value::Float),
            Self::Double => java_number::double(text).map(Value::Double),
            Self::Boolean if text.eq_ignore_ascii_case("true") => Some(Value::Boolean(true)),
            Self::Boolean => text.eq_ignore_ascii_case("false").then_some(Value::Boolean(false)),
            Self::String => Some(Value::String(text)),
        }
    }

    /// Anything but text that parses.
    fn convert<'a>(self, value: &Value<'a>, scratch: &'a Scratch) -> Outcome<'a> {
        let converted = match (self, *value) {
            (_, Value::Null | Value::String(_)) => None,
            (Self::Integer, number) if operand::is_number(number) => return integer(number).map(Value::Integer),
            (Self::Long, number) if operand::is_number(number) => return long(number).map(Value::Long),
            (Self::Double, number) => operand::as_double(number).map(Value::Double),
            (Self::Float, number) => float(number).map(Value::Float),
            (_, other) => self.parse(java_text(other, scratch)),
        };
        converted.ok_or_else(|| operand::is_not(*value, self.noun()))
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Integer => "an Integer",
            Self::Long => "a Long",
            Self::Float => "a Float",
            Self::Double => "a Double",
            Self::Boolean => "a Boolean",
            Self::String => "a String",
        }
    }
}

#[expect(clippy::cast_possible_truncation, clippy::cast_precision_loss, reason = "the expression asks for a Float")]
fn float(number: Value<'_>) -> Option<f32> {
    // Going through a Double would round twice.
    match number {
        Value::Long(number) => Some(number as f32),
        Value::Json(element) => java_number::float(element),
        _ => operand::as_double(number).map(|number| number as f32),
    }
}

/// A number with its fraction cut. Where Java would wrap or saturate, this fails.
#[inline]
pub(crate) fn long(number: Value<'_>) -> Result<i64, ValueError> {
    #[expect(clippy::cast_possible_truncation, reason = "the range is checked, and cutting the fraction is the point")]
    let cut = |real: f64, bound: f64| (-bound..bound).contains(&real).then_some(real as i64);
    let whole = match number {
        Value::Integer(number) => Some(number.into()),
        Value::Long(number) => Some(number),
        Value::Json(digits) if operand::spells_number(digits) && !digits.contains(['e', 'E']) => {
            digits.split('.').next().and_then(parse_long)
        }
        // Past 2^53 the Double between the text and the result would change the integer.
        Value::Json(_) => cut(operand::number(number)?, 2_f64.powi(53)),
        _ => cut(operand::as_double(number).ok_or_else(|| operand::not_a_number(number, "long"))?, 2_f64.powi(63)),
    };
    whole.ok_or_else(|| failure!("{} does not fit a Long", describe(number)))
}

pub(crate) fn integer(number: Value<'_>) -> Result<i32, ValueError> {
    let whole = crate::failure::swallow(|| long(number)).and_then(|whole| whole.try_into().ok());
    whole.ok_or_else(|| failure!("{} does not fit an Integer", describe(number)))
}
