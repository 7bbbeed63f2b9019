//! A scan of one layer. If the indexes find few `candidates`, those rows are fetched. Otherwise the table is cut into
//! `ranges` that read and `decode` on any thread, and SQLite skips the rows that fail the `conditions`.

mod candidates;
mod conditions;
mod decode;
mod ranges;
mod snapshot;

use std::iter;
use std::sync::Arc;

use geoingest_store::{Narrowing, Scan, ScanPart};

use crate::fault::Fault;
use crate::{GeoPackage, catalog, indexes};
use conditions::Conditions;
use decode::Decoder;
use ranges::Ranges;

/// `None` if the store has no such type. The snapshot lasts until the scan and all its parts are dropped.
pub(crate) fn scan(store: &GeoPackage, type_name: &str, narrowing: &Narrowing) -> Result<Option<Scan>, Fault> {
    if candidates::looks_up_ids(&narrowing.outline) {
        // Without the index the answer is the same, only slower.
        let _ = indexes::try_for_ids(&store.path, type_name);
    }
    let Some((mut database, readers)) = snapshot::open(&store.path)? else { return Ok(None) };
    let Some(layer) = catalog::layer(&database, type_name)? else { return Ok(None) };
    let (needed, feature_type) = narrowing.needed_of(&layer.feature_type);
    let encoding: String = database.query_row("PRAGMA encoding", [], |row| row.get(0))?;
    let conditions = Conditions { layer: &layer, is_utf8: encoding == "UTF-8" };
    let decoder = |condition| Decoder::new(&layer, &needed, Arc::clone(&feature_type), condition);

    if let Some(keys) = candidates::keys(&database, &conditions, &narrowing.outline)? {
        let (store, decoder, mut keys) = (store.clone(), decoder(None), keys.into_iter());
        let parts = iter::from_fn(move || {
            let batch = (keys.len() > 0).then(|| store.attempt(|| decoder.fetch(&mut database, &mut keys)))?;
            Some(batch.map(|batch| Box::new(|| Ok(batch)) as ScanPart))
        });
        return Ok(Some(Scan { feature_type, parts: Box::new(parts) }));
    }
    let mut ranges = Ranges::new(database, &layer)?;
    let shared = Arc::new((store.clone(), readers, decoder(conditions.sql(&narrowing.outline))));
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
