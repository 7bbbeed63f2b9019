//! Finding rows by their keys, which never go down.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use super::page::{Cell, Page};
use super::{Records, Tree, damaged};
use crate::fault::Fault;
use crate::raw::Database;

/// SQLite's own limit, which also ends a loop of pages.
const DEEPEST: usize = 20;

pub(in crate::read) struct Cursor {
    tree: Tree,
    /// From the root down.
    path: Vec<Interior>,
    leaf: Page,
    leaf_keys: Option<RangeInclusive<i64>>,
    overflow: Page,
}

struct Interior {
    /// Those that may be beneath it.
    keys: RangeInclusive<i64>,
    children: Vec<(i64, u32)>,
}

impl Cursor {
    pub fn new(tree: Tree) -> Self {
        Self { tree, path: Vec::new(), leaf: Page::new(tree), leaf_keys: None, overflow: Page::new(tree) }
    }

    /// Copies the row with this key, if there is one.
    pub fn fetch(&mut self, database: &Database, key: i64, records: &mut Records) -> Result<(), Fault> {
        if self.leaf_keys.as_ref().is_some_and(|keys| keys.contains(&key)) {
            self.leaf.read_whole(database)?;
        }
        let keys = self.descend(database, key)?;
        let mut places = 0..self.leaf.cell_count(database)?;
        // Keys mostly count up by one, so the first guess is right.
        let mut guess = usize::try_from(key.abs_diff(*keys.start())).ok().filter(|place| places.contains(place));
        while !places.is_empty() {
            let place = guess.take().unwrap_or(places.start.midpoint(places.end));
            let cell = self.leaf.cell(database, place)?;
            match cell.key.cmp(&key) {
                Ordering::Less => places.start = place + 1,
                Ordering::Greater => places.end = place,
                Ordering::Equal => return self.copy(database, &cell, records),
            }
        }
        Ok(())
    }

    /// Copies the rows from this key on until `records` is full. Returns the key to go on from, unless the table ends.
    pub fn scan(&mut self, database: &Database, mut from: i64, records: &mut Records) -> Result<Option<i64>, Fault> {
        loop {
            let keys = self.descend(database, from)?;
            self.leaf.read_whole(database)?;
            let mut previous = None;
            for place in 0..self.leaf.cell_count(database)? {
                let cell = self.leaf.cell(database, place)?;
                if !keys.contains(&cell.key) || previous.replace(cell.key) >= Some(cell.key) {
                    return Err(damaged());
                }
                if records.is_full() {
                    return Ok(Some(cell.key));
                }
                if cell.key >= from {
                    self.copy(database, &cell, records)?;
                }
            }
            let Some(next) = keys.end().checked_add(1) else { return Ok(None) };
            from = next;
        }
    }

    /// Turns to the leaf where this key belongs, and returns the keys that belong there.
    fn descend(&mut self, database: &Database, key: i64) -> Result<RangeInclusive<i64>, Fault> {
        if let Some(keys) = self.leaf_keys.take().filter(|keys| keys.contains(&key)) {
            return Ok(self.leaf_keys.insert(keys).clone());
        }
        while self.path.pop_if(|page| !page.keys.contains(&key)).is_some() {}
        while self.path.len() <= DEEPEST {
            let (keys, number) =
                self.path.last().map_or((i64::MIN..=i64::MAX, self.tree.root), |Interior { keys, children }| {
                    let place = children.partition_point(|(highest, _)| *highest < key);
                    let lowest = children[..place].last().map_or(*keys.start(), |(before, _)| before + 1);
                    (lowest..=children[place].0, children[place].1)
                });
            self.leaf.turn_to(number)?;
            if self.leaf.is_leaf(database)? {
                return Ok(self.leaf_keys.insert(keys).clone());
            }
            let children = self.leaf.children(database, *keys.end())?;
            self.path.push(Interior { keys, children });
        }
        Err(damaged())
    }

    #[inline]
    fn copy(&mut self, database: &Database, cell: &Cell, records: &mut Records) -> Result<(), Fault> {
        if cell.length <= self.tree.usable - 35 {
            records.extend(self.leaf.bytes(database, cell.start..cell.start + cell.length)?);
        } else {
            self.copy_overflowing(database, cell, records)?;
        }
        records.end_row(cell.key);
        Ok(())
    }

    /// A long record starts in its leaf and goes on in a chain of pages, each led by the number of the next.
    fn copy_overflowing(&mut self, database: &Database, cell: &Cell, records: &mut Records) -> Result<(), Fault> {
        let Tree { usable, page_count, .. } = self.tree;
        if cell.length / usable > page_count as usize {
            return Err(damaged());
        }
        let least = (usable - 12) * 32 / 255 - 23;
        let local = Some(least + (cell.length - least) % (usable - 4)).filter(|local| *local <= usable - 35);
        let local = local.unwrap_or(least);
        records.extend(self.leaf.bytes(database, cell.start..cell.start + local)?);
        let (mut next, mut left) = (self.leaf.number_at(database, cell.start + local, 4)?, cell.length - local);
        while left > 0 {
            let length = left.min(usable - 4);
            self.overflow.turn_to(next)?;
            records.extend(&self.overflow.bytes(database, 0..4 + length)?[4..]);
            (next, left) = (self.overflow.number_at(database, 0, 4)?, left - length);
        }
        Ok(())
    }
}
