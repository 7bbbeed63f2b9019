//! Pieces that must wait for something later in their input.

use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom, Write};

use tempfile::SpooledTempFile;

use crate::format::Piece;

/// A queue whose bytes go to a temporary file once they are many.
pub(crate) struct Spool {
    file: SpooledTempFile,
    /// Without their bytes, each with its length.
    pieces: VecDeque<(Piece, usize)>,
    bytes_read: u64,
}

impl Default for Spool {
    fn default() -> Self {
        Self { file: SpooledTempFile::new(2 << 20), pieces: VecDeque::new(), bytes_read: 0 }
    }
}

impl Spool {
    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn push(&mut self, mut piece: Piece) -> io::Result<()> {
        let bytes = std::mem::take(&mut piece.bytes);
        self.file.seek(SeekFrom::End(0))?;
        self.pieces.push_back((piece, bytes.len()));
        self.file.write_all(&bytes)
    }

    pub fn pop(&mut self) -> io::Result<Option<Piece>> {
        let Some((mut piece, length)) = self.pieces.pop_front() else { return Ok(None) };
        piece.bytes = vec![0; length];
        self.file.seek(SeekFrom::Start(self.bytes_read))?;
        self.file.read_exact(&mut piece.bytes)?;
        self.bytes_read += length as u64;
        Ok(Some(piece))
    }
}
