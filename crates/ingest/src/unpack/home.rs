//! Where a member lies, and so what lies beside it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use geoingest_convert::Surroundings;

use super::Limit;
use super::archive::Archive;
use crate::Observer;
use crate::input::Bytes;

#[derive(Clone)]
pub(super) struct Home {
    pub place: Place,
    pub layer: Option<String>,
    pub observer: Arc<dyn Observer>,
    pub limit: Option<Arc<Limit>>,
}

#[derive(Clone)]
pub(super) enum Place {
    File(PathBuf),
    Entry(Arc<Archive>, usize),
    Nowhere,
}

/// The file of the same name but for its extension, which may be in capitals.
pub(crate) fn side_file(path: &Path, extension: &str) -> io::Result<Option<File>> {
    for spelling in [extension.to_owned(), extension.to_uppercase()] {
        match File::open(path.with_extension(spelling)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            Err(cause) => return Err(io::Error::new(cause.kind(), format!("its .{extension}: {cause}"))),
            Ok(file) => return Ok(Some(file)),
        }
    }
    Ok(None)
}

impl Surroundings for Home {
    fn file_name(&self) -> Option<&str> {
        match &self.place {
            Place::File(path) => path.file_name()?.to_str(),
            Place::Entry(archive, index) => archive.entries[*index].name.rsplit('/').next(),
            Place::Nowhere => None,
        }
    }

    fn path(&self) -> Option<&Path> {
        if let Place::File(path) = &self.place { Some(path) } else { None }
    }

    fn layer(&self) -> Option<&str> {
        self.layer.as_deref()
    }

    fn beside(&self, extension: &str) -> io::Result<Option<Bytes>> {
        match &self.place {
            Place::File(path) => Ok(side_file(path, extension)?.map(|file| Box::new(file) as Bytes)),
            Place::Entry(archive, index) => {
                let name = Path::new(&archive.entries[*index].name).with_extension(extension);
                archive.entry(&name.to_string_lossy()).map(|entry| archive.read(entry)).transpose()
            }
            Place::Nowhere => Ok(None),
        }
    }

    fn read_by_path(&self, bytes: u64) {
        if self.path().is_some() {
            self.observer.bytes_read(bytes);
        }
    }

    fn remark(&self, text: String) {
        self.observer.remark(text);
    }
}
