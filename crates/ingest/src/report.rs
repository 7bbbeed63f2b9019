//! What became of each input.

use std::ops::AddAssign;

use geoingest_store::Receipt;

use crate::IngestError;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub written: u64,
    pub rejected: u64,
    /// Of the records written to a store, those that became new features.
    pub inserted: u64,
    /// Those that replaced or patched a feature.
    pub updated: u64,
    /// Those that changed nothing, because their features were newer.
    pub outdated: u64,
    /// The stored features that made way for the input.
    pub deleted: u64,
    /// Sound features that a query left out. They are not among those [read](Self::read).
    pub filtered: u64,
    /// Times that had digits finer than a millisecond.
    pub truncated_times: u64,
    /// Ids that `uuidZ3` had to make at random.
    pub random_ids: u64,
    /// Geometries whose M the format could not hold.
    pub dropped_measures: u64,
}

impl Counts {
    pub fn read(self) -> u64 {
        self.written + self.rejected
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.written += other.written;
        self.rejected += other.rejected;
        self.inserted += other.inserted;
        self.updated += other.updated;
        self.outdated += other.outdated;
        self.deleted += other.deleted;
        self.filtered += other.filtered;
        self.truncated_times += other.truncated_times;
        self.random_ids += other.random_ids;
        self.dropped_measures += other.dropped_measures;
    }
}

#[derive(Debug)]
pub enum Status {
    Stored,
    /// It was loaded before, as this receipt shows.
    Skipped(Box<Receipt>),
    /// Nothing of it was stored, unless it commits as it goes.
    Failed(IngestError),
}

#[derive(Debug)]
pub struct InputReport {
    pub input: String,
    /// The type that it was meant for, if it got that far.
    pub type_name: Option<String>,
    pub status: Status,
    pub counts: Counts,
}
