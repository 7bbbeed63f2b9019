//! Finding, replacing and deleting rows. A row that is replaced keeps its key, and so its place in the table.

use std::collections::HashMap;

use geoingest_core::{BatchEncoder, FeatureBatch, Refusal, RowError};
use geoingest_store::{KeyValue, Outline, RowKey};
use rusqlite::types::ValueRef;
use rusqlite::{Statement, ToSql};
use uuid::Uuid;

use super::Writer;
use super::encode::Rows;
use crate::fault::Fault;
use crate::layer::Extra;
use crate::names::identifier;
use crate::{catalog, create, indexes, read};

/// Changes come back to pages at random, and each time that the cache overflows the journal is synced.
const CACHE_FOR_CHANGES: &str = "PRAGMA cache_size = -262144; PRAGMA threads = 2";
/// Each set of these that a row leaves unchanged has a statement of its own.
const MOST_COMPARED_COLUMNS: usize = 8;

impl Writer {
    pub(super) fn rows_with(&mut self, attribute: Option<usize>, keys: &[KeyValue<'_>]) -> Result<Vec<RowKey>, Fault> {
        self.database.execute_batch(CACHE_FOR_CHANGES)?;
        let column = match attribute {
            Some(attribute) => self.layer.columns[attribute].name.clone(),
            None => create::extra_column(&self.database, &mut self.layer, Extra::Id)?,
        };
        indexes::ensure(&self.database, &self.layer.table, &column)?;
        let [table, key, column] = [&self.layer.table, &self.layer.key, &column].map(|name| identifier(name));
        let select = |test: &str| self.database.prepare_cached(&format!("SELECT {key} FROM {table} WHERE {test}"));
        let mut by_value = select(&format!("{column} = ? COLLATE BINARY"))?;
        // A row that another program added has no id but its key.
        let mut by_row_key = select(&format!("{key} = ? AND {column} IS NULL"))?;
        let keys_are_ids = attribute.is_none() && select(&format!("{column} IS NULL"))?.exists([])?;

        let (mut keys, mut rows) = (keys.to_vec(), Vec::new());
        keys.sort_unstable();
        for key in keys {
            match key {
                KeyValue::Whole(number) => find(&mut by_value, number, &mut rows)?,
                KeyValue::Text(text) => {
                    find(&mut by_value, text, &mut rows)?;
                    if keys_are_ids && let Ok(number) = text.parse::<i64>() {
                        find(&mut by_row_key, number, &mut rows)?;
                    }
                }
                KeyValue::Uuid(bytes) => {
                    let (uuid, mut text) = (Uuid::from_bytes(bytes).hyphenated(), [0; 36]);
                    find(&mut by_value, &*uuid.encode_lower(&mut text), &mut rows)?;
                    find(&mut by_value, &*uuid.encode_upper(&mut text), &mut rows)?;
                }
            }
        }
        rows.sort_unstable();
        rows.dedup();
        Ok(rows)
    }

    pub(super) fn rows_within(&mut self, outline: &Outline) -> Result<Vec<RowKey>, Fault> {
        self.database.execute_batch(CACHE_FOR_CHANGES)?;
        self.flush_index()?;
        Ok(read::keys_within(&self.database, &self.layer, outline)?.into_iter().map(RowKey).collect())
    }

    pub(super) fn update(&mut self, keys: &[RowKey], batch: &FeatureBatch) -> Result<Vec<Refusal>, Fault> {
        let unencodable = |error: geoingest_core::SinkError| Fault::Other(error.to_string());
        let mut encoded = self.encoder.encode(batch).map_err(unencodable)?;
        let rows: Rows = encoded.payload.open().map_err(unencodable)?;
        let mut update = self.plan_update(&rows)?;
        let (mut reader, mut cells, mut refused) = (rows.cells.reader(), Vec::new(), Vec::new());
        for (place, (entry, row)) in rows.entries.iter().zip(rows.batch_rows()).enumerate() {
            let RowKey(key) = keys[row];
            cells.clear();
            cells.extend(reader.by_ref().take(update.columns.len()));
            let mut select = self.database.statement(&update.select)?;
            select.start([key])?;
            let stored = select.next_row()?.ok_or_else(read::row_is_gone)?;
            let mut unchanged = 0;
            for (bit, &column) in update.compared.iter().enumerate() {
                unchanged |= u8::from(stored.cell(bit)? == cells[column]) << bit;
            }
            select.start([])?;

            let (sql, written) = update.statement(unchanged);
            let mut bound = written.iter().map(|&column| cells[column]).chain([ValueRef::Integer(key)]);
            let (changed, outcome) = self.database.statement(sql)?.execute(&mut bound);
            if let Some(error) = self.refusal(changed == 0, outcome)? {
                refused.push((place, error));
            } else if self.layer.geometry_column().is_some() && unchanged & 1 == 0 {
                self.lost_geometries = true;
                self.index.iter_mut().for_each(|index| index.move_to(key, Some(*entry)));
            }
        }
        let (summary, refusals) = rows.without(refused);
        self.added.add(summary);
        self.has_changed_rows = true;
        self.writeback.wrote(rows.cells.len());
        encoded.refusals.extend(refusals);
        Ok(encoded.refusals)
    }

    fn plan_update(&mut self, rows: &Rows) -> Result<Update, Fault> {
        let columns = self.columns_for(rows)?;
        let sql = "SELECT part.name FROM pragma_index_list(?) AS list, pragma_index_info(list.name) AS part
                   WHERE part.name NOT NULL";
        let indexed = catalog::texts(&self.database, sql, [&self.layer.table])?;
        let costly = self.layer.geometry_column().into_iter().chain(indexed.iter().map(String::as_str));
        let compared = costly.filter_map(|name| columns.iter().position(|column| *column == identifier(name)));
        let compared: Vec<_> = compared.take(MOST_COMPARED_COLUMNS).collect();

        let [table, key] = [&self.layer.table, &self.layer.key].map(|name| identifier(name));
        let selected: Vec<_> = compared.iter().map(|&column| &*columns[column]).chain([&*key]).collect();
        let extras = self.layer.extras.values().map(|name| identifier(name));
        Ok(Update {
            select: format!("SELECT {} FROM {table} WHERE {key} = ?", selected.join(",")),
            cleared: extras.filter(|name| !columns.contains(name)).collect(),
            start: format!("UPDATE {} {table}", self.conflict_clause()),
            key,
            columns,
            compared,
            statements: HashMap::new(),
        })
    }

    pub(super) fn remove(&mut self, rows: &[RowKey]) -> Result<(), Fault> {
        let [table, key] = [&self.layer.table, &self.layer.key].map(|name| identifier(name));
        let sql = format!("DELETE FROM {table} WHERE {key} = ?");
        for &RowKey(key) in rows {
            let (deleted, outcome) = self.database.statement(&sql)?.execute(&mut [ValueRef::Integer(key)].into_iter());
            if let Some(RowError { reason, .. }) = self.refusal(deleted == 0, outcome)? {
                return Err(Fault::Other(format!("a feature cannot be deleted, since {reason}")));
            }
            self.index.iter_mut().for_each(|index| index.move_to(key, None));
            self.added_rows -= 1;
            (self.has_changed_rows, self.lost_geometries) = (true, true);
        }
        Ok(())
    }
}

fn find(select: &mut Statement<'_>, cell: impl ToSql, rows: &mut Vec<RowKey>) -> rusqlite::Result<()> {
    select.query_map([cell], |row| row.get(0))?.try_for_each(|row| row.map(|row| rows.push(RowKey(row))))
}

/// SQLite updates an index whenever its column is set, so an indexed cell is set only if it differs.
struct Update {
    /// One for each cell of a row.
    columns: Vec<String>,
    /// Places among those: first the geometry's, if there is one, and then the indexed ones.
    compared: Vec<usize>,
    /// Gives the stored cells of the compared columns.
    select: String,
    /// The extras that these rows have no cells for.
    cleared: Vec<String>,
    start: String,
    key: String,
    /// By which compared columns are unchanged, the SQL and the cells that it takes.
    statements: HashMap<u8, (String, Vec<usize>)>,
}

impl Update {
    fn statement(&mut self, unchanged: u8) -> &(String, Vec<usize>) {
        self.statements.entry(unchanged).or_insert_with(|| {
            let bit_of = |column: &usize| self.compared.iter().position(|compared| compared == column);
            let is_changed = |column: &usize| bit_of(column).is_none_or(|bit| unchanged >> bit & 1 == 0);
            let mut written: Vec<_> = (0..self.columns.len()).filter(is_changed).collect();
            // A statement has to set something.
            written.extend(written.is_empty().then_some(0));
            let set = written.iter().map(|&column| format!("{} = ?", self.columns[column]));
            let set: Vec<_> = set.chain(self.cleared.iter().map(|column| format!("{column} = NULL"))).collect();
            (format!("{} SET {} WHERE {} = ?", self.start, set.join(","), self.key), written)
        })
    }
}
