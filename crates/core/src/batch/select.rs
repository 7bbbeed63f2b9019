//! Some of a batch's features.

use arrow_array::cast::AsArray;
use arrow_array::{Array, UInt64Array};
use arrow_select::take::take;

use crate::FeatureBatch;

impl FeatureBatch {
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
