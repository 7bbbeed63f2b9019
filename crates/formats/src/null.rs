//! The format that writes nothing, for counting features or timing a query.

use std::sync::Arc;

use geoingest_core::{BatchEncoder, Encoded, FeatureBatch, FeatureType, Payload, SinkError};

use crate::stream::{self, Frame};
use crate::{Opened, Options, Output};

pub(crate) fn open(out: Output, _: &Arc<FeatureType>, _: &Options) -> Opened {
    stream::open(out, Frame::default(), Encoder)
}

struct Encoder;

impl BatchEncoder for Encoder {
    fn encode(&self, _: &FeatureBatch) -> Result<Encoded, SinkError> {
        Ok(Encoded { payload: Payload::new(Vec::<u8>::new()), refusals: Vec::new(), dropped_measures: 0 })
    }
}
