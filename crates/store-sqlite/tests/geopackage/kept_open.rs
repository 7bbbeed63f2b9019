//! A store that is kept open for many small commits.

use std::fs;

use geoingest_store::DataStore;
use geoingest_store::suite::{features, load, read, writer_of};
use geoingest_store_sqlite::GeoPackage;

use crate::{Site, file_names, points};

fn kept_open(folder: &std::path::Path) -> Box<dyn DataStore> {
    let store = GeoPackage::open(&folder.join("store.gpkg")).unwrap();
    std::mem::forget(store.keep_open().unwrap());
    Box::new(store)
}

geoingest_store::store_suite!(kept_open, [] model: random_changes_agree_with_a_model);
geoingest_store::store_suite!(kept_open, [] changes: concurrent_modifies_lose_no_update a_type_may_gain_its_first_geometry);
geoingest_store::store_suite!(kept_open, [] transactions: a_dropped_writer_leaves_nothing concurrent_writers_lose_nothing);

fn count(site: &Site) -> usize {
    features(&read(&site.store, "points")).len()
}

#[test]
fn the_file_is_in_wal_mode_only_meanwhile() {
    let site = Site::new();
    let open = site.store.keep_open().unwrap();
    assert_eq!(file_names(site.folder.path()), [""; 0]);
    for step in 0..200 {
        load(&site.store, &points([Some((f64::from(step % 17), f64::from(step % 13))); 3]));
    }
    assert_eq!(site.select("PRAGMA journal_mode"), ["wal"]);
    drop(open);
    assert_eq!(file_names(site.folder.path()), ["store.gpkg"]);
    assert_eq!(site.select("PRAGMA journal_mode"), ["delete"]);
    assert_eq!(site.select("SELECT count(*) FROM rtree_points_geom"), ["600"]);
    site.assert_intact();
}

#[test]
fn what_others_do_between_commits_is_seen() {
    let site = Site::new();
    let _open = site.store.keep_open().unwrap();
    (0..2).for_each(|_| load(&site.store, &points([None])));
    site.run("CREATE TABLE log (n); CREATE TRIGGER noted AFTER INSERT ON points BEGIN INSERT INTO log VALUES (1); END");
    (0..2).for_each(|_| load(&site.store, &points([None])));
    assert_eq!(site.select("SELECT count(*) FROM log"), ["2"]);

    site.store.remove_type("points").unwrap();
    drop(writer_of(&site.store, &points([None])));
    (0..2).for_each(|_| load(&site.store, &points([None])));
    assert_eq!(count(&site), 2);
}

#[test]
fn nothing_is_committed_to_a_file_that_was_removed() {
    let site = Site::new();
    let _open = site.store.keep_open().unwrap();
    (0..2).for_each(|_| load(&site.store, &points([None])));
    fs::remove_file(&site.path).unwrap();
    (0..3).for_each(|_| load(&site.store, &points([None])));
    assert_eq!(count(&site), 3);
}
