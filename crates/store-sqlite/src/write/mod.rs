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
use crate::{GeoPackage, catalog, connect, create};
use draft::Draft;
use encode::{Encoder, Rows};
use summary::Summary;
use writeback::Writeback;

const CELLS_PER_STATEMENT: usize = 512;

/// Dropping it closes the connection, which rolls back, and only then removes any draft.
pub(crate) struct Writer {
    database: Database,
    draft: Option<Draft>,
    store: GeoPackage,
    layer: Layer,
    encoder: Arc<Encoder>,
    /// Whether the table has triggers that someone else wrote. Then all triggers run, for one row at a time.
    /// Otherwise none do, and their work is done here in bulk.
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
        // This is also the first write, so a file or folder that is read-only fails now and not after the input is read.
        database.execute("UPDATE gpkgext_geoingest SET format_version = format_version + 0", [])?;
        let runs_triggers = has_foreign_insert_triggers(&database, &layer)?;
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

    /// The SQL that inserts this many rows, and the columns of each.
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
        let (mut cells, mut done, mut refusals) = (rows.cells.reader(), 0, Vec::new());
        let mut skipped = 0;
        while done < rows.entries.len() {
            let (sql, count) =
                if rows.entries.len() - done >= group { (&insert_group, group) } else { (&insert_one, 1) };
            let start = cells.clone();
            let (inserted, outcome) = self.database.statement(sql)?.execute(&mut cells);
            let reason = match outcome {
                Ok(()) => (inserted < count).then(|| "a trigger ignores it".into()),
                // Only a table that another program made has constraints.
                Err(error)
                    if error.sqlite_error_code() == Some(ErrorCode::ConstraintViolation)
                        && !self.database.is_autocommit() =>
                {
                    Some(error.to_string())
                }
                Err(error) => return Err(error.into()),
            };
            self.note_inserted(&rows.entries[done..done + inserted])?;
            done += inserted;
            if let Some(reason) = reason {
                skipped +=
                    rows.left_out[skipped..].iter().zip(skipped..).take_while(|(row, n)| **row <= done + n).count();
                let error = RowError::new(format!("the layer {:?} refuses the row: {reason}", self.layer.table));
                refusals.push(Refusal { row: done + skipped, error });
                done += 1;
                cells = start;
                cells.nth((inserted + 1) * columns.len() - 1);
            }
        }
        if refusals.len() < rows.entries.len() {
            self.added.add(rows.summary);
        }
        self.writeback.wrote(rows.cells.len());
        Ok(refusals)
    }

    /// Takes account of the rows that the last statement inserted.
    fn note_inserted(&mut self, entries: &[Entry]) -> Result<(), Fault> {
        let (count @ 1.., last_key) = (i64::try_from(entries.len()).unwrap_or(0), self.database.last_insert_rowid())
        else {
            return Ok(());
        };
        self.added_rows += count;
        match &mut self.index {
            Some(index) => index.add(&mut self.database, &mut self.layer.index_runs, last_key - count + 1, entries),
            None => Ok(()),
        }
    }

    fn finish(mut self, receipts: &[Receipt]) -> Result<(), Fault> {
        if self.has_failed {
            return Err(Fault::Other("nothing was stored, because an earlier write failed".into()));
        }
        if let Some(index) = &mut self.index {
            index.flush(&mut self.database, &mut self.layer.index_runs)?;
        }
        if self.added_rows > 0 {
            self.added.record(&self.database, &self.layer.table, self.had_geometries)?;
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

fn has_foreign_insert_triggers(database: &Database, layer: &Layer) -> Result<bool, Fault> {
    let index_trigger = layer.geometry_column().map(|column| rtree::insert_trigger(&layer.table, column));
    let known = Taken::new(index_trigger.into_iter().chain([create::count_trigger("insert", &layer.table)]));
    let sql = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE
               AND name NOT LIKE 'rtree%update_' AND name NOT LIKE 'rtree%delete'
               AND name NOT LIKE 'trigger_delete_feature_count%'";
    Ok(!catalog::texts(database, sql, [&layer.table])?.iter().all(|trigger| known.contains(trigger)))
}

impl FeatureSink for Writer {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        self.encoder.clone()
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        let rows: Rows = payload.open()?;
        let outcome = match self.has_failed {
            true => Err(Fault::Other("nothing was stored, because an earlier write failed".into())),
            false if rows.entries.is_empty() => Ok(Vec::new()),
            false => self.insert(&rows),
        };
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
