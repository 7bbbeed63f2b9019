//! Knowing a header when it comes again, as it does in files that were joined.

use geoingest_core::Scratch;

use super::dialect::Dialect;
use super::split::Cell;
use super::table::cells_of;
use crate::names::loosely;

#[derive(PartialEq, Eq)]
pub(super) enum Repeat {
    Same,
    /// The same names in another order.
    Reordered,
}

pub(super) struct Repeats<'h> {
    header: &'h str,
    dialect: Dialect,
    names: Vec<String>,
    /// Whether any name has each [`sketch`].
    sketches: [bool; 256],
}

impl<'h> Repeats<'h> {
    pub fn of(header: &'h str, dialect: Dialect) -> Self {
        let mut sketches = [false; 256];
        for name in cells_of(header, dialect, &Scratch::default()) {
            sketches[sketch(name.trim_start_matches('#').as_bytes())] = true;
        }
        Self { header, dialect, names: loose_names(header, dialect), sketches }
    }

    /// `cells` are those of the `row`, up to its last filled one, and are spans of `text`.
    #[inline]
    pub fn find(&self, row: &str, cells: &[Cell], text: &str) -> Option<Repeat> {
        let row = row.strip_prefix('\u{feff}').unwrap_or(row);
        if row == self.header {
            return Some(Repeat::Same);
        }
        // The first cell may have a byte order mark. By itself, one word is too little to go by.
        let [_, others @ ..] = cells else { return None };
        let may_be_name = |cell: &Cell| self.sketches[sketch(&text.as_bytes()[cell.span.clone()])];
        let is_likely = cells.len() == self.names.len() && !others.is_empty() && others.iter().all(may_be_name);
        if is_likely { self.compare(row) } else { None }
    }

    #[cold]
    fn compare(&self, row: &str) -> Option<Repeat> {
        let mut found = loose_names(row, self.dialect);
        if found == self.names {
            return Some(Repeat::Same);
        }
        let mut names: Vec<_> = self.names.iter().collect();
        names.sort();
        found.sort();
        found.iter().eq(names).then_some(Repeat::Reordered)
    }
}

/// A hash of a name's two ends in any case, which rules out nearly every row at its second cell.
#[inline]
fn sketch(name: &[u8]) -> usize {
    let name = name.trim_ascii();
    let lower = |byte: Option<&u8>| usize::from(byte.map_or(0, u8::to_ascii_lowercase));
    (31 * lower(name.first()) + lower(name.last())) % 256
}

fn loose_names(row: &str, dialect: Dialect) -> Vec<String> {
    let scratch = Scratch::default();
    let cells = cells_of(row, dialect, &scratch);
    let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
    cells[..filled].iter().map(|cell| loosely(cell.trim_start_matches('#'))).collect()
}
