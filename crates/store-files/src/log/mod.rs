//! A table's Delta log. What is ours in it is domain metadata, which Delta keeps through checkpoints and other tools ignore.

mod columns;
mod commit;
mod definition;
mod files;
mod ledger;
mod live_files;
pub(crate) mod statistics;
mod store;
pub(crate) mod summary;
mod version;

use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use geoingest_store::lock;

pub(crate) use self::commit::{Change, NewFile};
pub(crate) use self::definition::{Definition, Move};
pub(crate) use self::files::{CHECKPOINT_HINT, entry_key};
use self::files::{LogFiles, checkpoint_key};
pub(crate) use self::live_files::LiveFile;
pub(crate) use self::store::LogStore;
pub(crate) use self::version::Version;
use crate::fault::{Result, fail};
use crate::site::Site;

/// Each table has an object store rooted in its folder, so no path of the user's has to survive being a URL. The
/// scheme tells the kernel that it has to sort what it lists.
const TABLE_URL: &str = "file:///";

const DEFINITION_DOMAIN: &str = "geoingest.type";
/// When the newest file that any sweep has removed was modified.
const SWEEP_DOMAIN: &str = "geoingest.swept";

pub(crate) fn millis(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_millis().try_into().unwrap_or(i64::MAX))
}

/// The place of a table, which may not exist yet.
pub(crate) struct Table {
    site: Arc<Site>,
    last_seen: Mutex<Option<Arc<Version>>>,
}

impl Table {
    pub fn new(site: Site) -> Self {
        Self { site: Arc::new(site), last_seen: Mutex::new(None) }
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    /// The last version of the log, even if it says that the type has been removed.
    pub fn head(&self) -> Result<Option<Arc<Version>>> {
        let mut last_seen = lock(&self.last_seen);
        *last_seen = match last_seen.as_ref().map(Version::caught_up).transpose()?.flatten() {
            None => self.load()?,
            known => known,
        };
        Ok(last_seen.clone())
    }

    fn load(&self) -> Result<Option<Arc<Version>>> {
        let Some(log) = LogFiles::of(&self.site)? else { return Ok(None) };
        // Listing a folder while entries arrive can miss one, so the kernel is always told where to stop.
        log.last_version()?.map(|number| Version::load(&log, number).map(Arc::new)).transpose()
    }

    pub fn latest(&self) -> Result<Option<Arc<Version>>> {
        Ok(self.head()?.filter(|head| head.exists()))
    }

    /// As [`Self::latest`], if the table is that of this type.
    pub fn latest_of(&self, type_name: &str) -> Result<Option<Arc<Version>>> {
        match self.latest()? {
            Some(version) if version.definition.name != type_name => fail(format_args!(
                "{} holds the type {:?}, not {type_name:?}; use another type name",
                self.site.path().display(),
                version.definition.name
            )),
            version => Ok(version),
        }
    }

    /// Whether the log has this entry, and the entry has this text.
    pub fn entry_contains(&self, version: u64, text: &str) -> Result<bool> {
        let entry = LogFiles::of(&self.site)?.map(|log| log.entry(version)).transpose()?;
        Ok(entry.flatten().is_some_and(|entry| entry.contains(text)))
    }
}
