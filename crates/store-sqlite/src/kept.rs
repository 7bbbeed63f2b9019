//! A store that is kept open, for many small commits.
//!
//! Its file is in WAL mode, so that a commit is one sync and no reader is in its way. Its writers take turns at one
//! connection, which keeps its prepared statements and what it has read of each layer.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use geoingest_store::lock;

use crate::connect;
use crate::fault::Fault;
use crate::layer::Layer;
use crate::raw::Database;

/// After so long with no writer, the log is copied into the file.
const IDLE: Duration = Duration::from_secs(1);

/// Shared by the clones of a store.
#[derive(Debug, Default)]
pub(crate) struct Keeping(Mutex<Weak<Keeper>>);

impl Keeping {
    pub(crate) fn start(&self, path: &Path) -> Arc<Keeper> {
        let mut current = lock(&self.0);
        let keeper = current.upgrade().unwrap_or_else(|| Arc::new(Keeper::start(path)));
        *current = Arc::downgrade(&keeper);
        keeper
    }

    pub(crate) fn is_on(&self) -> bool {
        lock(&self.0).strong_count() > 0
    }

    /// Waits for this process's other writers. `None` if the store is not kept open.
    pub(crate) fn turn(&self, on_wait: &dyn Fn()) -> Option<Turn> {
        let desk = Arc::clone(&lock(&self.0).upgrade()?.desk);
        Some(desk.turn(on_wait))
    }
}

/// Dropping it takes the file out of WAL mode, unless another connection has it open.
pub(crate) struct Keeper {
    desk: Arc<Desk>,
    checkpoints: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Keeper {
    fn start(path: &Path) -> Self {
        let desk = Arc::new(Desk { path: path.into(), line: Mutex::default(), moved: Condvar::new() });
        desk.turn(&|| {}).connect_if_possible();
        let (own, (stop, stopped)) = (Arc::clone(&desk), mpsc::channel());
        let thread = thread::spawn(move || {
            let (mut seen, mut is_copied) = (0, false);
            while stopped.recv_timeout(IDLE) == Err(RecvTimeoutError::Timeout) {
                let (issued, is_free) = own.state();
                if issued != seen || !is_free {
                    (seen, is_copied) = (issued, false);
                } else if !is_copied {
                    is_copied = own.turn(&|| {}).checkpoint();
                    seen += 1;
                }
            }
        });
        Self { desk, checkpoints: Some((stop, thread)) }
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.checkpoints.take() {
            drop(stop);
            let _ = thread.join();
        }
        if let Some(database) = self.desk.turn(&|| {}).database.take() {
            // If this fails, the file stays in WAL mode, which loses nothing.
            let _ = database.execute_batch("PRAGMA journal_mode = DELETE");
        }
    }
}

/// Where writers wait, first come first served, so that a busy type cannot starve another.
struct Desk {
    path: PathBuf,
    line: Mutex<Line>,
    moved: Condvar,
}

#[derive(Default)]
struct Line {
    issued: u64,
    served: u64,
    database: Option<Database>,
    memory: Memory,
}

/// What the connection has learnt of its file.
#[derive(Default)]
struct Memory {
    /// The device and the inode.
    file: (u64, u64),
    /// SQLite changes this when another connection commits.
    data_version: i64,
    layers: HashMap<String, Layer>,
}

impl Desk {
    fn line(&self) -> MutexGuard<'_, Line> {
        lock(&self.line)
    }

    /// How many turns have been asked for, and whether all are over.
    fn state(&self) -> (u64, bool) {
        let line = self.line();
        (line.issued, line.issued == line.served)
    }

    fn turn(self: &Arc<Self>, on_wait: &dyn Fn()) -> Turn {
        let mut line = self.line();
        let ticket = line.issued;
        line.issued += 1;
        if line.served != ticket {
            on_wait();
        }
        let mut line =
            self.moved.wait_while(line, |line| line.served != ticket).unwrap_or_else(PoisonError::into_inner);
        Turn { desk: Arc::clone(self), database: line.database.take(), memory: std::mem::take(&mut line.memory) }
    }
}

/// The sole use of the connection, until it is dropped.
pub(crate) struct Turn {
    desk: Arc<Desk>,
    /// Outside any transaction, and waiting for no lock.
    pub database: Option<Database>,
    memory: Memory,
}

impl Turn {
    /// Takes the connection, and makes one if need be. `None` if there is no file.
    pub(crate) fn connection(&mut self, on_wait: &dyn Fn()) -> Result<Option<Database>, Fault> {
        // Commits to a file that has been removed or replaced would be lost.
        let database = self.database.take().filter(|_| identity(&self.desk.path).ok() == Some(self.memory.file));
        if database.is_some() || !connect::exists(&self.desk.path)? {
            return Ok(database);
        }
        connect::patiently(on_wait, || self.connect()).map(Some)
    }

    fn connect(&mut self) -> Result<Database, Fault> {
        self.memory = Memory { file: identity(&self.desk.path)?, ..Memory::default() };
        connect::in_wal_mode(&self.desk.path)
    }

    /// So that no reader starts while it could still hold a writer up. The next writer meets any fault again.
    pub(crate) fn connect_if_possible(&mut self) {
        if connect::exists(&self.desk.path).is_ok_and(|exists| exists) {
            self.database = self.connect().ok();
        }
    }

    /// The layer as it was [remembered](Self::remember), unless someone else has committed since.
    pub(crate) fn recall(&mut self, database: &Database, type_name: &str) -> Result<Option<Layer>, Fault> {
        let version = database.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0))?;
        if std::mem::replace(&mut self.memory.data_version, version) != version {
            self.memory.layers.clear();
        }
        Ok(self.memory.layers.remove(type_name))
    }

    /// For a layer that has just been committed.
    pub(crate) fn remember(&mut self, layer: Layer) {
        self.memory.layers.insert(layer.feature_type.name().into(), layer);
    }

    /// Whether the file now holds all that the log does. A reader may be in the way.
    fn checkpoint(&self) -> bool {
        self.database.as_ref().is_none_or(|database| {
            let is_busy = database.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
            is_busy.is_ok_and(|is_busy| !is_busy)
        })
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut line = self.desk.line();
        (line.database, line.memory) = (self.database.take(), std::mem::take(&mut self.memory));
        line.served += 1;
        if line.served != line.issued {
            self.desk.moved.notify_all();
        }
    }
}

fn identity(path: &Path) -> Result<(u64, u64), Fault> {
    let file = fs::metadata(path)?;
    Ok((file.dev(), file.ino()))
}
