//! Features in Arrow columns.

mod arrays;
mod builder;
mod column;
mod conform;
mod select;

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, StringArray};

pub use builder::BatchBuilder;
pub use column::Column;

use crate::FeatureType;

/// Features of one type. Cloning shares the columns.
///
/// Dates are UTC millisecond timestamps, UUIDs are 16 fixed bytes, geometries are the binary form of
/// [`Geometry`](crate::Geometry), and lists and maps are Arrow's own.
#[derive(Clone, Debug, PartialEq)]
pub struct FeatureBatch {
    feature_type: Arc<FeatureType>,
    attributes: Vec<ArrayRef>,
    ids: StringArray,
    labels: StringArray,
    user_data: StringArray,
}

impl FeatureBatch {
    pub fn feature_type(&self) -> &Arc<FeatureType> {
        &self.feature_type
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// Never null.
    pub fn ids(&self) -> &StringArray {
        &self.ids
    }

    /// Each feature's visibility label, or null.
    pub fn labels(&self) -> &StringArray {
        &self.labels
    }

    pub fn has_labels(&self) -> bool {
        self.labels.null_count() < self.len()
    }

    /// The rest of each feature's [user data](crate::user_data), or null.
    pub fn user_data(&self) -> &StringArray {
        &self.user_data
    }

    pub fn has_user_data(&self) -> bool {
        self.user_data.null_count() < self.len()
    }

    /// One for each attribute.
    pub fn columns(&self) -> Vec<Column<'_>> {
        self.each_column().collect()
    }

    #[inline]
    pub fn each_column(&self) -> impl Iterator<Item = Column<'_>> {
        let kinds = self.feature_type.attributes().iter().map(|attribute| attribute.kind);
        kinds.zip(&self.attributes).map(|(kind, array)| Column::of(kind, array))
    }

    /// The same features with the attributes of `target`, matched by name. `None` if this batch lacks one.
    pub fn arranged_as(mut self, target: &Arc<FeatureType>) -> Option<Self> {
        let own = self.feature_type.attributes();
        let columns = target.attributes().iter().enumerate().map(|(place, wanted)| {
            let in_place = own.get(place).is_some_and(|attribute| attribute.name == wanted.name);
            let index = if in_place { place } else { self.feature_type.index_of(&wanted.name)? };
            (own[index].kind == wanted.kind).then(|| Arc::clone(&self.attributes[index]))
        });
        self.attributes = columns.collect::<Option<_>>()?;
        self.feature_type = Arc::clone(target);
        Some(self)
    }
}
