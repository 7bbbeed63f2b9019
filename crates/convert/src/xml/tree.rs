//! Building the tree of a section or a document, without its broken records.

use std::ops::Range;

use bumpalo::Bump;
use geoingest_core::xml::Tree;
use geoingest_core::{ReadError, RowError};
use geoingest_xml::{Builder, PatternStep, XmlError, lex};

use super::boundary::{Boundaries, End};
use super::header::Header;
use super::layout::{Layout, leads_to};
use crate::text::SectionText;

pub(crate) enum Fault {
    Record(RowError),
    Limit(String),
}

impl From<XmlError> for Fault {
    fn from(error: XmlError) -> Self {
        match error {
            XmlError::Malformed(reason) => Self::Record(RowError::new(reason)),
            XmlError::Limit(reason) => Self::Limit(reason),
        }
    }
}

impl From<RowError> for Fault {
    fn from(error: RowError) -> Self {
        Self::Record(error)
    }
}

impl Fault {
    /// Why the record is rejected, unless the whole input fails.
    pub fn at_line(self, line: u64) -> Result<RowError, ReadError> {
        match self {
            Self::Record(error) => Ok(error),
            Self::Limit(reason) => Err(ReadError::at_line(line, reason)),
        }
    }
}

/// The records that were left out of a unit.
pub(super) type Broken = Vec<(Range<usize>, RowError)>;

pub(super) struct Unit {
    pub span: Range<usize>,
    pub nodes: Range<u32>,
    pub outcome: Result<Broken, Fault>,
}

/// The tree of the document at `span`.
pub(super) fn of_document<'a>(
    layout: &'a Layout,
    decoded: &'a SectionText<'a>,
    span: Range<usize>,
    arena: &'a Bump,
) -> Result<(Tree<'a>, Broken), Fault> {
    let mut grower = Grower { builder: Builder::new(arena, span.len()), decoded, layout };
    let first = grower.builder.next_index();
    let broken =
        grower.markup(span.clone()).map(|()| Broken::new()).or_else(|fault| grower.salvage(span, first, fault))?;
    Ok((grower.builder.finish()?, broken))
}

/// The tree of a run of units, which starts on `line`, inside their header.
pub(super) fn of_units<'a>(
    layout: &'a Layout,
    header: Header<'a>,
    decoded: &'a SectionText<'a>,
    line: u64,
    arena: &'a Bump,
) -> Result<(Tree<'a>, Vec<Unit>), ReadError> {
    let around = |error| ReadError::at_line(line, format_args!("in the XML around this record, {error}"));
    let text = decoded.text.as_bytes();
    let builder = Builder::new(arena, header.before.len() + text.len() + header.after.len());
    let mut grower = Grower { builder, decoded, layout };
    grower.builder.markup(header.before, 0..header.before.len()).map_err(around)?;
    let (mut units, mut end) = (Vec::new(), 0);
    while let Some(blanks) = text[end..].iter().position(|byte| !byte.is_ascii_whitespace()) {
        let unit = grower.unit(end + blanks);
        end = unit.span.end;
        units.push(unit);
    }
    grower.builder.markup(header.after, 0..header.after.len()).map_err(around)?;
    Ok((grower.builder.finish().map_err(around)?, units))
}

struct Grower<'a> {
    builder: Builder<'a>,
    decoded: &'a SectionText<'a>,
    layout: &'a Layout,
}

impl Grower<'_> {
    /// Adds the unit that starts at `start`.
    #[inline]
    fn unit(&mut self, start: usize) -> Unit {
        let (text, first) = (&*self.decoded.text, self.builder.next_index());
        let name = text[start..].strip_prefix('<').map(|tag| lex::name(tag.as_bytes())).unwrap_or_default();
        let (end, outcome) = if name.is_empty() || !self.layout.may_name_unit(name) {
            (text.len(), Err(RowError::new("the record's start tag is missing or misspelt").into()))
        } else {
            match self.builder.element(text, start) {
                Ok(end) if self.decoded.check(start..end).is_ok() => (end, Ok(Broken::new())),
                read => {
                    let end = match Boundaries::default().end(&text.as_bytes()[start..], 0, b"", true) {
                        Some(End::Closed(length)) => start + length,
                        _ => text.len(),
                    };
                    let fault = self.decoded.check(start..end).err().map(Fault::Record).or(read.err().map(Fault::from));
                    (end, fault.map_or(Ok(Broken::new()), |fault| self.salvage(start..end, first, fault)))
                }
            }
        };
        Unit { span: start..end, nodes: first..self.builder.next_index(), outcome }
    }

    fn markup(&mut self, span: Range<usize>) -> Result<(), Fault> {
        self.decoded.check(span.clone())?;
        Ok(self.builder.markup(&self.decoded.text, span)?)
    }

    /// Tries again record by record. Gives `fault` back if that saves nothing.
    #[cold]
    fn salvage(&mut self, span: Range<usize>, first: u32, fault: Fault) -> Result<Broken, Fault> {
        self.builder.take_back(first);
        let depth = self.builder.open_names().len();
        let salvaged = self.around_broken_records(span, &self.layout.records, depth);
        match salvaged {
            Ok(broken) if self.builder.open_names().len() == depth => return Ok(broken),
            _ => self.builder.take_back(first),
        }
        Err(salvaged.err().filter(|fault| matches!(fault, Fault::Limit(_))).unwrap_or(fault))
    }

    fn around_broken_records(
        &mut self,
        span: Range<usize>,
        records: &[PatternStep],
        depth: usize,
    ) -> Result<Broken, Fault> {
        let text = &self.decoded.text.as_bytes()[..span.end];
        let (mut at, mut boundaries, mut broken) = (span.start, Boundaries::default(), Broken::new());
        while at < span.end {
            let (rest, first) = (&text[at..], self.builder.next_index());
            let open = self.builder.open_names().map(str::as_bytes);
            let name = rest.strip_prefix(b"<").map(lex::name).unwrap_or_default();
            let is_record = !name.is_empty() && open.len() > depth && leads_to(records, open.clone(), name);
            let record_end = is_record.then(|| boundaries.end(rest, at as u64, open.last().unwrap_or_default(), true));
            if let Some(Some(End::Closed(length) | End::Unclosed(length))) = record_end {
                let record = at..at + rest[..length].trim_ascii_end().len();
                let read = self.decoded.check(record.clone()).map_err(Fault::from);
                match read.and_then(|()| Ok(self.builder.element(&self.decoded.text[..record.end], at)?)) {
                    Ok(end) => at = end,
                    Err(Fault::Record(error)) => {
                        self.builder.take_back(first);
                        at = record.end;
                        broken.push((record, error));
                    }
                    Err(limit) => return Err(limit),
                }
            } else {
                let length = length_to_next_start_tag(rest);
                self.markup(at..at + length)?;
                at += length;
            }
        }
        Ok(broken)
    }
}

/// Not counting one at the very start.
fn length_to_next_start_tag(bytes: &[u8]) -> usize {
    let mut at = 0;
    while let Some(distance) = memchr::memchr(b'<', &bytes[at..]) {
        at += distance;
        if at > 0 && !lex::name(&bytes[at + 1..]).is_empty() {
            return at;
        }
        at += lex::markup(&bytes[at..]).map_or(bytes.len() - at, |(_, length)| length);
    }
    bytes.len()
}
