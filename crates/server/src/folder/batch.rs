//! Files that have been taken, from then until they are in `done` or `failed`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use geoingest_ingest::{IngestError, Status};

use super::arrival::{self, Arrival, Completeness};
use super::destination::Outcome;
use super::filed::Entry;
use super::moves::{Moves, joined, stamp, suffix_of, sync};
use super::report::{self, REJECTS_SUFFIX, REPORT_SUFFIX};
use super::{DONE, FAILED, OWN_FOLDER, Outage, Watcher, at};
use crate::{Loaded, Service};

/// Within a batch's folder, these hold a file for each input that has one, under the input's name.
const REJECTS: &str = ".rejects";
const REPORTS: &str = ".reports";

pub(super) struct Batch<'a> {
    pub watcher: &'a Watcher,
    /// No other batch has had its name, so a receipt with a path in it shows that this very file was committed.
    pub folder: PathBuf,
    /// Whether an earlier attempt may have committed some of it.
    pub is_resumed: bool,
}

pub(super) fn remove_if_there(removed: io::Result<()>) -> io::Result<()> {
    removed.or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}

impl<'a> Batch<'a> {
    /// A file that has changed since it was listed stays where it is, and so does one that is `stuck`.
    pub fn take(
        watcher: &'a Watcher,
        arrivals: &[Arrival],
        mut stuck: impl FnMut(&Arrival, &io::Error),
    ) -> io::Result<Self> {
        let (inbox, own) = (&watcher.inbox, watcher.inbox.join(OWN_FOLDER));
        let folder = own.join(format!("{}-{:08x}", stamp(), uuid::Uuid::new_v4().as_fields().0));
        fs::create_dir_all(&folder).map_err(at(&folder))?;
        sync(&own)?;
        for arrival in arrivals.iter().filter(|arrival| arrival.members().all(|own| own.is_unchanged(inbox))) {
            if let Err(cause) =
                arrival.members().try_for_each(|own| fs::rename(inbox.join(&own.name), folder.join(&own.name)))
            {
                stuck(arrival, &cause);
            }
        }
        sync(&folder)?;
        sync(inbox)?;
        Ok(Self { watcher, folder, is_resumed: false })
    }

    /// Those that a failure or the last run has left, oldest first.
    pub fn left_by(watcher: &'a Watcher) -> io::Result<Vec<Self>> {
        let own = watcher.inbox.join(OWN_FOLDER);
        let entries = match fs::read_dir(&own) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(at(&own))?,
        };
        let mut folders = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        folders.retain(|path| path.is_dir());
        folders.sort();
        Ok(folders.into_iter().map(|folder| Self { watcher, folder, is_resumed: true }).collect())
    }

    pub fn rejects_of(&self, arrival: &Arrival) -> PathBuf {
        self.folder.join(REJECTS).join(&arrival.main.name)
    }

    /// Loads the files and moves them on. After an outage, those that are not done are still in the batch's folder.
    pub fn finish(self, service: &Service) -> Result<(), Outage> {
        let inbox = &self.watcher.inbox;
        Moves::complete(&self.folder, inbox)?;
        self.clear_staging()?;
        let (strays, arrivals): (Vec<_>, Vec<_>) =
            arrival::list(&self.folder)?.into_iter().partition(|own| own.completeness() == Completeness::Lacking);
        let (mut moves, mut ended, mut done, mut outage) = (Moves::default(), Vec::new(), Vec::new(), None);
        // Taking their main file was cut short.
        for stray in &strays {
            moves.add(self.files_of(stray), inbox, stray.stem());
        }
        let outcomes = self.load(&arrivals, service, &mut moves)?;
        // Reading a GeoPackage may have given it side files.
        let now: HashMap<_, _> =
            arrival::list(&self.folder)?.into_iter().map(|own| (own.main.name.clone(), own)).collect();
        for (as_taken, outcome) in arrivals.iter().zip(outcomes) {
            let arrival = now.get(&as_taken.main.name).unwrap_or(as_taken);
            match outcome.report.status {
                Status::Failed(IngestError::ChangedWhileRead) => {
                    moves.add(self.files_of(arrival), inbox, arrival.stem());
                }
                Status::Failed(error) if self.is_outage(&error) => outage = outage.or(Some(error)),
                _ => {
                    let stem = self.file_away(arrival, &outcome, &mut moves)?;
                    done.extend(Entry::of(as_taken, &stem, &outcome));
                    ended.push(outcome);
                }
            }
        }
        self.watcher.filed.borrow_mut().add(done)?;
        moves.write_down(&self.folder, inbox)?;
        for Outcome { report, job, .. } in &ended {
            let reasons = job.as_ref().map(|job| job.rejects.reasons()).unwrap_or_default();
            service.monitor.note(Loaded { source: "folder", sender: None, report, job: job.as_deref(), reasons });
        }
        Moves::complete(&self.folder, inbox)?;
        self.clear_staging()?;
        match outage {
            Some(error) => Err(error.into()),
            None => Ok(self.remove().map_err(at(&self.folder))?),
        }
    }

    /// Each with the suffix that it has.
    fn files_of(&self, arrival: &Arrival) -> Vec<(PathBuf, OsString)> {
        arrival
            .members()
            .map(|own| (self.folder.join(&own.name), suffix_of(&own.name, arrival.stem()).into()))
            .collect()
    }

    /// Returns the stem that its files will have.
    fn file_away(&self, arrival: &Arrival, outcome: &Outcome, moves: &mut Moves) -> io::Result<OsString> {
        let beside = |suffix| joined(suffix_of(&arrival.main.name, arrival.stem()), suffix);
        let (mut files, Outcome { report, remarks, .. }) = (Vec::new(), outcome);
        if self.rejects_of(arrival).exists() {
            files.push((self.rejects_of(arrival), beside(REJECTS_SUFFIX)));
        }
        // A file that was stored whole has nothing to report.
        if !matches!(report.status, Status::Stored) || report.counts.rejected > 0 || !remarks.is_empty() {
            let path = self.folder.join(REPORTS).join(&arrival.main.name);
            report::write(&path, &self.watcher.flow, report, remarks)?;
            files.push((path, beside(REPORT_SUFFIX)));
        }
        files.extend(self.files_of(arrival));
        let place = if matches!(report.status, Status::Failed(_)) { FAILED } else { DONE };
        Ok(moves.add(files, &self.watcher.inbox.join(place), arrival.stem()))
    }

    /// Only our own hidden files are deleted. If anything else is left, this fails.
    fn remove(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                let remove = if entry.file_type()?.is_dir() { fs::remove_dir_all::<&Path> } else { fs::remove_file };
                remove(&entry.path())?;
            }
        }
        fs::remove_dir(&self.folder)
    }
}
