//! A record on its own and without its id, which is how GeoMesa puts a feature in a Kafka message.

use geoingest_core::{FeatureType, RowError, Scratch, SinkError, Value};

use super::record::RecordReader;
use super::schema::{ID_FIELD, USER_DATA_FIELD, schema};
use super::{Collections, NATIVE_VERSION};
use crate::binary::{Cursor, Damage};

/// The Avro schema of such records, for programs that know nothing of GeoMesa.
pub fn message_schema(feature_type: &FeatureType, collections: Collections) -> Result<String, SinkError> {
    let mut schema = schema(feature_type, collections.version_for(feature_type))?;
    if let Some(fields) = schema["fields"].as_array_mut() {
        fields.retain(|field| field["name"] != ID_FIELD);
    }
    Ok(schema.to_string())
}

/// The values of the attributes, and the user data.
type Feature<'a> = (&'a [Value<'a>], &'a [(&'a str, Value<'a>)]);

#[inline]
pub fn read_message<'a>(
    bytes: &'a [u8],
    feature_type: &FeatureType,
    scratch: &'a Scratch,
) -> Result<Feature<'a>, RowError> {
    let mut cursor = Cursor { rest: bytes };
    let Ok(Ok(version @ 1..=NATIVE_VERSION)) = cursor.long().map(u8::try_from) else {
        return Err(RowError::new("the value is not a feature in a format of GeoMesa's"));
    };
    let mut reader = RecordReader { cursor, version, scratch, misfit: None };
    let check = |reader: &mut RecordReader<'_>, field: &str, outcome: Result<(), Damage>| match outcome {
        Ok(()) if reader.misfit.is_none() => Ok(()),
        Ok(()) => Err(RowError::in_field(field, reader.misfit.take().unwrap_or_default())),
        Err(damage) => Err(RowError::in_field(field, format!("{damage}: {ADVICE}"))),
    };
    let values = scratch.arena.alloc_slice_fill_copy(feature_type.attributes().len(), Value::Null);
    for (value, attribute) in values.iter_mut().zip(feature_type.attributes()) {
        let outcome = reader.attribute(attribute.kind, value);
        check(&mut reader, &attribute.name, outcome)?;
    }
    let mut entries = &[][..];
    let outcome = reader.user_data().map(|user_data| entries = user_data.entries);
    check(&mut reader, USER_DATA_FIELD, outcome)?;
    if !reader.cursor.rest.is_empty() {
        return Err(RowError::new(format!("bytes follow the feature: {ADVICE}")));
    }
    Ok((values, entries))
}

const ADVICE: &str = "the message is damaged, or was written when the type had other attributes";
