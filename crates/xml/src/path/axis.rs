//! The nodes that lie in each direction from a node.

use geoingest_core::xml::{Kind, Node};

use super::syntax::{Step, Test};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Axis {
    Ancestor,
    AncestorOrSelf,
    Attribute,
    Child,
    Descendant,
    DescendantOrSelf,
    Following,
    FollowingSibling,
    Parent,
    Preceding,
    PrecedingSibling,
    Itself,
}

pub(super) const AXES: [(&str, Axis); 12] = [
    ("ancestor", Axis::Ancestor),
    ("ancestor-or-self", Axis::AncestorOrSelf),
    ("attribute", Axis::Attribute),
    ("child", Axis::Child),
    ("descendant", Axis::Descendant),
    ("descendant-or-self", Axis::DescendantOrSelf),
    ("following", Axis::Following),
    ("following-sibling", Axis::FollowingSibling),
    ("parent", Axis::Parent),
    ("preceding", Axis::Preceding),
    ("preceding-sibling", Axis::PrecedingSibling),
    ("self", Axis::Itself),
];

impl Step {
    /// Offers `visit` each node that passes the test, nearest first, until it gives something.
    #[inline]
    pub(super) fn find<T>(&self, nodes: &[Node<'_>], from: u32, mut visit: impl FnMut(u32) -> Option<T>) -> Option<T> {
        use std::iter::successors;
        let node = |index: u32| &nodes[index as usize];
        let parent = |index: &u32| (*index > 0).then(|| node(*index).parent);
        let siblings = |first: u32, end: u32| {
            successors((first < end).then_some(first), move |index| Some(node(*index).end).filter(|next| *next < end))
        };
        let in_content = |index: &u32| !node(*index).is_in_tag();
        let mut offer = |index| if self.passes(node(index)) { visit(index) } else { None };
        let origin = node(from);
        match self.axis {
            Axis::Child => siblings(from + 1, origin.end).filter(in_content).find_map(offer),
            Axis::Attribute => (from + 1..origin.end)
                .take_while(|index| !in_content(index))
                .filter(|index| node(*index).kind == Kind::Attribute)
                .find_map(offer),
            Axis::Itself => offer(from),
            Axis::Parent => parent(&from).and_then(offer),
            Axis::Ancestor => successors(parent(&from), parent).find_map(offer),
            Axis::AncestorOrSelf => successors(Some(from), parent).find_map(offer),
            Axis::Descendant => (from + 1..origin.end).filter(in_content).find_map(offer),
            Axis::DescendantOrSelf => offer(from).or_else(|| (from + 1..origin.end).filter(in_content).find_map(offer)),
            Axis::Following => (origin.end..node(0).end).filter(in_content).find_map(offer),
            Axis::Preceding => {
                (1..from).rev().filter(|index| in_content(index) && node(*index).end <= from).find_map(offer)
            }
            Axis::FollowingSibling | Axis::PrecedingSibling if from == 0 || origin.is_in_tag() => None,
            Axis::FollowingSibling => siblings(origin.end, node(origin.parent).end).find_map(offer),
            Axis::PrecedingSibling => {
                let previous = |index: &u32| {
                    let mut above = successors(Some(index - 1), parent).take_while(|above| *above > origin.parent);
                    above.find(|above| node(*above).parent == origin.parent).filter(in_content)
                };
                successors(previous(&from), previous).find_map(offer)
            }
        }
    }

    #[inline]
    fn passes(&self, node: &Node<'_>) -> bool {
        match &self.test {
            Test::Name { namespace, local } => {
                node.kind == if self.axis == Axis::Attribute { Kind::Attribute } else { Kind::Element }
                    && local.as_ref().is_none_or(|local| local == node.local_name())
                    && namespace.as_ref().is_none_or(|namespace| namespace == node.namespace)
            }
            Test::Node => true,
            Test::Text => node.kind == Kind::Text,
            Test::Comment => node.kind == Kind::Comment,
            Test::Instruction(target) => {
                node.kind == Kind::Instruction && target.as_ref().is_none_or(|target| target == node.name)
            }
        }
    }
}
