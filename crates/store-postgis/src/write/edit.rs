//! Finding, reading, replacing and deleting rows. Those that are found stay locked against other programs too.

use std::sync::Arc;

use geoingest_core::{FeatureBatch, Refusal};
use geoingest_store::{KeyValue, RowKey};
use uuid::Uuid;

use super::Writer;
use crate::conditions::{self, has_id, has_text};
use crate::fault::Fault;
use crate::rows::Decoder;
use crate::schema::Extra;
use crate::schema::indexes::{Indexed, Indexes, TEXT};
use crate::sql::array;
use crate::transaction::Lock;

pub(super) const MOST_ROWS_PER_FETCH: usize = 16_384;
const FETCH_BYTES: usize = 4 << 20;
const ROWS_PER_DELETE: usize = 65_536;
/// For thousands of keys the planner would rather read the whole table, and would do so again for every batch.
const BY_INDEX: &str =
    "SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off";

impl Writer {
    /// Waits for any other writer that changes features.
    fn start_editing(&mut self) -> Result<Indexes, Fault> {
        if let Some(indexes) = self.indexes.take() {
            return Ok(indexes);
        }
        if self.table.has_children {
            return Err(Fault::Other(format!(
                "the rows of {:?} are spread over several tables and have no one integer key, so they can only be \
                 appended and read",
                self.table.name
            )));
        }
        self.ensure_primary_key()?;
        let lock = Lock::Edits.on(&self.table.site, self.table.feature_type.name());
        Indexes::read(&mut self.transaction, &format!("SELECT {lock}; {BY_INDEX}"), &self.table)
    }

    pub(super) fn rows_with(&mut self, attribute: Option<usize>, keys: &[KeyValue<'_>]) -> Result<Vec<RowKey>, Fault> {
        let mut indexes = self.start_editing()?;
        let table = &self.table;
        let column = match attribute {
            Some(place) => table.columns[place].as_ref().map(|own| (&own.name, own.kind, own.is_indexable())),
            None => table.extras[Extra::Id as usize].as_ref().map(|name| (name, TEXT, true)),
        };
        let form = match column {
            Some((name, kind, true)) => indexes.ensure(&mut self.transaction, table, name, kind)?,
            _ => Indexed::Whole,
        };
        self.indexes = Some(indexes);
        let texts = keys.iter().map(|key| match *key {
            KeyValue::Text(text) => text.to_owned(),
            KeyValue::Whole(whole) => whole.to_string(),
            KeyValue::Uuid(bytes) => Uuid::from_bytes(bytes).to_string(),
        });
        let texts: Vec<_> = texts.collect();
        let condition = match (attribute.map(|place| table.reading(place)), keys.first()) {
            (_, None) => return Ok(Vec::new()),
            (None, _) => has_id(table, &texts, Some(form)),
            (Some(None), _) => conditions::TRUE.into(),
            (Some(Some(value)), Some(KeyValue::Text(_))) => has_text(&value, &texts, Some(form)),
            (Some(Some(value)), Some(KeyValue::Whole(_))) => format!("{value} = ANY({})", array(texts, "bigint")),
            (Some(Some(value)), Some(KeyValue::Uuid(_))) => format!("{value} = ANY({})", array(texts, "uuid")),
        };
        self.rows_where(&condition)
    }

    pub(super) fn rows_where(&mut self, condition: &str) -> Result<Vec<RowKey>, Fault> {
        self.indexes = Some(self.start_editing()?);
        let (row_name, relation) = (&self.table.row_name, self.table.relation());
        let sql = format!("SELECT {} FROM {relation} WHERE {condition} FOR NO KEY UPDATE", row_name.column());
        let mut rows: Vec<_> = self.transaction.map(&sql, |text| row_name.parse(text))?.into_iter().flatten().collect();
        rows.sort_unstable();
        Ok(rows)
    }

    pub(super) fn read(&mut self, rows: &[RowKey], attributes: &[usize]) -> Result<FeatureBatch, Fault> {
        let rows = &rows[..rows.len().min(self.rows_per_fetch)];
        let decoder = Decoder::new(&self.table, attributes, Arc::new(self.table.feature_type.projected(attributes)));
        self.transaction.start_download(&decoder.select(&self.table.row_name.among(rows), true))?;
        let first = self.transaction.download(FETCH_BYTES)?;
        // What does not suit one batch is dropped, and fewer rows are asked for the next time.
        let mut is_cut = false;
        while self.transaction.download(FETCH_BYTES)?.is_some() {
            is_cut = true;
        }
        match first.map(|first| decoder.decode(&first)).transpose()? {
            Some(batch) if is_cut || batch.len() == rows.len() => {
                self.rows_per_fetch =
                    if is_cut { batch.len() } else { self.rows_per_fetch + 1 }.min(MOST_ROWS_PER_FETCH);
                Ok(batch)
            }
            _ => Err(Fault::Other("a feature that was just found has gone; does a trigger move it?".into())),
        }
    }

    pub(super) fn update(&mut self, keys: &[RowKey], batch: &FeatureBatch) -> Result<Vec<Refusal>, Fault> {
        let (rows, mut refusals) = self.encoder.rows(batch);
        if !rows.ends.is_empty() {
            self.make_room_for(&rows)?;
            refusals.extend(self.merge(&rows, Some(keys))?);
        }
        Ok(refusals)
    }

    pub(super) fn remove(&mut self, rows: &[RowKey]) -> Result<(), Fault> {
        for rows in rows.chunks(ROWS_PER_DELETE) {
            let sql = format!("DELETE FROM {} WHERE {}", self.table.relation(), self.table.row_name.among(rows));
            if self.transaction.query(&sql)?.count != rows.len() as u64 {
                return Err(Fault::Other("a feature cannot be deleted, since a trigger or a policy keeps it".into()));
            }
        }
        Ok(())
    }
}
