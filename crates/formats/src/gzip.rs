//! Gzip on all cores. Each block is a member of its own, and readers join the members.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::thread::{self, JoinHandle};

use geoingest_core::SinkError;
use libdeflater::{CompressionLvl, Compressor};

const BLOCK_BYTES: usize = 1 << 20;
const MOST_THREADS: usize = 32;

/// Only a flush writes the last block.
pub(crate) struct GzipWriter<W> {
    out: W,
    level: CompressionLvl,
    block: Vec<u8>,
    members: VecDeque<JoinHandle<io::Result<Vec<u8>>>>,
    threads: usize,
    has_started: bool,
}

impl<W: Write> GzipWriter<W> {
    pub fn new(out: W, level: u8) -> Result<Self, SinkError> {
        let level = CompressionLvl::new(level.into()).map_err(|_| "the gzip level must be from 1 to 9")?;
        let threads = thread::available_parallelism().map_or(1, NonZeroUsize::get).min(MOST_THREADS);
        Ok(Self { out, level, block: Vec::new(), members: VecDeque::new(), threads, has_started: false })
    }

    fn close_block(&mut self) {
        let (block, level) = (std::mem::replace(&mut self.block, Vec::with_capacity(BLOCK_BYTES)), self.level);
        self.has_started = true;
        self.members.push_back(thread::spawn(move || {
            let mut compressor = Compressor::new(level);
            let mut member = vec![0; compressor.gzip_compress_bound(block.len())];
            let length = compressor.gzip_compress(&block, &mut member).map_err(io::Error::other)?;
            member.truncate(length);
            Ok(member)
        }));
    }

    fn write_all_but(&mut self, left: usize) -> io::Result<()> {
        for member in self.members.drain(..self.members.len().saturating_sub(left)) {
            self.out.write_all(&member.join().map_err(|_| io::Error::other("compression did not finish"))??)?;
        }
        Ok(())
    }
}

impl<W: Write> Write for GzipWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.block.len() == BLOCK_BYTES {
            self.close_block();
            self.write_all_but(self.threads)?;
        }
        let count = bytes.len().min(BLOCK_BYTES - self.block.len());
        self.block.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        // A file with no member is not gzip.
        if !self.block.is_empty() || !self.has_started {
            self.close_block();
        }
        self.write_all_but(0)?;
        self.out.flush()
    }
}
