//! The store in S3. `.ci/with-s3` gives the ignored tests their server.

use std::net::TcpListener;
use std::path::Path;
use std::thread;

use geoingest_core::FeatureBatch;
use geoingest_store::suite::{features, load, read, writer_of};
use geoingest_store::{DataStore, StoreError};
use geoingest_store_files::{Bucket, FileStore, FileStoreOptions};
use tempfile::tempdir;

use crate::long_logs::{consume, offset};
use crate::{assert_holds, compaction, points, receipt};

mod suite {
    geoingest_store::store_suite!(|folder| Box::new(super::open(folder)), #[ignore = "needs S3"]);
}

/// A prefix that is named after the test's own folder.
fn prefix(folder: &Path) -> Bucket {
    let url = std::env::var("GEOINGEST_TEST_S3").expect("run this through .ci/with-s3");
    let name = format!("tests/a lake #1 %20 {}", folder.file_name().unwrap().display());
    Bucket::of(&url).unwrap().0.folder(&name).unwrap()
}

fn open(folder: &Path) -> FileStore {
    FileStore::in_bucket(prefix(folder), FileStoreOptions::default()).unwrap()
}

fn keys(folder: &Path, is_log: bool) -> Vec<String> {
    let all = prefix(folder).objects().list("", None).unwrap().into_iter().map(|object| object.key);
    all.filter(|key| key.contains("_delta_log") == is_log).collect()
}

/// Starts again when it is overtaken, as a load does.
fn load_patiently(store: &dyn DataStore, batches: &[FeatureBatch]) {
    while let Err(error) = writer_of(store, batches).commit(&[]) {
        assert!(matches!(error, StoreError::Overtaken { .. }), "{error}");
    }
}

#[test]
fn a_server_that_hangs_up_is_an_outage() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", server.local_addr().unwrap());
    thread::spawn(move || server.incoming().for_each(drop));
    let settings = [
        ("AWS_ENDPOINT_URL", &*endpoint),
        ("AWS_ACCESS_KEY_ID", "key"),
        ("AWS_SECRET_ACCESS_KEY", "secret"),
        ("AWS_MAX_ATTEMPTS", "2"),
    ];
    let (bucket, _) =
        Bucket::with_settings("s3://lake", settings.map(|(name, value)| (name.into(), value.into()))).unwrap();
    let error = FileStore::in_bucket(bucket, FileStoreOptions::default()).err().unwrap();
    assert!(matches!(error, StoreError::Unavailable { .. }), "{error}");
    assert!(error.to_string().starts_with("s3://lake: S3 is unavailable: no answer from 127.0.0.1"), "{error}");
}

#[test]
#[ignore = "needs S3"]
fn a_file_of_several_parts_and_row_groups_comes_back() {
    let folder = tempdir().unwrap();
    let many = points(0..300_000);
    load(&open(folder.path()), &many);
    assert!(prefix(folder.path()).objects().first_where(|object| object.size > 9 << 20).unwrap().is_some());
    assert!(features(&read(&open(folder.path()), "points")) == features(&many));
}

#[test]
#[ignore = "needs S3"]
fn a_compaction_removes_old_files_and_entries() {
    let folder = tempdir().unwrap();
    let store = open(folder.path());
    consume(&store, 0..100);
    assert_eq!(store.compact("points", &compaction(Some("monthly"), 3600)).unwrap().files_removed, 0);
    open(folder.path()).compact("points", &compaction(None, 0)).unwrap();
    assert_eq!(keys(folder.path(), false).len(), 1);
    assert_eq!(keys(folder.path(), true)[0], format!("points/_delta_log/{:020}.checkpoint.parquet", 32));
    consume(&store, 100..101);
    assert_holds(&open(folder.path()), &points(0..101));
    assert_eq!(open(folder.path()).history("points").unwrap(), [offset(101)]);
}

#[test]
#[ignore = "needs S3"]
fn a_removed_type_leaves_no_data_and_its_name_starts_afresh() {
    let folder = tempdir().unwrap();
    let store = open(folder.path());
    writer_of(&store, &points(0..10)).commit(&[receipt(1), offset(10)]).unwrap();
    let [late, later] = [(); 2].map(|()| writer_of(&store, &points(10..20)));
    open(folder.path()).remove_type("points").unwrap();
    assert!(matches!(late.commit(&[]), Err(StoreError::Overtaken { .. })));
    assert_eq!((keys(folder.path(), false), store.type_names().unwrap()), (vec![], vec![]));

    load(&store, &points(20..30));
    assert!(matches!(later.commit(&[]), Err(StoreError::Overtaken { .. })));
    for store in [store, open(folder.path())] {
        assert_holds(&store, &points(20..30));
        assert_eq!(store.history("points").unwrap(), []);
    }
}

#[test]
#[ignore = "needs S3"]
fn a_rename_that_was_left_half_done_for_long_does_not_bring_the_old_name_back() {
    let folder = tempdir().unwrap();
    let path = folder.path();
    load(&open(path), &points(0..1));
    open(path).rename_type("points", "old").unwrap();
    open(path).rename_type("old", "points").unwrap();
    // As if the process had died before it removed the old type.
    let removal = keys(path, true).into_iter().rfind(|key| key.starts_with("old/")).unwrap();
    prefix(path).objects().delete_each(&[removal]).unwrap();
    consume(&open(path), 1..100);
    open(path).compact("points", &compaction(None, 0)).unwrap();
    assert_eq!(open(path).type_names().unwrap(), ["points"]);
    assert_holds(&open(path), &points(0..100));
}

#[test]
#[ignore = "needs S3"]
fn renames_among_writers_lose_and_double_nothing() {
    let folder = tempdir().unwrap();
    let path = folder.path();
    load(&open(path), &points(0..0));
    thread::scope(|scope| {
        for writer in 0..4 {
            scope.spawn(move || {
                let store = open(path);
                (writer * 8..writer * 8 + 8).for_each(|n| load_patiently(&store, &points(n..n + 1)));
            });
        }
        for name in ["a", "b", "c", "a"] {
            match open(path).rename_type("points", name) {
                Ok(()) | Err(StoreError::NoSuchType { .. }) => {}
                Err(error) => assert!(error.to_string().contains("already a type"), "{error}"),
            }
        }
    });
    let store = open(path);
    let names = store.type_names().unwrap();
    assert!(names.contains(&"a".into()));
    let mut found: Vec<_> = names.iter().flat_map(|name| features(&read(&store, name))).collect();
    let mut expected = features(&points(0..32));
    found.sort_unstable();
    expected.sort_unstable();
    assert_eq!(found, expected);
}
