//! Sends a large load to the disk while it runs, so that the commit has little left to wait for.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use super::draft::beside;
use crate::connect;
use crate::fault::Fault;

const BYTES_BETWEEN_SYNCS: usize = 16 << 20;

type Syncer = JoinHandle<Result<(), Fault>>;

pub(super) struct Writeback {
    path: PathBuf,
    /// Whether the pages go to the write-ahead log.
    has_log: bool,
    unsynced_bytes: usize,
    syncer: Option<(SyncSender<()>, Syncer)>,
}

impl Writeback {
    pub(super) fn new(path: &Path, has_log: bool) -> Self {
        Self { path: path.into(), has_log, unsynced_bytes: 0, syncer: None }
    }

    pub(super) fn is_large(&self) -> bool {
        self.syncer.is_some()
    }

    pub(super) fn wrote(&mut self, bytes: usize) {
        self.unsynced_bytes += bytes;
        if self.unsynced_bytes < BYTES_BETWEEN_SYNCS {
            return;
        }
        self.unsynced_bytes = 0;
        let (requests, _) = self.syncer.get_or_insert_with(|| {
            let (path, has_log, (requests, inbox)) = (self.path.clone(), self.has_log, mpsc::sync_channel(1));
            let syncer = thread::spawn(move || {
                // There is no log on a file system that cannot do WAL.
                if has_log && let Ok(log) = File::open(beside(&path.canonicalize()?, "-wal")) {
                    return Ok(inbox.iter().try_for_each(|()| log.sync_data())?);
                }
                // Closing a descriptor of our own would drop every lock that this process has on the file. SQLite puts
                // off closing its descriptors until that is safe.
                let database = connect::open(&path)?;
                Ok(inbox.iter().try_for_each(|()| database.sync_file())?)
            });
            (requests, syncer)
        });
        // If this fails, a request is already waiting, or `finish` has an error to report.
        let _ = requests.try_send(());
    }

    /// Some systems report a failed write only to the first sync that meets it, so that must not go unheard.
    pub(super) fn finish(&mut self) -> Result<(), Fault> {
        let Some((requests, syncer)) = self.syncer.take() else { return Ok(()) };
        drop(requests);
        syncer.join().map_err(|_| Fault::Other("syncing the file failed".into()))?
    }
}
