#![cfg(test)]

mod bad_paths;
mod changes;
mod index;
mod kept_open;
mod other_programs;
mod pages;
mod queries;
mod tables;
mod turns;

use std::fs;
use std::path::{Path, PathBuf};

use geoingest_core::{FeatureBatch, Geometry, Scratch, Value};
use geoingest_store::suite::{batch, feature_type};
use geoingest_store_sqlite::GeoPackage;
use rusqlite::Connection;
use rusqlite::types::Value as Cell;
use tempfile::TempDir;

geoingest_store::store_suite!(|folder| Box::new(GeoPackage::open(&folder.join("store.gpkg")).unwrap()));

/// A store in a folder of its own.
struct Site {
    folder: TempDir,
    path: PathBuf,
    store: GeoPackage,
}

impl Site {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store.gpkg");
        Self { store: GeoPackage::open(&path).unwrap(), folder, path }
    }

    fn connect(&self) -> Connection {
        Connection::open(&self.path).unwrap()
    }

    fn run(&self, sql: &str) {
        self.connect().execute_batch(sql).unwrap();
    }

    /// The rows, each with `|` between its cells.
    fn select(&self, sql: &str) -> Vec<String> {
        let text = |cell| match cell {
            Cell::Null => "null".into(),
            Cell::Integer(number) => number.to_string(),
            Cell::Real(number) => number.to_string(),
            Cell::Text(text) => text,
            Cell::Blob(bytes) => format!("{bytes:02x?}"),
        };
        let connection = self.connect();
        let mut statement = connection.prepare(sql).unwrap();
        let columns = 0..statement.column_count();
        let rows = statement.query_map([], |row| columns.clone().map(|at| row.get(at).map(text)).collect());
        rows.unwrap().map(|cells: Result<Vec<_>, _>| cells.unwrap().join("|")).collect()
    }

    /// This takes in the R-trees.
    #[track_caller]
    fn assert_intact(&self) {
        assert_eq!(self.select("PRAGMA integrity_check"), ["ok"]);
        assert_eq!(self.select("PRAGMA foreign_key_check"), [""; 0]);
    }
}

fn file_names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|f| f.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Features of the type `points`, whose only attribute is `geom`.
fn points(places: impl IntoIterator<Item = Option<(f64, f64)>>) -> [FeatureBatch; 1] {
    let scratch = Scratch::default();
    let point = |(x, y)| Value::Geometry(Geometry::point(x, y, None, None, &scratch).unwrap());
    [batch(&feature_type("points", "*geom:Point"), places.into_iter().map(|place| [place.map_or(Value::Null, point)]))]
}
