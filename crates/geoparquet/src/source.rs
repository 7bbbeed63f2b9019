//! Where a reader's bytes come from: a file, or somewhere far enough away that each request counts.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

use crate::reader::SharedFile;

/// Room for most footers, and for the whole of a small file.
const TAIL_BYTES: u64 = 256 << 10;

/// Gives the bytes of each range of a file.
pub type Fetch = dyn Fn(&[Range<u64>]) -> io::Result<Vec<Bytes>> + Send + Sync;

#[derive(Clone)]
pub(crate) enum Source {
    Near(SharedFile),
    Far(FarFile),
}

#[derive(Clone)]
pub(crate) struct FarFile {
    fetch: Arc<Fetch>,
    length: u64,
    /// What has been fetched, by where it starts.
    pieces: Arc<[(u64, Bytes)]>,
}

impl FarFile {
    pub fn open(length: u64, fetch: Arc<Fetch>) -> io::Result<Self> {
        Self { fetch, length, pieces: Arc::default() }
            .holding(std::iter::once(length.saturating_sub(TAIL_BYTES)..length))
    }

    /// The same file, with these ranges at hand too.
    pub fn holding(&self, ranges: impl Iterator<Item = Range<u64>>) -> io::Result<Self> {
        let ranges: Vec<_> = ranges.filter(|range| !range.is_empty() && self.held(range).is_none()).collect();
        if ranges.iter().any(|range| range.end > self.length) {
            return Err(io::Error::other("the file is cut short"));
        }
        let fetched = ranges.iter().map(|range| range.start).zip((self.fetch)(&ranges)?);
        Ok(Self { pieces: self.pieces.iter().cloned().chain(fetched).collect(), ..self.clone() })
    }

    fn held(&self, range: &Range<u64>) -> Option<Bytes> {
        self.pieces.iter().find_map(|(start, bytes)| {
            let within = |position: u64| usize::try_from(position.checked_sub(*start)?).ok();
            let (from, to) = (within(range.start)?, within(range.end)?);
            (from <= to && to <= bytes.len()).then(|| bytes.slice(from..to))
        })
    }

    fn bytes(&self, range: Range<u64>) -> Result<Bytes> {
        let found = match self.held(&range) {
            None => self.holding(std::iter::once(range.clone()))?.held(&range),
            held => held,
        };
        found.ok_or_else(|| ParquetError::EOF("the file is cut short".into()))
    }
}

impl Length for Source {
    fn len(&self) -> u64 {
        match self {
            Self::Near(file) => file.len(),
            Self::Far(file) => file.length,
        }
    }
}

impl ChunkReader for Source {
    type T = Box<dyn Read>;

    fn get_read(&self, position: u64) -> Result<Self::T> {
        Ok(match self {
            Self::Near(file) => Box::new(file.get_read(position)?),
            Self::Far(file) => {
                let ends = file
                    .pieces
                    .iter()
                    .filter(|piece| piece.0 <= position)
                    .map(|(start, bytes)| start + bytes.len() as u64);
                let end = ends.max().filter(|end| *end > position).unwrap_or(file.length);
                Box::new(file.bytes(position..end)?.reader())
            }
        })
    }

    fn get_bytes(&self, position: u64, length: usize) -> Result<Bytes> {
        match self {
            Self::Near(file) => file.get_bytes(position, length),
            Self::Far(file) => file.bytes(position..position.saturating_add(length as u64)),
        }
    }
}
