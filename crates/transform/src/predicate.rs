//! Comparing values, and joining conditions.

use std::cmp::Ordering;

use geoingest_core::number::parse_long;
use geoingest_core::text::describe;
use geoingest_core::{Value, ValueError};

use crate::failure::failure;
use crate::{Program, operand};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    pub(crate) const OPERATORS: [(&str, Self); 6] = [
        ("==", Self::Equal),
        ("!=", Self::NotEqual),
        ("<=", Self::LessOrEqual),
        ("<", Self::Less),
        (">=", Self::GreaterOrEqual),
        (">", Self::Greater),
    ];

    /// The meaning of a name such as `intLTEq`. The type in it converts nothing.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let (kind, comparison) = name.split_at(name.find(|character: char| character.is_ascii_uppercase())?);
        let is_ordered = matches!(kind, "str" | "integer" | "int" | "long" | "float" | "double");
        match comparison {
            _ if !is_ordered && !matches!(kind, "boolean" | "bool") => None,
            "Eq" => Some(Self::Equal),
            "NEq" => Some(Self::NotEqual),
            "LT" if is_ordered => Some(Self::Less),
            "LTEq" if is_ordered => Some(Self::LessOrEqual),
            "GT" if is_ordered => Some(Self::Greater),
            "GTEq" if is_ordered => Some(Self::GreaterOrEqual),
            _ => None,
        }
    }

    pub(crate) fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
        }
    }
}

pub(crate) fn compare(comparison: Comparison, sides: [Program; 2]) -> Program {
    Program::new(sides, move |[left, right], row| {
        let (left, right) = (left.eval(row)?, right.eval(row)?);
        Ok(Value::Boolean(match comparison {
            Comparison::Equal => equal(left, right),
            Comparison::NotEqual => !equal(left, right),
            _ => comparison.holds(order(left, right)?),
        }))
    })
}

/// Gives `if_found` as soon as a condition is `sought`, and the opposite if none is.
pub(crate) fn search(conditions: Vec<Program>, sought: bool, if_found: bool) -> Program {
    Program::new(conditions, move |conditions, row| {
        for condition in conditions {
            if condition.eval(row)? == Value::Boolean(sought) {
                return Ok(Value::Boolean(if_found));
            }
        }
        Ok(Value::Boolean(!if_found))
    })
}

fn equal(left: Value<'_>, right: Value<'_>) -> bool {
    if operand::is_number(left) && operand::is_number(right) {
        by_value(left, right).is_some_and(Ordering::is_eq)
    } else {
        left == right
    }
}

/// The order of two numbers of any types. `None` if one is NaN.
pub(crate) fn by_value(left: Value<'_>, right: Value<'_>) -> Option<Ordering> {
    let whole = |number| match number {
        Value::Integer(number) => Some(number.into()),
        Value::Long(number) => Some(number),
        Value::Json(element) => parse_long(element),
        _ => None,
    };
    match (whole(left), whole(right)) {
        (Some(left), Some(right)) => Some(left.cmp(&right)),
        _ => operand::as_double(left)?.partial_cmp(&operand::as_double(right)?),
    }
}

/// Java's `compareTo`, which needs two values of one type. A JSON number has no type, and goes with any number.
pub(crate) fn order(left: Value<'_>, right: Value<'_>) -> Result<Ordering, ValueError> {
    let reals = |left: f64, right: f64| match (left.is_nan(), right.is_nan()) {
        (false, false) => left.total_cmp(&right),
        (left, right) => left.cmp(&right),
    };
    let order = match (left, right) {
        (Value::String(left), Value::String(right)) => Some(left.encode_utf16().cmp(right.encode_utf16())),
        (Value::Integer(left), Value::Integer(right)) => Some(left.cmp(&right)),
        (Value::Long(left), Value::Long(right)) | (Value::Date(left), Value::Date(right)) => Some(left.cmp(&right)),
        (Value::Float(left), Value::Float(right)) => Some(reals(left.into(), right.into())),
        (Value::Double(left), Value::Double(right)) => Some(reals(left, right)),
        (Value::Boolean(left), Value::Boolean(right)) => Some(left.cmp(&right)),
        (Value::Json(_), _) | (_, Value::Json(_)) => by_value(left, right),
        _ => None,
    };
    order.ok_or_else(|| failure!("{} cannot be compared with {}", describe(left), describe(right)))
}
