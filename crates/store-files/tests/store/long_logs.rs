//! A table that is committed to for ever.

use std::fs;
use std::ops::Range;

use geoingest_store::suite::writer_of;
use geoingest_store::{DataStore, Receipt};
use tempfile::tempdir;

use crate::{all_files, assert_holds, compaction, log_entry, open, points, receipt};

pub fn offset(next: i32) -> Receipt {
    Receipt { file_name: "ships/0".into(), next_offset: Some(next.into()), ..Receipt::default() }
}

/// One commit for each feature.
pub fn consume(store: &dyn DataStore, numbers: Range<i32>) {
    for n in numbers {
        writer_of(store, &points(n..n + 1)).commit(&[offset(n + 1)]).unwrap();
    }
}

#[test]
fn a_compaction_removes_old_entries_and_those_who_knew_them_go_on() {
    let folder = tempdir().unwrap();
    let (idle, busy, table) = (open(folder.path()), open(folder.path()), folder.path().join("points"));
    writer_of(&idle, &points(0..1)).commit(&[receipt("first")]).unwrap();
    consume(&idle, 1..3);
    assert_holds(&idle, &points(0..3));
    consume(&busy, 3..140);

    open(folder.path()).compact("points", &compaction(None, 3600)).unwrap();
    assert!(log_entry(&table, 0).exists());
    open(folder.path()).compact("points", &compaction(None, 0)).unwrap();
    assert!(!log_entry(&table, 63).exists() && log_entry(&table, 64).exists());
    let before = all_files(folder.path());
    open(folder.path()).compact("points", &compaction(None, 0)).unwrap();
    assert_eq!(all_files(folder.path()), before);

    // The entry after the last that the idle one saw is free again, and must not be taken.
    consume(&idle, 140..141);
    consume(&busy, 141..142);
    assert!(!log_entry(&table, 3).exists());
    for store in [idle, busy, open(folder.path())] {
        assert_holds(&store, &points(0..142));
        assert_eq!(store.history("points").unwrap(), [receipt("first"), offset(142)]);
    }
}

#[test]
fn a_writer_keeps_the_offset_that_it_began_with() {
    let folder = tempdir().unwrap();
    let store = open(folder.path());
    consume(&store, 0..1);
    let mut early = writer_of(&store, &points(0..0));
    consume(&store, 1..2);
    assert_eq!(early.receipts("ships/0").unwrap(), [offset(1)]);
}

#[test]
fn opening_a_table_looks_at_nothing_before_its_checkpoint() {
    let folder = tempdir().unwrap();
    consume(&open(folder.path()), 0..40);
    // Listing the folder would fail on this link.
    let entry = log_entry(&folder.path().join("points"), 5);
    fs::remove_file(&entry).unwrap();
    std::os::unix::fs::symlink(&entry, &entry).unwrap();
    let store = open(folder.path());
    assert_holds(&store, &points(0..40));
    assert_eq!(store.history("points").unwrap(), [offset(40)]);
}
