//! GeoAvro, in both of GeoMesa's kinds.

use std::sync::Arc;

use geoingest_avro::{Codec, Collections, GeoAvroEncoder};
use geoingest_core::FeatureType;

use crate::stream::{self, Frame};
use crate::{Opened, Options, Output};

pub(crate) fn open_opaque(out: Output, feature_type: &Arc<FeatureType>, options: &Options) -> Opened {
    open(out, feature_type, options, Collections::Opaque)
}

pub(crate) fn open_native(out: Output, feature_type: &Arc<FeatureType>, options: &Options) -> Opened {
    open(out, feature_type, options, Collections::Native)
}

pub(crate) fn codec(options: &Options) -> Result<Codec, String> {
    let codec = options.codec.as_deref().map(Codec::named).transpose()?.unwrap_or_default();
    if options.gzip.is_some() && codec != Codec::Deflate {
        return Err("--gzip sets the level of Avro's deflate codec, so it cannot go with another --codec".into());
    }
    Ok(codec)
}

fn open(out: Output, feature_type: &Arc<FeatureType>, options: &Options, collections: Collections) -> Opened {
    let mut encoder = GeoAvroEncoder::new(feature_type, collections, codec(options)?)?;
    if let Some(level) = options.gzip {
        encoder.set_deflate_level(level);
    }
    stream::open(out, Frame { start: encoder.header().to_vec(), ..Frame::default() }, encoder)
}
