//! A store that is one schema of a PostGIS database.
//!
//! `connect` turns a URL and the environment into a pool of blocking connections. Each type is a table, which `schema`
//! finds, makes and changes, whoever made it. `rows` turns batches into the binary COPY format and back, on any
//! thread. A `scan` streams one COPY, which `conditions` narrow. A writer in `write` is one `transaction`, in which
//! advisory locks order the few things that cannot happen at once.

mod conditions;
mod connect;
mod fault;
mod receipts;
mod rows;
mod scan;
mod schema;
mod sql;
mod transaction;
mod write;

use std::sync::Arc;

use geoingest_core::FeatureType;
use geoingest_store::{DataStore, FeatureWriter, Narrowing, Receipt, Scan, StoreError};

use connect::{Pool, Settings};
use fault::Fault;
use schema::{Table, catalog, define};
use transaction::{Lock, Transaction};

/// Clones share their connections.
#[derive(Clone)]
pub struct PostGis {
    pool: Arc<Pool>,
    location: Arc<str>,
}

impl PostGis {
    /// Names the store, as libpq would with this URL and the `PG*` variables. Nothing connects until it is used.
    pub fn open(url: &str) -> Result<Self, StoreError> {
        // A service may have no HOME, and must still find its root certificate.
        let variable = |name: &str| match name {
            "HOME" => std::env::home_dir()?.to_str().map(Into::into),
            _ => std::env::var(name).ok(),
        };
        let settings = Settings::new(url, &variable)
            .map_err(|reason| StoreError::Failed { store: "the PostGIS store".into(), reason })?;
        Ok(Self { location: settings.location.as_str().into(), pool: Pool::new(settings) })
    }

    /// Runs `work`, and names this store in its error.
    fn attempt<T>(&self, work: impl FnOnce() -> Result<T, Fault>) -> Result<T, StoreError> {
        work().map_err(|fault| fault.in_store(&self.location))
    }

    /// The same for work that gives `None` if the type is missing.
    fn attempt_on<T>(&self, name: &str, work: impl FnOnce() -> Result<Option<T>, Fault>) -> Result<T, StoreError> {
        let missing = || StoreError::NoSuchType { store: self.location().into(), type_name: name.into() };
        self.attempt(work)?.ok_or_else(missing)
    }

    /// Commits a change to a whole table.
    fn change_table(
        &self,
        type_name: &str,
        change: impl FnOnce(&mut Transaction, Table) -> Result<(), Fault>,
    ) -> Result<(), StoreError> {
        self.attempt_on(type_name, || {
            let (mut transaction, table) = Transaction::begin(&self.pool, type_name, Lock::Sole, &|| {})?;
            let Some(table) = table else { return Ok(None) };
            change(&mut transaction, table)?;
            transaction.commit().map(Some)
        })
    }
}

impl DataStore for PostGis {
    fn location(&self) -> &str {
        &self.location
    }

    fn type_names(&self) -> Result<Vec<String>, StoreError> {
        self.attempt(|| Ok(self.pool.start(catalog::type_names)?.1))
    }

    fn feature_type(&self, type_name: &str) -> Result<Option<Arc<FeatureType>>, StoreError> {
        let (_, table) = self.attempt(|| self.pool.start(|connection| catalog::table(connection, type_name)))?;
        Ok(table.map(|table| table.feature_type))
    }

    fn scan(&self, type_name: &str, narrowing: &Narrowing) -> Result<Scan, StoreError> {
        self.attempt_on(type_name, || scan::start(self, type_name, narrowing))
    }

    fn history(&self, type_name: &str) -> Result<Vec<Receipt>, StoreError> {
        self.attempt_on(type_name, || {
            let (mut connection, table) = self.pool.start(|connection| catalog::table(connection, type_name))?;
            table.map(|table| receipts::read(&mut connection, &table, None)).transpose()
        })
    }

    fn writer(
        &self,
        feature_type: &Arc<FeatureType>,
        on_wait: &dyn Fn(),
    ) -> Result<Box<dyn FeatureWriter>, StoreError> {
        Ok(Box::new(self.attempt(|| write::Writer::begin(self, feature_type, on_wait))?))
    }

    fn rename_type(&self, type_name: &str, new_name: &str) -> Result<(), StoreError> {
        self.change_table(type_name, |transaction, table| define::rename(transaction, table, new_name))
    }

    fn remove_type(&self, type_name: &str) -> Result<(), StoreError> {
        self.change_table(type_name, |transaction, table| define::remove(transaction, &table))
    }
}
