//! What a writer is asked for, and what it has to tell.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use crate::PlainAvro;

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
    pub plain_avro: PlainAvro,
    pub remarks: Remarks,
}

/// What the user must be told of a file: the names that were changed, and what was left out. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Remarks(Arc<Mutex<Noted>>);

#[derive(Debug, Default)]
struct Noted {
    remarks: BTreeSet<String>,
    counts: BTreeMap<&'static str, u64>,
}

impl Remarks {
    #[cold]
    pub fn add(&self, remark: &str) {
        let remarks = &mut self.0.lock().unwrap_or_else(PoisonError::into_inner).remarks;
        if !remarks.contains(remark) {
            remarks.insert(remark.into());
        }
    }

    /// Adds to a count, which is told unless it stays at zero.
    pub(crate) fn count(&self, what: &'static str, more: u64) {
        if more > 0 {
            *self.0.lock().unwrap_or_else(PoisonError::into_inner).counts.entry(what).or_default() += more;
        }
    }

    pub fn take(&self) -> BTreeSet<String> {
        let Noted { remarks, counts } = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        remarks.into_iter().chain(counts.iter().map(|(what, count)| format!("{what}: {count}"))).collect()
    }
}
