//! Moving an input's features into a sink.

use std::sync::Arc;

use geoingest_core::parallel::in_order;
use geoingest_core::{BatchEncoder, Encoded, FeatureBatch, FeatureSink, FeatureType};

use crate::IngestError;
use crate::account::Account;
use crate::reader::Converted;

/// A sink's encoder, and the type that it takes.
#[derive(Clone)]
pub(crate) struct Target {
    pub feature_type: Arc<FeatureType>,
    pub encoder: Arc<dyn BatchEncoder>,
}

impl Target {
    fn encode(&self, converted: &Converted) -> Result<Encoded, IngestError> {
        self.encoder.encode(&arranged(&converted.decoded.batch, &self.feature_type)?).map_err(IngestError::from_sink)
    }

    /// Converts and encodes on the job's threads, leaving this one only to append.
    /// `convert` is the first step on each part.
    pub fn pump<P>(
        &self,
        parts: impl Iterator<Item = Result<P, IngestError>> + Send + 'static,
        convert: impl Fn(P) -> Result<Converted, IngestError> + Send + Sync + 'static,
        sink: &mut dyn FeatureSink,
        account: &mut Account,
    ) -> Result<(), IngestError> {
        let target = self.clone();
        let prepared = in_order(parts, account.job.threads, move |part| {
            let converted = convert(part)?;
            let converted = converted.with_labels_checked(&target.feature_type).unwrap_or(converted);
            Ok((target.encode(&converted)?, converted))
        });
        for item in prepared {
            let (encoded, converted) = item?;
            append(encoded, &converted, sink, account)?;
        }
        account.close()
    }

    /// The same for a small input that is already converted.
    pub fn pour(
        &self,
        parts: &[Converted],
        sink: &mut dyn FeatureSink,
        account: &mut Account,
    ) -> Result<(), IngestError> {
        for converted in parts {
            let checked = converted.with_labels_checked(&self.feature_type);
            let converted = checked.as_ref().unwrap_or(converted);
            append(self.encode(converted)?, converted, sink, account)?;
        }
        account.close()
    }
}

/// The batch with its attributes in this type's order. It must have no others.
pub(crate) fn arranged(batch: &FeatureBatch, feature_type: &Arc<FeatureType>) -> Result<FeatureBatch, IngestError> {
    let has_no_others = batch.feature_type().attributes().len() == feature_type.attributes().len();
    let arranged = has_no_others.then(|| batch.clone().arranged_as(feature_type)).flatten();
    arranged.ok_or_else(|| IngestError::MixedTypes(feature_type.differences(batch.feature_type())))
}

fn append(
    Encoded { payload, mut refusals, dropped_measures }: Encoded,
    converted: &Converted,
    sink: &mut dyn FeatureSink,
    account: &mut Account,
) -> Result<(), IngestError> {
    refusals.extend(sink.append(payload).map_err(IngestError::from_sink)?);
    account.job.observer.features_written((converted.decoded.batch.len() - refusals.len()) as u64);
    account.counts.dropped_measures += dropped_measures;
    account.enter(converted, refusals)
}

/// For features that have no record to reject: one that is refused is an error. Returns how many lost their M.
pub(crate) fn append_whole(
    encoded: Encoded,
    batch: &FeatureBatch,
    sink: &mut dyn FeatureSink,
) -> Result<u64, IngestError> {
    let Encoded { payload, mut refusals, dropped_measures } = encoded;
    if refusals.is_empty() {
        refusals = sink.append(payload).map_err(IngestError::Sink)?;
    }
    refusals.first().map_or(Ok(dropped_measures), |refusal| {
        Err(IngestError::Unwritable { id: batch.ids().value(refusal.row).into(), reason: refusal.error.to_string() })
    })
}

/// The same where there is no one to count a lost M for, so that is an error too.
pub(crate) fn append_exactly(batch: &FeatureBatch, sink: &mut dyn FeatureSink) -> Result<(), IngestError> {
    let encoded = sink.encoder().encode(batch).map_err(IngestError::from_sink)?;
    exactly(append_whole(encoded, batch, sink)? == 0)
}

pub(crate) fn exactly(is_exact: bool) -> Result<(), IngestError> {
    if is_exact {
        Ok(())
    } else {
        Err(IngestError::Sink("features that were written together need telling apart".into()))
    }
}
