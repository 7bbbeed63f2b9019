//! A standalone GeoParquet file as a sink.

use std::io::Write;
use std::sync::Arc;

use arrow_array::RecordBatch;
use geoingest_core::{BatchEncoder, Encoded, FeatureBatch, FeatureSink, FeatureType, Payload, Refusal, SinkError};

use crate::{Codec, FileWriter, Flavor, GeoParquetError, Layout, Rows};

pub struct GeoParquetWriter<W: Write + Send> {
    layout: Arc<Layout>,
    file: FileWriter<W>,
}

impl<W: Write + Send> GeoParquetWriter<W> {
    pub fn new(out: W, feature_type: Arc<FeatureType>, codec: Codec) -> Result<Self, SinkError> {
        let layout = Arc::new(Layout::new(feature_type, Flavor::Standalone));
        Ok(Self { file: FileWriter::new(out, Arc::clone(&layout), codec, None).map_err(sink_error)?, layout })
    }

    /// Writes the footer and flushes the output.
    pub fn finish(self) -> Result<(), SinkError> {
        self.file.finish().map(drop).map_err(sink_error)
    }
}

impl<W: Write + Send> FeatureSink for GeoParquetWriter<W> {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        self.layout.clone()
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        self.file.write(&payload.open::<RecordBatch>()?).map_err(sink_error)?;
        Ok(Vec::new())
    }
}

/// The output's own error stays as it is, so that the caller can tell a closed pipe from a full disk.
fn sink_error(error: GeoParquetError) -> SinkError {
    match error {
        GeoParquetError::Io(error) => error.into(),
        other @ GeoParquetError::Malformed(_) => other.into(),
    }
}

impl BatchEncoder for Layout {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        let Rows { columns, refusals, dropped_measures } = self.rows(batch)?;
        Ok(Encoded { payload: Payload::new(columns), refusals, dropped_measures })
    }
}
