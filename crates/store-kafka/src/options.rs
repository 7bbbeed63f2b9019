//! What the user says of a cluster: its address, GeoMesa's settings for new topics, and librdkafka's for the clients.

use std::time::Duration;

use geoingest_avro::Collections;
use geoingest_store::StoreError;
use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;

/// Asks for the broker's own default, in place of a count of partitions or replicas.
const BROKER_DEFAULT: i32 = -1;

/// Nothing is lost or doubled only so long as these stand.
const FIXED: [(&str, &str); 7] = [
    ("acks", "all"),
    ("enable.idempotence", "true"),
    ("delivery.report.only.error", "true"),
    ("enable.auto.commit", "false"),
    ("enable.partition.eof", "true"),
    ("auto.offset.reset", "error"),
    ("group.protocol", "classic"),
];
/// Other names of those, and what the address, the type or the way of reading settles.
const RESERVED: [&str; 7] = [
    "request.required.acks",
    "auto.commit.enable",
    "bootstrap.servers",
    "metadata.broker.list",
    "partition.assignment.strategy",
    "partitioner",
    "transactional.id",
];

const DEFAULTS: [(&str, &str); 10] = [
    ("client.id", "geoingest"),
    // A consumer needs a group even if it never joins it.
    ("group.id", "geoingest"),
    ("allow.auto.create.topics", "false"),
    // As Java's client does. Brokers do not check what they read from their disks.
    ("check.crcs", "true"),
    ("enable.auto.offset.store", "false"),
    ("enable.metrics.push", "false"),
    // librdkafka would pause for a second each time that its queue is full.
    ("fetch.queue.backoff.ms", "10"),
    ("fetch.wait.max.ms", "100"),
    // A short queue is still in the processor's cache when it is sent, which saves a third of the work.
    ("queue.buffering.max.messages", "10000"),
    ("linger.ms", "2"),
];

pub(crate) struct Options {
    pub client: ClientConfig,
    pub partitions: i32,
    pub replication: i32,
    pub collections: Collections,
    /// How long the brokers may be away before a request fails.
    pub patience: Duration,
}

impl Options {
    pub fn parse(brokers: &str, given: &[(String, String)]) -> Result<Self, String> {
        let mut options = Self {
            client: ClientConfig::new(),
            partitions: BROKER_DEFAULT,
            replication: BROKER_DEFAULT,
            collections: Collections::Opaque,
            patience: Duration::from_secs(30),
        };
        for (key, value) in DEFAULTS.into_iter().chain(FIXED).chain([("bootstrap.servers", brokers)]) {
            options.client.set(key, value);
        }
        options.client.set_log_level(RDKafkaLogLevel::Debug);
        for (key, value) in given {
            options.set(key, value)?;
        }
        if ["message.timeout.ms", "delivery.timeout.ms"].iter().all(|key| options.client.get(key).is_none()) {
            options.client.set("message.timeout.ms", options.patience.as_millis().to_string());
        }
        Ok(options)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        // With a colon or a space in place of "=", the key would hold the value, and an error would show it.
        if !key.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c)) {
            return Err("an option's key is more than letters, digits, '.' and '_': write each as KEY=VALUE".into());
        }
        let count = || {
            let count = value.parse::<i32>().ok().filter(|count| *count > 0);
            count.ok_or_else(|| format!("the option {key} takes a whole number above zero"))
        };
        match (key, value) {
            ("kafka.topic.partitions", _) => self.partitions = count()?,
            ("kafka.topic.replication", _) => self.replication = count()?,
            ("default.api.timeout.ms", _) => self.patience = Duration::from_millis(count()?.unsigned_abs().into()),
            ("queue.buffering.max.ms", _) => self.set("linger.ms", value)?,
            ("kafka.serialization.type", "avro") => self.collections = Collections::Opaque,
            ("kafka.serialization.type", "avro-native") => self.collections = Collections::Native,
            ("kafka.serialization.type", _) => {
                return Err(format!("the option {key} is avro or avro-native: Kryo is read, but not written"));
            }
            _ => {
                // librdkafka takes the settings of topics with or without this prefix.
                let name = key.strip_prefix("topic.").unwrap_or(key);
                if RESERVED.contains(&name) || FIXED.iter().any(|fixed| fixed.0 == name && fixed.1 != value) {
                    return Err(format!("the option {key} cannot be changed, because delivery depends on it"));
                }
                self.client.set(key, value);
            }
        }
        Ok(())
    }
}

/// The brokers, and the catalog's topic.
pub(crate) fn split_url(url: &str) -> Result<(&str, String), StoreError> {
    let rest = url.strip_prefix("kafka://").unwrap_or_default();
    let (brokers, path) = rest.split_once('/').unwrap_or((rest, ""));
    let catalog = path.trim_matches(['/', ' ']).replace('/', "-");
    let catalog = if catalog.is_empty() { "geomesa-catalog".into() } else { catalog };
    check_brokers(brokers)?;
    if !is_topic_name(&catalog) {
        return Err(bad_address());
    }
    Ok((brokers, catalog))
}

pub(crate) fn check_brokers(brokers: &str) -> Result<(), StoreError> {
    let is_address = |own: &str| !own.is_empty() && own.chars().all(|c| c.is_alphanumeric() || ".-_:[]".contains(c));
    if brokers.split(',').all(is_address) { Ok(()) } else { Err(bad_address()) }
}

/// What was written is not shown, because it may hold a password.
fn bad_address() -> StoreError {
    let reason = "write the address as kafka://host:9092/catalog, with commas between brokers; \
                  credentials and other settings go in --kafka-option";
    StoreError::Failed { store: "Kafka".into(), reason: reason.into() }
}

pub(crate) fn is_topic_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    (1..250).contains(&name.len()) && name.chars().all(is_allowed) && name != "." && name != ".."
}
