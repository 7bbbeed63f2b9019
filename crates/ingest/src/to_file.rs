//! Writing features to a file, from inputs or from a store.

use std::sync::Arc;

use geoingest_core::{BatchEncoder, Encoded, FeatureBatch, FeatureType, SinkError};
use geoingest_formats::{FileWriter, Format};
use geoingest_store::Scan;

use crate::account::Account;
use crate::input::HashedFile;
use crate::parallel::in_order;
use crate::pump::Target;
use crate::{Counts, IngestError, Input, InputReport, Job, Observer, Output, Status};

/// Converts all the inputs into one file. If an input fails, the reports end with it and no file appears.
pub fn convert(inputs: &[Input], job: &Arc<Job>, output: &Output) -> Result<Vec<InputReport>, IngestError> {
    let mut open_file: Option<OpenFile> = None;
    let mut reports: Vec<InputReport> = Vec::new();
    for input in inputs {
        let mut account = Account::new(job);
        let outcome = match job.reader.open(input, &job.observer) {
            Ok(opened) => {
                let file = match &mut open_file {
                    Some(file) => file,
                    unopened => unopened.insert(OpenFile::new(output, &opened.feature_type)?),
                };
                let pumped = file.target.pump(opened.parts, &mut *file.writer, &mut account);
                pumped.and_then(|()| opened.file.map(HashedFile::finish).transpose())
            }
            Err(error) => Err(error),
        };
        let type_name = open_file.as_ref().map(|file| file.target.feature_type.name());
        match outcome {
            Ok(_) => reports.push(account.report(&input.name, type_name, Ok(Status::Stored))),
            Err(error @ IngestError::Sink(_)) => return Err(output.named_in(error)),
            Err(error) => return Ok(vec![account.report(&input.name, type_name, Err(error))]),
        }
    }
    job.rejects.sync()?;
    open_file.map_or(Ok(()), |file| file.finish(output))?;
    Ok(reports)
}

/// Writes the features of a query. One that the format cannot hold fails the export.
pub fn export(scan: Scan, output: &Output, threads: usize, observer: &dyn Observer) -> Result<Counts, IngestError> {
    let mut file = OpenFile::new(output, &scan.feature_type)?;
    let encoder = Arc::clone(&file.target.encoder);
    let prepared = in_order(scan.parts.map(|part| Ok(part?)), threads, move |part| {
        let batch = part()?;
        Ok((encoder.encode(&batch).map_err(IngestError::from_sink)?, batch))
    });
    let mut counts = Counts::default();
    for item in prepared {
        let (Encoded { payload, mut refusals, dropped_measures }, batch) =
            item.map_err(|error| output.named_in(error))?;
        if refusals.is_empty() {
            refusals = file.writer.append(payload).map_err(|cause| output.named_in(IngestError::Sink(cause)))?;
        }
        if let Some(refusal) = refusals.first() {
            return Err(IngestError::Unwritable {
                id: batch.ids().value(refusal.row).into(),
                reason: refusal.error.to_string(),
            });
        }
        counts += Counts { written: batch.len() as u64, dropped_measures, ..Counts::default() };
        observer.features_written(batch.len() as u64);
    }
    file.finish(output).map(|()| counts)
}

impl Output {
    /// Says which file an I/O error of the format's writer is about.
    fn named_in(&self, error: IngestError) -> IngestError {
        match (error, &self.path) {
            (IngestError::Sink(cause), Some(path)) => {
                cause.downcast().map_or_else(IngestError::Sink, |cause| IngestError::writing(path)(*cause))
            }
            (error, _) => error,
        }
    }
}

struct OpenFile {
    writer: Box<dyn FileWriter>,
    target: Target,
}

impl OpenFile {
    fn new(output: &Output, feature_type: &Arc<FeatureType>) -> Result<Self, IngestError> {
        let writer = output.open(feature_type).map_err(|cause| output.named_in(IngestError::from_sink(cause)))?;
        let encoder = Arc::new(LabelGuard { encoder: writer.encoder(), format: output.format });
        Ok(Self { target: Target { feature_type: Arc::clone(feature_type), encoder }, writer })
    }

    fn finish(self, output: &Output) -> Result<(), IngestError> {
        self.writer.finish().map_err(|cause| output.named_in(IngestError::from_sink(cause)))
    }
}

/// Keeps labelled features out of a format that would drop their labels.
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
