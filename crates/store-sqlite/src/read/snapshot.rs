//! Several connections that all see the same commit.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use geoingest_store::cores;

use crate::fault::Fault;
use crate::raw::Database;
use crate::{catalog, connect};

/// More than this would only wait for the one thread that cuts the table into ranges.
const MOST_READERS: usize = 8;

pub(super) struct Readers {
    databases: Vec<Mutex<Database>>,
    turn: AtomicUsize,
}

/// One connection for the caller alone, and the others to share. `None` if the store is missing or empty.
///
/// They all start now. One that started later might wait for a writer that is itself waiting for the rest to finish.
pub(super) fn open(path: &Path) -> Result<Option<(Database, Readers)>, Fault> {
    if !connect::exists(path)? {
        return Ok(None);
    }
    let count = cores().min(MOST_READERS);
    loop {
        let (own, shared) = connect::patiently(&|| {}, || {
            let own = connect::open(path)?;
            own.execute_batch("PRAGMA cache_size = 32; PRAGMA temp_store = MEMORY")?;
            // These are given no setting, since that would make each parse the schema even to read only pages.
            let shared = (0..count).map(|_| connect::open(path)).collect::<Result<Vec<_>, _>>()?;
            // In WAL mode a commit can fall between two of the starts. If one did, the version shows it.
            let before = data_version(&own)?;
            let mut after = before;
            for database in shared.iter().chain([&own]) {
                database.execute_batch("BEGIN")?;
                after = data_version(database)?;
            }
            Ok((own, (before == after).then_some(shared)))
        })?;
        if let Some(shared) = shared {
            let readers =
                Readers { databases: shared.into_iter().map(Mutex::new).collect(), turn: AtomicUsize::new(0) };
            return Ok(catalog::is_geopackage(&own)?.then_some((own, readers)));
        }
    }
}

/// It changes whenever another connection commits. Asking for it takes the read lock.
fn data_version(database: &Database) -> Result<i64, Fault> {
    Ok(database.query_row("PRAGMA data_version", [], |row| row.get(0))?)
}

impl Readers {
    pub(super) fn count(&self) -> usize {
        self.databases.len()
    }

    /// A free connection, or else the next in turn once it is free.
    pub(super) fn take(&self) -> MutexGuard<'_, Database> {
        self.databases.iter().find_map(|database| database.try_lock().ok()).unwrap_or_else(|| {
            let turn = self.turn.fetch_add(1, Ordering::Relaxed) % self.databases.len();
            self.databases[turn].lock().unwrap_or_else(PoisonError::into_inner)
        })
    }
}
