//! Why a store could not do what was asked, sorted by what the caller does next.

/// Each message names the store and says what to try.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{store} has no type named {type_name:?}")]
    NoSuchType { store: String, type_name: String },
    /// Nothing was stored. Starting again sees what the other writer did.
    #[error("another writer changed {store} first")]
    Overtaken { store: String },
    #[error("{store}: {reason}")]
    Failed { store: String, reason: String },
}
