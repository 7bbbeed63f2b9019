//! The footer's two entries: `geo` for every reader of GeoParquet, and `geoingest` with the feature type.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use geoingest_core::{Column, FeatureType, GeometryType, Scratch, Value};
use parquet::file::metadata::{FileMetaData, KeyValue, RowGroupMetaData};
use parquet::file::statistics::Statistics;
use serde::{Deserialize, Serialize};
use serde_json::{Map, json};

use crate::layout::BOX_SIDES;
use crate::{Flavor, GeoParquetError, Layout, Result};

const OWN_KEY: &str = "geoingest";

#[derive(Serialize, Deserialize)]
struct OwnEntry {
    name: String,
    spec: String,
    delta: bool,
}

pub(crate) struct Footer {
    /// For each geometry column, its place and whether each kind was seen without Z and with it.
    kinds: Vec<(usize, [[bool; 2]; GeometryType::ALL.len()])>,
}

impl Footer {
    pub fn new(layout: &Layout) -> Self {
        Self { kinds: layout.geometries.iter().map(|columns| (columns.wkb, Default::default())).collect() }
    }

    pub fn observe(&mut self, page: &[RecordBatch]) {
        let scratch = Scratch::default();
        for (index, seen) in &mut self.kinds {
            for rows in page {
                let column = Column::Geometry(rows.column(*index).as_binary());
                for row in 0..rows.num_rows() {
                    if let Value::Geometry(geometry) = column.value(row, &scratch) {
                        seen[geometry.kind() as usize][usize::from(geometry.dimensions().z)] = true;
                    }
                }
            }
        }
    }

    /// A type with no geometry makes plain Parquet, with no `geo` entry.
    pub fn entries(&self, layout: &Layout, row_groups: &[RowGroupMetaData]) -> Vec<KeyValue> {
        let feature_type = &layout.feature_type;
        let own = OwnEntry {
            name: feature_type.name().into(),
            spec: feature_type.spec(),
            delta: layout.flavor == Flavor::Delta,
        };
        let mut entries = vec![KeyValue::new(OWN_KEY.into(), json!(own).to_string())];
        let Some(primary) = feature_type.default_geometry() else { return entries };

        let name = |column| layout.schema.field(column).name();
        let mut columns = Map::new();
        for (geometry, (_, seen)) in layout.geometries.iter().zip(&self.kinds) {
            let kinds = GeometryType::ALL.iter().zip(seen).flat_map(|(kind, [flat, with_z])| {
                [flat.then(|| kind.name().into()), with_z.then(|| format!("{} Z", kind.name()))]
            });
            let covering: Map<_, _> =
                BOX_SIDES.into_iter().map(|side| (side.into(), json!([name(geometry.bbox), side]))).collect();
            let kinds: Vec<String> = kinds.flatten().collect();
            let mut column = json!({"encoding": "WKB", "geometry_types": kinds, "covering": {"bbox": covering}});
            if let Some(extent) = extent(name(geometry.bbox), row_groups) {
                column["bbox"] = json!(extent);
            }
            columns.insert(name(geometry.wkb).clone(), column);
        }
        let geo = json!({"version": "1.1.0", "primary_column": name(primary), "columns": columns});
        entries.push(KeyValue::new("geo".into(), geo.to_string()));
        entries
    }
}

/// The box around all the boxes of a column.
fn extent(column: &str, row_groups: &[RowGroupMetaData]) -> Option<[f64; 4]> {
    let mut extent = [f64::INFINITY, f64::INFINITY, f64::NEG_INFINITY, f64::NEG_INFINITY];
    for row_group in row_groups {
        let sides = row_group.columns().iter().filter(|chunk| chunk.column_path().parts()[0] == column);
        for (place, (edge, side)) in extent.iter_mut().zip(sides).enumerate() {
            let Some(Statistics::Float(statistics)) = side.statistics() else { return None };
            if let Some((&min, &max)) = statistics.min_opt().zip(statistics.max_opt()) {
                *edge = if place < 2 { edge.min(min.into()) } else { edge.max(max.into()) };
            }
        }
    }
    extent.iter().all(|edge| edge.is_finite()).then_some(extent)
}

pub(crate) fn read_layout(file: &FileMetaData) -> Result<Layout> {
    let malformed = |reason: &dyn std::fmt::Display| {
        GeoParquetError::Malformed(format!("the footer has no feature type that geoingest wrote: {reason}"))
    };
    let entry = file.key_value_metadata().into_iter().flatten().find(|entry| entry.key == OWN_KEY);
    let text = entry.and_then(|entry| entry.value.as_deref()).ok_or_else(|| malformed(&"the entry is missing"))?;
    let own: OwnEntry = serde_json::from_str(text).map_err(|error| malformed(&error))?;
    let feature_type = FeatureType::from_spec(&own.name, &own.spec).map_err(|error| malformed(&error))?;
    Ok(Layout::new(Arc::new(feature_type), if own.delta { Flavor::Delta } else { Flavor::Standalone }))
}
