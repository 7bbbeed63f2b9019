//! The files of one table's log: finding the last, reading them, and choosing those that are no longer needed.

use std::sync::Arc;
use std::time::SystemTime;

use delta_kernel::Engine;
use delta_kernel_default_engine::DefaultEngineBuilder;
use delta_kernel_default_engine::executor::tokio::TokioMultiThreadExecutor;
use geoingest_remote::{Object, Objects};

use crate::fault::{At, Result};
use crate::folder::LOG_FOLDER;
use crate::site::Site;

/// Names the latest checkpoint.
pub(crate) const CHECKPOINT_HINT: &str = "_delta_log/_last_checkpoint";
/// However old they are, so that a writer whose entry has just been accepted still finds the one before it.
const ENTRIES_KEPT: u64 = 64;

pub(crate) fn entry_key(version: u64) -> String {
    format!("{LOG_FOLDER}/{version:020}.json")
}

pub(super) fn checkpoint_key(version: u64) -> String {
    format!("{LOG_FOLDER}/{version:020}.checkpoint.parquet")
}

/// The version of an entry or a checkpoint, and the rest of its name.
fn parse(file: &Object) -> Option<(u64, &str)> {
    let (number, kind) = file.key.strip_prefix(LOG_FOLDER)?.strip_prefix('/')?.split_once('.')?;
    Some((number.parse().ok()?, kind))
}

pub(super) struct LogFiles {
    pub site: Arc<Site>,
    pub engine: Box<dyn Engine>,
    objects: Objects,
}

/// What a log knows of some time ago.
pub(crate) struct Past {
    /// The version that was current then, or else the first that can be read.
    pub version: u64,
    /// The keys that neither it nor any later version needs, oldest first.
    pub needless: Vec<String>,
}

impl LogFiles {
    pub fn of(site: &Arc<Site>) -> Result<Option<Arc<Self>>> {
        let Some(store) = site.log_store()? else { return Ok(None) };
        let executor = Arc::new(TokioMultiThreadExecutor::new(geoingest_remote::runtime()?.clone()));
        let engine = Box::new(DefaultEngineBuilder::new(Arc::clone(&store)).with_task_executor(executor).build());
        Ok(Some(Arc::new(Self { site: Arc::clone(site), engine, objects: Objects(store) })))
    }

    /// Tells an entry from another that has had its number.
    pub fn stamp(&self, version: u64) -> Result<Option<Object>> {
        self.objects.find(&entry_key(version)).at(self.site.path())
    }

    pub fn entry(&self, version: u64) -> Result<Option<String>> {
        let bytes = self.objects.read(&entry_key(version)).at(self.site.path())?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    fn hinted_checkpoint(&self) -> Result<Option<u64>> {
        let hint = self.objects.read(CHECKPOINT_HINT).at(self.site.path())?;
        Ok(hint.and_then(|json| serde_json::from_slice::<serde_json::Value>(&json).ok()?["version"].as_u64()))
    }

    /// Whether an entry that has just been written lies in a gap that a sweep has left, where no reader will see it.
    /// A bucket removes a batch of entries in any order, so the one before it may still be there.
    pub fn is_in_gap(&self, version: u64) -> Result<bool> {
        if self.hinted_checkpoint()?.is_none_or(|checkpoint| checkpoint <= version) {
            return Ok(false);
        }
        let pair = self.stamp(version)?.zip(self.stamp(version + 1)?);
        Ok(pair.is_none_or(|(own, next)| next.modified < own.modified))
    }

    pub fn last_version(&self) -> Result<Option<u64>> {
        let start = self.hinted_checkpoint()?.map(|version| format!("{LOG_FOLDER}/{version:020}"));
        let files = self.objects.list(LOG_FOLDER, start.as_deref()).at(self.site.path())?;
        Ok(files.iter().filter_map(parse).filter(|(_, kind)| *kind == "json").map(|(version, _)| version).max())
    }

    pub fn past(&self, latest: u64, time: SystemTime) -> Result<Past> {
        let hinted = self.hinted_checkpoint()?.unwrap_or(0);
        let files = self.objects.list(LOG_FOLDER, None).at(self.site.path())?;
        let versions = |wanted: &'static str| {
            files.iter().filter_map(move |file| {
                parse(file).filter(|(_, kind)| *kind == wanted).map(|(version, _)| (version, file))
            })
        };
        let checkpoints = || versions("checkpoint.parquet").map(|(version, _)| version);
        let is_whole = versions("json").next().is_some_and(|(version, _)| version == 0);
        let first = if is_whole { 0 } else { checkpoints().next().unwrap_or(latest) };
        let current = versions("json").rfind(|(_, entry)| entry.modified <= time).map_or(0, |(version, _)| version);
        let version = current.max(first).min(latest);

        let limit = version.min(hinted).min(latest.saturating_sub(ENTRIES_KEPT));
        let kept = checkpoints().rfind(|checkpoint| *checkpoint <= limit).unwrap_or(0);
        let needless = files.iter().filter(|file| parse(file).is_some_and(|(version, _)| version < kept));
        Ok(Past { version, needless: needless.map(|file| file.key.clone()).collect() })
    }
}
