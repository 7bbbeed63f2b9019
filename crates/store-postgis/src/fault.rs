//! What went wrong, before the store's name is put to it.

use std::error::Error;
use std::{fmt, io, iter};

use geoingest_store::StoreError;
use tokio_postgres::error::SqlState;

#[derive(Debug)]
pub(crate) enum Fault {
    /// The server cannot be reached, or the connection was lost.
    Unavailable(String),
    Overtaken,
    /// The server answered with an error.
    Refused(SqlState, String),
    Other(String),
}

impl Fault {
    pub(crate) fn in_store(self, location: &str) -> StoreError {
        let (store, reason) = (location.into(), self.to_string());
        match self {
            Self::Unavailable(_) => StoreError::Unavailable { store, reason },
            Self::Overtaken => StoreError::Overtaken { store },
            Self::Refused(..) | Self::Other(_) => StoreError::Failed { store, reason },
        }
    }

    pub(crate) fn is(&self, state: &SqlState) -> bool {
        matches!(self, Self::Refused(own, _) if own == state)
    }

    pub(crate) fn unreadable(what: &str, error: impl fmt::Display) -> Self {
        Self::Other(format!("{what} cannot be read: {error}"))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Overtaken => f.write_str("another writer came first"),
            Self::Unavailable(text) | Self::Refused(_, text) | Self::Other(text) => f.write_str(text),
        }
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        if let Some(answer) = error.as_db_error() {
            let (state, message) = (answer.code(), answer.message().to_owned());
            return match state.code() {
                // The server has ended one of two transactions that stood in each other's way.
                "40P01" | "40001" => Self::Overtaken,
                // It is starting, stopping, tired of waiting, or out of room or connections.
                "57P01" | "57P02" | "57P03" | "57P05" | "25P03" | "55P03" => Self::Unavailable(message),
                code if code.starts_with("08") || code.starts_with("53") => Self::Unavailable(message),
                "2BP01" | "0A000" if let Some(detail) = answer.detail() => {
                    Self::Refused(state.clone(), format!("{message}: {detail}"))
                }
                _ => Self::Refused(state.clone(), message),
            };
        }
        match error.source().and_then(|cause| cause.downcast_ref::<io::Error>()) {
            // That is how TLS reports a certificate that it does not accept.
            Some(cause) if cause.kind() != io::ErrorKind::InvalidData => Self::Unavailable(cause.to_string()),
            _ if error.is_closed() => Self::Unavailable("the connection was lost".into()),
            _ => {
                let causes = iter::successors(Some(&error as &dyn Error), |&own| own.source());
                Self::Other(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
            }
        }
    }
}
