//! One consumer of a group. The group says which partitions it reads, and its caller says from where.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use geoingest_store::{StoreError, lock};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientContext, Offset, TopicPartitionList};

use crate::cluster::{Closing, code_of, may_pass};
use crate::watch::Watch;
use crate::{Cluster, Message};

pub struct Member {
    cluster: Arc<Cluster>,
    consumer: Closing<Rebalances>,
    topic: String,
}

/// Why a poll came back.
#[derive(Debug, PartialEq, Eq)]
pub enum Polled {
    /// Nothing more has arrived.
    Drained,
    /// The caller had enough.
    Stopped,
    /// These are now its partitions, of which it reads none before [`Member::read_from`].
    Assigned(Vec<i32>),
    /// The partition has no more messages for now, though its last offsets may be no messages.
    AtEnd(i32),
    /// Some partition does not hold the offset that was asked for.
    OutOfRange,
}

struct Rebalances {
    watch: Watch,
    assigned: Mutex<Option<KafkaResult<Vec<i32>>>>,
}

impl ClientContext for Rebalances {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        self.watch.log(level, facility, line);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.watch.error(error, reason);
    }
}

impl ConsumerContext for Rebalances {
    fn rebalance(&self, consumer: &BaseConsumer<Self>, event: RDKafkaRespErr, given: &mut TopicPartitionList) {
        let assigned = if event == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS {
            let partitions = given.elements().into_iter().map(|own| own.partition()).collect();
            consumer.assign(&TopicPartitionList::new()).map(|()| partitions)
        } else {
            consumer.unassign().map(|()| Vec::new())
        };
        *lock(&self.assigned) = Some(assigned);
    }
}

impl Member {
    pub fn join(cluster: &Arc<Cluster>, topic: &str, group: &str) -> Result<Self, StoreError> {
        let context = Rebalances { watch: cluster.watch.clone(), assigned: Mutex::default() };
        let consumer =
            cluster.options.client.clone().set("group.id", group).create_with_context(context).map(Closing::new);
        let joined = consumer.and_then(|consumer| consumer.subscribe(&[topic]).map(|()| consumer));
        let consumer = joined.map_err(|error| cluster.error(format_args!("join the group {group}"), &error))?;
        Ok(Self { cluster: Arc::clone(cluster), consumer, topic: topic.into() })
    }

    /// Waits for a message, and shows it and all that have arrived behind it.
    pub fn poll(
        &self,
        mut wait: Duration,
        mut visit: impl FnMut(&Message<'_>) -> ControlFlow<()>,
    ) -> Result<Polled, StoreError> {
        loop {
            match self.consumer.poll(std::mem::take(&mut wait)) {
                Some(Ok(message)) if visit(&Message::of(&message)).is_break() => return Ok(Polled::Stopped),
                Some(Ok(_)) => {}
                Some(Err(KafkaError::PartitionEOF(partition))) => return Ok(Polled::AtEnd(partition)),
                Some(Err(error)) if code_of(&error) == Some(Code::AutoOffsetReset) => return Ok(Polled::OutOfRange),
                Some(Err(error)) if may_pass(&error) => {}
                Some(Err(error)) => return Err(self.error("read", &error)),
                None => {
                    let assigned = lock(&self.consumer.context().assigned).take().transpose();
                    let assigned = assigned.map_err(|error| self.error("take partitions of", &error))?;
                    return Ok(assigned.map_or(Polled::Drained, Polled::Assigned));
                }
            }
        }
    }

    /// Reads these partitions and no others, each from its offset.
    pub fn read_from(&self, offsets: &BTreeMap<i32, i64>) -> Result<(), StoreError> {
        self.list(offsets).and_then(|list| self.consumer.assign(&list)).map_err(|error| self.error("seek in", &error))
    }

    /// The offsets that the group has committed to the brokers, among the first `partitions`.
    pub fn committed(&self, partitions: i32) -> Result<BTreeMap<i32, i64>, StoreError> {
        let found = self.cluster.ask(format_args!("find the group's place in {}", self.topic), |wait| {
            let mut all = TopicPartitionList::new();
            all.add_partition_range(&self.topic, 0, partitions - 1);
            let found = self.consumer.committed_offsets(all, wait)?;
            found.elements().iter().try_for_each(rdkafka::topic_partition_list::TopicPartitionListElem::error)?;
            Ok(found)
        })?;
        let offsets = found.elements().into_iter().filter_map(|own| match own.offset() {
            Offset::Offset(offset) => Some((own.partition(), offset)),
            _ => None,
        });
        Ok(offsets.collect())
    }

    /// Returns whether the brokers took the offsets. They do not while partitions change hands.
    pub fn commit(&self, offsets: &BTreeMap<i32, i64>) -> Result<bool, StoreError> {
        let outcome = self.list(offsets).and_then(|list| self.consumer.commit(&list, CommitMode::Sync));
        outcome.map(|()| true).or_else(|error| match code_of(&error) {
            Some(
                Code::RebalanceInProgress | Code::IllegalGeneration | Code::UnknownMemberId | Code::AssignmentLost,
            ) => Ok(false),
            _ => Err(self.error("commit the group's place in", &error)),
        })
    }

    /// Commits offsets that only those who watch the group's lag rely on, without waiting to hear if it worked.
    pub fn announce(&self, offsets: &BTreeMap<i32, i64>) {
        let _ = self.list(offsets).and_then(|list| self.consumer.commit(&list, CommitMode::Async));
    }

    fn list(&self, offsets: &BTreeMap<i32, i64>) -> KafkaResult<TopicPartitionList> {
        let mut list = TopicPartitionList::new();
        for (partition, offset) in offsets {
            list.add_partition_offset(&self.topic, *partition, Offset::Offset(*offset))?;
        }
        Ok(list)
    }

    fn error(&self, verb: &str, error: &KafkaError) -> StoreError {
        self.cluster.error(format_args!("{verb} the topic {}", self.topic), error)
    }
}
