//! Finding the separator and the header of a file whose columns nobody has named.

use std::collections::HashMap;

use geoingest_core::Scratch;
use geoingest_core::text::quoted;

use super::dialect::Dialect;
use super::opening::{Found, Layout, first_rows};
use super::table::{Table, cells_of};
use crate::infer::{Axis, Family};
use crate::tolerant::date::Spelled;
use crate::tolerant::is_missing;
use crate::tolerant::number::{Numeral, Size};
use crate::tolerant::shape::Glimpse;

struct Line<'a> {
    text: &'a str,
    cells: Vec<&'a str>,
    next: usize,
}

impl Line<'_> {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn is_comment(&self) -> bool {
        self.text.starts_with('#') || self.text.starts_with("//")
    }

    fn has_values(&self, scratch: &Scratch) -> bool {
        self.cells.iter().any(|cell| is_value(cell, scratch))
    }
}

/// Whether a cell is something that no column would be called.
pub(super) fn is_value(cell: &str, scratch: &Scratch) -> bool {
    (Numeral::of(cell, scratch).is_some() && !cell.starts_with(char::is_alphabetic))
        || Spelled::of(cell, scratch).is_some()
        || Glimpse::of_text(cell, scratch).is_some()
}

/// The sample as one separator splits it.
struct Reading<'a> {
    dialect: Dialect,
    lines: Vec<Line<'a>>,
    /// The commonest number of cells, and how many lines have it.
    width: usize,
    agreeing: usize,
}

impl<'a> Reading<'a> {
    fn new(sample: &'a str, dialect: Dialect, scratch: &'a Scratch) -> Self {
        let lines = first_rows(sample, dialect).map(|(span, _, next)| {
            let text = &sample[span];
            Line { text, cells: cells_of(text, dialect, scratch), next }
        });
        let lines: Vec<_> = lines.filter(|line| line.filled() > 0).collect();
        let mut counts = HashMap::new();
        for line in lines.iter().filter(|line| !line.is_comment()) {
            *counts.entry(line.cells.len()).or_insert(0) += 1;
        }
        // Titles may outnumber the rows of a short table, but a table goes on to the end.
        let reaches_end = lines.iter().rev().take(2).filter(|line| line.cells.len() > 1).count() == 2;
        let widths = counts.into_iter().filter(|(width, _)| *width > 1 || !reaches_end);
        let (width, agreeing) = widths.max_by_key(|&(width, count)| (count, width)).unwrap_or((1, 0));
        Self { dialect, lines, width, agreeing }
    }

    /// The place of the first line that is not a title or a comment.
    fn start(&self, scratch: &Scratch) -> Option<usize> {
        let rows = || self.lines.iter().filter(|line| line.cells.len() == self.width);
        let fullest = rows().map(Line::filled).max()?;
        let is_sparse = |line: &Line<'_>| 2 * line.filled() <= fullest;
        let may_start = |place: &usize| {
            let line = &self.lines[*place];
            let is_wide = line.cells.len() >= self.width || line.filled() >= fullest;
            // A data frame leaves its index without a name.
            let heads_index = || {
                matches!(line.cells[..], ["", _])
                    && self.lines.get(place + 1).is_some_and(|next| next.has_values(scratch))
            };
            is_wide && !line.is_comment() && (!is_sparse(line) || line.filled() > 1 || heads_index())
        };
        let mut place = (0..self.lines.len()).find(may_start)?;
        // A title may happen to hold the separator.
        while let [line, next, ..] = &self.lines[place..]
            && line.cells.len() != self.width
            && next.cells.len() == self.width
            && !next.has_values(scratch)
        {
            place += 1;
        }
        // A spreadsheet pads its titles to the width of the table, but a header may also leave its last columns unnamed.
        let is_padded = |line: &&Line<'_>| line.cells.last() == Some(&"") || is_sparse(line) || line.is_comment();
        let padded = self.lines[place..].iter().take_while(is_padded).count();
        let is_header = |below: &usize| {
            let (titles, [header, rows @ ..]) = self.lines[place..].split_at(*below) else { return false };
            let is_plain = self.is_plainly_header(place + below, scratch);
            let has_data = rows.first().is_some_and(|first| first.has_values(scratch));
            let is_title = |line: &Line<'_>| {
                let is_caption = line.filled() < 2 || line.cells[0].ends_with(':') || line.has_values(scratch);
                line.filled() < header.filled() && (is_plain || (is_caption && (is_sparse(line) || has_data)))
            };
            !is_sparse(header)
                && !header.is_comment()
                && !header.has_values(scratch)
                && titles.iter().all(|line| line.is_comment() || is_title(line))
        };
        place += (1..=padded).find(is_header).unwrap_or(0);
        Some(self.commented_header(place, scratch).unwrap_or(place))
    }

    /// The place of a header among the comments just above this line.
    fn commented_header(&self, place: usize, scratch: &Scratch) -> Option<usize> {
        let comments = self.lines[..place].iter().rev().take_while(|line| line.is_comment()).count();
        let mut wide = (place - comments..place).filter(|above| self.lines[*above].cells.len() == self.width);
        let is_spaced = |line: &Line<'_>| line.text.contains(&format!("{} ", self.dialect.delimiter));
        let may_be_header = !self.lines[place].has_values(scratch) && self.names(place, scratch) > 0;
        let is_marked = |above: &usize| {
            let line = &self.lines[*above];
            let is_prose = may_be_header && is_spaced(line) && !is_spaced(&self.lines[place]);
            line.text.strip_prefix('#').is_some_and(|rest| !rest.starts_with([' ', '#']))
                && !is_prose
                && line.filled() > 1
                && !line.has_values(scratch)
        };
        let marked = wide.clone().find(is_marked).filter(|_| !self.is_plainly_header(place, scratch));
        marked.or_else(|| wide.next_back().filter(|above| above + 1 == place && self.is_data(place, scratch)))
    }

    /// Whether most of the filled cells under this one are of a kind.
    fn heads(&self, place: usize, column: usize, is_of_kind: impl Fn(&str) -> bool) -> bool {
        let under = self.lines[place + 1..].iter().take(20).filter_map(|line| line.cells.get(column));
        let under = under.filter(|cell| !cell.is_empty());
        2 * under.clone().filter(|cell| is_of_kind(cell)).count() > under.count()
    }

    /// How many of the line's cells are a word above values, or a date above numbers.
    fn names(&self, place: usize, scratch: &Scratch) -> usize {
        let is_name = |(column, cell): &(usize, &&str)| {
            if Spelled::of(cell, scratch).is_some() {
                return self.heads(place, *column, |under| Numeral::of(under, scratch).is_some());
            }
            !is_missing(cell)
                && !is_value(cell, scratch)
                && self.heads(place, *column, |under| is_value(under, scratch))
        };
        self.lines[place].cells.iter().enumerate().filter(is_name).count()
    }

    fn is_plainly_header(&self, place: usize, scratch: &Scratch) -> bool {
        let line = &self.lines[place];
        let names = self.names(place, scratch);
        let degrees =
            line.cells.iter().filter_map(|cell| Axis::of(&[cell])).filter(|axis| axis.family == Family::Degrees);
        !line.has_values(scratch) && (2 * names > line.filled() || (names > 1 && degrees.count() > 1))
    }

    /// Whether the line has two fractions, or values wherever those below it have.
    fn is_data(&self, place: usize, scratch: &Scratch) -> bool {
        let is_year = |cell: &str| cell.parse().is_ok_and(|year: u16| (1800..2200).contains(&year));
        let values: Vec<_> = self.lines[place].cells.iter().filter(|cell| is_value(cell, scratch)).collect();
        let numerals = values.iter().filter_map(|cell| Numeral::of(cell, scratch));
        let fractions = numerals.filter(|numeral| [numeral.point, numeral.comma].contains(&Some(Size::Fraction)));
        let are_years = values.len() > 1 && values.iter().all(|cell| is_year(cell));
        fractions.count() > 1 || (!values.is_empty() && !are_years && self.names(place, scratch) == 0)
    }

    fn score(&self, layout: &Layout, scratch: &Scratch) -> (bool, usize) {
        let is_named = if layout.names.is_empty() {
            self.start(scratch).is_some_and(|place| !self.is_data(place, scratch))
        } else {
            self.width == layout.names.len()
        };
        (self.width > 1, 2 * self.agreeing + 3 * usize::from(is_named))
    }
}

pub(super) fn find(sample: &str, layout: &Layout) -> Result<Found, String> {
    let scratch = Scratch::default();
    let is_possible =
        |dialect: &Dialect| dialect.delimiter == layout.dialect.delimiter || sample.contains(dialect.delimiter);
    let readings = layout.dialects().filter(is_possible).map(|dialect| Reading::new(sample, dialect, &scratch));
    let best = readings.enumerate().max_by_key(|(place, reading)| {
        let is_default = reading.dialect.delimiter == layout.dialect.delimiter;
        (reading.score(layout, &scratch), reading.width == 1 && is_default, std::cmp::Reverse(*place))
    });
    let no_header = "it has no header row: name its columns with --header, as in --header name,lat,lon";
    let (_, best) = best.ok_or(no_header)?;
    if !layout.names.is_empty() {
        return Ok((Table::of_names(&layout.names, best.dialect), 0));
    }
    let place = best.start(&scratch).ok_or(no_header)?;
    let line = &best.lines[place];
    if best.is_data(place, &scratch) {
        let above = place.checked_sub(1).map(|above| &best.lines[above]).filter(|above| above.cells.len() > 1);
        return Err(match above {
            Some(above) => format!(
                "the header {} has {} cells, but the rows have {}: name the columns with --header, and add --skip-lines",
                quoted(above.text),
                above.cells.len(),
                line.cells.len()
            ),
            None => format!("{no_header}. Its first row is {}", quoted(line.text)),
        });
    }
    let has_values_between_blanks =
        |line: &Line<'_>| line.text.split_whitespace().filter(|word| is_value(word, &scratch)).count() > 1;
    if layout.finds_delimiter
        && best.width == 1
        && line.text.contains(' ')
        && best.lines[place + 1..].iter().any(|line| has_values_between_blanks(line) && !line.has_values(&scratch))
    {
        return Err(format!(
            "no tab, ';', '|' or ',' separates the cells of {}: give a --delimiter",
            quoted(line.text)
        ));
    }
    Ok((Table::of_row(line.text, best.dialect), line.next))
}
