//! Settling an input's date order and decimal mark as it is cut.
//!
//! The first cell that can be read in only one way decides. Pieces go on at once unless an ambiguous cell comes before
//! that, and are then set aside until it comes. Most inputs are settled by their first row.

use std::sync::Arc;

use geoingest_core::{AttributeType, ReadError, ScalarType, Scratch, Value};

use super::cut::Cutter;
use super::table::Table;
use crate::format::Piece;
use crate::spool::Spool;
use crate::text::SectionText;
use crate::tolerant::date::Spelled;
use crate::tolerant::number::Numeral;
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
    /// The columns that may still tell, and for numbers whether they are coordinates.
    dates: Vec<usize>,
    numbers: Vec<(usize, bool)>,
    /// Why the input is refused if nothing settles its dates, and its numbers.
    date_doubt: Option<ReadError>,
    number_doubt: Option<ReadError>,
    /// Whether a cell such as `1.234` was seen, which is a fraction unless a decimal comma comes.
    has_weak_point: bool,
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
                Target::Type(AttributeType::Scalar(Date)) if date_order.is_none() && reader.dates.format.is_none() => {
                    evidence.dates.push(place);
                }
                Target::Coordinate | Target::Type(AttributeType::Scalar(Integer | Long | Float | Double))
                    if decimal_mark.is_none() =>
                {
                    evidence.numbers.push((place, reader.target == Target::Coordinate));
                }
                _ => {}
            }
        }
        Self { cutter, table, evidence, is_live, held: Spool::default(), header: None }
    }

    pub fn next_piece(&mut self) -> Result<Option<Piece>, ReadError> {
        let mut piece = self.held.pop()?;
        while piece.is_none() {
            let Some(next) = self.cutter.next_piece()? else {
                if let Some(doubt) = self.evidence.date_doubt.take().or(self.evidence.number_doubt.take()) {
                    return Err(doubt);
                }
                piece = self.held.pop()?;
                break;
            };
            self.evidence.weigh(&next, &self.table);
            let Evidence { date_doubt, number_doubt, has_weak_point, .. } = &mut self.evidence;
            if self.is_live {
                (*date_doubt, *number_doubt, *has_weak_point) = (None, None, false);
            }
            let must_wait = date_doubt.is_some() || number_doubt.is_some() || *has_weak_point;
            if !must_wait && self.held.is_empty() {
                piece = Some(next);
            } else {
                self.held.push(next)?;
                piece = if must_wait { None } else { self.held.pop()? };
            }
        }
        let settled = self.evidence.settled;
        self.header.take_if(|(written, _)| *written != settled);
        let (_, header) = self.header.get_or_insert_with(|| (settled, self.table.header(settled)));
        if let Some(piece) = &mut piece {
            piece.sections[0].header = Some(Arc::clone(header));
        }
        Ok(piece)
    }
}

impl Evidence {
    fn is_open(&self) -> bool {
        !self.dates.is_empty() || !self.numbers.is_empty()
    }

    fn weigh(&mut self, piece: &Piece, table: &Table) {
        if !self.is_open() || piece.unfinished {
            return;
        }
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

            self.dates.retain(|&place| {
                let Some(text) = cell(place) else { return true };
                let Some(spelled) = Spelled::of(text, &scratch) else { return true };
                self.settled.date_order = self.settled.date_order.or(spelled.proves());
                if spelled.is_ambiguous() {
                    self.date_doubt.get_or_insert_with(|| doubt(place, ambiguous_date(text)));
                }
                spelled.has_order || self.date_doubt.is_some()
            });
            if self.settled.date_order.is_some() {
                (self.dates, self.date_doubt) = (Vec::new(), None);
            }

            self.settled.decimal_mark =
                self.settled.decimal_mark.or(self.numbers.iter().find_map(|&(place, is_coordinate)| {
                    let text = cell(place)?;
                    let numeral = Numeral::of(text, &scratch)?;
                    match numeral.doubt() {
                        Some(mark)
                            if is_coordinate && coordinate::is_degrees(coordinate::amount(text, numeral, &scratch)) =>
                        {
                            return Some(mark);
                        }
                        Some(DecimalMark::Comma) => {
                            self.number_doubt.get_or_insert_with(|| doubt(place, ambiguous_number(text)));
                        }
                        Some(DecimalMark::Point) => self.has_weak_point = true,
                        None => {}
                    }
                    numeral.proves()
                }));
            if self.settled.decimal_mark.is_some() {
                (self.numbers, self.number_doubt, self.has_weak_point) = (Vec::new(), None, false);
            }
            self.is_open()
        });
    }
}
