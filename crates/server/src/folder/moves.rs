//! Renames that are written down before any is made, so that a restart completes them. None replaces a file.

use std::collections::{BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use geoingest_core::date;
use tempfile::TempPath;

use super::arrival::stem_of;
use super::at;

/// The file in a batch's folder.
const LIST: &str = ".moves";
/// Leaves room for a time, an extension and `.rejects.jsonl` in the 255 bytes of a name.
const LONGEST_STEM: usize = 170;

/// Each is from, to.
#[derive(Default)]
pub(super) struct Moves {
    list: Vec<(PathBuf, PathBuf)>,
    targets: HashSet<PathBuf>,
}

/// The time, as a name can hold it.
pub(super) fn stamp() -> String {
    date::iso(date::now()).replace([':', '-', '.'], "")
}

pub(super) fn joined(stem: &OsStr, suffix: impl AsRef<OsStr>) -> OsString {
    OsString::from_iter([stem, suffix.as_ref()])
}

/// What follows the stem in a name that starts with it.
pub(super) fn suffix_of<'a>(name: &'a OsStr, stem: &OsStr) -> &'a OsStr {
    OsStr::from_bytes(name.as_bytes().get(stem.len()..).unwrap_or_default())
}

pub(super) fn sync(path: &Path) -> io::Result<()> {
    File::open(path).and_then(|file| file.sync_all()).map_err(at(path))
}

impl Moves {
    /// The stem itself if every suffix gives a free name with it, and otherwise the stem and the time.
    pub fn free_stem(&self, folder: &Path, stem: &OsStr, suffixes: &[&OsStr]) -> OsString {
        let whole = stem.to_str().map_or(LONGEST_STEM.min(stem.len()), |text| text.floor_char_boundary(LONGEST_STEM));
        let stem = OsStr::from_bytes(&stem.as_bytes()[..whole]);
        let is_taken = |path: PathBuf| self.targets.contains(&path) || path.symlink_metadata().is_ok();
        let (mut free, mut tries) = (stem.to_owned(), 0);
        while suffixes.iter().any(|suffix| is_taken(folder.join(joined(&free, suffix)))) {
            tries += 1;
            free = joined(stem, if tries == 1 { format!("-{}", stamp()) } else { format!("-{}-{tries}", stamp()) });
        }
        free
    }

    /// Files that keep one stem between them. Each comes with the suffix that it will have. Returns that stem.
    pub fn add(&mut self, files: Vec<(PathBuf, OsString)>, folder: &Path, stem: &OsStr) -> OsString {
        let stem = self.free_stem(folder, stem, &files.iter().map(|(_, suffix)| &**suffix).collect::<Vec<_>>());
        for (from, suffix) in files {
            let to = folder.join(joined(&stem, suffix));
            self.targets.insert(to.clone());
            self.list.push((from, to));
        }
        stem
    }

    /// From here on the moves will be made. Paths within `inbox` are kept relative, so that it may itself be moved.
    pub fn write_down(self, batch: &Path, inbox: &Path) -> io::Result<()> {
        let relative = |path: &PathBuf| path.strip_prefix(inbox).unwrap_or(path).as_os_str().to_owned();
        let list: Vec<_> = self.list.iter().map(|(from, to)| (relative(from), relative(to))).collect();
        let mut file = tempfile::NamedTempFile::new_in(batch).map_err(at(batch))?;
        file.write_all(&serde_json::to_vec(&list)?).and_then(|()| file.as_file().sync_all()).map_err(at(batch))?;
        file.persist(batch.join(LIST))?;
        sync(batch)
    }

    /// Makes whichever of a batch's moves have not been made, durably.
    pub fn complete(batch: &Path, inbox: &Path) -> io::Result<()> {
        let path = batch.join(LIST);
        let list: Vec<(OsString, OsString)> = match fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
            text => serde_json::from_slice(&text.map_err(at(&path))?).map_err(|cause| at(&path)(cause.into()))?,
        };
        let mut folders = BTreeSet::new();
        for (from, to) in list {
            let (from, to) = (inbox.join(from), inbox.join(to));
            let (Some(source), Some(target)) = (from.parent(), to.parent()) else { continue };
            // On a disk that is away, a file must not pass for one that has been moved.
            source.metadata().map_err(at(source))?;
            if folders.insert(target.to_owned()) {
                fs::create_dir_all(target).map_err(at(target))?;
            }
            if from.try_exists().map_err(at(&from))? {
                rename(&from, &to).map_err(at(&to))?;
            }
        }
        folders.iter().map(PathBuf::as_path).chain([inbox, batch]).try_for_each(sync)?;
        fs::remove_file(&path).map_err(at(&path))?;
        sync(batch)
    }
}

/// If the name has been taken since it was chosen, the file gets another.
fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let mut file = TempPath::try_from_path(from)?;
    file.disable_cleanup(true);
    match file.persist_noclobber(to).map_err(|refused| refused.error) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
        outcome => return outcome,
    }
    // On some file systems the rename is a link and an unlink, and a crash may have come between them.
    if from.metadata()?.ino() == to.symlink_metadata()?.ino() {
        return fs::remove_file(from);
    }
    let (folder, name) = (to.parent().unwrap_or(to), to.file_name().unwrap_or_default());
    let suffix = suffix_of(name, stem_of(name));
    rename(from, &folder.join(joined(&Moves::default().free_stem(folder, stem_of(name), &[suffix]), suffix)))
}
