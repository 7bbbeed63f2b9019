//! Inference for JSON and GeoJSON.

use std::sync::Arc;

use geoingest_core::json::{self, JsonError, Scanner};
use geoingest_core::{ReadError, Value};
use geoingest_transform::JsonPath;

use super::boundary::{end_of_broken_document, next_document, read_document, whole_items};
use super::cut::Cutter;
use super::envelope::{after_preamble, crs_name, declared_crs, envelope_crs, other_arrays, record_keys};
use super::feature_path::FeaturePath;
use super::lenient::standard_spelling;
use crate::Input;
use crate::format::Piece;
use crate::infer::{Column, Findings, Head, InputFormat, Job, Judge, Request, Role, Source, Spelling, Survey, quote};
use crate::text::{SectionText, Window, count_line_breaks, scannable};
use crate::tolerant::shape::Glimpse;

pub(crate) const INPUT_FORMAT: InputFormat = InputFormat {
    names: &["json", "geojson", "geojsonl", "geojsons"],
    recognises,
    survey: |input, request| survey(input, request, false),
};
/// Each line is a record, even if there is just one and it looks like an envelope.
pub(crate) const LINES_FORMAT: InputFormat =
    InputFormat { names: &["jsonl", "ndjson"], recognises, survey: |input, request| survey(input, request, true) };

/// The array of records must start within so many bytes.
const ENVELOPE_BYTES: usize = 2 << 20;
/// An object that is nested deeper is kept as JSON.
const DEEPEST_COLUMN: usize = 8;
/// Where nested values are kept whole, an attribute is a record's member or one of GeoJSON's `properties`.
const DEEPEST_ATTRIBUTE: usize = 2;

/// The key of the column for records that are bare geometries.
const WHOLE_RECORD: &str = "\0";
const GEOMETRY_KEYS: [&str; 5] = ["type", "coordinates", "geometries", "bbox", "crs"];

fn recognises(head: &Head<'_>) -> bool {
    let Some(text) = after_preamble(head.text) else { return false };
    let is_comment = |line: &str| line.trim().is_empty() || line.starts_with(['#', '/', '`', '\x1e']);
    let is_at_top = head.text[..head.text.len() - text.len()].lines().all(is_comment);
    // A header such as `[m],[kg]` goes wrong at once, but JSON only where the head cuts it off.
    let starts_well = text.starts_with("{\"")
        || Scanner::new(text).element().err().is_none_or(|error| error.offset > text.len().saturating_sub(10).min(16));
    if head.has_extension { is_at_top || starts_well } else { is_at_top && starts_well }
}

fn path_of(keys: &[impl AsRef<str>]) -> String {
    let step = |key: &str| {
        let is_word = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_');
        if is_word { format!(".{key}") } else { format!("['{}']", key.replace('\\', "\\\\").replace('\'', "\\'")) }
    };
    std::iter::once("$".into())
        .chain(keys.iter().map(AsRef::as_ref).filter(|key| *key != WHOLE_RECORD).map(step))
        .collect()
}

fn survey(input: Input, request: &Arc<Request>, is_lines: bool) -> Result<Survey, ReadError> {
    let mut window = Window::open(input)?;
    while !window.at_end && window.bytes.len() < ENVELOPE_BYTES {
        window.grow()?;
    }
    let record_keys = record_keys(&scannable(&window.bytes), is_lines);
    let (path, is_nested) = (path_of(&record_keys), !record_keys.is_empty());
    let parsed = JsonPath::parse(&path).map_err(|error| ReadError::Malformed(error.message))?;
    let features = Arc::new(FeaturePath::new(parsed, &path));

    let mut keys = vec![r#"type = "json""#.to_owned()];
    keys.extend(is_nested.then(|| format!("feature-path = {}", quote(&format!("{path}[*]")))));
    let description = if is_nested { format!("JSON, with records at {path}") } else { "JSON".into() };
    let field = Box::new(|source: &Source<'_>| format!("path = {}", quote(&path_of(source.path))));

    let mut cutter = Cutter::new(Some(Arc::clone(&features)), window);
    let request = Arc::clone(request);
    let jobs = std::iter::from_fn(move || {
        let piece = cutter.next_piece().transpose()?;
        let envelope = cutter.take_envelope();
        let (features, request) = (Arc::clone(&features), Arc::clone(&request));
        Some(piece.map(|piece| -> Job {
            Box::new(move || {
                let mut found = findings(&piece, &features, &request)?;
                if let Some(envelope) = envelope {
                    note_envelope(&mut found, &envelope, &features);
                }
                Ok(found)
            })
        }))
    });
    Ok(Survey { spelling: Spelling { description, keys, field }, jobs: Box::new(jobs) })
}

fn note_envelope(findings: &mut Findings, envelope: &str, features: &FeaturePath) {
    let crs = envelope_crs(envelope, features.keys.as_deref().unwrap_or_default());
    findings.document_lacks_crs |= crs.is_none();
    findings.declare(crs);
    findings.left_out.extend(other_arrays(envelope).iter().map(|keys| path_of(keys)));
}

fn findings(piece: &Piece, features: &FeaturePath, request: &Request) -> Result<Findings, ReadError> {
    let section = &piece.sections[0];
    let decoded = SectionText::new(section, &piece.bytes);
    let text = &*decoded.text;
    if let Err(fault) = decoded.check(0..text.len()) {
        let sound = decoded.first_faulty_line();
        return Err(ReadError::at_line(section.line + count_line_breaks(&piece.bytes[..sound]), fault));
    }
    let walk = |checks_first| {
        let mut walker = Walker {
            judge: Judge::new(request),
            findings: Findings::default(),
            checks_first,
            has_faults: false,
            unclosed: None,
        };
        if section.header.is_some() {
            walker.items(text);
        } else {
            walker.documents(text, features);
        }
        walker
    };
    // Half of a broken record would count, so a piece that has one is walked again with more care.
    let Walker { mut findings, unclosed, .. } =
        Some(walk(false)).filter(|walker| !walker.has_faults).unwrap_or_else(|| walk(true));
    if let Some(start) = unclosed.filter(|_| findings.records == 0) {
        let line = section.line + count_line_breaks(&text.as_bytes()[..start]);
        return Err(ReadError::at_line(line, "the JSON that starts here is cut off, or broken outside its records"));
    }
    mark_feature_members(&mut findings.columns);
    Ok(findings)
}

/// GeoJSON's own members are not columns like the others.
fn mark_feature_members(record: &mut Column) {
    let members = record.children_mut();
    let has = |key: &str| members.iter().any(|member| member.key == key);
    if !(has("geometry") && members.iter().any(|member| member.key == "type" && member.role == Role::Ignored)) {
        return;
    }
    for member in members {
        match member.key.as_str() {
            "id" => member.role = Role::Id,
            "geometry" => (member.role, member.name) = (Role::Geometry, Some("geom".into())),
            "properties" => member.name = Some(String::new()),
            "bbox" | "crs" => member.role = Role::Ignored,
            _ => {}
        }
    }
}

struct Walker {
    judge: Judge,
    findings: Findings,
    checks_first: bool,
    has_faults: bool,
    /// Where a last document starts whose records cannot be found, because it is broken.
    unclosed: Option<usize>,
}

/// It finds the records that the converter will, those in a lenient spelling too.
impl Walker {
    fn documents(&mut self, text: &str, features: &FeaturePath) {
        let is_nested = features.keys.as_ref().is_some_and(|keys| !keys.is_empty());
        let mut end = 0;
        while let Some(start) = next_document(text.as_bytes(), end) {
            let holds_records = is_nested || text.as_bytes()[start] == b'[';
            let length = match text.as_bytes()[start] {
                b'{' if !holds_records => {
                    self.findings.document_lacks_crs = true;
                    self.record(&text[start..])
                }
                _ => read_document(text, start, Scanner::element).map(str::len),
            };
            end = length
                .map_or_else(|_| end_of_broken_document(text, start).unwrap_or(text.len()), |length| start + length);
            let document = &text[start..end];
            if let Some(standard) = length.err().and_then(|_| standard_spelling(document, false)) {
                self.documents(&standard, features);
            } else if holds_records && let Some((items, envelope)) = features.split(document) {
                note_envelope(&mut self.findings, &envelope, features);
                self.items(&document[items]);
            } else if holds_records && length.is_err() && end == text.len() && document.starts_with(['{', '[']) {
                self.unclosed = Some(start);
            }
        }
    }

    fn items(&mut self, text: &str) {
        let mut from = 0;
        while let Some(start) = next_document(text.as_bytes(), from) {
            let rest = &text[start..];
            let length = self.record(rest).unwrap_or_else(|_| {
                let item = whole_items(rest.as_bytes(), 1).ok().filter(|item| item.count == 1 && !item.closed);
                let length = item.map_or(rest.len(), |item| item.length);
                let _ = standard_spelling(&rest[..length], true).map(|standard| self.record(&standard));
                length
            });
            from = start + length;
        }
    }

    /// Returns the length of the record at the start of `text`.
    fn record(&mut self, text: &str) -> Result<usize, JsonError> {
        self.judge.scratch.reset();
        let mut scanner = Scanner::new(text);
        if self.findings.records >= self.judge.most_records {
            return scanner.element().map(str::len);
        }
        self.findings.records += 1;
        if self.checks_first {
            scanner.clone().element().inspect_err(|_| self.findings.broken += 1)?;
        }
        let Self { judge, findings, .. } = self;
        if let Some(glimpse) = Glimpse::of_geojson(scanner.clone())
            && let Ok(geometry) = scanner.clone().element()
            && json::members(geometry).all(|(key, _)| GEOMETRY_KEYS.iter().any(|known| key.is(known)))
        {
            let column = findings.columns.child(WHOLE_RECORD);
            column.name = Some("geom".into());
            column.shape(glimpse);
            let crs = declared_crs(geometry);
            findings.record_lacks_crs |= crs.is_none();
            findings.declare(crs);
            return Ok(geometry.len());
        }
        let mut lacks_crs = true;
        let read = scanner.object(|key, scanner| {
            let column = findings.columns.child(key.text(&judge.scratch).unwrap_or_default());
            let start = scanner.offset();
            member(column, scanner, judge, 1)?;
            let value = scanner.since(start);
            let mut crs = None;
            match column.key.as_str() {
                "type" if value.ends_with("\"Feature\"") => column.role = Role::Ignored,
                "geometry" if value.ends_with("null") => lacks_crs = false,
                "geometry" if value.contains("\"crs\"") || value.contains("wkid\"") => crs = declared_crs(value),
                "crs" if value.contains("\"properties\"") => crs = crs_name(value),
                "spatialReference" if value.contains("wkid\"") => crs = crs_name(value),
                _ => {}
            }
            if crs.is_some() {
                lacks_crs = false;
                findings.declare(crs);
            }
            Ok(())
        });
        findings.record_lacks_crs |= lacks_crs && read.is_ok();
        self.has_faults |= read.is_err();
        read.map(|()| scanner.offset())
    }
}

fn member(column: &mut Column, scanner: &mut Scanner<'_>, judge: &Judge, depth: usize) -> Result<(), JsonError> {
    if scanner.peek() != Some(b'{') || depth > DEEPEST_COLUMN || (column.is_map() && column.key != "properties") {
        let element = scanner.element()?;
        column.value(Value::Json(element), judge);
        if judge.keeps_structure && depth <= DEEPEST_ATTRIBUTE && element.starts_with(['[', '{']) {
            column.structure.add(element, &judge.scratch);
        }
    } else if let Some(glimpse) = Glimpse::of_geojson(scanner.clone()) {
        scanner.element()?;
        column.shape(glimpse);
    } else {
        if judge.keeps_structure && depth <= DEEPEST_ATTRIBUTE {
            column.structure.add(scanner.clone().element()?, &judge.scratch);
        }
        column.object();
        scanner.object(|key, scanner| {
            member(column.child(key.text(&judge.scratch).unwrap_or_default()), scanner, judge, depth + 1)
        })?;
    }
    Ok(())
}
