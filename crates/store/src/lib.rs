//! What a store must do, whatever it is built on.
//!
//! A [`DataStore`] holds feature types with their features and [`Receipt`]s. All writing goes through a
//! [`FeatureWriter`], which is one transaction on one type. [`suite`] defines the behaviour, and every store passes it.
//!
//! A store reads by scanning, and may skip what a [`Narrowing`] allows. The rest of a [`Query`] is done here: filtering,
//! choosing attributes, the `sort` and the limit.
//! Likewise a writer only finds, replaces and deletes rows, and the rules for changing features are in `edit`.

mod compact;
mod edit;
mod error;
mod extra;
mod growing_file;
mod query;
mod receipt;
mod sort;
mod statistics;
#[cfg(feature = "suite")]
pub mod suite;
mod system;

use std::sync::Arc;

pub use compact::{CompactOptions, Compacted};
pub use edit::{KeyValue, MergeOptions, Merged, Merger, RowKey, assign, matching, with_ids};
pub use error::StoreError;
pub use extra::Extra;
use geoingest_core::{Attribute, FeatureBatch, FeatureSink, FeatureType, Refusal};
pub use geoingest_filter::{Authorisations, Key, Outline, Summary};
pub use growing_file::GrowingFile;
pub use query::{Narrowing, Plan, Query, QueryError};
pub use receipt::Receipt;
pub use sort::{SortedPiece, Sorter};
pub use statistics::{Extent, Statistics};
pub use system::{cores, lock, sync_folder};

/// Opening a store changes nothing: one that does not exist yet has no types, and the first commit makes it.
pub trait DataStore: Send + Sync {
    /// The store as messages name it. It holds no secret.
    fn location(&self) -> &str;

    /// Whether a commit takes milliseconds and leaves nothing to tidy, so that a lone load need not wait for others.
    fn commits_cheaply(&self) -> bool {
        true
    }

    /// Says that many small commits will follow, for as long as the result is held. A store may then keep what makes
    /// them cheap.
    fn keep_open(&self) -> Result<Box<dyn Send + Sync>, StoreError> {
        Ok(Box::new(()))
    }

    /// In alphabetical order.
    fn type_names(&self) -> Result<Vec<String>, StoreError>;

    fn feature_type(&self, type_name: &str) -> Result<Option<Arc<FeatureType>>, StoreError>;

    /// The type, which has to exist.
    fn stored_type(&self, type_name: &str) -> Result<Arc<FeatureType>, StoreError> {
        let missing = || StoreError::NoSuchType { store: self.location().into(), type_name: type_name.into() };
        self.feature_type(type_name)?.ok_or_else(missing)
    }

    /// At least the features and attributes that are needed, as one commit left them. Narrowing keeps their order.
    fn scan(&self, type_name: &str, narrowing: &Narrowing) -> Result<Scan, StoreError>;

    /// Exactly what is asked for. No store overrides this, so all give the same answers.
    fn query(&self, type_name: &str, query: &Query) -> Result<Scan, StoreError> {
        let feature_type = self.stored_type(type_name)?;
        let plan = query.plan(&feature_type)?;
        let narrowing = plan.narrowing();
        let scan = self.scan(type_name, &narrowing)?;
        // The type may have changed since the query was checked against it.
        if narrowing.needed_of(&scan.feature_type).1 != narrowing.needed_of(&feature_type).1 {
            return Err(StoreError::Overtaken { store: self.location().into() });
        }
        Ok(plan.answer(scan, self.location()))
    }

    /// The type's receipts, oldest first.
    fn history(&self, type_name: &str) -> Result<Vec<Receipt>, StoreError>;

    /// Starts a transaction on the type with the name of `feature_type`. If the store lacks it, the transaction creates
    /// it; otherwise the stored type stands, and the caller compares the two.
    ///
    /// A store that takes one writer at a time waits for its turn here, and calls `on_wait` once if it has to.
    fn writer(&self, feature_type: &Arc<FeatureType>, on_wait: &dyn Fn())
    -> Result<Box<dyn FeatureWriter>, StoreError>;

    /// The type keeps its features and receipts. It fails if the new name is taken.
    fn rename_type(&self, type_name: &str, new_name: &str) -> Result<(), StoreError>;

    /// Removes a type with its features and receipts, durably.
    fn remove_type(&self, type_name: &str) -> Result<(), StoreError>;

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
/// Appending never looks a feature up, so ids need not be unique. Looking up sees what the transaction has written.
pub trait FeatureWriter: FeatureSink + Send {
    /// The type as this transaction stores it, which is the type that its encoder takes.
    fn feature_type(&self) -> &Arc<FeatureType>;

    /// The type's committed receipts for files of this base name, oldest first.
    fn receipts(&mut self, file_name: &str) -> Result<Vec<Receipt>, StoreError>;

    /// Changes the type. `target` has the same name, and the same attributes in the same places, each perhaps renamed
    /// or [widened](geoingest_core::AttributeType::widens_to). Any that follow are null in the stored features.
    /// Encoders and row keys from before are void.
    fn alter(&mut self, target: &Arc<FeatureType>) -> Result<(), StoreError>;

    /// In order, at least the features that have one of these values in the attribute, or with none as their id.
    fn locate(&mut self, attribute: Option<usize>, keys: &[KeyValue<'_>]) -> Result<Vec<RowKey>, StoreError>;

    /// In order, at least the features that meet the outline.
    fn candidates(&mut self, outline: &Outline) -> Result<Vec<RowKey>, StoreError>;

    /// The first of these features, and as many of the next as suit one batch. Rows and attributes are in order.
    fn fetch(&mut self, rows: &[RowKey], attributes: &[usize]) -> Result<FeatureBatch, StoreError>;

    /// Puts each feature of the batch in the place of one of these. Where it is refused, the stored one stays.
    fn replace(&mut self, rows: &[RowKey], batch: &FeatureBatch) -> Result<Vec<Refusal>, StoreError>;

    fn delete(&mut self, rows: &[RowKey]) -> Result<(), StoreError>;

    /// Deletes every feature, and returns how many there were.
    fn clear(&mut self) -> Result<u64, StoreError> {
        let rows = self.candidates(&Outline::EVERYTHING)?;
        self.delete(&rows).map(|()| rows.len() as u64)
    }

    /// Makes the features, the type and these receipts durable, all together or not at all.
    ///
    /// A store that takes many writers at once fails with [`StoreError::Overtaken`] if another has meanwhile committed
    /// a receipt with the same file name as one of these, or created or altered the type. So it does if both have
    /// changed features that they looked up, or rewritten the same files. Another's appends count as coming afterwards.
    fn commit(self: Box<Self>, receipts: &[Receipt]) -> Result<(), StoreError>;
}

/// Whether the attribute asks for an index. GeoMesa also takes the name of a kind of index.
pub fn wants_index(attribute: &Attribute) -> bool {
    attribute
        .options
        .get("index")
        .is_some_and(|index| !["false", "none"].iter().any(|off| index.eq_ignore_ascii_case(off)))
}

/// Features that are still to be read.
pub struct Scan {
    pub feature_type: Arc<FeatureType>,
    /// In order. Taking the next part is sequential, so the work is left to the part, which may run on any thread.
    pub parts: Box<dyn Iterator<Item = Result<ScanPart, StoreError>> + Send>,
}

/// Reads a batch of a few megabytes at most, unless one feature is larger.
pub type ScanPart = Box<dyn FnOnce() -> Result<FeatureBatch, StoreError> + Send>;
