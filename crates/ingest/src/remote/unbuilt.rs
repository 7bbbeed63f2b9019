//! What stands in for S3 and the web in a build without them.

use std::io;
use std::path::{Path, PathBuf};

use crate::{IngestError, Input, Output};

const REASON: &str = "this build reads and writes no URLs: build with the feature \"files\"";

pub fn remote_inputs(_: &Path, _: &[&Path]) -> io::Result<Vec<Input>> {
    Err(io::Error::other(REASON))
}

pub(crate) enum Destination {}

impl Destination {
    pub fn open(_: &Path, _: bool) -> Result<Self, IngestError> {
        Err(IngestError::Sink(REASON.into()))
    }

    pub fn has(&self, _: &Path) -> io::Result<bool> {
        match *self {}
    }

    pub fn publish(&self, _: &[PathBuf], _: &[PathBuf], _: &Output) -> Result<(), IngestError> {
        match *self {}
    }
}
