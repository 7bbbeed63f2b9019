//! How an input's features enter a stored type: fitted to it, and then appended or merged.

use std::sync::Arc;

use geoingest_core::{
    BatchEncoder, Encoded, FeatureBatch, FeatureSink, FeatureType, Payload, Refusal, RowError, SinkError,
};
use geoingest_filter::Filter;
use geoingest_store::{FeatureWriter, Merger, StoreError};

use crate::account::Account;
use crate::edit::parse_filter;
use crate::labels::label_faults;
use crate::pump::{Target, append_exactly, arranged, exactly};
use crate::reader::{Converted, Part, Parts};
use crate::{Counts, IngestError, Job, WriteMode};

pub(crate) struct Intake {
    pub job: Arc<Job>,
    pub incoming: Arc<FeatureType>,
    /// The stored type, as it has to be before the input is written.
    pub target: Arc<FeatureType>,
    /// Which incoming attribute fills each stored one. `None` if the types agree.
    sources: Option<Vec<Option<usize>>>,
    /// What the input replaces, and so has to stay within.
    pub replaced: Option<Filter>,
    merger: Option<Merger>,
    /// The incoming attributes that the target lacks.
    pub left_out: Vec<String>,
}

impl Intake {
    pub fn plan(stored: &Arc<FeatureType>, incoming: &Arc<FeatureType>, job: &Arc<Job>) -> Result<Self, IngestError> {
        let write = &job.write;
        let target = write.compatibility.resolve(stored, incoming, write.mode == Some(WriteMode::Patch))?;
        let differences = target.differences(incoming);
        let left_out: Vec<_> =
            differences.iter().filter(|own| own.stored.is_none()).map(|own| own.attribute.clone()).collect();
        if !left_out.is_empty() {
            job.observer.remark(format!(
                "Left out what {} has no attribute for: {}",
                target.name(),
                left_out.join(", ")
            ));
        }
        let source = |attribute: &geoingest_core::Attribute| incoming.index_of(&attribute.name);
        let sources = (!differences.is_empty()).then(|| target.attributes().iter().map(source).collect());

        let is_given = |name: &str| incoming.index_of(name).is_some();
        let merger = match write.mode {
            None | Some(WriteMode::Append) => None,
            Some(_) if write.merge.key.is_none() && !job.reader.makes_stable_ids() => {
                return Err(IngestError::UnstableIds);
            }
            Some(WriteMode::Modify) => Some(Merger::modifying(&target, &write.merge, &is_given)),
            Some(WriteMode::Patch) if let Some(field) = job.reader.converter().and_then(|own| own.optional_field()) => {
                return Err(IngestError::OptionalInPatch(field.into()));
            }
            Some(WriteMode::Patch) => Some(Merger::patching(&target, &write.merge, &is_given)),
        };
        Ok(Self {
            merger: merger.transpose().map_err(StoreError::from)?,
            replaced: write.replace_where.as_deref().map(|text| parse_filter(text, &target)).transpose()?,
            job: Arc::clone(job),
            incoming: Arc::clone(incoming),
            target,
            sources,
            left_out,
        })
    }

    fn fit(&self, mut converted: Converted) -> Result<Converted, IngestError> {
        if let Some(sources) = &self.sources {
            let (batch, refusals) =
                arranged(&converted.decoded.batch, &self.incoming)?.conformed(&self.target, sources);
            converted.decoded.batch = batch;
            converted.reject(refusals);
        }
        if let Some(filter) = &self.replaced {
            let within = filter.matching_rows(&converted.decoded.batch);
            let outside = (0..converted.decoded.batch.len()).filter(|row| within.binary_search(row).is_err());
            let refusal = |row| Refusal { row, error: RowError::new("the feature does not match --replace-where") };
            converted.reject(outside.map(refusal).collect());
        }
        Ok(converted)
    }

    /// Writes a large input as it is converted.
    pub fn pump(
        self: &Arc<Self>,
        parts: Parts,
        writer: &mut dyn FeatureWriter,
        account: &mut Account,
    ) -> Result<(), IngestError> {
        let own = Arc::clone(self);
        let convert = move |part: Part| own.fit(part.convert()?);
        self.write(writer, account, |target, sink, account| target.pump(parts, convert, sink, account))
    }

    /// Writes a small input that is already converted.
    pub fn pour(
        &self,
        parts: &[Converted],
        writer: &mut dyn FeatureWriter,
        account: &mut Account,
    ) -> Result<(), IngestError> {
        let fitted = self.sources.as_ref().map(|_| parts.iter().map(|part| self.fit(part.clone())).collect());
        let fitted: Option<Vec<_>> = fitted.transpose()?;
        self.write(writer, account, |target, sink, account| {
            target.pour(fitted.as_deref().unwrap_or(parts), sink, account)
        })
    }

    /// Whether the features are only appended, as they are, and so may go through any sink on their way.
    pub fn only_appends(&self) -> bool {
        self.merger.is_none() && self.sources.is_none() && self.replaced.is_none()
    }

    /// For an input that [only appends](Self::only_appends).
    pub fn pour_into(
        &self,
        parts: &[Converted],
        sink: &mut dyn FeatureSink,
        account: &mut Account,
    ) -> Result<(), IngestError> {
        Target { feature_type: Arc::clone(&self.target), encoder: sink.encoder() }.pour(parts, sink, account)?;
        account.counts.inserted = account.counts.written;
        Ok(())
    }

    /// Appends features whose records were not kept. It fails if there would be anything to report of one.
    pub fn append_exactly(&self, mut batch: FeatureBatch, sink: &mut dyn FeatureSink) -> Result<(), IngestError> {
        if let Some(sources) = &self.sources {
            let refusals;
            (batch, refusals) = batch.conformed(&self.target, sources);
            exactly(refusals.is_empty())?;
        }
        exactly(label_faults(&batch, &self.target).is_empty())?;
        append_exactly(&arranged(&batch, &self.target)?, sink)
    }

    fn write(
        &self,
        writer: &mut dyn FeatureWriter,
        account: &mut Account,
        work: impl FnOnce(Target, &mut dyn FeatureSink, &mut Account) -> Result<(), IngestError>,
    ) -> Result<(), IngestError> {
        let target =
            |sink: &dyn FeatureSink| Target { feature_type: Arc::clone(&self.target), encoder: sink.encoder() };
        let Some(merger) = &self.merger else {
            work(target(writer), writer, account)?;
            account.counts.inserted = account.counts.written;
            return Ok(());
        };
        let mut sink = Merging { merger, writer, counts: Counts::default() };
        work(target(&sink), &mut sink, account)?;
        account.counts += sink.counts;
        Ok(())
    }
}

impl Converted {
    /// Moves these features, which are in order, to the rejects.
    pub fn reject(&mut self, refusals: Vec<Refusal>) {
        let decoded = &mut self.decoded;
        let is_kept = |row: &usize| refusals.binary_search_by_key(row, |refusal| refusal.row).is_err();
        let kept: Vec<_> = (0..decoded.batch.len()).filter(is_kept).collect();
        let origins = &decoded.origins;
        decoded
            .rejects
            .extend(refusals.into_iter().map(|Refusal { row, error }| origins.reject(&origins.places[row], error)));
        decoded.batch = decoded.batch.clone().select(&kept);
        decoded.origins.keep(&kept);
    }
}

/// A sink that modifies or patches.
struct Merging<'a> {
    merger: &'a Merger,
    writer: &'a mut dyn FeatureWriter,
    counts: Counts,
}

/// For a sink that cannot encode ahead, as when what is written depends on what is stored.
pub(crate) struct Unencoded;

impl BatchEncoder for Unencoded {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        Ok(Encoded { payload: Payload::new(batch.clone()), refusals: Vec::new(), dropped_measures: 0 })
    }
}

impl FeatureSink for Merging<'_> {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        Arc::new(Unencoded)
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        let merged = self.merger.apply(self.writer, &payload.open()?)?;
        self.counts.inserted += merged.inserted;
        self.counts.updated += merged.updated;
        self.counts.outdated += merged.outdated;
        self.counts.dropped_measures += merged.dropped_measures;
        Ok(merged.refusals)
    }
}
