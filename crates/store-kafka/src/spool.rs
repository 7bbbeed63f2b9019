//! Blocks of messages, in memory while they are few and otherwise in a temporary file.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::Messages;

const MEMORY_BYTES: u64 = 32 << 20;

#[derive(Default)]
pub(crate) struct Spool {
    /// Each with its place among the bytes of all. A message's own place is counted from that.
    blocks: Vec<(Range<u64>, Block)>,
    /// Starts where the memory ends.
    file: Option<(File, u64)>,
}

enum Block {
    Held(Arc<Messages>),
    Filed { count: usize },
}

impl Spool {
    /// The place that the next block will have.
    pub fn end(&self) -> u64 {
        self.blocks.last().map_or(0, |(span, _)| span.end)
    }

    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    pub fn push(&mut self, messages: Arc<Messages>) -> io::Result<()> {
        let span = self.end()..self.end() + messages.size() as u64;
        if span.end > MEMORY_BYTES && self.file.is_none() {
            self.file = Some((tempfile::tempfile().map_err(explained)?, span.start));
        }
        match &mut self.file {
            _ if messages.is_empty() => {}
            Some((file, _)) => {
                file.write_all(&messages.bytes).map_err(explained)?;
                self.blocks.push((span, Block::Filed { count: messages.count }));
            }
            None => self.blocks.push((span, Block::Held(messages))),
        }
        Ok(())
    }

    /// The number of the block that holds this place.
    pub fn block_of(&self, place: u64) -> usize {
        self.blocks.partition_point(|(span, _)| span.end <= place)
    }

    pub fn span(&self, block: usize) -> Range<u64> {
        self.blocks[block].0.clone()
    }

    pub fn read(&self, block: usize) -> io::Result<Arc<Messages>> {
        match (&self.blocks[block], &self.file) {
            ((_, Block::Held(messages)), _) => Ok(Arc::clone(messages)),
            ((span, Block::Filed { count }), Some((file, start))) => {
                let mut bytes = vec![0; usize::try_from(span.end - span.start).map_err(io::Error::other)?];
                file.read_exact_at(&mut bytes, span.start - start).map_err(explained)?;
                Ok(Arc::new(Messages { bytes, count: *count }))
            }
            (_, None) => unreachable!("a block is filed only once there is a file"),
        }
    }
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to map_err")]
fn explained(cause: io::Error) -> io::Error {
    io::Error::other(format!("cannot keep messages in a temporary file: {cause}; set TMPDIR to a folder that has room"))
}
