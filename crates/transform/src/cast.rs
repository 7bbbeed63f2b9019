//! Casts, which the `toInt` family shares.

use geoingest_core::number::parse_long;
use geoingest_core::text::{describe, java_text};
use geoingest_core::{Scratch, Value, ValueError};

use crate::failure::{Outcome, failure, swallow};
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
        match value {
            Value::String(text) => self.parse_or(text, || Err(operand::is_not(*value, self.noun()))),
            _ => self.convert(value, scratch),
        }
    }

    /// Each arm writes its result straight to the caller, where an `Option<Value>` would have to be copied.
    #[inline]
    pub(crate) fn parse_or<'a>(self, text: &'a str, otherwise: impl FnOnce() -> Outcome<'a>) -> Outcome<'a> {
        match self {
            Self::String => Ok(Value::String(text)),
            _ if text.is_empty() => otherwise(),
            Self::Double if let Some(number) = java_number::double(text) => Ok(Value::Double(number)),
            Self::Integer if let Some(Ok(number)) = java_number::long(text).map(i32::try_from) => {
                Ok(Value::Integer(number))
            }
            Self::Long if let Some(number) = java_number::long(text) => Ok(Value::Long(number)),
            Self::Float if let Some(number) = java_number::float(text) => Ok(Value::Float(number)),
            Self::Boolean if text.eq_ignore_ascii_case("true") => Ok(Value::Boolean(true)),
            Self::Boolean if text.eq_ignore_ascii_case("false") => Ok(Value::Boolean(false)),
            _ => otherwise(),
        }
    }

    /// Anything but text.
    fn convert<'a>(self, value: &Value<'a>, scratch: &'a Scratch) -> Outcome<'a> {
        let misfit = || operand::is_not(*value, self.noun());
        let converted = match (self, *value) {
            (_, Value::Null) => None,
            (Self::Integer, number) if operand::is_number(number) => return integer(number).map(Value::Integer),
            (Self::Long, number) if operand::is_number(number) => return long(number).map(Value::Long),
            (Self::Double, number) => operand::as_double(number).map(Value::Double),
            (Self::Float, number) => float(number).map(Value::Float),
            (_, other) => return self.parse_or(java_text(other, scratch), || Err(misfit())),
        };
        converted.ok_or_else(misfit)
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
    let whole = swallow(|| long(number)).and_then(|whole| whole.try_into().ok());
    whole.ok_or_else(|| failure!("{} does not fit an Integer", describe(number)))
}
