//! Paths into JSON, in the dialect of Jayway's library, which GeoMesa uses. They are followed over the text itself.

mod filter;
mod function;
mod parse;
mod select;

pub use filter::Filter;
pub use function::PathFunction;
pub(crate) use select::Miss;

use crate::ExpressionError;
use crate::cursor::Cursor;

#[derive(Clone, Debug)]
pub struct JsonPath {
    steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub enum Step {
    /// `.a` or `['a']`
    Key(String),
    /// `[0]`, or `[-1]` from the end.
    Index(i64),
    /// `.*` or `[*]`
    Wildcard,
    /// `['a','b']`, which as the last step gives an object of those members.
    Keys(Vec<String>),
    /// `[0,2]`
    Indexes(Vec<i64>),
    /// `[1:3]` or `[-2:]`
    Slice(Option<i64>, Option<i64>),
    /// `..`, which applies the next step at every depth.
    Descend,
    /// `[?(@.k == 1)]`
    Filter(Filter),
    /// `.length()`
    Function(PathFunction),
}

impl JsonPath {
    pub fn parse(text: &str) -> Result<Self, ExpressionError> {
        parse::whole(&mut Cursor::new(text))
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }
}
