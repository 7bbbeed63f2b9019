//! Many small batches written as a few large ones, since a store pays for each column of each batch.

use std::sync::Arc;

use geoingest_core::{BatchEncoder, FeatureBatch, FeatureSink, Payload, Refusal, SinkError};

use crate::IngestError;
use crate::intake::{Intake, Unencoded};
use crate::pump::append_exactly;
use crate::shared::Shared;

const BATCH_ROWS: usize = 4096;

/// A sink that takes every row on trust, in order. If there later turns out to be anything to report of one, the write
/// fails, and has to be done again without gathering.
#[derive(Default)]
pub(super) struct Gathered {
    batches: Vec<FeatureBatch>,
    rows: usize,
    /// These follow the batches.
    shared: Option<(Arc<FeatureBatch>, Arc<Intake>, Vec<usize>)>,
}

impl Gathered {
    pub fn is_full(&self) -> bool {
        self.rows >= BATCH_ROWS
    }

    pub fn add_shared(&mut self, Shared { batch, rows, .. }: &Shared, intake: Arc<Intake>) -> Result<(), IngestError> {
        if self.shared.as_ref().is_some_and(|(other, ..)| !Arc::ptr_eq(other, batch)) {
            self.take_shared()?;
        }
        self.shared.get_or_insert_with(|| (Arc::clone(batch), intake, Vec::new())).2.extend(rows.clone());
        Ok(())
    }

    fn take_shared(&mut self) -> Result<(), IngestError> {
        let Some((batch, intake, rows)) = self.shared.take() else { return Ok(()) };
        intake.append_exactly(FeatureBatch::clone(&batch).select(&rows), self)
    }

    pub fn empty_into(&mut self, sink: &mut dyn FeatureSink) -> Result<(), IngestError> {
        self.take_shared()?;
        FeatureBatch::joined(&std::mem::take(self).batches).map_or(Ok(()), |batch| append_exactly(&batch, sink))
    }
}

impl FeatureSink for Gathered {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        Arc::new(Unencoded)
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        self.take_shared()?;
        let batch: FeatureBatch = payload.open()?;
        self.rows += batch.len();
        self.batches.push(batch);
        Ok(Vec::new())
    }
}
