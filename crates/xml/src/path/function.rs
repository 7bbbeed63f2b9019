//! XPath's own functions.

use std::ops::RangeInclusive;

use bumpalo::collections::String;
use geoingest_core::xml::{Node, XmlNode};

use super::eval::{Context, Evaluator, Outcome};
use super::syntax::{Expr, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Function {
    Last,
    Position,
    Count,
    LocalName,
    NamespaceUri,
    Name,
    String,
    Concat,
    StartsWith,
    Contains,
    SubstringBefore,
    SubstringAfter,
    Substring,
    StringLength,
    NormalizeSpace,
    Translate,
    Boolean,
    Not,
    True,
    False,
    Lang,
    Number,
    Sum,
    Floor,
    Ceiling,
    Round,
}

/// With how many arguments each takes. A lone argument that is left out is the context node.
pub(super) const FUNCTIONS: [(&str, Function, RangeInclusive<usize>); 26] = [
    ("last", Function::Last, 0..=0),
    ("position", Function::Position, 0..=0),
    ("count", Function::Count, 1..=1),
    ("local-name", Function::LocalName, 0..=1),
    ("namespace-uri", Function::NamespaceUri, 0..=1),
    ("name", Function::Name, 0..=1),
    ("string", Function::String, 0..=1),
    ("concat", Function::Concat, 2..=usize::MAX),
    ("starts-with", Function::StartsWith, 2..=2),
    ("contains", Function::Contains, 2..=2),
    ("substring-before", Function::SubstringBefore, 2..=2),
    ("substring-after", Function::SubstringAfter, 2..=2),
    ("substring", Function::Substring, 2..=3),
    ("string-length", Function::StringLength, 0..=1),
    ("normalize-space", Function::NormalizeSpace, 0..=1),
    ("translate", Function::Translate, 3..=3),
    ("boolean", Function::Boolean, 1..=1),
    ("not", Function::Not, 1..=1),
    ("true", Function::True, 0..=0),
    ("false", Function::False, 0..=0),
    ("lang", Function::Lang, 1..=1),
    ("number", Function::Number, 0..=1),
    ("sum", Function::Sum, 1..=1),
    ("floor", Function::Floor, 1..=1),
    ("ceiling", Function::Ceiling, 1..=1),
    ("round", Function::Round, 1..=1),
];

impl Function {
    pub fn result(self) -> Type {
        match self {
            Self::Last
            | Self::Position
            | Self::Count
            | Self::StringLength
            | Self::Number
            | Self::Sum
            | Self::Floor
            | Self::Ceiling
            | Self::Round => Type::Number,
            Self::StartsWith | Self::Contains | Self::Boolean | Self::Not | Self::True | Self::False | Self::Lang => {
                Type::Boolean
            }
            _ => Type::Text,
        }
    }

    pub fn needs_nodes(self) -> bool {
        matches!(self, Self::Count | Self::Sum | Self::LocalName | Self::NamespaceUri | Self::Name)
    }

    /// Whether it looks at the text in the nodes that it is given.
    pub fn reads_text(self) -> bool {
        !matches!(self, Self::Count | Self::LocalName | Self::NamespaceUri | Self::Name | Self::Boolean | Self::Not)
    }
}

impl<'a> Evaluator<'a> {
    pub(super) fn call(self, function: Function, arguments: &[Expr], context: Context) -> Outcome<'a> {
        use Outcome::{Boolean, Number, Text};
        let text = |index: usize| self.string(&arguments[index], context);
        let number = |index: usize| self.number(&arguments[index], context);
        let count = |count: usize| Number(u32::try_from(count).unwrap_or(u32::MAX).into());
        let of_first = |part: fn(&Node<'a>) -> &'a str| {
            Text(self.first(&arguments[0], context).map_or("", |node| part(self.node(node))))
        };
        match function {
            Function::Last => Number(context.size.into()),
            Function::Position => Number(context.position.into()),
            Function::Count => count(self.nodes(&arguments[0], context).len()),
            Function::LocalName => of_first(Node::local_name),
            Function::NamespaceUri => of_first(|node| node.namespace),
            Function::Name => of_first(|node| node.name),
            Function::String => Text(text(0)),
            Function::Concat => Text(self.joined((0..arguments.len()).map(text))),
            Function::StartsWith => Boolean(text(0).starts_with(text(1))),
            Function::Contains => Boolean(text(0).contains(text(1))),
            Function::SubstringBefore => Text(text(0).split_once(text(1)).unwrap_or_default().0),
            Function::SubstringAfter => Text(text(0).split_once(text(1)).unwrap_or_default().1),
            Function::Substring => {
                let from = round(number(1));
                let to = if arguments.len() > 2 { from + round(number(2)) } else { f64::INFINITY };
                let kept =
                    text(0).chars().zip(1_u32..).filter(|(_, position)| (from..to).contains(&f64::from(*position)));
                Text(String::from_iter_in(kept.map(|(character, _)| character), self.arena).into_bump_str())
            }
            Function::StringLength => count(text(0).chars().count()),
            Function::NormalizeSpace => {
                Text(self.joined(text(0).split_ascii_whitespace().flat_map(|word| [" ", word]).skip(1)))
            }
            Function::Translate => {
                let (from, to) = (text(1), text(2));
                let translated = text(0).chars().filter_map(|character| {
                    from.chars().position(|known| known == character).map_or(Some(character), |at| to.chars().nth(at))
                });
                Text(String::from_iter_in(translated, self.arena).into_bump_str())
            }
            Function::Boolean => Boolean(self.boolean(&arguments[0], context)),
            Function::Not => Boolean(!self.boolean(&arguments[0], context)),
            Function::True => Boolean(true),
            Function::False => Boolean(false),
            Function::Lang => Boolean(self.is_in_language(context.node, text(0))),
            Function::Number => Number(number(0)),
            Function::Sum => Number(
                self.nodes(&arguments[0], context).iter().map(|node| self.as_number(Text(self.text_in(*node)))).sum(),
            ),
            Function::Floor => Number(number(0).floor()),
            Function::Ceiling => Number(number(0).ceil()),
            Function::Round => Number(round(number(0))),
        }
    }

    fn is_in_language(self, node: u32, wanted: &str) -> bool {
        let upwards = std::iter::successors(Some(node), |node| (*node > 0).then(|| self.node(*node).parent));
        let in_tag =
            |index| XmlNode { tree: self.tree, index }.members().map(XmlNode::node).take_while(|node| node.is_in_tag());
        let language = upwards.flat_map(in_tag).find(|attribute| attribute.name == "xml:lang");
        let parts = language.and_then(|language| language.value.split_at_checked(wanted.len()));
        parts
            .is_some_and(|(main, rest)| main.eq_ignore_ascii_case(wanted) && (rest.is_empty() || rest.starts_with('-')))
    }
}

/// Halves go up, even below zero.
fn round(number: f64) -> f64 {
    if number - number.floor() >= 0.5 { number.ceil() } else { number.floor() }
}
