//! What can go wrong, and how it is put to the user.

use std::io::{self, ErrorKind};

use geoingest_store::StoreError;
use rusqlite::{ErrorCode, ffi};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{}", explain_sqlite(.0))]
    Sqlite(#[from] rusqlite::Error),
    #[error("{}", explain_io(.0))]
    Io(#[from] io::Error),
    #[error("geoingest's own tables hold an entry that cannot be read ({0}); {RESTORE}")]
    Metadata(#[from] serde_json::Error),
    #[error("this file is not a GeoPackage; name another file, or move this one away")]
    NotGeoPackage,
    #[error("a spatial index is damaged; drop it and make it again with QGIS or GDAL")]
    DamagedIndex,
    #[error("another program created the file first")]
    Overtaken,
    #[error("{0}")]
    Other(String),
}

const RESTORE: &str = "restore the file from a copy";
const DISK_FULL: &str = "the disk is full; free some space, or put the store on another disk";
const READ_ONLY_FOLDER: &str = "its folder cannot be written to; change the permissions, or put the store elsewhere";

impl Fault {
    pub(crate) fn in_store(self, location: &str) -> StoreError {
        let store = location.into();
        match self {
            Self::Overtaken => StoreError::Overtaken { store },
            _ if self.is_of_the_disk() => StoreError::Unavailable { store, reason: self.to_string() },
            _ => StoreError::Failed { store, reason: self.to_string() },
        }
    }

    /// Whether the same request may succeed once the disk is back, has room or can be written.
    fn is_of_the_disk(&self) -> bool {
        use ErrorCode::{CannotOpen, DiskFull, ReadOnly, SystemIoFailure};
        match self {
            Self::Sqlite(error) => {
                matches!(error.sqlite_error_code(), Some(CannotOpen | DiskFull | ReadOnly | SystemIoFailure))
            }
            other => matches!(other, Self::Io(_)),
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        matches!(self, Self::Sqlite(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
    }
}

fn explain_sqlite(error: &rusqlite::Error) -> String {
    match error.sqlite_error_code() {
        _ if error.sqlite_extended_error_code() == Some(ffi::SQLITE_READONLY_DIRECTORY) => READ_ONLY_FOLDER.into(),
        Some(ErrorCode::NotADatabase) => Fault::NotGeoPackage.to_string(),
        Some(ErrorCode::DiskFull) => DISK_FULL.into(),
        Some(ErrorCode::ReadOnly) => "the file is read-only; change its permissions, or use a copy of it".into(),
        Some(ErrorCode::CannotOpen) => "the file cannot be opened; check its permissions and its folder's".into(),
        Some(ErrorCode::DatabaseCorrupt) => format!("the file is damaged or cut short ({error}); {RESTORE}"),
        Some(ErrorCode::SystemIoFailure) => format!("{error}; check the disk, its free space and any quota"),
        _ => error.to_string(),
    }
}

fn explain_io(error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => "its folder does not exist; create the folder first".into(),
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => READ_ONLY_FOLDER.into(),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => DISK_FULL.into(),
        _ => error.to_string(),
    }
}
