//! Changing stored features. A store only finds, fetches, replaces and deletes rows: which ones, and with what, is
//! decided here for all stores alike.

mod key;
mod merge;

use geoingest_core::{BatchBuilder, FeatureBatch, Scratch, SinkError, Value};
use geoingest_filter::Filter;
pub use key::KeyValue;
pub use merge::{MergeOptions, Merged, Merger};

use crate::{FeatureWriter, StoreError};

/// Where a stored feature is. It holds within one transaction, until the feature is written or the type is altered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RowKey(pub i64);

/// The features that match a filter on the writer's type, in order.
pub fn matching(writer: &mut dyn FeatureWriter, filter: &Filter) -> Result<Vec<RowKey>, StoreError> {
    let candidates = writer.candidates(&filter.outline())?;
    let mut needed: Vec<_> = filter.attributes().filter_map(|name| writer.feature_type().index_of(name)).collect();
    needed.sort_unstable();
    needed.dedup();
    let mut found = Vec::new();
    each_fetched(writer, &candidates, &needed, |_, rows, batch| {
        found.extend(filter.matching_rows(&batch).into_iter().map(|row| rows[row]));
        Ok::<_, StoreError>(())
    })?;
    Ok(found)
}

/// The features that have one of these ids, in order.
pub fn with_ids(writer: &mut dyn FeatureWriter, ids: &[&str]) -> Result<Vec<RowKey>, StoreError> {
    let candidates = writer.locate(None, &ids.iter().map(|id| KeyValue::Text(id)).collect::<Vec<_>>())?;
    let (ids, mut found): (foldhash::HashSet<_>, _) = (ids.iter().copied().collect(), Vec::new());
    each_fetched(writer, &candidates, &[], |_, rows, batch| {
        found.extend(
            rows.iter().zip(batch.ids().iter().flatten()).filter(|(_, id)| ids.contains(id)).map(|(row, _)| row),
        );
        Ok::<_, StoreError>(())
    })?;
    Ok(found)
}

/// Gives attributes of these features the same values, which have been coerced. It fails if the store refuses one.
pub fn assign(writer: &mut dyn FeatureWriter, rows: &[RowKey], values: &[(usize, Value<'_>)]) -> Result<(), SinkError> {
    let feature_type = writer.feature_type().clone();
    let all: Vec<_> = (0..feature_type.attributes().len()).collect();
    each_fetched(writer, rows, &all, |writer, rows, stored| {
        let (mut builder, columns) = (BatchBuilder::new(feature_type.clone(), rows.len()), stored.columns());
        let mut scratch = Scratch::default();
        for (row, ((id, label), other)) in stored.ids().iter().zip(stored.labels()).zip(stored.user_data()).enumerate()
        {
            scratch.reset();
            let cells = scratch.arena.alloc_slice_fill_iter(columns.iter().map(|column| column.value(row, &scratch)));
            for &(attribute, value) in values {
                cells[attribute] = value;
            }
            builder.push_stored(id, cells, label, other);
        }
        let Some(refusal) = writer.replace(rows, &builder.finish())?.into_iter().next() else { return Ok(()) };
        Err(format!("feature {:?} cannot be changed: {}", stored.ids().value(refusal.row), refusal.error).into())
    })
}

/// Reads the features a batch at a time, and gives `work` each with its rows.
fn each_fetched<E: From<StoreError>>(
    writer: &mut dyn FeatureWriter,
    mut rows: &[RowKey],
    attributes: &[usize],
    mut work: impl FnMut(&mut dyn FeatureWriter, &[RowKey], FeatureBatch) -> Result<(), E>,
) -> Result<(), E> {
    while !rows.is_empty() {
        let batch = writer.fetch(rows, attributes)?;
        let (fetched, rest) = rows.split_at(batch.len());
        work(writer, fetched, batch)?;
        rows = rest;
    }
    Ok(())
}
