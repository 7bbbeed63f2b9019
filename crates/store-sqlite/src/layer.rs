//! A feature type, and the table that holds it.

use std::collections::BTreeMap;
use std::sync::Arc;

use geoingest_core::{AttributeType, FeatureType, ScalarType};
pub(crate) use geoingest_store::Extra;

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub feature_type: Arc<FeatureType>,
    pub table: String,
    /// The integer primary key, which counts up in load order.
    pub key: String,
    /// One for each attribute.
    pub columns: Vec<Column>,
    /// Those that the table has so far. Each is added when a row first needs it.
    pub extras: BTreeMap<Extra, String>,
    /// The file's own number for WGS 84.
    pub srs_id: i32,
    /// The first key of each recently packed run of the R-tree, oldest first.
    pub index_runs: Vec<i64>,
}

impl Layer {
    /// The column that is the GeoPackage geometry.
    pub(crate) fn geometry_column(&self) -> Option<&str> {
        self.feature_type.default_geometry().map(|index| &*self.columns[index].name)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: String,
    /// In capitals, without a length.
    pub sql_type: String,
}

/// The declared type of any column but the GeoPackage geometry.
pub(crate) fn sql_type(kind: AttributeType) -> &'static str {
    use ScalarType::{Boolean, Bytes, Date, Double, Float, Integer, Long, String, Uuid};
    match kind {
        AttributeType::Scalar(String | Uuid) | AttributeType::List(_) | AttributeType::Map(..) => "TEXT",
        AttributeType::Scalar(Integer) => "MEDIUMINT",
        AttributeType::Scalar(Long) => "INTEGER",
        AttributeType::Scalar(Float) => "FLOAT",
        AttributeType::Scalar(Double) => "REAL",
        AttributeType::Scalar(Boolean) => "BOOLEAN",
        AttributeType::Scalar(Date) => "DATETIME",
        AttributeType::Scalar(Bytes) | AttributeType::Geometry(_) => "BLOB",
    }
}
