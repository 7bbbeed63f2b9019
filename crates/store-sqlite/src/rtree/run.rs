//! The boxes of features with consecutive keys, waiting to be packed.

use std::ops::Range;
use std::thread;

use geoingest_core::Bounds;

use super::hilbert;
use super::node::{Cell, Rect};

/// A sort key is a place on the curve, and then the feature's slot in its run.
const SLOT_BITS: u32 = u64::BITS - hilbert::PLACE_BITS;
/// This also bounds the memory of a load, at 28 bytes a slot.
const SLOTS: usize = 1 << SLOT_BITS;
/// From this size on, a run is worth reserving in full, and sorting on two threads.
const LARGE: usize = 1 << 16;

/// What the index needs of one row.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub(super) rect: Rect,
    place: u64,
}

impl Entry {
    /// A row whose geometry is null or empty has [`Rect::NONE`].
    #[inline]
    pub(crate) fn new(rect: Rect) -> Self {
        Self { rect, place: hilbert::place(rect.min_x.midpoint(rect.max_x), rect.min_y.midpoint(rect.max_y)) }
    }

    pub(crate) fn bounds(&self) -> Option<Bounds> {
        let Rect { min_x, max_x, min_y, max_y } = self.rect;
        self.rect
            .is_some()
            .then(|| Bounds::at(min_x.into(), min_y.into()).union(Bounds::at(max_x.into(), max_y.into())))
    }
}

pub(super) struct Run {
    first_key: i64,
    /// One for each key.
    rects: Vec<Rect>,
    /// One for each key that has a box.
    order: Vec<u64>,
}

#[expect(clippy::cast_possible_truncation, clippy::cast_possible_wrap, reason = "slots are few")]
impl Run {
    pub(super) fn new(first_key: i64) -> Self {
        Self { first_key, rects: Vec::new(), order: Vec::new() }
    }

    pub(super) fn keys(&self) -> Range<i64> {
        self.first_key..self.first_key + self.rects.len() as i64
    }

    /// How many keys have a box.
    pub(super) fn len(&self) -> usize {
        self.order.len()
    }

    pub(super) fn continues_with(&self, first_key: i64, count: usize) -> bool {
        first_key == self.keys().end && self.rects.len() + count <= SLOTS
    }

    pub(super) fn extend(&mut self, entries: &[Entry]) {
        // Growing by doubling would copy, and hold both copies. Reserved pages cost nothing until they are written.
        if self.rects.len() >= LARGE {
            self.rects.reserve_exact(SLOTS - self.rects.len());
            self.order.reserve_exact(SLOTS - self.order.len());
        }
        let slots = entries.iter().zip(self.rects.len() as u64..).filter(|(entry, _)| entry.rect.is_some());
        self.order.extend(slots.map(|(entry, slot)| entry.place << SLOT_BITS | slot));
        self.rects.extend(entries.iter().map(|entry| entry.rect));
    }

    /// Moves the start back to `first_key`, and takes in those of the cells that lie in between.
    pub(super) fn preceded_by(mut self, first_key: i64, cells: &[Cell]) -> Self {
        let added = first_key..self.first_key;
        let slot = |key: i64| key.abs_diff(first_key) as usize;
        if !added.is_empty() {
            self.first_key = first_key;
            self.rects.splice(..0, std::iter::repeat_n(Rect::NONE, slot(added.end)));
            self.order.iter_mut().for_each(|key| *key += slot(added.end) as u64);
        }
        for cell in cells.iter().filter(|cell| added.contains(&cell.id)) {
            self.rects[slot(cell.id)] = cell.rect;
            self.order.push(Entry::new(cell.rect).place << SLOT_BITS | slot(cell.id) as u64);
        }
        self
    }

    pub(super) fn is_large(&self) -> bool {
        self.order.len() >= LARGE
    }

    pub(super) fn sort(&mut self) {
        if !self.is_large() {
            return self.order.sort_unstable();
        }
        let middle = self.order.len() / 2;
        let (low, _, high) = self.order.select_nth_unstable(middle);
        thread::scope(|scope| {
            scope.spawn(|| low.sort_unstable());
            high.sort_unstable();
        });
    }

    /// The cells at these places in the order.
    pub(super) fn cells(&self, places: Range<usize>) -> impl Iterator<Item = Cell> {
        let slots = self.order[places].iter().map(|key| *key as usize % SLOTS);
        slots.map(|slot| Cell { id: self.first_key + slot as i64, rect: self.rects[slot] })
    }

    /// In the order of the keys, each key that has a box, with the index of the group that it falls in.
    pub(super) fn group_of_each_key(
        &self,
        groups: impl Iterator<Item = Range<usize>>,
    ) -> impl Iterator<Item = (i64, i64)> + Send + 'static {
        let mut group_of = vec![u32::MAX; self.rects.len()];
        for (places, group) in groups.zip(0..) {
            self.order[places].iter().for_each(|key| group_of[*key as usize % SLOTS] = group);
        }
        self.keys().zip(group_of).filter(|(_, group)| *group != u32::MAX).map(|(key, group)| (key, group.into()))
    }
}
