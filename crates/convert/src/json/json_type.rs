//! A field's `json-type`: what an extracted element becomes.

use geoingest_core::json::{self, JsonString};
use geoingest_core::number::{parse_double, parse_long};
use geoingest_core::text::quoted;
use geoingest_core::{Geometry, ScalarType, Scratch, Value, ValueError, coerce_scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum JsonType {
    Scalar(ScalarType),
    Geometry,
    Array,
    Object,
    /// For a field that says `read-as` instead.
    Any,
}

impl JsonType {
    pub const NAMES: [(&str, Self); 13] = [
        ("string", Self::Scalar(ScalarType::String)),
        ("integer", Self::Scalar(ScalarType::Integer)),
        ("int", Self::Scalar(ScalarType::Integer)),
        ("long", Self::Scalar(ScalarType::Long)),
        ("float", Self::Scalar(ScalarType::Float)),
        ("double", Self::Scalar(ScalarType::Double)),
        ("boolean", Self::Scalar(ScalarType::Boolean)),
        ("bool", Self::Scalar(ScalarType::Boolean)),
        ("geometry", Self::Geometry),
        ("array", Self::Array),
        ("list", Self::Array),
        ("object", Self::Object),
        ("map", Self::Object),
    ];

    #[inline]
    pub fn read<'a>(self, element: Option<&'a str>, scratch: &'a Scratch) -> Result<Value<'a>, ValueError> {
        let Some(element) = element.filter(|element| *element != "null") else { return Ok(Value::Null) };
        let value = match (self, element.as_bytes()[0]) {
            (Self::Any, _) => return crate::tolerant::of_element(element, scratch),
            (Self::Array, b'[') | (Self::Object, b'{') => Some(Value::Json(element)),
            (Self::Geometry, b'{') => Some(Value::Geometry(Geometry::from_geojson(element, scratch)?)),
            (Self::Geometry, b'"') => Some(Value::Geometry(Geometry::from_wkt(text(element, scratch)?, scratch)?)),
            // As in Gson, an array of one item stands for that item.
            (Self::Scalar(_), b'[') if json::items(element).count() == 1 => {
                return self.read(json::items(element).next(), scratch);
            }
            (Self::Scalar(kind), first) if !matches!(first, b'[' | b'{') => {
                scalar(text(element, scratch)?, kind, scratch)
            }
            _ => None,
        };
        value.ok_or_else(|| self.misfit(element))
    }

    #[cold]
    fn misfit(self, element: &str) -> ValueError {
        let name = Self::NAMES.iter().find(|(_, kind)| *kind == self).map(|(name, _)| *name).unwrap_or_default();
        ValueError::new(format_args!("{} does not fit json-type {name}", quoted(element.trim_matches('"'))))
    }
}

#[inline]
fn text<'a>(element: &'a str, scratch: &'a Scratch) -> Result<&'a str, ValueError> {
    JsonString::of(element).map_or(Ok(element), |string| string.text(scratch))
}

/// GeoMesa cuts fractions, wraps large integers and reads any other word as false. Here none of those fit.
#[inline]
fn scalar<'a>(text: &'a str, kind: ScalarType, scratch: &'a Scratch) -> Option<Value<'a>> {
    let coerced = |value| coerce_scalar(value, kind, scratch).ok().filter(|value| !value.is_null());
    match kind {
        ScalarType::String => Some(Value::String(text)),
        ScalarType::Long if let Some(number) = parse_long(text) => Some(Value::Long(number)),
        ScalarType::Integer if let Ok(number) = text.parse() => Some(Value::Integer(number)),
        // A whole number may be spelled `1e3`.
        ScalarType::Integer | ScalarType::Long if text.contains(['e', 'E']) => {
            coerced(Value::Double(parse_double(text)?))
        }
        ScalarType::Double if text.len() < 16 && !text.contains(['e', 'E']) => parse_double(text).map(Value::Double),
        ScalarType::Boolean => text.to_ascii_lowercase().parse().ok().map(Value::Boolean),
        _ => coerced(Value::String(text)),
    }
}
