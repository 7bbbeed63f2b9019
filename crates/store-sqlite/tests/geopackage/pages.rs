//! Rows that are read straight from the file, with SQLite as the judge.

use std::fs;

use geoingest_store::suite::features;
use geoingest_store::{DataStore, Query, StoreError};
use rusqlite::params;

use crate::Site;

const LAYER: &str = concat!(
    include_str!("../../src/sql/geopackage.sql"),
    "INSERT INTO gpkg_contents (table_name, data_type) VALUES ('t', 'attributes');"
);

/// Records of every length around a page's limits, under keys that are scattered, with gaps and a late column.
fn scattered(seed: u64, page_size: usize, rows: usize) -> Site {
    let (site, mut random) = (Site::new(), fastrand::Rng::with_seed(seed));
    let connection = site.connect();
    let table = "CREATE TABLE t (words TEXT, fid INTEGER PRIMARY KEY, whole INTEGER, part REAL, bytes BLOB)";
    connection.execute_batch(&format!("PRAGMA page_size = {page_size}; BEGIN; {LAYER} {table}")).unwrap();
    for row in 0..rows {
        let key = [random.i64(-2000..2000), random.i64(..), i64::MIN, i64::MAX][random.usize(..40).saturating_sub(36)];
        let whole = random.i64(..) >> random.u32(..64);
        let part = [f64::from(random.i32(-2..300)), random.f64()][random.usize(..2)];
        let length = [random.usize(..20), page_size - random.usize(20..90), random.usize(..3 * page_size)];
        let bytes: Vec<_> = (0..length[random.usize(..20).saturating_sub(17)]).map(|_| random.u8(..)).collect();
        let words = random.bool().then(|| "é".repeat(random.usize(..80)));
        let insert = "INSERT OR REPLACE INTO t (fid, words, whole, part, bytes) VALUES (?, ?, ?, ?, ?)";
        connection.execute(insert, params![key, words, whole, part, bytes]).unwrap();
        if row == rows / 2 {
            connection.execute_batch("ALTER TABLE t ADD late DOUBLE; UPDATE t SET late = 3 WHERE fid % 9 = 0").unwrap();
        }
    }
    connection.execute_batch("DELETE FROM t WHERE fid % 7 = 0; CREATE INDEX wholes ON t (whole); COMMIT").unwrap();
    site
}

fn found(site: &Site, filter: Option<&str>) -> Result<String, StoreError> {
    let scan = site.store.query("t", &Query { filter: filter.map(Into::into), ..Query::default() })?;
    let batches: Vec<_> = scan.parts.map(|part| part?()).collect::<Result<_, _>>()?;
    Ok(format!("{:?}", features(&batches)))
}

#[test]
fn the_file_gives_the_rows_that_sqlite_gives() {
    for (seed, (page_size, rows)) in (0..).zip([(512, 3000), (512, 1), (4096, 2000), (65536, 500)]) {
        let site = scattered(seed, page_size, rows);
        let filters = [None, Some("whole BETWEEN -100 AND 70000")];
        let direct = filters.map(|filter| found(&site, filter).unwrap());
        // A file with a log is read through SQL.
        site.run("PRAGMA journal_mode = WAL");
        assert!(direct == filters.map(|filter| found(&site, filter).unwrap()), "pages of {page_size} bytes");
        assert!(direct[1].len() > rows);
    }
}

#[test]
fn a_log_counts_even_if_the_header_knows_of_none() {
    let (site, restored) = (Site::new(), Site::new());
    site.run(&format!("{LAYER} CREATE TABLE t (fid INTEGER PRIMARY KEY, n INTEGER); INSERT INTO t VALUES (1, 55)"));
    fs::copy(&site.path, &restored.path).unwrap();
    let writer = site.connect();
    writer.execute_batch("PRAGMA journal_mode = WAL; UPDATE t SET n = 77").unwrap();
    fs::copy(site.path.with_extension("gpkg-wal"), restored.path.with_extension("gpkg-wal")).unwrap();
    // The last connection to close would copy the log into the file.
    let other = restored.connect();
    assert_eq!(other.query_row("SELECT n FROM t", [], |row| row.get(0)), Ok(77));
    let rows = found(&restored, None).unwrap();
    assert!(rows.contains("77") && !rows.contains("55"), "{rows}");
}

#[test]
fn reserved_bytes_moved_pages_and_dropped_columns_change_no_row() {
    let site = scattered(5, 1024, 1000);
    let mut reserved: std::ffi::c_int = 33;
    let connection = site.connect();
    // SAFETY: the connection is open, and this control takes a pointer to an int.
    #[expect(unsafe_code, reason = "no SQL reserves bytes")]
    unsafe {
        let control = rusqlite::ffi::SQLITE_FCNTL_RESERVE_BYTES;
        rusqlite::ffi::sqlite3_file_control(connection.handle(), c"main".as_ptr(), control, (&raw mut reserved).cast());
    }
    let changes = "PRAGMA auto_vacuum = FULL; VACUUM; DROP INDEX wholes; ALTER TABLE t DROP words;
                   DELETE FROM t WHERE fid % 3 = 0";
    connection.execute_batch(changes).unwrap();
    assert_eq!(fs::read(&site.path).unwrap()[20], 33);
    let direct = found(&site, None).unwrap();
    site.run("PRAGMA journal_mode = WAL");
    assert!(direct.len() > 1000 && direct == found(&site, None).unwrap());
}

#[test]
fn values_that_are_not_in_the_file_are_still_read() {
    for (table, then) in [
        ("t (fid INTEGER PRIMARY KEY)", "ALTER TABLE t ADD n INTEGER DEFAULT 77"),
        ("t (fid INTEGER PRIMARY KEY, half INTEGER AS (n / 2), n INTEGER)", "UPDATE t SET n = 77"),
        ("t (fid INTEGER PRIMARY KEY DESC, n INTEGER)", "UPDATE t SET n = 77"),
        ("t (n INTEGER, fid INTEGER PRIMARY KEY) WITHOUT ROWID", "UPDATE t SET n = 77"),
    ] {
        let site = Site::new();
        site.run(&format!("{LAYER} CREATE TABLE {table}; INSERT INTO t (fid) VALUES (55); {then}"));
        let rows = found(&site, None).unwrap();
        assert!(rows.contains("55") && rows.contains("77"), "{table}: {rows}");
    }
}

#[test]
fn damaged_pages_never_panic_and_a_broken_tree_is_named() {
    let (site, mut random) = (scattered(9, 512, 300), fastrand::Rng::with_seed(9));
    let (whole, mut refused) = (fs::read(&site.path).unwrap(), 0);
    for _ in 0..300 {
        let mut bytes = whole.clone();
        for _ in 0..8 {
            bytes[random.usize(20..whole.len() / 512) * 512 + random.usize(..512) % random.usize(8..512)] =
                random.u8(..);
        }
        fs::write(&site.path, bytes).unwrap();
        let _ = found(&site, Some("whole > 1000000"));
        refused += usize::from(found(&site, None).is_err_and(|error| error.to_string().contains("is damaged")));
    }
    assert!(refused > 100, "{refused}");
}
