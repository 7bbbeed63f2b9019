//! What a store must do, whatever it is built on.
//!
//! A [`DataStore`] holds feature types with their features and [`Receipt`]s. All writing goes through a
//! [`FeatureWriter`], which is one transaction on one type. [`suite`] defines the behaviour, and every store passes it.

mod compact;
mod error;
mod receipt;
#[cfg(feature = "suite")]
pub mod suite;

use std::sync::Arc;

pub use compact::{CompactOptions, Compacted};
pub use error::StoreError;
use geoingest_core::{FeatureBatch, FeatureSink, FeatureType};
pub use receipt::Receipt;

/// Opening a store changes nothing: one that does not exist yet has no types, and the first commit makes it.
pub trait DataStore: Send + Sync {
    /// The store as messages name it. It holds no secret.
    fn location(&self) -> &str;

    /// In alphabetical order.
    fn type_names(&self) -> Result<Vec<String>, StoreError>;

    fn feature_type(&self, type_name: &str) -> Result<Option<Arc<FeatureType>>, StoreError>;

    /// The features of a type, as one commit left them.
    fn query(&self, type_name: &str) -> Result<Scan, StoreError>;

    /// The type's receipts, oldest first.
    fn history(&self, type_name: &str) -> Result<Vec<Receipt>, StoreError>;

    /// Starts a transaction on the type with the name of `feature_type`. If the store lacks it, the transaction creates
    /// it; otherwise the stored type stands, and the caller compares the two.
    ///
    /// A store that takes one writer at a time waits for its turn here, and calls `on_wait` once if it has to.
    fn writer(&self, feature_type: &Arc<FeatureType>, on_wait: &dyn Fn())
    -> Result<Box<dyn FeatureWriter>, StoreError>;

    /// Rearranges how a type is kept, and frees what is no longer used. Its features and receipts do not change, and
    /// writers may go on meanwhile. It fails with [`StoreError::Overtaken`] if another has rewritten the same files.
    fn compact(&self, _type_name: &str, _options: &CompactOptions) -> Result<Compacted, StoreError> {
        let reason = "this kind of store needs no compacting; only the file store does".into();
        Err(StoreError::Failed { store: self.location().into(), reason })
    }
}

/// One transaction. Nothing that it does is visible before [`Self::commit`]. Dropped without one, or killed, it leaves
/// nothing: no features, no receipts, and no type that it would have created.
///
/// Appending never looks a feature up, so ids need not be unique.
pub trait FeatureWriter: FeatureSink + Send {
    /// The type as this transaction stores it, which is the type that its encoder takes.
    fn feature_type(&self) -> &Arc<FeatureType>;

    /// The type's committed receipts for files of this base name, oldest first.
    fn receipts(&mut self, file_name: &str) -> Result<Vec<Receipt>, StoreError>;

    /// Makes the features, the type and these receipts durable, all together or not at all.
    ///
    /// A store that takes many writers at once fails with [`StoreError::Overtaken`] if another has meanwhile committed
    /// a receipt with the same file name as one of these, or created the type differently.
    fn commit(self: Box<Self>, receipts: &[Receipt]) -> Result<(), StoreError>;
}

/// The result of a query.
pub struct Scan {
    pub feature_type: Arc<FeatureType>,
    /// In order. Taking the next part is sequential, so the work is left to the part, which may run on any thread.
    pub parts: Box<dyn Iterator<Item = Result<ScanPart, StoreError>> + Send>,
}

/// Reads a batch of a few megabytes at most, unless one feature is larger.
pub type ScanPart = Box<dyn FnOnce() -> Result<FeatureBatch, StoreError> + Send>;
