//! A feature type as an Arrow schema: its attributes, and then the id, the label and the other user data.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema, SchemaRef};
use geoingest_core::{AttributeType, FeatureType, ScalarType};
use serde_json::json;

use crate::names::Names;

const OWN_KEY: &str = "geoingest";
const OWN_COLUMNS: [&str; 3] = ["__fid__", "__vis__", "__user_data__"];

pub(super) fn of(feature_type: &FeatureType) -> SchemaRef {
    let attributes = feature_type.attributes();
    let fields = attributes.iter().map(|attribute| {
        let field = Field::new(&attribute.name, attribute.kind.arrow_type(), true);
        match attribute.kind {
            AttributeType::Geometry(_) => {
                extended(field, "geoarrow.wkb", r#"{"crs":"EPSG:4326","crs_type":"authority_code"}"#)
            }
            AttributeType::Scalar(ScalarType::Uuid) => extended(field, "arrow.uuid", ""),
            _ => field,
        }
    });
    let mut names = Names::new(attributes.iter().map(|attribute| attribute.name.as_str()), usize::MAX);
    let own = OWN_COLUMNS.map(|name| Field::new(names.claim(name), DataType::Utf8, true));
    let entry = json!({"name": feature_type.name(), "spec": feature_type.spec()}).to_string();
    let metadata = HashMap::from([(OWN_KEY.to_owned(), entry)]);
    Arc::new(Schema::new_with_metadata(fields.chain(own).collect::<Vec<_>>(), metadata))
}

fn extended(field: Field, name: &str, metadata: &str) -> Field {
    let entries = [("ARROW:extension:name", name), ("ARROW:extension:metadata", metadata)];
    field.with_metadata(HashMap::from(entries.map(|(key, value)| (key.to_owned(), value.to_owned()))))
}
