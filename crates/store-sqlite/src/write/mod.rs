//! One transaction on one layer.

mod cells;
mod draft;
mod edit;
mod encode;
mod summary;
mod writeback;

use std::sync::{Arc, Once};

use geoingest_core::{BatchEncoder, FeatureBatch, FeatureSink, FeatureType, Payload, Refusal, RowError, SinkError};
use geoingest_store::{FeatureWriter, KeyValue, Outline, Receipt, RowKey, StoreError};
use rusqlite::ErrorCode;
use rusqlite::config::DbConfig;

use crate::fault::Fault;
use crate::layer::{Extra, Layer};
use crate::names::{Taken, identifier};
use crate::raw::Database;
use crate::rtree::{self, Entry, Index};
use crate::{GeoPackage, alter, catalog, connect, create, indexes, read};
use draft::Draft;
use encode::{Encoder, Rows};
use summary::Summary;
use writeback::Writeback;

const CELLS_PER_STATEMENT: usize = 2048;
/// SQLite's own default.
const CHECKPOINT_PAGES: i32 = 1000;

/// Dropping it rolls back, and only then removes any draft.
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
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
    /// Less those deleted.
    added_rows: i64,
    has_changed_rows: bool,
    /// Whether any were moved or deleted, so that the extent may have shrunk.
    lost_geometries: bool,
    /// After a failed write, SQLite may have rolled back, or kept half of it.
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
        let (mut database, draft) = Self::connect(store, &on_wait)?;
        let writeback = Writeback::new(draft.as_ref().map_or(&*store.path, Draft::path), database.is_kept());
        let (layer, runs_triggers) = match database.recall(feature_type.name())? {
            Some(layer) => (layer, false),
            None => find_or_create(&database, feature_type)?,
        };
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, runs_triggers)?;
        let index = Index::of(&database, &layer)?;
        let had_geometries = match &index {
            Some(index) => !index.is_empty(&database)?,
            None => database.prepare_cached(&format!("SELECT 1 FROM {}", identifier(&layer.table)))?.exists([])?,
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
            has_changed_rows: false,
            lost_geometries: false,
            has_failed: false,
            writeback,
        })
    }

    fn connect(store: &GeoPackage, on_wait: &dyn Fn()) -> Result<(connect::Transaction, Option<Draft>), Fault> {
        if let Some(mut turn) = store.keeping.turn(on_wait)
            && let Some(kept) = turn.connection(on_wait)?
        {
            return Ok((connect::begin(kept, Some(turn), on_wait)?, None));
        }
        let draft = Draft::start(&store.path, on_wait)?;
        Ok((connect::writer(draft.as_ref().map_or(&*store.path, Draft::path), on_wait)?, draft))
    }

    /// OR FAIL spares SQLite a statement journal, but would override what a trigger's own statements ask for.
    fn conflict_clause(&self) -> &'static str {
        if self.runs_triggers { "" } else { "OR FAIL" }
    }

    /// Naming the key, even to leave it null, would bring the statement journal back.
    fn insert_sql(&self, columns: &[String], rows: usize) -> String {
        let (verb, table) = (format!("INSERT {}", self.conflict_clause()), identifier(&self.layer.table));
        let row = format!("(?{})", ",?".repeat(columns.len() - 1));
        format!("{verb} INTO {table} ({}) VALUES {}", columns.join(","), vec![row; rows].join(","))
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
        let insert_group = if rows.entries.len() >= group { self.insert_sql(&columns, group) } else { String::new() };
        let insert_one = self.insert_sql(&columns, 1);
        let (mut cells, mut left, mut refused) = (rows.cells.reader(), &rows.entries[..], Vec::new());
        while !left.is_empty() {
            let (sql, count) = if left.len() >= group { (&insert_group, group) } else { (&insert_one, 1) };
            let start = cells.clone();
            let (inserted, outcome) = self.database.statement(sql)?.execute(&mut cells);
            let refusal = self.refusal(inserted < count, outcome)?;
            self.note_inserted(&left[..inserted])?;
            left = &left[inserted..];
            if let Some(error) = refusal {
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

    /// Why a statement stopped short of a row, if it did. Only a table that another program made has constraints, and
    /// breaking one may also have ended the transaction.
    fn refusal(&self, stopped_short: bool, outcome: rusqlite::Result<()>) -> Result<Option<RowError>, Fault> {
        let is_about_one_row = |error: &rusqlite::Error| {
            error.sqlite_error_code() == Some(ErrorCode::ConstraintViolation) && !self.database.is_autocommit()
        };
        let reason = match outcome {
            Ok(()) => stopped_short.then(|| "a trigger ignores it".into()),
            Err(error) if stopped_short && is_about_one_row(&error) => Some(error.to_string()),
            Err(error) => return Err(error.into()),
        };
        Ok(reason.map(|reason| RowError::new(format!("the layer {:?} refuses the row: {reason}", self.layer.table))))
    }

    /// Takes account of the rows that the last statement inserted.
    fn note_inserted(&mut self, entries: &[Entry]) -> Result<(), Fault> {
        let count = i64::try_from(entries.len()).unwrap_or_default();
        self.added_rows += count;
        self.has_changed_rows |= count > 0;
        let Some(index) = self.index.as_mut().filter(|_| count > 0) else { return Ok(()) };
        let first_key = self.database.last_insert_rowid() - (count - 1);
        index.add(&mut self.database, &mut self.layer.index_runs, first_key, entries)
    }

    fn check_usable(&self) -> Result<(), Fault> {
        if self.has_failed { Err(Fault::Other("nothing was stored, because a write failed".into())) } else { Ok(()) }
    }

    /// Does one step of the transaction. If it fails, nothing can be committed.
    fn step<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, StoreError> {
        let outcome = self.check_usable().and_then(|()| work(self));
        self.has_failed = outcome.is_err();
        self.store.attempt(|| outcome)
    }

    fn flush_index(&mut self) -> Result<(), Fault> {
        self.index.as_mut().map_or(Ok(()), |index| index.settle(&mut self.database, &mut self.layer.index_runs))
    }

    fn change_type(&mut self, target: &Arc<FeatureType>) -> Result<(), Fault> {
        self.flush_index()?;
        self.had_geometries &= self.layer.geometry_column().is_some();
        alter::columns(&self.database, &mut self.layer, target)?;
        self.encoder = Arc::new(Encoder::new(&self.layer));
        self.index = Index::of(&self.database, &self.layer)?.filter(|_| !self.runs_triggers);
        self.has_changed_rows = true;
        Ok(())
    }

    fn finish(mut self, receipts: &[Receipt]) -> Result<(), Fault> {
        self.check_usable()?;
        self.flush_index()?;
        if self.has_changed_rows {
            self.added.record(&self.database, &self.layer.table, self.had_geometries)?;
            indexes::ensure_for_attributes(&self.database, &self.layer)?;
        }
        if self.lost_geometries {
            summary::shrink_extent(&self.database, &self.layer)?;
        }
        if !self.runs_triggers {
            summary::add_to_count(&self.database, &self.layer.table, self.added_rows)?;
        }
        catalog::update(&self.database, &self.layer)?;
        catalog::add_receipts(&self.database, self.layer.feature_type.name(), receipts)?;
        if self.database.is_kept() {
            // SQLite would copy a long log into the file before it returns from the commit. That can be done later.
            let pages = if self.writeback.is_large() { 0 } else { CHECKPOINT_PAGES };
            self.database.checkpoint_after(pages);
        }
        self.writeback.finish()?;
        self.database.commit(Some(self.layer).filter(|_| !self.runs_triggers))?;
        let Some(draft) = self.draft else { return Ok(()) };
        draft.publish(&self.store.path)?;
        if let Some(mut turn) = self.store.keeping.turn(&|| {}) {
            turn.connect_if_possible();
        }
        Ok(())
    }
}

/// The layer, and whether its triggers have to run.
fn find_or_create(database: &connect::Transaction, feature_type: &Arc<FeatureType>) -> Result<(Layer, bool), Fault> {
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, true)?;
    create::store(database)?;
    let layer = match catalog::layer(database, feature_type.name())? {
        Some(layer) => layer,
        None => create::layer(database, feature_type)?,
    };
    // With this write, a folder that is read-only fails now, and not after the input has been read. A kept
    // connection is spared it, since a page that changes both first and last makes the commit rewrite the whole log.
    if !(database.is_kept() && catalog::update(database, &layer)?) {
        catalog::save(database, &layer)?;
    }
    let runs_triggers = has_foreign_triggers(database, &layer)? || may_run_out_of_keys(database, &layer)?;
    if runs_triggers {
        rtree::define_functions(database)?;
    }
    Ok((layer, runs_triggers))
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
        Ok(self.step(|writer| writer.insert(&rows))?)
    }
}

impl FeatureWriter for Writer {
    fn feature_type(&self) -> &Arc<FeatureType> {
        &self.layer.feature_type
    }

    fn receipts(&mut self, file_name: &str) -> Result<Vec<Receipt>, StoreError> {
        self.store.attempt(|| catalog::receipts(&self.database, self.layer.feature_type.name(), file_name))
    }

    fn alter(&mut self, target: &Arc<FeatureType>) -> Result<(), StoreError> {
        self.step(|writer| writer.change_type(target))
    }

    fn locate(&mut self, attribute: Option<usize>, keys: &[KeyValue<'_>]) -> Result<Vec<RowKey>, StoreError> {
        self.step(|writer| writer.rows_with(attribute, keys))
    }

    fn candidates(&mut self, outline: &Outline) -> Result<Vec<RowKey>, StoreError> {
        self.step(|writer| writer.rows_within(outline))
    }

    fn fetch(&mut self, rows: &[RowKey], attributes: &[usize]) -> Result<FeatureBatch, StoreError> {
        self.step(|writer| read::fetch(&mut writer.database, &writer.layer, rows, attributes))
    }

    fn replace(&mut self, rows: &[RowKey], batch: &FeatureBatch) -> Result<Vec<Refusal>, StoreError> {
        self.step(|writer| writer.update(rows, batch))
    }

    fn delete(&mut self, rows: &[RowKey]) -> Result<(), StoreError> {
        self.step(|writer| writer.remove(rows))
    }

    fn commit(self: Box<Self>, receipts: &[Receipt]) -> Result<(), StoreError> {
        self.store.clone().attempt(|| self.finish(receipts))
    }
}
