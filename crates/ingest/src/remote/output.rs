//! Sending finished files to a bucket.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use geoingest_remote::{Bucket, Existing};

use super::scheme_of;
use crate::{IngestError, Output};

/// The folder that an output is in.
pub(crate) struct Destination(Bucket);

fn name_of(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().into()
}

impl Destination {
    /// Finds out now, rather than after the work, if the object could not be written.
    pub fn open(url: &Path, overwrite: bool) -> Result<Self, IngestError> {
        if let Some(other) = scheme_of(url).filter(|scheme| *scheme != "s3") {
            return Err(IngestError::Sink(format!("{other}:// outputs are not supported, only s3://").into()));
        }
        let text = url.to_string_lossy();
        let (bucket, key) = Bucket::of(&text).map_err(|cause| IngestError::Sink(cause.to_string().into()))?;
        let (folder, name) = key.rsplit_once('/').unwrap_or(("", key));
        let failed = IngestError::writing(url);
        if name.is_empty() {
            return Err(failed(io::Error::other("it is a folder; add the name of a file")));
        }
        let destination = Self(bucket.folder(folder).map_err(&failed)?);
        match destination.has(url) {
            // Replacing needs no right to read.
            Err(cause) if overwrite && cause.to_string().contains("AccessDenied") => Ok(destination),
            Err(cause) => Err(failed(cause)),
            Ok(true) if !overwrite => Err(IngestError::OutputExists(url.into())),
            Ok(_) => Ok(destination),
        }
    }

    /// Whether it holds an object with the name of this file.
    pub fn has(&self, file: &Path) -> io::Result<bool> {
        self.0.objects().exists(&name_of(file))
    }

    /// In the same order as on a disk, so that a main file is never there without its own side files.
    pub fn publish(&self, side_files: &[PathBuf], main_files: &[PathBuf], output: &Output) -> Result<(), IngestError> {
        let url_of = |file: &Path| Path::new(self.0.url()).join(name_of(file));
        let failed = |file: &Path, cause: io::Error| match cause.kind() {
            ErrorKind::AlreadyExists => IngestError::OutputExists(url_of(file)),
            _ => IngestError::Write { path: url_of(file), cause },
        };
        let mut files = side_files.iter().chain(main_files);
        if output.overwrite {
            for main in main_files {
                let first = (!side_files.is_empty()).then(|| name_of(main));
                let outdated = output.format.outdates.iter().map(|extension| name_of(&main.with_extension(extension)));
                let stale: Vec<_> = first.into_iter().chain(outdated).collect();
                self.0.objects().delete_each(&stale).map_err(|cause| failed(main, cause))?;
            }
        } else {
            for file in files.clone() {
                if self.has(file).map_err(|cause| failed(file, cause))? {
                    return Err(IngestError::OutputExists(url_of(file)));
                }
            }
        }
        let existing = if output.overwrite { Existing::Replace } else { Existing::Keep };
        files.try_for_each(|file| {
            self.0.upload(&[(name_of(file), file.clone())], existing).map_err(|cause| failed(file, cause))
        })
    }
}
