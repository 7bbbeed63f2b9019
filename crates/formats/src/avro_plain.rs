//! Ordinary Avro, as a container or in the JSON encoding.

use std::sync::{Arc, OnceLock};

use geoingest_avro::{Design, Encoding, Losses, PlainEncoder, Schema};
use geoingest_core::{BatchEncoder, FeatureSink, FeatureType, Payload, Refusal, SinkError};

use crate::stream::{self, Frame};
use crate::{FileWriter, Opened, Options, Output, Remarks};

#[derive(Clone, Debug, Default)]
pub struct PlainAvro {
    /// With none, one is made for the feature type.
    pub schema: Option<Arc<Schema>>,
    pub design: Design,
    /// Whether the feature id is a column.
    pub has_ids: bool,
    /// The schema that was written, once a file has been opened. Clones share it.
    pub written: Arc<OnceLock<Arc<Schema>>>,
}

pub(crate) fn open_container(out: Output, feature_type: &Arc<FeatureType>, options: &Options) -> Opened {
    open(out, feature_type, options, Encoding::Container(crate::avro::codec(options)?, options.gzip))
}

pub(crate) fn open_json(out: Output, feature_type: &Arc<FeatureType>, options: &Options) -> Opened {
    open(out, feature_type, options, Encoding::JsonLines)
}

fn open(out: Output, feature_type: &FeatureType, options: &Options, encoding: Encoding) -> Opened {
    let PlainAvro { schema, design, has_ids, written } = &options.plain_avro;
    let (schema, renamed) = match schema {
        Some(schema) => (schema.with_mended_defaults()?, None),
        None => design.schema(feature_type, *has_ids)?,
    };
    let schema = Arc::new(schema);
    let encoder = PlainEncoder::new(Arc::clone(&schema), feature_type, *has_ids, encoding)?;
    encoder.remarks.iter().chain(&renamed).for_each(|remark| options.remarks.add(remark));
    written.get_or_init(|| schema);
    let writer = stream::open(out, Frame { start: encoder.header(), ..Frame::default() }, encoder)?;
    Ok(Box::new(Counting { writer, remarks: options.remarks.clone() }))
}

/// Losses are counted as rows are appended, since some are encoded only as a trial.
struct Counting {
    writer: Box<dyn FileWriter>,
    remarks: Remarks,
}

impl FeatureSink for Counting {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        self.writer.encoder()
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        let (bytes, losses): (Vec<u8>, Losses) = payload.open()?;
        self.remarks.count("Decimals rounded half up to their field's scale", losses.rounded_decimals);
        self.remarks.count("Times that lost digits finer than their field's unit", losses.truncated_times);
        self.remarks.count("Nested values left out, since no field takes them", losses.left_out_members);
        self.writer.append(Payload::new(bytes))
    }
}

impl FileWriter for Counting {
    fn finish(self: Box<Self>) -> Result<(), SinkError> {
        self.writer.finish()
    }
}
