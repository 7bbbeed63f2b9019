//! Converting the records of one section of JSON.

use std::ops::Range;
use std::sync::Arc;

use geoingest_core::json::{self, JsonError, JsonErrorKind, Scanner};
use geoingest_core::{Place, ReadError, RowError, Scratch, Value, ValueError};

use super::boundary::{end_of_broken_document, may_hide_records, next_document, read_document, whole_items};
use super::feature_path::{FeaturePath, NO_ENVELOPE, Need};
use super::lenient::standard_spelling;
use super::{Json, Location};
use crate::format::Section;
use crate::plan::Record;
use crate::rows::Rows;
use crate::text::{LineCounter, SectionText, count_line_breaks};

pub(super) fn convert(
    converter: &Json,
    section: &Section,
    decoded: &SectionText<'_>,
    rows: &mut Rows<'_>,
) -> Result<(), ReadError> {
    let text = &*decoded.text;
    let mut reader = Reader {
        converter,
        decoded,
        text,
        lines: LineCounter::new(text.as_bytes(), section.line),
        scratch: Scratch::default(),
        found: vec![None; converter.sources.len()],
        rows,
    };
    match &section.header {
        Some(envelope) => reader.items(0..text.len(), envelope, None),
        None => reader.documents(),
    }
}

/// Shows each top-level value of a section: its span, its line, and its JSON unless that is broken.
pub(crate) fn each_document(
    text: &str,
    first_line: u64,
    mut visit: impl FnMut(Range<usize>, u64, Result<&str, RowError>) -> Result<(), ReadError>,
) -> Result<(), ReadError> {
    let (mut lines, mut end) = (LineCounter::new(text.as_bytes(), first_line), 0);
    while let Some(start) = next_document(text.as_bytes(), end) {
        let (line, read) = (lines.line_at(start), read_document(text, start, Scanner::element));
        end = end_of_document(text, start, read, line)?;
        let mended = read.is_err().then(|| standard_spelling(&text[start..end], false)).flatten();
        let document = match read {
            Err(error) if error.kind == JsonErrorKind::TooDeep => return Err(ReadError::at_line(line, error)),
            Err(error) => mended
                .as_deref()
                .and_then(|mended| json::check(mended).ok())
                .ok_or_else(|| syntax_error(&text[start..end], error)),
            Ok(document) => Ok(document),
        };
        visit(start..end, line, document)?;
    }
    Ok(())
}

#[inline]
fn end_of_document(text: &str, start: usize, read: Result<&str, JsonError>, line: u64) -> Result<usize, ReadError> {
    match read.map(|document| start + document.len()).ok().or_else(|| end_of_broken_document(text, start)) {
        Some(end) => Ok(end),
        // One reject must not stand for many records.
        None if may_hide_records(&text[start..]) && standard_spelling(&text[start..], false).is_none() => {
            Err(ReadError::at_line(line, "the JSON that starts here is cut off, or lacks a closing bracket or quote"))
        }
        None => Ok(text.trim_ascii_end().len()),
    }
}

struct Reader<'t, 'r, 'v> {
    converter: &'t Json,
    decoded: &'t SectionText<'t>,
    text: &'t str,
    lines: LineCounter<'t>,
    scratch: Scratch,
    /// What the path tree found in the current record.
    found: Vec<Option<&'t str>>,
    rows: &'r mut Rows<'v>,
}

/// What the records of one document share.
#[derive(Default)]
struct Root<'a> {
    element: Value<'a>,
    /// What each `root-path` selects, by source.
    selected: Vec<Result<Option<&'a str>, ValueError>>,
}

impl<'t> Reader<'t, '_, '_> {
    fn documents(&mut self) -> Result<(), ReadError> {
        let Self { converter, text, .. } = *self;
        let mut end = 0;
        while let Some(start) = next_document(text.as_bytes(), end) {
            let line = self.lines.line_at(start);
            let read = read_document(text, start, |scanner| self.extract(scanner));
            end = end_of_document(text, start, read, line)?;
            if read.is_err() && self.convert_lenient(start..end, line, None)? {
                continue;
            }
            let features = converter.features.as_ref();
            let features = features.filter(|_| !converter.unwraps_arrays || text.as_bytes()[start] == b'[');
            let fault = match (features, read) {
                (_, Err(error)) if error.kind == JsonErrorKind::TooDeep => return Err(ReadError::at_line(line, error)),
                (Some(features), _) if self.document_items(features, start..end, line, read.is_ok())? => continue,
                (_, Err(error)) => syntax_error(&text[start..end], error),
                (Some(features), Ok(_)) => {
                    RowError::new(format!("there is no array at feature-path {}", features.text))
                }
                (None, Ok(document)) => {
                    let last_line = self.lines.line_at(end);
                    self.record(start..end, line, last_line, document, &Root::default());
                    continue;
                }
            };
            self.rows.reject(self.rows.place(line, start..end), self.decoded.check(start..end).err().unwrap_or(fault));
        }
        Ok(())
    }

    /// Converts the records at a document's feature path. False if they cannot be found.
    fn document_items(
        &mut self,
        features: &FeaturePath,
        span: Range<usize>,
        line: u64,
        is_sound: bool,
    ) -> Result<bool, ReadError> {
        let document = &self.text[span.clone()];
        let last_line = line + count_line_breaks(document.as_bytes());
        let header = |envelope: &str| Arc::from(if features.need == Need::Nothing { NO_ENVELOPE } else { envelope });
        if let Some((items, envelope)) = features.split(document) {
            let items = span.start + items.start..span.start + items.end;
            if self.decoded.check(span.start..items.start).and(self.decoded.check(items.end..span.end)).is_err() {
                return Ok(false);
            }
            let header = header(&envelope);
            self.rows.set_header(items.start, Some(Arc::clone(&header)));
            self.items(items, &header, Some(last_line))?;
            self.rows.set_header(span.end, None);
            return Ok(true);
        }

        let selection = Scratch::default();
        let is_readable = is_sound && self.decoded.check(span).is_ok();
        let array = if is_readable { features.path.select(document, &selection) } else { Ok(None) };
        let array = array.map_err(|error| ReadError::at_line(line, error))?;
        // A plain path that finds nothing is a fault, though with `[*]` it gives an empty array.
        let Some(array) = array.filter(|array| array.starts_with('[') && (features.keys.is_none() || *array != "[]"))
        else {
            return Ok(false);
        };
        let (header, root) = (header(document), self.root(document, &selection));
        for item in json::items(array) {
            let mut found = vec![None; self.found.len()];
            let _ = self.converter.tree.read(&mut Scanner::new(item), &mut found);
            let place = self.rows.derived_place(line, item.as_bytes(), &header);
            let record = Found { element: item, by_source: &found, root: &root, last_line };
            record.convert(self.converter, place, &mut self.scratch, self.rows);
        }
        Ok(true)
    }

    /// `document_end` is the line that `lineNo()` gives, if it is known.
    fn items(&mut self, span: Range<usize>, envelope: &str, document_end: Option<u64>) -> Result<(), ReadError> {
        let needs_root = self.converter.features.as_ref().is_some_and(|features| features.need != Need::Nothing);
        if needs_root && (envelope == NO_ENVELOPE || json::check(envelope).is_err()) {
            let reason = "the converter reads from outside the record, which was not kept: load the original input";
            return Err(ReadError::at_line(self.lines.line_at(span.start), reason));
        }
        let selection = Scratch::default();
        let root = if needs_root { self.root(envelope, &selection) } else { Root::default() };

        let text = &self.text[..span.end];
        let mut from = span.start;
        while let Some(start) = next_document(text.as_bytes(), from) {
            let line = self.lines.line_at(start);
            let mut scanner = Scanner::new(&text[start..]);
            let read = self.extract(&mut scanner).and_then(|item| match scanner.peek() {
                // Two whole objects are two records, even if the comma between them is missing.
                None | Some(b',' | b'{') => Ok(item),
                Some(_) => Err(JsonError { offset: scanner.offset(), kind: JsonErrorKind::Expected("',' or ']'") }),
            });
            match read {
                Ok(item) => {
                    from = start + item.len();
                    self.record(start..from, line, document_end.unwrap_or(line), item, &root);
                }
                Err(error) => {
                    let item =
                        whole_items(&text.as_bytes()[start..], 1).map_err(|fault| ReadError::at_line(line, fault))?;
                    from = if item.count == 1 && !item.closed { start + item.length } else { text.len() };
                    let item = text[start..from].trim_ascii_end();
                    let span = start..start + item.len();
                    if !self.convert_lenient(span.clone(), line, Some(envelope))? {
                        self.rows.reject(self.rows.place(line, span), syntax_error(item, error));
                    }
                }
            }
        }
        Ok(())
    }

    /// Converts what is broken only in the ways that GeoMesa allows. False if it is broken in some other way.
    fn convert_lenient(&mut self, span: Range<usize>, line: u64, envelope: Option<&str>) -> Result<bool, ReadError> {
        let text = self
            .decoded
            .check(span.clone())
            .ok()
            .and_then(|()| standard_spelling(&self.text[span], envelope.is_some()));
        let Some(text) = text else { return Ok(false) };
        let section = Section { span: 0..text.len(), line, header: envelope.map(Into::into), transcoded: false };
        self.rows.convert_derived(self.converter, &section, text.as_bytes()).map(|()| true)
    }

    fn root<'a>(&self, envelope: &'a str, selection: &'a Scratch) -> Root<'a> {
        let selected = self.converter.sources.iter().map(|source| match &source.location {
            Location::Root(path) => path.select(envelope.trim_ascii(), selection),
            _ => Ok(None),
        });
        Root { element: Value::Json(envelope.trim_ascii()), selected: selected.collect() }
    }

    #[inline]
    fn extract(&mut self, scanner: &mut Scanner<'t>) -> Result<&'t str, JsonError> {
        self.found.fill(None);
        self.converter.tree.read(scanner, &mut self.found)
    }

    #[inline]
    fn record(&mut self, span: Range<usize>, line: u64, last_line: u64, element: &str, root: &Root<'_>) {
        let place = self.rows.place(line, span.clone());
        match self.decoded.check(span) {
            Ok(()) => {
                let record = Found { element, by_source: &self.found, root, last_line };
                record.convert(self.converter, place, &mut self.scratch, self.rows);
            }
            Err(error) => self.rows.reject(place, error),
        }
    }
}

/// A well-formed record, and what the path tree found in it.
struct Found<'a> {
    element: &'a str,
    by_source: &'a [Option<&'a str>],
    root: &'a Root<'a>,
    last_line: u64,
}

impl Found<'_> {
    #[inline]
    fn convert(&self, converter: &Json, place: Place, scratch: &mut Scratch, rows: &mut Rows<'_>) {
        if converter.tree.needs_object() && !self.element.starts_with('{') {
            return rows.reject(place, RowError::new("the record is not a JSON object"));
        }
        scratch.reset();
        let slots = &[Value::Json(self.element), self.root.element];
        let record = Record { slots, line: self.last_line, variables: rows.variables, scratch };
        let outcome = converter.plan.run(&record, |index| {
            let source = &converter.sources[index];
            let element = match &source.location {
                Location::Tree => self.by_source[index],
                Location::Record(path) => path.select(self.element, scratch)?,
                Location::Root(_) => self.root.selected[index].clone()?,
            };
            source.kind.read(element, scratch)
        });
        rows.add(place, outcome, scratch);
    }
}

/// Describes a fault in terms of the record alone, since the scanner may have run on into the next.
fn syntax_error(record: &str, error: JsonError) -> RowError {
    match record.get(error.offset..).filter(|rest| !rest.is_empty()) {
        Some(rest) => RowError::new(format!("{error} at {}", geoingest_core::text::quoted(rest))),
        None => RowError::new(JsonErrorKind::CutShort.to_string()),
    }
}
