//! Rows as SQLite stores them: a header with the kind and length of each cell, and then the cells.

use rusqlite::types::ValueRef;

use super::{damaged, varint};
use crate::fault::Fault;

/// Small enough to stay in the processor's cache, beside the batch that it becomes.
const FULL_BYTES: usize = 1 << 20;

/// What a column does to the cells that a record holds for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::read) enum Storage {
    AsWritten,
    /// Whole numbers are stored as integers, which are shorter.
    Real,
    /// The record holds a null, since the tree has the key.
    Key,
}

impl Storage {
    /// By SQLite's rules of affinity.
    pub(super) fn of_declared(sql_type: &str) -> Self {
        let sql_type = sql_type.to_ascii_uppercase();
        let has = |words: &[&str]| words.iter().any(|word| sql_type.contains(word));
        let is_real = has(&["REAL", "FLOA", "DOUB"]) && !has(&["INT", "CHAR", "CLOB", "TEXT", "BLOB"]);
        if is_real { Self::Real } else { Self::AsWritten }
    }
}

/// Enough rows for a batch.
pub(in crate::read) struct Records {
    bytes: Vec<u8>,
    /// Each row's key, and where it ends.
    rows: Vec<(i64, usize)>,
    /// What a row takes in a batch even if all its cells are null.
    least_row_bytes: usize,
}

impl Records {
    pub fn new(columns: usize) -> Self {
        Self { bytes: Vec::with_capacity(FULL_BYTES), rows: Vec::new(), least_row_bytes: 32 + 8 * columns }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.bytes.len() + self.rows.len() * self.least_row_bytes >= FULL_BYTES
    }

    #[inline]
    pub(super) fn extend(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    pub(super) fn end_row(&mut self, key: i64) {
        self.rows.push((key, self.bytes.len()));
    }

    /// Gives `visit` the cells of each row, one for each of the table's `columns`.
    #[inline]
    pub fn each(
        &self,
        columns: &[Storage],
        mut visit: impl FnMut(&[ValueRef<'_>]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (mut cells, mut start) = (vec![ValueRef::Null; columns.len()], 0);
        for &(key, end) in &self.rows {
            split(&self.bytes[start..end], key, columns, &mut cells).ok_or_else(damaged)?;
            visit(&cells)?;
            start = end;
        }
        Ok(())
    }
}

#[inline]
#[expect(clippy::cast_precision_loss, reason = "SQLite does the same")]
fn split<'a>(record: &'a [u8], key: i64, columns: &[Storage], cells: &mut [ValueRef<'a>]) -> Option<()> {
    let mut rest = record;
    let (header, mut body) = record.split_at_checked(varint(&mut rest)?.try_into().ok()?)?;
    let mut kinds = header.get(record.len() - rest.len()..)?;
    for (cell, storage) in cells.iter_mut().zip(columns) {
        // A row lacks the columns that were added after it was written.
        let kind = if kinds.is_empty() { 0 } else { usize::try_from(varint(&mut kinds)?).ok()? };
        *cell = match kind {
            12.. if kind % 2 == 1 => ValueRef::Text(body.split_off(..(kind - 12) / 2)?),
            12.. => ValueRef::Blob(body.split_off(..(kind - 12) / 2)?),
            7 => {
                let number = f64::from_be_bytes(*body.split_off(..8)?.first_chunk()?);
                if number.is_nan() { ValueRef::Null } else { ValueRef::Real(number) }
            }
            0 if *storage == Storage::Key => ValueRef::Integer(key),
            0 => ValueRef::Null,
            10 | 11 => return None,
            _ => match integer(kind, &mut body)? {
                number if *storage == Storage::Real => ValueRef::Real(number as f64),
                number => ValueRef::Integer(number),
            },
        };
    }
    (!kinds.is_empty() || body.is_empty()).then_some(())
}

/// Kinds 8 and 9 are the numbers 0 and 1. The others give a length.
#[inline]
fn integer(kind: usize, body: &mut &[u8]) -> Option<i64> {
    let bytes = body.split_off(..[0, 1, 2, 3, 4, 6, 8, 0, 0, 0][kind])?;
    let Some((first, rest)) = bytes.split_first() else { return Some(i64::from(kind == 9)) };
    Some(rest.iter().fold(i64::from(first.cast_signed()), |number, &byte| number << 8 | i64::from(byte)))
}
