//! Looking at only the first records of each input.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use geoingest_core::ReadError;

use super::{Findings, Job};

#[derive(Clone, Debug)]
pub struct Sample {
    size: u64,
    /// How many records the next job may look at.
    room: Arc<AtomicU64>,
}

impl Sample {
    pub fn new(size: u64) -> Self {
        Self { size, room: Arc::default() }
    }

    pub(super) fn room(&self) -> u64 {
        self.room.load(Ordering::Relaxed)
    }

    /// Runs one input's jobs in turn, until the sample is full.
    pub fn of(
        &self,
        mut jobs: impl Iterator<Item = Result<Job, ReadError>>,
    ) -> impl Iterator<Item = Result<Findings, ReadError>> {
        self.room.store(self.size, Ordering::Relaxed);
        std::iter::from_fn(move || {
            let found = (self.room() > 0).then(|| jobs.next())??.and_then(|job| job());
            Some(found.inspect(|found| self.room.store(self.room().saturating_sub(found.records), Ordering::Relaxed)))
        })
    }
}
