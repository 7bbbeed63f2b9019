//! The writer of every format whose file is a start, the bytes of each batch, and an end.

use std::io::Write;
use std::sync::Arc;

use geoingest_core::{BatchEncoder, FeatureSink, Payload, Refusal, SinkError};

use crate::{FileWriter, Opened, Output};

#[derive(Default)]
pub(crate) struct Frame {
    pub start: Vec<u8>,
    /// Goes between batches that are not empty.
    pub separator: &'static [u8],
    pub end: &'static [u8],
}

/// The encoder's payloads are `Vec<u8>`. Nothing is written until there is a feature or the file is finished, so an
/// export that fails early leaves a pipe empty.
#[expect(clippy::unnecessary_wraps, reason = "it is the last step of each format's `open`")]
pub(crate) fn open(out: Output, frame: Frame, encoder: impl BatchEncoder + 'static) -> Opened {
    Ok(Box::new(StreamWriter { out, frame, encoder: Arc::new(encoder), has_started: false }))
}

/// Makes room for a batch's rows once enough are written to guess their size.
#[inline]
pub(crate) fn reserve_for_rest(out: &mut Vec<u8>, rows_written: usize, rows: usize) {
    const SAMPLE_ROWS: usize = 32;
    const MOST_BYTES: usize = 16 << 20;
    if rows_written == SAMPLE_ROWS {
        out.reserve((out.len() / SAMPLE_ROWS * (rows + rows / 8)).min(MOST_BYTES));
    }
}

struct StreamWriter {
    out: Output,
    frame: Frame,
    encoder: Arc<dyn BatchEncoder>,
    has_started: bool,
}

impl FeatureSink for StreamWriter {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        Arc::clone(&self.encoder)
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        let bytes: Vec<u8> = payload.open()?;
        if !bytes.is_empty() {
            self.out.write_all(if self.has_started { self.frame.separator } else { &self.frame.start })?;
            self.has_started = true;
            self.out.write_all(&bytes)?;
        }
        Ok(Vec::new())
    }
}

impl FileWriter for StreamWriter {
    fn finish(mut self: Box<Self>) -> Result<(), SinkError> {
        if !self.has_started {
            self.out.write_all(&self.frame.start)?;
        }
        self.out.write_all(self.frame.end)?;
        Ok(self.out.flush()?)
    }
}
