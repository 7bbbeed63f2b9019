//! Inputs and outputs at `s3://` and web addresses. Each passes through a temporary folder, so that every format is
//! read and written as it is on a disk.

#[cfg(feature = "remote")]
mod inputs;
#[cfg(feature = "remote")]
mod output;
#[cfg(not(feature = "remote"))]
mod unbuilt;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use geoingest_store::lock;

#[cfg(feature = "remote")]
pub use self::inputs::remote_inputs;
#[cfg(feature = "remote")]
pub(crate) use self::output::Destination;
#[cfg(not(feature = "remote"))]
pub(crate) use self::unbuilt::Destination;
#[cfg(not(feature = "remote"))]
pub use self::unbuilt::remote_inputs;
use crate::temporary::TemporaryFolder;

/// The scheme of a path that is a URL. The rest may hold a secret.
pub fn scheme_of(path: &Path) -> Option<&str> {
    let (scheme, _) = path.to_str()?.split_once("://")?;
    Some(scheme).filter(|scheme| !scheme.is_empty() && scheme.chars().all(|c| c.is_ascii_alphanumeric() || c == '+'))
}

/// Makes the file at a path, and any that belong beside it.
type Fetch = Box<dyn Fn(&Path) -> io::Result<()> + Send + Sync>;

/// A file that is fetched when it is first needed, and only once, so that inference and loading see the same bytes.
pub(crate) struct Download {
    /// It holds no secret.
    pub url: PathBuf,
    pub length: u64,
    fetch: Fetch,
    folder: Mutex<Option<TemporaryFolder>>,
}

impl Download {
    pub fn file(&self) -> io::Result<PathBuf> {
        let name = self.url.file_name().unwrap_or("download".as_ref());
        let mut folder = lock(&self.folder);
        if let Some(folder) = &*folder {
            return Ok(folder.path().join(name));
        }
        let made = TemporaryFolder::new_in(&std::env::temp_dir())?;
        (self.fetch)(&made.path().join(name))?;
        Ok(folder.insert(made).path().join(name))
    }
}
