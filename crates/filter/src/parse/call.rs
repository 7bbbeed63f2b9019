//! Function calls. All but `currentDate` are the functions of converters, most of them from `cql:`.

use std::ops::Range;
use std::sync::Arc;

use geoingest_core::text::quoted;
use geoingest_core::{AttributeType, GeometryType, ScalarType, date, did_you_mean};
use geoingest_transform::{Cache, Expression, ExpressionError, ExpressionKind, FAMILIES, Function, Scope};
use jiff::Span;

use super::cursor::fault;
use super::space::RELATIONS;
use super::term::Term;
use super::time::{duration, instant_term};
use super::{Clock, Parsed, Parser};
use crate::operand::{Literal, Operand, shifted};

const PREFIX: &str = "cql:";
const CURRENT_DATE: &str = "currentDate";

/// Functions that converters know by another name.
const ALIASES: [(&str, &str); 3] = [("abs", "cql:abs_4"), ("strConcat", "concat"), ("strLength", "length")];

/// Each function with its name in a filter.
fn functions() -> impl Iterator<Item = (&'static str, &'static Function)> {
    FAMILIES.iter().flat_map(|family| family.functions).flat_map(|function| {
        let aliases = ALIASES.into_iter().filter(|(_, own)| function.names.contains(own)).map(|(alias, _)| alias);
        let names = function.names.iter().filter_map(|name| name.strip_prefix(PREFIX));
        names.chain(aliases).map(move |name| (name, function))
    })
}

impl Parser<'_> {
    /// The name and its bracket are behind.
    pub(super) fn call(&mut self, name: &str, start: usize) -> Parsed<Term> {
        let function = functions().find(|(own, _)| *own == name).map(|(_, function)| function);
        if function.is_none() && name != CURRENT_DATE {
            let tests = RELATIONS.map(|(name, _)| name).into_iter().chain(["BBOX", CURRENT_DATE]);
            let hint = did_you_mean(name, tests.chain(functions().map(|(name, _)| name)));
            return fault(start..start + name.len(), format_args!("there is no function {}{hint}", quoted(name)));
        }
        let arguments = if self.cursor.take(")") { Vec::new() } else { self.list(Self::sum)? };
        let span = self.cursor.since(start);
        match function {
            Some(function) => bound(function, arguments, span),
            None => self.current_date(&arguments, span),
        }
    }

    fn current_date(&self, arguments: &[Term], span: Range<usize>) -> Parsed<Term> {
        let offset = match arguments {
            [] => Some(Span::new()),
            [Term { operand: Operand::Literal(Literal::Text(text)), .. }] => duration(text),
            _ => None,
        };
        let Some((offset, millis)) = offset.and_then(|offset| Some((offset, shifted(date::now(), offset)?))) else {
            return fault(span, "currentDate takes nothing, or a duration such as '-P1D'");
        };
        let term = instant_term(millis, span);
        Ok(match self.clock {
            Clock::Stopped => term,
            Clock::Running => Term { operand: Operand::Now(Box::new(offset)), ..term },
        })
    }
}

fn bound(function: &Function, arguments: Vec<Term>, span: Range<usize>) -> Parsed<Term> {
    // Literal text is shown to the function, which may prepare it, as it does a regex.
    let expressions = (0..).zip(&arguments).map(|(slot, argument)| Expression {
        span: argument.span.clone(),
        kind: match argument.literal() {
            Some(Literal::Text(text)) => ExpressionKind::Literal(geoingest_transform::Literal::String(text.clone())),
            _ => ExpressionKind::Slot(slot),
        },
    });
    let kind = ExpressionKind::Call { name: function.names[0].into(), arguments: expressions.collect() };
    let program = Expression { span: span.clone(), kind }.compile(&mut NoNames);
    let program = program.or_else(|error| fault(error.span, error.message.replace(PREFIX, "")))?;
    let scalar = ScalarType::ALL.into_iter().find(|kind| kind.name() == function.returns).map(AttributeType::Scalar);
    let kind = scalar.or_else(|| GeometryType::named(function.returns).map(AttributeType::Geometry));
    let arguments = arguments.into_iter().map(|argument| argument.operand).collect();
    Ok(Term { operand: Operand::Call(program, arguments), kind, span })
}

/// A call has only slots and literals.
struct NoNames;

impl Scope for NoNames {
    fn index_of(&mut self, _: &str) -> usize {
        0
    }

    fn cache(&self, _: &str) -> Option<Arc<Cache>> {
        None
    }

    fn warn(&mut self, _: ExpressionError) {}
}
