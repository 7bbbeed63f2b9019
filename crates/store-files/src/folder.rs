//! The store's folder and the names in it.

use std::fmt::{Display, Write};
use std::fs::{self, DirEntry, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use geoingest_store::sync_folder;
use rustix::fs::{Access, access};
use rustix::io::Errno;

use crate::fault::{At, Result, fail};

pub(crate) const LOG_FOLDER: &str = "_delta_log";
pub(crate) const ONE_TABLE: &str = "this folder is one Delta table; the store is the folder that holds it";

pub(crate) struct StoreFolder {
    location: String,
    path: PathBuf,
    /// How many folders were still to be made when the store was opened, counting upwards from its own.
    missing: usize,
}

impl StoreFolder {
    pub fn open(given: &Path) -> Result<Self> {
        let path = std::path::absolute(given)?;
        if path.is_file() {
            return fail("this is a file, and the file store needs a folder");
        }
        if path.join(LOG_FOLDER).exists() {
            return fail(ONE_TABLE);
        }
        let missing = path.ancestors().take_while(|folder| !folder.exists()).count();
        let folder = Self { location: given.display().to_string(), path, missing };
        // A first commit makes its table's folder a moment before the log's, so an empty folder counts for nothing.
        let is_empty_folder =
            |entry: &DirEntry| fs::read_dir(entry.path()).is_ok_and(|mut inner| inner.next().is_none());
        if let Some(entry) = visible_entries(&folder.path)?.into_iter().find(|entry| !is_empty_folder(entry))
            && folder.table_names()?.is_empty()
        {
            return fail(holds_something_else("the folder", entry.file_name().display(), "use a new or empty folder"));
        }
        Ok(folder)
    }

    pub fn location(&self) -> &str {
        &self.location
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folders that have a Delta log.
    pub fn table_names(&self) -> Result<Vec<String>> {
        let tables = visible_entries(&self.path)?.into_iter().filter(|entry| entry.path().join(LOG_FOLDER).is_dir());
        Ok(tables.filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }

    /// Makes the folders of a new table, durably.
    pub fn make_table(&self, table: &Path) -> Result<()> {
        in_folder(&table.join(LOG_FOLDER), || Ok(()))?;
        table.ancestors().take(2 + self.missing.max(1)).try_for_each(|folder| sync_folder(folder).at(folder))
    }

    /// While this is held, no table's folder is renamed or removed. A store with no folder yet has no tables.
    pub fn lock_for_commit(&self) -> Result<Option<File>> {
        self.locked(File::lock_shared)
    }

    /// Waits for the commits that are under way, and makes others wait while this is held.
    pub fn lock_out_commits(&self) -> Result<Option<File>> {
        self.locked(File::lock)
    }

    fn locked(&self, lock: fn(&File) -> io::Result<()>) -> Result<Option<File>> {
        match File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            folder => folder.and_then(|folder| lock(&folder).map(|()| Some(folder))).at(&self.path),
        }
    }

    /// Removes the folders that the store made, if they are still empty.
    pub fn remove_if_unused(&self) {
        let _ = self.path.ancestors().take(self.missing).try_for_each(fs::remove_dir);
    }
}

/// Refuses to put a new table among files that are not its own.
pub(crate) fn check_vacant(table: &Path) -> Result<()> {
    match visible_entries(table)?.first() {
        Some(entry) if !table.join(LOG_FOLDER).is_dir() => fail(holds_something_else(
            &table.display().to_string(),
            entry.file_name().display(),
            "use another type name",
        )),
        _ => Ok(()),
    }
}

pub(crate) fn holds_something_else(folder: &str, example: impl Display, advice: &str) -> String {
    format!("{folder} holds something else, such as \"{example}\"; {advice}")
}

/// A folder that is still to be made needs the nearest that exists to be writable.
pub(crate) fn check_writable(folder: &Path) -> Result<()> {
    let Some(folder) = folder.ancestors().find(|folder| folder.exists()) else { return Ok(()) };
    let advice = match access(folder, Access::WRITE_OK) {
        Err(Errno::ROFS) => "is on a read-only file system; mount it for writing",
        Err(Errno::ACCESS | Errno::PERM) => "is read-only for this user; change its owner or its permissions",
        _ => return Ok(()),
    };
    fail(format_args!("the folder {} {advice}, or use another --store", folder.display()))
}

/// A folder that does not exist has none.
pub(crate) fn entries(folder: &Path) -> Result<Vec<DirEntry>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries.and_then(Iterator::collect).at(folder),
    }
}

fn visible_entries(folder: &Path) -> Result<Vec<DirEntry>> {
    let mut entries = entries(folder)?;
    entries
        .retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".") && entry.file_name() != "lost+found");
    Ok(entries)
}

/// Makes a folder and puts something in it. Another process may remove the folder while it is still empty.
pub(crate) fn in_folder<T>(folder: &Path, mut put: impl FnMut() -> io::Result<T>) -> Result<T> {
    let mut attempts = 0;
    loop {
        match fs::create_dir_all(folder).and_then(|()| put()) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists) && attempts < 8 => {
                attempts += 1;
            }
            outcome => return outcome.at(folder),
        }
    }
}

pub(crate) fn table_name(type_name: &str) -> String {
    let mut name = String::new();
    write_safe_name(type_name, &mut name);
    name
}

/// Text as one part of a path or URL. What cannot be spelled is told apart by a hash, after a `~`.
pub(crate) fn write_safe_name(text: &str, out: &mut String) {
    const LONGEST: usize = 80;
    let is_safe = |(at, c): (usize, char)| {
        at < LONGEST
            && (c.is_ascii_alphanumeric()
                || c == '-'
                || (at > 0 && c == '_')
                || (c == '.' && at > 0 && at + 1 < text.len()))
    };
    out.extend(text.char_indices().take(LONGEST).map(|place| if is_safe(place) { place.1 } else { '-' }));
    if !text.char_indices().all(is_safe) {
        let _ = write!(out, "~{:016x}", murmur3::murmur3_x64_128_of_slice(text.as_bytes(), 0) >> 64);
    }
}
