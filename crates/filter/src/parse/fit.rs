//! Checking that two terms can be compared, and giving a literal the type of what it is compared with.

use geoingest_core::text::quoted;
use geoingest_core::{AttributeType, ScalarType, Scratch, Value, coerce_scalar};

use super::cursor::fault;
use super::term::Term;
use super::{Parsed, Parser};
use crate::operand::{Literal, Operand, number};

pub(super) fn is_number(kind: ScalarType) -> bool {
    matches!(kind, ScalarType::Integer | ScalarType::Long | ScalarType::Float | ScalarType::Double)
}

impl Parser<'_> {
    fn written(&self, term: &Term) -> &str {
        &self.cursor.text[term.span.clone()]
    }

    pub(super) fn wrong_type<T>(&self, term: &Term, need: &str, kind: AttributeType) -> Parsed<T> {
        fault(term.span.clone(), format_args!("{need}, and {} has the type {kind}", quoted(self.written(term))))
    }

    /// The type of the term, or of its items, if it is known.
    pub(super) fn require(&self, term: &Term, need: &str, suits: fn(ScalarType) -> bool) -> Parsed<Option<ScalarType>> {
        match term.kind {
            None => Ok(None),
            Some(AttributeType::Scalar(kind) | AttributeType::List(kind)) if suits(kind) => Ok(Some(kind)),
            Some(kind) => self.wrong_type(term, need, kind),
        }
    }

    pub(super) fn fitted(&self, term: Term, subject: &Term) -> Parsed<Operand> {
        let comparable = |term| {
            let need = "only text, numbers, dates, Booleans and UUIDs can be compared";
            self.require(term, need, |kind| kind != ScalarType::Bytes)
        };
        let misfit = |wanted: ScalarType| {
            let (own, other) = (quoted(self.written(&term).trim_matches('\'')), quoted(self.written(subject)));
            let example = if wanted == ScalarType::Date { ": write a date as 2024-01-02T03:04:05Z" } else { "" };
            let name = wanted.name();
            fault(term.span.clone(), format_args!("{own} cannot be compared with {other}, of the type {name}{example}"))
        };
        match (comparable(subject)?, comparable(&term)?, term.literal()) {
            (None, Some(ScalarType::Date), _) => misfit(ScalarType::String),
            (Some(wanted), _, Some(literal)) => converted(literal, self.written(&term), wanted)
                .map_or_else(|| misfit(wanted), |literal| Ok(Operand::Literal(literal))),
            (Some(wanted), Some(own), None) if wanted != own && !(is_number(wanted) && is_number(own)) => {
                misfit(wanted)
            }
            _ => Ok(term.operand),
        }
    }
}

/// A number keeps its exact value, except that beside a Float a decimal is the nearest Float, as it was when loaded.
fn converted(literal: &Literal, written: &str, wanted: ScalarType) -> Option<Literal> {
    let scratch = Scratch::default();
    let value = match (literal.scalar(), wanted) {
        (Value::String(_), ScalarType::String) => return Some(literal.clone()),
        (_, ScalarType::String) => return Some(Literal::Text(written.into())),
        (Value::String(text), _) if is_number(wanted) => {
            return converted(&Literal::Plain(number(text.trim())?), written, wanted);
        }
        (value @ Value::Double(_), ScalarType::Float) => coerce_scalar(value, wanted, &scratch).unwrap_or(value),
        (value @ (Value::Long(_) | Value::Double(_)), _) if is_number(wanted) => value,
        (value @ Value::Date(_), ScalarType::Date) | (value @ Value::Boolean(_), ScalarType::Boolean) => value,
        (value @ Value::String(_), _) | (value @ Value::Long(_), ScalarType::Boolean) => {
            coerce_scalar(value, wanted, &scratch).ok()?
        }
        _ => return None,
    };
    Some(Literal::Plain(match value {
        Value::Long(whole) => Value::Long(whole),
        Value::Float(real) => Value::Float(real),
        Value::Double(real) => Value::Double(real),
        Value::Boolean(truth) => Value::Boolean(truth),
        Value::Date(millis) => Value::Date(millis),
        Value::Uuid(bytes) => Value::Uuid(bytes),
        _ => return None,
    }))
}
