//! A store in a folder: each feature type is a Delta table whose data files are GeoParquet.
//!
//! A writer's rows get their partition from the type's `scheme`, are gathered by partition in `regroup`, and become
//! files in a hidden `staging` folder. To commit, it moves the files into the table and adds one entry to the `log`,
//! which also carries the type's definition and the receipts. Writers never wait for each other: one that loses the
//! race for an entry looks at what the winner did, and tries the next. To change features, a writer keeps its `edits`
//! until it commits, and then writes what is left of the files that they touch.
//!
//! Partitions are folders, not Delta partition columns, which could never be changed. Readers skip files by statistics.

mod compact;
mod edits;
mod encoder;
mod fault;
mod folder;
mod log;
mod output;
mod regroup;
mod scan;
mod scheme;
mod staging;
mod sweep;
mod tables;
mod writeback;
mod writer;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use geoingest_core::FeatureType;
use geoingest_store::{CompactOptions, Compacted, DataStore, FeatureWriter, Narrowing, Receipt, Scan, StoreError};

use crate::fault::{Fault, Result};
use crate::folder::StoreFolder;
use crate::log::{Executor, Table, Version};
use crate::writer::Writer;

#[derive(Clone, Debug, Default)]
pub struct FileStoreOptions {
    /// Such as `daily,z2:bits=4`. A new type keeps it; a stored type must already have it.
    pub partition_scheme: Option<String>,
    /// In bytes. A new type keeps it; for a stored type it holds for the files that are written now.
    pub target_file_size: Option<u64>,
}

pub struct FileStore {
    folder: Arc<StoreFolder>,
    options: FileStoreOptions,
    executor: Executor,
    /// By the name of their folder. Each remembers its log, so a busy writer reads it only once.
    tables: Mutex<HashMap<String, Arc<Table>>>,
}

impl FileStore {
    /// Changes nothing. A folder that holds something else is refused.
    pub fn open(folder: &Path, options: FileStoreOptions) -> Result<Self, StoreError> {
        let open = || -> Result<Self> {
            let folder = Arc::new(StoreFolder::open(folder)?);
            Ok(Self { folder, options, executor: log::executor()?, tables: Mutex::default() })
        };
        open().map_err(|fault| fault.in_store(&folder.display().to_string()))
    }

    fn table_in(&self, folder_name: String) -> Arc<Table> {
        let open = |name: &String| Arc::new(Table::new(self.folder.path().join(name), Arc::clone(&self.executor)));
        Arc::clone(lock(&self.tables).entry(folder_name).or_insert_with_key(open))
    }

    fn table(&self, type_name: &str) -> Arc<Table> {
        self.table_in(folder::table_name(type_name))
    }

    fn latest(&self, type_name: &str) -> Result<Option<Arc<Version>>> {
        self.table(type_name).latest_of(type_name)
    }

    fn stored(&self, type_name: &str) -> Result<Arc<Version>> {
        self.latest(type_name)?.ok_or_else(|| Fault::NoSuchType(type_name.into()))
    }

    fn report<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T, StoreError> {
        work().map_err(|fault| fault.in_store(self.location()))
    }
}

impl DataStore for FileStore {
    fn location(&self) -> &str {
        self.folder.location()
    }

    /// Each commit leaves a data file and a log entry.
    fn commits_cheaply(&self) -> bool {
        false
    }

    fn type_names(&self) -> Result<Vec<String>, StoreError> {
        self.report(|| {
            let mut names = Vec::new();
            for folder_name in self.folder.table_names()? {
                match self.table_in(folder_name).latest() {
                    Ok(Some(version)) => names.push(version.layout.feature_type().name().to_owned()),
                    Ok(None) | Err(Fault::ForeignTable(_)) => {}
                    Err(fault) => return Err(fault),
                }
            }
            names.sort_unstable();
            Ok(names)
        })
    }

    fn feature_type(&self, type_name: &str) -> Result<Option<Arc<FeatureType>>, StoreError> {
        self.report(|| Ok(self.latest(type_name)?.map(|version| Arc::clone(version.layout.feature_type()))))
    }

    fn scan(&self, type_name: &str, narrowing: &Narrowing) -> Result<Scan, StoreError> {
        self.report(|| scan::scan(self.location(), &*self.stored(type_name)?, narrowing))
    }

    fn history(&self, type_name: &str) -> Result<Vec<Receipt>, StoreError> {
        self.report(|| Ok(self.stored(type_name)?.history()))
    }

    fn writer(&self, feature_type: &Arc<FeatureType>, _: &dyn Fn()) -> Result<Box<dyn FeatureWriter>, StoreError> {
        let table = self.table(feature_type.name());
        Ok(Box::new(self.report(|| Writer::begin(&self.folder, table, feature_type, &self.options))?))
    }

    fn rename_type(&self, type_name: &str, new_name: &str) -> Result<(), StoreError> {
        self.report(|| self.rename_table(type_name, new_name))
    }

    fn remove_type(&self, type_name: &str) -> Result<(), StoreError> {
        self.report(|| self.remove_table(type_name))
    }

    fn compact(&self, type_name: &str, options: &CompactOptions) -> Result<Compacted, StoreError> {
        self.report(|| compact::compact(&self.folder, &self.table(type_name), &*self.stored(type_name)?, options))
    }
}

/// What these locks guard is changed in one step, so a panic elsewhere leaves it whole.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
