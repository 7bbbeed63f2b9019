//! GeoParquet 1.1.

use std::sync::Arc;

use geoingest_core::{FeatureType, SinkError};
use geoingest_geoparquet::{Codec, GeoParquetWriter};

use crate::{FileWriter, Opened, Options, Output};

pub(crate) fn open(out: Output, feature_type: &Arc<FeatureType>, options: &Options) -> Opened {
    let codec = match (options.codec.as_deref().map(Codec::named).transpose()?, options.gzip) {
        (codec, None) => codec.unwrap_or_default(),
        (None | Some(Codec::Gzip), Some(_)) => {
            options.remarks.add("Parquet's pages are compressed with gzip, at a level that --gzip does not change");
            Codec::Gzip
        }
        _ => return Err("--gzip chooses Parquet's gzip codec, so it cannot go with another --codec".into()),
    };
    Ok(Box::new(GeoParquetWriter::new(out, Arc::clone(feature_type), codec)?))
}

impl FileWriter for GeoParquetWriter<Output> {
    fn finish(self: Box<Self>) -> Result<(), SinkError> {
        (*self).finish()
    }
}
