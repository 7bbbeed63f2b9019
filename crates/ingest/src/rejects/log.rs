//! Where a run's rejects go.

use std::collections::HashSet;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use geoingest_core::{Reject, date};
use geoingest_store::lock;

use super::reasons::Reasons;
use super::{Reason, line};
use crate::IngestError;
use crate::draft::sync_folder_of;
use crate::reader::Provenance;

/// An inferred converter may be a hundred times as long as a record, so only a run's first rejects carry it.
const LINES_WITH_CONVERTER: u64 = 100;

/// The file is made only when there is a reject.
pub struct RejectLog {
    path: Option<PathBuf>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    file: Option<BufWriter<File>>,
    unsynced: bool,
    lines: u64,
    last_header: line::LastHeader,
    void_loads: HashSet<String>,
    reasons: Reasons,
}

impl RejectLog {
    /// A file that exists is added to, since its records may be kept nowhere else. With no path, rejects are only counted.
    pub fn at(path: Option<PathBuf>) -> Self {
        Self { path, state: Mutex::default() }
    }

    /// A new file in the folder `NAME.rejects`, or for a URL in `geoingest.rejects`.
    pub fn beside(name: &Path) -> Self {
        let name = if crate::scheme_of(name).is_some() { Path::new("geoingest") } else { name };
        let mut folder = name.components().as_path().as_os_str().to_owned();
        folder.push(".rejects");
        let time = date::iso(date::now()).replace([':', '-'], "");
        Self::at(Some(Path::new(&folder).join(format!("{time}-{}.jsonl", std::process::id()))))
    }

    /// The file, if anything was written to it.
    pub fn written_path(&self) -> Option<&Path> {
        self.path.as_deref().filter(|_| lock(&self.state).file.is_some())
    }

    pub fn reasons(&self) -> Vec<Reason> {
        lock(&self.state).reasons.commonest_first()
    }

    /// Those since the last call, for a run that reports as it goes.
    pub fn take_reasons(&self) -> Vec<Reason> {
        std::mem::take(&mut lock(&self.state).reasons).commonest_first()
    }

    pub(crate) fn write(
        &self,
        load: &str,
        provenance: &Provenance,
        reject: &Reject,
        converter: Option<&str>,
    ) -> Result<(), IngestError> {
        let state = &mut *lock(&self.state);
        state.reasons.count(&provenance.input, reject);
        let Some(path) = &self.path else { return Ok(()) };
        let file = match &mut state.file {
            Some(file) => file,
            unopened => {
                unopened.insert(BufWriter::with_capacity(64 << 10, open(path).map_err(IngestError::writing(path))?))
            }
        };
        state.unsynced = true;
        state.lines += 1;
        let converter = converter.filter(|_| state.lines <= LINES_WITH_CONVERTER);
        // One write a line, so that runs which share the file do not cut into each other's lines.
        let mut text = Vec::new();
        line::write(load, provenance, reject, converter, &mut state.last_header, &mut text)
            .and_then(|()| file.write_all(&text))
            .map_err(IngestError::writing(path))
    }

    /// Notes that a load stored nothing. It will be run again, so converting its rejects too would double them.
    pub(crate) fn void(&self, load: &str) {
        lock(&self.state).void_loads.insert(load.into());
    }

    /// Marks the lines of the void loads, in one pass.
    pub(crate) fn mark_void_loads(&self) -> Result<(), IngestError> {
        let loads = std::mem::take(&mut lock(&self.state).void_loads);
        let Some(path) = self.path.as_ref().filter(|path| !loads.is_empty() && path.is_file()) else { return Ok(()) };
        self.sync()?;
        let file = OpenOptions::new().read(true).write(true).open(path);
        file.and_then(|file| line::void_in_place(&file, &loads)).map_err(IngestError::writing(path))
    }

    /// Makes the rejects durable. A commit must not come first, or a crash could lose them.
    pub(crate) fn sync(&self) -> Result<(), IngestError> {
        let state = &mut *lock(&self.state);
        if let (Some(path), Some(file), true) = (&self.path, &mut state.file, state.unsynced) {
            let sync = |file: &File| if file.metadata()?.is_file() { file.sync_data() } else { Ok(()) };
            file.flush().and_then(|()| sync(file.get_ref())).map_err(IngestError::writing(path))?;
            state.unsynced = false;
        }
        Ok(())
    }
}

fn open(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.exists()) {
        fs::create_dir_all(folder)?;
        sync_folder_of(folder)?;
    }
    let mut file = OpenOptions::new().create(true).read(true).append(true).open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() {
        sync_folder_of(path)?;
        // A run that was killed may have left half a line.
        let mut last = [b'\n'];
        file.read_at(&mut last, metadata.len().saturating_sub(1))?;
        if last != [b'\n'] {
            file.write_all(b"\n")?;
        }
    }
    Ok(file)
}
