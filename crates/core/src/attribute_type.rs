//! The types that an attribute can have.

use std::fmt;

/// A type that can also be an element of a list or a map.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarType {
    String,
    Integer,
    Long,
    Float,
    Double,
    Boolean,
    Uuid,
    /// An instant, to the millisecond.
    Date,
    Bytes,
}

impl ScalarType {
    pub const ALL: [Self; 9] = [
        Self::String,
        Self::Integer,
        Self::Long,
        Self::Float,
        Self::Double,
        Self::Boolean,
        Self::Uuid,
        Self::Date,
        Self::Bytes,
    ];

    /// Every spelling that a spec string may use, the canonical one first.
    pub fn spellings(self) -> &'static [&'static str] {
        match self {
            Self::String => &["String", "string", "java.lang.String"],
            Self::Integer => &["Integer", "Int", "int", "java.lang.Integer", "0"],
            Self::Long => &["Long", "long", "java.lang.Long"],
            Self::Float => &["Float", "float", "java.lang.Float", "0.0f"],
            Self::Double => &["Double", "double", "java.lang.Double", "0.0"],
            Self::Boolean => &["Boolean", "boolean", "bool", "java.lang.Boolean", "true", "false"],
            Self::Uuid => &["UUID"],
            Self::Date => &["Date", "Timestamp"],
            Self::Bytes => &["Bytes", "byte[]"],
        }
    }

    pub fn name(self) -> &'static str {
        self.spellings()[0]
    }
}

/// A kind of geometry. The discriminant is its WKB code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum GeometryType {
    /// Holds any of the others. No value has this kind.
    Geometry = 0,
    Point = 1,
    LineString = 2,
    Polygon = 3,
    MultiPoint = 4,
    MultiLineString = 5,
    MultiPolygon = 6,
    GeometryCollection = 7,
}

impl GeometryType {
    /// In the order of their WKB codes.
    pub const ALL: [Self; 8] = [
        Self::Geometry,
        Self::Point,
        Self::LineString,
        Self::Polygon,
        Self::MultiPoint,
        Self::MultiLineString,
        Self::MultiPolygon,
        Self::GeometryCollection,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Geometry => "Geometry",
            Self::Point => "Point",
            Self::LineString => "LineString",
            Self::Polygon => "Polygon",
            Self::MultiPoint => "MultiPoint",
            Self::MultiLineString => "MultiLineString",
            Self::MultiPolygon => "MultiPolygon",
            Self::GeometryCollection => "GeometryCollection",
        }
    }

    /// The kind with this name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }

    /// The kind of this kind's members, if it has members.
    pub fn member(self) -> Option<Self> {
        match self {
            Self::MultiPoint => Some(Self::Point),
            Self::MultiLineString => Some(Self::LineString),
            Self::MultiPolygon => Some(Self::Polygon),
            Self::GeometryCollection => Some(Self::Geometry),
            _ => None,
        }
    }

    /// Whether a value of kind `other` is one of these as it stands.
    #[inline]
    pub fn holds(self, other: Self) -> bool {
        self == other || self == Self::Geometry
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AttributeType {
    Scalar(ScalarType),
    Geometry(GeometryType),
    List(ScalarType),
    Map(ScalarType, ScalarType),
}

impl AttributeType {
    pub fn is_geometry(self) -> bool {
        matches!(self, Self::Geometry(_))
    }

    /// The narrowest type that holds the values of both, if there is one.
    pub fn widened_for(self, other: Self) -> Option<Self> {
        let holds_both = |wide: &Self| [self, other].into_iter().all(|own| own == *wide || own.widens_to(*wide));
        [self, other, Self::Geometry(GeometryType::Geometry)].into_iter().find(holds_both)
    }

    pub fn is_date(self) -> bool {
        self == Self::Scalar(ScalarType::Date)
    }

    /// Whether `wider` is another type that holds every value of this one.
    pub fn widens_to(self, wider: Self) -> bool {
        use ScalarType::{Double, Float, Integer, Long};
        match (self, wider) {
            (Self::Scalar(own), Self::Scalar(wider)) => {
                matches!((own, wider), (Integer, Long | Double) | (Float, Double))
            }
            (Self::Geometry(own), Self::Geometry(wider)) => own != wider && wider.holds(own),
            _ => false,
        }
    }
}

impl fmt::Display for AttributeType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(kind) => f.write_str(kind.name()),
            Self::Geometry(kind) => f.write_str(kind.name()),
            Self::List(item) => write!(f, "List[{}]", item.name()),
            Self::Map(key, value) => write!(f, "Map[{},{}]", key.name(), value.name()),
        }
    }
}
