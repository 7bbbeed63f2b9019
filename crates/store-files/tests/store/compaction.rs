//! Compacting, alone and among writers.

use std::fs::File;
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use geoingest_core::{Scratch, Value};
use geoingest_store::suite::{batch, feature_type, geometry, load, read, writer_of};
use geoingest_store::{Compacted, DataStore, Query, StoreError};
use tempfile::tempdir;

use crate::{all_files, assert_holds, compaction, data_files, log_entry, open, open_with, partitions, points, receipt};

fn outcome(files_before: u64, files_after: u64, files_removed: u64) -> Compacted {
    Compacted { files_before, files_after, files_removed }
}

#[test]
fn small_files_merge_and_the_old_ones_wait_for_the_safe_age() {
    let folder = tempdir().unwrap();
    let store = open(folder.path());
    for n in 0..5 {
        writer_of(&store, &points(n * 10..n * 10 + 10)).commit(&[receipt(n)]).unwrap();
    }
    // Files that were written long ago, and were in use until just now.
    let logs = (0..5).map(|version| log_entry(&folder.path().join("points"), version));
    for path in data_files(folder.path()).into_iter().chain(logs) {
        File::options()
            .write(true)
            .open(path)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_hours(9))
            .unwrap();
    }
    let running = store.query("points", &Query::default()).unwrap();
    assert_eq!(store.compact("points", &compaction(None, 3600)).unwrap(), outcome(5, 1, 0));
    assert_eq!(running.parts.map(|part| part.unwrap()().unwrap().len()).sum::<usize>(), 50);

    let before = all_files(folder.path());
    assert_eq!(store.compact("points", &compaction(None, 3600)).unwrap(), outcome(1, 1, 0));
    assert_eq!(all_files(folder.path()), before);
    assert_eq!(store.compact("points", &compaction(None, 0)).unwrap(), outcome(1, 1, 5));
    assert_holds(&open(folder.path()), &points(0..50));
    assert_eq!(open(folder.path()).history("points").unwrap(), (0..5).map(receipt).collect::<Vec<_>>());
}

#[test]
fn more_rows_than_memory_holds_are_sorted_in_space() {
    let (folder, scratch, padding) = (tempdir().unwrap(), Scratch::default(), vec![7; 50_000]);
    let blobs = feature_type("t", "blob:Bytes,*geom:Point");
    let mut places: Vec<_> = (0..2000).map(|n| format!("POINT M ({} 1 {n})", f64::from(n) / 16.0)).collect();
    let expected: Vec<_> = places.iter().map(|wkt| format!("{:?}", geometry(wkt, &scratch))).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut places);
    let store = open(folder.path());
    load(&store, &[batch(&blobs, places.iter().map(|wkt| [Value::Bytes(&padding), geometry(wkt, &scratch)]))]);
    store.compact("t", &compaction(None, 0)).unwrap();
    let mut found = Vec::new();
    for batch in read(&store, "t") {
        found.extend((0..batch.len()).map(|row| format!("{:?}", batch.columns()[1].value(row, &scratch))));
    }
    assert!(found == expected);
}

#[test]
fn the_scheme_changes_under_a_running_writer() {
    let folder = tempdir().unwrap();
    let (store, table) = (open(folder.path()), folder.path().join("points"));
    load(&open_with(folder.path(), Some("daily"), None), &points(0..48));
    let running = writer_of(&store, &points(48..49));
    assert_eq!(store.compact("points", &compaction(Some("yearly"), 3600)).unwrap(), outcome(2, 1, 0));
    running.commit(&[]).unwrap();
    load(&store, &points(49..50));
    assert_eq!(store.compact("points", &compaction(None, 0)).unwrap(), outcome(3, 1, 5));
    assert_eq!(partitions(&table), ["dtg-year=1970"]);
    assert_eq!(table.read_dir().unwrap().count(), 2);
    store.compact("points", &compaction(Some("none"), 0)).unwrap();
    assert_eq!(partitions(&table), [""]);
    assert_holds(&store, &points(0..50));
    assert!(store.compact("points", &compaction(Some("z2"), 0)).is_err());
    assert!(matches!(store.compact("absent", &compaction(None, 0)), Err(StoreError::NoSuchType { .. })));
}

#[test]
fn a_writer_whose_files_were_swept_fails() {
    let folder = tempdir().unwrap();
    let store = open(folder.path());
    load(&store, &points(0..5));
    fs::write(folder.path().join("points/notes.txt"), "not ours to remove").unwrap();
    let [spared, slow] = [5..9, 9..20].map(|numbers| writer_of(&store, &points(numbers)));
    assert_eq!(store.compact("points", &compaction(None, 3600)).unwrap().files_removed, 0);
    spared.commit(&[]).unwrap();
    store.compact("points", &compaction(None, 0)).unwrap();
    assert!(slow.commit(&[receipt(1)]).unwrap_err().to_string().contains("longer safe age"));
    assert_holds(&store, &points(0..9));
    assert_eq!(store.history("points").unwrap(), []);
    assert_eq!(data_files(folder.path()).len(), 2);
}

#[test]
fn writers_and_compactions_that_race_lose_and_double_nothing() {
    // With no safe age at all, a sweep often takes the files of a live writer, which must then fail and not commit.
    for safe_seconds in [3600, 0] {
        let folder = tempdir().unwrap();
        load(&open(folder.path()), &points(0..0));
        thread::scope(|scope| {
            let path = folder.path();
            for writer in 0..6 {
                scope.spawn(move || {
                    let store = open(path);
                    for n in writer * 5..writer * 5 + 5 {
                        while let Err(error) = try_load(&store, n) {
                            assert_eq!(safe_seconds, 0, "{error}");
                        }
                    }
                });
            }
            for scheme in ["weekly", "z2-2bit"] {
                scope.spawn(move || {
                    for _ in 0..4 {
                        match open(path).compact("points", &compaction(Some(scheme), safe_seconds)) {
                            Ok(_) | Err(StoreError::Overtaken { .. }) => {}
                            Err(error) => assert_eq!(safe_seconds, 0, "{error}"),
                        }
                    }
                });
            }
        });
        assert_holds(&open(folder.path()), &points(0..300));
        assert_eq!(open(folder.path()).history("points").unwrap().len(), 30);
    }
}

fn try_load(store: &dyn DataStore, n: i32) -> Result<(), geoingest_core::SinkError> {
    let [batch] = points(n * 10..n * 10 + 10);
    let mut writer = store.writer(batch.feature_type(), &|| {})?;
    writer.append(writer.encoder().encode(&batch)?.payload)?;
    Ok(writer.commit(&[receipt(n)])?)
}
