//! Opening the file, and waiting for its locks.

use std::io::ErrorKind;
use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use rusqlite::{Connection, OpenFlags};

use crate::catalog;
use crate::fault::Fault;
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
pub(crate) struct Transaction(Database);

impl Deref for Transaction {
    type Target = Database;

    fn deref(&self) -> &Database {
        &self.0
    }
}

impl DerefMut for Transaction {
    fn deref_mut(&mut self) -> &mut Database {
        &mut self.0
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // After a full disk SQLite leaves the rollback, and so the freeing of the space, to the next reader. If these
        // steps fail, there was nothing to roll back, or it is still left to the next reader.
        let _ = self.busy_timeout(Duration::ZERO);
        let _ = self.execute_batch("ROLLBACK");
        let _ = self.execute_batch("PRAGMA schema_version");
    }
}

/// `on_wait` is called each time that another writer is in the way.
pub(crate) fn writer(path: &Path, on_wait: &dyn Fn()) -> Result<Transaction, Fault> {
    let database = patiently(on_wait, || begin(path, "IMMEDIATE"))?;
    // From here on it waits only for readers to finish. This is 24 days.
    database.busy_timeout(Duration::from_millis(i32::MAX as u64))?;
    Ok(Transaction(database))
}

/// Fails at once if anyone else is reading or writing.
pub(crate) fn sole_writer(path: &Path) -> Result<Transaction, Fault> {
    begin(path, "EXCLUSIVE").map(Transaction)
}

fn begin(path: &Path, lock: &str) -> Result<Database, Fault> {
    let database = open(path)?;
    // EXTRA is FULL, and also syncs the removal of the journal, which is the moment of the commit. The page size
    // counts only for an empty file. A small cache stays in the processor's, and a load never rereads a page.
    database.execute_batch(&format!(
        "PRAGMA page_size = 16384; PRAGMA cache_size = -2048; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON;
         PRAGMA foreign_keys = OFF; BEGIN {lock}"
    ))?;
    Ok(database)
}
