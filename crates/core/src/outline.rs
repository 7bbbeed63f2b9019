//! What a file with a schema says of its records, before any is read.

use crate::{AttributeType, FeatureType};

#[derive(Debug, Default)]
pub struct Outline {
    /// Records within records are opened up, and lists and maps are not.
    pub leaves: Vec<Leaf>,
    /// The type of the features that the file was written from, if it says.
    pub feature_type: Option<FeatureType>,
    /// How many records there are, if it says.
    pub records: Option<u64>,
}

#[derive(Debug)]
pub struct Leaf {
    /// A column's name, and those of the members inside it.
    pub path: Vec<String>,
    pub holds: Holds,
    pub part: Part,
    /// The CRS of its geometries, if it is known.
    pub crs: Option<String>,
    /// The name of its attribute, if that is not the path.
    pub name: Option<String>,
}

impl Leaf {
    pub fn new(path: Vec<String>, holds: Holds) -> Self {
        Self { path, holds, part: Part::Attribute, crs: None, name: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    Type(AttributeType),
    /// Numbers that may be too long for a Long or a Double, and so may come as text.
    Numerals,
    /// Only the values can tell.
    Anything,
}

impl Holds {
    pub fn list_of(items: Self) -> Self {
        match items {
            Self::Type(AttributeType::Scalar(item)) => Self::Type(AttributeType::List(item)),
            _ => Self::Anything,
        }
    }

    pub fn map_of(keys: Self, values: Self) -> Self {
        match (keys, values) {
            (Self::Type(AttributeType::Scalar(key)), Self::Type(AttributeType::Scalar(value))) => {
                Self::Type(AttributeType::Map(key, value))
            }
            _ => Self::Anything,
        }
    }
}

impl From<crate::ScalarType> for Holds {
    fn from(kind: crate::ScalarType) -> Self {
        Self::Type(AttributeType::Scalar(kind))
    }
}

/// What a column is to a feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Attribute,
    DefaultGeometry,
    Id,
    Label,
    /// A JSON object, as [`user_data`](crate::user_data) spells it.
    UserData,
}
