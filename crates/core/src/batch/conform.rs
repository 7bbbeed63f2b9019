//! A batch's features as another type holds them.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, new_null_array};

use super::builder::ColumnBuilder;
use crate::{AttributeType, Column, FeatureBatch, FeatureType, Refusal, RowError, Scratch, Value, coerce};

impl FeatureBatch {
    /// `sources` says which of this batch's attributes fills each of the target's, and the others are null.
    /// A row with a value that does not fit is refused. It is still in the batch, with a null in that place.
    pub fn conformed(&self, target: &Arc<FeatureType>, sources: &[Option<usize>]) -> (Self, Vec<Refusal>) {
        let mut errors = BTreeMap::new();
        let columns = target.attributes().iter().zip(sources).map(|(wanted, source)| {
            let Some(source) = *source else { return new_null_array(&wanted.kind.arrow_type(), self.len()) };
            let (kind, array) = (self.feature_type.attributes()[source].kind, &self.attributes[source]);
            if kind == wanted.kind || (kind.is_geometry() && kind.widens_to(wanted.kind)) {
                return Arc::clone(array);
            }
            coerced(&Column::of(kind, array), self.len(), wanted.kind, |row, reason| {
                errors.entry(row).or_insert_with(|| RowError::in_field(&wanted.name, reason));
            })
        });
        let batch = Self { attributes: columns.collect(), feature_type: Arc::clone(target), ..self.clone() };
        (batch, errors.into_iter().map(|(row, error)| Refusal { row, error }).collect())
    }
}

fn coerced(column: &Column<'_>, rows: usize, kind: AttributeType, mut refuse: impl FnMut(usize, String)) -> ArrayRef {
    let (mut builder, mut scratch) = (ColumnBuilder::new(kind, rows), Scratch::default());
    for row in 0..rows {
        scratch.reset();
        builder.push(&coerce(column.value(row, &scratch), kind, &scratch).unwrap_or_else(|error| {
            refuse(row, error.into());
            Value::Null
        }));
    }
    builder.finish()
}
