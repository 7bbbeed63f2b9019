//! The reader's side of the pipeline: an input is cut into chunks in order, and the chunks are decoded in parallel.

use std::ops::Range;
use std::sync::Arc;

use crate::{FeatureBatch, Record, Reject, RowError, limits};

/// Cutting is the only sequential work, so an iterator does as little as it can. After an error it is not called again.
pub type Chunks = Box<dyn Iterator<Item = Result<Chunk, ReadError>> + Send>;

/// Whole records, and the work of decoding them.
pub type Chunk = Box<dyn FnOnce() -> Result<Decoded, ReadError> + Send>;

/// A fault that ends an input, because the next record cannot be found or a limit is passed.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Malformed(String),
}

impl ReadError {
    pub fn at_line(line: u64, reason: impl std::fmt::Display) -> Self {
        Self::Malformed(format!("line {line}: {reason}"))
    }

    pub fn record_too_large(line: u64) -> Self {
        Self::at_line(line, format_args!("the limit on record size is {} MiB", limits::RECORD_BYTES >> 20))
    }
}

/// What became of a chunk's records: each is a row of the batch or a reject.
#[derive(Clone, Debug)]
pub struct Decoded {
    pub batch: FeatureBatch,
    pub origins: Origins,
    pub rejects: Vec<Reject>,
    /// How many stored times had digits finer than a millisecond.
    pub truncated_times: u64,
    /// How many ids had to be random for want of a place or a time.
    pub random_ids: u64,
}

/// Where a record lies in its chunk.
#[derive(Clone, Debug)]
pub struct Place {
    pub line: u64,
    pub span: Range<usize>,
}

/// The source of each row of a batch, so that a row which a writer refuses can still be rejected whole.
#[derive(Clone, Debug, Default)]
pub struct Origins {
    pub bytes: Vec<u8>,
    pub binary: bool,
    /// One for each row.
    pub places: Vec<Place>,
    /// Each header, with the offset in `bytes` from which it applies, in order. An empty one stands for none.
    pub headers: Vec<(usize, Arc<str>)>,
    /// In place of `bytes`, for a format that keeps its records in columns. A place's span starts at its row.
    pub unspelled: Option<Arc<dyn Unspelled>>,
}

/// Records that are written out as text only if they are rejected.
pub trait Unspelled: Send + Sync {
    fn record(&self, row: usize) -> String;
    /// The memory that they take.
    fn size(&self) -> usize;
}

impl std::fmt::Debug for dyn Unspelled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} bytes of records", self.size())
    }
}

impl Origins {
    /// Follows [`FeatureBatch::select`].
    pub fn keep(&mut self, rows: &[usize]) {
        if rows.len() < self.places.len() {
            self.places = rows.iter().map(|&row| self.places[row].clone()).collect();
        }
    }

    /// The memory that the records take.
    pub fn size(&self) -> usize {
        self.unspelled.as_ref().map_or(self.bytes.len(), |records| records.size())
    }

    pub fn reject(&self, place: &Place, error: RowError) -> Reject {
        if let Some(records) = &self.unspelled {
            let record = Record::Text(records.record(place.span.start));
            return Reject { line: place.line, error, record, header: None };
        }
        let bytes = &self.bytes[place.span.clone()];
        let record = match str::from_utf8(bytes) {
            Ok(text) if !self.binary => Record::Text(text.into()),
            _ => Record::Binary(bytes.into()),
        };
        let earlier = self.headers.partition_point(|(from, _)| *from <= place.span.start);
        let header = self.headers[..earlier].last().map(|(_, header)| Arc::clone(header));
        let header = header.filter(|header| !header.is_empty());
        Reject { line: place.line, error, record, header }
    }
}
