//! Checking a file's Avro schema against its spec string. Records are read by the spec, as GeoMesa reads them, so a
//! writer that followed a different schema would give wrong values with no error.
//!
//! The schema is compared as JSON, because strict Avro parsers refuse names and references that GeoMesa writes.

use std::collections::HashMap;

use geoingest_core::FeatureType;
use geoingest_core::text::quoted;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::names::names_attribute;
use super::schema::{ID_FIELD, USER_DATA_FIELD, VERSION_FIELD, attribute_schema, user_data_schema};
use super::{NATIVE_VERSION, UNION_USER_DATA_VERSION};

/// Which of the optional fields a record has.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Layout {
    pub has_id: bool,
    pub has_user_data: bool,
}

/// For each record version from 1, how the schema contradicts it, if it does.
pub(super) type Contradictions = [Option<String>; NATIVE_VERSION as usize];

/// Fails if no record of any version could agree with both.
pub(super) fn compare(schema: &str, feature_type: &FeatureType) -> Result<(Layout, Contradictions), String> {
    let schema: Json = serde_json::from_str(schema).map_err(|error| format!("the Avro schema is not JSON: {error}"))?;
    let fields = schema["fields"].as_array().ok_or("the Avro schema is not a record")?;
    let has = |name: &str| fields.iter().any(|field| field["name"] == name);
    let layout = Layout { has_id: has(ID_FIELD), has_user_data: has(USER_DATA_FIELD) };
    let contradictions: Contradictions = [1, 2, 3, 4, 5, NATIVE_VERSION].map(|version| {
        let reason = check(fields, feature_type, layout, version).err()?;
        Some(format!("the Avro schema contradicts sft.spec, so values would be misread: {reason}"))
    });
    let is_native = fields.first().is_some_and(|field| field["default"] == NATIVE_VERSION);
    match &contradictions {
        [.., Some(opaque), Some(native)] if contradictions.iter().all(Option::is_some) => {
            Err(if is_native { native } else { opaque }.clone())
        }
        _ => Ok((layout, contradictions)),
    }
}

fn check(fields: &[Json], feature_type: &FeatureType, layout: Layout, version: u8) -> Result<(), String> {
    let mut wanted = vec![(VERSION_FIELD, Some(json!("int")))];
    wanted.extend(layout.has_id.then(|| (ID_FIELD, Some(json!("string")))));
    wanted.extend(feature_type.attributes().iter().map(|a| (&*a.name, Some(attribute_schema(a.kind, version)))));
    // In older versions the declared type of the user data never matched its bytes.
    let user_data = (version >= UNION_USER_DATA_VERSION).then(user_data_schema);
    wanted.extend(layout.has_user_data.then_some((USER_DATA_FIELD, user_data)));

    let mut records = Records::default();
    for (field, (name, kind)) in fields.iter().zip(&wanted) {
        let found = field["name"].as_str().unwrap_or_default();
        if !names_attribute(found, name) {
            return Err(format!("it has the field {} where {name:?} belongs", quoted(found)));
        }
        if let Some(kind) = kind.as_ref().filter(|kind| !records.same_bytes(&field["type"], kind)) {
            let [found, kind] = [&field["type"], kind].map(|schema| quoted(&schema.to_string().replace('"', "")));
            return Err(match *name {
                USER_DATA_FIELD => format!("{name} is not laid out as in record version {version}"),
                _ => format!("field {name:?} has the type {found}, where record version {version} has {kind}"),
            });
        }
    }
    if fields.len() == wanted.len() {
        Ok(())
    } else {
        Err(format!("it has {} fields, not {}", fields.len(), wanted.len()))
    }
}

/// The records that a schema has defined so far, by their names without a namespace.
#[derive(Default)]
struct Records<'a>(HashMap<&'a str, &'a Json>);

impl<'a> Records<'a> {
    /// Goes no deeper than `wanted`, whatever `found` holds.
    fn same_bytes(&mut self, found: &'a Json, wanted: &Json) -> bool {
        if let Json::Array(wanted) = wanted {
            let found = found.as_array().filter(|found| found.len() == wanted.len());
            return found.is_some_and(|found| found.iter().zip(wanted).all(|(f, w)| self.same_bytes(f, w)));
        }
        let wanted_type = type_name(wanted);
        let defined =
            type_name(found).filter(|_| wanted_type == Some("record")).and_then(|name| self.0.get(local(name)));
        let found = defined.copied().unwrap_or(found);
        let logical_types = found.get("logicalType").zip(wanted.get("logicalType"));
        if type_name(found) != wanted_type || logical_types.is_some_and(|(found, wanted)| found != wanted) {
            return false;
        }
        match wanted_type {
            Some("array") => self.same_bytes(&found["items"], &wanted["items"]),
            Some("map") => self.same_bytes(&found["values"], &wanted["values"]),
            Some("record") => {
                self.0.insert(local(found["name"].as_str().unwrap_or_default()), found);
                let (Json::Array(found), Json::Array(wanted)) = (&found["fields"], &wanted["fields"]) else {
                    return false;
                };
                found.len() == wanted.len()
                    && found.iter().zip(wanted).all(|(found, wanted)| {
                        found["name"] == wanted["name"] && self.same_bytes(&found["type"], &wanted["type"])
                    })
            }
            _ => true,
        }
    }
}

fn type_name(schema: &Json) -> Option<&str> {
    schema.get("type").unwrap_or(schema).as_str()
}

fn local(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(_, local)| local)
}
