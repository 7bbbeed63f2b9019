//! The settings that the inputs of one run share.

use std::sync::Arc;

use geoingest_store::MergeOptions;

use crate::{Budget, Compatibility, Reader, RejectLog};

pub struct Job {
    pub reader: Reader,
    /// Applies to each input. With none, an input fails only if every record is rejected.
    pub budget: Option<Budget>,
    pub rejects: RejectLog,
    pub write: WriteOptions,
    /// How many threads convert.
    pub threads: usize,
    pub observer: Arc<dyn Observer>,
}

#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    /// Giving one says that new content at a known path is expected.
    pub mode: Option<WriteMode>,
    /// How a modify or a patch finds its features.
    pub merge: MergeOptions,
    pub compatibility: Compatibility,
    /// In ECQL, the features that [`put`](crate::put) deletes in one commit with all its inputs.
    pub replace_where: Option<String>,
    /// Load whatever the receipts say.
    pub force: bool,
    /// Do everything but commit.
    pub dry_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteMode {
    Append,
    /// Replace the feature with the same key, or insert one.
    Modify,
    /// Set the input's columns on the feature with the same key.
    Patch,
}

impl WriteOptions {
    /// Whether loading a file again could double its features.
    pub(crate) fn only_appends(&self) -> bool {
        matches!(self.mode, None | Some(WriteMode::Append)) && self.replace_where.is_none()
    }
}

/// Hears of progress, from any thread.
pub trait Observer: Send + Sync {
    fn bytes_read(&self, _count: u64) {}
    fn features_written(&self, _count: u64) {}
    fn waiting_for(&self, _store: &str) {}
    /// Something for the summary. An input that is opened again says it again.
    fn remark(&self, _text: String) {}
}

impl Observer for () {}
