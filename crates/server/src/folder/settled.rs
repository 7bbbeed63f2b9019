//! Telling when a file has stopped changing. Only our own clock counts, since a file server's may be far off.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::path::Path;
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
    is_stuck: bool,
    /// Whether the log has said why it stays.
    is_reported: bool,
}

impl Settled {
    pub fn new(settle: Duration) -> Self {
        Self { settle, seen: HashMap::new() }
    }

    /// Of all that a folder holds now, those that are ready to be taken.
    pub fn among(&mut self, mut arrivals: Vec<Arrival>, folder: &Path) -> Vec<Arrival> {
        let (now, mut before) = (Instant::now(), std::mem::take(&mut self.seen));
        arrivals.retain(|arrival| {
            let seen = before.remove(&arrival.main.name).filter(|seen| seen.arrival == *arrival);
            let mut seen = seen.unwrap_or_else(|| Seen {
                arrival: arrival.clone(),
                since: now,
                is_stuck: false,
                is_reported: false,
            });
            let is_ready = seen.is_ready(folder, now.saturating_duration_since(seen.since), self.settle);
            self.seen.insert(arrival.main.name.clone(), seen);
            is_ready
        });
        arrivals
    }

    /// For one that could not be taken. It is tried again after a longer wait.
    pub fn set_aside(&mut self, arrival: &Arrival, cause: &io::Error) {
        let Some(seen) = self.seen.get_mut(&arrival.main.name) else { return };
        (seen.since, seen.is_stuck) = (Instant::now(), true);
        seen.report(&format!("it cannot be moved: {cause}"));
    }
}

impl Seen {
    fn is_ready(&mut self, folder: &Path, unchanged_for: Duration, settle: Duration) -> bool {
        let (completeness, is_overdue) = (self.arrival.completeness(), unchanged_for >= PATIENCE * settle);
        let is_usual = completeness == Completeness::Whole && !self.is_stuck;
        if !(is_overdue || (is_usual && unchanged_for >= settle)) {
            return false;
        }
        let obstacle = match completeness {
            Completeness::Lacking => "a side file needs its main file, and a shapefile its .dbf",
            #[cfg(target_os = "linux")]
            _ if self.arrival.is_being_written(folder) => "a program has it open for writing",
            _ => return true,
        };
        if is_overdue {
            self.report(obstacle);
        }
        false
    }

    fn report(&mut self, reason: &str) {
        if !std::mem::replace(&mut self.is_reported, true) {
            tracing::warn!(file = %self.arrival.main.name.display(), reason, "left waiting");
        }
    }
}
