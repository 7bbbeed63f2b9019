//! Marking the parts of a path that neighbouring records have in common.
//!
//! Without this, `../name` would pass over every record of its parent, for each of them.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::axis::Axis;
use super::function::Function;
use super::syntax::{Expr, Start};

/// Stands for the document, however deep the context is.
const TOP: usize = usize::MAX;

pub(super) fn shared(expr: Expr) -> Expr {
    let Some(levels_up @ 1..) = levels_up(&expr) else { return with_operands(expr, shared) };
    let mut hasher = DefaultHasher::new();
    format!("{expr:?}").hash(&mut hasher);
    let inner = share_predicates(expr);
    Expr::Shared { key: hasher.finish(), levels_up, inner: Box::new(inner) }
}

fn share_predicates(expr: Expr) -> Expr {
    with_operands(expr, share_predicates)
}

/// Applies `change` to the operands. Predicates have contexts of their own, so each is shared by itself.
fn with_operands(expr: Expr, change: fn(Expr) -> Expr) -> Expr {
    match expr {
        Expr::Binary(operator, sides) => Expr::Binary(operator, Box::new(sides.map(change))),
        Expr::Call(function, arguments) => Expr::Call(function, arguments.into_iter().map(change).collect()),
        Expr::Path(mut path) => {
            for step in &mut path.steps {
                step.predicates = step.predicates.drain(..).map(shared).collect();
            }
            Expr::Path(path)
        }
        other => other,
    }
}

/// The nearest ancestor that the value depends on, or `None` if it depends on no node.
fn levels_up(expr: &Expr) -> Option<usize> {
    match expr {
        Expr::Call(Function::Position | Function::Last, _) => Some(0),
        Expr::Path(path) => match &path.start {
            Start::Document => Some(TOP),
            Start::Context => Some(path.steps.iter().take_while(|step| step.is_bare(Axis::Parent)).count()),
            Start::Filtered(nodes, _) => levels_up(nodes),
        },
        _ => expr.operands().iter().filter_map(levels_up).min(),
    }
}
