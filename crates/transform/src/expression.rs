//! An expression as it was written.

use std::fmt::Display;
use std::ops::Range;

use crate::{Cast, Comparison};

/// A parsed expression whose names are not yet resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    /// Its bytes in the text that was parsed.
    pub span: Range<usize>,
    pub kind: ExpressionKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExpressionKind {
    Literal(Literal),
    /// `'[0-9]+'::r`
    Regex(String),
    /// `$1`
    Slot(i32),
    /// `$name` or `${name}`
    Name(String),
    Cast(Box<Expression>, Cast),
    /// A function, `try` and `withDefault` included. The name keeps its prefix, as in `cql:buffer`.
    Call {
        name: String,
        arguments: Vec<Expression>,
    },
    /// The quoted expression of `transformListItems`, in which `$0` is a list item.
    EachItem(Box<Expression>),
    Compare(Comparison, Box<[Expression; 2]>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
    Not(Box<Expression>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Boolean(bool),
    Integer(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    String(String),
}

/// A fault found at load, and the bytes of the text that it is about.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ExpressionError {
    pub span: Range<usize>,
    pub message: String,
}

impl ExpressionError {
    pub(crate) fn new(span: Range<usize>, message: impl Display) -> Self {
        Self { span, message: message.to_string() }
    }
}

impl Expression {
    /// Shows this expression and all inside it, but no slot that stands for a list item.
    pub fn visit(&self, visit: &mut impl FnMut(&Expression)) {
        self.visit_within(false, visit);
    }

    fn visit_within(&self, in_item: bool, visit: &mut impl FnMut(&Expression)) {
        use ExpressionKind::{All, Any, Call, Cast, Compare, EachItem, Literal, Name, Not, Regex, Slot};
        let inside = match &self.kind {
            Slot(_) if in_item => return,
            Literal(_) | Regex(_) | Slot(_) | Name(_) => &[],
            Cast(inner, _) | EachItem(inner) | Not(inner) => std::slice::from_ref(&**inner),
            Call { arguments: parts, .. } | All(parts) | Any(parts) => parts.as_slice(),
            Compare(_, sides) => sides.as_slice(),
        };
        visit(self);
        for inner in inside {
            inner.visit_within(in_item || matches!(self.kind, EachItem(_)), visit);
        }
    }

    /// The text of a string literal.
    pub fn as_text(&self) -> Option<&str> {
        match &self.kind {
            ExpressionKind::Literal(Literal::String(text)) => Some(text),
            _ => None,
        }
    }
}
