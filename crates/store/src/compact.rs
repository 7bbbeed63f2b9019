//! What a compaction is asked to do, and what it did.

use std::time::Duration;

#[derive(Clone, Debug)]
pub struct CompactOptions {
    /// Replaces the type's partition scheme.
    pub partition_scheme: Option<String>,
    /// Replaces the type's target file size, in bytes.
    pub target_file_size: Option<u64>,
    /// How long a file must have been out of use before it is removed. A query or a writer that stalls for longer fails.
    pub safe_age: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compacted {
    /// The files that held the type's features.
    pub files_before: u64,
    pub files_after: u64,
    /// The files that were deleted from disk.
    pub files_removed: u64,
}
