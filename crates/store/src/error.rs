//! Why a store could not do what was asked, sorted by what the caller does next.

use crate::QueryError;

/// Each message names the store or the part of the query at fault, and says what to try.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{store} has no type named {type_name:?}")]
    NoSuchType { store: String, type_name: String },
    /// Nothing was stored. Starting again sees what the other writer did.
    #[error("another writer changed {store} first")]
    Overtaken { store: String },
    /// The store cannot be reached now, or the connection was lost. The same request may succeed later.
    #[error("{store}: {reason}")]
    Unavailable { store: String, reason: String },
    #[error(transparent)]
    Query(#[from] QueryError),
    #[error("{store}: {reason}")]
    Failed { store: String, reason: String },
}
