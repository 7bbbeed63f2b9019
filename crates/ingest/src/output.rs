//! Where a format's bytes go. A file appears by rename, complete and durable.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use geoingest_formats::{Format, Options};
use tempfile::TempPath;

use crate::IngestError;

pub struct Output {
    /// `None` is standard output.
    pub path: Option<PathBuf>,
    pub overwrite: bool,
    pub format: &'static Format,
    pub options: Options,
}

/// A file that is being written under a temporary name. Dropped, it is removed.
pub(crate) struct Draft {
    temporary: TempPath,
    path: PathBuf,
    overwrite: bool,
    syncer: JoinHandle<io::Result<()>>,
}

impl Output {
    pub(crate) fn open(&self) -> Result<(Box<dyn Write + Send>, Option<Draft>), IngestError> {
        let Some(path) = &self.path else { return Ok((Box::new(io::stdout()), None)) };
        let failed = IngestError::writing(path);
        let path = match fs::metadata(path) {
            // A device or a pipe cannot be renamed into place.
            Ok(found) if !found.is_file() => return Ok((Box::new(File::create(path).map_err(failed)?), None)),
            Ok(_) if !self.overwrite => return Err(IngestError::OutputExists(path.clone())),
            Ok(_) => path.canonicalize().map_err(&failed)?,
            Err(_) => path.clone(),
        };
        let permissions = fs::metadata(&path).map_or(Permissions::from_mode(0o666), |replaced| replaced.permissions());
        let temporary = tempfile::Builder::new()
            .prefix(".geoingest-")
            .suffix(".tmp")
            .permissions(permissions)
            .tempfile_in(folder_of(&path));
        let (file, temporary) = temporary.map_err(|cause| failed(cause.kind().into()))?.into_parts();
        let (file, syncer) = SyncingFile::new(file).map_err(&failed)?;
        Ok((Box::new(file), Some(Draft { temporary, path, overwrite: self.overwrite, syncer })))
    }
}

impl Draft {
    /// The writer that came with the draft must have been dropped.
    pub fn publish(self) -> Result<(), IngestError> {
        let Self { temporary, path, overwrite, syncer } = self;
        let failed = IngestError::writing(&path);
        syncer.join().unwrap_or_else(|_| Err(io::Error::other("the sync did not finish"))).map_err(&failed)?;
        match if overwrite { temporary.persist(&path) } else { temporary.persist_noclobber(&path) } {
            Ok(()) => sync_folder_of(&path).map_err(failed),
            Err(refused) if refused.error.kind() == io::ErrorKind::AlreadyExists => {
                Err(IngestError::OutputExists(path.clone()))
            }
            Err(refused) => Err(failed(refused.error)),
        }
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a new name durable.
pub(crate) fn sync_folder_of(path: &Path) -> io::Result<()> {
    File::open(folder_of(path))?.sync_all()
}

/// A file that another thread syncs while it grows, so that little is left for the last sync to wait for.
struct SyncingFile {
    file: File,
    unsynced: usize,
    nudge: SyncSender<()>,
}

impl SyncingFile {
    /// The thread ends, with everything synced, once the file is dropped.
    fn new(file: File) -> io::Result<(Self, JoinHandle<io::Result<()>>)> {
        let (nudge, nudges) = sync_channel(1);
        let twin = file.try_clone()?;
        let syncer =
            thread::spawn(move || nudges.iter().try_for_each(|()| twin.sync_data()).and_then(|()| twin.sync_all()));
        Ok((Self { file, unsynced: 0, nudge }, syncer))
    }
}

impl Write for SyncingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const SYNC_EVERY: usize = 8 << 20;
        let count = self.file.write(bytes)?;
        self.unsynced += count;
        if self.unsynced >= SYNC_EVERY {
            self.unsynced = 0;
            // If a nudge is already waiting, one is enough.
            let _ = self.nudge.try_send(());
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
