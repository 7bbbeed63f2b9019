//! A parsed path.

use super::axis::Axis;
use super::function::Function;

#[derive(Debug)]
pub(super) enum Expr {
    Text(String),
    Number(f64),
    Binary(Operator, Box<[Expr; 2]>),
    Call(Function, Vec<Expr>),
    Path(Path),
    /// An expression whose value depends only on one ancestor of the context, and so is worked out once for it.
    Shared {
        key: u64,
        levels_up: usize,
        inner: Box<Expr>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Union,
}

#[derive(Debug)]
pub(super) struct Path {
    pub start: Start,
    pub steps: Vec<Step>,
    /// Whether a search in depth meets the matches in document order, and so can stop at the first.
    pub is_plain: bool,
}

#[derive(Debug)]
pub(super) enum Start {
    Context,
    Document,
    /// `(a | b)[1]`
    Filtered(Box<Expr>, Vec<Expr>),
}

#[derive(Debug)]
pub(super) struct Step {
    pub axis: Axis,
    pub test: Test,
    pub predicates: Vec<Expr>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Test {
    /// `None` stands for any.
    Name {
        namespace: Option<String>,
        local: Option<String>,
    },
    Node,
    Text,
    Comment,
    Instruction(Option<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Nodes,
    Boolean,
    Number,
    Text,
}

impl Path {
    pub fn new(start: Start, steps: Vec<Step>) -> Self {
        let goes_down = |step: &Step| matches!(step.axis, Axis::Child | Axis::Attribute | Axis::Itself);
        let is_plain = !matches!(start, Start::Filtered(..))
            && steps.iter().skip_while(|step| step.axis == Axis::Parent).all(goes_down)
            && !steps.iter().any(Step::is_positional);
        Self { start, steps, is_plain }
    }
}

impl Step {
    pub fn any_node(axis: Axis) -> Self {
        Self { axis, test: Test::Node, predicates: Vec::new() }
    }

    /// Whether this is `.`, `..` or the like.
    pub fn is_bare(&self, axis: Axis) -> bool {
        self.axis == axis && self.test == Test::Node && self.predicates.is_empty()
    }

    pub fn is_positional(&self) -> bool {
        self.predicates.iter().any(|predicate| predicate.result() == Type::Number || predicate.reads_position())
    }
}

impl Expr {
    pub fn result(&self) -> Type {
        use Operator::{Add, Divide, Multiply, Remainder, Subtract, Union};
        match self {
            Self::Text(_) => Type::Text,
            Self::Number(_) | Self::Binary(Add | Subtract | Multiply | Divide | Remainder, _) => Type::Number,
            Self::Path(_) | Self::Binary(Union, _) => Type::Nodes,
            Self::Binary(..) => Type::Boolean,
            Self::Call(function, _) => function.result(),
            Self::Shared { inner, .. } => inner.result(),
        }
    }

    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Binary(_, sides) => sides.as_slice(),
            Self::Call(_, arguments) => arguments,
            _ => &[],
        }
    }

    fn reads_position(&self) -> bool {
        matches!(self, Self::Call(Function::Position | Function::Last, _))
            || self.operands().iter().any(Self::reads_position)
    }
}
