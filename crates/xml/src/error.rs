//! Why text is not XML.

use std::fmt::Display;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum XmlError {
    /// It spoils the record that holds it.
    #[error("{0}")]
    Malformed(String),
    /// A stated limit was passed, which ends the input.
    #[error("{0}")]
    Limit(String),
}

#[cold]
pub(crate) fn malformed(reason: impl Display) -> XmlError {
    XmlError::Malformed(reason.to_string())
}

/// Shows no more than the broken markup, since what follows may belong to another record.
#[cold]
pub(crate) fn broken_at(rest: &str, what: &str) -> XmlError {
    let end = rest.bytes().skip(1).position(|byte| byte == b'<').map_or(rest.len(), |at| at + 1);
    malformed(format_args!("{what} at {}", geoingest_core::text::quoted(rest[..end].trim_ascii_end())))
}
