//! The functions that may end a path, as in `$.legs.length()`.

use geoingest_core::json::{items, members};
use geoingest_core::number::parse_double;
use geoingest_core::text::java_text;
use geoingest_core::{Scratch, Value};

use super::select::children;
use crate::to_json::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathFunction {
    Length,
    Keys,
    First,
    Last,
    Min,
    Max,
    Sum,
    Average,
    StandardDeviation,
}

impl PathFunction {
    pub(super) const NAMES: [(&str, Self); 10] = [
        ("length", Self::Length),
        ("size", Self::Length),
        ("keys", Self::Keys),
        ("first", Self::First),
        ("last", Self::Last),
        ("min", Self::Min),
        ("max", Self::Max),
        ("sum", Self::Sum),
        ("avg", Self::Average),
        ("stddev", Self::StandardDeviation),
    ];

    /// `None` if the element is not what the function works on.
    pub(super) fn apply<'a>(self, element: &'a str, scratch: &'a Scratch) -> Option<&'a str> {
        let numbers = || items(element).filter_map(parse_double);
        let mean = |of: &dyn Fn(f64) -> f64| {
            let (sum, count) = numbers().fold((0.0, 0.0), |(sum, count), number| (sum + of(number), count + 1.0));
            (count > 0.0).then(|| sum / count)
        };
        let number = match self {
            Self::Length if element.starts_with(['[', '{']) => Value::Long(children(element).count().try_into().ok()?),
            Self::Keys if element.starts_with('{') => {
                let keys = scratch.collect(members(element).map(|(key, _)| key.text(scratch).map(Value::String)));
                return Dialect::NewJsonObject.text(Value::List(keys.ok()?), scratch).ok();
            }
            Self::Length | Self::Keys => return None,
            Self::First => return items(element).next(),
            Self::Last => return items(element).last(),
            Self::Min => Value::Double(numbers().reduce(f64::min)?),
            Self::Max => Value::Double(numbers().reduce(f64::max)?),
            Self::Sum => Value::Double(numbers().reduce(|sum, number| sum + number)?),
            Self::Average => Value::Double(mean(&|number| number)?),
            Self::StandardDeviation => {
                let centre = mean(&|number| number)?;
                Value::Double(mean(&|number| (number - centre).powi(2))?.sqrt())
            }
        };
        Some(java_text(number, scratch))
    }
}
