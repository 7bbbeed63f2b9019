//! A scan of one layer. If the indexes find few `candidates`, it will `fetch` those rows. Otherwise the table is cut into
//! `ranges` that read and `decode` on any thread, and SQLite skips the rows that fail the `conditions`.

mod candidates;
mod conditions;
mod decode;
mod fetch;
mod ranges;
mod snapshot;

use std::iter;
use std::sync::Arc;

use geoingest_core::FeatureBatch;
use geoingest_store::{Narrowing, Outline, RowKey, Scan, ScanPart};

use crate::fault::Fault;
use crate::layer::Layer;
use crate::names::identifier;
use crate::raw::Database;
use crate::{GeoPackage, catalog, indexes};
use conditions::Conditions;
use decode::Decoder;
use fetch::Fetcher;
use ranges::Ranges;

/// `None` if the store has no such type. The snapshot lasts until the scan and all its parts are dropped.
pub(crate) fn scan(store: &GeoPackage, type_name: &str, narrowing: &Narrowing) -> Result<Option<Scan>, Fault> {
    if candidates::looks_up_ids(&narrowing.outline) {
        // Without the index the answer is the same, only slower.
        let _ = indexes::try_for_ids(&store.path, type_name);
    }
    let Some((database, readers)) = snapshot::open(&store.path)? else { return Ok(None) };
    let Some(layer) = catalog::layer(&database, type_name)? else { return Ok(None) };
    let (needed, feature_type) = narrowing.needed_of(&layer.feature_type);
    let conditions = conditions(&database, &layer)?;
    let decoder = |condition| Decoder::new(&layer, &needed, Arc::clone(&feature_type), condition);

    if let Some(keys) = candidates::keys(&database, &conditions, &narrowing.outline)? {
        let store = store.clone();
        let parts = Fetcher::new(readers, decoder(None), &keys)
            .map(move |batch| store.attempt(|| batch).map(|batch| Box::new(|| Ok(batch)) as ScanPart));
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

fn conditions<'a>(database: &Database, layer: &'a Layer) -> Result<Conditions<'a>, Fault> {
    let encoding: String = database.query_row("PRAGMA encoding", [], |row| row.get(0))?;
    Ok(Conditions { layer, is_utf8: encoding == "UTF-8" })
}

/// In order, the keys of at least the rows that meet the outline, as a writer sees them.
pub(crate) fn keys_within(database: &Database, layer: &Layer, outline: &Outline) -> Result<Vec<i64>, Fault> {
    let conditions = conditions(database, layer)?;
    if let Some(keys) = candidates::keys(database, &conditions, outline)? {
        return Ok(keys);
    }
    let [table, key] = [&layer.table, &layer.key].map(|name| identifier(name));
    let condition = conditions.sql(outline).unwrap_or_else(|| "1".into());
    let mut select = database.prepare(&format!("SELECT {key} FROM {table} WHERE +{condition} ORDER BY {key}"))?;
    Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// The first rows of these, as a writer sees them.
pub(crate) fn fetch(
    database: &mut Database,
    layer: &Layer,
    rows: &[RowKey],
    attributes: &[usize],
) -> Result<FeatureBatch, Fault> {
    let decoder = Decoder::new(layer, attributes, Arc::new(layer.feature_type.projected(attributes)), None);
    let mut taken = 0;
    let batch = decoder.fetch(database, rows.iter().map(|row| row.0).inspect(|_| taken += 1))?;
    if batch.len() == taken { Ok(batch) } else { Err(row_is_gone()) }
}

/// Someone's trigger has deleted it, or the index is stale.
pub(crate) fn row_is_gone() -> Fault {
    Fault::Other(
        "a row that was to be changed is not in its table; check the layer's triggers and spatial index".into(),
    )
}
