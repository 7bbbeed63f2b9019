//! Removing files that nothing refers to: those that were replaced, and those of writers that died.
//!
//! A file may look abandoned only because its writer is about to commit it. So a sweep first commits a log entry that
//! says how recent the files that it will remove are. Either the writer's entry comes before that one, and its files
//! are spared, or it comes after, and the writer sees it and gives up.

use std::collections::HashSet;
use std::fs::{self, DirEntry};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::fault::{At, Fault, Result};
use crate::folder::{StoreFolder, entries};
use crate::log::{Change, Table, Version, millis};
use crate::staging::STAGING_PREFIX;

/// Returns how many files it removed.
pub(crate) fn sweep(store: &StoreFolder, table: &Table, safe_age: Duration) -> Result<u64> {
    let Some(cutoff) = SystemTime::now().checked_sub(safe_age) else { return Ok(0) };
    let _committing = store.lock_for_commit()?;
    let Some(latest) = table.latest()? else { return Err(Fault::Overtaken) };
    let (mut old_files, folders) = list(latest.folder(), cutoff)?;
    let spare = |files: &mut Vec<(PathBuf, SystemTime)>, version: &Version| -> Result<()> {
        let live: HashSet<_> = version.files()?.into_iter().map(|file| file.location).collect();
        files.retain(|(path, _)| !live.contains(path));
        Ok(())
    };
    spare(&mut old_files, &latest)?;
    // A query that began within the safe age may still be reading files that have since been replaced.
    if !old_files.is_empty()
        && let Some(earlier) = latest.as_of(cutoff)?
    {
        spare(&mut old_files, &earlier)?;
    }

    if let Some(newest) = old_files.iter().map(|(_, modified)| millis(*modified)).max() {
        table.commit(&latest.layout.clone(), Some(latest), &[], |latest| {
            spare(&mut old_files, latest.ok_or(Fault::Overtaken)?)?;
            Ok(Change { sweeps_up_to: Some(newest), only_moves_features: true, ..Change::default() })
        })?;
    }
    let mut removed = 0;
    for (path, _) in &old_files {
        removed += u64::from(unless_gone(fs::remove_file(path), path)?.is_some());
    }
    for folder in folders.iter().rev() {
        // Only an empty folder goes.
        let _ = fs::remove_dir(folder);
    }
    Ok(removed + remove_abandoned_staging(store, cutoff)?)
}

type DatedFiles = Vec<(PathBuf, SystemTime)>;

/// The table's Parquet files that are no newer than `cutoff`, and its partitions' folders, each before those in it.
fn list(table: &Path, cutoff: SystemTime) -> Result<(DatedFiles, Vec<PathBuf>)> {
    let (mut files, mut folders, mut unvisited) = (Vec::new(), Vec::new(), vec![table.to_owned()]);
    while let Some(folder) = unvisited.pop() {
        for entry in entries(&folder)? {
            let (name, path) = (entry.file_name(), entry.path());
            if name.as_encoded_bytes().contains(&b'=') && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(path.clone());
                unvisited.push(path);
            } else if path.extension().is_some_and(|extension| extension == "parquet") {
                files.extend(modified(&entry)?.filter(|time| *time <= cutoff).map(|time| (path, time)));
            }
        }
    }
    Ok((files, folders))
}

/// A writer that turns out to be alive fails when it finds its files gone.
fn remove_abandoned_staging(store: &StoreFolder, cutoff: SystemTime) -> Result<u64> {
    let mut removed = 0;
    for folder in entries(store.path())? {
        if !folder.file_name().as_encoded_bytes().starts_with(STAGING_PREFIX.as_bytes()) {
            continue;
        }
        let files = entries(&folder.path())?;
        let times: Vec<_> = files.iter().chain([&folder]).map(modified).collect::<Result<_>>()?;
        if times.into_iter().flatten().all(|time| time <= cutoff) && fs::remove_dir_all(folder.path()).is_ok() {
            removed += files.len() as u64;
        }
    }
    Ok(removed)
}

fn modified(entry: &DirEntry) -> Result<Option<SystemTime>> {
    unless_gone(entry.metadata().and_then(|metadata| metadata.modified()), &entry.path())
}

fn unless_gone<T>(outcome: io::Result<T>, path: &Path) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some).at(path),
    }
}
