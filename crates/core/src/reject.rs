//! Records that did not become features, and why.

use std::sync::Arc;

use crate::ValueError;

/// Why one record cannot be stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowError {
    /// The field or attribute at fault, if it is one.
    pub field: Option<String>,
    pub reason: String,
}

impl RowError {
    #[cold]
    pub fn new(reason: impl Into<String>) -> Self {
        Self { field: None, reason: reason.into() }
    }

    #[cold]
    pub fn in_field(field: &str, reason: impl Into<String>) -> Self {
        Self { field: Some(field.into()), reason: reason.into() }
    }
}

impl From<ValueError> for String {
    fn from(error: ValueError) -> Self {
        error.to_string()
    }
}

impl std::fmt::Display for RowError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.field {
            Some(field) => write!(f, "field {field:?}: {}", self.reason),
            None => f.write_str(&self.reason),
        }
    }
}

/// A row of a batch that a store or a format cannot hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub row: usize,
    pub error: RowError,
}

/// A record as its input held it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    Text(String),
    /// A record of a binary format, or text that could not be decoded.
    Binary(Vec<u8>),
}

/// A record that was not stored, with all that is needed to convert it again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reject {
    /// The line on which it starts or, in a binary format, its number. Both count from 1.
    pub line: u64,
    pub error: RowError,
    pub record: Record,
    /// What the reader needs from outside the record: a header row, a JSON envelope, an Avro type.
    pub header: Option<Arc<str>>,
}
