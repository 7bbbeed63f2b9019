//! The store against a real server: `.ci/with-postgis cargo test -p geoingest-store-postgis -- --ignored`.

#![cfg(test)]

mod connecting;
mod faults;
mod other_programs;
mod proxy;
mod tables;

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use geoingest_core::{FeatureBatch, FeatureType, Scratch, Value};
use geoingest_store::suite::{batch, feature_type, geometry, result};
use geoingest_store::{DataStore, Query};
use geoingest_store_postgis::PostGis;

geoingest_store::store_suite!(|folder| Box::new(Schema::of(folder).store()), #[ignore = "needs PostGIS"]);

fn server() -> String {
    std::env::var("GEOINGEST_TEST_POSTGIS").expect("run this through .ci/with-postgis")
}

/// What psql prints, a row to a line.
fn psql(url: &str, sql: &str) -> String {
    let done = Command::new("psql").args(["-XqAt", "-v", "ON_ERROR_STOP=1", url, "-c", sql]).output().unwrap();
    assert!(done.status.success(), "{sql}: {}", String::from_utf8_lossy(&done.stderr));
    String::from_utf8(done.stdout).unwrap().trim_end().into()
}

/// A store of a test's own. PostGIS is not on its search path.
struct Schema(String);

impl Schema {
    fn new() -> Self {
        Self::of(tempfile::tempdir().unwrap().path())
    }

    fn of(folder: &Path) -> Self {
        let name = format!("s{}", &blake3::hash(folder.as_os_str().as_encoded_bytes()).to_hex()[..12]);
        psql(&server(), &format!("SELECT pg_advisory_xact_lock(1); CREATE SCHEMA IF NOT EXISTS {name}"));
        Self(name)
    }

    /// Its connections carry the schema's name.
    fn url(&self) -> String {
        format!("{0}?options=-csearch_path%3D{1}&application_name={1}", server(), self.0)
    }

    fn store(&self) -> PostGis {
        PostGis::open(&self.url()).unwrap()
    }

    fn sql(&self, sql: &str) -> String {
        psql(&server(), &format!("SET search_path = {}, public; SET timezone = 'UTC'; {sql}", self.0))
    }

    fn sessions(&self, column: &str) -> String {
        self.sql(&format!("SELECT {column} FROM pg_stat_activity WHERE application_name = '{}'", self.0))
    }
}

fn points_type() -> Arc<FeatureType> {
    feature_type("points", "n:Integer,*geom:Point")
}

fn points(count: i32) -> FeatureBatch {
    let scratch = Scratch::default();
    let place = geometry("POINT (1 2)", &scratch);
    batch(&points_type(), (0..count).map(|n| [Value::Integer(n), place]))
}

/// Each feature's id and values, as a person would write them.
fn shown(store: &dyn DataStore, type_name: &str, filter: &str) -> Vec<String> {
    let (query, scratch) = (Query { filter: Some(filter.into()), ..Query::default() }, Scratch::default());
    let row = |batch: &FeatureBatch, row| {
        let values = batch.each_column().map(|column| geoingest_core::text::display(column.value(row, &scratch)));
        format!("{}: {}", batch.ids().value(row), values.collect::<Vec<_>>().join("|"))
    };
    result(store, type_name, &query).iter().flat_map(|batch| (0..batch.len()).map(move |at| row(batch, at))).collect()
}
