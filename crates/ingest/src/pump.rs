//! Moving an input's features into a sink.

use std::sync::Arc;

use geoingest_core::{BatchEncoder, Encoded, FeatureSink, FeatureType};

use crate::IngestError;
use crate::account::Account;
use crate::parallel::in_order;
use crate::reader::{Converted, Parts};

/// A sink's encoder, and the type that it takes.
#[derive(Clone)]
pub(crate) struct Target {
    pub feature_type: Arc<FeatureType>,
    pub encoder: Arc<dyn BatchEncoder>,
}

impl Target {
    fn encode(&self, converted: &Converted) -> Result<Encoded, IngestError> {
        let batch = &converted.decoded.batch;
        let mixed = || IngestError::MixedTypes(self.feature_type.differences(batch.feature_type()));
        // Arranging would drop an attribute that the target lacks.
        if batch.feature_type().attributes().len() != self.feature_type.attributes().len() {
            return Err(mixed());
        }
        let arranged = batch.clone().arranged_as(&self.feature_type).ok_or_else(mixed)?;
        self.encoder.encode(&arranged).map_err(IngestError::from_sink)
    }

    /// Converts and encodes on the job's threads, leaving this one only to append.
    pub fn pump(&self, parts: Parts, sink: &mut dyn FeatureSink, account: &mut Account) -> Result<(), IngestError> {
        let target = self.clone();
        let prepared = in_order(parts, account.job.threads, move |part| {
            let converted = part.convert()?;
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
            append(self.encode(converted)?, converted, sink, account)?;
        }
        account.close()
    }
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
