//! Settling an input's date order and decimal mark as it is cut.
//!
//! The first cell that can be read in only one way decides. Pieces go on at once unless an ambiguous cell comes before
//! that, and are then set aside until it comes. Most inputs are settled by their first row. After that, and while
//! dates need no order, a glance at a piece's bytes tells whether its rows need be looked at.

use std::sync::Arc;

use geoingest_core::{AttributeType, ReadError, ScalarType, Scratch, Value};

use super::cut::Cutter;
use super::table::Table;
use crate::format::Piece;
use crate::spool::Spool;
use crate::text::SectionText;
use crate::tolerant::date::Spelled;
use crate::tolerant::number::{Numeral, Size};
use crate::tolerant::{
    CellReader, Conventions, DecimalMark, Target, ambiguous_date, ambiguous_number, coordinate, is_missing,
};

pub(super) struct Settler {
    cutter: Cutter,
    table: Table,
    evidence: Evidence,
    /// A live input cannot wait, so its ambiguous cells are rejected.
    is_live: bool,
    held: Spool,
    header: Option<(Conventions, Arc<str>)>,
}

#[derive(Default)]
struct Evidence {
    settled: Conventions,
    /// The columns that may still tell, or be in doubt.
    dates: Vec<usize>,
    numbers: Vec<NumberColumn>,
    /// Why the input is refused if nothing settles its dates.
    date_doubt: Option<ReadError>,
}

struct NumberColumn {
    place: usize,
    is_coordinate: bool,
    /// For the first cell such as `1.234`, and the first such as `1,234`: why the input may be refused.
    doubts: [Option<ReadError>; 2],
}

impl Settler {
    pub fn new<'p>(
        cutter: Cutter,
        table: Table,
        readers: impl Iterator<Item = (usize, &'p CellReader)>,
        is_live: bool,
    ) -> Self {
        use ScalarType::{Date, Double, Float, Integer, Long};
        let mut evidence = Evidence::default();
        for (place, reader) in readers {
            let Conventions { date_order, decimal_mark } = reader.pinned;
            match reader.target {
                Target::Type(AttributeType::Scalar(Date)) | Target::FineTime
                    if date_order.is_none() && reader.dates.format.is_none() =>
                {
                    evidence.dates.push(place);
                }
                Target::Coordinate
                | Target::Decimal
                | Target::Type(AttributeType::Scalar(Integer | Long | Float | Double))
                    if decimal_mark.is_none() =>
                {
                    let is_coordinate = reader.target == Target::Coordinate;
                    evidence.numbers.push(NumberColumn { place, is_coordinate, doubts: [None, None] });
                }
                _ => {}
            }
        }
        Self { cutter, table, evidence, is_live, held: Spool::default(), header: None }
    }

    pub fn next_piece(&mut self) -> Result<Option<Piece>, ReadError> {
        let mut piece = self.held.pop()?;
        let mut withholds_mark = false;
        while piece.is_none() {
            let Some(next) = self.cutter.next_piece()? else {
                if let Some(doubt) = self.evidence.take_doubt() {
                    return Err(doubt);
                }
                piece = self.held.pop()?;
                break;
            };
            self.evidence.weigh(&next, &self.table)?;
            if self.is_live {
                withholds_mark = self.evidence.has_number_doubt();
                self.evidence.forget_doubts();
            }
            let must_wait = self.evidence.date_doubt.is_some() || self.evidence.has_number_doubt();
            if !must_wait && self.held.is_empty() {
                piece = Some(next);
            } else {
                self.held.push(next)?;
                piece = if must_wait { None } else { self.held.pop()? };
            }
        }
        let mut settled = self.evidence.settled;
        settled.decimal_mark.take_if(|_| withholds_mark);
        self.header.take_if(|(written, _)| *written != settled);
        let (_, header) = self.header.get_or_insert_with(|| (settled, self.table.header(settled)));
        if let Some(piece) = &mut piece {
            piece.sections[0].header = Some(Arc::clone(header));
        }
        Ok(piece)
    }
}

impl Evidence {
    /// Whether a cell waits for a mark, or would be thousands on the word of another column alone.
    fn has_number_doubt(&self) -> bool {
        self.numbers.iter().any(|column| match self.settled.decimal_mark {
            Some(mark) => column.doubts[1 - mark as usize].is_some(),
            None => column.doubts.iter().any(Option::is_some),
        })
    }

    /// Why the input is refused, once all of it is seen. With no mark, `1.234` is a fraction.
    fn take_doubt(&mut self) -> Option<ReadError> {
        let mark = self.settled.decimal_mark.unwrap_or(DecimalMark::Point);
        let number_doubt = self.numbers.iter_mut().find_map(|column| column.doubts[1 - mark as usize].take());
        self.date_doubt.take().or(number_doubt)
    }

    fn forget_doubts(&mut self) {
        self.date_doubt = None;
        for column in &mut self.numbers {
            column.doubts = [None, None];
        }
    }

    fn weigh(&mut self, piece: &Piece, table: &Table) -> Result<(), ReadError> {
        let weighs_dates = !self.dates.is_empty() && may_have_ordered_date(&piece.bytes);
        let weighs_numbers = !self.numbers.is_empty()
            && (self.has_number_doubt()
                || self.settled.decimal_mark.is_none_or(|mark| may_have_thousands(&piece.bytes, mark)));
        if !(weighs_dates || weighs_numbers) || piece.unfinished {
            return Ok(());
        }
        let usual_mark = DecimalMark::usual_with(table.dialect.delimiter);
        let decoded = SectionText::new(&piece.sections[0], &piece.bytes);
        let mut scratch = Scratch::default();
        table.each_row(&decoded, piece.sections[0].line, |row| {
            scratch.reset();
            let cell = |place| match table.value(&row, place, &decoded.text, &scratch) {
                Value::String(text) if row.fault.is_none() => Some(text.trim()).filter(|text| !is_missing(text)),
                _ => None,
            };
            let doubt = |place: usize, why| {
                ReadError::at_line(row.line, format_args!("column {:?}: {why}", table.names[place]))
            };

            for &place in self.dates.iter().filter(|_| weighs_dates) {
                let Some(text) = cell(place) else { continue };
                let Some(spelled) = Spelled::of(text, &scratch) else { continue };
                self.settled.date_order = self.settled.date_order.or(spelled.proves());
                if spelled.is_ambiguous() {
                    self.date_doubt.get_or_insert_with(|| doubt(place, ambiguous_date(text)));
                }
            }
            if self.settled.date_order.is_some() {
                (self.dates, self.date_doubt) = (Vec::new(), None);
            }

            let mut settles_all = false;
            self.numbers.retain_mut(|NumberColumn { place, is_coordinate, doubts }| {
                let Some(text) = cell(*place) else { return true };
                let Some(numeral) = Numeral::of(text, &scratch) else { return true };
                let is_degrees = || coordinate::is_degrees(coordinate::amount(text, numeral, &scratch));
                let proof = numeral.proves().or(numeral.doubt().filter(|_| *is_coordinate && is_degrees()));
                let Some(mark) = proof.filter(|mark| numeral.size(*mark) != Some(Size::Code)) else {
                    if let Some(mark) = numeral.doubt() {
                        doubts[mark as usize].get_or_insert_with(|| doubt(*place, ambiguous_number(text)));
                    }
                    return true;
                };
                let agrees = *self.settled.decimal_mark.get_or_insert(mark) == mark;
                settles_all |= agrees && usual_mark == Some(mark) && numeral.size(mark) == Some(Size::Fraction);
                !agrees
            });
            if settles_all {
                self.numbers.clear();
            }
            (weighs_dates && !self.dates.is_empty()) || (weighs_numbers && !self.numbers.is_empty())
        })
    }
}

/// Whether anything looks like the `/1/2024` or the `1. 2024` that ends a date with its day and month first.
#[expect(clippy::needless_bitwise_bool, reason = "with no branches, many bytes are compared at once")]
fn may_have_ordered_date(bytes: &[u8]) -> bool {
    bytes.windows(8).fold(false, |found, near| {
        let is_digit = |at: usize| near[at].wrapping_sub(b'0') < 10;
        let is_year = (near[4].wrapping_sub(b'1') < 2) & is_digit(5) & is_digit(6) & is_digit(7);
        let is_joint = near[3].wrapping_sub(b'-') < 3;
        let follows_joint = is_digit(2) & ((near[1] == near[3]) | ((near[0] == near[3]) & is_digit(1)));
        found | (is_year & ((is_joint & follows_joint) | ((near[2] == b'.') & (near[3] == b' '))))
    })
}

/// Whether anything looks like a group of thousands under this decimal mark.
fn may_have_thousands(bytes: &[u8], mark: DecimalMark) -> bool {
    let grouping = if mark == DecimalMark::Point { b',' } else { b'.' };
    memchr::memchr_iter(grouping, bytes)
        .any(|at| bytes[at + 1..].iter().take(4).take_while(|byte| byte.is_ascii_digit()).count() == 3)
}
