//! The facts of the GeoPackage format that both the store and the converter need.

use crate::{AttributeType, Geometry, GeometryType, ScalarType, Scratch, ValueError};

const EXTENDED: u8 = 0b10_0000;

/// A name as SQL quotes it.
pub fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A column's declared type in capitals, without a length.
pub fn plain_type(declared: &str) -> String {
    declared.split('(').next().unwrap_or_default().trim().to_uppercase()
}

/// The attribute type for a column of this [`plain_type`].
pub fn attribute_type(sql_type: &str) -> Option<AttributeType> {
    Some(AttributeType::Scalar(match sql_type {
        "TEXT" | "VARCHAR" => ScalarType::String,
        "TINYINT" | "SMALLINT" | "MEDIUMINT" => ScalarType::Integer,
        "INT" | "INTEGER" | "BIGINT" => ScalarType::Long,
        "FLOAT" => ScalarType::Float,
        "DOUBLE" | "REAL" => ScalarType::Double,
        "BOOLEAN" => ScalarType::Boolean,
        "DATE" | "DATETIME" => ScalarType::Date,
        "BLOB" => ScalarType::Bytes,
        _ => return GeometryType::named(sql_type).map(AttributeType::Geometry),
    }))
}

/// From a blob, which is a header and then WKB.
#[inline]
pub fn geometry<'a>(blob: &'a [u8], scratch: &'a Scratch) -> Result<Geometry<'a>, ValueError> {
    let wkb = match blob {
        [b'G', b'P', 0, flags, _, _, _, _, rest @ ..] if flags & EXTENDED == 0 => {
            [0, 32, 48, 48, 64].get(usize::from(flags >> 1 & 0b111)).and_then(|envelope| rest.get(*envelope..))
        }
        _ => None,
    };
    Geometry::from_wkb(wkb.ok_or_else(|| ValueError::new("the bytes are not a GeoPackage geometry"))?, scratch)
}
