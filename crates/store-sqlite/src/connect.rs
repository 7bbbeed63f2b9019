//! Opening the file, and waiting for its locks.

use std::io::ErrorKind;
use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use rusqlite::{Connection, OpenFlags};

use crate::catalog;
use crate::fault::Fault;
use crate::kept::Turn;
use crate::layer::Layer;
use crate::raw::Database;

const RETRY_PAUSE: Duration = Duration::from_millis(5);
/// SQLite's smallest page.
const SMALLEST_DATABASE: u64 = 512;

/// Whether there is a file at the path.
pub(crate) fn exists(path: &Path) -> Result<bool, Fault> {
    match fs::metadata(path) {
        Ok(file) if file.is_dir() => Err(Fault::Other("this is a folder; name a file, such as data.gpkg".into())),
        // SQLite would take a file of one byte for an empty one, and overwrite it.
        Ok(file) if !file.is_file() || (1..SMALLEST_DATABASE).contains(&file.len()) => Err(Fault::NotGeoPackage),
        Ok(_) => Ok(true),
        Err(error) if error.kind() == ErrorKind::NotFound && path.is_symlink() => {
            Err(Fault::Other("this is a link to a file that does not exist; name that file instead".into()))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Takes no lock yet, and will not wait for one. It is read-write if the file allows, which lets even a reader roll
/// back what a killed writer left.
pub(crate) fn open(path: &Path) -> Result<Database, Fault> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(Duration::ZERO)?;
    Ok(Database::new(connection))
}

/// Repeats `work` for as long as it meets another connection's lock.
pub(crate) fn patiently<T>(on_wait: &dyn Fn(), mut work: impl FnMut() -> Result<T, Fault>) -> Result<T, Fault> {
    loop {
        match work() {
            Err(fault) if fault.is_busy() => {
                on_wait();
                thread::sleep(RETRY_PAUSE);
            }
            outcome => return outcome,
        }
    }
}

/// A connection within a read transaction, or `None` if the store is missing or empty.
pub(crate) fn reader(path: &Path) -> Result<Option<Database>, Fault> {
    if !exists(path)? {
        return Ok(None);
    }
    patiently(&|| {}, || {
        let database = open(path)?;
        database.execute_batch("BEGIN")?;
        Ok(catalog::is_geopackage(&database)?.then_some(database))
    })
}

/// A connection within a write transaction, which is rolled back unless it has been committed.
pub(crate) struct Transaction {
    /// It is taken only when this is dropped.
    database: Option<Database>,
    /// Where the connection of a store that is kept open goes back to.
    turn: Option<Turn>,
}

impl Deref for Transaction {
    type Target = Database;

    fn deref(&self) -> &Database {
        self.database.as_ref().expect("a transaction has its connection until it is dropped")
    }
}

impl DerefMut for Transaction {
    fn deref_mut(&mut self) -> &mut Database {
        self.database.as_mut().expect("a transaction has its connection until it is dropped")
    }
}

impl Transaction {
    pub(crate) fn is_kept(&self) -> bool {
        self.turn.is_some()
    }

    /// The layer as the last commit left it, if the connection has been kept since.
    pub(crate) fn recall(&mut self, type_name: &str) -> Result<Option<Layer>, Fault> {
        self.turn.as_mut().zip(self.database.as_ref()).map_or(Ok(None), |(turn, own)| turn.recall(own, type_name))
    }

    /// The next transaction may [recall](Self::recall) `layer`.
    pub(crate) fn commit(mut self, layer: Option<Layer>) -> Result<(), Fault> {
        self.prepare_cached("COMMIT")?.execute([])?;
        if let Some((turn, layer)) = self.turn.as_mut().zip(layer) {
            turn.remember(layer);
        }
        Ok(())
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        let Some(mut database) = self.database.take() else { return };
        database.reset_statements();
        // After a full disk SQLite leaves the rollback, and so the freeing of the space, to the next reader. If these
        // steps fail, there was nothing to roll back, or it is still left to the next reader.
        let _ = database.busy_timeout(Duration::ZERO);
        if self.turn.is_none() || !database.is_autocommit() {
            let _ = database.execute_batch("ROLLBACK");
            let _ = database.execute_batch("PRAGMA schema_version");
        }
        if let Some(turn) = self.turn.as_mut().filter(|_| database.is_autocommit()) {
            turn.database = Some(database);
        }
    }
}

/// `on_wait` is called each time that another writer is in the way.
pub(crate) fn writer(path: &Path, on_wait: &dyn Fn()) -> Result<Transaction, Fault> {
    begin(patiently(on_wait, || for_writing(path))?, None, on_wait)
}

/// `turn` is that at which the connection was taken, if it is a kept one.
pub(crate) fn begin(database: Database, turn: Option<Turn>, on_wait: &dyn Fn()) -> Result<Transaction, Fault> {
    patiently(on_wait, || Ok(database.prepare_cached("BEGIN IMMEDIATE")?.execute([])?))?;
    // From here on it waits only for readers to finish. This is 24 days.
    database.busy_timeout(Duration::from_millis(i32::MAX as u64))?;
    Ok(Transaction { database: Some(database), turn })
}

/// Fails at once if anyone else is reading or writing.
pub(crate) fn sole_writer(path: &Path) -> Result<Transaction, Fault> {
    let database = for_writing(path)?;
    database.execute_batch("BEGIN EXCLUSIVE")?;
    Ok(Transaction { database: Some(database), turn: None })
}

/// A connection to keep. It fails at once if the file's mode has to change while another is using it.
pub(crate) fn in_wal_mode(path: &Path) -> Result<Database, Fault> {
    const STATEMENTS: usize = 256;
    let database = for_writing(path)?;
    catalog::is_geopackage(&database)?;
    // The log of a large load is cut back to this size once it has been copied.
    database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 33554432")?;
    // If a page changes after it has been spilled to the log, the commit reads and rewrites the log from there on. The
    // last inner pages of a growing table change about once in a thousand new pages, and must stay cached so long.
    database.execute_batch("PRAGMA cache_size = -20480")?;
    database.set_prepared_statement_cache_capacity(STATEMENTS);
    Ok(database)
}

fn for_writing(path: &Path) -> Result<Database, Fault> {
    let database = open(path)?;
    // EXTRA is FULL, and also syncs the removal of the journal, which is the moment of the commit. The page size
    // counts only for an empty file. A small cache stays in the processor's, and a load never rereads a page.
    database.execute_batch(
        "PRAGMA page_size = 16384; PRAGMA cache_size = -2048; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON;
         PRAGMA foreign_keys = OFF",
    )?;
    Ok(database)
}
