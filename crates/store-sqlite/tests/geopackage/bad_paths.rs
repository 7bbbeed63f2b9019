//! A path that holds no usable store gets a message, and stays as it was.

use std::fs;

use geoingest_store::suite::{feature_type, load, read, writer_of};
use geoingest_store::{DataStore, Query};
use geoingest_store_sqlite::GeoPackage;

use crate::{Site, file_names, points};

fn write_error(store: &GeoPackage) -> String {
    store.writer(&feature_type("points", "*geom:Point"), &|| {}).err().unwrap().to_string()
}

#[track_caller]
fn assert_refused(site: &Site, reason: &str) {
    let before = fs::read(&site.path).ok();
    let read_errors = [
        site.store.type_names().err(),
        site.store.feature_type("a").err(),
        site.store.query("a", &Query::default()).err(),
    ];
    for message in read_errors.map(|error| error.unwrap().to_string()).into_iter().chain([write_error(&site.store)]) {
        assert!(message.starts_with(site.store.location()) && message.contains(reason), "{message}");
    }
    assert_eq!(fs::read(&site.path).ok(), before);
    assert_eq!(file_names(site.folder.path()), ["store.gpkg"]);
}

#[test]
fn other_files_are_not_geopackages() {
    for content in ["\n".into(), "a,b\n1,2\n".into(), "a,b\n".repeat(5_000)] {
        let site = Site::new();
        fs::write::<_, String>(&site.path, content).unwrap();
        assert_refused(&site, "not a GeoPackage");
    }
    let site = Site::new();
    site.run("CREATE TABLE notes (text)");
    assert_refused(&site, "not a GeoPackage");
}

#[test]
fn a_folder_is_refused() {
    let site = Site::new();
    fs::create_dir(&site.path).unwrap();
    assert_refused(&site, "this is a folder");
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    let site = Site::new();
    load(&site.store, &points([Some((1.0, 2.0))]));
    fs::File::options().write(true).open(&site.path).unwrap().set_len(40_000).unwrap();
    assert_refused(&site, "damaged or cut short");
}

#[test]
fn a_newer_format_is_refused() {
    let site = Site::new();
    load(&site.store, &points([]));
    site.run("UPDATE gpkgext_geoingest SET format_version = 2");
    assert_refused(&site, "format version 2");
}

#[test]
fn a_missing_folder_is_not_created() {
    let site = Site::new();
    let store = GeoPackage::open(&site.folder.path().join("missing/store.gpkg")).unwrap();
    assert!(write_error(&store).contains("its folder does not exist"));
    assert_eq!(file_names(site.folder.path()), [""; 0]);
}

#[test]
fn an_empty_file_is_an_empty_store() {
    let site = Site::new();
    fs::write(&site.path, "").unwrap();
    assert!(site.store.type_names().unwrap().is_empty());
    drop(writer_of(&site.store, &points([None])));
    assert_eq!(fs::read(&site.path).unwrap(), b"");
    load(&site.store, &points([None]));
    assert_eq!(read(&site.store, "points")[0].len(), 1);
}

#[test]
fn what_a_killed_writer_or_a_deleted_store_left_is_cleared() {
    let site = Site::new();
    for suffix in ["draft", "draft-lock", "draft-journal", "journal", "wal"] {
        fs::write(site.folder.path().join(format!("store.gpkg-{suffix}")), "stale").unwrap();
    }
    load(&site.store, &points([None]));
    assert_eq!(file_names(site.folder.path()), ["store.gpkg"]);
    site.assert_intact();
}
