//! Turning a batch into rows, on any thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::{Array, StringArray};
use geoingest_core::geometry::Dimensions;
use geoingest_core::{
    AttributeType, BatchEncoder, Column, Encoded, FeatureBatch, FeatureType, Payload, Refusal, RowError, ScalarType,
    Scratch, SinkError, Value,
};

use super::{cell, exact, geometry};
use crate::schema::indexes::TEXT;
use crate::schema::{Extra, Table};

/// The server can hold no more than a gigabyte in one piece.
const LARGEST_ROW_BYTES: usize = 1_000_000_000;
/// What a page leaves for a row's attributes, after its header, our own columns and the first geometry.
const ROOM_ON_PAGE: usize = 7_680;
/// A longer value can be moved off the page, and leaves no more than this.
const LARGEST_ON_PAGE: usize = 32;

pub(crate) struct Rows {
    pub bytes: Vec<u8>,
    /// For each row, where it was in the batch and where its bytes end.
    pub ends: Vec<(usize, usize)>,
    /// Whether any row has each [`Extra`].
    pub needs: [bool; 4],
    /// For each attribute, the different dimensions of its geometries.
    pub dimensions: Vec<Vec<Dimensions>>,
}

impl Rows {
    /// How many of the extras at the end are null in every row.
    pub(crate) fn unused_cells(&self) -> u16 {
        self.needs.iter().rev().map_while(|is_needed| (!is_needed).then_some(1)).sum()
    }

    /// The bytes with some more cells at the start of each row, from its place among these and its row in the batch,
    /// and without so many of the unused cells.
    pub(crate) fn after_numbers<const N: usize>(
        &self,
        left_out: u16,
        numbers: impl Fn(i64, usize) -> [Option<i64>; N],
    ) -> Vec<u8> {
        let (mut bytes, mut start) = (Vec::with_capacity(self.bytes.len() + 12 * N * self.ends.len()), 0);
        for (place, &(row, end)) in (0..).zip(&self.ends) {
            let count = u16::from_be_bytes([self.bytes[start], self.bytes[start + 1]]) - left_out;
            bytes.extend_from_slice(&(count + u16::try_from(N).unwrap_or_default()).to_be_bytes());
            for number in numbers(place, row) {
                cell::write(
                    number.map_or(Value::Null, Value::Long),
                    AttributeType::Scalar(ScalarType::Long),
                    &mut bytes,
                );
            }
            bytes.extend_from_slice(&self.bytes[start + 2..end - usize::from(left_out) * cell::NULL.len()]);
            start = end;
        }
        bytes
    }
}

/// Where an attribute's values go.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Home {
    Column,
    ColumnIfThereIsRoom,
    ExactValues,
}

pub(crate) struct Encoder {
    feature_type: Arc<FeatureType>,
    homes: Vec<Home>,
    is_wide: bool,
    cells: u16,
    /// The size of the last batch's rows, by which the next is reserved.
    last_row_bytes: AtomicUsize,
}

impl Encoder {
    pub(crate) fn new(table: &Table) -> Self {
        let home = |place: usize| match table.columns[place] {
            Some(_) if table.is_sure(place) => Home::Column,
            Some(_) => Home::ColumnIfThereIsRoom,
            None => Home::ExactValues,
        };
        let homes: Vec<_> = (0..table.columns.len()).map(home).collect();
        Self {
            feature_type: Arc::clone(&table.feature_type),
            is_wide: homes.iter().any(|home| *home != Home::Column),
            homes,
            cells: u16::try_from(table.held().count() + Extra::ALL.len()).unwrap_or(u16::MAX),
            last_row_bytes: AtomicUsize::new(0),
        }
    }

    pub(crate) fn rows(&self, batch: &FeatureBatch) -> (Rows, Vec<Refusal>) {
        let mut rows = Rows {
            bytes: Vec::with_capacity(self.last_row_bytes.load(Ordering::Relaxed).min(1024) * batch.len()),
            ends: Vec::with_capacity(batch.len()),
            needs: [true, batch.has_labels(), batch.has_user_data(), false],
            dimensions: vec![Vec::new(); self.homes.len()],
        };
        let (columns, mut scratch, mut aside, mut refusals) =
            (batch.columns(), Scratch::default(), Vec::new(), Vec::new());
        for row in 0..batch.len() {
            let start = rows.bytes.len();
            scratch.reset();
            aside.clear();
            rows.bytes.extend_from_slice(&self.cells.to_be_bytes());
            write_text(batch.ids(), row, exact::ID, &mut rows.bytes, &mut aside);
            let mut outcome = self.write_attributes(&columns, row, &scratch, &mut rows, &mut aside);
            write_text(batch.labels(), row, exact::LABEL, &mut rows.bytes, &mut aside);
            // User data is JSON, which escapes a NUL.
            cell::write(text(batch.user_data(), row), TEXT, &mut rows.bytes);
            if aside.is_empty() {
                rows.bytes.extend_from_slice(&cell::NULL);
            } else {
                aside.push(b'}');
                cell::write(Value::Bytes(&aside), TEXT, &mut rows.bytes);
                rows.needs[Extra::ExactValues as usize] = true;
            }
            if rows.bytes.len() - start > LARGEST_ROW_BYTES {
                outcome = Err(RowError::new("the feature is larger than the gigabyte that PostgreSQL can take"));
            }
            match outcome {
                Ok(()) => rows.ends.push((row, rows.bytes.len())),
                Err(error) => {
                    rows.bytes.truncate(start);
                    refusals.push(Refusal { row, error });
                }
            }
        }
        self.last_row_bytes.store(rows.bytes.len() / batch.len().max(1) + 8, Ordering::Relaxed);
        (rows, refusals)
    }

    #[inline]
    fn write_attributes(
        &self,
        columns: &[Column<'_>],
        row: usize,
        scratch: &Scratch,
        rows: &mut Rows,
        aside: &mut Vec<u8>,
    ) -> Result<(), RowError> {
        let mut on_page = 0;
        for (place, (column, attribute)) in columns.iter().zip(self.feature_type.attributes()).enumerate() {
            let (value, start) = (column.value(row, scratch), rows.bytes.len());
            if let Value::Geometry(shape) = value {
                if let Some(reason) = geometry::objection(shape) {
                    return Err(RowError::in_field(&attribute.name, reason));
                }
                if !rows.dimensions[place].contains(&shape.dimensions()) {
                    rows.dimensions[place].push(shape.dimensions());
                }
            }
            let mut is_exact = cell::write(value, attribute.kind, &mut rows.bytes);
            if self.is_wide {
                let length = rows.bytes.len() - start - cell::NULL.len();
                let end = if value.is_null() { on_page } else { end_on_page(on_page, attribute.kind, length) };
                let home = self.homes[place];
                if home == Home::Column || (home == Home::ColumnIfThereIsRoom && end <= ROOM_ON_PAGE) {
                    on_page = end;
                } else {
                    rows.bytes.truncate(start);
                    rows.bytes.extend((home != Home::ExactValues).then_some(cell::NULL).iter().flatten());
                    is_exact = value.is_null();
                }
            }
            if !is_exact {
                exact::write(&attribute.name, value, aside);
            }
        }
        Ok(())
    }
}

/// The furthest that a value of this length reaches on the page, after others that reach to `start`.
fn end_on_page(start: usize, kind: AttributeType, length: usize) -> usize {
    use ScalarType::{Bytes, String};
    match kind {
        AttributeType::Geometry(_) | AttributeType::List(_) => start + LARGEST_ON_PAGE,
        AttributeType::Scalar(String | Bytes) | AttributeType::Map(..) => start + (length + 1).min(LARGEST_ON_PAGE),
        AttributeType::Scalar(_) => start.next_multiple_of(length.min(8)) + length,
    }
}

#[inline]
fn text(column: &StringArray, row: usize) -> Value<'_> {
    if column.is_valid(row) { Value::String(column.value(row)) } else { Value::Null }
}

#[inline]
fn write_text(column: &StringArray, row: usize, key: &str, out: &mut Vec<u8>, aside: &mut Vec<u8>) {
    if !cell::write(text(column, row), TEXT, out) {
        exact::write(key, text(column, row), aside);
    }
}

impl BatchEncoder for Encoder {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        let (rows, refusals) = self.rows(batch);
        Ok(Encoded { payload: Payload::new(rows), refusals, dropped_measures: 0 })
    }
}
