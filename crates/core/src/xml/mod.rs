//! Parsed XML, as a value holds it. The `geoingest-xml` crate builds these trees and runs XPath on them.

mod write;

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::Mutex;

use bumpalo::Bump;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Document,
    Element,
    Attribute,
    /// `xmlns` or `xmlns:prefix`, which XPath does not count as an attribute.
    Declaration,
    Text,
    Comment,
    Instruction,
}

#[derive(Clone, Debug)]
pub struct Node<'a> {
    pub kind: Kind,
    /// With its prefix.
    pub name: &'a str,
    /// Where the name goes on after its prefix and colon.
    pub local_start: u32,
    pub namespace: &'a str,
    /// Empty for an element, whose text is in its children.
    pub value: &'a str,
    pub parent: u32,
    /// The index after its last descendant.
    pub end: u32,
    /// Its bytes in the text that it was read from.
    pub span: Range<u32>,
}

impl<'a> Node<'a> {
    #[inline]
    pub fn local_name(&self) -> &'a str {
        &self.name[self.local_start as usize..]
    }

    #[inline]
    pub fn prefix(&self) -> &'a str {
        &self.name[..(self.local_start as usize).saturating_sub(1)]
    }

    #[inline]
    pub fn is_in_tag(&self) -> bool {
        matches!(self.kind, Kind::Attribute | Kind::Declaration)
    }
}

pub struct Tree<'a> {
    /// In document order, starting with the document. An element's attributes come before its children.
    pub nodes: &'a [Node<'a>],
    /// The results of paths that many records of the tree have in common.
    pub shared: Mutex<HashMap<u64, Box<dyn Any + Send>>>,
}

impl Tree<'_> {
    pub fn root(&self) -> XmlNode<'_> {
        let document = XmlNode { tree: self, index: 0 };
        document.members().find(|top| top.node().kind == Kind::Element).unwrap_or(document)
    }
}

/// A node, with the tree around it.
#[derive(Clone, Copy)]
pub struct XmlNode<'a> {
    pub tree: &'a Tree<'a>,
    pub index: u32,
}

impl<'a> XmlNode<'a> {
    #[inline]
    pub fn node(self) -> &'a Node<'a> {
        &self.tree.nodes[self.index as usize]
    }

    /// Its value or, for an element, all the text inside it.
    #[inline]
    pub fn text(self, arena: &'a Bump) -> &'a str {
        let node = self.node();
        if !matches!(node.kind, Kind::Element | Kind::Document) {
            return node.value;
        }
        let inside = &self.tree.nodes[self.index as usize..node.end as usize];
        let mut texts = inside.iter().filter(|node| node.kind == Kind::Text).map(|node| node.value);
        let first = texts.next().unwrap_or_default();
        let Some(second) = texts.next() else { return first };
        let mut joined = bumpalo::collections::String::new_in(arena);
        joined.extend([first, second].into_iter().chain(texts));
        joined.into_bump_str()
    }

    /// Its attributes and declarations, and then its children.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = Self> {
        let within = move |index| (index < self.node().end).then_some(Self { index, ..self });
        std::iter::successors(within(self.index + 1), move |member| within(member.node().end))
    }
}

impl PartialEq for XmlNode<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.tree, other.tree) && self.index == other.index
    }
}

impl fmt::Debug for XmlNode<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
