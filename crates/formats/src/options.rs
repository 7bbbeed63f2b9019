//! What a writer is asked for, and what it has to tell.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Absent for the format's default. Every format has `none`.
    pub codec: Option<String>,
    /// A level from 1 to 9.
    pub gzip: Option<u8>,
    /// Leaves text that a spreadsheet could run as it is.
    pub verbatim: bool,
    /// Leaves out the header row of delimited text.
    pub no_header: bool,
    /// Leaves out the id column of delimited text.
    pub no_ids: bool,
    /// Attributes, by the [hint](crate::HINTS) that names them.
    pub hints: BTreeMap<String, String>,
    pub remarks: Remarks,
}

/// What the user must be told of a file: the names that were changed, and what was left out. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Remarks(Arc<Mutex<BTreeSet<String>>>);

impl Remarks {
    #[cold]
    pub fn add(&self, remark: &str) {
        let mut remarks = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !remarks.contains(remark) {
            remarks.insert(remark.into());
        }
    }

    pub fn take(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
