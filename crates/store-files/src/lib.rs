//! A store in a folder or an S3 bucket: each feature type is a Delta table whose data files are GeoParquet.
//!
//! A writer's rows get their partition from the type's `scheme`, are gathered by partition in `regroup`, and become
//! files in a hidden `staging` folder. To commit, it moves the files into the table and adds one entry to the `log`,
//! which also carries the type's definition and the receipts. Writers never wait for each other: one that loses the
//! race for an entry looks at what the winner did, and tries the next. To change features, a writer keeps its `edits`
//! until it commits, and then writes what is left of the files that they touch.
//!
//! Partitions are folders, not Delta partition columns, which could never be changed. Readers skip files by statistics.
//!
//! A disk and a bucket share all of that. Where they differ, the store's `medium` and each table's `site` choose.

mod bucket;
mod bucket_tables;
mod compact;
mod disk_files;
mod edits;
mod encoder;
mod fault;
mod folder;
mod log;
mod medium;
mod output;
mod regroup;
mod scan;
mod scheme;
mod site;
mod staging;
mod sweep;
mod tables;
mod writer;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use geoingest_core::FeatureType;
pub use geoingest_remote::Bucket;
use geoingest_store::{
    CompactOptions, Compacted, DataStore, FeatureWriter, Narrowing, Receipt, Scan, StoreError, lock,
};

use crate::bucket::StoreBucket;
use crate::fault::{Fault, Result};
use crate::folder::StoreFolder;
use crate::log::{Table, Version};
use crate::medium::Medium;
use crate::writer::Writer;

#[derive(Clone, Debug, Default)]
pub struct FileStoreOptions {
    /// Such as `daily,z2:bits=4`. A new type keeps it; a stored type must already have it.
    pub partition_scheme: Option<String>,
    /// In bytes. A new type keeps it; for a stored type it holds for the files that are written now.
    pub target_file_size: Option<u64>,
}

pub struct FileStore {
    medium: Arc<Medium>,
    options: FileStoreOptions,
    /// By the name of their folder. Each remembers its log, so a busy writer reads it only once.
    tables: Mutex<HashMap<String, Arc<Table>>>,
}

impl FileStore {
    /// Opens a folder, or `s3://bucket/prefix` with the `AWS_` settings of the environment. It changes nothing, and
    /// refuses a place that holds something else.
    pub fn open(place: &Path, options: FileStoreOptions) -> Result<Self, StoreError> {
        if let Some(url) = place.to_str().filter(|text| text.starts_with(Bucket::SCHEME)) {
            let bucket = Bucket::of(url).and_then(|(bucket, prefix)| bucket.folder(prefix));
            return Self::in_bucket(bucket.map_err(|cause| Fault::from(cause).in_store("the S3 store"))?, options);
        }
        let folder = StoreFolder::open(place).map_err(|fault| fault.in_store(&place.display().to_string()))?;
        Ok(Self { medium: Arc::new(Medium::Disk(folder)), options, tables: Mutex::default() })
    }

    pub fn in_bucket(bucket: Bucket, options: FileStoreOptions) -> Result<Self, StoreError> {
        let location = bucket.url().to_owned();
        let store = StoreBucket::open(bucket).map_err(|fault| fault.in_store(&location))?;
        Ok(Self { medium: Arc::new(Medium::Bucket(store)), options, tables: Mutex::default() })
    }

    fn table_in(&self, folder_name: String) -> Result<Arc<Table>> {
        let site = self.medium.site(&folder_name)?;
        Ok(Arc::clone(lock(&self.tables).entry(folder_name).or_insert_with(|| Arc::new(Table::new(site)))))
    }

    fn table(&self, type_name: &str) -> Result<Arc<Table>> {
        self.table_in(folder::table_name(type_name))
    }

    fn latest(&self, type_name: &str) -> Result<Option<Arc<Version>>> {
        let table = self.table(type_name)?;
        let latest = table.latest_of(type_name)?;
        if self.has_settled(&table, latest.as_deref()) { table.latest_of(type_name) } else { Ok(latest) }
    }

    /// Whether the table was being renamed, and now no longer is. A reader who may not write reads it as it stands.
    fn has_settled(&self, table: &Table, latest: Option<&Version>) -> bool {
        latest.is_some_and(|latest| latest.definition.moving_to.is_some()) && self.settle(table).is_ok()
    }

    fn names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for folder_name in self.medium.table_names()? {
            let table = self.table_in(folder_name)?;
            match table.latest() {
                Ok(latest) if self.has_settled(&table, latest.as_deref()) => return self.names(),
                Ok(latest) => names.extend(latest.map(|version| version.definition.name.clone())),
                Err(Fault::ForeignTable(_)) => {}
                Err(fault) => return Err(fault),
            }
        }
        names.sort_unstable();
        Ok(names)
    }

    /// The table and its type, if it has one, with no rename under way.
    fn for_writing(&self, type_name: &str) -> Result<(Arc<Table>, Option<Arc<Version>>)> {
        let table = self.table(type_name)?;
        loop {
            match table.latest_of(type_name)? {
                Some(latest) if latest.definition.moving_to.is_some() => self.settle(&table)?,
                latest => return Ok((table, latest)),
            }
        }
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
        self.medium.location()
    }

    /// Each commit leaves a data file and a log entry.
    fn commits_cheaply(&self) -> bool {
        false
    }

    fn type_names(&self) -> Result<Vec<String>, StoreError> {
        self.report(|| self.names())
    }

    fn feature_type(&self, type_name: &str) -> Result<Option<Arc<FeatureType>>, StoreError> {
        self.report(|| Ok(self.latest(type_name)?.map(|version| Arc::clone(version.layout.feature_type()))))
    }

    fn scan(&self, type_name: &str, narrowing: &Narrowing) -> Result<Scan, StoreError> {
        self.report(|| scan::scan(self.location(), &*self.stored(type_name)?, narrowing))
    }

    fn history(&self, type_name: &str) -> Result<Vec<Receipt>, StoreError> {
        self.report(|| self.stored(type_name)?.history())
    }

    fn writer(&self, feature_type: &Arc<FeatureType>, _: &dyn Fn()) -> Result<Box<dyn FeatureWriter>, StoreError> {
        self.report(|| {
            let (table, base) = self.for_writing(feature_type.name())?;
            Ok(Box::new(Writer::begin(&self.medium, table, base, feature_type, &self.options)?) as _)
        })
    }

    fn rename_type(&self, type_name: &str, new_name: &str) -> Result<(), StoreError> {
        self.report(|| self.rename_table(type_name, new_name))
    }

    fn remove_type(&self, type_name: &str) -> Result<(), StoreError> {
        self.report(|| self.remove_table(type_name))
    }

    fn compact(&self, type_name: &str, options: &CompactOptions) -> Result<Compacted, StoreError> {
        self.report(|| match self.for_writing(type_name)? {
            (table, Some(base)) => compact::compact(&self.medium, &table, &base, options),
            (_, None) => Err(Fault::NoSuchType(type_name.into())),
        })
    }
}
