//! What a store is kept on, and what a whole store needs that differs between a disk and a bucket.

use std::fs::{self, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::bucket::StoreBucket;
use crate::disk_files;
use crate::fault::{At, Result};
use crate::folder::{self, StoreFolder, in_folder};
use crate::site::Site;

pub(crate) enum Medium {
    Disk(StoreFolder),
    Bucket(StoreBucket),
}

impl Medium {
    pub fn location(&self) -> &str {
        match self {
            Self::Disk(folder) => folder.location(),
            Self::Bucket(store) => store.bucket.url(),
        }
    }

    pub fn site(&self, table_name: &str) -> Result<Site> {
        Ok(match self {
            Self::Disk(folder) => Site::Disk(folder.path().join(table_name)),
            Self::Bucket(store) => Site::Bucket(store.bucket.folder(table_name)?),
        })
    }

    /// The folders that may be tables.
    pub fn table_names(&self) -> Result<Vec<String>> {
        match self {
            Self::Disk(folder) => folder.table_names(),
            Self::Bucket(store) => store.folder_names(),
        }
    }

    /// Finds out before a load, rather than after it, that it could not be committed.
    pub fn check_writable(&self, table: &Site) -> Result<()> {
        match self {
            Self::Disk(folder) => [folder.path(), table.path(), &table.path().join(folder::LOG_FOLDER)]
                .into_iter()
                .try_for_each(folder::check_writable),
            Self::Bucket(store) => store.check_conditional_puts(),
        }
    }

    pub fn make_table(&self, table: &Site) -> Result<()> {
        if let Self::Disk(folder) = self { folder.make_table(table.path()) } else { Ok(()) }
    }

    /// While this is held, no table's folder is renamed or removed. In a bucket none ever is.
    pub fn lock_for_commit(&self) -> Result<Option<File>> {
        if let Self::Disk(folder) = self { folder.lock_for_commit() } else { Ok(None) }
    }

    /// The folder in which transactions keep their files until they commit.
    pub fn staging_parent(&self) -> PathBuf {
        if let Self::Disk(folder) = self { folder.path().into() } else { std::env::temp_dir() }
    }

    pub fn make_staging(&self, path: &Path) -> Result<()> {
        match self {
            Self::Disk(folder) => in_folder(folder.path(), || fs::create_dir(path)),
            Self::Bucket(_) => (fs::DirBuilder::new().mode(0o700).create(path))
                .map_err(|cause| format!("{cause}; set TMPDIR to a folder with room for the load"))
                .at(path),
        }
    }

    /// What cannot be removed from a store's folder now is swept by a later compaction.
    pub fn remove_staging(&self, path: &Path) {
        let _ = fs::remove_dir_all(path);
        if let Self::Disk(folder) = self {
            folder.remove_if_unused();
        }
    }

    /// Removes empty partitions, and the staging folders of writers that died. Returns how many files went with them.
    pub fn tidy(&self, table: &Site, cutoff: SystemTime) -> Result<u64> {
        let Self::Disk(folder) = self else { return Ok(0) };
        disk_files::remove_empty_partitions(table.path())?;
        disk_files::remove_abandoned_staging(folder.path(), cutoff)
    }
}
