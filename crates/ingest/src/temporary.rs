//! Private folders that go when they are dropped, or when a signal ends the process.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use geoingest_store::lock;

static FOLDERS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// For a signal's handler to set. Ctrl-C also ends whatever feeds a pipe, and the end of input that follows must not
/// pass for the real one, so from then on no output appears.
pub static IS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub(crate) struct TemporaryFolder(PathBuf);

impl TemporaryFolder {
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        let (mut folders, mut builder) = (lock(&FOLDERS), tempfile::Builder::new());
        builder.prefix(".geoingest-").suffix(".tmp").permissions(Permissions::from_mode(0o700));
        let path = builder.tempdir_in(parent)?.keep();
        folders.insert(path.clone());
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        remove(&self.0);
        lock(&FOLDERS).remove(&self.0);
    }
}

fn remove(folder: &Path) {
    // Another thread may still be adding a file.
    let _ =
        (0..8).find(|_| !fs::remove_dir_all(folder).is_err_and(|cause| cause.kind() == ErrorKind::DirectoryNotEmpty));
}

pub(crate) fn check_not_interrupted() -> io::Result<()> {
    if IS_INTERRUPTED.load(Ordering::SeqCst) { Err(ErrorKind::Interrupted.into()) } else { Ok(()) }
}

/// Until this is dropped, a signal removes nothing and does not end the process.
pub(crate) fn defer_interruption() -> impl Sized {
    lock(&FOLDERS)
}

/// Removes the folders of all unfinished outputs and of all downloads. No other is made while `exit` runs.
pub fn remove_temporary_folders<T>(exit: impl FnOnce() -> T) -> T {
    let folders = lock(&FOLDERS);
    folders.iter().for_each(|folder| remove(folder));
    exit()
}
