//! Making a batch from the rows of others.

use arrow_array::cast::AsArray;
use arrow_array::{Array, UInt64Array};
use arrow_select::concat::concat;
use arrow_select::take::take;

use crate::FeatureBatch;

impl FeatureBatch {
    /// The features of some small batches of one type. `None` if there is no batch.
    pub fn joined(batches: &[Self]) -> Option<Self> {
        let first = batches.first()?;
        let joined = |column: &dyn Fn(&Self) -> &dyn Array| {
            concat(&batches.iter().map(column).collect::<Vec<_>>()).expect("small columns of one type can be joined")
        };
        Some(Self {
            attributes: (0..first.attributes.len()).map(|index| joined(&|batch| &*batch.attributes[index])).collect(),
            ids: joined(&|batch| &batch.ids).as_string().clone(),
            labels: joined(&|batch| &batch.labels).as_string().clone(),
            user_data: joined(&|batch| &batch.user_data).as_string().clone(),
            feature_type: first.feature_type.clone(),
        })
    }

    /// The features in these rows, which are in order and distinct.
    #[must_use]
    pub fn select(self, rows: &[usize]) -> Self {
        if rows.len() == self.len() {
            return self;
        }
        let rows: UInt64Array = rows.iter().map(|&row| row as u64).collect();
        let taken =
            |column: &dyn Array| take(column, &rows, None).expect("a part of a column fits where the whole did");
        Self {
            attributes: self.attributes.iter().map(|column| taken(column)).collect(),
            ids: taken(&self.ids).as_string().clone(),
            labels: taken(&self.labels).as_string().clone(),
            user_data: taken(&self.user_data).as_string().clone(),
            feature_type: self.feature_type,
        }
    }
}
