//! Cached writers, which let many small inputs share a commit.
//!
//! There is one for each store and type: a thread and a bounded `queue` of converted inputs. A `flush` opens one
//! transaction, applies the queue, commits, and only then answers each input. No transaction stays open between flushes.
//! What a service is sent is queued in the same way, and flushed by `posts`.

mod flush;
mod gathered;
mod posts;
mod queue;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Weak};
use std::time::Duration;

use geoingest_core::FeatureType;
use geoingest_store::DataStore;
use moka::policy::EvictionPolicy;
use moka::sync::Cache;

pub(crate) use self::posts::Posted;
use self::queue::{Next, Queue, Waiting};
use crate::account::Account;
use crate::reader::Converted;
use crate::receipts::Claim;
use crate::shared::Shared;
use crate::{Counts, IngestError, Input, InputReport, Status};

#[derive(Clone, Copy, Debug)]
pub struct FlushPolicy {
    /// Flush when this many records wait.
    pub size: usize,
    /// Flush when the oldest has waited this long.
    pub interval: Duration,
    /// Close a writer that has been given nothing for this long.
    pub idle_timeout: Duration,
}

impl Default for FlushPolicy {
    fn default() -> Self {
        Self { size: 100_000, interval: Duration::from_secs(1), idle_timeout: Duration::from_mins(5) }
    }
}

/// A converted input, or a stretch of an endless one.
pub(crate) struct Load {
    pub name: String,
    pub feature_type: Arc<FeatureType>,
    pub features: Features,
    pub claim: Option<Claim>,
    pub account: Account,
}

pub(crate) enum Features {
    Own(Vec<Converted>),
    /// With the input, held in memory.
    Shared(Shared, Box<Input>),
}

/// The answer to a load, which comes only after its commit.
pub(crate) struct Ticket {
    name: String,
    answer: Receiver<InputReport>,
}

impl Ticket {
    pub fn wait(self) -> InputReport {
        self.answer.recv().unwrap_or_else(|_| InputReport {
            input: self.name,
            type_name: None,
            status: Status::Failed(IngestError::WriterStopped),
            counts: Counts::default(),
        })
    }
}

/// Each is a thread, and a service's clients may name any number of types.
const MOST_WRITERS: u64 = 256;

/// By store location and type name.
type Writers = Cache<(String, String), Arc<Queue>>;

pub struct WriterCache {
    writers: Arc<Writers>,
    policy: FlushPolicy,
    is_draining: AtomicBool,
}

impl WriterCache {
    pub fn new(policy: FlushPolicy) -> Self {
        let close = |_, queue: Arc<Queue>, _| queue.close();
        let bounded = Cache::builder().max_capacity(MOST_WRITERS).eviction_policy(EvictionPolicy::lru());
        let writers = bounded.time_to_idle(policy.idle_timeout).eviction_listener(close).build();
        Self { writers: Arc::new(writers), policy, is_draining: AtomicBool::new(false) }
    }

    /// Queues a load, waiting while its writer's queue is full.
    pub(crate) fn submit(&self, store: &Arc<dyn DataStore>, load: Load) -> Ticket {
        let key = (store.location().to_owned(), load.feature_type.name().to_owned());
        let (reply, answer) = sync_channel(1);
        let ticket = Ticket { name: load.name.clone(), answer };
        let mut waiting = Box::new(Waiting { load, reply });
        // A writer may close between being found and being given the load.
        while let Some(refused) = self.writers.get_with_by_ref(&key, || self.start_writer(store)).push(waiting) {
            self.writers.invalidate(&key);
            waiting = refused;
        }
        ticket
    }

    /// Queues a post without waiting. If commits are cheap, it is flushed as soon as the writer is free, along with
    /// those that have come meanwhile.
    pub(crate) fn post(&self, store: &Arc<dyn DataStore>, mut posted: Posted) {
        let key = (store.location().to_owned(), posted.post.type_name.clone());
        loop {
            let queue = self.writers.get_with_by_ref(&key, || self.start_writer(store));
            match queue.post(posted, store.commits_cheaply()) {
                Some(refused) => posted = refused,
                None if self.is_draining.load(Ordering::SeqCst) => return queue.hurry(),
                None => return,
            }
            self.writers.invalidate(&key);
        }
    }

    /// From now on no post waits for the flush interval.
    pub fn drain(&self) {
        self.is_draining.store(true, Ordering::SeqCst);
        self.flush();
    }

    /// Tells every writer to flush what it has now.
    pub(crate) fn flush(&self) {
        self.writers.iter().for_each(|(_, queue)| queue.hurry());
    }

    fn start_writer(&self, store: &Arc<dyn DataStore>) -> Arc<Queue> {
        let queue = Arc::new(Queue::new(self.policy));
        let (own, store, writers) = (Arc::clone(&queue), Arc::clone(store), Arc::downgrade(&self.writers));
        std::thread::spawn(move || run_writer(&own, &*store, &writers));
        queue
    }
}

impl Drop for WriterCache {
    fn drop(&mut self) {
        self.writers.iter().for_each(|(_, queue)| queue.close());
    }
}

fn run_writer(queue: &Queue, store: &dyn DataStore, writers: &Weak<Writers>) {
    /// If the thread panics, those who wait must hear of it.
    struct AbandonOnExit<'a>(&'a Queue);
    impl Drop for AbandonOnExit<'_> {
        fn drop(&mut self) {
            self.0.abandon();
        }
    }

    let _guard = AbandonOnExit(queue);
    loop {
        match queue.next() {
            Next::Flush(waiting, posts) => {
                if !waiting.is_empty() {
                    flush::flush(store, waiting);
                }
                posts::flush(store, posts);
            }
            // The cache evicts only when it is used, which an idle one is not.
            Next::Idle => writers.upgrade().iter().for_each(|writers| writers.run_pending_tasks()),
            Next::Closed => return,
        }
    }
}
