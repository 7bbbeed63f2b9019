//! The values that a filter tests: attributes, literals and arithmetic.

use std::ops::Range;

use geoingest_core::text::quoted;
use geoingest_core::{AttributeType, GeometryType, ScalarType, Value, did_you_mean};
use geoingest_transform::JsonPath;

use super::cursor::fault;
use super::fit::is_number;
use super::{Parsed, Parser};
use crate::operand::{Literal, Operand, Operator, number};

pub(super) struct Term {
    pub operand: Operand,
    /// `None` if only its value will tell, as in JSON.
    pub kind: Option<AttributeType>,
    pub span: Range<usize>,
}

impl Term {
    pub fn of_literal(literal: Literal, span: Range<usize>) -> Self {
        let kind = match literal {
            Literal::Geometry(_) => AttributeType::Geometry(GeometryType::Geometry),
            Literal::Text(_) => AttributeType::Scalar(ScalarType::String),
            Literal::Plain(Value::Long(_)) => AttributeType::Scalar(ScalarType::Long),
            Literal::Plain(Value::Boolean(_)) => AttributeType::Scalar(ScalarType::Boolean),
            Literal::Plain(Value::Date(_)) => AttributeType::Scalar(ScalarType::Date),
            Literal::Plain(_) => AttributeType::Scalar(ScalarType::Double),
        };
        Self { operand: Operand::Literal(literal), kind: Some(kind), span }
    }

    pub fn literal(&self) -> Option<&Literal> {
        if let Operand::Literal(literal) = &self.operand { Some(literal) } else { None }
    }
}

impl Parser<'_> {
    pub(super) fn sum(&mut self) -> Parsed<Term> {
        let first = self.atom()?;
        self.sum_from(first)
    }

    pub(super) fn sum_from(&mut self, first: Term) -> Parsed<Term> {
        let first = self.product_from(first)?;
        self.chain(first, [("+", Operator::Add), ("-", Operator::Subtract)], |parser| {
            let first = parser.atom()?;
            parser.product_from(first)
        })
    }

    fn product_from(&mut self, first: Term) -> Parsed<Term> {
        self.chain(first, [("*", Operator::Multiply), ("/", Operator::Divide)], Self::atom)
    }

    fn chain(
        &mut self,
        first: Term,
        marks: [(&str, Operator); 2],
        next: fn(&mut Self) -> Parsed<Term>,
    ) -> Parsed<Term> {
        const NEED: &str = "arithmetic needs numbers";
        let mut rest = Vec::new();
        while let Some((_, operator)) = marks.into_iter().find(|(mark, _)| self.cursor.take(mark)) {
            self.require(&first, NEED, is_number)?;
            let term = next(self)?;
            self.require(&term, NEED, is_number)?;
            rest.push((operator, term.operand));
        }
        Ok(if rest.is_empty() { first } else { arithmetic(self.cursor.since(first.span.start), first, rest) })
    }

    pub(super) fn atom(&mut self) -> Parsed<Term> {
        let start = self.cursor.at;
        if let Some(close) = self.open_bracket() {
            let inner = self.nested(Self::sum)?;
            return self.cursor.expect(close).map(|()| inner);
        }
        if let Some(literal) = self.literal()? {
            return Ok(Term::of_literal(literal, self.cursor.since(start)));
        }
        if let Some(name) = self.cursor.quoted('"')? {
            return self.attribute(&name, start);
        }
        match self.cursor.word() {
            "" => self.cursor.expected("an attribute or a value"),
            word if self.cursor.opening(word) => self.nested(|parser| parser.call(word, start)),
            word => {
                self.cursor.advance(word.len());
                self.attribute(word.rsplit(':').next().unwrap_or(word), start)
            }
        }
    }

    fn literal(&mut self) -> Parsed<Option<Literal>> {
        let word = self.cursor.word();
        Ok(if let Some(text) = self.cursor.quoted('\'')? {
            Some(Literal::Text(text))
        } else if self.cursor.keyword("true") || self.cursor.keyword("false") {
            Some(Literal::Plain(Value::Boolean(word.eq_ignore_ascii_case("true"))))
        } else if let Some(millis) = self.bare_instant()? {
            Some(Literal::Plain(Value::Date(millis)))
        } else if self.cursor.rest().starts_with(|c: char| c.is_ascii_digit() || matches!(c, '-' | '+' | '.')) {
            Some(Literal::Plain(self.number()?))
        } else {
            self.geometry()?
        })
    }

    pub(super) fn number(&mut self) -> Parsed<Value<'static>> {
        let (start, rest) = (self.cursor.at, self.cursor.rest());
        let belongs = |&(index, character): &(usize, char)| match character {
            '+' | '-' => index == 0 || rest[..index].ends_with(['e', 'E']),
            _ => character.is_ascii_alphanumeric() || character == '.',
        };
        let token = &rest[..rest.char_indices().take_while(belongs).count()];
        if token.is_empty() {
            return self.cursor.expected("a number");
        }
        self.cursor.advance(token.len());
        match number(token).filter(|_| !token.ends_with(char::is_alphabetic)) {
            Some(Value::Double(real)) if real.is_infinite() => {
                fault(self.cursor.since(start), "the number is too large")
            }
            Some(value) => Ok(value),
            None => fault(self.cursor.since(start), format_args!("{} is not a number", quoted(token))),
        }
    }

    fn attribute(&mut self, name: &str, start: usize) -> Parsed<Term> {
        let span = self.cursor.since(start);
        match name.strip_prefix("$.") {
            Some(path) if self.feature_type.index_of(name).is_none() => self.json_path(path, span),
            _ => {
                let index = self.index_of(name, &span)?;
                let kind = Some(self.feature_type.attributes()[index].kind);
                Ok(Term { operand: Operand::Attribute(index), kind, span })
            }
        }
    }

    /// The path's first step names the attribute.
    fn json_path(&mut self, path: &str, span: Range<usize>) -> Parsed<Term> {
        let (name, steps) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
        let index = self.index_of(name, &span)?;
        let kind = self.feature_type.attributes()[index].kind;
        if kind != AttributeType::Scalar(ScalarType::String) {
            return fault(span, format_args!("a path reads JSON text, and {name} has the type {kind}"));
        }
        let path = JsonPath::parse(&format!("${steps}")).or_else(|error| fault(span.clone(), error))?;
        Ok(Term { operand: Operand::Json(index, path), kind: None, span })
    }

    fn index_of(&mut self, name: &str, span: &Range<usize>) -> Parsed<usize> {
        if let Some(index) = self.feature_type.index_of(name) {
            self.attributes.insert(index);
            return Ok(index);
        }
        let hint = if name.eq_ignore_ascii_case("id") {
            "; to select by feature id, write IN ('a1', 'a2')".into()
        } else if name.eq_ignore_ascii_case("null") {
            "; to test for null, write IS NULL".into()
        } else {
            did_you_mean(name, self.feature_type.attributes().iter().map(|attribute| attribute.name.as_str()))
        };
        let is_compared = self.cursor.text[..span.start].trim_end().ends_with(['=', '<', '>', '(', ',']);
        let hint = if hint.is_empty() && is_compared { "; text goes in single quotes" } else { &hint };
        fault(span.clone(), format_args!("{} has no attribute {}{hint}", self.feature_type.name(), quoted(name)))
    }
}

/// Arithmetic on literals is done at once, so that a store can narrow by its result.
fn arithmetic(span: Range<usize>, first: Term, rest: Vec<(Operator, Operand)>) -> Term {
    let constant = |operand: &Operand| match operand {
        Operand::Literal(Literal::Plain(value)) => Some(*value),
        _ => None,
    };
    let folded = constant(&first.operand).and_then(|first| {
        rest.iter().try_fold(first, |left, (operator, right)| operator.apply(left, constant(right)?))
    });
    match folded {
        Some(value) => Term::of_literal(Literal::Plain(value), span),
        None => Term {
            operand: Operand::Arithmetic(Box::new(first.operand), rest),
            kind: Some(AttributeType::Scalar(ScalarType::Double)),
            span,
        },
    }
}
