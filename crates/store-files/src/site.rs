//! A table's folder, and what its files need that differs between a disk and a bucket. A key is a path within it.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use geoingest_geoparquet::{GeoParquetReader, Layout};
use geoingest_remote::{Bucket, Existing};
use object_store::ObjectStore;
use object_store::local::LocalFileSystem;

use crate::disk_files::{self, unless_gone};
use crate::fault::{At, Fault, Result};
use crate::log::LogStore;
use crate::{bucket, folder};

pub(crate) enum Site {
    Disk(PathBuf),
    Bucket(Bucket),
}

impl Site {
    /// In a bucket this is a URL, which serves only for messages.
    pub fn path(&self) -> &Path {
        match self {
            Self::Disk(path) => path,
            Self::Bucket(bucket) => Path::new(bucket.url()),
        }
    }

    /// How many data files are opened together, to hide the wait for each.
    pub fn files_at_once(&self) -> usize {
        if let Self::Bucket(_) = self { 16 } else { 1 }
    }

    /// An object store with its root here, if there can be one yet.
    pub fn log_store(&self) -> Result<Option<Arc<dyn ObjectStore>>> {
        Ok(Some(Arc::new(match self {
            Self::Disk(path) if !path.join(folder::LOG_FOLDER).try_exists().at(path)? => return Ok(None),
            Self::Disk(path) => LogStore::on_disk(LocalFileSystem::new_with_prefix(path).at(path)?.with_fsync(true)),
            Self::Bucket(bucket) => LogStore::in_bucket(bucket),
        })))
    }

    /// Refuses to put a new table among files that are not its own.
    pub fn check_vacant(&self) -> Result<()> {
        match self {
            Self::Disk(path) => folder::check_vacant(path),
            Self::Bucket(folder) => bucket::check_vacant(folder, folder.url(), "use another type name"),
        }
    }

    /// Takes files in, durably, and gives the size of each and when it came.
    pub fn take_in(&self, files: &[(String, PathBuf)]) -> Result<Vec<(u64, SystemTime)>> {
        let bucket = match self {
            Self::Disk(path) => return disk_files::move_in(files, path),
            Self::Bucket(bucket) => bucket,
        };
        let keys = || files.iter().map(|(key, _)| key.as_str());
        let found = bucket.upload(files, Existing::Replace).and_then(|()| bucket.objects().find_each(keys()));
        let found = found.inspect_err(|_| drop(self.delete(&keys().map(Into::into).collect::<Vec<_>>())))?;
        let states = found.into_iter().map(|object| object.map(|object| (object.size, object.modified)));
        // One that is gone already went with its type, which was removed or renamed.
        states.collect::<Option<_>>().ok_or(Fault::Overtaken)
    }

    pub fn open(&self, key: &str, size: u64, layout: &Arc<Layout>) -> Result<GeoParquetReader> {
        let (location, layout) = (self.path().join(key), Arc::clone(layout));
        let reader = match self {
            Self::Disk(_) => GeoParquetReader::open(File::open(&location).at(&location)?, Some(layout)),
            Self::Bucket(bucket) => {
                let (objects, key) = (bucket.objects().clone(), key.to_owned());
                GeoParquetReader::open_far(size, Arc::new(move |ranges| objects.read_ranges(&key, ranges)), layout)
            }
        };
        reader.at(&location)
    }

    /// `None` for a file that is missing.
    pub fn sizes(&self, keys: &[&str]) -> Result<Vec<Option<u64>>> {
        /// Beyond this, a listing takes fewer requests.
        const ASKED_SINGLY: usize = 256;
        match self {
            Self::Disk(path) => {
                let size = |file: PathBuf| unless_gone(fs::metadata(&file).map(|found| found.len()), &file);
                keys.iter().map(|key| size(path.join(key))).collect()
            }
            Self::Bucket(bucket) if keys.len() <= ASKED_SINGLY => {
                let found = bucket.objects().find_each(keys.iter().copied())?;
                Ok(found.into_iter().map(|object| Some(object?.size)).collect())
            }
            Self::Bucket(bucket) => {
                let all = bucket.objects().list("", None)?;
                let size = |key: &&str| Some(all[all.binary_search_by_key(key, |object| &object.key).ok()?].size);
                Ok(keys.iter().map(size).collect())
            }
        }
    }

    /// Those in the log and those that are not, each with when it was modified.
    pub fn data_files(&self) -> Result<Vec<(String, SystemTime)>> {
        match self {
            Self::Disk(path) => disk_files::data_files(path),
            Self::Bucket(folder) => {
                // The prefix of a table may also be that of another store.
                let is_here = |key: &str| key.rsplit('/').skip(1).all(|folder| folder.contains('='));
                let found = folder.objects().list("", None)?.into_iter().map(|object| (object.key, object.modified));
                Ok(found.filter(|(key, _)| is_here(key) && bucket::is_data_file(key)).collect())
            }
        }
    }

    /// In this order. One that is already gone is no fault.
    pub fn delete(&self, keys: &[String]) -> Result<()> {
        match self {
            Self::Disk(path) => {
                keys.iter().map(|key| path.join(key)).try_for_each(|file| match fs::remove_file(&file) {
                    Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
                    outcome => outcome.at(&file),
                })
            }
            Self::Bucket(bucket) => Ok(bucket.objects().delete_each(keys)?),
        }
    }
}
