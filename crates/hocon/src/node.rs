//! Resolved values.

use std::ops::Range;

use indexmap::IndexMap;

use crate::{Error, Origin, canonical, escape};

/// A value and where it was written. A substituted value points at its definition.
#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Boolean(bool),
    /// A number as it was spelled.
    Number(String),
    String(String),
    List(Vec<Node>),
    /// Members in the order in which they were first written.
    Object(Vec<Member>),
}

#[derive(Clone, Debug)]
pub struct Member {
    pub key: String,
    pub key_origin: Origin,
    pub node: Node,
}

impl Node {
    /// The value at a path such as `options.skip-lines`, unless it is null or absent. Every dot separates two keys.
    pub fn get(&self, dotted_path: &str) -> Option<&Node> {
        let found = dotted_path.split('.').try_fold(self, |node, key| match &node.value {
            Value::Object(members) => members.iter().find(|member| member.key == key).map(|member| &member.node),
            _ => None,
        });
        found.filter(|node| !matches!(node.value, Value::Null))
    }

    /// A string, or the spelling of a number or boolean.
    pub fn text(&self) -> Result<&str, Error> {
        self.value.text().ok_or_else(|| self.expected("a string"))
    }

    /// Reads `true`, `yes` and `on`, or `false`, `no` and `off`, with or without quotes.
    pub fn boolean(&self) -> Result<bool, Error> {
        match self.value.text() {
            Some("true" | "yes" | "on") => Ok(true),
            Some("false" | "no" | "off") => Ok(false),
            _ => Err(self.expected("true or false")),
        }
    }

    /// A whole number, with or without quotes. `2.0` and `1e3` count, but a fraction is never rounded.
    pub fn integer(&self) -> Result<i64, Error> {
        self.value.text().and_then(whole_number).ok_or_else(|| self.expected("a whole number"))
    }

    pub fn list(&self) -> Result<&[Node], Error> {
        match &self.value {
            Value::List(items) => Ok(items),
            _ => Err(self.expected("a list in [ ]")),
        }
    }

    /// The members of an object, null ones too.
    pub fn members(&self) -> Result<&[Member], Error> {
        match &self.value {
            Value::Object(members) => Ok(members),
            _ => Err(self.expected("an object in { }")),
        }
    }

    /// Merges as if `other` were written first: two objects merge, and otherwise this value wins.
    #[must_use]
    pub fn with_fallback(&self, other: &Node) -> Node {
        let (Value::Object(members), Value::Object(fallbacks)) = (&self.value, &other.value) else {
            return self.clone();
        };
        let mut own: IndexMap<_, _> = members.iter().map(|member| (&member.key, Some(member))).collect();
        let mut merged = Vec::new();
        for fallback in fallbacks {
            merged.push(match own.get_mut(&fallback.key).and_then(Option::take) {
                Some(Member { key, key_origin, node }) => Member {
                    key: key.clone(),
                    key_origin: key_origin.clone(),
                    node: node.with_fallback(&fallback.node),
                },
                None => fallback.clone(),
            });
        }
        merged.extend(own.into_values().flatten().cloned());
        Node { value: Value::Object(merged), origin: self.origin.clone() }
    }

    /// An error that points at this value.
    pub fn error(&self, message: impl Into<String>) -> Error {
        self.origin.error(message)
    }

    /// Where a byte range of this string's value was written, allowing for quotes and escapes. A string that was
    /// put together from several, or that came from the environment, gives its whole origin.
    pub fn origin_within(&self, range: Range<usize>) -> Origin {
        let written_at = |offset| {
            let within = escape::written_offset(self.origin.text(), self.value.text()?, offset)?;
            Some(self.origin.span.start + within)
        };
        match (written_at(range.start), written_at(range.end)) {
            (Some(start), Some(end)) => self.origin.with_span(start..end.max(start)),
            _ => self.origin.clone(),
        }
    }

    /// Compact JSON with sorted keys, which is the same for texts that differ only in layout or comments.
    pub fn canonical(&self) -> String {
        canonical::Json(&self.value).to_string()
    }

    fn expected(&self, wanted: &str) -> Error {
        self.error(match &self.value {
            Value::List(_) => format!("expected {wanted}, found a list"),
            Value::Object(_) => format!("expected {wanted}, found an object"),
            scalar => format!("expected {wanted}, found {}", canonical::Json(scalar)),
        })
    }
}

impl Value {
    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Value::String(text) | Value::Number(text) => Some(text),
            Value::Boolean(true) => Some("true"),
            Value::Boolean(false) => Some("false"),
            Value::Null | Value::List(_) | Value::Object(_) => None,
        }
    }
}

#[expect(clippy::cast_possible_truncation, reason = "the number is checked to be whole and in range")]
fn whole_number(text: &str) -> Option<i64> {
    /// From here on, a float may stand for a neighbour of the number that was written.
    const INEXACT: f64 = 9_007_199_254_740_992.0;
    text.parse().ok().or_else(|| {
        let number: f64 = text.parse().ok()?;
        (number.fract() == 0.0 && number.abs() < INEXACT).then_some(number as i64)
    })
}
