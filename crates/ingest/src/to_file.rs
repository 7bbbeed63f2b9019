//! Writing features to a file, from inputs or from a store.

use std::sync::Arc;

use geoingest_core::parallel::in_order;
use geoingest_core::{BatchEncoder, Encoded, FeatureBatch, FeatureSink, FeatureType, SinkError};
use geoingest_formats::{FileWriter, Format};
use geoingest_store::{DataStore, Query, Scan};

use crate::account::Account;
use crate::input::HashedFile;
use crate::pump::{Target, append_whole};
use crate::selection::Selection;
use crate::{Counts, IngestError, Input, InputReport, Job, Observer, Output, Status};

/// Converts what the query wants of the inputs into one file, and reads no further than its limit needs.
/// If an input fails, the reports end with it and no file appears.
pub fn convert(
    inputs: &[Input],
    job: &Arc<Job>,
    query: &Query,
    output: &Output,
) -> Result<Vec<InputReport>, IngestError> {
    let mut started: Option<(Selection, OpenFile)> = None;
    let mut reports: Vec<InputReport> = Vec::new();
    for input in inputs {
        let mut account = Account::new(job);
        let outcome = match job.reader.open(input, &job.observer) {
            Ok(opened) => {
                let (selection, file) = match &mut started {
                    Some(started) => started,
                    unstarted => {
                        let selection = Selection::new(query, &opened.feature_type)?;
                        let file = OpenFile::new(output, selection.result_type(), query)?;
                        unstarted.insert((selection, file))
                    }
                };
                let check = opened.file.map(HashedFile::watch_only);
                let pumped = selection.pump(opened.parts, &file.target, &mut *file.writer, &mut account);
                pumped.and_then(|()| check.filter(|_| !selection.is_full()).map(|check| check()).transpose())
            }
            Err(error) => Err(error),
        };
        let type_name = started.as_ref().map(|(_, file)| file.target.feature_type.name());
        match outcome {
            Ok(_) => reports.push(account.report(&input.name, type_name, Ok(Status::Stored))),
            Err(error @ IngestError::Sink(_)) => return Err(output.named_in(error)),
            Err(error) => return Ok(vec![account.report(&input.name, type_name, Err(error))]),
        }
        if started.as_ref().is_some_and(|(selection, _)| selection.is_full()) {
            break;
        }
    }
    job.rejects.sync()?;
    if let Some((selection, mut file)) = started {
        let sorted = selection.finish(&file.target, &mut *file.writer, job.threads, &mut reports);
        sorted.map_err(|error| output.named_in(error))?;
        file.finish(output)?;
    }
    Ok(reports)
}

/// Writes the features of a query. One that the format cannot hold fails the export.
pub fn export(
    store: &dyn DataStore,
    type_name: &str,
    query: &Query,
    output: &Output,
    threads: usize,
    observer: &dyn Observer,
) -> Result<Counts, IngestError> {
    let scan = store.query(type_name, query)?;
    let mut file = OpenFile::new(output, &scan.feature_type, query)?;
    let copied = copy_scan(scan, Arc::clone(&file.target.encoder), &mut *file.writer, threads, observer);
    let counts = copied.map_err(|error| output.named_in(error))?;
    file.finish(output).map(|()| counts)
}

/// Appends every feature of the scan, whatever its label. One that is refused is an error.
pub fn copy_scan(
    scan: Scan,
    encoder: Arc<dyn BatchEncoder>,
    sink: &mut dyn FeatureSink,
    threads: usize,
    observer: &dyn Observer,
) -> Result<Counts, IngestError> {
    let prepared = in_order(scan.parts.map(|part| Ok(part?)), threads, move |part| {
        let batch = part()?;
        Ok::<_, IngestError>((encoder.encode(&batch).map_err(IngestError::from_sink)?, batch))
    });
    let mut counts = Counts::default();
    for item in prepared {
        let (rows, batch) = item?;
        let dropped_measures = append_whole(rows, &batch, sink)?;
        counts += Counts { written: batch.len() as u64, dropped_measures, ..Counts::default() };
        observer.features_written(batch.len() as u64);
    }
    Ok(counts)
}

impl Output {
    /// Says which file an I/O error of the format's writer is about.
    pub(crate) fn named_in(&self, error: IngestError) -> IngestError {
        match (error, &self.path) {
            (IngestError::Sink(cause), Some(path)) => {
                cause.downcast().map_or_else(IngestError::Sink, |cause| IngestError::writing(path)(*cause))
            }
            (error, _) => error,
        }
    }
}

pub(crate) struct OpenFile {
    pub writer: Box<dyn FileWriter>,
    pub target: Target,
}

impl OpenFile {
    pub fn new(output: &Output, feature_type: &Arc<FeatureType>, query: &Query) -> Result<Self, IngestError> {
        let writer = output.open(feature_type).map_err(|cause| output.named_in(IngestError::from_sink(cause)))?;
        let mut encoder = writer.encoder();
        if query.auths.is_none() {
            encoder = Arc::new(LabelGuard { encoder, format: output.format });
        }
        Ok(Self { target: Target { feature_type: Arc::clone(feature_type), encoder }, writer })
    }

    pub fn finish(self, output: &Output) -> Result<(), IngestError> {
        self.writer.finish().map_err(|cause| output.named_in(IngestError::from_sink(cause)))
    }
}

/// Keeps labelled features out of a format that would drop their labels, when nobody has said who may see them.
struct LabelGuard {
    encoder: Arc<dyn BatchEncoder>,
    format: &'static Format,
}

impl BatchEncoder for LabelGuard {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        if !self.format.carries_labels && batch.has_labels() {
            return Err(IngestError::Labelled(self.format.names[0]).into());
        }
        self.encoder.encode(batch)
    }
}
