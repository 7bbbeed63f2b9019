//! Where a transaction keeps its files until it commits: a hidden folder in the store, made when it is first needed.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use rayon::prelude::*;
use uuid::Uuid;

use crate::fault::{At, Result, fail};
use crate::folder::{StoreFolder, in_folder, sync_folder};
use crate::lock;
use crate::log::{NewFile, millis};

pub(crate) const STAGING_PREFIX: &str = ".staging-";
pub(crate) const SWEPT: &str = "a compaction took this writer's files for abandoned ones, so nothing was stored; \
                                load again, and compact with a longer safe age";

pub(crate) struct Staging {
    store: Arc<StoreFolder>,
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
    pub fn new(store: &Arc<StoreFolder>) -> Self {
        let path = store.path().join(format!("{STAGING_PREFIX}{}", Uuid::new_v4().simple()));
        Self { store: Arc::clone(store), path, is_made: Mutex::new(false) }
    }

    pub fn store(&self) -> &StoreFolder {
        &self.store
    }

    pub fn folder(&self) -> Result<&Path> {
        let mut is_made = lock(&self.is_made);
        if !*is_made {
            in_folder(self.store.path(), || fs::create_dir(&self.path))?;
            *is_made = true;
        }
        if self.path.is_dir() { Ok(&self.path) } else { fail(SWEPT) }
    }

    pub fn create_file(&self) -> Result<(PathBuf, File)> {
        let path = self.folder()?.join(Uuid::new_v4().simple().to_string());
        let file = File::create_new(&path).at(&path)?;
        Ok((path, file))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if *lock(&self.is_made) {
            // What cannot be removed now is swept by a later compaction.
            let _ = fs::remove_dir_all(&self.path);
            self.store.remove_if_unused();
        }
    }
}

/// Moves files into a table, durably. Their names sort in the order given, and after those of earlier commits.
pub(crate) fn publish(files: Vec<StagedFile>, table: &Path, suffix: &str) -> Result<Vec<NewFile>> {
    let named: Vec<_> =
        files.into_iter().map(|file| (format!("{}{}{suffix}", file.partition, Uuid::now_v7()), file)).collect();
    let states: Vec<_> = named
        .par_iter()
        .map(|(_, file)| match freshen_and_sync(&file.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => fail(SWEPT),
            state => state.at(&file.path),
        })
        .collect::<Result<_>>()?;
    let (mut published, mut folders) = (Vec::new(), BTreeSet::new());
    for ((path, file), (size, modified)) in named.into_iter().zip(states) {
        let folder = table.join(&file.partition);
        in_folder(&folder, || fs::rename(&file.path, table.join(&path)))?;
        folders.extend(folder.ancestors().take_while(|folder| folder.starts_with(table)).map(Path::to_owned));
        published.push(NewFile { path, size, modified, statistics: file.statistics });
    }
    folders.par_iter().try_for_each(|folder| sync_folder(folder))?;
    Ok(published)
}

/// A file's safe age counts from when it enters the table, however long its writer took.
fn freshen_and_sync(path: &Path) -> io::Result<(u64, i64)> {
    let file = File::options().write(true).open(path)?;
    file.set_modified(SystemTime::now())?;
    file.sync_all()?;
    let metadata = file.metadata()?;
    Ok((metadata.len(), millis(metadata.modified()?)))
}
