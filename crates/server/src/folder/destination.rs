//! Loading a batch's files into the flow's store, or converting each to a file.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use geoingest_avro::LookupError;
use geoingest_core::ReadError;
use geoingest_formats::Remarks;
use geoingest_ingest::{
    Compatibility, Counts, IngestError, Input, InputReport, Job, Observer, Output, RejectLog, Status, WriteMode,
    path_in_receipt,
};
use geoingest_store::{DataStore, Query, Receipt, StoreError};
use rustix::io::Errno;

use super::arrival::Arrival;
use super::batch::{Batch, remove_if_there};
use super::moves::{Moves, joined, suffix_of, sync};
use super::settings::FileOutput;
use super::{OWN_FOLDER, Outage, Watcher, at};
use crate::{FlowError, Service};

pub(super) struct Outcome {
    pub report: InputReport,
    pub job: Option<Arc<Job>>,
    /// What the command line would say in its summary.
    pub remarks: BTreeSet<String>,
    /// How long the file was when it was read, if that may not be as it was listed.
    pub bytes_then: Option<u64>,
}

/// A file that is ready to be read.
struct Opened {
    input: Input,
    job: Arc<Job>,
    remarks: Remarks,
}

struct Listener(Remarks);

impl Observer for Listener {
    fn remark(&self, text: String) {
        self.0.add(&text);
    }
}

impl Watcher {
    fn store(&self) -> Option<&Arc<dyn DataStore>> {
        self.settings.output.is_none().then_some(&self.flow.store)
    }

    /// Not if a file could change what an earlier one wrote, which an outage must not put out of order, or if its type
    /// is inferred from one that an earlier file may make or extend.
    pub(super) fn may_share_commits(&self) -> Result<bool, StoreError> {
        let (flow, Some(store)) = (&self.flow, self.store()) else { return Ok(true) };
        Ok(flow.write.mode == Some(WriteMode::Append)
            && (flow.converter.is_some()
                || (flow.write.compatibility != Compatibility::Update
                    && store.feature_type(&flow.type_name)?.is_some())))
    }
}

impl Batch<'_> {
    /// One outcome for each arrival. The files that it writes are added to the moves.
    pub fn load(&self, arrivals: &[Arrival], service: &Service, moves: &mut Moves) -> Result<Vec<Outcome>, Outage> {
        let (committed, mut outcomes) = (if self.is_resumed { self.committed()? } else { HashMap::new() }, Vec::new());
        let (mut inputs, mut places) = (Vec::new(), Vec::new());
        for (place, arrival) in arrivals.iter().enumerate() {
            let path = self.folder.join(&arrival.main.name);
            if let Some(&Receipt { written, rejected, bytes, .. }) = committed.get(&path_in_receipt(&path)) {
                let stored = self.unread(arrival, Status::Stored, Counts { written, rejected, ..Counts::default() });
                outcomes.push(Some(Outcome { bytes_then: Some(bytes), ..stored }));
                continue;
            }
            // They are of an attempt that stored nothing.
            remove_if_there(fs::remove_file(self.rejects_of(arrival)))?;
            outcomes.push(match (self.open(arrival, &path, service.threads), &self.watcher.settings.output) {
                (Err(error), _) => Some(self.unread(arrival, Status::Failed(error), Counts::default())),
                (Ok(opened), Some(output)) => Some(self.convert(arrival, opened, output, place, moves)?),
                (Ok(Opened { input, job, remarks }), None) => {
                    inputs.push((input, Arc::clone(&job)));
                    places.push((place, job, remarks));
                    None
                }
            });
        }
        let reports = geoingest_ingest::put_apart(inputs, service.threads, &self.watcher.flow.store, &service.cache);
        for ((place, job, remarks), report) in places.into_iter().zip(reports) {
            let (main, mut bytes_then) = (&arrivals[place].main, None);
            if matches!(report.status, Status::Stored) && !main.is_unchanged(&self.folder) {
                let path = path_in_receipt(&self.folder.join(&main.name));
                bytes_then = self.committed()?.get(&path).map(|receipt| receipt.bytes);
            }
            outcomes[place] = Some(Outcome { report, job: Some(job), remarks: remarks.take(), bytes_then });
        }
        Ok(outcomes.into_iter().flatten().collect())
    }

    /// The receipts of this batch's files, by path. A commit may have succeeded although its answer was lost.
    fn committed(&self) -> Result<HashMap<String, Receipt>, StoreError> {
        let Some(store) = self.watcher.store() else { return Ok(HashMap::new()) };
        match store.history(&self.watcher.flow.type_name) {
            Err(StoreError::NoSuchType { .. }) => Ok(HashMap::new()),
            history => {
                let read_at = |receipt: &Receipt| receipt.read_at.as_ref().unwrap_or(&receipt.path).clone();
                Ok(history?.into_iter().map(|receipt| (read_at(&receipt), receipt)).collect())
            }
        }
    }

    fn unread(&self, arrival: &Arrival, status: Status, counts: Counts) -> Outcome {
        let (input, type_name) = (arrival.main.name.display().to_string(), Some(self.watcher.flow.type_name.clone()));
        Outcome {
            report: InputReport { input, type_name, status, counts },
            job: None,
            remarks: BTreeSet::new(),
            bytes_then: None,
        }
    }

    fn open(&self, arrival: &Arrival, path: &Path, threads: usize) -> Result<Opened, IngestError> {
        let (Watcher { flow, inbox, .. }, name) = (self.watcher, &arrival.main.name);
        let mut input = Input::file(path, &path.metadata()?)?;
        (input.name, input.moved_from) = (name.display().to_string(), Some(inbox.join(name)));
        let store = self.watcher.store().map(|store| &**store);
        let reader = flow.reader(&mut input, store, threads).map_err(|error| match error {
            FlowError::Store(error) => error.into(),
            _ if !arrival.main.is_unchanged(&self.folder) => IngestError::ChangedWhileRead,
            FlowError::Infer(error) => IngestError::Read(ReadError::Malformed(error.to_string())),
        })?;
        let remarks = Remarks::default();
        let job = Job {
            reader,
            budget: flow.lenient_budget(),
            rejects: RejectLog::at(Some(self.rejects_of(arrival))),
            write: flow.write.clone(),
            threads,
            observer: Arc::new(Listener(remarks.clone())),
        };
        Ok(Opened { input, job: Arc::new(job), remarks })
    }

    /// Where outputs wait for their moves. It is in the output's folder, which may be on another disk.
    fn staging(&self, output: &FileOutput) -> io::Result<PathBuf> {
        let name = joined(OsStr::new(&format!("{OWN_FOLDER}-")), self.folder.file_name().unwrap_or_default());
        path::absolute(output.path.join(name))
    }

    pub fn clear_staging(&self) -> io::Result<()> {
        let Some(output) = &self.watcher.settings.output else { return Ok(()) };
        let staging = self.staging(output)?;
        remove_if_there(fs::remove_dir_all(&staging)).map_err(at(&staging))
    }

    fn convert(
        &self,
        arrival: &Arrival,
        Opened { input, job, remarks }: Opened,
        output: &FileOutput,
        place: usize,
        moves: &mut Moves,
    ) -> io::Result<Outcome> {
        let (staging, target) = (self.staging(output)?, path::absolute(&output.path)?);
        let folder = staging.join(place.to_string());
        fs::create_dir_all(&folder).map_err(at(&output.path))?;
        // The name is chosen first, since a GML file holds that of its schema.
        let stem = moves.free_stem(&target, arrival.stem(), &[output.suffix.as_ref()]);
        let main = folder.join(joined(&stem, &output.suffix));
        let file = Output {
            path: Some(main.clone()),
            overwrite: false,
            format: output.format,
            options: geoingest_formats::Options { remarks: remarks.clone(), ..output.options() },
            chunk_size: None,
            suppress_empty: false,
        };
        let (query, bytes_then) = (Query { auths: output.auths.clone(), ..Query::default() }, input.length());
        let report = match geoingest_ingest::convert(&[input], &job, &query, &file).map(|mut reports| reports.pop()) {
            Ok(Some(report)) => report,
            failure => {
                let status = Status::Failed(failure.err().unwrap_or(IngestError::NoRecords));
                self.unread(arrival, status, Counts::default()).report
            }
        };
        if matches!(report.status, Status::Stored) {
            [&staging, &target].into_iter().try_for_each(|folder| sync(folder))?;
            let mut files = fs::read_dir(&folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
            files.sort_by_key(|file| *file == main);
            let suffixed =
                |file: PathBuf| (file.clone(), suffix_of(file.file_name().unwrap_or_default(), &stem).into());
            moves.add(files.into_iter().map(suffixed).collect(), &target, &stem);
        }
        Ok(Outcome { report, job: Some(job), remarks: remarks.take(), bytes_then })
    }

    /// Whether the same file might be stored later.
    pub fn is_outage(&self, error: &IngestError) -> bool {
        match error {
            IngestError::Store(StoreError::Unavailable { .. } | StoreError::Overtaken { .. })
            | IngestError::Write { .. }
            | IngestError::WriterStopped => true,
            IngestError::Read(error) => LookupError::is_outage(error) || is_shortage(error),
            // A store that cannot even be read would fail any file.
            IngestError::Store(_) | IngestError::Sink(_) => {
                self.watcher.store().is_some_and(|store| store.type_names().is_err())
            }
            _ => false,
        }
    }
}

/// Whether the machine lacked something, such as room to unpack an archive.
fn is_shortage(error: &ReadError) -> bool {
    let ReadError::Io(cause) = error else { return false };
    let shortages = [Errno::NOSPC, Errno::DQUOT, Errno::NOMEM, Errno::MFILE, Errno::NFILE, Errno::STALE];
    Errno::from_io_error(cause).is_some_and(|code| shortages.contains(&code))
}
