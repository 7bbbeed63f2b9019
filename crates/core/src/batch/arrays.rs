//! A batch's columns as Arrow arrays, for formats that are columnar themselves.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringArray};

use crate::{Attribute, AttributeType, FeatureBatch, FeatureType, Geometry, Scratch, ValueError};

impl FeatureBatch {
    /// One for each attribute.
    pub fn arrays(&self) -> &[ArrayRef] {
        &self.attributes
    }

    /// Checks that the arrays are what a [`BatchBuilder`](crate::BatchBuilder) would have made, geometries included.
    pub fn from_arrays(
        feature_type: Arc<FeatureType>,
        attributes: Vec<ArrayRef>,
        [ids, labels, user_data]: [StringArray; 3],
    ) -> Result<Self, ValueError> {
        let mut lengths = attributes.iter().map(Array::len).chain([labels.len(), user_data.len()]);
        if attributes.len() != feature_type.attributes().len() || lengths.any(|length| length != ids.len()) {
            return Err(ValueError::new("the columns differ in number or length"));
        }
        if ids.null_count() > 0 {
            return Err(ValueError::new("a feature has no id"));
        }
        for (Attribute { name, kind, .. }, array) in feature_type.attributes().iter().zip(&attributes) {
            check(*kind, array).map_err(|error| ValueError::new(format_args!("column {name:?}: {error}")))?;
        }
        Ok(Self { feature_type, attributes, ids, labels, user_data })
    }
}

fn check(kind: AttributeType, array: &ArrayRef) -> Result<(), ValueError> {
    if *array.data_type() != kind.arrow_type() {
        return Err(ValueError::new(format_args!("{} is not a {kind}", array.data_type())));
    }
    let AttributeType::Geometry(kind) = kind else { return Ok(()) };
    let scratch = Scratch::default();
    for wkb in array.as_binary::<i32>().iter().flatten() {
        let geometry = Geometry::from_wkb(wkb, &scratch)?;
        if !std::ptr::eq(geometry.wkb(), wkb) || !kind.holds(geometry.kind()) {
            return Err(ValueError::new(format_args!("a geometry is not a {} in little-endian ISO WKB", kind.name())));
        }
    }
    Ok(())
}
