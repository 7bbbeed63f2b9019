//! The behaviour that every store has, as tests. A store's test file calls [`store_suite!`](crate::store_suite).
//!
//! The routines hold both for a store that takes one writer at a time and for one whose writers race to commit. They
//! expect load order within a commit, and none between commits. The helpers serve a store's own tests too.

#![expect(clippy::unwrap_used, clippy::panic, reason = "these are tests, which fail by panicking")]

pub mod changes;
pub mod model;
pub mod queries;
pub mod random;
pub mod round_trips;
pub mod transactions;

use std::path::Path;
use std::sync::Arc;

use geoingest_core::{
    BatchBuilder, FeatureBatch, FeatureType, Geometry, Refusal, Scratch, Value, user_data::VISIBILITY,
};

use crate::{DataStore, FeatureWriter, Query, Receipt};

/// Makes one test of each routine. The argument is a `Fn(&Path) -> Box<dyn DataStore>` that opens the store in a
/// folder, which is empty when the test starts. An attribute for every test, such as `#[ignore]`, may follow it.
///
/// Or a store declares what it cannot do, as `cannot: "reason" => routine routine; ...`, and passes all the rest.
#[macro_export]
macro_rules! store_suite {
    (@all $open:expr, $how:tt) => {
        $crate::store_suite!($open, $how round_trips:
            every_type_keeps_awkward_values
            geometries_keep_their_dimensions_and_emptiness
            distant_dates_are_kept_or_refused
            ids_labels_and_user_data_are_kept
            awkward_attribute_names_are_kept
            awkward_type_names_stay_apart
            a_type_may_lack_geometry_or_attributes
            the_widest_type_is_kept
            large_features_come_in_small_parts
            random_batches_come_back
        );
        $crate::store_suite!($open, $how queries:
            narrowing_never_changes_a_result
            a_query_filters_sorts_chooses_and_limits
        );
        $crate::store_suite!($open, $how changes:
            concurrent_modifies_lose_no_update
            a_modify_leaves_hidden_features_alone
            a_refused_record_leaves_the_one_before_it
            a_type_may_gain_its_first_geometry
            receipts_follow_a_renamed_type_and_go_with_a_removed_one
        );
        $crate::store_suite!($open, $how model: random_changes_agree_with_a_model);
        $crate::store_suite!($open, $how transactions:
            reading_a_missing_store_creates_nothing
            an_empty_commit_creates_the_type
            a_dropped_writer_leaves_nothing
            nothing_is_visible_before_the_commit
            a_scan_sees_one_commit
            receipts_are_found_by_type_and_file_name
            history_lists_receipts_oldest_first
            an_offset_takes_the_place_of_those_before_it
            of_writers_that_start_at_one_offset_only_one_commits
            the_stored_type_stands
            concurrent_writers_lose_nothing
            concurrent_loads_of_one_file_store_it_once
        );
    };
    ($open:expr $(, #[$attribute:meta])?) => {
        $crate::store_suite!(@all $open, [$(#[$attribute])?]);
    };
    ($open:expr, cannot: $($reason:literal => $($left_out:ident)+;)+) => {
        macro_rules! test_unless_declared {
            $($(($module:ident::$left_out) => {};)+)+
            ($module:ident::$routine:ident) => { $crate::store_suite!($open, [] $module::$routine); };
        }
        $crate::store_suite!(@all $open, {});
    };
    ($open:expr, {} $module:ident::$routine:ident) => {
        test_unless_declared!($module::$routine);
    };
    ($open:expr, $attributes:tt $module:ident: $($routine:ident)*) => {
        $($crate::store_suite!($open, $attributes $module::$routine);)*
    };
    ($open:expr, [$(#[$attribute:meta])?] $module:ident::$routine:ident) => {
        #[test]
        $(#[$attribute])?
        fn $routine() {
            $crate::suite::run($crate::suite::$module::$routine, &$open);
        }
    };
}

type Open = dyn Fn(&Path) -> Box<dyn DataStore> + Sync;

/// Where one routine's store lives.
pub struct Site<'a> {
    folder: &'a Path,
    open: &'a Open,
}

impl Site<'_> {
    /// Opens the store anew, as another process would.
    fn open(&self) -> Box<dyn DataStore> {
        (self.open)(self.folder)
    }
}

pub fn run(routine: fn(&Site<'_>), open: &Open) {
    let folder = tempfile::tempdir().unwrap();
    routine(&Site { folder: folder.path(), open });
}

pub fn feature_type(name: &str, spec: &str) -> Arc<FeatureType> {
    Arc::new(FeatureType::from_spec(name, spec).unwrap())
}

pub fn geometry<'a>(wkt: &'a str, scratch: &'a Scratch) -> Value<'a> {
    Value::Geometry(Geometry::from_wkt(wkt, scratch).unwrap())
}

/// The ids count from 0.
pub fn batch<'a>(
    feature_type: &Arc<FeatureType>,
    rows: impl IntoIterator<Item = impl AsRef<[Value<'a>]>>,
) -> FeatureBatch {
    let mut builder = BatchBuilder::new(Arc::clone(feature_type), 0);
    for (id, values) in rows.into_iter().enumerate() {
        builder.push(Some(&id.to_string()), values.as_ref(), &[]);
    }
    builder.finish()
}

/// Returns the rows that were refused, by the encoder or by the writer.
pub fn append(writer: &mut dyn FeatureWriter, batch: &FeatureBatch) -> Vec<Refusal> {
    let mut encoded = writer.encoder().encode(batch).unwrap();
    assert_eq!(encoded.dropped_measures, 0, "a store keeps M");
    encoded.refusals.extend(writer.append(encoded.payload).unwrap());
    encoded.refusals
}

/// A writer that has taken every row of these batches, and has not committed.
pub fn writer_of(store: &dyn DataStore, batches: &[FeatureBatch]) -> Box<dyn FeatureWriter> {
    let mut writer = store.writer(batches[0].feature_type(), &|| {}).unwrap();
    for batch in batches {
        assert_eq!(append(&mut *writer, batch), []);
    }
    writer
}

pub fn load(store: &dyn DataStore, batches: &[FeatureBatch]) {
    writer_of(store, batches).commit(&[]).unwrap();
}

pub fn read(store: &dyn DataStore, type_name: &str) -> Vec<FeatureBatch> {
    result(store, type_name, &Query::default())
}

/// Takes all the parts first and runs them backwards, since they may run in any order.
pub fn result(store: &dyn DataStore, type_name: &str, query: &Query) -> Vec<FeatureBatch> {
    let scan = store.query(type_name, query).unwrap();
    let parts: Vec<_> = scan.parts.map(Result::unwrap).collect();
    let mut batches: Vec<_> = parts.into_iter().rev().map(|part| part().unwrap()).collect();
    batches.reverse();
    assert!(batches.iter().all(|batch| *batch.feature_type() == scan.feature_type));
    batches
}

/// Each feature as text, in which NaN equals itself and the two zeros differ.
pub fn features(batches: &[FeatureBatch]) -> Vec<String> {
    let scratch = Scratch::default();
    let mut features = Vec::new();
    for batch in batches {
        let columns = batch.columns();
        for (row, own) in batch.ids().iter().zip(batch.labels()).zip(batch.user_data()).enumerate() {
            let values: Vec<_> = columns.iter().map(|column| column.value(row, &scratch)).collect();
            features.push(format!("{own:?} {values:?}"));
        }
    }
    features
}

fn sorted_features(batches: &[FeatureBatch]) -> Vec<String> {
    let mut features = features(batches);
    features.sort();
    features
}

#[track_caller]
fn assert_same(found: &[String], expected: &[String]) {
    for (row, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(found, expected, "row {row}");
    }
    assert_eq!(found.len(), expected.len(), "the number of features");
}

/// Commits the batches as a new type, and finds the type and its features unchanged after reopening.
#[track_caller]
fn assert_round_trip(site: &Site<'_>, batches: &[FeatureBatch]) {
    load(&*site.open(), batches);
    let (store, feature_type) = (site.open(), batches[0].feature_type());
    assert_eq!(store.feature_type(feature_type.name()).unwrap().as_ref(), Some(feature_type));
    assert_same(&features(&read(&*store, feature_type.name())), &features(batches));
}

fn label(text: &str) -> (&'static str, Value<'_>) {
    (VISIBILITY, Value::String(text))
}

fn receipt(file_name: &str, written: u64) -> Receipt {
    Receipt { file_name: file_name.into(), written, ..Receipt::default() }
}
