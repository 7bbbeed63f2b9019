//! Converting the records of one section of XML.

use std::ops::Range;

use bumpalo::Bump;
use geoingest_core::xml::{Tree, XmlNode};
use geoingest_core::{Place, ReadError, RowError, Scratch, Value};

use super::header::{Header, parse_placed, write_placed};
use super::tree::{self, Broken, Fault, Unit};
use super::{LineMode, Xml};
use crate::format::Section;
use crate::plan::Record;
use crate::rows::Rows;
use crate::text::{LineCounter, SectionText};

pub(super) fn convert(
    converter: &Xml,
    section: &Section,
    decoded: &SectionText<'_>,
    rows: &mut Rows<'_>,
) -> Result<(), ReadError> {
    let lines = LineCounter::new(decoded.text.as_bytes(), section.line);
    let mut reader = Reader { converter, decoded, lines, scratch: Scratch::default(), rows };
    let Some(header) = &section.header else { return reader.documents(section.line) };
    let Some((header, xml)) = Header::parse(header).filter(|(header, _)| header.covers(&converter.layout.needs)) else {
        let reason = "the converter reads something outside the record that was not kept: load the original input";
        return Err(ReadError::at_line(section.line, reason));
    };
    match parse_placed(&decoded.text) {
        Some((span, record)) => reader.placed_record(xml, span, record, section.line),
        None => reader.units(header, section.line),
    }
}

struct Reader<'t, 'r, 'v> {
    converter: &'t Xml,
    decoded: &'t SectionText<'t>,
    lines: LineCounter<'t>,
    scratch: Scratch,
    rows: &'r mut Rows<'v>,
}

/// A tree, and the records in it.
struct Selected<'a> {
    root: XmlNode<'a>,
    records: &'a [u32],
}

impl Xml {
    fn select<'a>(&self, tree: &'a Tree<'a>, arena: &'a Bump) -> Selected<'a> {
        let root = tree.root();
        let only_root = || &*arena.alloc_slice_copy(&[root.index]);
        Selected { root, records: self.features.as_ref().map_or_else(only_root, |path| path.select(root, arena)) }
    }
}

impl Reader<'_, '_, '_> {
    fn documents(&mut self, first_line: u64) -> Result<(), ReadError> {
        let Self { converter, decoded, .. } = *self;
        let mut arena = Bump::new();
        for (span, line) in converter.line_mode.documents(&decoded.text, first_line) {
            arena.reset();
            match tree::of_document(&converter.layout, decoded, span.clone(), &arena) {
                Ok((tree, broken)) => {
                    let selected = converter.select(&tree, &arena);
                    self.unit(span, selected.root.index, &selected, broken, Header::NONE);
                }
                Err(fault) => self.rows.reject(self.rows.place(line, span), fault.at_line(line)?),
            }
        }
        Ok(())
    }

    fn units(&mut self, header: Header<'_>, first_line: u64) -> Result<(), ReadError> {
        let Self { converter, decoded, .. } = *self;
        let arena = Bump::new();
        let (tree, units) = tree::of_units(&converter.layout, header, decoded, first_line, &arena)?;
        let Selected { root, mut records } = converter.select(&tree, &arena);
        for Unit { span, nodes, outcome } in units {
            let [start, end] =
                [nodes.start, nodes.end].map(|node| records.iter().take_while(|index| **index < node).count());
            match outcome {
                Ok(broken) => {
                    self.unit(span, nodes.start, &Selected { root, records: &records[start..end] }, broken, header);
                }
                Err(fault) => {
                    let line = self.lines.line_at(span.start);
                    self.rows.reject(self.rows.place(line, span), fault.at_line(line)?);
                }
            }
            records = &records[end..];
        }
        Ok(())
    }

    /// Converts the records of the unit at `span`, whose element is the node `top`.
    #[inline]
    fn unit(&mut self, span: Range<usize>, top: u32, selected: &Selected<'_>, broken: Broken, header: Header<'_>) {
        if selected.records == [top] && broken.is_empty() {
            let place = self.rows.place(self.lines.line_at(span.start), span);
            return self.record(place, top, selected.root);
        } else if selected.records.is_empty() && broken.is_empty() {
            return;
        }
        let text = &*self.decoded.text;
        let written = header.written_around(&text[span.clone()]);
        let sound = selected.records.iter().map(|&index| (span_of(XmlNode { index, ..selected.root }), Ok(index)));
        let mut records: Vec<_> = sound.chain(broken.into_iter().map(|(span, error)| (span, Err(error)))).collect();
        records.sort_by_key(|(record, _)| record.start);
        for (record, read) in records {
            // The document node has no text of its own.
            let record = if record.start < span.start { span.start..span.start } else { record };
            let placed = write_placed(&text[record.clone()], header.before.len() + record.start - span.start);
            let place = self.rows.derived_place(self.lines.line_at(record.start), placed.as_bytes(), &written);
            match read {
                Ok(index) => self.record(place, index, selected.root),
                Err(error) => self.rows.reject(place, error),
            }
        }
    }

    /// Puts a rejected record, which may have been mended, back in its place, and converts it alone.
    fn placed_record(&mut self, xml: &str, span: Range<usize>, record: &str, line: u64) -> Result<(), ReadError> {
        let misplaced = || Fault::from(RowError::new("the record does not fit its place in the header"));
        let whole = 0..self.decoded.text.len();
        let place = self.rows.place(line, whole.clone());
        let document =
            xml.get(..span.start).zip(xml.get(span.end..)).map(|(before, after)| [before, record, after].concat());
        let outcome = document.ok_or_else(misplaced).and_then(|document| {
            self.decoded.check(whole)?;
            let section = Section { span: 0..document.len(), line, header: None, transcoded: false };
            let (decoded, arena) = (SectionText::new(&section, document.as_bytes()), Bump::new());
            let converter = self.converter;
            let (tree, broken) = tree::of_document(&converter.layout, &decoded, section.span, &arena)?;
            if let Some((_, error)) = broken.into_iter().find(|(broken, _)| broken.start == span.start) {
                return Err(error.into());
            }
            let Selected { root, records } = converter.select(&tree, &arena);
            let index = records.iter().find(|&&index| span_of(XmlNode { index, ..root }).start == span.start);
            self.record(place.clone(), *index.ok_or_else(misplaced)?, root);
            Ok(())
        });
        outcome.or_else(|fault| fault.at_line(line).map(|error| self.rows.reject(place, error)))
    }

    #[inline]
    fn record(&mut self, place: Place, index: u32, root: XmlNode<'_>) {
        let Xml { plan, sources, features, line_mode, .. } = self.converter;
        self.scratch.reset();
        let (node, scratch) = (XmlNode { index, ..root }, &self.scratch);
        let slots = &[Value::Xml(node), if features.is_some() { Value::Xml(root) } else { Value::Null }];
        // GeoMesa counts documents, and ids may depend on that.
        let line = if *line_mode == LineMode::Single { place.line } else { 1 };
        let record = Record { slots, line, variables: self.rows.variables, scratch };
        let outcome = plan.run(&record, |source| sources[source].read(node, scratch));
        self.rows.add(place, outcome, scratch);
    }
}

fn span_of(node: XmlNode<'_>) -> Range<usize> {
    let span = &node.node().span;
    span.start as usize..span.end as usize
}
