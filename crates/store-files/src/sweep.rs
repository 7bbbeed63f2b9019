//! Removing what nothing refers to: files that were replaced, those of writers that died, and old log entries.
//!
//! A file may look abandoned only because its writer is about to commit it. So a sweep first commits a log entry that
//! says how recent the files that it will remove are. Either the writer's entry comes before that one, and its files
//! are spared, or it comes after, and the writer sees it and gives up. That entry also makes every process read the log
//! again, and so move on from a checkpoint that is about to go.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use crate::fault::{Fault, Result};
use crate::log::{Change, Table, Version, millis};
use crate::medium::Medium;

/// Returns how many files it removed.
pub(crate) fn sweep(store: &Medium, table: &Table, safe_age: Duration) -> Result<u64> {
    let Some(cutoff) = SystemTime::now().checked_sub(safe_age) else { return Ok(0) };
    let _committing = store.lock_for_commit()?;
    let Some(latest) = table.latest()? else { return Err(Fault::Overtaken) };
    let mut old_files = table.site().data_files()?;
    old_files.retain(|(_, modified)| *modified <= cutoff);
    let spare = |files: &mut Vec<(String, SystemTime)>, version: &Version| -> Result<()> {
        let live: HashSet<_> = version.files()?.into_iter().map(|file| file.key).collect();
        files.retain(|(key, _)| !live.contains(key));
        Ok(())
    };
    spare(&mut old_files, &latest)?;
    // A query that began within the safe age may still be reading files that have since been replaced.
    let past = latest.past(cutoff)?;
    if !old_files.is_empty() {
        spare(&mut old_files, &latest.earlier(past.version)?)?;
    }

    let newest = old_files.iter().map(|(_, modified)| millis(*modified)).max();
    if newest.is_some() || !past.needless.is_empty() {
        let identity = latest.identity();
        table.commit(&latest.layout.clone(), Some(latest), &[], |latest| {
            spare(&mut old_files, latest.filter(|latest| latest.identity() == identity).ok_or(Fault::Overtaken)?)?;
            Ok(Change { sweeps_up_to: newest, only_moves_features: true, ..Change::default() })
        })?;
    }
    let keys: Vec<_> = old_files.into_iter().map(|(key, _)| key).chain(past.needless).collect();
    table.site().delete(&keys)?;
    Ok(keys.len() as u64 + store.tidy(table.site(), cutoff)?)
}
