//! Noticing that a file in `done` was not complete when it was loaded.
//!
//! A writer that stalls may keep its file open where no lease shows it. What it writes later follows the file into
//! `done`. The first part is committed by then and cannot be loaded again, so the file is moved to `failed`.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use geoingest_core::{ReadError, date};
use geoingest_ingest::{Counts, InputReport, Status};
use serde::{Deserialize, Serialize};

use super::arrival::{Arrival, stem_of};
use super::destination::Outcome;
use super::moves::{Moves, joined, suffix_of};
use super::report::{self, REJECTS_SUFFIX, REPORT_SUFFIX};
use super::{DONE, FAILED, OWN_FOLDER, at};
use crate::{Flow, Loaded, Service};

/// JSON Lines. Of several entries with one name, the last counts.
const LIST: &str = "filed";
const KEPT_MILLIS: i64 = date::MILLIS_PER_DAY;
const MOST_KEPT: usize = 100_000;
const LOOKS_PER_POLL: usize = 200;

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    /// In `done`.
    name: OsString,
    inode: u64,
    /// Its length when it was loaded.
    bytes: u64,
    written: u64,
    rejected: u64,
    millis: i64,
}

impl Entry {
    /// `None` if it failed, or has side files. Those formats state their lengths, so a part of one is not read.
    pub fn of(arrival: &Arrival, stem: &OsStr, Outcome { report, bytes_then, .. }: &Outcome) -> Option<Self> {
        let (written, rejected) = match &report.status {
            Status::Stored => (report.counts.written, report.counts.rejected),
            Status::Skipped(receipt) => (receipt.written, receipt.rejected),
            Status::Failed(_) => return None,
        };
        arrival.sides.is_empty().then(|| Self {
            name: joined(stem, suffix_of(&arrival.main.name, arrival.stem())),
            inode: arrival.main.inode(),
            bytes: bytes_then.unwrap_or(arrival.bytes()),
            written,
            rejected,
            millis: date::now(),
        })
    }
}

pub(super) struct Filed {
    inbox: PathBuf,
    entries: HashMap<OsString, Entry>,
    /// The names that have not been looked at in this round.
    round: Vec<OsString>,
    /// How many lines the list has.
    lines: usize,
}

impl Filed {
    pub fn open(inbox: &Path) -> io::Result<Self> {
        let path = inbox.join(OWN_FOLDER).join(LIST);
        let text = match fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
            text => text.map_err(at(&path))?,
        };
        // A crash may have cut a line short. The batch that it was for is then finished again.
        let entries = text.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Entry>(line).ok());
        let entries = entries.map(|entry| (entry.name.clone(), entry)).collect();
        let mut filed = Self { inbox: inbox.into(), entries, round: Vec::new(), lines: 0 };
        filed.rewrite().map(|()| filed)
    }

    fn own(&self) -> PathBuf {
        self.inbox.join(OWN_FOLDER)
    }

    /// For files that are about to be moved.
    pub fn add(&mut self, entries: Vec<Entry>) -> io::Result<()> {
        let path = self.own().join(LIST);
        let file = File::options().create(true).append(true).open(&path);
        file.and_then(|file| write_lines(file, &entries)).map_err(at(&path))?;
        self.lines += entries.len();
        self.entries.extend(entries.into_iter().map(|entry| (entry.name.clone(), entry)));
        if self.lines > 2 * MOST_KEPT { self.rewrite() } else { Ok(()) }
    }

    /// Leaves only the newest entries, in memory and in the list.
    fn rewrite(&mut self) -> io::Result<()> {
        let mut entries: Vec<_> = self.entries.drain().map(|(_, entry)| entry).collect();
        entries.sort_by_key(|entry| -entry.millis);
        self.entries.extend(entries.into_iter().take(MOST_KEPT).map(|entry| (entry.name.clone(), entry)));
        let (path, draft) = (self.own().join(LIST), self.own().join(".filed"));
        let written = File::create(&draft).and_then(|file| write_lines(file, self.entries.values()));
        written.and_then(|()| fs::rename(&draft, &path)).map_err(at(&path))?;
        self.lines = self.entries.len();
        Ok(())
    }

    /// Looks at the next few files, and moves those that have grown to `failed`. No batch may be unfinished.
    pub fn recall_grown(&mut self, flow: &Flow, service: &Service) -> io::Result<()> {
        Moves::complete(&self.own(), &self.inbox)?;
        if self.round.is_empty() {
            self.round.extend(self.entries.keys().cloned());
        }
        for name in self.round.split_off(self.round.len().saturating_sub(LOOKS_PER_POLL)) {
            let Some(entry) = self.entries.get(&name) else { continue };
            match self.inbox.join(DONE).join(&name).symlink_metadata() {
                Ok(file) if file.ino() != entry.inode => {}
                Ok(file) if file.len() > entry.bytes => self.recall(entry, flow, service)?,
                Err(cause) if cause.kind() == ErrorKind::NotFound => {}
                _ if date::now() - entry.millis < KEPT_MILLIS => continue,
                _ => {}
            }
            self.entries.remove(&name);
        }
        Ok(())
    }

    fn recall(&self, entry: &Entry, flow: &Flow, service: &Service) -> io::Result<()> {
        let Entry { name, bytes, written, rejected, .. } = entry;
        let reason = format!(
            "it grew after it was taken, so only its first {bytes} bytes are loaded, and the last record of those may \
             be cut short. Deliver only the rest, and have its writer use a temporary name until it is complete"
        );
        let mut report = InputReport {
            input: name.display().to_string(),
            type_name: Some(flow.type_name.clone()),
            status: Status::Failed(ReadError::Malformed(reason).into()),
            counts: Counts { written: *written, rejected: *rejected, ..Counts::default() },
        };
        let (done, stem, mut moves) = (self.inbox.join(DONE), stem_of(name), Moves::default());
        report::write(&done.join(joined(name, REPORT_SUFFIX)), flow, &report, &BTreeSet::new())?;
        let file = |suffix| (done.join(joined(name, suffix)), joined(suffix_of(name, stem), suffix));
        moves.add([REJECTS_SUFFIX, REPORT_SUFFIX, ""].map(file).into(), &self.inbox.join(FAILED), stem);
        moves.write_down(&self.own(), &self.inbox)?;
        // Its records have been counted once.
        report.counts = Counts::default();
        let load = Loaded { source: "folder", sender: None, report: &report, job: None, reasons: Vec::new() };
        service.monitor.note(load);
        Moves::complete(&self.own(), &self.inbox)
    }
}

fn write_lines<'a>(mut file: File, entries: impl IntoIterator<Item = &'a Entry>) -> io::Result<()> {
    let mut text = Vec::new();
    for entry in entries {
        // It comes first, to end a line that a full disk has cut short.
        text.push(b'\n');
        serde_json::to_writer(&mut text, entry)?;
    }
    file.write_all(&text)?;
    file.sync_data()
}
