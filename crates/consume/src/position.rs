//! How far a group has come in one partition, and the receipt that a store keeps of it.

use geoingest_core::date;
use geoingest_ingest::{Counts, Job};
use geoingest_store::Receipt;

use crate::Subscription;

/// All but `next` serve a mirror. A clear is one message on one partition, and drops what has an earlier time on the
/// others, whether their consumers are behind it or ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    /// The offset at which reading goes on.
    pub next: i64,
    /// No message before this offset has outlived the clears so far.
    pub floor: i64,
    /// The time of the last clear on another partition.
    pub cleared_at: i64,
    /// The latest time of a message since the floor.
    pub newest: i64,
}

const KEYS: [&str; 3] = ["floor", "cleared_at", "newest"];

impl Position {
    pub fn at(offset: i64) -> Self {
        Self { next: offset, floor: offset, cleared_at: 0, newest: 0 }
    }

    /// Moves on to an offset, past messages that leave nothing in the store.
    pub fn skip_to(&mut self, offset: i64) {
        if self.floor == self.next {
            self.floor = offset;
        }
        self.next = offset;
    }

    /// After a clear at this offset of its own partition.
    pub fn past_own_clear(self, offset: i64) -> Self {
        Self { cleared_at: self.cleared_at, ..Self::at(offset + 1) }
    }

    /// After a clear on another partition has emptied the store. What was stored and is later has to be read again.
    pub fn after_clear_at(self, time: i64) -> Self {
        let start = if self.newest < time { self.next } else { self.floor };
        Self { cleared_at: self.cleared_at.max(time), ..Self::at(start) }
    }

    pub fn of(receipt: &Receipt) -> Option<Self> {
        let [floor, cleared_at, newest] = KEYS.map(|key| receipt.variables.get(key)?.parse().ok());
        Some(Self { next: receipt.next_offset?, floor: floor?, cleared_at: cleared_at?, newest: newest? })
    }
}

impl Subscription {
    /// No file has such a name, and no topic has a slash in its own.
    pub(crate) fn receipt_name(&self, partition: i32) -> String {
        format!("{}/{}/{partition}", self.group, self.topic)
    }

    /// Its counts go on from those of the receipt that it replaces.
    pub(crate) fn receipt(
        &self,
        (partition, position): (i32, Position),
        earlier: Option<Receipt>,
        counts: Counts,
        job: &Job,
    ) -> Receipt {
        let (earlier, values) = (earlier.unwrap_or_default(), [position.floor, position.cleared_at, position.newest]);
        Receipt {
            file_name: self.receipt_name(partition),
            path: format!("topic {}, partition {partition}, group {}", self.topic, self.group),
            variables: KEYS.into_iter().zip(values).map(|(key, value)| (key.into(), value.to_string())).collect(),
            converter: job.reader.converter().map(|converter| converter.name().into()),
            loaded_at: date::now(),
            written: earlier.written + counts.written,
            rejected: earlier.rejected + counts.rejected,
            next_offset: Some(position.next),
            ..Receipt::default()
        }
    }
}
