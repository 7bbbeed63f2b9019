//! Reading the start of delimited text, up to its first row of data.

use std::ops::Range;

use geoingest_core::{ReadError, Scratch};
use geoingest_hocon::Node;

use super::cut::{Cutter, drop_lines, whole_records};
use super::dialect::Dialect;
use super::sniff::is_value;
use super::split::Splitter;
use super::table::{Table, cells_of};
use crate::names::loosely;
use crate::text::{SectionText, Window, count_line_breaks};
use crate::tolerant::is_missing;
use crate::{Input, LoadError};

/// Where two of these fit a file equally well, the earlier is the rarer in text and so the likelier separator.
pub(super) const DELIMITERS: [char; 4] = ['\t', ';', '|', ','];
/// The header must be within so many rows, and they within so many bytes unless one alone is longer.
const SAMPLE_ROWS: usize = 200;
const SAMPLE_BYTES: usize = 64 << 10;

/// What a converter or the user says of the layout.
#[derive(Clone)]
pub(super) struct Layout {
    pub dialect: Dialect,
    pub finds_delimiter: bool,
    pub skip_lines: u64,
    /// The names of the columns, if there is no header row.
    pub names: Vec<String>,
}

pub(super) fn is_auto(converter: &Node) -> bool {
    converter.get("format").is_some_and(|format| format.text().is_ok_and(|name| name.eq_ignore_ascii_case("AUTO")))
}

/// A table, and where its data starts in the sample.
pub(super) type Found = (Table, usize);

impl Layout {
    pub fn of_converter(converter: &Node) -> Result<Self, LoadError> {
        let dialect = Dialect::of_converter(converter)?;
        let count = |node: &Node| node.integer()?.try_into().map_err(|_| node.error("skip-lines cannot be negative"));
        let names = converter.get("options.header").map(Node::list).transpose()?.unwrap_or_default();
        Ok(Self {
            dialect,
            finds_delimiter: is_auto(converter) && converter.get("options.delimiter").is_none(),
            skip_lines: converter.get("options.skip-lines").map_or(Ok(0), count)?,
            names: names.iter().map(|name| name.text().map(Into::into)).collect::<Result<_, _>>()?,
        })
    }

    pub fn dialects(&self) -> impl Iterator<Item = Dialect> {
        let delimiters =
            if self.finds_delimiter { &DELIMITERS[..] } else { std::slice::from_ref(&self.dialect.delimiter) };
        delimiters.iter().map(|&delimiter| Dialect { delimiter, ..self.dialect })
    }

    /// `find` looks for the header in a sample. `None` means that the input holds nothing.
    pub fn open(
        &self,
        input: Input,
        find: impl Fn(&str) -> Result<Found, String>,
    ) -> Result<Option<(Table, Cutter)>, ReadError> {
        let mut window = Window::open(input)?;
        drop_lines(&mut window, self.skip_lines)?;
        loop {
            let is_full = window.at_end || window.bytes.len() >= SAMPLE_BYTES;
            let length = if is_full || window.live { self.sample_length(&window) } else { 0 };
            let sample = SectionText::of(&window.bytes[..length], window.transcoded);
            let is_last_try = window.at_end || (is_full && length > 0);
            if sample.text.trim().is_empty() && length == window.bytes.len() && window.at_end {
                return Ok(None);
            }
            match (length > 0).then(|| find(&sample.text)) {
                Some(Ok((mut table, data_start))) => {
                    let header = sample.text[..data_start].trim_end_matches(['\r', '\n']);
                    let header_start = header.rfind(['\r', '\n']).map_or(0, |at| at + 1);
                    let line = window.line + count_line_breaks(&window.bytes[..header_start]);
                    sample.check(header_start..data_start).map_err(|fault| ReadError::at_line(line, fault))?;
                    let units = if !table.row.is_empty() && table.exported.is_none() {
                        units_length(&sample.text[data_start..], &table)
                    } else {
                        0
                    };
                    table.units = (units > 0).then(|| sample.text[data_start..][..units].trim().into());
                    let data_start = data_start + units;
                    table.most = table.most.max(padded_width(&sample.text[data_start..], &table));
                    window.take(data_start, None);
                    let cutter = Cutter::new(window, table.dialect, 0);
                    return Ok(Some((table, cutter)));
                }
                Some(Err(reason)) if is_last_try => {
                    let undecoded = sample.check(0..length).err().map(|fault| format!("; {fault}"));
                    return Err(ReadError::Malformed(reason + &undecoded.unwrap_or_default()));
                }
                _ => window.grow()?,
            }
        }
    }

    fn sample_length(&self, window: &Window) -> usize {
        let bytes = &window.bytes;
        if window.at_end && bytes.len() <= SAMPLE_BYTES {
            return bytes.len();
        }
        let lines = Dialect { quote: None, escape: None, ..self.dialect };
        let short = whole_records(&bytes[..bytes.len().min(SAMPLE_BYTES)], lines);
        match count_line_breaks(&bytes[..short]) {
            0..3 if window.at_end => bytes.len(),
            0..3 => whole_records(bytes, lines),
            _ => short,
        }
    }
}

/// The span of each of the first rows that is well quoted, its number of cells, and where the next row starts.
pub(super) fn first_rows(sample: &str, dialect: Dialect) -> impl Iterator<Item = (Range<usize>, usize, usize)> {
    let splitter = Splitter::new(sample.as_bytes(), dialect);
    let mut start = 0;
    let rows = std::iter::from_fn(move || {
        let mut width = 0;
        let split = (start < sample.len()).then(|| splitter.record(start, |_| width += 1))?;
        let span = std::mem::replace(&mut start, split.next)..split.end;
        Some(split.fault.is_none().then_some((span, width, split.next)))
    });
    rows.take(SAMPLE_ROWS).flatten().filter(|(span, ..)| !span.is_empty())
}

/// The width of the first rows, if each ends in separators that the header lacks.
fn padded_width(data: &str, table: &Table) -> usize {
    let scratch = Scratch::default();
    let widths = first_rows(data, table.dialect).take(5).map(|(span, width, _)| {
        let is_padded = |cells: Vec<&str>| cells.iter().skip(table.names.len()).all(|cell| cell.is_empty());
        (width > table.names.len() && is_padded(cells_of(&data[span], table.dialect, &scratch))).then_some(width)
    });
    widths.collect::<Option<Vec<_>>>().and_then(|widths| widths.into_iter().min()).unwrap_or_default()
}

/// The length of a row of units under the header, such as `,UTC,m,kg` or `-,(m),(kg)`, if there is one.
fn units_length(data: &str, table: &Table) -> usize {
    let scratch = Scratch::default();
    let mut rows =
        first_rows(data, table.dialect).map(|(span, _, next)| (cells_of(&data[span], table.dialect, &scratch), next));
    let Some((cells, length)) = rows.next().filter(|(cells, _)| !cells.iter().any(|cell| is_value(cell, &scratch)))
    else {
        return 0;
    };
    let below: Vec<_> = rows.take(5).map(|(cells, _)| cells).collect();
    let heads_values = |place: usize| {
        let mut under = below.iter().filter_map(|cells| cells.get(place)).filter(|cell| !is_missing(cell)).peekable();
        under.peek().is_some() && under.all(|cell| is_value(cell, &scratch))
    };
    let is_marked = |cell: &str| {
        cell.bytes().all(|byte| byte == b'-') || (cell.starts_with(['(', '[']) && cell.ends_with([')', ']']))
    };
    let words: Vec<_> = cells.iter().enumerate().filter(|(_, cell)| !is_marked(cell)).collect();
    if cells.iter().all(|cell| is_missing(cell)) || words.iter().any(|(_, word)| stands_for_a_value(word)) {
        return 0;
    }
    let measures = (0..cells.len()).filter(|place| heads_values(*place)).count();
    let continues_header = table.row.starts_with('#') && data.starts_with('#') && measures > 0;
    // One word, or the same one again, may be a faulty value, which must be rejected and not skipped.
    let are_units = words.iter().all(|(place, _)| heads_values(*place))
        && (words.is_empty() || words.iter().any(|(_, word)| *word != words[0].1));
    if continues_header || (are_units && measures > 1) { length } else { 0 }
}

/// Whether the word is a bound, an estimate or a gap, which no unit is.
fn stands_for_a_value(word: &str) -> bool {
    const GAPS: [&str; 16] = [
        "unknown",
        "unk",
        "missing",
        "nodata",
        "nd",
        "n/d",
        "bdl",
        "nil",
        "empty",
        "blank",
        "undefined",
        "unavailable",
        "notavailable",
        "pending",
        "tbd",
        "error",
    ];
    word.starts_with(|first: char| first.is_ascii_digit() || "<>~?\u{2264}\u{2265}\u{2248}".contains(first))
        || is_missing(word)
        || GAPS.contains(&loosely(word).as_str())
}
