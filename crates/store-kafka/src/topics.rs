//! Creating, describing and deleting topics.

use std::thread;

use futures::executor::block_on;
use geoingest_store::StoreError;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier, TopicReplication, TopicResult};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::metadata::MetadataBroker;

use crate::Cluster;
use crate::watch::Watch;

/// The topic's setting that limits a batch of messages.
pub(crate) const SIZE_LIMIT: &str = "max.message.bytes";

impl Cluster {
    fn administer<T>(
        &self,
        deed: &str,
        request: impl Fn(&AdminClient<Watch>, AdminOptions) -> KafkaResult<T>,
    ) -> Result<T, StoreError> {
        let admin = self.options.client.create_with_context(self.watch.clone());
        let admin = admin.map_err(|error| self.error(deed, &error))?;
        let patience = Some(self.options.patience);
        let options = || AdminOptions::new().request_timeout(patience).operation_timeout(patience);
        let outcome = self.ask(deed, |_| request(&admin, options()));
        // It takes a tenth of a second to stop.
        thread::spawn(move || drop(admin));
        outcome
    }

    /// Returns how many partitions it has, and does nothing else if it exists.
    pub(crate) fn create_topic(&self, name: &str, partitions: i32, config: &[(&str, &str)]) -> Result<i32, StoreError> {
        if let Some(count) = self.partitions(name)? {
            return Ok(count);
        }
        let replication = TopicReplication::Fixed(self.options.replication);
        let topic = NewTopic { name, num_partitions: partitions, replication, config: config.into() };
        self.administer(&format!("create the topic {name}"), |admin, options| {
            checked(block_on(admin.create_topics([&topic], &options))?, Code::TopicAlreadyExists)
        })?;
        // A new topic takes a moment to reach every broker.
        let unknown = KafkaError::MetadataFetch(Code::UnknownTopicOrPartition);
        self.ask(format_args!("find the new topic {name}"), |wait| {
            self.count_partitions(name, wait)?.filter(|count| *count > 0).ok_or_else(|| unknown.clone())
        })
    }

    pub(crate) fn delete_topic(&self, name: &str) -> Result<(), StoreError> {
        self.administer(&format!("delete the topic {name}"), |admin, options| {
            checked(block_on(admin.delete_topics(&[name], &options))?, Code::UnknownTopicOrPartition)
        })
    }

    /// `None` if the brokers do not say, as when the user may write to a topic but not describe it.
    pub(crate) fn size_limit_of(&self, topic: &str) -> Result<Option<usize>, StoreError> {
        let described = self.administer(&format!("describe the topic {topic}"), |admin, options| {
            // Any broker can say, so this need not wait for a controller.
            let broker = admin
                .inner()
                .fetch_metadata(Some(topic), self.options.patience)?
                .brokers()
                .first()
                .map(MetadataBroker::id);
            block_on(admin.describe_configs([&ResourceSpecifier::Topic(topic)], &options.broker_id(broker)))
        });
        match described {
            Ok(found) => Ok(found.iter().flatten().find_map(|own| own.get(SIZE_LIMIT)?.value.as_ref()?.parse().ok())),
            Err(StoreError::Failed { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

fn checked(results: Vec<TopicResult>, harmless: Code) -> KafkaResult<()> {
    let fault = results.into_iter().filter_map(Result::err).find(|(_, code)| *code != harmless);
    fault.map_or(Ok(()), |(_, code)| Err(KafkaError::AdminOp(code)))
}
