//! Reading a path.

use std::ops::Range;

use geoingest_core::{did_you_mean, limits};

use super::axis::{AXES, Axis};
use super::function::{FUNCTIONS, Function};
use super::syntax::{Expr, Operator, Path, Start, Step, Test, Type};
use super::{Namespaces, PathError};
use crate::builder::XML_NAMESPACE;

type Parsed<T> = Result<T, PathError>;

/// With how tightly each binds. A sign binds between `*` and `|`.
const OPERATORS: [(&str, Operator, u8); 14] = [
    ("or", Operator::Or, 1),
    ("and", Operator::And, 2),
    ("=", Operator::Equal, 3),
    ("!=", Operator::NotEqual, 3),
    ("<=", Operator::LessOrEqual, 4),
    ("<", Operator::Less, 4),
    (">=", Operator::GreaterOrEqual, 4),
    (">", Operator::Greater, 4),
    ("+", Operator::Add, 5),
    ("-", Operator::Subtract, 5),
    ("*", Operator::Multiply, 6),
    ("div", Operator::Divide, 6),
    ("mod", Operator::Remainder, 6),
    ("|", Operator::Union, 7),
];
const NODE_TYPES: [&str; 4] = ["node", "text", "comment", "processing-instruction"];

pub(super) fn parse(text: &str, namespaces: Namespaces<'_>) -> Parsed<Expr> {
    let mut parser = Parser { text, at: 0, depth: 0, namespaces };
    let expr = parser.expr(0)?;
    if parser.rest().is_empty() { Ok(expr) } else { Err(parser.expected("the end of the path")) }
}

struct Parser<'t> {
    text: &'t str,
    at: usize,
    /// How deep evaluation will recurse to come here.
    depth: usize,
    namespaces: Namespaces<'t>,
}

fn fault(span: Range<usize>, message: impl Into<String>) -> PathError {
    PathError { span, message: message.into() }
}

fn leading_name(text: &str) -> &str {
    let is_start = |c: char| c.is_ascii_alphabetic() || c == '_' || !c.is_ascii();
    let length = text.find(|c: char| !(is_start(c) || c.is_ascii_digit() || c == '-' || c == '.'));
    if text.starts_with(is_start) { &text[..length.unwrap_or(text.len())] } else { "" }
}

impl<'t> Parser<'t> {
    /// What follows any blanks.
    fn rest(&mut self) -> &'t str {
        let rest = self.text[self.at..].trim_ascii_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.rest().starts_with(token);
        self.at += if is_next { token.len() } else { 0 };
        is_next
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(token)) }
    }

    fn expected(&mut self, wanted: &str) -> PathError {
        let length = self.rest().chars().next().map_or(0, char::len_utf8);
        fault(self.at..self.at + length, format!("expected {wanted} in this XPath"))
    }

    fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        let too_deep = || fault(self.at..self.at, format!("the limit on nesting is {}", limits::NESTING));
        if self.depth > limits::NESTING { Err(too_deep()) } else { Ok(()) }
    }

    fn expr(&mut self, weakest: u8) -> Parsed<Expr> {
        let (start, depth) = (self.at, self.depth);
        self.descend()?;
        let mut left = if self.eat("-") {
            Expr::Binary(Operator::Multiply, Box::new([Expr::Number(-1.0), self.expr(7)?]))
        } else {
            self.path()?
        };
        loop {
            let rest = self.rest();
            let next =
                OPERATORS.iter().find(|(token, ..)| rest.starts_with(token) && leading_name(rest).len() <= token.len());
            let Some(&(token, operator, strength)) = next.filter(|(.., strength)| *strength >= weakest) else { break };
            self.at += token.len();
            self.descend()?;
            let sides = [left, self.expr(strength + 1)?];
            if operator == Operator::Union && sides.iter().any(|side| side.result() != Type::Nodes) {
                return Err(fault(start..self.at, "both sides of | must select nodes"));
            }
            left = Expr::Binary(operator, Box::new(sides));
        }
        self.depth = depth;
        Ok(left)
    }

    fn path(&mut self) -> Parsed<Expr> {
        let (begin, mut steps) = (self.at, Vec::new());
        let start = if let Some(primary) = self.primary()? {
            if !self.rest().starts_with(['[', '/']) {
                return Ok(primary);
            } else if primary.result() != Type::Nodes {
                return Err(fault(begin..self.at, "only nodes can be followed by [ or /"));
            }
            Start::Filtered(Box::new(primary), self.predicates()?)
        } else if let Some(after) = self.rest().strip_prefix('/').map(str::trim_ascii_start) {
            self.at += usize::from(leading_name(after).is_empty() && !after.starts_with(['/', '.', '@', '*']));
            Start::Document
        } else {
            steps.push(self.step()?);
            Start::Context
        };
        loop {
            let at_any_depth = self.eat("//");
            if !at_any_depth && !self.eat("/") {
                return Ok(Expr::Path(Path::new(start, steps)));
            }
            let mut step = self.step()?;
            if at_any_depth && step.axis == Axis::Child && !step.is_positional() {
                step.axis = Axis::Descendant;
            } else if at_any_depth {
                steps.push(Step::any_node(Axis::DescendantOrSelf));
            }
            steps.push(step);
        }
    }

    fn primary(&mut self) -> Parsed<Option<Expr>> {
        let rest = self.rest();
        let name = leading_name(rest);
        Ok(Some(if let Some(text) = self.literal()? {
            Expr::Text(text)
        } else if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) {
            let length = rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len());
            let number = rest[..length].parse().map_err(|_| self.expected("a number"))?;
            self.at += length;
            Expr::Number(number)
        } else if self.eat("(") {
            let inner = self.expr(0)?;
            self.expect(")")?;
            inner
        } else if !name.is_empty()
            && !NODE_TYPES.contains(&name)
            && rest[name.len()..].trim_ascii_start().starts_with('(')
        {
            self.call(name)?
        } else {
            return Ok(None);
        }))
    }

    fn literal(&mut self) -> Parsed<Option<String>> {
        let rest = self.rest();
        let Some(quote @ ('"' | '\'')) = rest.chars().next() else { return Ok(None) };
        let length =
            rest[1..].find(quote).ok_or_else(|| fault(self.at..self.text.len(), "this quote does not close"))?;
        self.at += length + 2;
        Ok(Some(rest[1..=length].into()))
    }

    fn call(&mut self, name: &str) -> Parsed<Expr> {
        let start = self.at;
        self.at += name.len();
        let Some((_, function, arity)) = FUNCTIONS.iter().find(|(known, ..)| *known == name) else {
            let hint = did_you_mean(name, FUNCTIONS.iter().map(|(name, ..)| *name));
            return Err(fault(
                start..self.at,
                format!("{name}() is not among the XPath 1.0 functions that are supported{hint}"),
            ));
        };
        self.expect("(")?;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return Err(self.expected(", or )"));
            }
            arguments.push(self.expr(0)?);
        }
        if !arity.contains(&arguments.len()) {
            let amount = if arguments.len() < *arity.start() { "few" } else { "many" };
            return Err(fault(start..self.at, format!("too {amount} arguments for {name}()")));
        }
        if *function == Function::Lang || (arguments.is_empty() && *arity.end() == 1) {
            arguments.push(Expr::Path(Path::new(Start::Context, Vec::new())));
        }
        if function.needs_nodes() && arguments[0].result() != Type::Nodes {
            return Err(fault(start..self.at, format!("the argument of {name}() must select nodes")));
        }
        Ok(Expr::Call(*function, arguments))
    }

    fn step(&mut self) -> Parsed<Step> {
        self.descend()?;
        if self.eat("..") {
            return Ok(Step::any_node(Axis::Parent));
        } else if self.eat(".") {
            return Ok(Step { predicates: self.predicates()?, ..Step::any_node(Axis::Itself) });
        }
        let rest = self.rest();
        let name = leading_name(rest);
        let axis = if rest[name.len()..].trim_ascii_start().starts_with("::") {
            let Some((_, axis)) = AXES.iter().find(|(known, _)| *known == name) else {
                let hint = did_you_mean(name, AXES.map(|(name, _)| name));
                return Err(fault(self.at..self.at + name.len(), format!("{name:?} is not a supported axis{hint}")));
            };
            self.at += name.len();
            self.expect("::")?;
            *axis
        } else if self.eat("@") {
            Axis::Attribute
        } else {
            Axis::Child
        };
        Ok(Step { axis, test: self.test()?, predicates: self.predicates()? })
    }

    /// A name, or `None` for `*`.
    fn name_or_any(&mut self) -> Parsed<Option<&'t str>> {
        match leading_name(self.rest()) {
            "" if self.eat("*") => Ok(None),
            "" => Err(self.expected("a name")),
            name => {
                self.at += name.len();
                Ok(Some(name))
            }
        }
    }

    fn test(&mut self) -> Parsed<Test> {
        let first = self.name_or_any()?;
        let end = self.at;
        if let Some(kind) = first.filter(|name| NODE_TYPES.contains(name))
            && self.eat("(")
        {
            let test = match kind {
                "node" => Test::Node,
                "text" => Test::Text,
                "comment" => Test::Comment,
                _ => Test::Instruction(self.literal()?),
            };
            return self.expect(")").map(|()| test);
        }
        if !self.eat(":") {
            return Ok(Test::Name { namespace: first.map(|_| String::new()), local: first.map(Into::into) });
        }
        let namespace = first.map(|prefix| {
            (self.namespaces)(prefix).or((prefix == "xml").then(|| XML_NAMESPACE.into())).ok_or_else(|| {
                fault(end - prefix.len()..end, format!("the prefix {prefix:?} is not among the namespaces given"))
            })
        });
        Ok(Test::Name { namespace: namespace.transpose()?, local: self.name_or_any()?.map(Into::into) })
    }

    fn predicates(&mut self) -> Parsed<Vec<Expr>> {
        let mut predicates = Vec::new();
        while self.eat("[") {
            predicates.push(self.expr(0)?);
            self.expect("]")?;
        }
        Ok(predicates)
    }
}
