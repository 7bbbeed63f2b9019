//! A table's Delta log. What is ours in it is domain metadata, which Delta keeps through checkpoints and other tools ignore.

mod columns;
mod commit;
mod definition;
mod ledger;
pub(crate) mod statistics;
pub(crate) mod summary;
mod version;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use delta_kernel::Engine;
use delta_kernel_default_engine::DefaultEngineBuilder;
use delta_kernel_default_engine::executor::tokio::TokioMultiThreadExecutor;
use object_store::local::LocalFileSystem;

pub(crate) use self::commit::{Change, NewFile};
pub(crate) use self::definition::Definition;
pub(crate) use self::version::{LiveFile, Version};
use crate::fault::{At, Result, fail};
use crate::folder::{LOG_FOLDER, entries};
use crate::lock;

/// Each table has an object store rooted in its folder, so no path of the user's has to survive being a URL. The
/// scheme tells the kernel that it has to sort what it lists.
const TABLE_URL: &str = "file:///";

const DEFINITION_DOMAIN: &str = "geoingest.type";
/// Followed by the version that added them.
const RECEIPTS_DOMAIN: &str = "geoingest.receipts.";
/// When the newest file that any sweep has removed was modified.
const SWEEP_DOMAIN: &str = "geoingest.swept";

pub(crate) type Executor = Arc<TokioMultiThreadExecutor>;

/// The kernel's checkpoints hang on its default executor, which has one thread.
pub(crate) fn executor() -> Result<Executor> {
    Ok(Arc::new(TokioMultiThreadExecutor::new_owned_runtime(Some(2), None)?))
}

pub(crate) fn millis(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_millis().try_into().unwrap_or(i64::MAX))
}

/// The place of a table, which may not exist yet.
pub(crate) struct Table {
    folder: PathBuf,
    executor: Executor,
    last_seen: Mutex<Option<Arc<Version>>>,
}

impl Table {
    pub fn new(folder: PathBuf, executor: Executor) -> Self {
        Self { folder, executor, last_seen: Mutex::new(None) }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn latest(&self) -> Result<Option<Arc<Version>>> {
        let mut last_seen = lock(&self.last_seen);
        // The table may have been deleted and made again.
        let known = last_seen.take().filter(|known| committed_at(&self.folder, known.number()) == known.committed_at);
        // Listing a folder while entries arrive can miss one, so the kernel is always told where to stop.
        *last_seen = match known {
            Some(known) => {
                match (known.number() + 1..u64::MAX)
                    .take_while(|&next| committed_at(&self.folder, next).is_some())
                    .last()
                {
                    Some(number) => Some(Arc::new(known.advanced_to(number)?)),
                    None => Some(known),
                }
            }
            None => match self.last_listed()? {
                Some(number) => Some(Arc::new(Version::load(&self.folder, self.engine()?, number)?)),
                None => None,
            },
        };
        Ok(last_seen.clone())
    }

    /// As [`Self::latest`], if the table is that of this type.
    pub fn latest_of(&self, type_name: &str) -> Result<Option<Arc<Version>>> {
        match self.latest()? {
            Some(version) if version.definition.name != type_name => fail(format_args!(
                "{} holds the type {:?}, not {type_name:?}; use another type name",
                self.folder.display(),
                version.definition.name
            )),
            version => Ok(version),
        }
    }

    fn last_listed(&self) -> Result<Option<u64>> {
        let names = entries(&self.folder.join(LOG_FOLDER))?.into_iter().map(|entry| entry.file_name());
        Ok(names.filter_map(|name| name.to_str()?.strip_suffix(".json")?.parse().ok()).max())
    }

    fn engine(&self) -> Result<Arc<dyn Engine>> {
        let disk = LocalFileSystem::new_with_prefix(&self.folder).at(&self.folder)?.with_fsync(true);
        Ok(Arc::new(DefaultEngineBuilder::new(Arc::new(disk)).with_task_executor(Arc::clone(&self.executor)).build()))
    }
}

/// `None` if the log has no such entry.
fn committed_at(table: &Path, version: u64) -> Option<SystemTime> {
    fs::metadata(table.join(LOG_FOLDER).join(format!("{version:020}.json"))).and_then(|entry| entry.modified()).ok()
}
