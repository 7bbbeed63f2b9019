//! A store that is one GeoPackage 1.4 file.
//!
//! Each type is a `layer`: a table, and the way that its columns hold attributes. The `catalog` finds layers, also
//! those that other programs made, `create` adds one, and `alter` changes one.
//! Within `write`, an encoder turns batches into cells on any
//! thread, so that the one thread which owns the transaction only binds and steps, and the `rtree` is packed instead of
//! inserted into. A scan in `read` cuts the table into ranges, which several connections read from one snapshot.
//! All unsafe code is in `raw`.

mod alter;
mod blob;
mod catalog;
mod connect;
mod create;
mod fault;
mod indexes;
mod kept;
mod layer;
mod names;
mod raw;
mod read;
mod rtree;
mod write;

use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use geoingest_core::FeatureType;
use geoingest_store::{DataStore, FeatureWriter, Narrowing, Receipt, Scan, StoreError};

use fault::Fault;

/// Each call makes its own connection, unless the store is `kept` open. Either way it sees what other programs have done.
#[derive(Clone, Debug)]
pub struct GeoPackage {
    /// Absolute, so that SQLite cannot take it for a URI or for `:memory:`.
    path: PathBuf,
    location: String,
    keeping: Arc<kept::Keeping>,
}

impl GeoPackage {
    /// Names the store. Nothing is read or created until it is used.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let location = path.display().to_string();
        match path::absolute(path) {
            Ok(path) => Ok(Self { path, location, keeping: Arc::default() }),
            Err(error) => Err(Fault::from(error).in_store(&location)),
        }
    }

    /// Runs `work`, and names this store in its error.
    fn attempt<T>(&self, work: impl FnOnce() -> Result<T, Fault>) -> Result<T, StoreError> {
        work().map_err(|fault| fault.in_store(&self.location))
    }

    /// Commits a change to a whole layer.
    fn change_layer(
        &self,
        type_name: &str,
        change: impl FnOnce(&rusqlite::Connection, &layer::Layer) -> Result<(), Fault>,
    ) -> Result<(), StoreError> {
        self.attempt(|| {
            if connect::reader(&self.path)?.is_none() {
                return Ok(None);
            }
            let database = connect::writer(&self.path, &|| {})?;
            let Some(layer) = catalog::layer(&database, type_name)? else { return Ok(None) };
            create::store(&database)?;
            change(&database, &layer)?;
            Ok(Some(database.execute_batch("COMMIT")?))
        })?
        .ok_or_else(|| StoreError::NoSuchType { store: self.location.clone(), type_name: type_name.into() })
    }
}

impl DataStore for GeoPackage {
    fn location(&self) -> &str {
        &self.location
    }

    fn keep_open(&self) -> Result<Box<dyn Send + Sync>, StoreError> {
        Ok(Box::new(self.keeping.start(&self.path)))
    }

    fn type_names(&self) -> Result<Vec<String>, StoreError> {
        self.attempt(|| connect::reader(&self.path)?.map_or(Ok(Vec::new()), |database| catalog::type_names(&database)))
    }

    fn feature_type(&self, type_name: &str) -> Result<Option<Arc<FeatureType>>, StoreError> {
        self.attempt(|| {
            let Some(database) = connect::reader(&self.path)? else { return Ok(None) };
            Ok(catalog::layer(&database, type_name)?.map(|layer| layer.feature_type))
        })
    }

    fn scan(&self, type_name: &str, narrowing: &Narrowing) -> Result<Scan, StoreError> {
        self.attempt(|| read::scan(self, type_name, narrowing))?
            .ok_or_else(|| StoreError::NoSuchType { store: self.location.clone(), type_name: type_name.into() })
    }

    fn history(&self, type_name: &str) -> Result<Vec<Receipt>, StoreError> {
        self.attempt(|| {
            let Some(database) = connect::reader(&self.path)? else { return Ok(None) };
            catalog::layer(&database, type_name)?.map(|_| catalog::history(&database, type_name)).transpose()
        })?
        .ok_or_else(|| StoreError::NoSuchType { store: self.location.clone(), type_name: type_name.into() })
    }

    fn writer(
        &self,
        feature_type: &Arc<FeatureType>,
        on_wait: &dyn Fn(),
    ) -> Result<Box<dyn FeatureWriter>, StoreError> {
        Ok(Box::new(self.attempt(|| write::Writer::begin(self, feature_type, on_wait))?))
    }

    fn rename_type(&self, type_name: &str, new_name: &str) -> Result<(), StoreError> {
        self.change_layer(type_name, |database, layer| alter::rename(database, layer, new_name))
    }

    fn remove_type(&self, type_name: &str) -> Result<(), StoreError> {
        self.change_layer(type_name, alter::remove)
    }
}
