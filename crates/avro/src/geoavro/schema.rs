//! The Avro schema and the spec string that describe a feature type to GeoMesa.

use std::collections::HashMap;

use geoingest_core::{AttributeType, FeatureType, GeometryType, ScalarType, SinkError, TypeError};
use serde_json::{Value as Json, json};

use super::NATIVE_VERSION;
use super::names::{field_name, record_name};

pub(super) const VERSION_FIELD: &str = "__version__";
pub(super) const ID_FIELD: &str = "__fid__";
pub(super) const USER_DATA_FIELD: &str = "__userdata__";

/// Words of ECQL, which GeoMesa refuses as attribute names unless the type says otherwise.
const RESERVED_WORDS: &str = "AFTER AND BEFORE BEYOND CONTAINS CROSSES DISJOINT DOES-NOT-EXIST DURING DWITHIN EQUALS \
    EXCLUDE EXISTS FALSE GEOMETRYCOLLECTION ID INCLUDE INTERSECTS IS LIKE LINESTRING MULTILINESTRING MULTIPOINT \
    MULTIPOLYGON NOT NULL OR OVERLAPS POINT POLYGON RELATE TOUCHES TRUE WITHIN";

/// The type's spec, with any user data without which a GeoMesa store would refuse to create it.
pub(super) fn acceptable_spec(feature_type: &FeatureType) -> Result<String, TypeError> {
    let attributes = feature_type.attributes();
    let is_reserved = |name: &str| RESERVED_WORDS.split(' ').any(|word| word.eq_ignore_ascii_case(name));
    let geometry = feature_type.default_geometry().map(|index| attributes[index].kind);
    let mut user_data = feature_type.user_data().clone();
    for (key, is_needed) in [
        ("override.reserved.words", attributes.iter().any(|attribute| is_reserved(&attribute.name))),
        ("geomesa.mixed.geometries", geometry == Some(AttributeType::Geometry(GeometryType::Geometry))),
    ] {
        if is_needed && !feature_type.flag(key) {
            user_data.insert(key.into(), "true".into());
        }
    }
    Ok(FeatureType::new(feature_type.name(), attributes.to_vec(), user_data)?.spec())
}

pub(super) fn schema(feature_type: &FeatureType, version: u8) -> Result<Json, SinkError> {
    let mut fields = vec![
        json!({"name": VERSION_FIELD, "type": "int", "default": version}),
        json!({"name": ID_FIELD, "type": "string"}),
    ];
    let mut taken = HashMap::new();
    let mut uuids = 0;
    for attribute in feature_type.attributes() {
        let name = field_name(&attribute.name);
        if let Some(other) = taken.insert(name.clone(), &attribute.name) {
            let own = &attribute.name;
            return Err(format!("GeoAvro would call both {other:?} and {own:?} {name:?}: rename one of them").into());
        }
        let mut kind = attribute_schema(attribute.kind, version);
        if kind[0]["type"] == "record" {
            // GeoMesa refers back to the first UUID's record in a way that only Java resolves. A new one suits all.
            uuids += 1;
            if uuids > 1 {
                kind[0]["name"] = format!("uuid{uuids}").into();
            }
        }
        fields.push(json!({"name": name, "type": kind}));
    }
    fields.push(json!({"name": USER_DATA_FIELD, "type": user_data_schema()}));
    Ok(
        json!({"type": "record", "name": record_name(feature_type.name()), "namespace": "org.geomesa", "fields": fields}),
    )
}

pub(super) fn attribute_schema(kind: AttributeType, version: u8) -> Json {
    let opaque = |logical_type| json!({"type": "bytes", "logicalType": logical_type});
    let present = match (kind, version == NATIVE_VERSION) {
        (AttributeType::Scalar(ScalarType::Uuid), true) => json!({
            "type": "record", "name": "uuid", "namespace": "",
            "fields": [{"name": "msb", "type": "long"}, {"name": "lsb", "type": "long"}],
        }),
        (AttributeType::Scalar(kind), _) => scalar_schema(kind),
        (AttributeType::Geometry(_), _) => opaque("wkb"),
        (AttributeType::List(item), true) => json!({"type": "array", "items": [scalar_schema(item), "null"]}),
        (AttributeType::Map(_, value), true) => json!({"type": "map", "values": [scalar_schema(value), "null"]}),
        (AttributeType::List(_), false) => opaque("list"),
        (AttributeType::Map(..), false) => opaque("map"),
    };
    json!([present, "null"])
}

fn scalar_schema(kind: ScalarType) -> Json {
    match kind {
        ScalarType::String => json!("string"),
        ScalarType::Integer => json!("int"),
        ScalarType::Long => json!("long"),
        ScalarType::Float => json!("float"),
        ScalarType::Double => json!("double"),
        ScalarType::Boolean => json!("boolean"),
        ScalarType::Date => json!({"type": "long", "logicalType": "timestamp-millis"}),
        ScalarType::Uuid | ScalarType::Bytes => json!("bytes"),
    }
}

pub(super) fn user_data_schema() -> Json {
    let any = json!(["null", "string", "int", "long", "float", "double", "boolean", "bytes"]);
    json!({"type": "array", "items": {
        "type": "record", "name": "userDataItem", "namespace": "",
        "fields": [{"name": "key", "type": any}, {"name": "value", "type": any}],
    }})
}
