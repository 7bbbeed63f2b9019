//! Running a path. Whatever it makes lives in the caller's arena.

use std::sync::PoisonError;

use bumpalo::Bump;
use bumpalo::collections::{String, Vec};
use geoingest_core::xml::{Node, Tree, XmlNode};

use super::function::Function;
use super::syntax::{Expr, Operator, Path, Start, Step, Type};

#[derive(Clone, Copy)]
pub(super) struct Evaluator<'a> {
    pub tree: &'a Tree<'a>,
    pub arena: &'a Bump,
}

#[derive(Clone, Copy)]
pub(super) struct Context {
    pub node: u32,
    pub position: u32,
    pub size: u32,
}

impl Context {
    #[inline]
    pub fn at(node: u32) -> Self {
        Self { node, position: 1, size: 1 }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Outcome<'a> {
    /// In document order.
    Nodes(&'a [u32]),
    Boolean(bool),
    Number(f64),
    Text(&'a str),
}

/// An outcome that outlives its record's arena.
enum Kept {
    Nodes(Box<[u32]>),
    Text(Box<str>),
    Boolean(bool),
    Number(f64),
}

impl<'a> Evaluator<'a> {
    #[inline]
    pub fn node(self, index: u32) -> &'a Node<'a> {
        &self.tree.nodes[index as usize]
    }

    fn eval(self, expr: &Expr, context: Context) -> Outcome<'a> {
        match expr {
            Expr::Text(text) => Outcome::Text(self.arena.alloc_str(text)),
            Expr::Number(number) => Outcome::Number(*number),
            Expr::Binary(operator, sides) => self.binary(*operator, sides, context),
            Expr::Call(function, arguments) => self.call(*function, arguments, context),
            Expr::Path(path) => Outcome::Nodes(self.follow(path, context)),
            Expr::Shared { key, levels_up, inner } => self.shared(*key, *levels_up, inner, context),
        }
    }

    pub fn nodes(self, expr: &Expr, context: Context) -> &'a [u32] {
        if let Outcome::Nodes(nodes) = self.eval(expr, context) { nodes } else { &[] }
    }

    #[inline]
    pub fn first(self, expr: &Expr, context: Context) -> Option<u32> {
        match expr {
            Expr::Path(Path { start, steps, is_plain: true }) => {
                self.search(steps, if matches!(start, Start::Document) { 0 } else { context.node })
            }
            _ => self.nodes(expr, context).first().copied(),
        }
    }

    pub fn string(self, expr: &Expr, context: Context) -> &'a str {
        match expr {
            Expr::Call(Function::String, arguments) => self.string(&arguments[0], context),
            Expr::Path(_) => self.first(expr, context).map_or("", |node| self.text_in(node)),
            _ => self.as_text(self.eval(expr, context)),
        }
    }

    pub fn number(self, expr: &Expr, context: Context) -> f64 {
        self.as_number(self.eval(expr, context))
    }

    pub fn boolean(self, expr: &Expr, context: Context) -> bool {
        match expr {
            Expr::Path(_) => self.first(expr, context).is_some(),
            _ => as_boolean(self.eval(expr, context)),
        }
    }

    #[inline]
    pub fn text_in(self, index: u32) -> &'a str {
        XmlNode { tree: self.tree, index }.text(self.arena)
    }

    pub fn joined<'t>(self, parts: impl Iterator<Item = &'t str>) -> &'a str {
        let mut joined = String::new_in(self.arena);
        joined.extend(parts);
        joined.into_bump_str()
    }

    fn as_text(self, outcome: Outcome<'a>) -> &'a str {
        match outcome {
            Outcome::Nodes(nodes) => nodes.first().map_or("", |node| self.text_in(*node)),
            Outcome::Text(text) => text,
            Outcome::Boolean(true) => "true",
            Outcome::Boolean(false) => "false",
            // Adding zero takes the sign from a negative zero.
            Outcome::Number(number) => geoingest_core::text::non_finite_word(number)
                .unwrap_or_else(|| bumpalo::format!(in self.arena, "{}", number + 0.0).into_bump_str()),
        }
    }

    pub fn as_number(self, outcome: Outcome<'a>) -> f64 {
        match outcome {
            Outcome::Number(number) => number,
            Outcome::Boolean(truth) => u8::from(truth).into(),
            // XPath 1.0 has no exponents, but GeoMesa's engine reads them.
            _ => geoingest_core::number::parse_double(self.as_text(outcome).trim_ascii()).unwrap_or(f64::NAN),
        }
    }

    /// The first match of a plain path.
    fn search(self, steps: &[Step], from: u32) -> Option<u32> {
        let Some((step, deeper)) = steps.split_first() else { return Some(from) };
        step.find(self.tree.nodes, from, |node| {
            let holds = step.predicates.iter().all(|predicate| self.boolean(predicate, Context::at(node)));
            if holds { self.search(deeper, node) } else { None }
        })
    }

    fn follow(self, path: &Path, context: Context) -> &'a [u32] {
        let mut current = Vec::new_in(self.arena);
        match &path.start {
            Start::Context => current.push(context.node),
            Start::Document => current.push(0),
            Start::Filtered(nodes, predicates) => {
                current.extend_from_slice(self.nodes(nodes, context));
                self.filter(&mut current, 0, predicates);
            }
        }
        for step in &path.steps {
            // `[1]` needs to see no further than the first.
            let enough =
                if let Some(Expr::Number(position)) = step.predicates.first() { *position } else { f64::INFINITY };
            let mut next = Vec::new_in(self.arena);
            for &from in &current {
                let (start, mut found) = (next.len(), 0.0);
                step.find(self.tree.nodes, from, |node| {
                    next.push(node);
                    found += 1.0;
                    (found >= enough).then_some(())
                });
                self.filter(&mut next, start, &step.predicates);
                if next.len() > 2 * self.tree.nodes.len() {
                    put_in_order(&mut next);
                }
            }
            put_in_order(&mut next);
            current = next;
        }
        current.into_bump_slice()
    }

    /// Keeps those of the nodes from `start` on that meet the predicates.
    fn filter(self, nodes: &mut Vec<'a, u32>, start: usize, predicates: &[Expr]) {
        for predicate in predicates {
            let size = u32::try_from(nodes.len() - start).unwrap_or(u32::MAX);
            let (mut kept, is_position) = (start, predicate.result() == Type::Number);
            for (index, position) in (start..nodes.len()).zip(1..) {
                let context = Context { node: nodes[index], position, size };
                let holds = if is_position {
                    self.number(predicate, context) == f64::from(position)
                } else {
                    self.boolean(predicate, context)
                };
                nodes[kept] = context.node;
                kept += usize::from(holds);
            }
            nodes.truncate(kept);
        }
    }

    fn binary(self, operator: Operator, [left, right]: &[Expr; 2], context: Context) -> Outcome<'a> {
        let sum = |apply: fn(f64, f64) -> f64| {
            Outcome::Number(apply(self.number(left, context), self.number(right, context)))
        };
        match operator {
            Operator::Or => Outcome::Boolean(self.boolean(left, context) || self.boolean(right, context)),
            Operator::And => Outcome::Boolean(self.boolean(left, context) && self.boolean(right, context)),
            Operator::Add => sum(|left, right| left + right),
            Operator::Subtract => sum(|left, right| left - right),
            Operator::Multiply => sum(|left, right| left * right),
            Operator::Divide => sum(|left, right| left / right),
            Operator::Remainder => sum(|left, right| left % right),
            Operator::Union => {
                let both = self.nodes(left, context).iter().chain(self.nodes(right, context));
                let mut nodes = Vec::from_iter_in(both.copied(), self.arena);
                put_in_order(&mut nodes);
                Outcome::Nodes(nodes.into_bump_slice())
            }
            _ => Outcome::Boolean(self.compare(operator, self.eval(left, context), self.eval(right, context))),
        }
    }

    /// A comparison with nodes holds if it does for any of them.
    fn compare(self, operator: Operator, left: Outcome<'a>, right: Outcome<'a>) -> bool {
        use Outcome::{Boolean, Nodes, Text};
        let (equal, is_equality) =
            (operator == Operator::Equal, matches!(operator, Operator::Equal | Operator::NotEqual));
        match (left, right) {
            (Nodes(_), Boolean(_)) => self.compare(operator, Boolean(as_boolean(left)), right),
            (Boolean(_), Nodes(_)) => self.compare(operator, left, Boolean(as_boolean(right))),
            (Nodes(nodes), _) => nodes.iter().any(|node| self.compare(operator, Text(self.text_in(*node)), right)),
            (_, Nodes(nodes)) => nodes.iter().any(|node| self.compare(operator, left, Text(self.text_in(*node)))),
            (Boolean(_), _) | (_, Boolean(_)) if is_equality => (as_boolean(left) == as_boolean(right)) == equal,
            (Text(left), Text(right)) if is_equality => (left == right) == equal,
            _ => {
                let (left, right) = (self.as_number(left), self.as_number(right));
                match operator {
                    Operator::Less => left < right,
                    Operator::LessOrEqual => left <= right,
                    Operator::Greater => left > right,
                    Operator::GreaterOrEqual => left >= right,
                    _ => (left == right) == equal,
                }
            }
        }
    }

    fn shared(self, key: u64, levels_up: usize, inner: &Expr, context: Context) -> Outcome<'a> {
        const WORTH_SHARING: usize = 128;
        if self.tree.nodes.len() < WORTH_SHARING {
            return self.eval(inner, context);
        }
        let parent = |node: &u32| (*node > 0).then(|| self.node(*node).parent);
        let anchor = std::iter::successors(Some(context.node), parent).nth(levels_up);
        let results = || self.tree.shared.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((known, kept)) = results().get(&key).and_then(|entry| entry.downcast_ref::<(Option<u32>, Kept)>())
            && *known == anchor
        {
            return match kept {
                Kept::Nodes(nodes) => Outcome::Nodes(self.arena.alloc_slice_copy(nodes)),
                Kept::Text(text) => Outcome::Text(self.arena.alloc_str(text)),
                Kept::Boolean(truth) => Outcome::Boolean(*truth),
                Kept::Number(number) => Outcome::Number(*number),
            };
        }
        let outcome = self.eval(inner, context);
        let kept = match outcome {
            Outcome::Nodes(nodes) => Kept::Nodes(nodes.into()),
            Outcome::Text(text) => Kept::Text(text.into()),
            Outcome::Boolean(truth) => Kept::Boolean(truth),
            Outcome::Number(number) => Kept::Number(number),
        };
        results().insert(key, Box::new((anchor, kept)));
        outcome
    }
}

fn as_boolean(outcome: Outcome<'_>) -> bool {
    match outcome {
        Outcome::Nodes(nodes) => !nodes.is_empty(),
        Outcome::Boolean(truth) => truth,
        Outcome::Number(number) => number != 0.0 && !number.is_nan(),
        Outcome::Text(text) => !text.is_empty(),
    }
}

fn put_in_order(nodes: &mut Vec<'_, u32>) {
    nodes.sort_unstable();
    nodes.dedup();
}
