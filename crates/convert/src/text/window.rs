//! The part of a text input that has been read but not yet handed on.

use std::io::{self, Read};
use std::sync::Arc;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use geoingest_core::{ReadError, limits};

use super::{count_line_breaks, is_transcoded};
use crate::format::{Piece, Section};
use crate::{Input, Stopped};

pub(crate) struct Window {
    input: Box<dyn Read + Send>,
    /// UTF-8, unless the input's own was faulty.
    pub bytes: Vec<u8>,
    /// The line on which `bytes` starts.
    pub line: u64,
    /// Whether nothing follows `bytes`.
    pub at_end: bool,
    pub chunk_bytes: usize,
    pub live: bool,
    pub transcoded: bool,
    /// The last line, if the input was stopped in the middle of it.
    unfinished: Vec<u8>,
}

impl Window {
    pub fn open(Input { mut bytes, options, .. }: Input) -> Result<Self, ReadError> {
        let mut start = Vec::new();
        bytes.by_ref().take(3).read_to_end(&mut start)?;
        let encoding = Encoding::for_bom(&start).map(|(encoding, _)| encoding).or(options.encoding);
        let encoding = encoding.filter(|encoding| is_transcoded(encoding));
        // UTF-8 passes through unchecked, so that a record that does not decode can be rejected with its own bytes.
        let input = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .utf8_passthru(true)
            .strip_bom(true)
            // The buffer is only for transcoding, and clearing a large one would be much of the cost of a tiny input.
            .build_with_buffer(
                io::Cursor::new(start).chain(bytes),
                vec![0; if encoding.is_some() { 8 << 10 } else { 4 }],
            )?;
        Ok(Self {
            input: Box::new(input),
            bytes: Vec::new(),
            line: 1,
            at_end: false,
            chunk_bytes: options.chunk_bytes,
            live: options.live,
            transcoded: encoding.is_some(),
            unfinished: Vec::new(),
        })
    }

    /// Reads more, because `bytes` holds no whole record. It doubles at least, so that scanning again stays linear.
    pub fn grow(&mut self) -> Result<(), ReadError> {
        // Room for the line break, and for what shows that the next record has begun.
        const LARGEST: usize = limits::RECORD_BYTES + 16;
        let held = self.bytes.len();
        if held >= LARGEST {
            return Err(ReadError::record_too_large(self.line));
        }
        let wanted = self.chunk_bytes.max(held).min(LARGEST - held);
        match self.read(wanted) {
            Err(error) if Stopped::caused(&error) => {
                let whole_lines = memchr::memrchr2(b'\n', b'\r', &self.bytes).map_or(0, |at| at + 1);
                self.unfinished = self.bytes.split_off(whole_lines);
                self.at_end = true;
            }
            at_end => self.at_end = at_end?,
        }
        Ok(())
    }

    /// Returns whether the input has ended.
    fn read(&mut self, wanted: usize) -> io::Result<bool> {
        if self.live && self.bytes.len() < self.chunk_bytes {
            let mut arrived = vec![0; 64 << 10];
            let count = self.input.read(&mut arrived)?;
            self.bytes.extend_from_slice(&arrived[..count]);
            return Ok(count == 0);
        }
        self.bytes.reserve_exact(wanted);
        Ok(self.input.by_ref().take(wanted as u64).read_to_end(&mut self.bytes)? < wanted)
    }

    /// What is left once every record has been taken. Half a record could pass for a whole one, so it is rejected.
    pub fn last_piece(&mut self) -> Option<Piece> {
        self.bytes = std::mem::take(&mut self.unfinished);
        let length = self.bytes.trim_ascii_end().len();
        let piece = (length > 0).then(|| Piece { unfinished: true, ..self.take(length, None) });
        self.bytes.clear();
        piece
    }

    /// Hands on the first `length` bytes, which are whole records.
    pub fn take(&mut self, length: usize, header: Option<Arc<str>>) -> Piece {
        let rest = self.bytes.split_off(length);
        let bytes = std::mem::replace(&mut self.bytes, rest);
        let breaks = count_line_breaks(&bytes);
        let section = Section { span: 0..length, line: self.line, header, transcoded: self.transcoded };
        self.line += breaks;
        Piece {
            bytes,
            sections: vec![section],
            records: usize::try_from(breaks).unwrap_or_default() + 1,
            unfinished: false,
        }
    }
}
