//! Delimited text that has a header: its columns' names, and its rows.

use std::ops::Range;
use std::sync::Arc;

use geoingest_core::json::{self, JsonString};
use geoingest_core::text::{quoted, without_formula_guard};
use geoingest_core::{AttributeType, FeatureType, ReadError, RowError, ScalarType, Scratch, Value, date};

use super::dialect::Dialect;
use super::repeat::{Repeat, Repeats};
use super::split::{Cell, Splitter};
use super::{cell, check_quotes};
use crate::names::UniqueNames;
use crate::text::SectionText;
use crate::tolerant::{Conventions, DateOrder, DecimalMark, collection};

pub(super) struct Table {
    pub dialect: Dialect,
    /// The header as it was written, or nothing if the names came from elsewhere.
    pub row: String,
    /// No two are the same.
    pub names: Vec<String>,
    /// The places of the columns that the header leaves without a name.
    pub unnamed: Vec<usize>,
    /// How many cells a row needs, which is up to the last one with a name.
    fewest: usize,
    /// How many it may have. Any beyond the header's must be empty.
    pub most: usize,
    /// The type that the header spells out, as that of a CSV export does.
    pub exported: Option<FeatureType>,
    /// The row of units under the header, which is skipped.
    pub units: Option<String>,
}

pub(super) struct Row<'r> {
    pub span: Range<usize>,
    pub line: u64,
    pub last_line: u64,
    pub cells: &'r [Cell],
    /// Why its cells cannot be trusted.
    pub fault: Option<RowError>,
}

/// The cells of the one record that `row` is.
pub(super) fn cells_of<'a>(row: &'a str, dialect: Dialect, scratch: &'a Scratch) -> Vec<&'a str> {
    let mut cells = Vec::new();
    Splitter::new(row.as_bytes(), dialect).record(0, |cell| {
        if cells.len() <= geoingest_core::limits::ATTRIBUTES {
            cells.push(if let Value::String(text) = cell::value(&cell, row, &dialect, scratch) {
                text.trim()
            } else {
                ""
            });
        }
    });
    cells
}

impl Table {
    pub fn of_row(row: &str, dialect: Dialect) -> Self {
        let scratch = Scratch::default();
        let mut cells = cells_of(row, dialect, &scratch);
        // A header may be written as a comment.
        if let Some(name) = cells[..].first().and_then(|first| first.strip_prefix('#')).filter(|name| !name.is_empty())
        {
            cells[0] = name.trim_start();
        }
        let exported = exported_type(&cells);
        if let Some(exported) = &exported {
            // With its blank, this is the name of no attribute.
            let id = (cells.len() > exported.attributes().len()).then_some("feature id");
            cells = id.into_iter().chain(exported.attributes().iter().map(|a| a.name.as_str())).collect();
        }
        let table = Self::of_names(&cells, dialect);
        Self { row: row.into(), exported, ..table }
    }

    pub fn of_names(written: &[impl AsRef<str>], dialect: Dialect) -> Self {
        let written = || written.iter().map(AsRef::as_ref).enumerate();
        let mut taken = UniqueNames::default();
        let is_first: Vec<_> = written().map(|(_, name)| taken.take(name)).collect();
        let names = written().map(|(place, name)| match name {
            "" => taken.unique(&format!("column_{}", place + 1)),
            _ if is_first[place] => name.into(),
            _ => taken.unique(name),
        });
        let names: Vec<_> = names.collect();
        Self {
            dialect,
            row: String::new(),
            unnamed: written().filter(|(_, name)| name.is_empty()).map(|(place, _)| place).collect(),
            fewest: written().rfind(|(_, name)| !name.is_empty()).map_or(0, |(place, _)| place + 1),
            most: names.len(),
            names,
            exported: None,
            units: None,
        }
    }

    /// Which of an export's attributes is in this column, unless its ids are.
    #[inline]
    pub fn attribute_at(&self, place: usize, exported: &FeatureType) -> Option<usize> {
        (place + exported.attributes().len()).checked_sub(self.names.len())
    }

    /// What a section, and so a reject, carries to be read by itself.
    pub fn header(&self, conventions: Conventions) -> Arc<str> {
        let (delimiter, most) = (self.dialect.delimiter.to_string(), self.most.to_string());
        let members = [
            ("row", Some(self.row.as_str())),
            ("delimiter", Some(&delimiter)),
            ("cells", Some(&most)),
            ("date-order", conventions.date_order.map(DateOrder::name)),
            ("decimal-mark", conventions.decimal_mark.map(DecimalMark::name)),
        ];
        let members: Vec<_> =
            members.iter().filter_map(|(key, value)| Some((Value::String(key), Value::String((*value)?)))).collect();
        let mut text = Vec::new();
        json::write_value(Value::Map(&members), &mut text);
        String::from_utf8_lossy(&text).into()
    }

    /// Reads what [`Self::header`] wrote. `names` stand in for a header row.
    pub fn of_header(header: &str, dialect: Dialect, names: &[String]) -> Option<(Self, Conventions)> {
        fn named<T: Copy>(choices: [(&str, T); 2], name: Option<&str>) -> Option<T> {
            choices.iter().find(|(known, _)| Some(*known) == name).map(|(_, choice)| *choice)
        }
        let scratch = Scratch::default();
        let members: Vec<_> = json::members(header).collect();
        let get = |wanted| JsonString::of(members.iter().find(|(key, _)| key.is(wanted))?.1)?.text(&scratch).ok();
        let dialect = Dialect { delimiter: get("delimiter")?.parse().ok()?, ..dialect };
        let table = if names.is_empty() { Self::of_row(get("row")?, dialect) } else { Self::of_names(names, dialect) };
        let conventions = Conventions {
            date_order: named(DateOrder::NAMES, get("date-order")),
            decimal_mark: named(DecimalMark::NAMES, get("decimal-mark")),
        };
        Some((Self { most: get("cells")?.parse().ok()?, ..table }, conventions))
    }

    /// Shows each row that is not blank, a comment or the header again, until `visit` returns false.
    #[inline]
    pub fn each_row(
        &self,
        decoded: &SectionText<'_>,
        first_line: u64,
        mut visit: impl FnMut(Row<'_>) -> bool,
    ) -> Result<(), ReadError> {
        let text = &*decoded.text;
        let splitter = Splitter::new(text.as_bytes(), self.dialect);
        let mut cells = Vec::with_capacity(self.names.len());
        let repeats = Repeats::of(&self.row, self.dialect);
        // An export with no ids may have a feature that is all nulls, or that starts as a comment does.
        let is_all_data = self.exported.as_ref().is_some_and(|exported| self.attribute_at(0, exported).is_some());
        let (mut start, mut line) = (0, first_line);
        while start < text.len() {
            cells.clear();
            let (mut width, mut filled) = (0, 0);
            let split = splitter.record(start, |cell| {
                width += 1;
                if !cell.span.is_empty() {
                    filled = width;
                }
                if width <= self.names.len() {
                    cells.push(cell);
                }
            });
            let span = start..split.end;
            let written = &text[span.clone()];
            let last_line = line + split.inner_line_breaks(text.as_bytes(), start);
            let fits = (self.fewest..=self.most).contains(&width) && filled <= self.names.len();
            let is_comment = self.fewest > 1
                && written.starts_with('#')
                && (width == 1 || (written.starts_with("# ") && (filled == 1 || !fits)));
            let repeat = repeats.find(written, &cells[..filled.min(cells.len())], text);
            if repeat == Some(Repeat::Reordered) {
                return Err(reordered(written, line));
            }
            let is_data =
                (is_all_data && fits && !written.is_empty()) || ((filled > 0 || split.fault.is_some()) && !is_comment);
            if is_data && repeat.is_none() {
                let sound = decoded.check(span.clone()).and_then(|()| check_quotes(split.fault));
                let fault = sound.err().or_else(|| (!fits).then(|| self.misfit(width)));
                if !visit(Row { span, line, last_line, cells: &cells, fault }) {
                    break;
                }
            }
            (start, line) = (split.next, last_line + 1);
        }
        Ok(())
    }

    #[cold]
    fn misfit(&self, width: usize) -> RowError {
        let plural = if width == 1 { "" } else { "s" };
        RowError::new(format!("the row has {width} cell{plural}, but the header has {}", self.names.len()))
    }

    /// The cell, if [`Self::value`] would give it as it stands.
    #[inline]
    pub fn plain_text<'a>(&self, row: &Row<'_>, place: usize, text: &'a str) -> Option<&'a str> {
        let cell =
            row.cells.get(place).filter(|cell| !cell.escaped && !cell.span.is_empty() && self.exported.is_none())?;
        text.get(cell.span.clone())
    }

    /// An empty cell is null.
    #[inline]
    pub fn value<'a>(&self, row: &Row<'_>, place: usize, text: &'a str, scratch: &'a Scratch) -> Value<'a> {
        match (row.cells.get(place), &self.exported) {
            (Some(cell), None) if !cell.span.is_empty() => cell::value(cell, text, &self.dialect, scratch),
            (Some(cell), Some(exported)) => {
                let kind = self.attribute_at(place, exported).map(|index| exported.attributes()[index].kind);
                as_exported(cell::value(cell, text, &self.dialect, scratch), cell.quoted, kind, scratch)
            }
            _ => Value::Null,
        }
    }
}

#[cold]
fn reordered(header: &str, line: u64) -> ReadError {
    let advice = "load the files that were joined here as separate inputs";
    ReadError::at_line(line, format_args!("the header comes again in another order, as {}: {advice}", quoted(header)))
}

/// An export tells empty text from null, and guards text that a spreadsheet would run. Its NaN is no gap, its base64
/// may spell `null`, and its digits in a date are milliseconds, so those cells are read here and not tolerantly.
fn as_exported<'a>(cell: Value<'a>, is_quoted: bool, kind: Option<AttributeType>, scratch: &'a Scratch) -> Value<'a> {
    let text = match cell {
        Value::String("") if !is_quoted => return Value::Null,
        Value::String(text) => without_formula_guard(text),
        _ => return cell,
    };
    let exactly = |value, kind| match value {
        Value::String(text) | Value::Json(text) => json::read_text(text, kind, scratch),
        _ => Ok(value),
    };
    let cell = Value::String(text);
    let exact = match (text, kind) {
        ("", Some(AttributeType::Scalar(ScalarType::Bytes))) => Some(Value::Bytes(&[])),
        ("NaN", Some(AttributeType::Scalar(kind @ (ScalarType::Float | ScalarType::Double))))
        | (_, Some(AttributeType::Scalar(kind @ ScalarType::Bytes))) => exactly(cell, kind).ok(),
        (_, Some(AttributeType::Scalar(ScalarType::Date))) => {
            text.parse().ok().filter(|millis| date::iso_bytes(*millis).is_none()).map(Value::Date)
        }
        (_, Some(kind @ (AttributeType::List(_) | AttributeType::Map(..)))) if !text.is_empty() => {
            collection::read(cell, kind, exactly, scratch).ok()
        }
        _ => None,
    };
    exact.unwrap_or(cell)
}

fn exported_type(cells: &[&str]) -> Option<FeatureType> {
    let specs = cells.strip_prefix(&["id"]).unwrap_or(cells);
    let is_spec = !specs.is_empty() && specs.iter().all(|spec| spec.contains(':'));
    let specs = is_spec.then(|| specs.iter().map(|spec| without_formula_guard(spec)).collect::<Vec<_>>())?;
    FeatureType::from_spec("exported", &specs.join(",")).ok().filter(|parsed| parsed.attributes().len() == specs.len())
}
