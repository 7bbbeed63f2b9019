//! One transaction on one table.
//!
//! Rows are appended to a table of ours by one long COPY. Changes, and rows for a table that may refuse some, go through
//! `stage`. Writers append side by side, and take turns only to `edit` or to change the table itself.

mod edit;
mod stage;

use std::sync::{Arc, Once};

use geoingest_core::{BatchEncoder, FeatureBatch, FeatureSink, FeatureType, Payload, Refusal, SinkError};
use geoingest_store::{FeatureWriter, KeyValue, Outline, Receipt, RowKey, StoreError};

use crate::fault::Fault;
use crate::rows::{Encoder, Rows};
use crate::schema::indexes::{self, Indexes};
use crate::schema::{Extra, Table, catalog, define};
use crate::sql::{identifier, list};
use crate::transaction::{Lock, Transaction};
use crate::{PostGis, conditions, receipts};

#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub(crate) struct Writer {
    transaction: Transaction,
    store: PostGis,
    table: Table,
    encoder: Arc<Encoder>,
    /// Whether it has the sole lock, and so may change the table and has to record it.
    is_sole: bool,
    /// While this transaction has made the table and looked nothing up in it, the key of the next row.
    next_key: Option<i64>,
    /// How many of the last columns no row has needed yet.
    unused_columns: u16,
    is_altered: bool,
    has_appended: bool,
    has_staged: bool,
    /// Known once it has the lock for edits.
    indexes: Option<Indexes>,
    rows_per_fetch: usize,
    lookups: receipts::Lookups,
    /// The server answers COMMIT without an error after it has rolled back.
    has_failed: bool,
}

impl Writer {
    pub(crate) fn begin(store: &PostGis, feature_type: &Arc<FeatureType>, on_wait: &dyn Fn()) -> Result<Self, Fault> {
        let (first_wait, mut lock) = (Once::new(), Lock::Shared);
        let (mut transaction, found) = loop {
            let (transaction, found) =
                Transaction::begin(&store.pool, feature_type.name(), lock, &|| first_wait.call_once(on_wait))?;
            // Two writers that both went from the shared lock to the sole one would wait for each other.
            let is_ready = found.as_ref().is_some_and(|table| table.id.is_some() && !table.awaits_indexes);
            if std::mem::replace(&mut lock, if is_ready { Lock::Shared } else { Lock::Sole }) == lock {
                break (transaction, found);
            }
        };
        let next_key = found.is_none().then_some(1);
        let table = match found {
            Some(table) => table.with_srids(&mut transaction)?,
            None => define::create(&mut transaction, feature_type)?,
        };
        Ok(Self {
            transaction,
            store: store.clone(),
            encoder: Arc::new(Encoder::new(&table)),
            table,
            is_sole: lock == Lock::Sole,
            next_key,
            unused_columns: u16::MAX,
            is_altered: false,
            has_appended: false,
            has_staged: false,
            indexes: None,
            rows_per_fetch: edit::MOST_ROWS_PER_FETCH,
            lookups: receipts::Lookups::default(),
            has_failed: false,
        })
    }

    /// Does one step of the transaction. If it fails, nothing can be committed.
    fn step<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, StoreError> {
        let outcome =
            if self.has_failed { Err(Fault::Other("an earlier step of the write failed".into())) } else { work(self) };
        self.has_failed = outcome.is_err();
        self.store.attempt(|| outcome)
    }

    fn become_sole(&mut self) -> Result<(), Fault> {
        if !std::mem::replace(&mut self.is_sole, true) {
            self.transaction.lock(Lock::Sole, self.table.feature_type.name())?;
        }
        Ok(())
    }

    /// Changes the table so that it can take these rows, as far as that is ours to do.
    fn make_room_for(&mut self, rows: &Rows) -> Result<(), Fault> {
        if let Some((_, column)) = self.table.held().find(|(_, column)| column.is_projected()) {
            return Err(Fault::Other(format!(
                "the column {:?} of {:?}, a {}, is not in WGS 84, in which features are stored: load into another \
                 type, or change the column to SRID 4326 with ST_Transform",
                column.name, self.table.name, column.declared
            )));
        }
        for extra in Extra::ALL {
            if rows.needs[extra as usize] && self.table.extras[extra as usize].is_none() {
                self.become_sole()?;
                define::add_extra(&mut self.transaction, &mut self.table, extra)?;
            }
        }
        for (place, used) in rows.dimensions.iter().enumerate() {
            let declared =
                self.table.columns[place].as_ref().filter(|own| own.is_native()).and_then(|own| own.dimensions);
            if self.table.is_ours && declared.is_some_and(|declared| used.iter().any(|own| *own != declared)) {
                self.become_sole()?;
                define::admit(&mut self.transaction, &mut self.table, place, (used.len() == 1).then(|| used[0]))?;
            }
        }
        Ok(())
    }

    /// The column for each cell of a row, quoted.
    fn targets(&self) -> Vec<Option<String>> {
        let [id, others @ ..] = Extra::ALL.map(|extra| self.table.extra(extra));
        let attributes = self.table.held().map(|(_, column)| Some(identifier(&column.name)));
        [id].into_iter().chain(attributes).chain(others).collect()
    }

    fn insert(&mut self, rows: Rows) -> Result<Vec<Refusal>, Fault> {
        if rows.ends.is_empty() {
            return Ok(Vec::new());
        }
        self.make_room_for(&rows)?;
        self.has_appended = true;
        let table = &self.table;
        let takes_all = table.is_ours && !table.has_rules && table.held().all(|(_, column)| column.is_native());
        let Some(columns) = self.targets().into_iter().collect::<Option<Vec<_>>>().filter(|_| takes_all) else {
            return self.merge(&rows, None);
        };
        let relation = table.relation();
        if let Some(next) = &mut self.next_key {
            // Counting here is faster than the sequence, and freezing spares the first reader from writing every page.
            self.unused_columns = self.unused_columns.min(rows.unused_cells());
            let columns = columns[..columns.len() - usize::from(self.unused_columns)].join(",");
            let copy =
                format!("COPY {relation} ({},{columns}) FROM STDIN (FORMAT binary, FREEZE)", table.row_name.column());
            self.transaction
                .upload(&copy, rows.after_numbers(self.unused_columns, |place, _| [Some(*next + place)]))?;
            *next = next.saturating_add_unsigned(rows.ends.len() as u64);
        } else {
            let copy = format!("COPY {relation} ({}) FROM STDIN (FORMAT binary)", list(columns));
            self.transaction.upload(&copy, rows.bytes)?;
        }
        Ok(Vec::new())
    }

    fn ensure_primary_key(&mut self) -> Result<(), Fault> {
        self.next_key.take().map_or(Ok(()), |next| indexes::add_primary_key(&mut self.transaction, &self.table, next))
    }

    fn change_type(&mut self, target: &Arc<FeatureType>) -> Result<(), Fault> {
        self.become_sole()?;
        define::alter(&mut self.transaction, &mut self.table, target)?;
        (self.encoder, self.is_altered, self.indexes) = (Arc::new(Encoder::new(&self.table)), true, None);
        Ok(())
    }

    fn prepare_commit(&mut self, added: &[Receipt]) -> Result<(), Fault> {
        self.ensure_primary_key()?;
        if if self.table.awaits_indexes { self.has_appended } else { self.is_altered } {
            indexes::ensure_for_attributes(&mut self.transaction, &self.table)?;
            self.table.awaits_indexes = false;
        }
        if self.is_sole {
            catalog::save(&mut self.transaction, &mut self.table)?;
        }
        receipts::add(&mut self.transaction, &self.table, added)
    }
}

impl FeatureSink for Writer {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        self.encoder.clone()
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        let rows = payload.open()?;
        Ok(self.step(|writer| writer.insert(rows))?)
    }
}

impl FeatureWriter for Writer {
    fn feature_type(&self) -> &Arc<FeatureType> {
        &self.table.feature_type
    }

    fn receipts(&mut self, file_name: &str) -> Result<Vec<Receipt>, StoreError> {
        self.step(|writer| writer.lookups.read(&mut writer.transaction, &writer.table, file_name))
    }

    fn alter(&mut self, target: &Arc<FeatureType>) -> Result<(), StoreError> {
        self.step(|writer| writer.change_type(target))
    }

    fn locate(&mut self, attribute: Option<usize>, keys: &[KeyValue<'_>]) -> Result<Vec<RowKey>, StoreError> {
        self.step(|writer| writer.rows_with(attribute, keys))
    }

    fn candidates(&mut self, outline: &Outline) -> Result<Vec<RowKey>, StoreError> {
        self.step(|writer| writer.rows_where(&conditions::of(outline, &writer.table)))
    }

    fn fetch(&mut self, rows: &[RowKey], attributes: &[usize]) -> Result<FeatureBatch, StoreError> {
        self.step(|writer| writer.read(rows, attributes))
    }

    fn replace(&mut self, rows: &[RowKey], batch: &FeatureBatch) -> Result<Vec<Refusal>, StoreError> {
        self.step(|writer| writer.update(rows, batch))
    }

    fn delete(&mut self, rows: &[RowKey]) -> Result<(), StoreError> {
        self.step(|writer| writer.remove(rows))
    }

    fn commit(mut self: Box<Self>, receipts: &[Receipt]) -> Result<(), StoreError> {
        self.step(|writer| writer.prepare_commit(receipts))?;
        let Self { store, transaction, .. } = *self;
        store.attempt(|| transaction.commit())
    }
}
