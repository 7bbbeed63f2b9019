//! The brokers: making clients for them, and asking them again until they answer or patience runs out.

use std::fmt::Display;
use std::ops::{Deref, Range};
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::thread;
use std::time::{Duration, Instant};

use geoingest_store::StoreError;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};

use crate::options::{Options, check_brokers};
use crate::watch::{Notice, Watch};

pub struct Cluster {
    pub(crate) options: Options,
    pub(crate) watch: Watch,
    /// Reads no messages, so its questions never wait behind a fetch.
    probe: BaseConsumer<Watch>,
}

impl Cluster {
    /// `brokers` is `host:port,host:port`. None has to be up yet.
    pub fn open(brokers: &str, options: &[(String, String)], notice: Notice) -> Result<Self, StoreError> {
        check_brokers(brokers)?;
        Self::named(&format!("kafka://{brokers}"), brokers, options, notice)
    }

    pub(crate) fn named(
        location: &str,
        brokers: &str,
        options: &[(String, String)],
        notice: Notice,
    ) -> Result<Self, StoreError> {
        let failed = |reason| StoreError::Failed { store: location.into(), reason };
        let options = Options::parse(brokers, options).map_err(failed)?;
        let watch = Watch::new(location.into(), notice);
        let probe = options.client.clone().remove("group.id").create_with_context(watch.clone());
        Ok(Self { probe: probe.map_err(|error| failed(described(&error)))?, options, watch })
    }

    pub fn location(&self) -> &str {
        self.watch.location()
    }

    /// Writes a line to the log.
    pub fn tell(&self, text: &str) {
        self.watch.tell(text);
    }

    pub fn failed(&self, reason: impl Display) -> StoreError {
        StoreError::Failed { store: self.location().into(), reason: reason.to_string() }
    }

    /// `deed` completes "cannot ...".
    pub(crate) fn error(&self, deed: impl Display, error: &KafkaError) -> StoreError {
        if !may_pass(error) {
            return self.failed(format_args!("cannot {deed}: {}", described(error)));
        }
        let reason = format!(
            "cannot {deed}, after trying for {:?}: {}. Check that the brokers are up, and the address",
            self.options.patience,
            self.watch.take_trouble().unwrap_or_else(|| described(error))
        );
        StoreError::Unavailable { store: self.location().into(), reason }
    }

    /// Repeats a request, which is given ever longer to wait.
    pub(crate) fn ask<T>(
        &self,
        deed: impl Display,
        mut request: impl FnMut(Duration) -> KafkaResult<T>,
    ) -> Result<T, StoreError> {
        let (started, mut wait) = (Instant::now(), Duration::from_secs(1));
        let left = || self.options.patience.saturating_sub(started.elapsed());
        loop {
            let error = match request(wait.min(left())) {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            // Polling pauses, and lets the watch hear why.
            let (paused, pause) = (Instant::now(), (wait / 16).min(left()));
            while self.probe.poll(pause.saturating_sub(paused.elapsed())).is_some() {}
            if !may_pass(&error) || left().is_zero() {
                return Err(self.error(deed, &error));
            }
            wait = (wait * 2).min(Duration::from_secs(16));
        }
    }

    /// How many partitions a topic has. `None` if there is no such topic.
    pub fn partitions(&self, topic: &str) -> Result<Option<i32>, StoreError> {
        self.ask(format_args!("look up the topic {topic}"), |wait| self.count_partitions(topic, wait))
    }

    pub(crate) fn count_partitions(&self, topic: &str, wait: Duration) -> KafkaResult<Option<i32>> {
        let metadata = self.probe.fetch_metadata(Some(topic), wait)?;
        let Some(found) = metadata.topics().first() else { return Ok(None) };
        match found.error().map(Code::from) {
            None => Ok(found.partitions().len().try_into().ok()),
            Some(Code::UnknownTopicOrPartition) => Ok(None),
            Some(code) => Err(KafkaError::MetadataFetch(code)),
        }
    }

    /// The offsets that a partition holds now.
    pub fn offsets(&self, topic: &str, partition: i32) -> Result<Range<i64>, StoreError> {
        let request = |wait| self.probe.fetch_watermarks(topic, partition, wait);
        self.ask(format_args!("find the end of {topic}, partition {partition}"), request).map(|(low, high)| low..high)
    }
}

/// Whether the same request may succeed later.
pub(crate) fn may_pass(error: &KafkaError) -> bool {
    !matches!(error, KafkaError::MessageConsumptionFatal(_))
        && matches!(
            code_of(error),
            Some(
                Code::BrokerTransportFailure
                    | Code::AllBrokersDown
                    | Code::Resolve
                    | Code::Authentication
                    | Code::SSL
                    | Code::NetworkException
                    | Code::BrokerNotAvailable
                    | Code::OperationTimedOut
                    | Code::RequestTimedOut
                    | Code::MessageTimedOut
                    | Code::TimedOutQueue
                    | Code::LeaderNotAvailable
                    | Code::NotLeaderForPartition
                    | Code::NotEnoughReplicas
                    | Code::NotEnoughReplicasAfterAppend
                    | Code::KafkaStorageError
                    | Code::NotController
                    | Code::NotCoordinator
                    | Code::WaitingForCoordinator
                    | Code::CoordinatorNotAvailable
                    | Code::CoordinatorLoadInProgress
                    | Code::PollExceeded
                    // A new topic takes a moment to reach every broker.
                    | Code::UnknownPartition
                    | Code::UnknownTopicOrPartition
            )
        )
}

pub(crate) fn code_of(error: &KafkaError) -> Option<Code> {
    if let KafkaError::AdminOp(code) = error { Some(*code) } else { error.rdkafka_error_code() }
}

/// The library's own text for a bad setting holds its value, which may be a password.
fn described(error: &KafkaError) -> String {
    match error {
        KafkaError::ClientConfig(_, reason, key, _) if reason.contains("OpenSSL") => {
            format!("the option {key} needs TLS, which this build lacks: build with the feature \"kafka-tls\"")
        }
        KafkaError::ClientConfig(_, reason, ..) => reason.clone(),
        _ => code_of(error).map_or_else(|| error.to_string(), |code| code.to_string()),
    }
}

/// A consumer that closes as soon as it can. Left to itself, it takes a tenth of a second at least.
pub(crate) struct Closing<C: ConsumerContext + 'static>(Arc<BaseConsumer<C>>);

impl<C: ConsumerContext> Closing<C> {
    pub fn new(consumer: BaseConsumer<C>) -> Self {
        Self(Arc::new(consumer))
    }
}

impl<C: ConsumerContext> Deref for Closing<C> {
    type Target = BaseConsumer<C>;

    fn deref(&self) -> &BaseConsumer<C> {
        &self.0
    }
}

impl<C: ConsumerContext> Drop for Closing<C> {
    /// In an outage or a rebalance, closing may take minutes. Nothing depends on it, so it then goes on unwatched.
    fn drop(&mut self) {
        let (consumer, (done, is_done)) = (Arc::clone(&self.0), channel::<()>());
        thread::spawn(move || {
            if consumer.close_queue().is_ok() {
                while !consumer.closed() {
                    consumer.poll(Duration::from_millis(1));
                }
            }
            drop((consumer, done));
        });
        let _ = is_done.recv_timeout(Duration::from_secs(3));
    }
}
