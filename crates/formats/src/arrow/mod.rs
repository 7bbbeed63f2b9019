//! Arrow IPC, with GeoArrow metadata on each geometry column. The columns are a batch's own, so nothing is lost.

mod schema;

use std::io::{BufWriter, Write};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::writer::{self, StreamWriter};
use arrow_schema::{ArrowError, SchemaRef};
use geoingest_core::{BatchEncoder, Encoded, FeatureBatch, FeatureSink, FeatureType, Payload, Refusal, SinkError};

use crate::{FileWriter, Opened, Options, Output};

/// A file gets Arrow's file layout, whose footer is of no use to the reader of a pipe.
pub(crate) fn open(out: Output, feature_type: &Arc<FeatureType>, options: &Options) -> Opened {
    if out.plain_path().is_none() {
        return open_stream(out, feature_type, options);
    }
    let schema = schema::of(feature_type);
    let file = writer::FileWriter::try_new_buffered(out, &schema).map_err(sink_error)?;
    Ok(Box::new(Writer { layout: Layout::File(file), schema }))
}

pub(crate) fn open_stream(out: Output, feature_type: &Arc<FeatureType>, _: &Options) -> Opened {
    let schema = schema::of(feature_type);
    let stream = StreamWriter::try_new_buffered(out, &schema).map_err(sink_error)?;
    Ok(Box::new(Writer { layout: Layout::Stream(stream), schema }))
}

fn sink_error(error: ArrowError) -> SinkError {
    match error {
        ArrowError::IoError(_, cause) => cause.into(),
        other => other.into(),
    }
}

struct Encoder(SchemaRef);

impl BatchEncoder for Encoder {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        let own = [batch.ids(), batch.labels(), batch.user_data()].map(|column| Arc::new(column.clone()) as ArrayRef);
        let columns = RecordBatch::try_new(Arc::clone(&self.0), batch.arrays().iter().cloned().chain(own).collect())?;
        Ok(Encoded { payload: Payload::new(columns), refusals: Vec::new(), dropped_measures: 0 })
    }
}

enum Layout {
    File(writer::FileWriter<BufWriter<Output>>),
    Stream(StreamWriter<BufWriter<Output>>),
}

struct Writer {
    layout: Layout,
    schema: SchemaRef,
}

impl FeatureSink for Writer {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        Arc::new(Encoder(Arc::clone(&self.schema)))
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        let columns: RecordBatch = payload.open()?;
        match &mut self.layout {
            _ if columns.num_rows() == 0 => {}
            Layout::File(file) => file.write(&columns).map_err(sink_error)?,
            Layout::Stream(stream) => stream.write(&columns).map_err(sink_error)?,
        }
        Ok(Vec::new())
    }
}

impl FileWriter for Writer {
    fn finish(self: Box<Self>) -> Result<(), SinkError> {
        let out = match self.layout {
            Layout::File(file) => file.into_inner(),
            Layout::Stream(stream) => stream.into_inner(),
        };
        Ok(out.map_err(sink_error)?.flush()?)
    }
}
