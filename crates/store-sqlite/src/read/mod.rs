//! A scan of one layer, in parts that read and decode on any thread.

mod decode;
mod ranges;
mod snapshot;

use std::iter;
use std::sync::Arc;

use geoingest_store::{Scan, ScanPart};

use crate::fault::Fault;
use crate::{GeoPackage, catalog};
use decode::Decoder;
use ranges::Ranges;

/// `None` if the store has no such type. The snapshot lasts until the scan and all its parts are dropped.
pub(crate) fn scan(store: &GeoPackage, type_name: &str) -> Result<Option<Scan>, Fault> {
    let Some((database, readers)) = snapshot::open(&store.path)? else { return Ok(None) };
    let Some(layer) = catalog::layer(&database, type_name)? else { return Ok(None) };
    let (feature_type, mut ranges) = (Arc::clone(&layer.feature_type), Ranges::new(database, &layer)?);
    let shared = Arc::new((store.clone(), readers, Decoder::new(layer)));
    let parts = iter::from_fn(move || {
        let range = shared.0.attempt(|| ranges.next()).transpose()?;
        let shared = Arc::clone(&shared);
        Some(range.map(|(keys, rows)| -> ScanPart {
            Box::new(move || {
                let (store, readers, decoder) = &*shared;
                store.attempt(|| decoder.read(&mut readers.take(), &keys, rows))
            })
        }))
    });
    Ok(Some(Scan { feature_type, parts: Box::new(parts) }))
}
