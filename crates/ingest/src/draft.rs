//! Files that appear by rename, complete and durable.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use geoingest_store::{GrowingFile, lock, sync_folder};
use tempfile::TempPath;

use crate::remote::{Destination, scheme_of};
use crate::temporary::{TemporaryFolder, check_not_interrupted, defer_interruption};
use crate::{IngestError, Output};

/// A private folder beside the output, in which its files are written under their final names. Dropped, it is removed.
/// That of a URL is among the temporary files.
pub(crate) struct Draft {
    folder: TemporaryFolder,
    /// Those that [`Self::create`] made. A format may have put others beside them.
    main_files: Vec<PathBuf>,
    latest: Option<Arc<Mutex<GrowingFile>>>,
}

impl Draft {
    pub fn beside(path: &Path) -> io::Result<Self> {
        let parent = if scheme_of(path).is_some() { &std::env::temp_dir() } else { folder_of(path) };
        let folder = TemporaryFolder::new_in(parent).map_err(|cause| cause.kind())?;
        Ok(Self { folder, main_files: Vec::new(), latest: None })
    }

    /// Starts the file that will be at `target`. The one before it must have been dropped.
    pub fn create(&mut self, target: &Path) -> io::Result<geoingest_formats::Output> {
        self.finish_latest()?;
        let path = self.folder.path().join(target.file_name().ok_or(io::ErrorKind::InvalidFilename)?);
        let file = Lent(Arc::clone(self.latest.insert(Arc::new(Mutex::new(GrowingFile::create_new(&path)?)))));
        self.main_files.push(path.clone());
        Ok(geoingest_formats::Output::file(file, path))
    }

    fn finish_latest(&mut self) -> io::Result<()> {
        self.latest.take().map_or(Ok(()), |file| lock(&file).flush())
    }

    fn files(&self) -> io::Result<Vec<PathBuf>> {
        fs::read_dir(self.folder.path())?.map(|entry| Ok(entry?.path())).collect()
    }

    /// The size of the latest file so far, without any beside it.
    pub fn latest_size(&self) -> io::Result<u64> {
        let written = self.latest.as_ref().map_or(0, |file| lock(file).length());
        // A format may write to the path itself.
        self.main_files.last().map_or(Ok(0), |path| Ok(fs::metadata(path)?.len().max(written)))
    }

    /// The size of all its files.
    pub fn size(&self) -> io::Result<u64> {
        self.files()?.iter().map(|path| Ok(fs::metadata(path)?.len())).sum()
    }

    /// Those that a format put beside the main files. The writers must have been dropped.
    fn side_files(&mut self) -> io::Result<Vec<PathBuf>> {
        self.finish_latest()?;
        check_not_interrupted()?;
        let (mut side_files, main_files) = (self.files()?, HashSet::<_>::from_iter(&self.main_files));
        side_files.retain(|file| !main_files.contains(file));
        Ok(side_files)
    }

    pub fn upload(mut self, destination: &Destination, output: &Output) -> Result<(), IngestError> {
        let side_files = self.side_files().map_err(IngestError::writing(self.folder.path()))?;
        destination.publish(&side_files, &self.main_files, output)
    }

    /// Moves the files to the folder of `output`. Their writers must have been dropped.
    ///
    /// Side files go first, so a main file is never there without them. Beside a main file that is replaced, those with
    /// the `outdated` extensions are removed.
    pub fn publish(mut self, output: &Path, overwrite: bool, outdated: &[&str]) -> Result<(), IngestError> {
        let failed = IngestError::writing(output);
        let target_of = |file: &Path| output.with_file_name(file.file_name().unwrap_or_default());
        let side_files = self.side_files().map_err(&failed)?;
        let files = side_files.iter().chain(&self.main_files);
        for file in files.clone() {
            File::open(file).and_then(|file| file.sync_all()).map_err(&failed)?;
            match fs::metadata(target_of(file)) {
                Ok(_) if !overwrite => return Err(IngestError::OutputExists(target_of(file))),
                Ok(replaced) if replaced.is_dir() => {
                    return Err(IngestError::writing(&target_of(file))(io::ErrorKind::IsADirectory.into()));
                }
                Ok(replaced) => fs::set_permissions(file, replaced.permissions()).map_err(&failed)?,
                Err(_) => {}
            }
        }
        let renaming = defer_interruption();
        for replaced in self.main_files.iter().map(|file| target_of(file)).filter(|target| overwrite && target.exists())
        {
            // An old main file must never be seen with the new side files.
            let first = (!side_files.is_empty()).then(|| replaced.clone());
            let stale = first.into_iter().chain(outdated.iter().map(|extension| replaced.with_extension(extension)));
            stale.filter(|path| path.is_file()).try_for_each(fs::remove_file).map_err(&failed)?;
        }
        for file in files {
            let (file, target) = (TempPath::try_from_path(file).map_err(&failed)?, target_of(file));
            let moved = if overwrite { file.persist(&target) } else { file.persist_noclobber(&target) };
            moved.map_err(|refused| match refused.error.kind() {
                io::ErrorKind::AlreadyExists => IngestError::OutputExists(target),
                _ => failed(refused.error),
            })?;
        }
        drop(renaming);
        sync_folder_of(output).map_err(failed)
    }
}

/// Writes a small file that goes with an output, and appears as one does.
pub fn write_whole(path: &Path, bytes: &[u8], overwrite: bool) -> Result<(), IngestError> {
    let failed = IngestError::writing(path);
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return fs::write(path, bytes).map_err(failed);
    }
    let real = path.canonicalize().unwrap_or_else(|_| path.into());
    let mut draft = Draft::beside(&real).map_err(&failed)?;
    draft.create(&real).and_then(|mut file| file.write_all(bytes)).map_err(failed)?;
    draft.publish(&real, overwrite, &[])
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a new name durable.
pub(crate) fn sync_folder_of(path: &Path) -> io::Result<()> {
    sync_folder(folder_of(path))
}

/// The format writes to it, and the draft finishes it.
struct Lent(Arc<Mutex<GrowingFile>>);

impl Write for Lent {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        lock(&self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        lock(&self.0).flush()
    }
}
