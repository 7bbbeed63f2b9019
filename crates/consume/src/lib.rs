//! Following a Kafka topic into a store or files, as one member of a consumer group.
//!
//! A `session` gathers each partition's messages in a `lane`, and hands a batch to the [`Target`]. Its [`Content`] says
//! what the messages are: GeoMesa's `features`, or raw records for a converter.
//!
//! A store keeps each partition's `position` as a receipt, in the same commit as the features. The commit goes ahead
//! only if the stored position is still the one that the batch started from, so each message counts exactly once,
//! whoever crashes or stalls. Files cannot do that: their offsets go to the brokers afterwards.

mod content;
mod features;
mod lane;
mod position;
mod session;
mod target;

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

pub use content::Content;
pub use features::{FeatureOptions, Features};
use geoingest_avro::LookupError;
use geoingest_ingest::{Counts, IngestError, InputReport, Job, Status};
use geoingest_store::StoreError;
use geoingest_store_kafka::Cluster;
pub use target::{Files, Target};

use crate::session::Session;

/// How often a consumer that waits looks whether it should stop.
const GLANCE: Duration = Duration::from_millis(100);

pub struct Subscription {
    pub cluster: Arc<Cluster>,
    pub topic: String,
    pub group: String,
    pub start: Start,
    pub batching: Batching,
    /// Stop once the group has taken all that the topic held at the start, and give up if the brokers stay away.
    pub until_end: bool,
}

/// Where a partition is read from if the group has no position in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Earliest,
    Latest,
}

/// When the messages that wait are delivered. Sizes count messages.
#[derive(Clone, Copy, Debug)]
pub struct Batching {
    max_size: usize,
    /// A smaller batch waits for more.
    min_size: usize,
    /// No message waits for longer, however small its batch.
    max_latency: Option<Duration>,
}

impl Batching {
    pub fn new(
        max_size: Option<usize>,
        min_size: Option<usize>,
        max_latency: Option<Duration>,
    ) -> Result<Self, &'static str> {
        let min_size = min_size.unwrap_or(1);
        let max_size = max_size.unwrap_or(min_size.max(100_000));
        if min_size > max_size {
            Err("min-batch-size is above max-batch-size")
        } else {
            Ok(Self { max_size, min_size, max_latency })
        }
    }
}

pub struct Consumer<'a> {
    pub subscription: &'a Subscription,
    pub content: Content,
    pub target: Target,
    pub job: Arc<Job>,
    /// Once this is true, what has been read is delivered and the run ends.
    pub is_stopped: &'a dyn Fn() -> bool,
    /// Hears of each batch once it is durable.
    pub on_batch: &'a dyn Fn(Counts),
}

impl Consumer<'_> {
    /// Blocks until it is stopped, reaches the end, or fails. The report counts all that was delivered.
    pub fn run(&self) -> InputReport {
        let mut counts = Counts::default();
        let outcome = self.follow(&mut counts);
        let outcome = outcome.and_then(|()| self.job.budget.map_or(Ok(()), |budget| budget.check(counts, true)));
        InputReport {
            input: self.subscription.topic.clone(),
            type_name: Some(self.content.feature_type().name().into()),
            status: outcome.map_or_else(Status::Failed, |()| Status::Stored),
            counts,
        }
    }

    /// After an outage it starts afresh from the positions that were committed.
    fn follow(&self, counts: &mut Counts) -> Result<(), IngestError> {
        let mut retry = Retry::default();
        loop {
            let before = *counts;
            match Session::start(self, counts).and_then(Session::run) {
                Err(error) if is_outage(&error) && !self.subscription.until_end => {
                    if *counts != before {
                        retry = Retry::default();
                    }
                    if !retry.wait(&self.subscription.cluster, &error, self.is_stopped) {
                        return Ok(());
                    }
                }
                outcome => return outcome,
            }
        }
    }
}

fn is_outage(error: &IngestError) -> bool {
    match error {
        IngestError::Read(error) => LookupError::is_outage(error),
        _ => matches!(error, IngestError::Store(StoreError::Unavailable { .. })),
    }
}

/// Pauses that grow from a second to half a minute.
#[derive(Default)]
pub struct Retry {
    pause: Duration,
}

impl Retry {
    /// Says why it waits. Returns whether to try again, which is so unless it was stopped.
    pub fn wait(&mut self, cluster: &Cluster, cause: &dyn std::fmt::Display, is_stopped: &dyn Fn() -> bool) -> bool {
        self.pause = (self.pause * 2).clamp(Duration::from_secs(1), Duration::from_secs(30));
        cluster.tell(&format!("trying again in {:?}, after this: {cause}", self.pause));
        let started = Instant::now();
        while started.elapsed() < self.pause && !is_stopped() {
            thread::sleep(GLANCE);
        }
        !is_stopped()
    }
}
