//! One stay in a consumer group: polling, taking and losing partitions, and choosing when to deliver.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use geoingest_ingest::{Counts, IngestError};
use geoingest_store::StoreError;
use geoingest_store_kafka::{Member, Message, Polled};

use crate::lane::Lane;
use crate::position::Position;
use crate::target::{Clear, Delivered};
use crate::{Consumer, GLANCE, Start, Subscription};

/// How long a batch that is large enough may still grow.
const GATHERING: Duration = Duration::from_secs(1);
/// A batch of large messages is delivered early.
const BATCH_BYTES: usize = 64 << 20;
/// How often a consumer that has reached its end looks whether the others have.
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);
/// How often a mirror looks whether another member has carried out a clear.
const BETWEEN_CHECKS: Duration = Duration::from_secs(2);

pub(crate) struct Session<'s> {
    consumer: &'s Consumer<'s>,
    subscription: &'s Subscription,
    total: &'s mut Counts,
    member: Member,
    lanes: BTreeMap<i32, Lane>,
    waiting: Waiting,
    /// With `until_end`, where each partition ended at the start.
    ends: BTreeMap<i32, i64>,
    last_look: Option<Instant>,
    has_joined: bool,
    /// For a mirror that shares the topic, when the stored positions were last seen to be its own.
    last_check: Option<Instant>,
}

#[derive(Default)]
struct Waiting {
    messages: usize,
    bytes: usize,
    since: Option<Instant>,
}

impl<'s> Session<'s> {
    pub fn start(consumer: &'s Consumer<'s>, total: &'s mut Counts) -> Result<Self, IngestError> {
        let subscription @ Subscription { cluster, topic, group, until_end, .. } = consumer.subscription;
        let partitions = 0..subscription.partitions()?;
        let ends = partitions.filter(|_| *until_end).map(|own| Ok((own, cluster.offsets(topic, own)?.end)));
        let ends = ends.collect::<Result<_, StoreError>>()?;
        let (member, lanes) = (Member::join(cluster, topic, group)?, BTreeMap::new());
        Ok(Self {
            consumer,
            subscription,
            total,
            member,
            lanes,
            waiting: Waiting::default(),
            ends,
            last_look: None,
            has_joined: false,
            last_check: None,
        })
    }

    pub fn run(mut self) -> Result<(), IngestError> {
        while !(self.consumer.is_stopped)() {
            // What had arrived behind the end is taken too.
            let was_at_end = self.is_at_end();
            let (polled, clear) =
                self.poll(if was_at_end && self.waiting.since.is_some() { Duration::ZERO } else { self.wait() })?;
            match polled {
                Polled::Assigned(partitions) => self.take(&partitions)?,
                Polled::AtEnd(partition) => {
                    if let Some((lane, end)) = self.lanes.get_mut(&partition).zip(self.ends.get(&partition)) {
                        lane.position.skip_to(lane.position.next.max(*end));
                        lane.is_in_range = true;
                    }
                }
                Polled::OutOfRange => self.find_the_range()?,
                Polled::Stopped if let Some(clear) = clear => self.clear(clear)?,
                Polled::Stopped | Polled::Drained => {
                    if was_at_end || self.is_due() {
                        self.deliver()?;
                    }
                    self.notice_clears()?;
                    if self.subscription.until_end && self.is_finished(was_at_end)? {
                        return Ok(());
                    }
                }
            }
        }
        self.deliver().map(drop)
    }

    fn wait(&self) -> Duration {
        let latency = self.subscription.batching.max_latency.zip(self.waiting.since);
        latency.map_or(GLANCE, |(most, since)| most.saturating_sub(since.elapsed()).min(GLANCE))
    }

    /// Stops at a full batch, or at a clear that is to be mirrored.
    fn poll(&mut self, wait: Duration) -> Result<(Polled, Option<Clear>), StoreError> {
        let (mirrors, most, mut clear) = (self.consumer.content.mirrors(), self.subscription.batching.max_size, None);
        let polled = self.member.poll(wait, |message| {
            let Message { partition, offset, timestamp, .. } = *message;
            match self.lanes.get_mut(&partition).filter(|lane| offset >= lane.position.next) {
                None => return ControlFlow::Continue(()),
                Some(lane) if mirrors && timestamp < lane.position.cleared_at => lane.pass_over(message),
                Some(_) if mirrors && message.is_clear() => {
                    clear = Some(Clear { partition, offset, timestamp });
                    return ControlFlow::Break(());
                }
                Some(lane) => lane.push(message),
            }
            self.waiting.messages += 1;
            self.waiting.bytes += message.size();
            self.waiting.since.get_or_insert_with(Instant::now);
            if self.waiting.is_full(most) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok((polled, clear))
    }

    fn is_due(&self) -> bool {
        let (batching, Some(since)) = (self.subscription.batching, self.waiting.since) else { return false };
        self.waiting.is_full(batching.max_size)
            || (self.waiting.messages >= batching.min_size && since.elapsed() >= GATHERING)
            || batching.max_latency.is_some_and(|most| since.elapsed() >= most)
    }

    /// Forgets what is not yet delivered, and reads these partitions from their committed positions.
    fn take(&mut self, partitions: &[i32]) -> Result<(), IngestError> {
        (self.lanes, self.waiting, self.last_check) = Default::default();
        self.has_joined = true;
        if partitions.is_empty() {
            return Ok(());
        }
        if self.consumer.content.mirrors() && (0..self.subscription.partitions()?).len() > partitions.len() {
            self.last_check = Some(Instant::now());
        }
        let committed = self.consumer.positions(&self.member)?;
        for &partition in partitions {
            let committed = committed.get(&partition).copied();
            let position = committed.map_or_else(|| self.subscription.first_position(partition), Ok)?;
            self.lanes.insert(partition, Lane::new(committed, position));
        }
        self.member.read_from(&self.offsets())?;
        // A first position is committed at once, or after a crash "latest" would be later and leave a gap.
        self.deliver().map(drop)
    }

    fn take_again(&mut self) -> Result<(), IngestError> {
        self.take(&self.lanes.keys().copied().collect::<Vec<_>>())
    }

    /// Another member's clear empties the store, and sends our positions back for what was later than it. A delivery
    /// would find that out, but the partitions may stay quiet.
    fn notice_clears(&mut self) -> Result<(), IngestError> {
        if self.last_check.is_none_or(|time| time.elapsed() < BETWEEN_CHECKS) {
            return Ok(());
        }
        let stored = self.consumer.positions(&self.member)?;
        self.last_check = Some(Instant::now());
        let stands = |(partition, lane): (&i32, &Lane)| stored.get(partition) == lane.committed.as_ref();
        if self.lanes.iter().all(stands) { Ok(()) } else { self.take_again() }
    }

    fn offsets(&self) -> BTreeMap<i32, i64> {
        self.lanes.iter().map(|(partition, lane)| (*partition, lane.position.next)).collect()
    }

    /// Returns whether the lanes still stand. They do not if another consumer has moved one of their positions.
    fn deliver(&mut self) -> Result<bool, IngestError> {
        self.waiting = Waiting::default();
        if !self.lanes.values().any(Lane::has_moved) {
            return Ok(true);
        }
        self.lanes.values_mut().for_each(Lane::seal);
        let Delivered::Counts(counts) = self.consumer.deliver(&self.lanes, self.total)? else {
            return self.take_again().map(|()| false);
        };
        self.lanes.values_mut().for_each(Lane::delivered);
        (self.consumer.on_batch)(counts);
        self.consumer.tell_the_group(&self.member, &self.offsets())?;
        Ok(true)
    }

    /// If it is not carried out, it is met again.
    fn clear(&mut self, clear: Clear) -> Result<(), IngestError> {
        if !self.deliver()? {
            return Ok(());
        }
        let position = self.lanes.get(&clear.partition).map(|lane| lane.position);
        if let Delivered::Counts(counts) = self.consumer.clear(clear, position, self.total)? {
            (self.consumer.on_batch)(counts);
        }
        self.take_again()
    }

    /// Messages that have expired are beyond help, but a position past the end belongs to another topic of this name.
    fn find_the_range(&mut self) -> Result<(), IngestError> {
        let Subscription { cluster, topic, group, .. } = self.subscription;
        for (partition, Lane { position, .. }) in &mut self.lanes {
            let (held, next) = (cluster.offsets(topic, *partition)?, position.next);
            if next < held.start {
                let last = held.start - 1;
                cluster.tell(&format!(
                    "warning: offsets {next} to {last} of {topic}, partition {partition}, expired before they were read"
                ));
                position.skip_to(held.start);
            } else if next > held.end {
                return Err(IngestError::Store(cluster.failed(format_args!(
                    "the group {group} has come to offset {next} of {topic}, partition {partition}, which ends at {}. \
                     If the topic was made anew, read it with another group",
                    held.end
                ))));
            }
        }
        Ok(self.member.read_from(&self.offsets())?)
    }

    fn is_at_end(&self) -> bool {
        let has_ended =
            |(partition, lane): (&i32, &Lane)| self.ends.get(partition).is_none_or(|end| lane.has_reached(*end));
        self.subscription.until_end && self.lanes.iter().all(has_ended)
    }

    /// Whether the whole group has come to the end: a consumer that died may have left partitions for this one.
    fn is_finished(&mut self, was_at_end: bool) -> Result<bool, IngestError> {
        let is_own_done = was_at_end && self.is_at_end();
        if is_own_done && self.ends.keys().all(|partition| self.lanes.contains_key(partition)) {
            return Ok(true);
        }
        if self.waiting.since.is_some() || self.last_look.get_or_insert_with(Instant::now).elapsed() < BETWEEN_LOOKS {
            return Ok(false);
        }
        // This fails if the brokers stay away, which polling never would.
        self.subscription.partitions()?;
        self.last_look = None;
        let positions = if is_own_done { self.consumer.positions(&self.member)? } else { BTreeMap::new() };
        // A position past the end may be wrong, which the member that gets the partition finds out.
        let has_ended = |next: i64, end: i64| next == end || (next > end && self.has_joined);
        Ok(self
            .ends
            .iter()
            .all(|(partition, end)| positions.get(partition).is_some_and(|own| has_ended(own.next, *end))))
    }
}

impl Waiting {
    #[inline]
    fn is_full(&self, most: usize) -> bool {
        self.messages >= most || self.bytes >= BATCH_BYTES
    }
}

impl Subscription {
    pub(crate) fn partitions(&self) -> Result<i32, StoreError> {
        self.cluster.partitions(&self.topic)?.ok_or_else(|| StoreError::Unavailable {
            store: self.cluster.location().into(),
            reason: format!("there is no topic named {:?}", self.topic),
        })
    }

    pub(crate) fn first_position(&self, partition: i32) -> Result<Position, StoreError> {
        let held = self.cluster.offsets(&self.topic, partition)?;
        Ok(Position::at(if self.start == Start::Earliest { held.start } else { held.end }))
    }
}
