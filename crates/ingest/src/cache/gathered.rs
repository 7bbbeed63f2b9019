//! Many small batches written as a few large ones, since a store pays for each column of each batch.

use std::sync::Arc;

use geoingest_core::{BatchEncoder, FeatureBatch, FeatureSink, Payload, Refusal, SinkError};

use crate::IngestError;
use crate::intake::Unencoded;
use crate::pump::{append_exactly, append_whole};

const BATCH_ROWS: usize = 4096;

/// A sink that takes every row on trust. If the store later refuses one, the write fails, and has to be done again
/// without gathering.
#[derive(Default)]
pub(super) struct Gathered {
    batches: Vec<FeatureBatch>,
    rows: usize,
}

impl Gathered {
    pub fn is_full(&self) -> bool {
        self.rows >= BATCH_ROWS
    }

    pub fn empty_into(&mut self, sink: &mut dyn FeatureSink) -> Result<(), IngestError> {
        let Some(batch) = FeatureBatch::joined(&std::mem::take(self).batches) else { return Ok(()) };
        append_whole(sink.encoder().encode(&batch).map_err(IngestError::from_sink)?, &batch, sink).map(drop)
    }

    /// Fails if a geometry would lose its M, too.
    pub fn empty_exactly_into(&mut self, sink: &mut dyn FeatureSink) -> Result<(), IngestError> {
        FeatureBatch::joined(&std::mem::take(self).batches).map_or(Ok(()), |batch| append_exactly(&batch, sink))
    }
}

impl FeatureSink for Gathered {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        Arc::new(Unencoded)
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        let batch: FeatureBatch = payload.open()?;
        self.rows += batch.len();
        self.batches.push(batch);
        Ok(Vec::new())
    }
}
