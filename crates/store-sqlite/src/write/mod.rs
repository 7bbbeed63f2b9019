//! One transaction on one layer.

mod cells;
mod draft;
mod encode;
mod summary;
mod writeback;

use std::sync::{Arc, Once};

use geoingest_core::{BatchEncoder, FeatureSink, FeatureType, Payload, Refusal, RowError, SinkError};
use geoingest_store::{FeatureWriter, Receipt, StoreError};
use rusqlite::ErrorCode;
use rusqlite::config::DbConfig;

use crate::fault::Fault;
use crate::layer::{Extra, Layer};
use crate::names::{Taken, identifier};
use crate::raw::Database;
use crate::rtree::{self, Entry, Index};
use crate::{GeoPackage, catalog, connect, create, indexes};
use draft::Draft;
use encode::{Encoder, Rows};
use summary::Summary;
use writeback::Writeback;

const CELLS_PER_STATEMENT: usize = 2048;

/// Dropping it rolls back, and only then removes any draft.
pub(crate) struct Writer {
    database: connect::Transaction,
    draft: Option<Draft>,
    store: GeoPackage,
    layer: Layer,
    encoder: Arc<Encoder>,
    /// As a rule no trigger runs, and their work is done here in bulk. If someone has added a trigger of their own,
    /// they all run, for one row at a time.
    runs_triggers: bool,
    index: Option<Index>,
    had_geometries: bool,
    added: Summary,
    added_rows: i64,
    /// After a failed append, SQLite may have rolled back, or kept half of it.
    has_failed: bool,
    writeback: Writeback,
}

impl Writer {
    pub(crate) fn begin(
        store: &GeoPackage,
        feature_type: &Arc<FeatureType>,
        on_wait: &dyn Fn(),
    ) -> Result<Self, Fault> {
        let first_wait = Once::new();
        let on_wait = || first_wait.call_once(on_wait);
        let draft = Draft::start(&store.path, &on_wait)?;
        let path = draft.as_ref().map_or(&*store.path, Draft::path);
        let (database, writeback) = (connect::writer(path, &on_wait)?, Writeback::new(path));

        create::store(&database)?;
        let layer = match catalog::layer(&database, feature_type.name())? {
            Some(layer) => layer,
            None => create::layer(&database, feature_type)?,
        };
        // With this write, a folder that is read-only fails now, and not after the input has been read.
        catalog::save(&database, &layer)?;
        let runs_triggers = has_foreign_triggers(&database, &layer)? || may_run_out_of_keys(&database, &layer)?;
        if runs_triggers {
            rtree::define_functions(&database)?;
        } else {
            database.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        }
        let index = Index::of(&database, &layer)?;
        let had_geometries = match &index {
            Some(index) => !index.is_empty(&database)?,
            None => database.prepare(&format!("SELECT 1 FROM {}", identifier(&layer.table)))?.exists([])?,
        };
        Ok(Self {
            database,
            draft,
            store: store.clone(),
            encoder: Arc::new(Encoder::new(&layer)),
            layer,
            runs_triggers,
            index: index.filter(|_| !runs_triggers),
            had_geometries,
            added: Summary::default(),
            added_rows: 0,
            has_failed: false,
            writeback,
        })
    }

    fn insert_sql(&self, columns: &[String], rows: usize) -> String {
        // OR FAIL spares SQLite a statement journal, but would override what a trigger's own statements ask for.
        let verb = if self.runs_triggers { "INSERT" } else { "INSERT OR FAIL" };
        let row = format!("(NULL{})", ",?".repeat(columns.len()));
        let [table, key] = [&self.layer.table, &self.layer.key].map(|name| identifier(name));
        format!("{verb} INTO {table} ({key},{}) VALUES {}", columns.join(","), vec![row; rows].join(","))
    }

    /// The columns that the cells of these rows go to.
    fn columns_for(&mut self, rows: &Rows) -> Result<Vec<String>, Fault> {
        let mut columns = vec![create::extra_column(&self.database, &mut self.layer, Extra::Id)?];
        columns.extend(self.layer.columns.iter().map(|column| column.name.clone()));
        for extra in &rows.later_extras {
            columns.push(create::extra_column(&self.database, &mut self.layer, *extra)?);
        }
        Ok(columns.iter().map(|name| identifier(name)).collect())
    }

    fn insert(&mut self, rows: &Rows) -> Result<Vec<Refusal>, Fault> {
        let columns = self.columns_for(rows)?;
        let group = if self.runs_triggers { 1 } else { (CELLS_PER_STATEMENT / columns.len()).max(1) };
        let (insert_group, insert_one) = (self.insert_sql(&columns, group), self.insert_sql(&columns, 1));
        let (mut cells, mut left, mut refused) = (rows.cells.reader(), &rows.entries[..], Vec::new());
        while !left.is_empty() {
            let (sql, count) = if left.len() >= group { (&insert_group, group) } else { (&insert_one, 1) };
            let start = cells.clone();
            let (inserted, outcome) = self.database.statement(sql)?.execute(&mut cells);
            let reason = match outcome {
                Ok(()) => (inserted < count).then(|| "a trigger ignores it".into()),
                Err(error) if inserted < count && self.is_about_one_row(&error) => Some(error.to_string()),
                Err(error) => return Err(error.into()),
            };
            self.note_inserted(&left[..inserted])?;
            left = &left[inserted..];
            if let Some(reason) = reason {
                let error = RowError::new(format!("the layer {:?} refuses the row: {reason}", self.layer.table));
                refused.push((rows.entries.len() - left.len(), error));
                left = &left[1..];
                cells = start;
                cells.nth((inserted + 1) * columns.len() - 1);
            }
        }
        let (summary, refusals) = rows.without(refused);
        self.added.add(summary);
        self.writeback.wrote(rows.cells.len());
        Ok(refusals)
    }

    /// Only a table that another program made has constraints. Breaking one may also have ended the transaction.
    fn is_about_one_row(&self, error: &rusqlite::Error) -> bool {
        error.sqlite_error_code() == Some(ErrorCode::ConstraintViolation) && !self.database.is_autocommit()
    }

    /// Takes account of the rows that the last statement inserted.
    fn note_inserted(&mut self, entries: &[Entry]) -> Result<(), Fault> {
        let count = i64::try_from(entries.len()).unwrap_or_default();
        self.added_rows += count;
        let Some(index) = self.index.as_mut().filter(|_| count > 0) else { return Ok(()) };
        let first_key = self.database.last_insert_rowid() - (count - 1);
        index.add(&mut self.database, &mut self.layer.index_runs, first_key, entries)
    }

    fn check_usable(&self) -> Result<(), Fault> {
        if self.has_failed { Err(Fault::Other("nothing was stored, because a write failed".into())) } else { Ok(()) }
    }

    fn finish(mut self, receipts: &[Receipt]) -> Result<(), Fault> {
        self.check_usable()?;
        if let Some(index) = &mut self.index {
            index.flush(&mut self.database, &mut self.layer.index_runs)?;
        }
        if self.added_rows > 0 {
            self.added.record(&self.database, &self.layer.table, self.had_geometries)?;
            indexes::ensure_for_attributes(&self.database, &self.layer)?;
        }
        if !self.runs_triggers {
            summary::add_to_count(&self.database, &self.layer.table, self.added_rows)?;
        }
        catalog::save(&self.database, &self.layer)?;
        catalog::add_receipts(&self.database, self.layer.feature_type.name(), receipts)?;
        self.writeback.finish()?;
        self.database.execute_batch("COMMIT")?;
        drop(self.database);
        self.draft.map_or(Ok(()), |draft| draft.publish(&self.store.path))
    }
}

fn has_foreign_triggers(database: &Database, layer: &Layer) -> Result<bool, Fault> {
    let index_triggers = layer.geometry_column().into_iter().flat_map(|column| rtree::triggers(&layer.table, column));
    let known =
        Taken::new(index_triggers.chain(["insert", "delete"].map(|on| create::count_trigger(on, &layer.table))));
    let sql = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE";
    Ok(!catalog::texts(database, sql, [&layer.table])?.iter().all(|trigger| known.contains(trigger)))
}

/// After the largest key, SQLite picks keys at random, and only the index's trigger can tell which.
fn may_run_out_of_keys(database: &Database, layer: &Layer) -> Result<bool, Fault> {
    let sql = format!("SELECT 1 FROM {} WHERE {} > ?", identifier(&layer.table), identifier(&layer.key));
    Ok(database.prepare(&sql)?.exists([i64::MAX / 2])?)
}

impl FeatureSink for Writer {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        self.encoder.clone()
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        let rows: Rows = payload.open()?;
        let outcome = self.check_usable().and_then(|()| self.insert(&rows));
        self.has_failed = outcome.is_err();
        Ok(self.store.attempt(|| outcome)?)
    }
}

impl FeatureWriter for Writer {
    fn feature_type(&self) -> &Arc<FeatureType> {
        &self.layer.feature_type
    }

    fn receipts(&mut self, file_name: &str) -> Result<Vec<Receipt>, StoreError> {
        self.store.attempt(|| catalog::receipts(&self.database, self.layer.feature_type.name(), file_name))
    }

    fn commit(self: Box<Self>, receipts: &[Receipt]) -> Result<(), StoreError> {
        self.store.clone().attempt(|| self.finish(receipts))
    }
}
