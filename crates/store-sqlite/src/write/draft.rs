//! A new store is built beside its path and renamed once it is committed, so a load that fails leaves no store behind.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::connect;
use crate::fault::Fault;

/// Dropping it removes its files and then frees the lock, in the order of the fields.
pub(super) struct Draft {
    file: TempPath,
    _lock_file: TempPath,
    _lock: File,
}

impl Draft {
    /// Waits until no other writer is creating the store. `None` if it exists by then.
    pub(super) fn start(store: &Path, on_wait: &dyn Fn()) -> Result<Option<Self>, Fault> {
        let (draft_path, lock_path) = (beside(store, "-draft"), beside(store, "-draft-lock"));
        while !connect::exists(store)? {
            let lock = File::options().append(true).create(true).open(&lock_path)?;
            match lock.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => {
                    on_wait();
                    lock.lock()?;
                }
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
            // The last holder removed the file that it locked, and a lock on that one excludes nobody.
            let locked = lock.metadata()?.ino();
            if !fs::metadata(&lock_path).is_ok_and(|current| current.ino() == locked) {
                continue;
            }
            let lock_file = TempPath::try_from_path(&lock_path)?;
            if connect::exists(store)? {
                break;
            }
            // A killed writer may have left a draft, and SQLite would apply a deleted store's journal to the new one.
            for leftover in ["-draft", "-draft-journal", "-journal", "-wal", "-shm"] {
                remove_if_present(&beside(store, leftover))?;
            }
            File::create_new(&draft_path)?;
            return Ok(Some(Self { file: TempPath::try_from_path(draft_path)?, _lock_file: lock_file, _lock: lock }));
        }
        Ok(None)
    }

    pub(super) fn path(&self) -> &Path {
        &self.file
    }

    /// The draft must be committed and closed.
    pub(super) fn publish(self, store: &Path) -> Result<(), Fault> {
        self.file.persist_noclobber(store).map_err(|failure| match failure.error.kind() {
            ErrorKind::AlreadyExists => Fault::Overtaken,
            _ => failure.error.into(),
        })?;
        Ok(geoingest_store::sync_folder(store.parent().unwrap_or(store))?)
    }
}

pub(super) fn beside(store: &Path, suffix: &str) -> PathBuf {
    let mut path = store.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

fn remove_if_present(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
