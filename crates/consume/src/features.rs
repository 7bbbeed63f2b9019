//! Decoding a GeoMesa topic's changes into batches.

use std::fmt::Write;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use geoingest_core::text::{java_text, write_java_text};
use geoingest_core::user_data::VISIBILITY;
use geoingest_core::{
    Attribute, AttributeType, BatchBuilder, Decoded, FeatureType, Origins, Place, ScalarType, Scratch, Unspelled,
    Value, json,
};
use geoingest_ingest::IngestError;
use geoingest_store::{DataStore, StoreError};
use geoingest_store_kafka::{Feature, KafkaStore, Meaning, Messages};

use crate::content::Deletes;

#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent choices")]
pub struct FeatureOptions {
    /// Carry out deletes and clears. Otherwise they are passed over.
    pub mirrors: bool,
    /// Give each change an id of its own.
    pub replace_ids: bool,
    /// Add the attribute `user-data`.
    pub user_data_column: bool,
    /// Add the attribute `visibilities`.
    pub label_column: bool,
    /// What goes into those attributes is kept nowhere else, because the target could not hold it.
    pub columns_only: bool,
    /// The features are still to be chosen by their labels, and so keep them in any case.
    pub needs_labels: bool,
}

impl FeatureOptions {
    fn moves_labels(self) -> bool {
        self.label_column && self.columns_only && !self.needs_labels
    }
}

pub struct Features {
    store: KafkaStore,
    source_type: Arc<FeatureType>,
    pub(crate) result_type: Arc<FeatureType>,
    pub(crate) options: FeatureOptions,
}

impl Features {
    pub fn of(store: &KafkaStore, type_name: &str, options: FeatureOptions) -> Result<Self, IngestError> {
        let source_type = store.stored_type(type_name)?;
        let (mut attributes, mut user_data) = (source_type.attributes().to_vec(), source_type.user_data().clone());
        let added = [("user-data", options.user_data_column), ("visibilities", options.label_column)];
        let added = added.into_iter().filter(|(_, is_wanted)| *is_wanted);
        attributes.extend(added.map(|(name, _)| Attribute::new(name, AttributeType::Scalar(ScalarType::String))));
        // A copy is not kept in this topic, and a label that has moved to a column is not missing.
        let has_moved_labels = options.moves_labels();
        user_data.retain(|key, _| {
            !(key.starts_with("geomesa.kafka.") || (has_moved_labels && key == "geomesa.vis.required"))
        });
        let result_type = Arc::new(FeatureType::new(type_name, attributes, user_data)?);
        Ok(Self { store: store.clone(), source_type, result_type, options })
    }

    pub(crate) fn check_type(&self) -> Result<(), StoreError> {
        let name = self.source_type.name();
        if self.store.stored_type(name)?.attributes() == self.source_type.attributes() {
            return Ok(());
        }
        Err(self
            .store
            .cluster()
            .failed(format_args!("the attributes of {name} have changed: start again to read it as it is now")))
    }

    pub(crate) fn decode(&self, block: &Arc<Messages>, deletes: &Deletes) -> Decoded {
        let (mut batch, mut scratch) =
            (BatchBuilder::new(Arc::clone(&self.result_type), block.len()), Scratch::default());
        let (places, unspelled) = (Vec::with_capacity(block.len()), Arc::new(Source(Arc::clone(block))));
        let (mut origins, mut rejects) =
            (Origins { places, unspelled: Some(unspelled), ..Origins::default() }, Vec::new());
        let mut id = String::new();
        for (start, message) in block.each() {
            scratch.reset();
            let place = Place { line: message.offset.unsigned_abs(), span: start..start };
            let change = match message.meaning(&scratch) {
                Ok(Meaning::Change(change)) if !deletes.undo(change.id, message.offset) => Ok(change),
                Ok(_) => continue,
                Err(error) => Err(error),
            };
            match change.and_then(|change| Ok((change.id, change.feature(&self.source_type, &scratch)?))) {
                Ok((own_id, feature)) => {
                    let id =
                        if self.options.replace_ids { replaced_id(own_id, feature.values, &mut id) } else { own_id };
                    let Feature { values, user_data } = self.with_columns(feature, &scratch);
                    batch.push(Some(id), values, user_data);
                    origins.places.push(place);
                }
                Err(error) => rejects.push(origins.reject(&place, error)),
            }
        }
        Decoded { batch: batch.finish(), origins, rejects, truncated_times: 0, random_ids: 0 }
    }

    #[inline]
    fn with_columns<'a>(&self, feature: Feature<'a>, scratch: &'a Scratch) -> Feature<'a> {
        let FeatureOptions { user_data_column, label_column, columns_only, .. } = self.options;
        if !user_data_column && !label_column {
            return feature;
        }
        let Feature { values, user_data } = feature;
        let label = user_data.iter().find(|(key, value)| *key == VISIBILITY && !value.is_null());
        let label =
            label_column.then(|| label.map_or(Value::Null, |(_, label)| Value::String(java_text(*label, scratch))));
        let object = user_data_column.then(|| {
            let entries =
                scratch.arena.alloc_slice_fill_iter(user_data.iter().map(|(key, value)| (Value::String(key), *value)));
            let mut object = Vec::new();
            json::write_value(Value::Map(entries), &mut object);
            Value::String(scratch.arena.alloc_str(&String::from_utf8_lossy(&object)))
        });
        let has_moved =
            |key: &str| if key == VISIBILITY { self.options.moves_labels() } else { columns_only && user_data_column };
        let kept = user_data.iter().copied().filter(|(key, _)| !has_moved(key));
        let all = values.iter().copied().chain(object).chain(label);
        Feature { values: gathered(all, scratch), user_data: gathered(kept, scratch) }
    }
}

fn gathered<T>(items: impl Iterator<Item = T>, scratch: &Scratch) -> &[T] {
    let Ok(all) = scratch.collect(items.map(Ok::<_, std::convert::Infallible>));
    all
}

/// The id that GeoMesa's `NiFi` processor gives a change: a hash of its own id and its values as Java prints them.
fn replaced_id<'t>(id: &str, values: &[Value<'_>], text: &'t mut String) -> &'t str {
    const SEED: u32 = 104_729;
    text.clear();
    text.push_str(id);
    // Writing to memory cannot fail.
    for value in values {
        text.push(':');
        let _ = write_java_text(*value, text);
    }
    let hash = murmur3::murmur3_x64_128_of_slice(text.as_bytes(), SEED);
    text.clear();
    let _ = write!(text, "{:032x}", hash.rotate_left(64));
    text
}

/// Spells out a rejected message whole.
struct Source(Arc<Messages>);

impl Unspelled for Source {
    fn record(&self, place: usize) -> String {
        let message = self.0.at(place).unwrap_or_default();
        let [key, value] = [message.key, message.value].map(|part| part.map(|bytes| BASE64_STANDARD.encode(bytes)));
        serde_json::json!({"partition": message.partition, "offset": message.offset, "key": key, "value": value})
            .to_string()
    }

    fn size(&self) -> usize {
        self.0.size()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replaced_id_is_the_one_that_geomesa_makes() {
        let values = [Value::String("Ada"), Value::Null];
        assert_eq!(replaced_id("a1", &values, &mut String::new()), "8efd7f36a43247a03eda1a8d702de336");
    }
}
