//! GeoMesa's catalog: a compacted topic whose keys are `type~item`. Our receipts are further items, which it ignores.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use geoingest_avro::{Collections, message_schema};
use geoingest_core::text::quoted;
use geoingest_core::{FeatureType, date};
use geoingest_store::{Receipt, StoreError, lock};

use crate::Cluster;
use crate::options::is_topic_name;
use crate::reader::Reader;
use crate::sender::Senders;

const SPEC_ITEM: &str = "attributes";
const RECEIPT_ITEM: &str = "geoingest-receipt";
const ESCAPED_TILDE: &str = "%U+007E";

const TOPIC_KEY: &str = "geomesa.kafka.topic";
const PARTITIONING_KEY: &str = "geomesa.kafka.partitioning";
const JAVA_PARTITIONING: &str = "default";
const TOPIC_CONFIG_KEY: &str = "kafka.topic.config";

/// A key and its value. No value deletes the key.
pub(crate) type Entry = (String, Option<String>);

/// A type as the catalog has it.
#[derive(Clone, PartialEq)]
pub(crate) struct Listing {
    /// Without the user data that says where it is kept, which would lead a copy in another catalog to the same topic.
    pub feature_type: Arc<FeatureType>,
    pub topic: String,
    /// Older types are partitioned by a hash of GeoMesa's own.
    pub has_java_partitioning: bool,
}

impl Listing {
    /// The settings for the topic, which the user data gives as Java properties.
    pub fn topic_config(&self) -> Vec<(&str, &str)> {
        let lines = self.feature_type.user_data().get(TOPIC_CONFIG_KEY).into_iter().flat_map(|text| text.lines());
        let settings = lines.filter(|line| !line.trim_start().starts_with(['#', '!']));
        settings.filter_map(|line| line.split_once(['=', ':'])).map(|(key, value)| (key.trim(), value.trim())).collect()
    }

    pub fn keeps_its_place_as(&self, target: &FeatureType) -> bool {
        [TOPIC_KEY, PARTITIONING_KEY]
            .iter()
            .all(|key| self.feature_type.user_data().get(*key) == target.user_data().get(*key))
    }

    /// The entries that list it. The spec is last, because it alone makes the type exist.
    pub fn entries(&self, is_new: bool) -> Result<Vec<Entry>, geoingest_core::SinkError> {
        let own = &self.feature_type;
        let mut user_data = own.user_data().clone();
        user_data.insert(TOPIC_KEY.into(), self.topic.clone());
        if self.has_java_partitioning {
            user_data.insert(PARTITIONING_KEY.into(), JAVA_PARTITIONING.into());
        }
        let items = [
            ("stats-date", is_new.then(|| date::iso(date::now()))),
            ("avro-schema", Some(message_schema(own, Collections::Opaque)?)),
            ("avro-schema-native", Some(message_schema(own, Collections::Native)?)),
            (SPEC_ITEM, Some(FeatureType::new(own.name(), own.attributes().to_vec(), user_data)?.spec())),
        ];
        let items = items.into_iter().filter(|(_, value)| value.is_some());
        Ok(items.map(|(item, value)| (key(own.name(), item), value)).collect())
    }
}

fn key(type_name: &str, item: &str) -> String {
    format!("{}~{item}", type_name.replace('~', ESCAPED_TILDE))
}

/// The receipts for one file name have keys that start alike.
fn receipt_prefix(type_name: &str, file_name: Option<&str>) -> String {
    let hash = file_name.map(|name| format!("{:032x}", murmur3::murmur3_x64_128_of_slice(name.as_bytes(), 0)));
    key(type_name, &format!("{RECEIPT_ITEM}-{}", hash.unwrap_or_default()))
}

/// An offset always has the same key, and so takes the place of the one before it.
pub(crate) fn receipt_entry(type_name: &str, receipt: &Receipt) -> serde_json::Result<Entry> {
    let mut key = receipt_prefix(type_name, Some(&receipt.file_name));
    if receipt.next_offset.is_none() {
        key = format!("{key}-{}", uuid::Uuid::new_v4());
    }
    Ok((key, Some(serde_json::to_string(receipt)?)))
}

pub(crate) struct Catalog(Mutex<Contents>);

pub(crate) struct Contents {
    cluster: Arc<Cluster>,
    topic: String,
    /// It is kept, so that each look reads only what is new.
    reader: Option<Reader>,
    /// Each value with its offset.
    entries: BTreeMap<String, (i64, String)>,
}

impl Catalog {
    pub fn new(cluster: Arc<Cluster>, topic: String) -> Self {
        Self(Mutex::new(Contents { cluster, topic, reader: None, entries: BTreeMap::new() }))
    }

    /// With all that was written before this call.
    pub fn current(&self) -> Result<MutexGuard<'_, Contents>, StoreError> {
        let mut contents = self.last_seen();
        let Contents { cluster, topic, reader, entries } = &mut *contents;
        if reader.is_none() {
            entries.clear();
            *reader = Reader::open(cluster, topic)?;
        }
        let Some(mut open) = reader.take() else { return Ok(contents) };
        open.catch_up(|message| {
            let key = String::from_utf8_lossy(message.key.unwrap_or_default()).into_owned();
            match message.value {
                Some(value) => entries.insert(key, (message.offset, String::from_utf8_lossy(value).into())),
                None => entries.remove(&key),
            };
            Ok(())
        })?;
        *reader = Some(open);
        Ok(contents)
    }

    /// Asks the brokers nothing.
    pub fn last_seen(&self) -> MutexGuard<'_, Contents> {
        lock(&self.0)
    }

    pub fn write(&self, senders: &Senders, entries: &[Entry]) -> Result<(), StoreError> {
        if entries.is_empty() {
            return Ok(());
        }
        let (cluster, topic) = {
            let contents = self.last_seen();
            (Arc::clone(&contents.cluster), contents.topic.clone())
        };
        cluster.create_topic(&topic, 1, &[("cleanup.policy", "compact")])?;
        senders.send_entries(&topic, entries)
    }
}

impl Contents {
    pub fn type_names(&self) -> Vec<String> {
        let names = self.entries.keys().filter_map(|key| key.split_once('~')).filter(|(_, item)| *item == SPEC_ITEM);
        let mut names: Vec<_> = names.map(|(name, _)| name.replace(ESCAPED_TILDE, "~")).collect();
        names.sort();
        names
    }

    pub fn listing(&self, type_name: &str) -> Result<Option<Listing>, StoreError> {
        let Some((_, spec)) = self.entries.get(&key(type_name, SPEC_ITEM)) else { return Ok(None) };
        let feature_type = FeatureType::from_spec(type_name, spec);
        let feature_type = feature_type.map_err(|error| self.cluster.failed(format_args!("{type_name}: {error}")))?;
        self.listed(&feature_type, false).map(Some)
    }

    /// How a type that the catalog lacks would be listed.
    pub fn new_listing(&self, feature_type: &FeatureType) -> Result<Listing, StoreError> {
        let (listing, name) = (self.listed(feature_type, true)?, quoted(feature_type.name()));
        let advice = format!("choose another --feature-name, or name a topic in its user data as {TOPIC_KEY}");
        if !is_topic_name(&listing.topic) {
            return Err(self.cluster.failed(format_args!(
                "the type {name} would be kept in {}, but a topic's name is up to 249 ASCII letters, digits, '.', '_' \
                 and '-': {advice}",
                quoted(&listing.topic)
            )));
        }
        let has_topic = |other: &String| matches!(self.listing(other), Ok(Some(own)) if own.topic == listing.topic);
        if listing.topic == self.topic || self.type_names().iter().any(has_topic) {
            let topic = &listing.topic;
            return Err(self.cluster.failed(format_args!("the type {name} would share the topic {topic}: {advice}")));
        }
        Ok(listing)
    }

    fn listed(&self, feature_type: &FeatureType, is_new: bool) -> Result<Listing, StoreError> {
        let mut user_data = feature_type.user_data().clone();
        let usual_topic = || format!("{}-{}", self.topic, feature_type.name()).replace('/', "-");
        let topic = user_data.get(TOPIC_KEY).cloned().unwrap_or_else(usual_topic);
        let has_java_partitioning = user_data.get(PARTITIONING_KEY).map_or(is_new, |own| own == JAVA_PARTITIONING);
        user_data.retain(|key, value| match key.as_str() {
            TOPIC_KEY => *value != usual_topic(),
            PARTITIONING_KEY => !has_java_partitioning,
            _ => true,
        });
        let feature_type = FeatureType::new(feature_type.name(), feature_type.attributes().to_vec(), user_data);
        let feature_type = Arc::new(feature_type.map_err(|error| self.cluster.failed(error))?);
        Ok(Listing { feature_type, topic, has_java_partitioning })
    }

    fn starting_with(&self, prefix: String) -> impl Iterator<Item = (&String, &(i64, String))> {
        self.entries.range(prefix.clone()..).take_while(move |(key, _)| key.starts_with(&prefix))
    }

    /// Oldest first: all of a type's, or those for one file name.
    pub fn receipts(&self, type_name: &str, file_name: Option<&str>) -> Result<Vec<Receipt>, StoreError> {
        let mut found: Vec<_> = self.starting_with(receipt_prefix(type_name, file_name)).map(|(_, own)| own).collect();
        found.sort_unstable_by_key(|(offset, _)| *offset);
        let damaged = |error| self.cluster.failed(format_args!("a receipt of {type_name} is damaged: {error}"));
        found.into_iter().map(|(_, json)| serde_json::from_str(json).map_err(damaged)).collect()
    }

    /// The spec is last, so that no receipt outlives it.
    pub fn removal_of(&self, type_name: &str) -> Vec<Entry> {
        let mut keys: Vec<_> = self.starting_with(key(type_name, "")).map(|(key, _)| (key.clone(), None)).collect();
        keys.sort_by_key(|(own, _)| *own == key(type_name, SPEC_ITEM));
        keys
    }
}
