//! The columns that hold a feature type.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, Schema, SchemaRef, TimeUnit};
use geoingest_core::FeatureType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    /// A file on its own. Columns have their attributes' names, dates are milliseconds, and M is dropped.
    Standalone,
    /// A file of a Delta table. Names are those that Delta accepts, dates are microseconds, and a geometry with M is
    /// also kept whole in a side column.
    Delta,
}

/// The id, the label and the other user data, which follow the attributes.
const FEATURE_COLUMNS: [&str; 3] = ["__fid__", "__vis__", "__user_data__"];
pub(crate) const BOX_SIDES: [&str; 4] = ["xmin", "ymin", "xmax", "ymax"];

/// Attribute `n` is column `n`. The id, the label and the user data follow, and then each geometry's own columns.
#[derive(Debug)]
pub struct Layout {
    pub(crate) feature_type: Arc<FeatureType>,
    pub(crate) flavor: Flavor,
    pub(crate) schema: SchemaRef,
    pub(crate) geometries: Vec<GeometryColumns>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct GeometryColumns {
    pub wkb: usize,
    pub bbox: usize,
    pub measured: Option<usize>,
}

impl Layout {
    pub fn new(feature_type: Arc<FeatureType>, flavor: Flavor) -> Self {
        let attributes = feature_type.attributes();
        // In a Delta table a name depends only on the attributes before it, so adding one renames nothing.
        let mut names = Names::default();
        if flavor == Flavor::Standalone {
            names.taken.extend(attributes.iter().map(|attribute| attribute.name.to_lowercase()));
        }
        let mut own: Vec<_> = FEATURE_COLUMNS.map(|name| Field::new(names.claim(name), DataType::Utf8, true)).into();
        let (mut fields, mut geometries) = (Vec::new(), Vec::new());
        for (index, attribute) in attributes.iter().enumerate() {
            let name = match flavor {
                Flavor::Standalone => attribute.name.clone(),
                Flavor::Delta => names.claim(&attribute.name.replace(|c: char| !c.is_alphanumeric(), "_")),
            };
            if attribute.kind.is_geometry() {
                let mut add = |suffix, data_type| {
                    own.push(Field::new(names.claim(&format!("{name}_{suffix}")), data_type, true));
                    attributes.len() + own.len() - 1
                };
                let bbox = add("bbox", DataType::Struct(box_fields()));
                let measured = (flavor == Flavor::Delta).then(|| add("measured", DataType::Binary));
                geometries.push(GeometryColumns { wkb: index, bbox, measured });
            }
            fields.push(Field::new(name, stored_type(&attribute.kind.arrow_type(), flavor), true));
        }
        fields.append(&mut own);
        Self { feature_type, flavor, schema: Arc::new(Schema::new(fields)), geometries }
    }

    pub fn feature_type(&self) -> &Arc<FeatureType> {
        &self.feature_type
    }

    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    pub fn id_column(&self) -> usize {
        self.feature_type.attributes().len()
    }

    /// The column of the default geometry's boxes: a struct of `xmin`, `ymin`, `xmax` and `ymax`.
    pub fn bbox_column(&self) -> Option<usize> {
        self.bbox_column_of(self.feature_type.default_geometry()?)
    }

    pub fn bbox_column_of(&self, attribute: usize) -> Option<usize> {
        self.geometries.iter().find(|columns| columns.wkb == attribute).map(|columns| columns.bbox)
    }
}

pub(crate) fn box_fields() -> Fields {
    BOX_SIDES.into_iter().map(|side| Field::new(side, DataType::Float32, false)).collect()
}

fn stored_type(in_batch: &DataType, flavor: Flavor) -> DataType {
    let stored =
        |field: &Arc<Field>| Arc::new((**field).clone().with_data_type(stored_type(field.data_type(), flavor)));
    match in_batch {
        // Delta has no type for UUIDs, and every reader can show text.
        DataType::FixedSizeBinary(_) => DataType::Utf8,
        DataType::Timestamp(_, zone) if flavor == Flavor::Delta => {
            DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
        }
        DataType::List(item) => DataType::List(stored(item)),
        DataType::Map(entry, sorted) => DataType::Map(stored(entry), *sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(stored).collect()),
        other => other.clone(),
    }
}

/// Hands out names that differ by more than their case.
#[derive(Default)]
struct Names {
    taken: HashSet<String>,
    last_suffixes: HashMap<String, usize>,
}

impl Names {
    fn claim(&mut self, wanted: &str) -> String {
        let suffix = self.last_suffixes.entry(wanted.to_lowercase()).or_insert(1);
        let mut name = wanted.to_owned();
        while !self.taken.insert(name.to_lowercase()) {
            *suffix += 1;
            name = format!("{wanted}_{suffix}");
        }
        name
    }
}
