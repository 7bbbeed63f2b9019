//! Where a format writes.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use geoingest_core::SinkError;

use crate::gzip::GzipWriter;

pub struct Output {
    bytes: Box<dyn Write + Send>,
    path: Option<PathBuf>,
    is_gzipped: bool,
}

impl Output {
    pub fn stream(bytes: impl Write + Send + 'static) -> Self {
        Self { bytes: Box::new(bytes), path: None, is_gzipped: false }
    }

    /// `bytes` go, unbuffered, to the empty file at `path`. A format may open that path itself, and may put more files beside it,
    /// so the caller keeps the folder to itself and publishes all that it holds.
    pub fn file(bytes: impl Write + Send + 'static, path: PathBuf) -> Self {
        Self { path: Some(path), ..Self::stream(bytes) }
    }

    pub(crate) fn gzipped(self, level: u8) -> Result<Self, SinkError> {
        Ok(Self { bytes: Box::new(GzipWriter::new(self.bytes, level)?), path: self.path, is_gzipped: true })
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The path, if the file there will hold the format's own bytes.
    pub(crate) fn plain_path(&self) -> Option<&Path> {
        self.path().filter(|_| !self.is_gzipped)
    }

    /// The path, for a format that cannot be a stream.
    pub(crate) fn into_path(self, format: &str) -> Result<PathBuf, SinkError> {
        match self.path {
            _ if self.is_gzipped => Err(format!("{format} cannot be gzipped: leave out --gzip and .gz").into()),
            None => Err(format!("{format} cannot go to a pipe: name a file with --output").into()),
            Some(path) => Ok(path),
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.bytes.flush()
    }
}

/// `x.csv.gz` as `x.csv` and `gz`.
pub fn split_gzip_suffix(path: &Path) -> (PathBuf, Option<&OsStr>) {
    match path.extension() {
        Some(suffix) if suffix.eq_ignore_ascii_case("gz") => (path.with_extension(""), Some(suffix)),
        _ => (path.into(), None),
    }
}
