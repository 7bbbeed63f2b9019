//! The loads that wait for one writer, and when they are due.

use std::sync::mpsc::SyncSender;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Instant;

use geoingest_store::lock;

use super::{Features, FlushPolicy, Load, Posted};
use crate::InputReport;

/// Bounds the queue's memory whatever the size of its records.
const MOST_BYTES: usize = 32 << 20;

pub(super) struct Waiting {
    pub load: Load,
    pub reply: SyncSender<InputReport>,
}

pub(super) enum Next {
    Flush(Vec<Waiting>, Vec<Posted>),
    Idle,
    Closed,
}

pub(super) struct Queue {
    policy: FlushPolicy,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    waiting: Vec<Waiting>,
    posts: Vec<Posted>,
    records: usize,
    bytes: usize,
    oldest: Option<Instant>,
    hurried: bool,
    closed: bool,
    writer_sleeps: bool,
}

impl Queue {
    pub fn new(policy: FlushPolicy) -> Self {
        Self { policy, state: Mutex::default(), changed: Condvar::new() }
    }

    fn is_full(&self, state: &State) -> bool {
        state.oldest.is_some() && (state.records >= self.policy.size || state.bytes >= MOST_BYTES)
    }

    /// Waits for room. A closed queue gives the load back.
    pub fn push(&self, waiting: Box<Waiting>) -> Option<Box<Waiting>> {
        let state = self.changed.wait_while(lock(&self.state), |state| self.is_full(state) && !state.closed);
        let mut state = state.unwrap_or_else(PoisonError::into_inner);
        if state.closed {
            return Some(waiting);
        }
        match &waiting.load.features {
            Features::Own(parts) => {
                for part in parts {
                    state.bytes += part.size();
                    state.records += part.decoded.batch.len() + part.decoded.rejects.len();
                }
            }
            Features::Shared(shared, input) => {
                // The text, the features that it became, and its receipt.
                state.bytes += 3 * input.held_bytes().map_or(0, bytes::Bytes::len) + 2048;
                state.records += shared.rows.len();
            }
        }
        state.waiting.push(*waiting);
        state.oldest.get_or_insert_with(Instant::now);
        if state.waiting.len() == 1 || self.is_full(&state) {
            self.changed.notify_all();
        }
        None
    }

    /// Never waits, since the service has its own limit. A closed queue gives the post back.
    pub fn post(&self, posted: Posted, is_urgent: bool) -> Option<Posted> {
        let mut state = lock(&self.state);
        if state.closed {
            return Some(posted);
        }
        for part in posted.converted.iter().flat_map(|whole| &whole.parts) {
            state.bytes += part.size();
            state.records += part.decoded.batch.len() + part.decoded.rejects.len();
        }
        state.posts.push(posted);
        state.oldest.get_or_insert_with(Instant::now);
        state.hurried |= is_urgent;
        // Waking a thread is a system call, even if none is asleep.
        if std::mem::take(&mut state.writer_sleeps) {
            drop(state);
            self.changed.notify_all();
        }
        None
    }

    /// Waits until there is something for the writer to do.
    pub fn next(&self) -> Next {
        let idle_since = Instant::now();
        let mut state = lock(&self.state);
        loop {
            let left = match state.oldest {
                None if state.closed => return Next::Closed,
                None => self.policy.idle_timeout.saturating_sub(idle_since.elapsed()),
                Some(_) if state.closed || state.hurried || self.is_full(&state) => break,
                Some(oldest) => self.policy.interval.saturating_sub(oldest.elapsed()),
            };
            if left.is_zero() {
                break;
            }
            state.writer_sleeps = true;
            state = self.changed.wait_timeout(state, left).unwrap_or_else(PoisonError::into_inner).0;
        }
        let emptied = State { closed: state.closed, ..State::default() };
        let was_full = self.is_full(&state);
        let State { waiting, posts, oldest, .. } = std::mem::replace(&mut *state, emptied);
        if was_full {
            self.changed.notify_all();
        }
        if oldest.is_none() { Next::Idle } else { Next::Flush(waiting, posts) }
    }

    pub fn hurry(&self) {
        self.update(|state| state.hurried = state.oldest.is_some());
    }

    /// What waits is still flushed.
    pub fn close(&self) {
        self.update(|state| state.closed = true);
    }

    /// Drops what waits, unanswered.
    pub fn abandon(&self) {
        self.update(|state| *state = State { closed: true, ..State::default() });
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut lock(&self.state));
        self.changed.notify_all();
    }
}
