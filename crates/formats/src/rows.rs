//! Encoding a batch row by row, for a format that may refuse some.

use geoingest_core::{Column, FeatureBatch, Refusal, RowError, Scratch, Value};

use crate::stream;

pub(crate) struct Row<'a> {
    pub index: usize,
    batch: &'a FeatureBatch,
    columns: &'a [Column<'a>],
    scratch: &'a Scratch,
}

impl<'a> Row<'a> {
    #[inline]
    pub fn id(&self) -> &'a str {
        self.batch.ids().value(self.index)
    }

    #[inline]
    pub fn value(&self, column: usize) -> Value<'a> {
        self.columns[column].value(self.index, self.scratch)
    }

    /// Null if there is no such column.
    #[inline]
    pub fn value_of(&self, column: Option<usize>) -> Value<'a> {
        column.map_or(Value::Null, |column| self.value(column))
    }

    #[cold]
    pub fn fault(&self, column: usize, reason: impl Into<String>) -> RowError {
        RowError::in_field(&self.batch.feature_type().attributes()[column].name, reason)
    }
}

/// The bytes that `write` makes of each row, less those of the rows that it refuses.
#[inline]
pub(crate) fn encode(
    batch: &FeatureBatch,
    mut write: impl FnMut(&Row<'_>, &mut Vec<u8>) -> Result<(), RowError>,
) -> (Vec<u8>, Vec<Refusal>) {
    let (columns, mut scratch) = (batch.columns(), Scratch::default());
    let (mut out, mut refusals) = (Vec::new(), Vec::new());
    for index in 0..batch.len() {
        stream::reserve_for_rest(&mut out, index, batch.len());
        scratch.reset();
        let start = out.len();
        if let Err(error) = write(&Row { index, batch, columns: &columns, scratch: &scratch }, &mut out) {
            out.truncate(start);
            refusals.push(Refusal { row: index, error });
        }
    }
    (out, refusals)
}
