//! Reading every partition of a topic up to its end, outside any group.

use std::sync::Arc;
use std::time::{Duration, Instant};

use geoingest_store::StoreError;
use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{Offset, TopicPartitionList};

use crate::cluster::{Closing, code_of, may_pass};
use crate::watch::Watch;
use crate::{Cluster, Message};

/// What has arrived from beyond the end is taken too, but a busy topic must not keep the reading going.
const MOST_BEYOND_THE_END: usize = 100_000;

pub(crate) struct Reader {
    cluster: Arc<Cluster>,
    consumer: Closing<Watch>,
    topic: String,
    /// For each partition, the offset after the last message that was read.
    next: Vec<i64>,
    /// Where each ended before reading began.
    first_ends: Vec<i64>,
}

impl Reader {
    /// `None` if there is no such topic.
    pub fn open(cluster: &Arc<Cluster>, topic: &str) -> Result<Option<Self>, StoreError> {
        let Some(partitions) = cluster.partitions(topic)? else { return Ok(None) };
        let held = (0..partitions).map(|partition| cluster.offsets(topic, partition).map(|own| (own.start, own.end)));
        let (next, first_ends): (Vec<_>, Vec<_>) = held.collect::<Result<_, StoreError>>()?;
        let start = || {
            // What expires while it is being read is no longer part of the topic.
            let mut config = cluster.options.client.clone();
            let consumer =
                Closing::new(config.set("auto.offset.reset", "earliest").create_with_context(cluster.watch.clone())?);
            let mut all = TopicPartitionList::new();
            for (partition, offset) in (0..).zip(&next) {
                all.add_partition_offset(topic, partition, Offset::Offset(*offset))?;
            }
            consumer.assign(&all).map(|()| consumer)
        };
        let consumer = start().map_err(|error| cluster.error(format_args!("read the topic {topic}"), &error))?;
        Ok(Some(Self { cluster: Arc::clone(cluster), consumer, topic: topic.into(), next, first_ends }))
    }

    /// Shows at least the messages that were written before this call, and have not been shown.
    pub fn catch_up(
        &mut self,
        mut visit: impl FnMut(&Message<'_>) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let ends = (0..).zip(&self.next).map(|(partition, _)| Ok(self.cluster.offsets(&self.topic, partition)?.end));
        let ends: Vec<_> = ends.collect::<Result<_, StoreError>>()?;
        let mut unfinished = self.next.iter().zip(&ends).filter(|(next, end)| next < end).count();
        let (mut beyond, mut silent_since, mut is_drained) = (0, None, false);
        while unfinished > 0 || !(is_drained || beyond > MOST_BEYOND_THE_END) {
            let wait = Duration::from_millis(if unfinished > 0 { 100 } else { 0 });
            let polled = self.consumer.poll(wait);
            is_drained = polled.is_none();
            let (partition, next) = match polled {
                Some(Ok(message)) => {
                    let message = Message::of(&message);
                    visit(&message)?;
                    (message.partition, message.offset + 1)
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => (partition, self.position(partition)),
                Some(Err(error)) if !is_harmless(&error) => return Err(self.error(&error)),
                _ if silent_since.get_or_insert_with(Instant::now).elapsed() > self.cluster.options.patience => {
                    return Err(self.error(&KafkaError::MessageConsumption(Code::OperationTimedOut)));
                }
                _ => continue,
            };
            let index = partition.unsigned_abs() as usize;
            beyond += usize::from(unfinished == 0);
            unfinished -= usize::from(self.next[index] < ends[index] && next >= ends[index]);
            (self.next[index], silent_since) = (next.max(self.next[index]), None);
        }
        Ok(())
    }

    /// How far a partition that has no more for now has been read. Its last offsets may be the markers of transactions,
    /// which the consumer counts, or may have expired or been compacted away.
    fn position(&self, partition: i32) -> i64 {
        let positions = self.consumer.position().unwrap_or_default();
        let passed = positions.find_partition(&self.topic, partition).and_then(|own| own.offset().to_raw());
        passed.unwrap_or_default().max(self.first_ends[partition.unsigned_abs() as usize])
    }

    fn error(&self, error: &KafkaError) -> StoreError {
        self.cluster.error(format_args!("read the topic {}", self.topic), error)
    }
}

/// The reader needs no rights to the group that it has to name.
fn is_harmless(error: &KafkaError) -> bool {
    may_pass(error) || code_of(error) == Some(Code::GroupAuthorizationFailed)
}
