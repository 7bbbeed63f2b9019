//! Inference for XML. A column's key is the step of a path that leads to it.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::Arc;

use bumpalo::Bump;
use geoingest_core::ReadError;
use geoingest_core::xml::{Kind, Node, Tree, XmlNode};
use geoingest_xml::{XPath, lex};

use super::cut::Cutter;
use super::header::Header;
use super::layout::Layout;
use super::outline::Outline;
use super::source::{has_text, text};
use super::tree;
use crate::Input;
use crate::format::{Piece, Section};
use crate::infer::{Column, Findings, Head, InputFormat, Job, Judge, Request, Role, Source, Spelling, Survey, quote};
use crate::text::{LineCounter, SectionText, scannable};

pub(crate) const INPUT_FORMAT: InputFormat = InputFormat { names: &["xml", "gpx", "rss"], recognises, survey };

/// The records must start within so many bytes.
const OUTLINE_BYTES: usize = 2 << 20;
/// An element that is nested deeper is kept as JSON.
const DEEPEST_COLUMN: usize = 8;
/// Its attributes, such as `xsi:nil`, are about the XML and not the data.
const SCHEMA_INSTANCE: &str = "http://www.w3.org/2001/XMLSchema-instance";

/// A header row such as `<DATE>,<TIME>` is not XML.
fn recognises(head: &Head<'_>) -> bool {
    let text = head.text.trim_ascii_start();
    let after_tag = || lex::markup(text.as_bytes()).map_or("", |(_, length)| text[length..].trim_ascii_start());
    text.starts_with('<') && (head.has_extension || after_tag().is_empty() || after_tag().starts_with('<'))
}

/// Where the records are, and how their parts are named.
struct Shape {
    records: XPath,
    layout: Arc<Layout>,
    /// Each namespace, with its prefix.
    prefixes: Vec<(String, String)>,
    wrapped: Option<String>,
    /// For each element between the record and the root, nearest first: the children that its records share.
    shared: Vec<Vec<String>>,
    request: Arc<Request>,
}

fn survey(input: Input, request: &Arc<Request>) -> Result<Survey, ReadError> {
    let mut window = super::open(input)?;
    while !window.at_end && window.bytes.len() < OUTLINE_BYTES {
        window.grow()?;
    }
    let (shape, spelling) = Shape::of(&scannable(&window.bytes[..window.bytes.len().min(OUTLINE_BYTES)]), request)?;
    let shape = Arc::new(shape);
    let mut cutter = Cutter::new(Arc::clone(&shape.layout), window);
    cutter.passed_over = Some(BTreeSet::new());
    let jobs = std::iter::from_fn(move || {
        let shape = Arc::clone(&shape);
        Some(Ok(match cutter.next_piece() {
            Err(error) => return Some(Err(error)),
            Ok(Some(piece)) => Box::new(move || shape.findings(&piece)) as Job,
            Ok(None) => {
                let left_out = cutter.passed_over.take()?;
                Box::new(move || Ok(Findings { left_out, ..Findings::default() }))
            }
        }))
    });
    Ok(Survey { spelling, jobs: Box::new(jobs) })
}

fn field(source: &Source<'_>) -> String {
    let flags = [(source.repeats, ", repeats = true"), (source.is_nested, ", nested = true")];
    let flags: String = flags.iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| *flag).collect();
    format!("path = {}{flags}", quote(&source.path.join("/")))
}

impl Shape {
    fn of(start: &str, request: &Arc<Request>) -> Result<(Self, Spelling), ReadError> {
        let outline = Outline::of(start);
        let way = outline.way_to_records();
        let names: Vec<_> = way.iter().map(|kind| outline.name(*kind)).collect();
        let any_namespace = if outline.prefixes.is_empty() { "" } else { "*:" };
        let steps: Vec<_> = names.iter().skip(1).map(|name| format!("{any_namespace}{name}")).collect();
        let path = if steps.is_empty() { ".".into() } else { steps.join("/") };
        let parse = |path: &str| {
            XPath::parse_selection(path, &|_| None)
                .map_err(|_| ReadError::Malformed(format!("the XML has names that cannot be put in a path: {path:?}")))
        };

        let (mut shared, mut routes) = (Vec::new(), BTreeSet::new());
        for depth in (1..way.len().saturating_sub(1)).rev() {
            let children = outline.single_children(way[depth]).filter(|child| *child != names[depth + 1]);
            let children: Vec<String> = children.take(geoingest_core::limits::NESTING).map(Into::into).collect();
            for child in &children {
                routes.extend(parse(&format!("{}*:{child}", "../".repeat(shared.len() + 1)))?.routes_from_record());
            }
            shared.push(children);
        }
        let records = parse(&path)?;
        let layout = Arc::new(Layout::new(Some(&records), &routes));
        let wrapped = way.last().and_then(|record| outline.wrapped(*record)).map(Into::into);

        let mut keys = vec![r#"type = "xml""#.to_owned()];
        keys.extend(
            outline
                .prefixes
                .iter()
                .map(|(namespace, prefix)| format!("xml-namespaces.{prefix} = {}", quote(namespace))),
        );
        keys.extend((!steps.is_empty()).then(|| format!("feature-path = {}", quote(&path))));
        let description = format!("XML, with records at /{}", names.join("/"));
        let shape = Self { records, layout, prefixes: outline.prefixes, wrapped, shared, request: Arc::clone(request) };
        Ok((shape, Spelling { description, keys, field: Box::new(field) }))
    }

    fn findings(&self, piece: &Piece) -> Result<Findings, ReadError> {
        let (mut findings, mut arena) = (Findings::default(), Bump::new());
        let mut walker = Walker { shape: self, judge: Judge::new(&self.request), key: String::new(), visits: 0 };
        for section in &piece.sections {
            arena.reset();
            let decoded = SectionText::new(section, &piece.bytes[section.span.clone()]);
            check_encoding(section, &decoded)?;
            let (tree, broken) = match section.header.as_deref().and_then(Header::parse) {
                Some((header, _)) => {
                    let (tree, units) = tree::of_units(&self.layout, header, &decoded, section.line, &arena)?;
                    (Some(tree), units.iter().filter(|unit| unit.outcome.is_err()).count())
                }
                None => match tree::of_document(&self.layout, &decoded, 0..decoded.text.len(), &arena) {
                    Ok((tree, broken)) => (Some(tree), broken.len()),
                    Err(fault) => fault.at_line(section.line).map(|_| (None, 1))?,
                },
            };
            findings.records += broken as u64;
            findings.broken += broken as u64;
            if let Some(tree) = &tree {
                walker.records(tree, &arena, &mut findings);
            }
        }
        Ok(findings)
    }
}

fn check_encoding(section: &Section, decoded: &SectionText<'_>) -> Result<(), ReadError> {
    let Err(fault) = decoded.check(0..decoded.text.len()) else { return Ok(()) };
    let first_line = LineCounter::new(decoded.text.as_bytes(), section.line).line_at(decoded.first_faulty_line());
    Err(ReadError::at_line(first_line, fault))
}

struct Walker<'s> {
    shape: &'s Shape,
    judge: Judge,
    key: String,
    /// How many elements have been entered.
    visits: u64,
}

impl Walker<'_> {
    fn records(&mut self, tree: &Tree<'_>, arena: &Bump, findings: &mut Findings) {
        let shape = self.shape;
        let mut last_parent = None;
        for &index in shape.records.select(tree.root(), arena) {
            if findings.records >= self.judge.most_records {
                return;
            }
            self.judge.scratch.reset();
            findings.records += 1;
            let record = XmlNode { tree, index };
            self.members(record, &mut findings.columns, 1, |_| true);
            if has_text(record) {
                let column = findings.columns.child(".");
                column.name.get_or_insert_with(|| record.node().local_name().into());
                column.text(text(record, &self.judge.scratch), &self.judge);
            }
            if last_parent.replace(record.node().parent) != Some(record.node().parent) {
                self.ancestors(record, &mut findings.columns);
            }
        }
    }

    fn ancestors(&mut self, mut element: XmlNode<'_>, columns: &mut Column) {
        for (children, levels) in self.shape.shared.iter().zip(1..) {
            element.index = element.node().parent;
            let column = columns.child(&vec![".."; levels].join("/"));
            column.name.get_or_insert_with(|| element.node().local_name().into());
            column.role = Role::Unnamed;
            let is_shared = |node: &Node<'_>| node.is_in_tag() || children.iter().any(|name| name == node.local_name());
            self.members(element, column, 2, is_shared);
            if !column.children_mut().is_empty() {
                column.object();
            }
        }
    }

    /// Shows an element's attributes and children to the children of its column. Says whether it has child elements.
    fn members(
        &mut self,
        element: XmlNode<'_>,
        parent: &mut Column,
        depth: usize,
        is_wanted: impl Fn(&Node<'_>) -> bool,
    ) -> bool {
        self.visits += 1;
        let (visit, mut has_elements) = (self.visits, false);
        for member in element.members() {
            let node = member.node();
            let is_element = node.kind == Kind::Element;
            has_elements |= is_element;
            let is_data = is_element || (node.kind == Kind::Attribute && node.namespace != SCHEMA_INSTANCE);
            if !is_data || !is_wanted(node) || (is_element && depth > DEEPEST_COLUMN) {
                continue;
            }
            let column = parent.child(self.key_of(node));
            let is_wrapped = || depth == 1 && is_element && self.shape.wrapped.as_deref() == Some(node.local_name());
            column.name.get_or_insert_with(|| if is_wrapped() { "" } else { node.local_name() }.into());
            if is_element {
                column.occurs_in(visit);
                self.element(member, column, depth + 1);
            } else {
                column.text(node.value, &self.judge);
            }
        }
        has_elements
    }

    fn element(&mut self, element: XmlNode<'_>, column: &mut Column, depth: usize) {
        if has_text(element) {
            column.content().text(text(element, &self.judge.scratch), &self.judge);
        }
        let is_wanted: fn(&Node<'_>) -> bool = |_| true;
        if self.members(element, column, depth, is_wanted) {
            column.object();
            column.is_opaque |= depth > DEEPEST_COLUMN;
        }
    }

    fn key_of(&mut self, node: &Node<'_>) -> &str {
        let (key, name) = (&mut self.key, node.local_name());
        key.clear();
        key.extend((node.kind == Kind::Attribute).then_some('@'));
        match self.shape.prefixes.iter().find(|(namespace, _)| namespace == node.namespace) {
            Some((_, prefix)) => key.extend([prefix, ":", name]),
            None if node.namespace.is_empty() || node.prefix() == "xml" => key.push_str(node.name),
            None => _ = write!(key, "*:{name}[namespace-uri() = \"{}\"]", node.namespace),
        }
        key
    }
}
