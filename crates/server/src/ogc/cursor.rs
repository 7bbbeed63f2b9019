//! Scans that pause between pages, so that a late page costs no more than an early one.
//!
//! A paused scan holds a snapshot of its store, so there are few and they soon expire. Without one, a page is found by
//! reading up to its offset.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use geoingest_core::FeatureBatch;
use geoingest_store::{Query, Scan, lock};

use super::collection::Collection;
use crate::ApiError;

const MOST_PAUSED: usize = 8;
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// More features than this are not counted.
const MOST_COUNTED: u64 = 10_000_000;

pub(super) struct Cursor {
    pub scan: Scan,
    /// How many features match, if that is known.
    pub matched: Option<u64>,
    /// A batch, and its first row that has not been taken.
    current: Option<(FeatureBatch, usize)>,
}

impl Cursor {
    pub fn open(collection: &Collection, filter: Option<String>, offset: u64) -> Result<Self, ApiError> {
        let query = Query { filter, ..Query::default() };
        let counting = Query { attributes: Some(Vec::new()), limit: Some(MOST_COUNTED + 1), ..query.clone() };
        let matched = Some(collection.scan(counting)?.statistics()?.count).filter(|count| *count <= MOST_COUNTED);
        let mut cursor = Self { scan: collection.scan(query)?, matched, current: None };
        cursor.advance(offset, |_, _| Ok(()))?;
        Ok(cursor)
    }

    /// The batch that has the next feature, unless there is none.
    fn current(&mut self) -> Result<Option<&mut (FeatureBatch, usize)>, ApiError> {
        while self.current.as_ref().is_none_or(|(batch, row)| *row == batch.len()) {
            let Some(part) = self.scan.parts.next() else { return Ok(None) };
            self.current = Some((part?()?, 0));
        }
        Ok(self.current.as_mut())
    }

    pub fn has_more(&mut self) -> Result<bool, ApiError> {
        self.current().map(|current| current.is_some())
    }

    /// Hands over the next features, as rows of their batches, and returns how many there were.
    pub fn advance(
        &mut self,
        most: u64,
        mut take: impl FnMut(&FeatureBatch, std::ops::Range<usize>) -> Result<(), ApiError>,
    ) -> Result<u64, ApiError> {
        let mut taken = 0;
        while taken < most {
            let Some((batch, row)) = self.current()? else { break };
            let count = (batch.len() - *row).min((most - taken).try_into().unwrap_or(usize::MAX));
            take(batch, *row..*row + count)?;
            *row += count;
            taken += count as u64;
        }
        Ok(taken)
    }
}

/// All that a request must repeat to be given a paused scan.
#[derive(PartialEq)]
pub(super) struct Bookmark {
    pub token_name: String,
    pub collection: String,
    pub filter: Option<String>,
    pub offset: u64,
    pub cursor: Option<String>,
}

/// Oldest first. Ending a scan may block, so all of this is for threads that may.
#[derive(Default)]
pub(crate) struct Cursors(Mutex<VecDeque<(Instant, Bookmark, Cursor)>>);

impl Cursors {
    pub(super) fn pause(&self, bookmark: Bookmark, cursor: Cursor) {
        let mut paused = lock(&self.0);
        if paused.len() == MOST_PAUSED {
            paused.pop_front();
        }
        paused.push_back((Instant::now(), bookmark, cursor));
    }

    pub(super) fn resume(&self, bookmark: &Bookmark) -> Option<Cursor> {
        let mut paused = lock(&self.0);
        let place = paused.iter().position(|(_, own, _)| own == bookmark)?;
        paused.remove(place).map(|(.., cursor)| cursor)
    }

    pub fn end_expired(&self) {
        lock(&self.0).retain(|(since, ..)| since.elapsed() < LONGEST_PAUSE);
    }

    pub fn end_all(&self) {
        lock(&self.0).clear();
    }
}
