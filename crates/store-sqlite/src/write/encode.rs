//! Turning a batch into cells and index entries, on any thread.

use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::Array;
use geoingest_core::{
    BatchEncoder, Bounds, Column, Encoded, FeatureBatch, Geometry, Payload, Refusal, RowError, Scratch, SinkError,
    Value, date, json,
};
use uuid::Uuid;

use super::cells::Cells;
use super::summary::Summary;
use crate::blob;
use crate::layer::{Extra, Layer};
use crate::rtree::{Entry, Rect};

/// SQLite's limit is a thousand million, and its record header takes a little of that.
const LARGEST_ROW_BYTES: usize = 999_000_000;
/// The years 0 to 9999, which are all that a DATETIME can spell.
const FOUR_DIGIT_YEARS: std::ops::Range<i64> = -62_167_219_200_000..253_402_300_800_000;

/// Rows that are ready to bind. Each is the id, the attributes, and then the other extras that this batch needs.
pub(super) struct Rows {
    pub cells: Cells,
    pub later_extras: Vec<Extra>,
    /// One for each row.
    pub entries: Vec<Entry>,
    summary: Summary,
    /// The rows of the batch that are not among these, in order.
    left_out: Vec<usize>,
}

impl Rows {
    /// Where each of these rows was in the batch.
    pub(super) fn batch_rows(&self) -> impl Iterator<Item = usize> {
        (0..).filter(|row| self.left_out.binary_search(row).is_err())
    }

    /// Takes the places among these rows that the table refused, in order. Returns the summary of the other rows, and
    /// the refusals by their rows in the batch.
    pub(super) fn without(&self, refused: Vec<(usize, RowError)>) -> (Summary, Vec<Refusal>) {
        if refused.is_empty() {
            return (self.summary, Vec::new());
        }
        let (mut refused, mut refusals, mut summary) = (refused.into_iter().peekable(), Vec::new(), self.summary);
        let stored = self.entries.iter().zip(self.batch_rows()).enumerate().filter_map(|(place, (entry, row))| {
            let Some((_, error)) = refused.next_if(|(refused, _)| *refused == place) else { return entry.bounds() };
            refusals.push(Refusal { row, error });
            None
        });
        summary.extent = stored.reduce(Bounds::union);
        (summary, refusals)
    }
}

/// What sets a column apart from others of its attribute's type. Only other programs declare the narrow ones.
#[derive(Clone, Copy)]
enum Form {
    Plain,
    MainGeometry,
    NarrowInteger { bits: u32 },
    DateWithoutTime,
}

pub(super) struct Encoder {
    layer: Layer,
    forms: Vec<Form>,
    /// The size of the last batch's cells, by which the next is reserved.
    last_bytes: AtomicUsize,
}

impl Encoder {
    pub(super) fn new(layer: &Layer) -> Self {
        let forms = layer.columns.iter().enumerate().map(|(index, column)| match &*column.sql_type {
            _ if layer.feature_type.default_geometry() == Some(index) => Form::MainGeometry,
            "TINYINT" => Form::NarrowInteger { bits: 8 },
            "SMALLINT" => Form::NarrowInteger { bits: 16 },
            "DATE" => Form::DateWithoutTime,
            _ => Form::Plain,
        });
        Self { forms: forms.collect(), layer: layer.clone(), last_bytes: AtomicUsize::new(0) }
    }

    /// Writes a row's attributes, and returns the summary of its main geometry.
    #[inline]
    fn write_attributes(
        &self,
        columns: &[Column<'_>],
        row: usize,
        scratch: &Scratch,
        cells: &mut Cells,
        exact_values: &mut Vec<u8>,
    ) -> Result<Summary, RowError> {
        let mut summary = Summary::default();
        for (index, (column, form)) in columns.iter().zip(&self.forms).enumerate() {
            let refuse = |reason| Err(RowError::in_field(&self.layer.feature_type.attributes()[index].name, reason));
            let mut set_aside = |value| {
                exact_values.push(if exact_values.is_empty() { b'{' } else { b',' });
                json::write_string(&self.layer.columns[index].name, exact_values);
                exact_values.push(b':');
                json::write_value(value, exact_values);
            };
            let mut real = |number: f64| {
                // SQLite itself turns NaN into null.
                if number.is_nan() {
                    set_aside(Value::Double(number));
                }
                number
            };
            match (column.value(row, scratch), *form) {
                (Value::Null, _) => cells.null(),
                (Value::String(text), _) => cells.text(text.as_bytes()),
                (Value::Integer(number), Form::NarrowInteger { bits }) if !matches!(number >> (bits - 1), -1 | 0) => {
                    return refuse(format!("{number} does not fit the layer's column of {bits} bits"));
                }
                (Value::Integer(number), _) => cells.integer(number.into()),
                (Value::Long(number), _) => cells.integer(number),
                (Value::Boolean(truth), _) => cells.integer(truth.into()),
                (Value::Float(number), _) => cells.real(real(number.into())),
                (Value::Double(number), _) => cells.real(real(number)),
                (Value::Date(millis), Form::DateWithoutTime) if millis % date::MILLIS_PER_DAY != 0 => {
                    return refuse(format!("{} has a time, and the layer's column holds only days", date::iso(millis)));
                }
                (Value::Date(millis), form) => match date::iso_bytes(millis) {
                    Some(text) if matches!(form, Form::DateWithoutTime) => cells.text(&text[.."yyyy-MM-dd".len()]),
                    Some(text) => cells.text(&text),
                    None => {
                        set_aside(Value::Date(millis));
                        cells.null();
                    }
                },
                (Value::Uuid(bytes), _) => {
                    cells.text(Uuid::from_bytes(bytes).hyphenated().encode_lower(&mut [0; 36]).as_bytes());
                }
                (Value::Bytes(bytes), _) => cells.blob_with(|out| out.extend_from_slice(bytes)),
                (Value::Geometry(geometry), Form::MainGeometry) => summary = self.write_geometry(geometry, cells),
                (Value::Geometry(geometry), _) => cells.blob_with(|out| out.extend_from_slice(geometry.wkb())),
                (collection, _) => {
                    cells.text_with(|out| json::write_value(collection, out));
                }
            }
        }
        Ok(summary)
    }

    #[inline]
    fn write_geometry(&self, geometry: Geometry<'_>, cells: &mut Cells) -> Summary {
        let summary = Summary::of(geometry);
        cells.blob_with(|out| blob::write(geometry, summary.extent, self.layer.srs_id, out));
        summary
    }
}

impl BatchEncoder for Encoder {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        let columns = batch.columns();
        let needed = [
            (Extra::Visibility, batch.labels().null_count() < batch.len()),
            (Extra::UserData, batch.user_data().null_count() < batch.len()),
            (Extra::ExactValues, columns.iter().any(has_values_to_set_aside)),
        ];
        let mut rows = Rows {
            cells: Cells::with_capacity(self.last_bytes.load(Ordering::Relaxed) / 8 * 9),
            later_extras: needed.into_iter().filter_map(|(extra, is_needed)| is_needed.then_some(extra)).collect(),
            entries: Vec::with_capacity(batch.len()),
            summary: Summary::default(),
            left_out: Vec::new(),
        };
        let (mut scratch, mut exact_values, mut refusals) = (Scratch::default(), Vec::new(), Vec::new());
        for row in 0..batch.len() {
            let (start, cells) = (rows.cells.len(), &mut rows.cells);
            scratch.reset();
            exact_values.clear();
            cells.text(batch.ids().value(row).as_bytes());
            let mut outcome = self.write_attributes(&columns, row, &scratch, cells, &mut exact_values);
            for extra in &rows.later_extras {
                match extra {
                    Extra::Visibility if batch.labels().is_valid(row) => cells.text(batch.labels().value(row).as_ref()),
                    Extra::UserData if batch.user_data().is_valid(row) => {
                        cells.text(batch.user_data().value(row).as_ref());
                    }
                    Extra::ExactValues if !exact_values.is_empty() => {
                        exact_values.push(b'}');
                        cells.text(&exact_values);
                    }
                    _ => cells.null(),
                }
            }
            if cells.len() - start > LARGEST_ROW_BYTES {
                outcome = Err(RowError::new("the feature is larger than the gigabyte that a SQLite row can hold"));
            }
            match outcome {
                Ok(summary) => {
                    rows.entries.push(Entry::new(summary.extent.map_or(Rect::NONE, Rect::around)));
                    rows.summary.add(summary);
                }
                Err(error) => {
                    cells.truncate(start);
                    rows.left_out.push(row);
                    refusals.push(Refusal { row, error });
                }
            }
        }
        self.last_bytes.store(rows.cells.len(), Ordering::Relaxed);
        Ok(Encoded { payload: Payload::new(rows), refusals, dropped_measures: 0 })
    }
}

fn has_values_to_set_aside(column: &Column<'_>) -> bool {
    match column {
        Column::Float(numbers) => numbers.values().iter().any(|number| number.is_nan()),
        Column::Double(numbers) => numbers.values().iter().any(|number| number.is_nan()),
        Column::Date(dates) => !dates.values().iter().all(|millis| FOUR_DIGIT_YEARS.contains(millis)),
        _ => false,
    }
}
