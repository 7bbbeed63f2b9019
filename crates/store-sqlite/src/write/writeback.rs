//! Sends a large load to the disk while it runs, so that the commit has little left to wait for.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use crate::connect;
use crate::fault::Fault;

const BYTES_BETWEEN_SYNCS: usize = 16 << 20;

type Syncer = JoinHandle<Result<(), Fault>>;

pub(super) struct Writeback {
    path: PathBuf,
    unsynced_bytes: usize,
    syncer: Option<(SyncSender<()>, Syncer)>,
}

impl Writeback {
    pub(super) fn new(path: &Path) -> Self {
        Self { path: path.into(), unsynced_bytes: 0, syncer: None }
    }

    pub(super) fn wrote(&mut self, bytes: usize) {
        self.unsynced_bytes += bytes;
        if self.unsynced_bytes < BYTES_BETWEEN_SYNCS {
            return;
        }
        self.unsynced_bytes = 0;
        let (requests, _) = self.syncer.get_or_insert_with(|| {
            let (path, (requests, inbox)) = (self.path.clone(), mpsc::sync_channel(1));
            let syncer = thread::spawn(move || {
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
