//! Which files of a folder are data, and which of them belong together.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use geoingest_ingest::shapefile_of;

use super::at;

/// How programs end the name of a file that they are still writing, or of a lock.
const TEMPORARY_ENDS: &[&str] = &[
    "~",
    ".tmp",
    ".temp",
    ".part",
    ".partial",
    ".filepart",
    ".crdownload",
    ".download",
    ".opdownload",
    ".inprogress",
    "._copying_",
    ".swp",
    ".lock",
];
const LITTER: &[&str] = &["thumbs.db", "desktop.ini", "_success"];
/// A GeoPackage without these may lack its last commits, or have half of one.
const JOURNALS: &[&str] = &[".gpkg-journal", ".gpkg-wal", ".gpkg-shm"];
const PACKED: &[&str] = &["gz", "zst", "bz2", "xz"];
/// Anything longer after a dot is part of the stem, which can be cut to make room.
const LONGEST_EXTENSION: usize = 16;

/// One input: a file, with its side files if it is a shapefile or a GeoPackage.
#[derive(Clone, PartialEq)]
pub(super) struct Arrival {
    pub main: Member,
    pub sides: Vec<Member>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Member {
    pub name: OsString,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
struct State {
    inode: u64,
    bytes: u64,
    modified: (i64, i64),
    /// A copy may set the other time to what it was at the source, but cannot set this.
    changed: (i64, i64),
}

impl From<Metadata> for State {
    fn from(file: Metadata) -> Self {
        let (modified, changed) = ((file.mtime(), file.mtime_nsec()), (file.ctime(), file.ctime_nsec()));
        Self { inode: file.ino(), bytes: file.len(), modified, changed }
    }
}

#[derive(PartialEq)]
pub(super) enum Completeness {
    Whole,
    /// It can be read, but more is likely to come.
    Doubtful,
    /// It cannot be read without a file that is not here.
    Lacking,
}

fn lower_case(name: &OsStr) -> String {
    name.to_string_lossy().to_lowercase()
}

fn is_left_alone(name: &OsStr) -> bool {
    let name = lower_case(name);
    name.starts_with(['.', '~'])
        || LITTER.contains(&name.as_str())
        || TEMPORARY_ENDS.iter().any(|end| name.ends_with(end))
}

/// The stem and the extension of the file whose side file this would be.
fn main_of(name: &OsStr) -> Option<(&OsStr, &'static str)> {
    let lower = lower_case(name);
    let (stem_bytes, extension) = match JOURNALS.iter().find_map(|journal| lower.strip_suffix(journal)) {
        Some(stem) => (stem.len(), "gpkg"),
        None => (shapefile_of(&lower)?.len() - ".shp".len(), "shp"),
    };
    let stem = name.as_bytes().get(..name.len().checked_sub(lower.len() - stem_bytes)?)?;
    Some((OsStr::from_bytes(stem), extension))
}

fn has_extension(name: &OsStr, wanted: &str) -> bool {
    Path::new(name).extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// The name without its extension, and any for compression after that.
pub(super) fn stem_of(name: &OsStr) -> &OsStr {
    fn shorter(name: &OsStr) -> &OsStr {
        Path::new(name).file_stem().filter(|stem| name.len() - stem.len() <= LONGEST_EXTENSION).unwrap_or(name)
    }
    shorter(if PACKED.iter().any(|packed| has_extension(name, packed)) { shorter(name) } else { name })
}

/// Oldest first. Links and folders are left alone. A side file whose main file is not here is an arrival of its own.
pub(super) fn list(folder: &Path) -> io::Result<Vec<Arrival>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).map_err(at(folder))? {
        let entry = entry.map_err(at(folder))?;
        match entry.metadata() {
            _ if is_left_alone(&entry.file_name()) => {}
            Ok(file) if file.is_file() => files.push(Member { name: entry.file_name(), state: file.into() }),
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(at(&entry.path())(cause)),
            _ => {}
        }
    }
    files.sort_by(|one, other| one.name.cmp(&other.name));
    let (sides, mains): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| main_of(&file.name).is_some());
    let key = |name: &OsStr| (stem_of(name).to_owned(), lower_case(Path::new(name).extension().unwrap_or_default()));
    let places: HashMap<_, _> = mains.iter().enumerate().map(|(place, main)| (key(&main.name), place)).collect();
    let mut arrivals: Vec<_> = mains.into_iter().map(|main| Arrival { main, sides: Vec::new() }).collect();
    for side in sides {
        match main_of(&side.name).and_then(|(stem, extension)| places.get(&(stem.into(), extension.into()))) {
            Some(&place) => arrivals[place].sides.push(side),
            None => arrivals.push(Arrival { main: side, sides: Vec::new() }),
        }
    }
    arrivals.sort_by_key(|arrival| arrival.main.state.modified);
    Ok(arrivals)
}

impl Arrival {
    /// The main file is last, so that it is never somewhere before the others.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.sides.iter().chain([&self.main])
    }

    /// What the name of each member starts with.
    pub fn stem(&self) -> &OsStr {
        stem_of(&self.main.name)
    }

    pub fn bytes(&self) -> u64 {
        self.members().map(|member| member.state.bytes).sum()
    }

    pub fn completeness(&self) -> Completeness {
        let is_shapefile = has_extension(&self.main.name, "shp");
        let lacks = |extension| {
            is_shapefile && !self.sides.iter().any(|side| has_extension(&side.name, extension) && side.state.bytes > 0)
        };
        if main_of(&self.main.name).is_some() || lacks("dbf") {
            Completeness::Lacking
        } else if self.main.state.bytes == 0 || lacks("shx") || lacks("prj") {
            Completeness::Doubtful
        } else {
            Completeness::Whole
        }
    }

    #[cfg(target_os = "linux")]
    pub fn is_being_written(&self, folder: &Path) -> bool {
        self.members().any(|own| super::lease::is_being_written(&folder.join(&own.name)))
    }
}

impl Member {
    pub fn inode(&self) -> u64 {
        self.state.inode
    }

    /// Whether it is still as it was listed.
    pub fn is_unchanged(&self, folder: &Path) -> bool {
        fs::symlink_metadata(folder.join(&self.name)).is_ok_and(|file| self.state == file.into())
    }
}
