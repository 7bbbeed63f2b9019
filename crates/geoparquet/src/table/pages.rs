//! A file whose page headers are looked at before the library is, since it allocates whatever they claim.

use std::fs::File;
use std::io::{BufRead, BufReader};

use bytes::Bytes;
use geoingest_core::limits;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

use super::depth::varint;
use crate::reader::SharedFile;

#[derive(Clone)]
pub(super) struct CheckedFile(SharedFile);

impl CheckedFile {
    pub fn new(file: File) -> std::io::Result<Self> {
        SharedFile::new(file).map(Self)
    }
}

impl Length for CheckedFile {
    fn len(&self) -> u64 {
        self.0.len()
    }
}

impl ChunkReader for CheckedFile {
    type T = BufReader<SharedFile>;

    fn get_read(&self, position: u64) -> Result<Self::T> {
        let mut bytes = self.0.get_read(position)?;
        // The only other thing that is read this way is the length of the footer, in the last eight bytes.
        if self.len().saturating_sub(position) > 8 && is_too_large(bytes.fill_buf()?) == Some(true) {
            let limit = limits::PARQUET_PAGE_BYTES >> 20;
            return Err(ParquetError::General(format!(
                "a page claims more than it holds, or the limit of {limit} MiB"
            )));
        }
        Ok(bytes)
    }

    fn get_bytes(&self, position: u64, length: usize) -> Result<Bytes> {
        self.0.get_bytes(position, length)
    }
}

/// A header is Thrift: the page's kind, its two sizes and perhaps a checksum, and then a struct that starts with its
/// count of values.
fn is_too_large(mut header: &[u8]) -> Option<bool> {
    const DICTIONARY: u64 = 2;
    let (kind, size) = (next_field(&mut header)?, next_field(&mut header)?);
    if size > limits::PARQUET_PAGE_BYTES || kind != DICTIONARY {
        return Some(size > limits::PARQUET_PAGE_BYTES);
    }
    while next_field(&mut header).is_some() {}
    Some(next_field(&mut header.get(1..)?)? > size.max(1))
}

/// The next field, if it is an integer that follows on from the last.
fn next_field(header: &mut &[u8]) -> Option<u64> {
    *header = header.strip_prefix(&[0x15])?;
    Some(varint(header)? >> 1)
}
