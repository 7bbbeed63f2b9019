//! GeoMesa's properties, by which the fields of an ordinary schema become geometries, dates and labels.

use std::collections::BTreeMap;

use geoingest_core::text::quoted;
use geoingest_core::{AttributeType, GeometryType, ScalarType};
use serde_json::{Map, Value as Json};

use super::node::{Field, Node};

pub(super) const GEOMETRY_TYPE: &str = "geomesa.geom.type";
pub(super) const GEOMETRY_FORMAT: &str = "geomesa.geom.format";
pub(super) const DEFAULT_GEOMETRY: &str = "geomesa.geom.default";
pub(super) const LABEL: &str = "geomesa.visibility.field";
const DATE_FORMAT: &str = "geomesa.date.format";
const EXCLUDED: &str = "geomesa.exclude.field";

/// What a field's properties say.
pub(super) struct Meaning {
    pub kind: Option<AttributeType>,
    pub is_default_geometry: bool,
    pub is_label: bool,
    pub is_excluded: bool,
}

pub(super) fn counts_epoch_millis(properties: &Map<String, Json>) -> bool {
    properties.get(DATE_FORMAT).and_then(Json::as_str).is_some_and(|format| format.eq_ignore_ascii_case("epoch-millis"))
}

impl Meaning {
    /// `stored` is the field's type without null or a logical type.
    pub fn of(field: &Field, stored: &Node) -> Result<Self, String> {
        let fault = |reason: String| format!("in the Avro schema, field {}: {reason}", quoted(&field.name));
        // GeoMesa overlooks a JSON `true`, which would leave labelled features open to all.
        let choice = |key: &str, choices: &[&str]| {
            let Some(value) = field.properties.get(key) else { return Ok(None) };
            let word = value.as_str().map_or_else(|| value.to_string(), Into::into);
            let unknown = || fault(format!("{key} is {}, and must be one of {}", quoted(&word), choices.join(", ")));
            choices.iter().position(|choice| choice.eq_ignore_ascii_case(&word)).map(Some).ok_or_else(unknown)
        };
        let flag = |key| Ok::<_, String>(choice(key, &["false", "true"])? == Some(1));
        let geometry = choice(GEOMETRY_TYPE, &GeometryType::ALL.map(GeometryType::name))?;
        let date = choice(DATE_FORMAT, &["epoch-millis", "iso-date", "iso-datetime"])?;
        let is_label = flag(LABEL)? && geometry.is_none() && date.is_none();
        let kind = match (geometry, date, stored) {
            (Some(kind), _, Node::String | Node::Bytes) => Some(AttributeType::Geometry(GeometryType::ALL[kind])),
            (Some(_), _, _) => return Err(fault("a geometry must be a string or bytes".into())),
            (None, Some(0), Node::Long) | (None, Some(1..), Node::String) => {
                Some(AttributeType::Scalar(ScalarType::Date))
            }
            (None, Some(_), _) => {
                return Err(fault("epoch-millis needs a long, and the other formats a string".into()));
            }
            _ if is_label && !matches!(stored, Node::String) => return Err(fault("a label must be a string".into())),
            _ => None,
        };
        let is_default_geometry = flag(DEFAULT_GEOMETRY)? && geometry.is_some();
        Ok(Self { kind, is_default_geometry, is_label, is_excluded: flag(EXCLUDED)? })
    }

    pub fn says_anything(&self) -> bool {
        self.kind.is_some() || self.is_label || self.is_excluded
    }
}

/// The properties that become an attribute's options or a type's user data.
pub(super) fn as_options(properties: &Map<String, Json>) -> BTreeMap<String, String> {
    let is_key = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    let is_spent = |key: &str| [GEOMETRY_TYPE, GEOMETRY_FORMAT, DEFAULT_GEOMETRY, LABEL, EXCLUDED].contains(&key);
    let kept = properties.iter().filter(|(key, _)| is_key(key) && !is_spent(key));
    kept.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.into()))).collect()
}

/// The values of those that change what a field means.
pub(super) fn geomesa_keys(field: &Field) -> impl Iterator<Item = Option<&Json>> {
    [GEOMETRY_TYPE, DEFAULT_GEOMETRY, LABEL, DATE_FORMAT, EXCLUDED].into_iter().map(|key| field.properties.get(key))
}
