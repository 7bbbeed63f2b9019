#![cfg(test)]

mod bucket;
mod changes;
mod compaction;
mod faults;
mod files;
mod long_logs;
mod queries;
mod schemes;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use geoingest_core::{BatchBuilder, FeatureBatch, Geometry, Scratch, Value};
use geoingest_store::suite::{feature_type, features, read};
use geoingest_store::{CompactOptions, DataStore, Receipt};
use geoingest_store_files::{FileStore, FileStoreOptions};

mod suite {
    geoingest_store::store_suite!(|folder| Box::new(super::open(&folder.join("a lake #1 %20"))));
}

fn open(folder: &Path) -> FileStore {
    open_with(folder, None, None)
}

fn open_with(folder: &Path, scheme: Option<&str>, target_file_size: Option<u64>) -> FileStore {
    FileStore::open(folder, FileStoreOptions { partition_scheme: scheme.map(Into::into), target_file_size }).unwrap()
}

/// Features of the type `points`, an hour apart and scattered over the globe.
fn points(numbers: Range<i32>) -> [FeatureBatch; 1] {
    let mut builder = BatchBuilder::new(feature_type("points", "n:Integer,dtg:Date,*geom:Point:srid=4326"), 0);
    for n in numbers {
        let (rng, scratch) = (&mut fastrand::Rng::with_seed(n.unsigned_abs().into()), Scratch::default());
        let point = Geometry::point(rng.f64() * 360.0 - 180.0, rng.f64() * 180.0 - 90.0, None, None, &scratch).unwrap();
        let values = [Value::Integer(n), Value::Date(i64::from(n) * 3_600_000), Value::Geometry(point)];
        builder.push(Some(&n.to_string()), &values, &[]);
    }
    [builder.finish()]
}

#[track_caller]
fn assert_holds(store: &dyn DataStore, expected: &[FeatureBatch]) {
    let mut both = [features(&read(store, expected[0].feature_type().name())), features(expected)];
    for features in &mut both {
        features.sort_unstable();
    }
    assert_eq!(both[0].len(), both[1].len());
    assert!(both[0] == both[1]);
}

fn receipt(number: impl std::fmt::Display) -> Receipt {
    Receipt { file_name: format!("{number}.csv"), ..Receipt::default() }
}

fn compaction(scheme: Option<&str>, safe_seconds: u64) -> CompactOptions {
    CompactOptions {
        partition_scheme: scheme.map(Into::into),
        target_file_size: None,
        safe_age: Duration::from_secs(safe_seconds),
    }
}

/// Every file under the folder, in order.
fn all_files(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries.into_iter().flat_map(|path| if path.is_dir() { all_files(&path) } else { vec![path] }).collect()
}

fn data_files(folder: &Path) -> Vec<PathBuf> {
    let is_data = |path: &PathBuf| !path.parent().unwrap().ends_with("_delta_log");
    all_files(folder).into_iter().filter(is_data).collect()
}

/// The folder of each data file of a table.
fn partitions(table: &Path) -> Vec<String> {
    let folder = |file: &PathBuf| file.parent().unwrap().strip_prefix(table).unwrap().display().to_string();
    data_files(table).iter().map(folder).collect()
}

fn log_entry(table: &Path, version: u64) -> PathBuf {
    table.join(format!("_delta_log/{version:020}.json"))
}
