//! From ECQL to a checked condition, in one pass and without backtracking.
//!
//! This file has the logic, `predicate` the tests, `term` the values that are tested, and `fit` their types.

mod call;
mod cursor;
mod fit;
mod predicate;
mod space;
mod term;
mod time;

use std::collections::BTreeSet;
use std::sync::Arc;

use geoingest_core::{FeatureType, did_you_mean, limits};

use self::cursor::{Cursor, fault};
use self::term::Term;
use crate::condition::Condition;
use crate::{Filter, FilterError};

type Parsed<T> = Result<T, FilterError>;

#[derive(Clone, Copy)]
pub(crate) enum Clock {
    Stopped,
    Running,
}

pub(crate) fn filter(text: &str, feature_type: &Arc<FeatureType>, clock: Clock) -> Parsed<Filter> {
    let mut parser = Parser { cursor: Cursor::new(text), feature_type, clock, depth: 0, attributes: BTreeSet::new() };
    let whole = parser.either()?;
    let condition = parser.condition(whole)?;
    if !parser.cursor.rest().is_empty() {
        return parser.cursor.expected("AND, OR or the end of the filter");
    }
    Ok(Filter { feature_type: Arc::clone(feature_type), condition, attributes: Vec::from_iter(parser.attributes) })
}

struct Parser<'t> {
    cursor: Cursor<'t>,
    feature_type: &'t FeatureType,
    clock: Clock,
    depth: usize,
    attributes: BTreeSet<usize>,
}

/// A bracket may hold either, and only its content tells which.
enum Phrase {
    Condition(Box<Condition>),
    Term(Box<Term>),
}

impl From<Condition> for Phrase {
    fn from(condition: Condition) -> Self {
        Self::Condition(Box::new(condition))
    }
}

impl Parser<'_> {
    /// A term is a fault here, at the place where its test should have been.
    fn condition(&self, phrase: Phrase) -> Parsed<Condition> {
        match phrase {
            Phrase::Condition(condition) => Ok(*condition),
            Phrase::Term(_) => {
                let hint = did_you_mean(self.cursor.word(), predicate::KEYWORDS);
                self.cursor.expected_with("a test such as =, <, LIKE, IN or IS NULL", &hint)
            }
        }
    }

    fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == limits::NESTING {
            let message = format_args!("the filter passes the limit on nesting, which is {}", limits::NESTING);
            return fault(self.cursor.at..self.cursor.at, message);
        }
        self.depth += 1;
        let parsed = inside(self);
        self.depth -= 1;
        parsed
    }

    fn either(&mut self) -> Parsed<Phrase> {
        self.joined("OR", |parser| parser.joined("AND", Self::factor, Condition::All), Condition::Any)
    }

    fn joined(
        &mut self,
        keyword: &str,
        part: fn(&mut Self) -> Parsed<Phrase>,
        join: fn(Vec<Condition>) -> Condition,
    ) -> Parsed<Phrase> {
        let mut phrase = part(self)?;
        if !self.cursor.word().eq_ignore_ascii_case(keyword) {
            return Ok(phrase);
        }
        let mut parts = Vec::new();
        loop {
            parts.push(self.condition(phrase)?);
            if !self.cursor.keyword(keyword) {
                return Ok(join(parts).into());
            }
            phrase = part(self)?;
        }
    }

    fn factor(&mut self) -> Parsed<Phrase> {
        if self.cursor.keyword("NOT") {
            let inner = self.nested(Self::factor)?;
            return Ok(self.condition(inner)?.negated_if(true).into());
        }
        let Some(close) = self.open_bracket() else { return self.predicate() };
        let inner = self.nested(Self::either)?;
        self.cursor.expect(close)?;
        match inner {
            Phrase::Term(first) => self.predicate_from(*first),
            condition @ Phrase::Condition(_) => Ok(condition),
        }
    }

    /// Takes an opening bracket, and gives the one that must close it.
    fn open_bracket(&mut self) -> Option<&'static str> {
        [("(", ")"), ("[", "]")].into_iter().find(|(open, _)| self.cursor.take(open)).map(|(_, close)| close)
    }

    /// Items with commas between them, and the closing bracket.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.cursor.take(",") {
            items.push(item(self)?);
        }
        self.cursor.expect(")").map(|()| items)
    }
}
