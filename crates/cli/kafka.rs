//! Opening a Kafka store.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use geoingest_store::DataStore;
use geoingest_store_kafka::KafkaStore;

use crate::arguments::{Layout, StoreChoice};

pub fn open(choice: &StoreChoice, log: fn(&str)) -> Result<KafkaStore> {
    let url = choice.store.to_string_lossy();
    ensure!(url.starts_with("kafka://"), "name the catalog to read, as in --store kafka://broker:9092/geomesa-catalog");
    // The variable holds the credentials, which one more option must not switch off.
    let standing = std::env::var_os("GEOINGEST_KAFKA_OPTIONS").unwrap_or_default();
    let standing = standing.to_str().context("GEOINGEST_KAFKA_OPTIONS is not UTF-8")?;
    let lines = standing.lines().filter(|line| !line.trim().is_empty());
    let lines = lines.chain(choice.kafka_options.iter().map(String::as_str));
    // What was written is not shown, because it may be a password.
    let options = lines.map(|line| line.split_once('=').map(|(key, value)| (key.trim().into(), value.into())));
    let options: Vec<_> = options.collect::<Option<_>>().context("write each --kafka-option as KEY=VALUE")?;
    Ok(KafkaStore::open(&url, &options, Arc::new(log))?)
}

pub fn open_store(choice: &StoreChoice, layout: &Layout, log: fn(&str)) -> Result<Arc<dyn DataStore>> {
    ensure!(
        layout.partition_scheme.is_none() && layout.target_file_size.is_none(),
        "Kafka has no partition scheme or data files: for partitions, add --kafka-option kafka.topic.partitions=N"
    );
    Ok(Arc::new(open(choice, log)?))
}
