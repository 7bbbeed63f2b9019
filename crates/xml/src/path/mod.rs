//! XPath 1.0, without variables, `id()` or the namespace axis, and with XPath 2's `*:name`.

mod axis;
mod eval;
mod function;
mod parse;
mod reach;
mod share;
mod syntax;

use std::ops::Range;

use bumpalo::Bump;
use geoingest_core::xml::XmlNode;

use self::eval::{Context, Evaluator};
use self::function::Function;
pub use self::reach::{Anchor, Names, PatternStep, Route};
use self::syntax::{Expr, Type};

#[derive(Debug)]
pub struct XPath(Expr);

/// A fault in a path, and the bytes that it is about.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct PathError {
    pub span: Range<usize>,
    pub message: String,
}

/// Gives the namespace that a prefix stands for.
type Namespaces<'n> = &'n dyn Fn(&str) -> Option<String>;

impl XPath {
    /// A path for [`Self::string`].
    pub fn parse(text: &str, namespaces: Namespaces<'_>) -> Result<Self, PathError> {
        Ok(Self(share::shared(Expr::Call(Function::String, vec![parse::parse(text, namespaces)?]))))
    }

    /// A path for [`Self::first`] and [`Self::select`].
    pub fn parse_selection(text: &str, namespaces: Namespaces<'_>) -> Result<Self, PathError> {
        let expr = parse::parse(text, namespaces)?;
        if expr.result() != Type::Nodes {
            return Err(PathError { span: 0..text.len(), message: "this path must select nodes".into() });
        }
        Ok(Self(share::shared(expr)))
    }

    /// The text of the first match, or the empty string.
    #[inline]
    pub fn string<'a>(&self, from: XmlNode<'a>, arena: &'a Bump) -> &'a str {
        Evaluator { tree: from.tree, arena }.string(&self.0, Context::at(from.index))
    }

    #[inline]
    pub fn first<'a>(&self, from: XmlNode<'a>, arena: &'a Bump) -> Option<XmlNode<'a>> {
        let index = Evaluator { tree: from.tree, arena }.first(&self.0, Context::at(from.index))?;
        Some(XmlNode { index, ..from })
    }

    /// The indexes of the matches, in document order.
    pub fn select<'a>(&self, from: XmlNode<'a>, arena: &'a Bump) -> &'a [u32] {
        Evaluator { tree: from.tree, arena }.nodes(&self.0, Context::at(from.index))
    }
}
