//! The evaluator. Its logic has two values: a test of null is false, and `NOT` makes that true.

use std::cmp::Ordering;

use foldhash::HashSet;
use geoingest_core::Value;

use crate::like::Pattern;
use crate::operand::{Feature, Literal, Operand};
use crate::order::compare;
use crate::spatial::{Relation, SpatialTest};

pub(crate) enum Condition {
    /// With no parts, this is `INCLUDE`.
    All(Vec<Condition>),
    /// With no parts, this is `EXCLUDE`.
    Any(Vec<Condition>),
    Not(Box<Condition>),
    Ids(HashSet<String>),
    IsNull(Operand),
    /// A list passes if one of its items does.
    Test(Operand, Test),
    /// Each test is against something that is not a literal.
    Against(Operand, Vec<(Comparison, Operand)>, Needs),
    /// Neither side is a literal.
    Related(Operand, Relation, Operand),
}

#[derive(Clone, Copy)]
pub(crate) enum Needs {
    All,
    Any,
}

/// A test against literals.
pub(crate) enum Test {
    /// All must hold.
    Compare(Vec<(Comparison, Literal)>),
    /// In order.
    Among(Vec<Literal>),
    Like(Pattern),
    Spatial(Box<SpatialTest>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparison {
    Less,
    AtMost,
    Equal,
    AtLeast,
    Greater,
}

impl Comparison {
    /// With its sides exchanged.
    pub fn flipped(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::Equal => Self::Equal,
            Self::AtLeast => Self::AtMost,
            Self::Greater => Self::Less,
        }
    }

    #[inline]
    fn holds(self, left: Value<'_>, right: Value<'_>) -> bool {
        compare(left, right).is_some_and(|order| match self {
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Equal => order.is_eq(),
            Self::AtLeast => order.is_ge(),
            Self::Greater => order.is_gt(),
        })
    }
}

impl Condition {
    pub fn constant(truth: bool) -> Self {
        if truth { Self::All(Vec::new()) } else { Self::Any(Vec::new()) }
    }

    #[must_use]
    pub fn negated_if(self, negate: bool) -> Self {
        if negate { Self::Not(Box::new(self)) } else { self }
    }

    pub fn holds<'a>(&'a self, feature: &Feature<'a, impl Fn(usize) -> Value<'a>>) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(|part| part.holds(feature)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(feature)),
            Self::Not(inner) => !inner.holds(feature),
            Self::Ids(ids) => feature.id.is_some_and(|id| ids.contains(id)),
            Self::IsNull(operand) => operand.value(feature).is_null(),
            Self::Test(operand, test) => any_item(operand.value(feature), |value| test.passes(value)),
            Self::Against(operand, others, needs) => any_item(operand.value(feature), |left| {
                let holds = |(comparison, other): &'a (Comparison, Operand)| {
                    any_item(other.value(feature), |right| comparison.holds(left, right))
                };
                match needs {
                    Needs::All => others.iter().all(holds),
                    Needs::Any => others.iter().any(holds),
                }
            }),
            Self::Related(left, relation, right) => match (left.value(feature), right.value(feature)) {
                (Value::Geometry(left), Value::Geometry(right)) => {
                    SpatialTest::new(relation.clone(), right).is_some_and(|test| test.passes(left))
                }
                _ => false,
            },
        }
    }
}

#[inline]
fn any_item<'a>(value: Value<'a>, passes: impl Fn(Value<'a>) -> bool) -> bool {
    if let Value::List(items) = value { items.iter().copied().any(passes) } else { passes(value) }
}

impl Test {
    #[inline]
    fn passes(&self, value: Value<'_>) -> bool {
        match (self, value) {
            (Self::Compare(tests), _) => {
                tests.iter().all(|(comparison, other)| comparison.holds(value, other.scalar()))
            }
            (Self::Among(literals), _) => {
                literals.binary_search_by(|literal| compare(literal.scalar(), value).unwrap_or(Ordering::Less)).is_ok()
            }
            (Self::Like(pattern), Value::String(text)) => pattern.matches(text),
            (Self::Spatial(test), Value::Geometry(geometry)) => test.passes(geometry),
            _ => false,
        }
    }
}
