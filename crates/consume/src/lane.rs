//! What has been read of one partition, and is not yet delivered.

use std::sync::Arc;

use geoingest_store_kafka::{Message, Messages};

use crate::position::Position;

pub(crate) struct Lane {
    /// What the target had when reading began, or has had from us since.
    pub committed: Option<Position>,
    pub position: Position,
    /// The messages that a clear had already dropped.
    pub passed_over: u64,
    /// Whether the brokers have shown that the partition reaches as far as the position.
    pub is_in_range: bool,
    blocks: Vec<Arc<Messages>>,
    filling: Messages,
}

impl Lane {
    pub fn new(committed: Option<Position>, position: Position) -> Self {
        Self {
            committed,
            position,
            passed_over: 0,
            is_in_range: false,
            blocks: Vec::new(),
            filling: Messages::default(),
        }
    }

    #[inline]
    pub fn push(&mut self, message: &Message<'_>) {
        self.position.next = message.offset + 1;
        self.position.newest = self.position.newest.max(message.timestamp);
        self.is_in_range = true;
        self.filling.push(message);
        if self.filling.is_full() {
            self.seal();
        }
    }

    pub fn pass_over(&mut self, message: &Message<'_>) {
        self.position.skip_to(message.offset + 1);
        self.is_in_range = true;
        self.passed_over += 1;
    }

    pub fn seal(&mut self) {
        if !self.filling.is_empty() {
            self.blocks.push(Arc::new(std::mem::take(&mut self.filling)));
        }
    }

    /// All its messages, once it is sealed.
    pub fn blocks(&self) -> &[Arc<Messages>] {
        &self.blocks
    }

    pub fn has_reached(&self, end: i64) -> bool {
        self.position.next == end || (self.position.next > end && self.is_in_range)
    }

    pub fn has_moved(&self) -> bool {
        self.committed != Some(self.position)
    }

    pub fn delivered(&mut self) {
        *self = Self { is_in_range: self.is_in_range, ..Self::new(Some(self.position), self.position) };
    }
}
