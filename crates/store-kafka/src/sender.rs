//! Producing messages, and waiting until every replica has them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use geoingest_store::{StoreError, lock};
use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::message::{DeliveryResult, Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer, ProducerContext};

use crate::cluster::code_of;
use crate::messages::{AVRO_VERSION, VERSION_HEADER};
use crate::watch::Watch;
use crate::{Cluster, Message};

/// librdkafka's setting that limits a batch of messages, and the least that it may be.
const SIZE_LIMIT: &str = "message.max.bytes";
const LEAST_SIZE_LIMIT: usize = 1000;
/// A little under the brokers' default.
const USUAL_SIZE_LIMIT: usize = 1_000_000;
const PAUSE: Duration = Duration::from_millis(1);

/// Keeps a producer for each topic between commits, since connecting takes longer than a small one.
pub(crate) struct Senders {
    cluster: Arc<Cluster>,
    idle: Mutex<HashMap<String, Sender>>,
    size_limits: Mutex<HashMap<String, usize>>,
}

impl Senders {
    pub fn new(cluster: Arc<Cluster>) -> Self {
        Self { cluster, idle: Mutex::default(), size_limits: Mutex::default() }
    }

    /// The most bytes in a batch of messages. `planned` is the limit that the topic will get, if it has to be made.
    pub fn size_limit(&self, topic: &str, planned: Option<usize>) -> Result<usize, StoreError> {
        if let Some(known) = lock(&self.size_limits).get(topic) {
            return Ok(*known);
        }
        let exists = self.cluster.partitions(topic)?.is_some();
        let of_topic = if exists { self.cluster.size_limit_of(topic)? } else { planned };
        let given = self.cluster.options.client.get(SIZE_LIMIT).and_then(|limit| limit.parse().ok());
        let limit = of_topic.into_iter().chain(given).min().unwrap_or(USUAL_SIZE_LIMIT);
        let limit = limit.clamp(LEAST_SIZE_LIMIT, geoingest_core::limits::RECORD_BYTES);
        if exists {
            lock(&self.size_limits).insert(topic.into(), limit);
        }
        Ok(limit)
    }

    pub fn forget(&self, topic: &str) {
        lock(&self.idle).remove(topic);
        lock(&self.size_limits).remove(topic);
    }

    /// Succeeds once all that `work` sends is acknowledged. A producer that has failed is not used again.
    pub fn send_to(
        &self,
        topic: &str,
        partitions: i32,
        size_limit: usize,
        work: impl FnOnce(&Sender) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let idle = lock(&self.idle).remove(topic);
        // A producer would refuse a partition that was added since it last asked.
        let idle = idle.filter(|sender| sender.size_limit == size_limit && sender.partitions == partitions);
        let sender = idle.map_or_else(|| Sender::new(&self.cluster, topic, partitions, size_limit), Ok)?;
        work(&sender).and_then(|()| sender.flush()).inspect_err(|_| self.forget(topic))?;
        lock(&self.idle).insert(topic.into(), sender);
        Ok(())
    }

    /// For the catalog, whose entries are text and have no header.
    pub fn send_entries(&self, topic: &str, entries: &[(String, Option<String>)]) -> Result<(), StoreError> {
        self.send_to(topic, 1, USUAL_SIZE_LIMIT, |sender| {
            entries.iter().try_for_each(|(key, value)| {
                let record = BaseRecord::to(topic).key(key.as_bytes()).partition(0);
                sender.enqueue(BaseRecord { payload: value.as_ref().map(String::as_bytes), ..record })
            })
        })
    }
}

pub(crate) struct Sender {
    cluster: Arc<Cluster>,
    producer: BaseProducer<Deliveries>,
    topic: String,
    partitions: i32,
    size_limit: usize,
}

struct Deliveries {
    watch: Watch,
    first_failure: Mutex<Option<KafkaError>>,
}

impl ClientContext for Deliveries {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        self.watch.log(level, facility, line);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.watch.error(error, reason);
    }
}

impl ProducerContext for Deliveries {
    type DeliveryOpaque = ();

    fn delivery(&self, outcome: &DeliveryResult<'_>, (): ()) {
        if let Err((error, _)) = outcome {
            lock(&self.first_failure).get_or_insert_with(|| error.clone());
        }
    }
}

impl Sender {
    fn new(cluster: &Arc<Cluster>, topic: &str, partitions: i32, size_limit: usize) -> Result<Self, StoreError> {
        let context = Deliveries { watch: cluster.watch.clone(), first_failure: Mutex::default() };
        let producer =
            cluster.options.client.clone().set(SIZE_LIMIT, size_limit.to_string()).create_with_context(context);
        let producer = producer.map_err(|error| cluster.error(format_args!("write to the topic {topic}"), &error))?;
        Ok(Self { cluster: Arc::clone(cluster), producer, topic: topic.into(), partitions, size_limit })
    }

    #[inline]
    pub fn send(&self, message: &Message<'_>) -> Result<(), StoreError> {
        let headers =
            OwnedHeaders::new_with_capacity(1).insert(Header { key: VERSION_HEADER, value: Some(AVRO_VERSION) });
        let Message { key, value: payload, partition, .. } = *message;
        self.enqueue(BaseRecord { key, payload, ..BaseRecord::to(&self.topic).partition(partition).headers(headers) })
    }

    #[inline]
    fn enqueue(&self, mut record: BaseRecord<'_, [u8], [u8]>) -> Result<(), StoreError> {
        loop {
            match self.producer.send(record) {
                Ok(()) => return Ok(()),
                Err((KafkaError::MessageProduction(Code::QueueFull), unsent)) => record = unsent,
                Err((error, _)) => return self.checked(Err(error)),
            }
            self.producer.poll(PAUSE);
            self.checked(Ok(()))?;
        }
    }

    /// Each message times out by itself, so this ends.
    pub fn flush(&self) -> Result<(), StoreError> {
        while self.producer.flush(PAUSE).is_err() {
            self.checked(Ok(()))?;
        }
        self.checked(Ok(()))
    }

    fn checked(&self, outcome: KafkaResult<()>) -> Result<(), StoreError> {
        let Some(error) = lock(&self.producer.context().first_failure).take().or(outcome.err()) else { return Ok(()) };
        let topic = &self.topic;
        if code_of(&error) == Some(Code::MessageSizeTooLarge) {
            return Err(self.cluster.failed(format_args!(
                "the topic {topic} takes less than {} bytes at a time, and may hold a part of this commit: give its \
                 limit as the option {SIZE_LIMIT}, and larger records will be rejected",
                self.size_limit
            )));
        }
        Err(self.cluster.error(format_args!("finish writing to the topic {topic}, which may hold a part"), &error))
    }
}
