//! The work on a batch that needs no order: making its columns and finding its partitions.

use std::sync::Arc;

use arrow_array::RecordBatch;
use geoingest_core::{BatchEncoder, Encoded, FeatureBatch, Payload, SinkError};
use geoingest_geoparquet::{Layout, Rows};

use crate::fault::{self, fail};
use crate::scheme::{Placement, Scheme};

pub(crate) struct Encoder {
    pub layout: Arc<Layout>,
    pub scheme: Scheme,
}

pub(crate) struct PlacedRows {
    pub columns: RecordBatch,
    /// `None` if the type has no partitions.
    pub placement: Option<Placement>,
}

impl Encoder {
    /// For features that the table already holds, of which none may be refused.
    pub fn encode_stored(&self, batch: &FeatureBatch) -> fault::Result<PlacedRows> {
        let output = self.encode(batch).or_else(fail)?;
        match output.refusals.first() {
            Some(refusal) => fail(format_args!("a stored feature cannot be written again: {}", refusal.error)),
            None => output.payload.open().or_else(fail),
        }
    }
}

impl BatchEncoder for Encoder {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        let Rows { columns, refusals, dropped_measures } = self.layout.rows(batch)?;
        let mut placement = self.scheme.is_partitioned().then(|| self.scheme.place(batch));
        if let Some(placement) = placement.as_mut().filter(|_| !refusals.is_empty()) {
            let mut refused = refusals.iter().map(|refusal| refusal.row).peekable();
            let mut rows = 0..;
            placement.of_row.retain(|_| rows.next().and_then(|row| refused.next_if_eq(&row)).is_none());
        }
        Ok(Encoded { payload: Payload::new(PlacedRows { columns, placement }), refusals, dropped_measures })
    }
}
