//! The `xml` converter. A record is a node that the `feature-path` selects, or else the root element.
//!
//! A large document is cut into units: its records or, where a path reads one record from another, the smallest
//! elements that hold both (`layout`). A section with a header holds a run of units, and the header is what the paths
//! need of the document around them (`envelope`). A section without one holds whole documents. Either way a section
//! becomes one tree, on which the feature path and the fields' paths run as they would on the original.

mod boundary;
mod build;
mod cut;
mod envelope;
mod header;
mod layout;
mod outline;
mod records;
mod run;
mod sections;
mod source;
mod survey;
mod tree;

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::sync::Arc;

use encoding_rs::Encoding;
use geoingest_core::ReadError;
use geoingest_hocon::Node;
use geoingest_xml::{Route, XPath, lex};

use self::cut::Cutter;
use self::layout::Layout;
use self::source::Source;
pub(crate) use self::survey::INPUT_FORMAT;
pub(crate) use self::tree::Fault;
use crate::format::{FormatKind, Pieces, RecordFormat, Section};
use crate::plan::Plan;
use crate::rows::Rows;
use crate::settings::one_of;
use crate::text::{self, SectionText, Window, encoding_named};
use crate::{Input, LoadError};

pub(crate) const KIND: FormatKind = FormatKind {
    keys: &["feature-path", "xml-namespaces", "xsd", "xpath-factory"],
    field_keys: &["path", "repeats", "nested"],
    option_keys: &[],
    build: build::build,
};

struct Xml {
    plan: Plan,
    sources: Vec<Source>,
    features: Option<XPath>,
    layout: Arc<Layout>,
    line_mode: LineMode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LineMode {
    /// Each line is a document.
    Single,
    Multi,
}

impl LineMode {
    pub fn of_converter(converter: &Node) -> Result<Self, LoadError> {
        let modes = [("single", Self::Single), ("multi", Self::Multi)];
        converter.get("options.line-mode").map_or(Ok(Self::Multi), |mode| one_of(mode, "a line mode", &modes))
    }

    /// Cuts an input into whole documents.
    pub fn cut_documents(self, input: Input) -> Result<Pieces, ReadError> {
        self.cut(input, Arc::new(Layout::new(None, &BTreeSet::from([Route::EVERYTHING]))))
    }

    fn cut(self, input: Input, layout: Arc<Layout>) -> Result<Pieces, ReadError> {
        let window = open(input)?;
        if self == Self::Single {
            return Ok(text::cut_lines(window));
        }
        let mut cutter = Cutter::new(layout, window);
        Ok(Box::new(std::iter::from_fn(move || cutter.next_piece().transpose())))
    }

    /// The documents of a section that has no header, each with its line.
    pub fn documents(self, text: &str, line: u64) -> impl Iterator<Item = (std::ops::Range<usize>, u64)> {
        let lines = (self == Self::Single).then(|| text::lines(text, line)).into_iter().flatten();
        let whole = (self == Self::Multi).then_some((0..text.len(), line));
        lines.chain(whole).filter(|(span, _)| !text[span.clone()].trim_ascii().is_empty())
    }
}

fn open(mut input: Input) -> Result<Window, ReadError> {
    if input.options.encoding.is_none() {
        let start = first_tag(&mut input.bytes)?;
        input.options.encoding = declared_encoding(&start)?;
        input.bytes = Box::new(io::Cursor::new(start).chain(input.bytes));
    }
    Window::open(input)
}

/// Reads no further, so that a live input is not kept waiting.
fn first_tag(input: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    while start.len() < 256 && start.last() != Some(&b'>') && input.take(1).read_to_end(&mut start)? > 0 {}
    Ok(start)
}

fn declared_encoding(start: &[u8]) -> Result<Option<&'static Encoding>, ReadError> {
    match (start, lex::declared_encoding(start)) {
        ([b'<', 0, ..], _) => Ok(Some(encoding_rs::UTF_16LE)),
        ([0, b'<', ..], _) => Ok(Some(encoding_rs::UTF_16BE)),
        (_, None) => Ok(None),
        // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
        (_, Some(name)) => match encoding_named(&String::from_utf8_lossy(name)) {
            Ok(encoding) => Ok(Some(encoding.output_encoding())),
            Err(reason) => Err(ReadError::at_line(1, format_args!("{reason} with --encoding"))),
        },
    }
}

impl RecordFormat for Xml {
    fn plans(&self) -> Vec<&Plan> {
        vec![&self.plan]
    }

    fn cut(self: Arc<Self>, input: Input) -> Result<Pieces, ReadError> {
        self.line_mode.cut(input, Arc::clone(&self.layout))
    }

    fn convert(&self, section: &Section, bytes: &[u8], rows: &mut Rows<'_>) -> Result<(), ReadError> {
        records::convert(self, section, &SectionText::new(section, bytes), rows)
    }
}
