//! A scan of one layer. If the indexes find few `candidates`, it will `fetch` those rows. Otherwise the table is cut into
//! `ranges` that read and `decode` on any thread, and SQLite skips the rows that fail the `conditions`.
//! With no condition for SQLite to test, rows are taken straight from the table's `tree` where that can be done.

mod candidates;
mod conditions;
mod decode;
mod fetch;
mod ranges;
mod snapshot;
mod tree;

use std::iter;
use std::sync::Arc;

use geoingest_core::FeatureBatch;
use geoingest_store::{Narrowing, Outline, RowKey, Scan, ScanPart, StoreError};

use crate::fault::Fault;
use crate::layer::Layer;
use crate::names::identifier;
use crate::raw::Database;
use crate::{GeoPackage, catalog, indexes};
use conditions::Conditions;
use decode::Decoder;
use fetch::Fetcher;
use ranges::Ranges;
use snapshot::Readers;
use tree::Cursor;

/// `None` if the store has no such type. The snapshot lasts until the scan and all its parts are dropped.
pub(crate) fn scan(store: &GeoPackage, type_name: &str, narrowing: &Narrowing) -> Result<Option<Scan>, Fault> {
    // A reader of a service may have no right to write, and building the index would hold up those who have.
    if candidates::looks_up_ids(&narrowing.outline) && !store.keeping.is_on() {
        // Without the index the answer is the same, only slower.
        let _ = indexes::try_for_ids(&store.path, type_name);
    }
    let Some((database, readers)) = snapshot::open(&store.path)? else { return Ok(None) };
    let Some(layer) = catalog::layer(&database, type_name)? else { return Ok(None) };
    let (needed, feature_type) = narrowing.needed_of(&layer.feature_type);
    let conditions = conditions(&database, &layer)?;
    let keys = candidates::keys(&database, &conditions, &narrowing.outline)?;
    let condition = conditions.sql(&narrowing.outline).filter(|_| keys.is_none());
    let has_condition = condition.is_some();
    let mut decoder = Decoder::new(&layer, &needed, Arc::clone(&feature_type), condition);
    let cursor = if has_condition { None } else { decoder.read_directly(&database)? };

    let store = store.clone();
    let parts: Parts = match (keys, cursor) {
        (Some(keys), _) => Box::new(
            Fetcher::new(readers, decoder, &keys)
                .map(move |batch| store.attempt(|| batch).map(|batch| Box::new(|| Ok(batch)) as ScanPart)),
        ),
        (None, Some(cursor)) => from_tree(store, database, cursor, decoder),
        (None, None) => from_ranges(store, Ranges::new(database, &layer)?, readers, decoder),
    };
    Ok(Some(Scan { feature_type, parts }))
}

type Parts = Box<dyn Iterator<Item = Result<ScanPart, StoreError>> + Send>;

fn from_tree(store: GeoPackage, database: Database, mut cursor: Cursor, decoder: Decoder) -> Parts {
    let (shared, mut next_key) = (Arc::new((store, decoder)), Some(i64::MIN));
    Box::new(iter::from_fn(move || {
        let (from, shared) = (next_key.take()?, Arc::clone(&shared));
        let mut records = shared.1.empty_records();
        Some(shared.0.attempt(|| cursor.scan(&database, from, &mut records)).map(|next| -> ScanPart {
            next_key = next;
            Box::new(move || shared.0.attempt(|| shared.1.of_records(&records)))
        }))
    }))
}

fn from_ranges(store: GeoPackage, mut ranges: Ranges, readers: Readers, decoder: Decoder) -> Parts {
    let shared = Arc::new((store, readers, decoder));
    Box::new(iter::from_fn(move || {
        let range = shared.0.attempt(|| ranges.next()).transpose()?;
        let shared = Arc::clone(&shared);
        Some(range.map(|(keys, rows)| -> ScanPart {
            Box::new(move || {
                let (store, readers, decoder) = &*shared;
                store.attempt(|| decoder.read(&mut readers.take(), &keys, rows))
            })
        }))
    }))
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
