//! Where a transaction keeps its files until it commits: a hidden folder on a disk, made when it is first needed.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use geoingest_store::{GrowingFile, lock};
use uuid::Uuid;

use crate::fault::{At, Result, fail};
use crate::log::{NewFile, millis};
use crate::medium::Medium;
use crate::site::Site;

pub(crate) const STAGING_PREFIX: &str = ".staging-";
pub(crate) const SWEPT: &str = "a compaction took this writer's files for abandoned ones, so nothing was stored; \
                                load again, and compact with a longer safe age";

pub(crate) struct Staging {
    store: Arc<Medium>,
    path: PathBuf,
    is_made: Mutex<bool>,
}

pub(crate) struct StagedFile {
    pub path: PathBuf,
    /// Its folder within the table: nothing, or a path that ends in a slash.
    pub partition: String,
    pub statistics: String,
}

impl Staging {
    pub fn new(store: &Arc<Medium>) -> Self {
        let path = store.staging_parent().join(format!("{STAGING_PREFIX}{}", Uuid::new_v4().simple()));
        Self { store: Arc::clone(store), path, is_made: Mutex::new(false) }
    }

    pub fn store(&self) -> &Medium {
        &self.store
    }

    pub fn folder(&self) -> Result<&Path> {
        let mut is_made = lock(&self.is_made);
        if !*is_made {
            self.store.make_staging(&self.path)?;
            *is_made = true;
        }
        if self.path.is_dir() { Ok(&self.path) } else { fail(SWEPT) }
    }

    pub fn create_file(&self) -> Result<(PathBuf, GrowingFile)> {
        let path = self.folder()?.join(Uuid::new_v4().simple().to_string());
        let file = GrowingFile::create_new(&path).at(&path)?;
        Ok((path, file))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if *lock(&self.is_made) {
            self.store.remove_staging(&self.path);
        }
    }
}

/// Moves files into a table, durably. Their names sort in the order given, and after those of earlier commits.
pub(crate) fn publish(files: Vec<StagedFile>, table: &Site, suffix: &str) -> Result<Vec<NewFile>> {
    let name =
        |file: StagedFile| ((format!("{}{}{suffix}", file.partition, Uuid::now_v7()), file.path), file.statistics);
    let (named, statistics): (Vec<_>, Vec<_>) = files.into_iter().map(name).unzip();
    let states = table.take_in(&named)?.into_iter().zip(statistics);
    let each = named.into_iter().zip(states);
    Ok(each
        .map(|((path, _), ((size, time), statistics))| NewFile { path, size, modified: millis(time), statistics })
        .collect())
}
