//! The schema for a feature type.

use geoingest_core::text::quoted;
use geoingest_core::{Attribute, AttributeType, FeatureType, ScalarType};
use serde_json::{Value as Json, json};

use super::columns::{Names, legal_names};
use crate::Schema;
use crate::plain::json_of;
use crate::plain::properties::{DEFAULT_GEOMETRY, GEOMETRY_FORMAT, GEOMETRY_TYPE};

/// The option of an attribute that is never null.
pub const REQUIRED: &str = "required";
/// The option of a Date that has no time of day.
pub const DATE_ONLY: &str = "date-only";
/// The option that gives an attribute's Avro type, as JSON.
pub const AVRO_TYPE: &str = "avro-type";

/// No record may have one of these names.
const TYPE_WORDS: &str =
    "null boolean int long float double bytes string record enum array map fixed error union request";

/// What the user says of a schema that is made for them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Design {
    pub record_name: Option<String>,
    pub namespace: Option<String>,
    pub doc: Option<String>,
    /// Whether geometries are WKT and not WKB.
    pub is_wkt: bool,
}

/// An attribute named `id` is what that word means.
pub(super) fn column_names(feature_type: &FeatureType, has_ids: bool) -> Vec<&str> {
    let id = Some("id").filter(|id| has_ids && feature_type.index_of(id).is_none());
    id.into_iter().chain(feature_type.attributes().iter().map(|attribute| &*attribute.name)).collect()
}

impl Design {
    /// Also gives a remark, if any attribute had to be renamed.
    pub fn schema(&self, feature_type: &FeatureType, has_ids: bool) -> Result<(Schema, Option<String>), String> {
        let mut records = Names::default();
        for word in TYPE_WORDS.split(' ') {
            records.claim(word);
        }
        let own = records.claim(self.record_name.as_deref().unwrap_or(feature_type.name()));
        let columns = column_names(feature_type, has_ids);
        let names = legal_names(&columns);
        let (id, others) = names.split_at(names.len() - feature_type.attributes().len());
        let mut fields: Vec<_> = id.iter().map(|name| json!({"name": name, "type": "string"})).collect();
        for (attribute, name) in feature_type.attributes().iter().zip(others) {
            fields.push(self.field(attribute, name, &mut records)?);
        }
        let mut schema = json!({"type": "record", "name": self.record_name.as_ref().unwrap_or(&own)});
        for (key, text) in [("namespace", &self.namespace), ("doc", &self.doc)] {
            if let Some(text) = text {
                schema[key] = text.as_str().into();
            }
        }
        schema["fields"] = fields.into();
        let schema = Schema::parse(&schema.to_string())?;
        let renamed = columns.iter().zip(&names).filter(|(old, new)| *old != new);
        let changes: Vec<_> = renamed.map(|(old, new)| format!("{} to {}", quoted(old), quoted(new))).collect();
        let remark = (!changes.is_empty()).then(|| format!("Renamed, to fit the format, {}", changes.join(", ")));
        schema.check().map(|()| (schema, remark))
    }

    fn field(&self, attribute: &Attribute, name: &str, records: &mut Names) -> Result<Json, String> {
        let mut kind = match attribute.kind {
            _ if let Some(given) = attribute.options.get(AVRO_TYPE) => json_of(given)?,
            AttributeType::Scalar(ScalarType::Date) if attribute.flag(DATE_ONLY) => date(),
            AttributeType::Scalar(kind) => scalar(kind),
            AttributeType::Geometry(_) => json!(if self.is_wkt { "string" } else { "bytes" }),
            AttributeType::List(item) => json!({"type": "array", "items": ["null", scalar(item)]}),
            AttributeType::Map(_, value) => json!({"type": "map", "values": ["null", scalar(value)]}),
        };
        name_records(&mut kind, name, records);
        let mut field = field(name, kind, !attribute.flag(REQUIRED));
        if let AttributeType::Geometry(kind) = attribute.kind {
            field[GEOMETRY_TYPE] = kind.name().into();
            field[GEOMETRY_FORMAT] = if self.is_wkt { "wkt" } else { "wkb" }.into();
            if attribute.flag("default") {
                field[DEFAULT_GEOMETRY] = "true".into();
            }
        }
        Ok(field)
    }
}

pub(super) fn field(name: &str, kind: Json, is_nullable: bool) -> Json {
    if is_nullable {
        json!({"name": name, "type": or_null(kind), "default": null})
    } else {
        json!({"name": name, "type": kind})
    }
}

pub(super) fn or_null(kind: Json) -> Json {
    let branches = if let Json::Array(branches) = kind { branches } else { vec![kind] };
    std::iter::once(json!("null")).chain(branches.into_iter().filter(|branch| branch != "null")).collect()
}

pub(super) fn date() -> Json {
    json!({"type": "int", "logicalType": "date"})
}

pub(super) fn scalar(kind: ScalarType) -> Json {
    match kind {
        ScalarType::String => json!("string"),
        ScalarType::Integer => json!("int"),
        ScalarType::Long => json!("long"),
        ScalarType::Float => json!("float"),
        ScalarType::Double => json!("double"),
        ScalarType::Boolean => json!("boolean"),
        ScalarType::Bytes => json!("bytes"),
        ScalarType::Uuid => json!({"type": "string", "logicalType": "uuid"}),
        ScalarType::Date => json!({"type": "long", "logicalType": "timestamp-millis"}),
    }
}

/// Names each record whose name is null after the field that holds it.
fn name_records(kind: &mut Json, field: &str, records: &mut Names) {
    if kind["type"] == "record" && kind["name"].is_null() {
        kind["name"] = records.claim(field).into();
    }
    let field = kind["name"].as_str().unwrap_or(field).to_owned();
    let parts: Vec<_> = match kind {
        Json::Array(items) => items.iter_mut().collect(),
        Json::Object(members) => {
            members.iter_mut().filter(|(key, _)| *key != "default").map(|(_, part)| part).collect()
        }
        _ => Vec::new(),
    };
    for part in parts {
        name_records(part, &field, records);
    }
}
