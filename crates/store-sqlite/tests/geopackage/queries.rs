//! How queries are narrowed.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use geoingest_core::{FeatureBatch, Scratch, Value};
use geoingest_store::suite::{batch, feature_type, geometry, load, result, writer_of};
use geoingest_store::{DataStore, Narrowing, Query};
use rusqlite::config::DbConfig;

use crate::Site;

/// Rows with the ids 0 to 4,999, along the equator.
fn rows() -> [FeatureBatch; 1] {
    let scratch = Scratch::default();
    let spec = "code:Integer:index=true,size:Float,seen:Date,name:String:index=false,*geom:Point";
    let row = |n: i16| {
        let place = geometry(scratch.arena.alloc_str(&format!("POINT ({} 0)", f64::from(n) / 100.0)), &scratch);
        [Value::Integer(n.into()), Value::Float(n.into()), Value::Date(n.into()), Value::String("x"), place]
    };
    [batch(&feature_type("rows", spec), (0..5000).map(row))]
}

fn loaded() -> Site {
    let site = Site::new();
    load(&site.store, &rows());
    site
}

impl Site {
    fn ids(&self, filter: &str) -> Vec<String> {
        let batches = result(&self.store, "rows", &Query { filter: Some(filter.into()), ..Query::default() });
        batches.iter().flat_map(|batch| batch.ids().iter().flatten().map(String::from)).collect()
    }

    /// For an edit that leaves the geometries alone. The index's triggers call functions that SQLite lacks.
    fn edit(&self, sql: &str) {
        let connection = self.connect();
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false).unwrap();
        connection.execute_batch(sql).unwrap();
    }

    fn indexes(&self) -> Vec<String> {
        self.select("SELECT name FROM pragma_index_list('rows') ORDER BY name")
    }
}

#[test]
fn rows_that_cannot_match_are_never_decoded() {
    let site = loaded();
    site.edit("UPDATE rows SET name = x'00' WHERE fid NOT BETWEEN 100 AND 110");
    let whole = site.store.scan("rows", &Narrowing::NONE).unwrap().parts.next().unwrap().unwrap();
    assert!(whole().is_err());
    for filter in [
        "BBOX(geom, 0.995, -1, 1.015, 1)",
        "DWITHIN(geom, POINT(1.005 0), 600, meters)",
        "code IN (100, 101)",
        "IN ('101', '100', 'none')",
        "code = 100 OR IN ('101')",
        "size BETWEEN 100 AND 101",
        "seen DURING 1970-01-01T00:00:00.099Z/1970-01-01T00:00:00.102Z",
    ] {
        assert_eq!(site.ids(filter), ["100", "101"], "{filter}");
    }
}

#[test]
fn attributes_are_indexed_by_a_load_and_ids_by_the_first_look_up_that_can() {
    let site = loaded();
    assert_eq!(site.indexes(), ["idx_rows_code"]);

    let writer = site.store.writer(rows()[0].feature_type(), &|| {}).unwrap();
    assert_eq!(site.ids("IN ('7')"), ["7"]);
    drop(writer);
    assert_eq!(site.indexes(), ["idx_rows_code"]);

    let copy = Site::new();
    fs::copy(&site.path, &copy.path).unwrap();
    fs::set_permissions(&copy.path, fs::Permissions::from_mode(0o444)).unwrap();
    assert_eq!(copy.ids("IN ('7')"), ["7"]);

    assert_eq!(site.ids("IN ('7')"), ["7"]);
    writer_of(&site.store, &rows()).commit(&[]).unwrap();
    assert_eq!(site.indexes(), ["idx_rows_code", "idx_rows_feature_id"]);
    assert_eq!(site.ids("IN ('7') AND code = 7"), ["7", "7"]);
    site.assert_intact();
}

#[test]
fn cells_that_other_programs_spell_differently_are_still_found() {
    let site = loaded();
    site.edit(
        "UPDATE rows SET seen = '2024-03-01T23:30:00-05:00' WHERE fid = 1;
         UPDATE rows SET seen = ' 2024-03-02 04:30:00' WHERE fid = 2;
         UPDATE rows SET seen = '2024-03-01T24:00:00.000Z' WHERE fid = 3;
         UPDATE rows SET size = 0.1, code = '' WHERE fid = 4;
         UPDATE rows SET size = '0.1f', feature_id = NULL WHERE fid = 5",
    );
    assert_eq!(site.ids("seen = 2024-03-02T04:30:00Z"), ["0", "1"]);
    assert_eq!(site.ids("seen = 2024-03-02"), ["2"]);
    assert_eq!(site.ids("size = 0.1"), ["3", "5"]);
    assert_eq!(site.ids("code IS NULL"), ["3"]);
    assert_eq!(site.ids("IN ('5') AND size < 1"), ["5"]);
}

#[test]
fn a_filter_may_be_larger_than_any_that_sqlite_takes() {
    let site = loaded();
    let terms: Vec<_> = (0..3000).map(|n| format!("size = {}", n * 5000)).collect();
    assert_eq!(site.ids(&terms.join(" OR ")), ["0"]);
    assert_eq!(site.ids(&format!("{}size = 3{}", "(size < 0 OR (size > 1 AND ".repeat(100), "))".repeat(100))), ["3"]);
}
