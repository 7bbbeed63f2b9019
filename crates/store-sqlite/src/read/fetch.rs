//! Fetching the rows that an index found. Each costs a read of its page, so every connection takes a share.

use std::collections::VecDeque;
use std::{thread, vec};

use geoingest_core::FeatureBatch;

use super::decode::Decoder;
use super::snapshot::Readers;
use crate::fault::Fault;

const FEWEST_KEYS_IN_A_RUN: usize = 256;
const MOST_KEYS_IN_A_RUN: usize = 4096;

/// Yields the rows in the order of their keys.
pub(super) struct Fetcher {
    readers: Readers,
    decoder: Decoder,
    runs: VecDeque<Run>,
}

struct Run {
    keys: vec::IntoIter<i64>,
    /// A batch is bounded in bytes, so it may hold only the first of the run's rows.
    ready: Option<Result<FeatureBatch, Fault>>,
}

impl Fetcher {
    pub(super) fn new(readers: Readers, decoder: Decoder, keys: &[i64]) -> Self {
        let length = keys.len().div_ceil(readers.count()).clamp(FEWEST_KEYS_IN_A_RUN, MOST_KEYS_IN_A_RUN);
        let runs = keys.chunks(length).map(|keys| Run { keys: Vec::from(keys).into_iter(), ready: None }).collect();
        Self { readers, decoder, runs }
    }

    fn fetch_ahead(&mut self) {
        let Self { readers, decoder, runs } = self;
        let fetch = |run: &mut Run| run.ready = Some(decoder.fetch(&mut readers.take(), &mut run.keys));
        thread::scope(|scope| {
            let mut waiting = runs.iter_mut().take(readers.count()).filter(|run| run.ready.is_none());
            let own = waiting.next();
            for run in waiting {
                scope.spawn(|| fetch(run));
            }
            own.map(fetch)
        });
    }
}

impl Iterator for Fetcher {
    type Item = Result<FeatureBatch, Fault>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.runs.front()?.ready.is_none() {
            self.fetch_ahead();
        }
        let batch = self.runs.front_mut()?.ready.take();
        self.runs.pop_front_if(|run| run.keys.len() == 0);
        batch
    }
}
