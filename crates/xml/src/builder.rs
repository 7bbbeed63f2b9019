//! Checking XML and adding it to a tree.

use std::ops::Range;
use std::sync::Mutex;

use bumpalo::Bump;
use bumpalo::collections::{String, Vec};
use geoingest_core::limits;
use geoingest_core::text::quoted;
use geoingest_core::xml::{Kind, Node, Tree, XmlNode};

use crate::dtd::{Dtd, Expansion, Setting, too_deep};
use crate::error::{XmlError, broken_at, malformed};
use crate::lex::{self, Markup};

pub(crate) const XML_NAMESPACE: &str = "http://www.w3.org/XML/1998/namespace";

/// The tree of a whole document.
pub fn parse<'a>(text: &'a str, arena: &'a Bump) -> Result<Tree<'a>, XmlError> {
    let mut builder = Builder::new(arena, text.len());
    builder.markup(text, 0..text.len())?;
    builder.finish()
}

/// Takes a document in parts, which may come from different texts.
pub struct Builder<'a> {
    arena: &'a Bump,
    nodes: Vec<'a, Node<'a>>,
    /// The elements whose end tags are still to come.
    open: Vec<'a, u32>,
    bindings: Vec<'a, Binding<'a>>,
    dtd: Dtd<'a>,
    expansion: Expansion,
    /// Where the part that is being read starts.
    part_start: usize,
}

struct Binding<'a> {
    element: u32,
    prefix: &'a str,
    namespace: &'a str,
}

#[inline]
fn narrow(offset: usize) -> u32 {
    u32::try_from(offset).unwrap_or(u32::MAX)
}

#[inline]
fn name_at(text: &str, at: usize) -> &str {
    &text[at..at + lex::name(&text.as_bytes()[at..]).len()]
}

#[inline]
fn after_blanks(text: &str, at: usize) -> usize {
    text.len() - text.as_bytes()[at..].trim_ascii_start().len()
}

impl<'a> Builder<'a> {
    /// `bytes` is a guess at the document's length.
    pub fn new(arena: &'a Bump, bytes: usize) -> Self {
        let mut builder = Self {
            arena,
            nodes: Vec::with_capacity_in(bytes / 10 + 16, arena),
            open: Vec::with_capacity_in(16, arena),
            bindings: Vec::new_in(arena),
            dtd: Dtd::default(),
            expansion: Expansion::default(),
            part_start: 0,
        };
        builder.push(Kind::Document, "", "", 0..0);
        builder
    }

    /// The index that the next node will have.
    pub fn next_index(&self) -> u32 {
        narrow(self.nodes.len())
    }

    /// The names of the open elements, from the root down.
    pub fn open_names(&self) -> impl ExactSizeIterator<Item = &'a str> + Clone {
        self.open.iter().map(|index| self.nodes[*index as usize].name)
    }

    /// Adds any run of markup and text.
    pub fn markup(&mut self, text: &'a str, span: Range<usize>) -> Result<(), XmlError> {
        (self.expansion, self.part_start) = (Expansion::default(), span.start);
        let mut at = span.start;
        while at < span.end {
            at = self.token(&text[..span.end], at)?;
        }
        Ok(())
    }

    /// Adds the element that starts at `at`, and gives its end. After an error the tree is as it was.
    pub fn element(&mut self, text: &'a str, mut at: usize) -> Result<usize, XmlError> {
        (self.expansion, self.part_start) = (Expansion::default(), at);
        let (index, depth) = (self.next_index(), self.open.len());
        loop {
            let end = if at < text.len() { self.token(text, at) } else { Err(self.unclosed()) };
            at = end.inspect_err(|_| self.take_back(index))?;
            if self.open.len() <= depth {
                return Ok(at);
            }
        }
    }

    /// Removes the nodes from this index on.
    pub fn take_back(&mut self, index: u32) {
        self.nodes.truncate(index as usize);
        self.open.retain(|element| *element < index);
        self.bindings.retain(|binding| binding.element < index);
    }

    pub fn finish(mut self) -> Result<Tree<'a>, XmlError> {
        if !self.open.is_empty() {
            return Err(self.unclosed());
        }
        self.nodes[0].end = self.next_index();
        let tree = Tree { nodes: self.nodes.into_bump_slice(), shared: Mutex::default() };
        match (XmlNode { tree: &tree, index: 0 }).members().filter(|top| top.node().kind == Kind::Element).count() {
            1 => Ok(tree),
            roots => Err(malformed(format_args!("a document has one root element, and this has {roots}"))),
        }
    }

    fn unclosed(&self) -> XmlError {
        malformed(format_args!("the element {} has no end tag", quoted(self.open_names().last().unwrap_or_default())))
    }

    /// Adds the tag, comment or text at `at`, and gives its end.
    #[inline]
    fn token(&mut self, text: &'a str, at: usize) -> Result<usize, XmlError> {
        match text.as_bytes()[at..] {
            [b'<', b'/', ..] => self.end_tag(text, at),
            [b'<', b'!', b'[', ..] => self.text(text, at),
            [b'<', b'!' | b'?', ..] => self.aside(text, at),
            [b'<', ..] => self.start_tag(text, at),
            _ => self.text(text, at),
        }
    }

    #[inline]
    fn push(&mut self, kind: Kind, name: &'a str, value: &'a str, span: Range<usize>) {
        self.nodes.push(Node {
            kind,
            name,
            local_start: narrow(name.len() - lex::without_prefix(name.as_bytes()).len()),
            namespace: "",
            value,
            parent: self.open.last().copied().unwrap_or_default(),
            end: self.next_index() + 1,
            span: narrow(span.start)..narrow(span.end),
        });
    }

    /// Text and CDATA sections that follow each other are one node.
    #[inline]
    fn text(&mut self, text: &'a str, start: usize) -> Result<usize, XmlError> {
        let bytes = text.as_bytes();
        let plain = memchr::memchr3(b'<', b'&', b'\r', &bytes[start..]).map_or(text.len(), |length| start + length);
        let (value, end) = match bytes[plain..] {
            [b'<', b'!', b'[', ..] | [b'&' | b'\r', ..] => self.decoded_text(text, start)?,
            _ => (&text[start..plain], plain),
        };
        if self.open.is_empty() && !value.trim_ascii().is_empty() {
            return Err(broken_at(text[start..].trim_ascii_start(), "there is text outside the root element"));
        } else if !self.open.is_empty() && !value.is_empty() {
            self.push(Kind::Text, "", value, start..end);
        }
        Ok(end)
    }

    fn decoded_text(&mut self, text: &'a str, mut at: usize) -> Result<(&'a str, usize), XmlError> {
        let mut value = String::new_in(self.arena);
        loop {
            let length = text[at..].find('<').unwrap_or(text.len() - at);
            self.expand(&text[at..at + length], at + length, false, &mut value)?;
            at += length;
            let rest = &text[at..];
            if !rest.starts_with("<![") {
                return Ok((value.into_bump_str(), at));
            }
            let Some((Markup::CData, length)) = lex::markup(rest.as_bytes()) else {
                return Err(broken_at(rest, "a CDATA section is broken"));
            };
            for (index, line) in rest["<![CDATA[".len()..length - "]]>".len()].split('\r').enumerate() {
                value.push_str(if index > 0 && !line.starts_with('\n') { "\n" } else { "" });
                value.push_str(line);
            }
            at += length;
        }
    }

    fn expand(&mut self, text: &str, end: usize, in_attribute: bool, out: &mut String<'a>) -> Result<(), XmlError> {
        self.expansion.read = end - self.part_start;
        out.reserve(text.len());
        self.dtd.expand(text, Setting { in_attribute, depth: 0 }, &mut self.expansion, out)
    }

    /// A comment, a processing instruction or a document type.
    fn aside(&mut self, text: &'a str, at: usize) -> Result<usize, XmlError> {
        let rest = &text[at..];
        let (kind, length) = lex::markup(rest.as_bytes()).unwrap_or((Markup::Broken, 0));
        match (kind, name_at(rest, 2)) {
            (Markup::Comment, _) => self.push(Kind::Comment, "", &rest[4..length - 3], at..at + length),
            (Markup::Instruction, "xml") => {}
            (Markup::Instruction, target) => {
                let value = rest[2 + target.len()..length - 2].trim_ascii_start();
                self.push(Kind::Instruction, target, value, at..at + length);
            }
            (Markup::Doctype, _) if self.open.is_empty() => self.dtd = Dtd::read(&rest[..length]),
            _ => return Err(broken_at(rest, "the markup is broken or does not end")),
        }
        Ok(at + length)
    }

    #[inline]
    fn start_tag(&mut self, text: &'a str, start: usize) -> Result<usize, XmlError> {
        let name = name_at(text, start + 1);
        if name.bytes().next().is_none_or(|first| matches!(first, b'0'..=b'9' | b'-' | b'.')) {
            return Err(broken_at(&text[start..], "< must be written &lt;"));
        }
        if self.open.len() >= limits::NESTING {
            return Err(too_deep());
        }
        let element = self.next_index();
        self.push(Kind::Element, name, "", start..start);
        self.open.push(element);
        let mut at = start + 1 + name.len();
        let (end, is_empty) = loop {
            let next = after_blanks(text, at);
            at = match text.as_bytes()[next..] {
                [b'>', ..] => break (next + 1, false),
                [b'/', b'>', ..] => break (next + 2, true),
                _ if next > at
                    && let Some(end) = self.attribute(text, next)? =>
                {
                    end
                }
                _ => return Err(broken_at(&text[start..], "the tag is broken")),
            };
        };
        if !self.dtd.defaults.is_empty() {
            self.add_defaults(element as usize, end)?;
        }
        self.resolve_names(element as usize)?;
        if is_empty {
            self.close(end);
        }
        Ok(end)
    }

    /// `None` if there is no `name="value"` at `start`.
    #[inline]
    fn attribute(&mut self, text: &'a str, start: usize) -> Result<Option<usize>, XmlError> {
        let (bytes, name) = (text.as_bytes(), name_at(text, start));
        let equals = after_blanks(text, start + name.len());
        if name.is_empty() || bytes.get(equals) != Some(&b'=') {
            return Ok(None);
        }
        let from = after_blanks(text, equals + 1) + 1;
        let Some(&quote @ (b'"' | b'\'')) = bytes.get(from - 1) else { return Ok(None) };
        let mut is_plain = true;
        let length = bytes[from..].iter().position(|&byte| {
            is_plain &= byte != b'&' && byte >= b' ';
            byte == quote || byte == b'<'
        });
        let Some(to) = length.map(|length| from + length).filter(|to| bytes[*to] == quote) else { return Ok(None) };
        self.add_attribute(name, &text[from..to], is_plain, start..to + 1)?;
        Ok(Some(to + 1))
    }

    #[inline]
    fn add_attribute(
        &mut self,
        name: &'a str,
        mut value: &'a str,
        is_plain: bool,
        span: Range<usize>,
    ) -> Result<(), XmlError> {
        let element = self.open.last().copied().unwrap_or_default();
        let earlier = &self.nodes[element as usize + 1..];
        if earlier.iter().any(|attribute| attribute.name == name) {
            return Err(malformed(format_args!("the attribute {} is given twice", quoted(name))));
        }
        if earlier.len() >= limits::ATTRIBUTES || self.bindings.len() >= limits::ATTRIBUTES {
            return Err(XmlError::Limit(format!("the limit on attributes is {}", limits::ATTRIBUTES)));
        }
        if !is_plain {
            let mut decoded = String::new_in(self.arena);
            self.expand(value, span.end, true, &mut decoded)?;
            value = decoded.into_bump_str();
        }
        let prefix = if name == "xmlns" { Some("") } else { name.strip_prefix("xmlns:") };
        self.bindings.extend(prefix.map(|prefix| Binding { element, prefix, namespace: value }));
        self.push(if prefix.is_some() { Kind::Declaration } else { Kind::Attribute }, name, value, span);
        Ok(())
    }

    fn add_defaults(&mut self, element: usize, end: usize) -> Result<(), XmlError> {
        self.expansion.read = end - self.part_start;
        for (name, value) in self.dtd.defaults.get(self.nodes[element].name).cloned().unwrap_or_default() {
            self.expansion.add(name.len() + value.len())?;
            if !self.nodes[element + 1..].iter().any(|attribute| attribute.name == name) {
                self.add_attribute(name, value, false, end..end)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn resolve_names(&mut self, element: usize) -> Result<(), XmlError> {
        for node in &mut self.nodes[element..] {
            if node.kind == Kind::Element || (node.kind == Kind::Attribute && node.local_start > 0) {
                let prefix = node.prefix();
                node.namespace = match (self.bindings.iter().rfind(|binding| binding.prefix == prefix), prefix) {
                    (Some(binding), _) => binding.namespace,
                    (None, "") => "",
                    (None, "xml") => XML_NAMESPACE,
                    (None, _) => {
                        return Err(malformed(format_args!("the prefix of {} is not declared", quoted(node.name))));
                    }
                };
            }
        }
        Ok(())
    }

    #[inline]
    fn end_tag(&mut self, text: &'a str, start: usize) -> Result<usize, XmlError> {
        let Some(name) = self.open.last().map(|element| self.nodes[*element as usize].name) else {
            return Err(broken_at(&text[start..], "an end tag has no start tag"));
        };
        if text.as_bytes()[start + 2..].starts_with(name.as_bytes())
            && let bracket = after_blanks(text, start + 2 + name.len())
            && text.as_bytes().get(bracket) == Some(&b'>')
        {
            self.close(bracket + 1);
            return Ok(bracket + 1);
        }
        Err(broken_at(&text[start..], &format!("the element {} should end", quoted(name))))
    }

    #[inline]
    fn close(&mut self, end: usize) {
        let (index, next) = (self.open.pop().unwrap_or_default(), self.next_index());
        let element = &mut self.nodes[index as usize];
        (element.end, element.span.end) = (next, narrow(end));
        while self.bindings.last().is_some_and(|binding| binding.element == index) {
            self.bindings.pop();
        }
    }
}
