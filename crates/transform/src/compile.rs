//! From an expression to a program.

use std::sync::Arc;

use geoingest_core::Scratch;

use crate::call::Call;
use crate::constant::Constant;
use crate::cursor::Loaded;
use crate::java_regex::JavaRegex;
use crate::program::Node;
use crate::{Cache, Cast, Expression, ExpressionError, ExpressionKind, Program, Row, functions, predicate};

/// What surrounds an expression: the converter's fields, variables and caches.
pub trait Scope {
    /// Where [`Row::named`] will hold this field or variable.
    fn index_of(&mut self, name: &str) -> usize;
    fn cache(&self, name: &str) -> Option<Arc<Cache>>;
    fn warn(&mut self, warning: ExpressionError);
}

impl Expression {
    pub fn compile(&self, scope: &mut dyn Scope) -> Result<Program, ExpressionError> {
        Ok(match &self.kind {
            ExpressionKind::Literal(literal) => Program(Node::Constant(literal.clone().into())),
            ExpressionKind::Regex(regex) => {
                JavaRegex::new(regex).map_err(|reason| ExpressionError::new(self.span.clone(), reason))?;
                Program(Node::Constant(Constant::String(regex.as_str().into())))
            }
            ExpressionKind::Slot(slot) => Program(Node::Slot(*slot)),
            ExpressionKind::Name(name) => Program(Node::Named(scope.index_of(name))),
            ExpressionKind::Cast(operand, cast) => self.cast(operand.compile(scope)?, *cast)?,
            ExpressionKind::Call { name, arguments } => self.call(name, arguments, scope)?,
            ExpressionKind::EachItem(inner) => {
                inner.compile(scope).map_err(|error| ExpressionError::new(self.span.clone(), error))?
            }
            ExpressionKind::Compare(comparison, sides) => {
                predicate::compare(*comparison, [sides[0].compile(scope)?, sides[1].compile(scope)?])
            }
            ExpressionKind::All(parts) => predicate::search(compile_each(parts, scope)?, false, false),
            ExpressionKind::Any(parts) => predicate::search(compile_each(parts, scope)?, true, true),
            ExpressionKind::Not(inner) => predicate::search(vec![inner.compile(scope)?], true, false),
        })
    }

    fn cast(&self, operand: Program, cast: Cast) -> Loaded<Program> {
        if let Node::Slot(slot) = operand.0 {
            return Ok(Program(Node::CastSlot(slot, cast)));
        }
        let is_constant = operand.constant().is_some();
        let program = Program::new(operand, move |operand, row| cast.apply(&operand.eval(row)?, row.scratch));
        if is_constant { self.fold(program) } else { Ok(program) }
    }

    fn call(&self, name: &str, expressions: &[Expression], scope: &mut dyn Scope) -> Loaded<Program> {
        let name_span = self.span.start..self.span.end.min(self.span.start + name.len());
        let (family, function) = functions::find(name).map_err(|reason| ExpressionError::new(name_span, reason))?;
        let (fewest, most) = function.arity();

        if expressions.len() < fewest || (expressions.len() > most && !family.ignores_surplus) {
            let amount = if expressions.len() < fewest { "few" } else { "many" };
            let reason = format_args!("too {amount} arguments for {}", function.signature(name));
            return Err(ExpressionError::new(self.span.clone(), reason));
        }
        let mut arguments = compile_each(expressions, scope)?;
        if let Some(surplus) = expressions.get(most) {
            let warning = format!("{} ignores this argument and any after it", function.signature(name));
            scope.warn(ExpressionError::new(surplus.span.clone(), warning));
            arguments.truncate(most);
        }
        let folds = arguments.iter().all(|argument| argument.constant().is_some());
        let arguments = arguments.into_iter().map(Some).collect();
        let mut call = Call { span: self.span.clone(), expressions, arguments, scope, folds };
        let program = (function.bind)(&mut call)?;
        if call.folds { self.fold(program) } else { Ok(program) }
    }

    fn fold(&self, program: Program) -> Loaded<Program> {
        let scratch = Scratch::default();
        let value = program.eval(&Row { slots: &[], named: &[], line: 0, scratch: &scratch });
        let constant = Constant::of(value.map_err(|error| ExpressionError::new(self.span.clone(), error))?);
        Ok(constant.map_or(program, |constant| Program(Node::Constant(constant))))
    }
}

fn compile_each(expressions: &[Expression], scope: &mut dyn Scope) -> Loaded<Vec<Program>> {
    let mut programs = Vec::with_capacity(expressions.len());
    for expression in expressions {
        programs.push(expression.compile(scope)?);
    }
    Ok(programs)
}
