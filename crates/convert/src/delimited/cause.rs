//! The likely cause of a reject, for a converter that reads cells by their position.

use geoingest_core::text::quoted;
use geoingest_core::{RowError, Scratch};

use super::dialect::Dialect;
use super::opening::DELIMITERS;
use super::sniff::is_value;
use super::table::cells_of;
use crate::tolerant::DecimalMark;
use crate::tolerant::date::Spelled;
use crate::tolerant::number::Numeral;

/// A row that is further than this below the skipped lines is no title or header.
const TOP_LINES: u64 = 20;

pub(super) struct Rejected<'a> {
    pub text: &'a str,
    pub line: u64,
    pub dialect: Dialect,
    pub skip_lines: u64,
    /// How many cells the converter reads.
    pub width: usize,
}

impl Rejected<'_> {
    #[cold]
    pub fn explain(&self, mut error: RowError) -> RowError {
        error.reason.extend(self.cause(&error.reason).map(|cause| format!("; {cause}")));
        error
    }

    fn cause(&self, reason: &str) -> Option<String> {
        let scratch = Scratch::default();
        let cells = cells_of(self.text, self.dialect, &scratch);
        let fits = |delimiter: &&char| {
            let width = cells_of(self.text, Dialect { delimiter: **delimiter, ..self.dialect }, &scratch).len();
            width >= self.width && cells.len() < self.width
        };
        if let Some(delimiter) = DELIMITERS.iter().find(fits) {
            return Some(format!("the separator seems to be {delimiter:?}: set options.delimiter or --delimiter"));
        }
        let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
        if filled > 0 && self.line <= self.skip_lines.saturating_add(TOP_LINES) {
            let skip = "set options.skip-lines or --skip-lines to the header's line";
            if 2 * filled < self.width && self.line <= self.skip_lines.saturating_add(TOP_LINES / 4) {
                return Some(format!("this may be a title row: {skip}"));
            }
            if !cells.iter().any(|cell| is_value(cell, &scratch)) && filled >= self.width {
                return Some(format!("this looks like the header: {skip}, {}", self.line));
            }
        }
        let cell = cells.iter().find(|cell| !cell.is_empty() && reason.contains(&quoted(cell)))?;
        let other_spelling = if Spelled::of(cell, &scratch).is_some() && reason.contains("yy") {
            "the date is in another spelling: change the pattern, or read the cell with read-as = Date"
        } else if Numeral::of(cell, &scratch)?.proves() == Some(DecimalMark::Comma) {
            "it has a decimal comma: read the cell with read-as = Double"
        } else {
            return None;
        };
        Some(other_spelling.into())
    }
}
