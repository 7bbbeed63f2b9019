//! What goes wrong inside the store, before the store's name is put to it.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use geoingest_remote::{is_outage, s3_fault_in};
use geoingest_store::StoreError;
use rustix::io::Errno;

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Debug)]
pub(crate) enum Fault {
    NoSuchType(String),
    Overtaken,
    /// A Delta table that has no feature type.
    ForeignTable(PathBuf),
    /// Writing a log entry failed, perhaps after it took effect.
    Unconfirmed(String),
    Failed(String),
}

impl Fault {
    pub fn in_store(self, location: &str) -> StoreError {
        let store = location.to_owned();
        // Callers do not try the same features again after an outage, as they may after another failure.
        let is_in_doubt = matches!(&self, Self::Unconfirmed(reason) if s3_fault_in(reason).is_none());
        let reason = match self {
            Self::NoSuchType(type_name) => return StoreError::NoSuchType { store, type_name },
            Self::Overtaken => return StoreError::Overtaken { store },
            Self::ForeignTable(folder) => {
                format!("{} is a Delta table that geoingest did not make; use another type name", folder.display())
            }
            Self::Unconfirmed(reason) => format!(
                "the commit could not be confirmed, so it may or may not have been made: {}. Loading a file again is \
                 safe, since its receipt is part of the commit",
                s3_fault_in(&reason).unwrap_or(&reason)
            ),
            Self::Failed(reason) => s3_fault_in(&reason).unwrap_or(&reason).into(),
        };
        if is_in_doubt || is_outage(&reason) || reason.contains(&Errno::NOSPC.to_string()) {
            return StoreError::Unavailable { store, reason };
        }
        StoreError::Failed { store, reason }
    }
}

impl<E: std::error::Error> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

pub(crate) fn fail<T>(reason: impl Display) -> Result<T> {
    Err(Fault::Failed(reason.to_string()))
}

pub(crate) trait At<T> {
    /// Names the file or folder that an error is about.
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.or_else(|error| fail(format_args!("{}: {error}", path.display())))
    }
}
