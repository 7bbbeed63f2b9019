//! The writer's side of the pipeline: batches are encoded in parallel, and appended in order.

use std::any::Any;
use std::sync::Arc;

use crate::{FeatureBatch, Refusal};

/// A fault that ends a write. A row that cannot be written is a [`Refusal`] instead.
pub type SinkError = Box<dyn std::error::Error + Send + Sync>;

/// Somewhere that features of one type go: a store's transaction or a file.
pub trait FeatureSink {
    /// Does all the work that needs no order, so that the thread which appends has little left.
    fn encoder(&self) -> Arc<dyn BatchEncoder>;

    /// Takes what this sink's encoder made, in input order, and returns any further rows that it refuses.
    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError>;
}

pub trait BatchEncoder: Send + Sync {
    /// The batch has the sink's attributes in the sink's order. It may be empty.
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError>;
}

pub struct Encoded {
    /// Every row but the refused ones.
    pub payload: Payload,
    pub refusals: Vec<Refusal>,
    /// How many geometries lost their M, because the format has none.
    pub dropped_measures: u64,
}

/// Encoded rows, in a form that only their sink knows.
pub struct Payload(Box<dyn Any + Send>);

impl Payload {
    pub fn new(rows: impl Any + Send) -> Self {
        Self(Box::new(rows))
    }

    pub fn open<T: Any>(self) -> Result<T, SinkError> {
        self.0.downcast().map(|rows| *rows).map_err(|_| "rows were encoded for another writer".into())
    }
}
