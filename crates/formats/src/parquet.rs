//! GeoParquet 1.1.

use std::sync::Arc;

use geoingest_core::{FeatureType, SinkError};
use geoingest_geoparquet::{Codec, GeoParquetWriter};

use crate::{FileWriter, Opened, Options, Output};

pub(crate) fn open(out: Output, feature_type: &Arc<FeatureType>, options: &Options) -> Opened {
    let codec = options.codec.as_deref().map(Codec::named).transpose()?.unwrap_or_default();
    Ok(Box::new(GeoParquetWriter::new(out, Arc::clone(feature_type), codec)?))
}

impl FileWriter for GeoParquetWriter<Output> {
    fn finish(self: Box<Self>) -> Result<(), SinkError> {
        (*self).finish()
    }
}
