//! The proof that a file was loaded, which is committed with its features.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Stores keep this as JSON, so a field may be added (with a default) but never changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    /// The file's base name, by which receipts are looked up.
    pub file_name: String,
    /// Its absolute path.
    pub path: String,
    /// Where it had been moved from there to be read, if it had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read_at: Option<String>,
    pub bytes: u64,
    /// BLAKE3 of the file as it lay on disk, in hex.
    pub content_hash: String,
    /// The context variables that the converter reads, with the values that they had.
    pub variables: BTreeMap<String, String>,
    /// The converter's name. A replay has none.
    pub converter: Option<String>,
    /// BLAKE3 of the converter's definition, in hex.
    pub converter_hash: Option<String>,
    /// Milliseconds since 1970.
    pub loaded_at: i64,
    pub written: u64,
    pub rejected: u64,
    /// For an endless input, such as a partition of a topic, where reading goes on. A receipt that has this takes the
    /// place of the earlier ones with its file name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<i64>,
    /// For a request with an idempotency key, what it was answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply: Option<String>,
}

impl Receipt {
    /// No file has this name. A receipt with it records when features were deleted, and nothing else.
    pub const DELETION: &str = "";
    /// Nor does any start like this. The rest of the name is a request's idempotency key.
    pub const KEY_PREFIX: &str = "key/";
}
