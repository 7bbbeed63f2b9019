//! What a store needs to know of a filter in order to skip features.

use std::collections::BTreeMap;

use geoingest_core::{AttributeType, Bounds, FeatureType, ScalarType, Value};

use crate::condition::{Comparison, Condition, Test};
use crate::operand::{Literal, Operand, real};
use crate::order::widened;

/// A condition that every matching feature meets, and that others may meet too. It has no negation, so a store may
/// take any part that it cannot use as true. Attributes go by name.
#[derive(Clone, Debug, PartialEq)]
pub enum Outline {
    /// With no parts, this is true.
    All(Vec<Outline>),
    /// With no parts, this is false.
    Any(Vec<Outline>),
    /// In order.
    Ids(Vec<String>),
    Null(String),
    /// Both ends are included.
    Between {
        attribute: String,
        least: Option<Key>,
        most: Option<Key>,
    },
    /// The keys are in order.
    Among {
        attribute: String,
        keys: Vec<Key>,
    },
    /// The geometry's bounds share a point with these.
    Meets {
        attribute: String,
        bounds: Bounds,
    },
}

/// A value as an index orders it. Each type of attribute has one kind of key.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Key {
    /// Of an Integer, a Long or a Date.
    Whole(i64),
    /// Of a Float or a Double. It is never NaN, and the two zeros are equal.
    Real(f64),
    /// Ordered by its UTF-8 bytes.
    Text(String),
}

impl Key {
    pub fn of(value: Value<'_>) -> Option<Self> {
        match widened(value) {
            Value::Long(whole) | Value::Date(whole) => Some(Self::Whole(whole)),
            Value::Double(real) if !real.is_nan() => Some(Self::Real(real)),
            Value::String(text) => Some(Self::Text(text.into())),
            _ => None,
        }
    }

    /// A Long, a Double or a String.
    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Whole(whole) => Value::Long(*whole),
            Self::Real(real) => Value::Double(*real),
            Self::Text(text) => Value::String(text),
        }
    }
}

/// What is known of some features without reading them.
pub trait Summary {
    /// The least and the most that the attribute's values can be, nulls and NaN aside.
    fn range(&self, attribute: &str) -> (Option<Key>, Option<Key>);
    /// A box around all the attribute's geometries.
    fn bounds(&self, attribute: &str) -> Option<Bounds>;
    fn may_have_nulls(&self, attribute: &str) -> bool;
}

impl Outline {
    pub const EVERYTHING: Self = Self::All(Vec::new());

    /// False only if none of the features can match.
    pub fn admits(&self, features: &impl Summary) -> bool {
        let reaches =
            |most: Option<&Key>, least: Option<&Key>| most.zip(least).is_none_or(|(most, least)| most >= least);
        match self {
            Self::All(parts) => parts.iter().all(|part| part.admits(features)),
            Self::Any(parts) => parts.iter().any(|part| part.admits(features)),
            Self::Ids(_) => true,
            Self::Null(attribute) => features.may_have_nulls(attribute),
            Self::Between { attribute, least, most } => {
                let (lowest, highest) = features.range(attribute);
                reaches(highest.as_ref(), least.as_ref()) && reaches(most.as_ref(), lowest.as_ref())
            }
            Self::Among { attribute, keys } => {
                let (lowest, highest) = features.range(attribute);
                let first = keys.partition_point(|key| !reaches(Some(key), lowest.as_ref()));
                keys.get(first).is_some_and(|key| reaches(highest.as_ref(), Some(key)))
            }
            Self::Meets { attribute, bounds } => features.bounds(attribute).is_none_or(|own| own.meets(*bounds)),
        }
    }

    pub(crate) fn of(condition: &Condition, feature_type: &FeatureType) -> Self {
        let each = |parts: &[Condition]| parts.iter().map(|part| Self::of(part, feature_type)).collect::<Vec<_>>();
        match condition {
            Condition::All(parts) => Self::all(each(parts)),
            Condition::Any(parts) => Self::any(each(parts)),
            Condition::Ids(ids) => {
                let mut ids: Vec<_> = ids.iter().cloned().collect();
                ids.sort();
                Self::Ids(ids)
            }
            Condition::IsNull(Operand::Attribute(index)) => Self::Null(feature_type.attributes()[*index].name.clone()),
            Condition::Test(Operand::Attribute(index), test) => {
                let attribute = &feature_type.attributes()[*index];
                Self::of_test(&attribute.name, attribute.kind, test).unwrap_or(Self::EVERYTHING)
            }
            _ => Self::EVERYTHING,
        }
    }

    /// The ranges of one attribute become one, which an index can look up.
    fn all(parts: Vec<Self>) -> Self {
        let (mut others, mut ranges) = (Vec::new(), BTreeMap::<_, [Option<Key>; 2]>::new());
        for part in parts.into_iter().flat_map(|part| if let Self::All(inner) = part { inner } else { vec![part] }) {
            let Self::Between { attribute, least, most } = part else {
                others.push(part);
                continue;
            };
            let [lowest, highest] = ranges.entry(attribute).or_default();
            if least > *lowest {
                *lowest = least;
            }
            if most.is_some() && (highest.is_none() || most < *highest) {
                *highest = most;
            }
        }
        others.extend(ranges.into_iter().map(|(attribute, [least, most])| Self::Between { attribute, least, most }));
        <[Self; 1]>::try_from(others).map_or_else(Self::All, |[only]| only)
    }

    fn any(parts: Vec<Self>) -> Self {
        if parts.contains(&Self::EVERYTHING) {
            return Self::EVERYTHING;
        }
        <[Self; 1]>::try_from(parts).map_or_else(Self::Any, |[only]| only)
    }

    fn of_test(name: &str, kind: AttributeType, test: &Test) -> Option<Self> {
        let between = |least, most| Self::Between { attribute: name.into(), least, most };
        let among = |literals: &[Literal]| {
            let mut keys = literals.iter().map(|literal| key(literal, kind)).collect::<Option<Vec<_>>>()?;
            keys.sort_by(|left, right| left.partial_cmp(right).unwrap_or(std::cmp::Ordering::Equal));
            Some(Self::Among { attribute: name.into(), keys })
        };
        match test {
            Test::Compare(tests) => {
                let parts = tests.iter().filter_map(|(comparison, literal)| match comparison {
                    Comparison::Equal => among(std::slice::from_ref(literal)),
                    Comparison::Less => Some(between(None, Some(end(literal, kind, -1)?))),
                    Comparison::AtMost => Some(between(None, Some(end(literal, kind, 0)?))),
                    Comparison::AtLeast => Some(between(Some(end(literal, kind, 0)?), None)),
                    Comparison::Greater => Some(between(Some(end(literal, kind, 1)?), None)),
                });
                Some(Self::all(parts.collect()))
            }
            Test::Among(literals) => among(literals),
            Test::Like(pattern) if kind == AttributeType::Scalar(ScalarType::String) => {
                let mut above = pattern.prefix.clone();
                let next = char::from_u32(u32::from(above.pop()?) + 1)?;
                above.push(next);
                Some(between(Some(Key::Text(pattern.prefix.clone())), Some(Key::Text(above))))
            }
            Test::Like(_) => None,
            Test::Spatial(test) => {
                let meets = |bounds: &Bounds| Self::Meets { attribute: name.into(), bounds: *bounds };
                Some(Self::any(test.must_meet()?.iter().map(meets).collect()))
            }
        }
    }
}

/// Rounding keeps order and leaves the attribute's own values alone, so it never narrows a range too far.
#[expect(clippy::cast_possible_truncation, reason = "the nearest whole number towards zero will do")]
fn key(literal: &Literal, kind: AttributeType) -> Option<Key> {
    let AttributeType::Scalar(kind) = kind else { return None };
    match (widened(literal.scalar()), kind) {
        (number, ScalarType::Float | ScalarType::Double) => Key::of(Value::Double(real(number)?)),
        (Value::Double(real), _) => Some(Key::Whole(real as i64)),
        (value, _) => Key::of(value),
    }
}

/// The end of a range. `step` leads to the first whole number inside, if the literal itself is outside.
fn end(literal: &Literal, kind: AttributeType, step: i64) -> Option<Key> {
    match (key(literal, kind)?, literal.scalar()) {
        (Key::Whole(_), Value::Long(whole) | Value::Date(whole)) => Some(Key::Whole(whole.saturating_add(step))),
        // From here on, the order of UTF-8 is not the filter's.
        (Key::Text(text), _) if text.contains(|character| character >= '\u{e000}') => None,
        (key, _) => Some(key),
    }
}
