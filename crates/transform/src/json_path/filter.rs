//! The conditions of `[?(...)]`.

use std::sync::Arc;

use geoingest_core::json::{self, JsonString, items};
use geoingest_core::number::parse_double;
use geoingest_core::text::java_text;
use geoingest_core::{Scratch, Value, ValueError};

use super::select::Search;
use super::{JsonPath, parse};
use crate::cursor::{Cursor, Loaded};
use crate::java_regex::JavaRegex;
use crate::{Comparison, java_string, predicate};

#[derive(Clone, Debug)]
pub struct Filter(Arc<Condition>);

#[derive(Debug)]
enum Condition {
    Any(Vec<Condition>),
    All(Vec<Condition>),
    Not(Box<Condition>),
    Exists(Operand),
    Matches(Operand, JavaRegex),
    Relation(Operand, Operator, Operand),
}

#[derive(Debug)]
enum Operand {
    /// `@.a`
    Candidate(JsonPath),
    /// `$.a`
    Root(JsonPath),
    /// A literal, as JSON.
    Element(String),
}

#[derive(Clone, Copy, Debug)]
enum Operator {
    Compare(Comparison),
    In,
    NotIn,
    Contains,
    SubsetOf,
    AnyOf,
    NoneOf,
    Size,
    Empty,
}

const WORDS: [(&str, Operator); 8] = [
    ("in", Operator::In),
    ("nin", Operator::NotIn),
    ("contains", Operator::Contains),
    ("subsetof", Operator::SubsetOf),
    ("anyof", Operator::AnyOf),
    ("noneof", Operator::NoneOf),
    ("size", Operator::Size),
    ("empty", Operator::Empty),
];

impl Filter {
    /// Reads what follows the `?`.
    pub(super) fn parse(text: &mut Cursor<'_>) -> Loaded<Self> {
        parenthesized(text).map(Arc::new).map(Self)
    }

    pub(super) fn accepts<'a>(&self, candidate: &'a str, search: &mut Search<'a>) -> Result<bool, ValueError> {
        self.0.holds(candidate, search)
    }
}

fn parenthesized(text: &mut Cursor<'_>) -> Loaded<Condition> {
    text.blanks().require("(")?;
    let all = |text: &mut Cursor<'_>| text.separated("&&", |text| text.nested(condition)).map(Condition::All);
    let any = text.nested(|text| text.separated("||", all))?;
    text.require(")").map(|()| Condition::Any(any))
}

fn condition(text: &mut Cursor<'_>) -> Loaded<Condition> {
    if text.blanks().eat("!") {
        return Ok(Condition::Not(Box::new(text.nested(condition)?)));
    }
    if text.peek() == Some('(') {
        return parenthesized(text);
    }
    let left = operand(text)?;
    if text.blanks().eat("=~") {
        return Ok(Condition::Matches(left, regex(text.blanks())?));
    }
    let operator = if let Some(comparison) = text.eat_any(&Comparison::OPERATORS) {
        Operator::Compare(comparison)
    } else {
        let start = text.at;
        let word = text.take_while(|letter| letter.is_ascii_alphabetic());
        match WORDS.iter().find(|(spelling, _)| spelling.eq_ignore_ascii_case(word)) {
            Some((_, operator)) => *operator,
            None if word.is_empty() && !matches!(left, Operand::Element(_)) => return Ok(Condition::Exists(left)),
            None => return Err(text.error_since(start, "expected an operator, such as == or in")),
        }
    };
    Ok(Condition::Relation(left, operator, operand(text.blanks())?))
}

fn operand(text: &mut Cursor<'_>) -> Loaded<Operand> {
    let path = |text: &mut Cursor<'_>| parse::steps(text, Vec::new(), ")]=!<>&|");
    if text.eat("@") {
        path(text).map(Operand::Candidate)
    } else if text.eat("$") {
        path(text).map(Operand::Root)
    } else {
        literal(text).map(Operand::Element)
    }
}

fn literal(text: &mut Cursor<'_>) -> Loaded<String> {
    if text.rest().starts_with(['\'', '"']) {
        let mut element = Vec::new();
        json::write_string(&parse::string(text)?, &mut element);
        return Ok(String::from_utf8_lossy(&element).into());
    }
    if text.eat("[") {
        let items = if text.blanks().peek() == Some(']') {
            Vec::new()
        } else {
            text.nested(|text| text.separated(",", literal))?
        };
        return text.require("]").map(|()| format!("[{}]", items.join(",")));
    }
    let before = *text;
    let word = text.take_while(|character| character.is_ascii_alphanumeric() || "+-.".contains(character));
    json::check(word).map(String::from).map_err(|_| before.expected("a path, a number or text in quotes"))
}

fn regex(text: &mut Cursor<'_>) -> Loaded<JavaRegex> {
    let start = text.at;
    if text.peek() != Some('/') {
        return Err(text.expected("a regex between slashes"));
    }
    let pattern = text.between_quotes()?;
    let flags = text.take_while(|flag| flag.is_ascii_alphabetic());
    JavaRegex::whole(&format!("(?{flags}){pattern}")).map_err(|reason| text.error_since(start, reason))
}

impl Condition {
    fn holds<'a>(&self, candidate: &'a str, search: &mut Search<'a>) -> Result<bool, ValueError> {
        let mut has_one = |conditions: &[Self], sought: bool| {
            let mut outcomes = conditions.iter().map(|condition| condition.holds(candidate, search));
            outcomes.find(|outcome| *outcome != Ok(!sought)).transpose().map(|found| found.is_some())
        };
        Ok(match self {
            Self::Any(conditions) => has_one(conditions, true)?,
            Self::All(conditions) => !has_one(conditions, false)?,
            Self::Not(condition) => !condition.holds(candidate, search)?,
            Self::Exists(operand) => {
                operand.element(candidate, search)?.is_some_and(|found| !operand.is_empty_search(found))
            }
            Self::Matches(operand, regex) => match operand.element(candidate, search)? {
                Some(found) if found != "null" && !found.starts_with(['[', '{']) => {
                    regex.is_match(text(found, search.scratch).unwrap_or(found))?
                }
                _ => false,
            },
            Self::Relation(left, operator, right) => {
                let left = left.element(candidate, search)?.unwrap_or("null");
                operator.holds(left, right.element(candidate, search)?.unwrap_or("null"), search)?
            }
        })
    }
}

impl Operand {
    fn element<'a: 'e, 'e>(
        &'e self,
        candidate: &'a str,
        search: &mut Search<'a>,
    ) -> Result<Option<&'e str>, ValueError> {
        match self {
            Self::Candidate(path) => search.select(path, candidate),
            Self::Root(path) => search.select_from_root(path),
            Self::Element(element) => Ok(Some(element)),
        }
    }

    /// Whether this is a path that branches and found nothing.
    fn is_empty_search(&self, found: &str) -> bool {
        let is_plain = |step: &super::Step| matches!(step, super::Step::Key(_) | super::Step::Index(_));
        matches!(self, Self::Candidate(path) | Self::Root(path) if found == "[]" && !path.steps.iter().all(is_plain))
    }
}

impl Operator {
    fn holds(self, left: &str, right: &str, search: &mut Search<'_>) -> Result<bool, ValueError> {
        let scratch = search.scratch;
        if matches!(self, Self::SubsetOf | Self::AnyOf | Self::NoneOf) {
            search.spend(items(left).count().saturating_mul(right.len()))?;
        }
        let has = |array, wanted| items(array).any(|item| equal(item, wanted, scratch));
        let are_arrays = left.starts_with('[') && right.starts_with('[');
        let size = || {
            text(left, scratch).map(java_string::length).or_else(|| left.starts_with('[').then(|| items(left).count()))
        };
        Ok(match self {
            Self::Compare(Comparison::Equal) => equal(left, right, scratch),
            Self::Compare(Comparison::NotEqual) => !equal(left, right, scratch),
            Self::Compare(comparison) => match (text(left, scratch), text(right, scratch)) {
                (Some(left), Some(right)) => comparison.holds(left.cmp(right)),
                _ => predicate::by_value(Value::Json(left), Value::Json(right))
                    .is_some_and(|order| comparison.holds(order)),
            },
            Self::In => has(right, left),
            Self::NotIn => !has(right, left),
            Self::Contains => text(left, scratch)
                .zip(text(right, scratch))
                .map_or_else(|| has(left, right), |(whole, part)| whole.contains(part)),
            Self::SubsetOf => are_arrays && items(left).all(|item| has(right, item)),
            Self::AnyOf => items(left).any(|item| has(right, item)),
            Self::NoneOf => are_arrays && !items(left).any(|item| has(right, item)),
            Self::Size => size().is_some_and(|size| right.parse() == Ok(size)),
            Self::Empty => size().is_some_and(|size| right.parse() == Ok(size == 0)),
        })
    }
}

fn text<'a>(element: &'a str, scratch: &'a Scratch) -> Option<&'a str> {
    JsonString::of(element)?.text(scratch).ok()
}

/// As in Jayway's library, a number equals a string that spells it.
fn equal(left: &str, right: &str, scratch: &Scratch) -> bool {
    match (text(left, scratch), text(right, scratch)) {
        (Some(left), Some(right)) => left == right,
        (left_text, right_text) if parse_double(left).or_else(|| parse_double(right)).is_some() => {
            let order =
                predicate::by_value(Value::Json(left_text.unwrap_or(left)), Value::Json(right_text.unwrap_or(right)));
            order.is_some_and(std::cmp::Ordering::is_eq)
        }
        _ if left.starts_with(['[', '{']) => {
            java_text(Value::Json(left), scratch) == java_text(Value::Json(right), scratch)
        }
        _ => left == right,
    }
}
