//! Folders and tables that are not as they should be. Each gives a clear error, and nothing changes.

use std::fs;
use std::path::Path;

use geoingest_store::suite::{load, writer_of};
use geoingest_store::{DataStore, Query, StoreError};
use geoingest_store_files::{FileStore, FileStoreOptions};
use tempfile::{TempDir, tempdir};

use crate::{all_files, assert_holds, compaction, data_files, log_entry, open, open_with, points};

fn loaded() -> TempDir {
    let folder = tempdir().unwrap();
    load(&open(folder.path()), &points(0..5));
    folder
}

fn edit_log(folder: &Path, from: &str, to: &str) {
    let path = log_entry(&folder.join("points"), 0);
    let entry = fs::read_to_string(&path).unwrap();
    assert!(entry.contains(from), "{entry}");
    fs::write(path, entry.replace(from, to)).unwrap();
}

/// Whether a query, a writer and a compaction each fail with these words.
fn failures(folder: &Path, words: &str) -> [bool; 3] {
    let (store, before) = (open(folder), all_files(folder));
    let errors = [
        store.query("points", &Query::default()).err(),
        store.writer(points(0..0)[0].feature_type(), &|| {}).err(),
        store.compact("points", &compaction(None, 0)).err(),
    ];
    assert_eq!(all_files(folder), before);
    errors.map(|error| error.inspect(|error| assert!(error.to_string().contains(words), "{error}")).is_some())
}

#[test]
fn a_folder_that_holds_something_else_is_refused() {
    let folder = loaded();
    let refusal = |path: &str| FileStore::open(&folder.path().join(path), FileStoreOptions::default()).err().unwrap();
    fs::create_dir(folder.path().join("photos")).unwrap();
    fs::write(folder.path().join("photos/cat.jpg"), "").unwrap();
    assert!(refusal("photos").to_string().contains("holds something else, such as \"cat.jpg\""));
    assert!(refusal("photos/cat.jpg").to_string().contains("this is a file"));
    assert!(refusal("points").to_string().contains("the folder that holds it"));

    let store = open(folder.path());
    assert_eq!(store.type_names().unwrap(), ["points"]);
    let photos = points(0..0)[0].feature_type().renamed("photos").unwrap().into();
    assert!(store.writer(&photos, &|| {}).err().unwrap().to_string().contains("use another type name"));
}

#[test]
fn a_missing_or_cut_data_file_is_named() {
    let folder = loaded();
    let file = data_files(folder.path()).remove(0);
    fs::write(&file, "PAR1").unwrap();
    assert_eq!(failures(folder.path(), "is not the size that was written"), [true, false, true]);
    fs::remove_file(&file).unwrap();
    let words = format!("{} is missing", file.file_name().unwrap().display());
    assert_eq!(failures(folder.path(), &words), [true, false, true]);
}

#[test]
fn an_unknown_delta_feature_is_named() {
    let folder = loaded();
    edit_log(folder.path(), r#""writerFeatures":["#, r#""writerFeatures":["teleport","#);
    assert_eq!(failures(folder.path(), "teleport"), [false, true, true]);
    edit_log(folder.path(), r#""readerFeatures":["#, r#""readerFeatures":["teleport""#);
    assert_eq!(failures(folder.path(), "teleport"), [true; 3]);
}

#[test]
fn a_newer_format_a_foreign_table_and_a_damaged_log_are_refused() {
    for (from, to, words) in [
        (r#"format_version\":1"#, r#"format_version\":2"#, "format version 2"),
        ("geoingest.type", "someone.else", "geoingest did not make"),
        (r#"{"metaData""#, r#"{"metaD"#, "the Delta log cannot be used"),
    ] {
        let folder = loaded();
        edit_log(folder.path(), from, to);
        assert_eq!(failures(folder.path(), words), [true; 3]);
    }
}

#[test]
fn a_table_with_a_column_of_another_tool_is_read_only() {
    let folder = loaded();
    let column = r#"{\"name\":\"extra\",\"type\":\"long\",\"nullable\":true,\"metadata\":{}},{\"name\":\"n\","#;
    edit_log(folder.path(), r#"{\"name\":\"n\","#, column);
    assert_eq!(failures(folder.path(), "read-only"), [false, true, true]);
}

#[test]
fn a_writer_is_overtaken_by_a_table_that_is_not_the_one_it_expects() {
    let folder = tempdir().unwrap();
    let store = open(folder.path());
    let creator = writer_of(&open_with(folder.path(), Some("daily"), None), &points(5..6));
    load(&store, &points(0..5));
    assert!(matches!(creator.commit(&[]), Err(StoreError::Overtaken { .. })));

    let appender = writer_of(&store, &points(5..6));
    fs::remove_dir_all(folder.path().join("points")).unwrap();
    load(&store, &points(7..9));
    assert!(matches!(appender.commit(&[]), Err(StoreError::Overtaken { .. })));
    assert_holds(&store, &points(7..9));
    assert_eq!(data_files(folder.path()).len(), 1);
}

#[test]
fn a_commit_into_a_gap_that_a_sweep_has_left_is_no_success() {
    let folder = loaded();
    let (stale, other) = (open(folder.path()), open(folder.path()));
    let writer = writer_of(&stale, &points(5..6));
    for n in 10..44 {
        load(&other, &points(n..n + 1));
    }
    // A bucket may remove these before the one that the writer started from.
    for version in [1, 2] {
        fs::remove_file(log_entry(&folder.path().join("points"), version)).unwrap();
    }
    let error = writer.commit(&[]).unwrap_err().to_string();
    assert!(error.contains("removed old log entries"), "{error}");
}
