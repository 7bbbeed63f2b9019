//! A fault and its place.

use std::fmt;

use crate::Origin;

/// What is wrong with a document. It displays as `file:line:column: message`.
#[derive(Clone, Debug)]
pub struct Error {
    /// Absent when there is no text to point at, as for a file that cannot be opened.
    pub origin: Option<Origin>,
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(origin) = &self.origin {
            write!(formatter, "{origin}: ")?;
        }
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
