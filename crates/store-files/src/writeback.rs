//! A file that is sent to the disk while it is written, so that the commit has little left to wait for.

use std::fs::File;
use std::io::{self, Write};
use std::thread::{self, JoinHandle};

const BYTES_BETWEEN_SYNCS: usize = 4 << 20;

pub(crate) struct Writeback {
    file: File,
    unsynced_bytes: usize,
    sync: Option<JoinHandle<io::Result<()>>>,
}

impl Writeback {
    pub fn new(file: File) -> Self {
        Self { file, unsynced_bytes: 0, sync: None }
    }
}

impl Write for Writeback {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsynced_bytes >= BYTES_BETWEEN_SYNCS && self.sync.as_ref().is_none_or(JoinHandle::is_finished) {
            self.flush()?;
            let file = self.file.try_clone()?;
            self.sync = Some(thread::Builder::new().spawn(move || file.sync_data())?);
            self.unsynced_bytes = 0;
        }
        let count = self.file.write(bytes)?;
        self.unsynced_bytes += count;
        Ok(count)
    }

    /// Waits for the sync that is under way. A failed write may be reported to that one and to no later one.
    fn flush(&mut self) -> io::Result<()> {
        self.sync.take().map_or(Ok(()), |sync| sync.join().map_err(|_| io::Error::other("syncing the file failed"))?)
    }
}
