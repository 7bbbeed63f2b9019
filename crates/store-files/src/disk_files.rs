//! Moving data files into a table on a disk, finding them there, and clearing up around them.

use std::collections::BTreeSet;
use std::fs::{self, DirEntry, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use geoingest_store::sync_folder;
use rayon::prelude::*;

use crate::fault::{At, Result, fail};
use crate::folder::{entries, in_folder};
use crate::staging::{STAGING_PREFIX, SWEPT};

/// Moves each file to its key, durably, and gives its size and when it was modified.
pub(crate) fn move_in(files: &[(String, PathBuf)], table: &Path) -> Result<Vec<(u64, SystemTime)>> {
    let states =
        files.par_iter().map(|(_, file)| unless_gone(freshen_and_sync(file), file)?.map_or_else(|| fail(SWEPT), Ok));
    let states = states.collect::<Result<_>>()?;
    let mut folders = BTreeSet::new();
    for (key, file) in files {
        let target = table.join(key);
        let folder = target.parent().unwrap_or(table);
        in_folder(folder, || fs::rename(file, &target))?;
        folders.extend(folder.ancestors().take_while(|folder| folder.starts_with(table)).map(Path::to_owned));
    }
    folders.par_iter().try_for_each(|folder| sync_folder(folder).at(folder))?;
    Ok(states)
}

/// A file's safe age counts from when it enters the table, however long its writer took.
fn freshen_and_sync(path: &Path) -> io::Result<(u64, SystemTime)> {
    let file = File::options().write(true).open(path)?;
    file.set_modified(SystemTime::now())?;
    file.sync_all()?;
    let metadata = file.metadata()?;
    Ok((metadata.len(), metadata.modified()?))
}

/// Visits what is in a table and its partitions, and returns the partitions' folders, each before those in it.
fn walk(table: &Path, mut visit: impl FnMut(&DirEntry) -> Result<()>) -> Result<Vec<PathBuf>> {
    let (mut folders, mut unvisited) = (Vec::new(), vec![table.to_owned()]);
    while let Some(folder) = unvisited.pop() {
        for entry in entries(&folder)? {
            if entry.file_name().as_encoded_bytes().contains(&b'=') && entry.file_type().is_ok_and(|kind| kind.is_dir())
            {
                folders.push(entry.path());
                unvisited.push(entry.path());
            } else {
                visit(&entry)?;
            }
        }
    }
    Ok(folders)
}

pub(crate) fn data_files(table: &Path) -> Result<Vec<(String, SystemTime)>> {
    let mut files = Vec::new();
    walk(table, |entry| {
        let path = entry.path();
        if path.extension().is_some_and(|extension| extension == "parquet") {
            files.extend(path.strip_prefix(table)?.to_str().map(String::from).zip(modified(entry)?));
        }
        Ok(())
    })?;
    Ok(files)
}

pub(crate) fn remove_empty_partitions(table: &Path) -> Result<()> {
    for folder in walk(table, |_| Ok(()))?.iter().rev() {
        // Only an empty folder goes.
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}

/// A writer that turns out to be alive fails when it finds its files gone.
pub(crate) fn remove_abandoned_staging(store: &Path, cutoff: SystemTime) -> Result<u64> {
    let mut removed = 0;
    for folder in entries(store)? {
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

pub(crate) fn unless_gone<T>(outcome: io::Result<T>, path: &Path) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some).at(path),
    }
}
