//! GeoPackage: a new store with one type in it.

use std::sync::Arc;

use geoingest_core::{BatchEncoder, FeatureSink, FeatureType, Payload, Refusal, SinkError};
use geoingest_store::{DataStore, FeatureWriter};
use geoingest_store_sqlite::GeoPackage;

use crate::{FileWriter, Opened, Options, Output};

/// SQLite would apply the journal of a replaced file to the new one.
pub(crate) const JOURNALS: &[&str] = &["gpkg-journal", "gpkg-wal", "gpkg-shm"];

pub(crate) fn open(out: Output, feature_type: &Arc<FeatureType>, _: &Options) -> Opened {
    let store = GeoPackage::open(&out.into_path("a GeoPackage")?)?;
    Ok(Box::new(Writer(store.writer(feature_type, &|| {})?)))
}

struct Writer(Box<dyn FeatureWriter>);

impl FeatureSink for Writer {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        self.0.encoder()
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        self.0.append(payload)
    }
}

impl FileWriter for Writer {
    fn finish(self: Box<Self>) -> Result<(), SinkError> {
        Ok(self.0.commit(&[])?)
    }
}
