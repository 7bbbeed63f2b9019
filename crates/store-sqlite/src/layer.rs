//! A feature type, and the table that holds it.

use std::collections::BTreeMap;
use std::sync::Arc;

use geoingest_core::{AttributeType, FeatureType, ScalarType};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub feature_type: Arc<FeatureType>,
    pub table: String,
    /// The integer primary key, which counts up in load order.
    pub key: String,
    /// One for each attribute.
    pub columns: Vec<Column>,
    /// Those that the table has so far.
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

/// What a feature has besides its attributes. Each is a text column, which is added when a row first needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Extra {
    Id,
    Visibility,
    UserData,
    /// A JSON object of the values that their columns cannot hold, by column name: NaN and distant dates.
    ExactValues,
}

impl Extra {
    pub(crate) const ALL: [Self; 4] = [Self::Id, Self::Visibility, Self::UserData, Self::ExactValues];

    pub(crate) fn preferred_name(self) -> &'static str {
        match self {
            Self::Id => "feature_id",
            Self::Visibility => "feature_visibility",
            Self::UserData => "feature_user_data",
            Self::ExactValues => "feature_exact_values",
        }
    }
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
