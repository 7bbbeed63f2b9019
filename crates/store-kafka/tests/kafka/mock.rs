//! A mock cluster, and a client that knows nothing of the store.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use geoingest_store::StoreError;
use geoingest_store_kafka::KafkaStore;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::{Header, OwnedHeaders, OwnedMessage};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

const PATIENCE: Duration = Duration::from_secs(30);

pub struct Mock {
    producer: BaseProducer,
    pub log: Arc<Mutex<Vec<String>>>,
}

#[derive(Default)]
pub struct Raw<'a> {
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub version: Option<u8>,
    pub partition: i32,
    pub time: Option<i64>,
}

impl Mock {
    pub fn new() -> Self {
        let mut config = ClientConfig::new();
        config.set("test.mock.num.brokers", "1").set("partitioner", "murmur2").set("enable.idempotence", "true");
        Self { producer: config.create().unwrap(), log: Arc::default() }
    }

    /// With the catalog `geo`, which lists `ships` as GeoMesa would.
    pub fn with_ships(spec: &str, partitions: i32) -> Self {
        let mock = Self::new();
        mock.cluster().create_topic("geo", 1, 1).unwrap();
        mock.cluster().create_topic("geo-ships", partitions, 1).unwrap();
        let spec = format!("{spec};geomesa.kafka.partitioning='default',geomesa.kafka.topic='geo-ships'");
        mock.send("geo", &Raw { key: Some(b"ships~attributes"), value: Some(spec.as_bytes()), ..Raw::default() });
        mock
    }

    pub fn cluster(&self) -> MockCluster<'_, DefaultProducerContext> {
        self.producer.client().mock_cluster().unwrap()
    }

    pub fn open(&self, catalog: &str, options: &[(&str, &str)]) -> Result<KafkaStore, StoreError> {
        let options: Vec<_> = options.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect();
        let (url, log) = (format!("kafka://{}/{catalog}", self.cluster().bootstrap_servers()), Arc::clone(&self.log));
        KafkaStore::open(&url, &options, Arc::new(move |line| log.lock().unwrap().push(line.into())))
    }

    pub fn store(&self) -> KafkaStore {
        self.open("geo", &[]).unwrap()
    }

    pub fn send(&self, topic: &str, raw: &Raw<'_>) {
        let headers = raw.version.map(|own| OwnedHeaders::new().insert(Header { key: "v", value: Some(&[own]) }));
        let Raw { key, value: payload, time: timestamp, partition, .. } = *raw;
        let record = BaseRecord { key, payload, timestamp, headers, ..BaseRecord::to(topic).partition(partition) };
        self.producer.send(record).map_err(|(error, _)| error).unwrap();
        while self.producer.flush(Duration::from_millis(1)).is_err() {}
    }

    /// Each to the partition that Java's client would choose.
    pub fn send_keys(&self, topic: &str, keys: &[String]) {
        for key in keys {
            self.producer.send(BaseRecord::<_, ()>::to(topic).key(key)).map_err(|(error, _)| error).unwrap();
        }
        while self.producer.flush(Duration::from_millis(1)).is_err() {}
    }

    pub fn messages(&self, topic: &str, partition: i32) -> Vec<OwnedMessage> {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", self.cluster().bootstrap_servers()).set("group.id", "test");
        let consumer: BaseConsumer =
            config.set("enable.partition.eof", "true").set("fetch.wait.max.ms", "1").create().unwrap();
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(topic, partition, Offset::Offset(0)).unwrap();
        consumer.assign(&list).unwrap();
        let next = || match consumer.poll(PATIENCE).unwrap() {
            Err(KafkaError::PartitionEOF(_)) => None,
            message => Some(message.unwrap().detach()),
        };
        std::iter::from_fn(next).collect()
    }
}
