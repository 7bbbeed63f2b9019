//! Telling when a file has stopped changing. Only our own clock counts, since a file server's may be far off.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::time::{Duration, Instant};

use super::arrival::{Arrival, Completeness};

/// How many times longer it waits for a file that is empty, or a shapefile that lacks a usual part.
const PATIENCE: u32 = 15;

pub(super) struct Settled {
    settle: Duration,
    seen: HashMap<OsString, Seen>,
}

struct Seen {
    arrival: Arrival,
    since: Instant,
    /// Whether the log has said why it stays.
    is_reported: bool,
}

impl Settled {
    pub fn new(settle: Duration) -> Self {
        Self { settle, seen: HashMap::new() }
    }

    /// Of all that a folder holds now, those that are ready to be taken.
    pub fn among(&mut self, mut arrivals: Vec<Arrival>) -> Vec<Arrival> {
        let (now, mut before) = (Instant::now(), std::mem::take(&mut self.seen));
        arrivals.retain(|arrival| {
            let seen = before.remove(&arrival.main.name).filter(|seen| seen.arrival == *arrival);
            let mut seen = seen.unwrap_or_else(|| Seen { arrival: arrival.clone(), since: now, is_reported: false });
            let completeness = arrival.completeness();
            let is_usual = completeness == Completeness::Whole && !seen.is_reported;
            let is_due = now.saturating_duration_since(seen.since) >= if is_usual { self.settle } else { PATIENCE * self.settle };
            let is_lacking = completeness == Completeness::Lacking;
            if is_due && is_lacking && !std::mem::replace(&mut seen.is_reported, true) {
                tracing::warn!(file = %arrival.main.name.display(), "waiting for the rest of a shapefile: it needs a .shp and a .dbf");
            }
            self.seen.insert(arrival.main.name.clone(), seen);
            is_due && !is_lacking
        });
        arrivals
    }

    /// For one that could not be taken. It is tried again after a longer wait.
    pub fn set_aside(&mut self, arrival: &Arrival, cause: &io::Error) {
        let Some(seen) = self.seen.get_mut(&arrival.main.name) else { return };
        seen.since = Instant::now();
        if !std::mem::replace(&mut seen.is_reported, true) {
            tracing::warn!(file = %arrival.main.name.display(), error = cause.to_string(), "cannot take a file");
        }
    }
}
