//! Writers and readers that meet.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, thread};

use geoingest_store::suite::{append, features, load, read, writer_of};
use geoingest_store::{DataStore, Query, StoreError};

use crate::{Site, file_names, points};

fn many_points() -> [geoingest_core::FeatureBatch; 1] {
    points(vec![Some((1.0, 2.0)); 100_000])
}

#[test]
fn a_second_writer_waits_and_says_so_once() {
    for (store_exists, first_commits) in [(false, false), (false, true), (true, false), (true, true)] {
        let (site, [one], waits) = (Site::new(), points([None]), AtomicUsize::new(0));
        if store_exists {
            load(&site.store, &points([]));
        }
        let first = writer_of(&site.store, &points([None]));
        thread::scope(|scope| {
            let second = scope.spawn(|| {
                let on_wait = || _ = waits.fetch_add(1, Ordering::SeqCst);
                let mut writer = site.store.writer(one.feature_type(), &on_wait).unwrap();
                assert_eq!(append(&mut *writer, &one), []);
                writer.commit(&[]).unwrap();
            });
            while waits.load(Ordering::SeqCst) == 0 && !second.is_finished() {
                thread::yield_now();
            }
            thread::sleep(Duration::from_millis(30));
            if first_commits { first.commit(&[]).unwrap() } else { drop(first) }
        });
        assert_eq!(waits.into_inner(), 1);
        assert_eq!(read(&site.store, "points")[0].len(), 1 + usize::from(first_commits));
        assert_eq!(file_names(site.folder.path()), ["store.gpkg"]);
    }
}

#[test]
fn a_dropped_writer_leaves_no_file() {
    let site = Site::new();
    drop(writer_of(&site.store, &many_points()));
    assert_eq!(file_names(site.folder.path()), [""; 0]);
}

#[test]
fn a_file_that_appears_meanwhile_is_not_replaced() {
    let site = Site::new();
    let writer = writer_of(&site.store, &points([None]));
    fs::write(&site.path, "theirs").unwrap();
    assert!(matches!(writer.commit(&[]), Err(StoreError::Overtaken { .. })));
    assert_eq!(fs::read(&site.path).unwrap(), b"theirs");
    assert_eq!(file_names(site.folder.path()), ["store.gpkg"]);
}

#[test]
fn a_reader_waits_for_a_large_load() {
    let site = Site::new();
    load(&site.store, &points([]));
    let writer = writer_of(&site.store, &many_points());
    thread::scope(|scope| {
        let reader = scope.spawn(|| read(&site.store, "points").iter().map(geoingest_core::FeatureBatch::len).sum());
        thread::sleep(Duration::from_millis(30));
        writer.commit(&[]).unwrap();
        assert!(matches!(reader.join().unwrap(), 0_usize | 100_000));
    });
}

#[test]
fn a_reader_rolls_back_what_a_killed_writer_left() {
    let (site, crashed) = (Site::new(), Site::new());
    load(&site.store, &points([None]));
    let writer = writer_of(&site.store, &many_points());
    for name in ["store.gpkg", "store.gpkg-journal"] {
        fs::copy(site.folder.path().join(name), crashed.folder.path().join(name)).unwrap();
    }
    drop(writer);
    assert_eq!(features(&read(&crashed.store, "points")), features(&points([None])));
    assert_eq!(file_names(crashed.folder.path()), ["store.gpkg"]);
    assert_eq!(fs::metadata(&crashed.path).unwrap().len(), fs::metadata(&site.path).unwrap().len());
}

#[test]
fn wal_mode_is_kept_and_a_scan_outlasts_a_commit() {
    let site = Site::new();
    load(&site.store, &points([None]));
    assert_eq!(site.select("PRAGMA journal_mode"), ["delete"]);
    site.select("PRAGMA journal_mode = WAL");
    let scan = site.store.query("points", &Query::default()).unwrap();
    load(&site.store, &points([None, None]));
    assert_eq!(scan.parts.map(|part| part.unwrap()().unwrap().len()).sum::<usize>(), 1);
    assert_eq!(read(&site.store, "points")[0].len(), 3);
    assert_eq!(site.select("PRAGMA journal_mode"), ["wal"]);
}
