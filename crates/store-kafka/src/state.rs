//! The features that a topic holds now: the last message for each id, less what was deleted or cleared.
//!
//! A clear is one message on one partition. There it drops what came before it, and elsewhere what has an earlier time.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use geoingest_core::text::quoted;
use geoingest_core::{BatchBuilder, FeatureBatch, FeatureType, RowError, Scratch};
use geoingest_store::{RowKey, Scan, ScanPart, StoreError};
use hashbrown::HashTable;

use crate::catalog::Listing;
use crate::reader::Reader;
use crate::spool::Spool;
use crate::{Cluster, Meaning, Message, Messages};

pub(crate) struct State {
    cluster: Arc<Cluster>,
    listing: Listing,
    /// Every message. A feature's row is its place here.
    spool: Spool,
    latest: Latest,
}

/// Where and when a message was.
#[derive(Clone, Copy)]
struct Stamp {
    place: u64,
    timestamp: i64,
    partition: i32,
}

impl Stamp {
    fn is_before(self, other: Self) -> bool {
        if self.partition == other.partition { self.place < other.place } else { self.timestamp < other.timestamp }
    }
}

#[derive(Default)]
struct Latest {
    ids: Vec<u8>,
    table: HashTable<Last>,
    hasher: foldhash::fast::RandomState,
}

struct Last {
    id: Range<usize>,
    stamp: Stamp,
    is_deleted: bool,
}

impl Latest {
    /// `replaces` is asked if the id has a message already.
    fn note(&mut self, id: &str, stamp: Stamp, is_deleted: bool, replaces: impl Fn(Stamp) -> bool) {
        let (Self { ids, table, hasher }, id) = (self, id.as_bytes());
        let hash = hasher.hash_one(id);
        if let Some(last) = table.find_mut(hash, |own| ids[own.id.clone()] == *id) {
            if replaces(last.stamp) {
                (last.stamp, last.is_deleted) = (stamp, is_deleted);
            }
            return;
        }
        ids.extend_from_slice(id);
        let last = Last { id: ids.len() - id.len()..ids.len(), stamp, is_deleted };
        table.insert_unique(hash, last, |own| hasher.hash_one(&ids[own.id.clone()]));
    }
}

impl State {
    pub fn read(cluster: &Arc<Cluster>, listing: &Listing) -> Result<Self, StoreError> {
        let (mut spool, mut latest, mut clears) = (Spool::default(), Latest::default(), BTreeMap::new());
        let (mut block, mut scratch, mut strays) = (Messages::default(), Scratch::default(), 0_u64);
        let mut keep = |message: &Message<'_>| {
            let Message { timestamp, partition, .. } = *message;
            let stamp = Stamp { place: spool.end() + block.size() as u64, timestamp, partition };
            // An id moves to another partition if some are added.
            let replaces = |earlier| !stamp.is_before(earlier);
            scratch.reset();
            match message.meaning(&scratch) {
                Ok(Meaning::Change(change)) => latest.note(change.id, stamp, false, replaces),
                Ok(Meaning::Delete(id)) => latest.note(id, stamp, true, replaces),
                Ok(Meaning::Clear) => drop(clears.insert(partition, stamp)),
                Err(_) => strays += 1,
            }
            block.push(message);
            if block.is_full() {
                spool.push(Arc::new(std::mem::take(&mut block))).map_err(|error| cluster.failed(error))?;
            }
            Ok(())
        };
        Reader::open(cluster, &listing.topic)?.map(|mut reader| reader.catch_up(&mut keep)).transpose()?;
        spool.push(Arc::new(block)).map_err(|error| cluster.failed(error))?;
        if strays > 0 {
            cluster.tell(&format!("left out the messages of {} that have no feature id: {strays}", listing.topic));
        }
        latest.table.retain(|last| !clears.values().any(|clear| last.stamp.is_before(*clear)));
        Ok(Self { cluster: Arc::clone(cluster), listing: listing.clone(), spool, latest })
    }

    /// Takes account of what a writer has yet to send.
    pub fn add(&mut self, block: Arc<Messages>) -> Result<(), StoreError> {
        let scratch = Scratch::default();
        for (place, message) in block.each() {
            let stamp = Stamp { place: self.spool.end() + place as u64, timestamp: 0, partition: 0 };
            match message.meaning(&scratch) {
                Ok(Meaning::Change(change)) => self.latest.note(change.id, stamp, false, |_| true),
                Ok(Meaning::Delete(id)) => self.latest.note(id, stamp, true, |_| true),
                Ok(Meaning::Clear) | Err(_) => self.latest = Latest::default(),
            }
        }
        self.spool.push(block).map_err(|error| self.cluster.failed(error))
    }

    pub fn row_of(&self, id: &str) -> Option<RowKey> {
        let Latest { ids, table, hasher } = &self.latest;
        let last = table.find(hasher.hash_one(id.as_bytes()), |own| ids[own.id.clone()] == *id.as_bytes())?;
        (!last.is_deleted).then_some(RowKey(last.stamp.place.cast_signed()))
    }

    /// In order.
    pub fn rows(&self) -> Vec<RowKey> {
        let live = self.latest.table.iter().filter(|last| !last.is_deleted);
        let mut rows: Vec<_> = live.map(|last| RowKey(last.stamp.place.cast_signed())).collect();
        rows.sort_unstable();
        rows
    }

    /// Those of the first rows that share a block.
    fn neighbours<'r>(&self, rows: &'r [RowKey]) -> (usize, &'r [RowKey]) {
        let block = self.spool.block_of(rows[0].0.cast_unsigned());
        let span = self.spool.span(block);
        (block, &rows[..rows.iter().take_while(|row| span.contains(&row.0.cast_unsigned())).count()])
    }

    /// The features in the first rows, of which there is one at least, as a type that is encoded as the topic's is.
    /// Without attributes, a message that does not decode still gives its id, so that it can be replaced or deleted.
    pub fn fetch(
        &self,
        rows: &[RowKey],
        as_type: &Arc<FeatureType>,
        with_attributes: bool,
    ) -> Result<FeatureBatch, StoreError> {
        let (block, rows) = self.neighbours(rows);
        let start = self.spool.span(block).start;
        let messages = self.spool.read(block).map_err(|error| self.cluster.failed(error))?;
        let result_type = if with_attributes { Arc::clone(as_type) } else { Arc::new(as_type.projected(&[])) };
        let (mut batch, mut scratch) = (BatchBuilder::new(result_type, rows.len()), Scratch::default());
        for row in rows {
            scratch.reset();
            let message = usize::try_from(row.0.cast_unsigned() - start).ok().and_then(|place| messages.at(place));
            let message = message.unwrap_or_default();
            let Ok(Meaning::Change(change)) = message.meaning(&scratch) else {
                unreachable!("only a change has a row");
            };
            match change.feature(as_type, &scratch) {
                Ok(feature) if with_attributes => batch.push(Some(change.id), feature.values, feature.user_data),
                Err(error) if with_attributes => return Err(self.undecodable(&message, change.id, &error)),
                found => batch.push(Some(change.id), &[], found.map_or(&[], |feature| feature.user_data)),
            }
        }
        Ok(batch.finish())
    }

    fn undecodable(&self, Message { partition, offset, .. }: &Message<'_>, id: &str, error: &RowError) -> StoreError {
        self.cluster.failed(format_args!(
            "the feature {} at offset {offset} of {}, partition {partition}, cannot be read: {error}. Delete it by its \
             id, or use consume, which keeps such messages as rejects",
            quoted(id),
            self.listing.topic
        ))
    }

    pub fn into_scan(mut self) -> Scan {
        let rows = self.rows();
        self.latest = Latest::default();
        let (feature_type, state, mut done) = (Arc::clone(&self.listing.feature_type), Arc::new(self), 0);
        let parts = std::iter::from_fn(move || {
            let own = state.neighbours(rows.get(done..).filter(|rest| !rest.is_empty())?).1.to_vec();
            done += own.len();
            let state = Arc::clone(&state);
            Some(Ok(Box::new(move || state.fetch(&own, &state.listing.feature_type, true)) as ScanPart))
        });
        Scan { feature_type, parts: Box::new(parts) }
    }
}
