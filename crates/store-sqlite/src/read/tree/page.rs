//! One page of the file, read only as far as it is needed: copying a whole page costs more than finding a row in it.

use std::ops::Range;

use super::{Tree, damaged, varint};
use crate::fault::Fault;
use crate::raw::Database;

const INTERIOR: u8 = 5;
const LEAF: u8 = 13;
/// SQLite's smallest page, and a 128th of its largest.
const BLOCK: usize = 512;
/// Two integers of nine bytes.
const LONGEST_CELL_HEADER: usize = 18;

pub(super) struct Page {
    tree: Tree,
    number: u32,
    bytes: Vec<u8>,
    /// A bit for each block that has been read.
    present: u128,
}

/// A row of a leaf.
pub(super) struct Cell {
    pub key: i64,
    pub length: usize,
    /// Where its record starts in the page.
    pub start: usize,
}

impl Page {
    pub fn new(tree: Tree) -> Self {
        Self { tree, number: 0, bytes: vec![0; tree.page_size], present: 0 }
    }

    pub fn turn_to(&mut self, number: u32) -> Result<(), Fault> {
        (self.number, self.present) = (number, 0);
        // The first page is always the schema's.
        if (2..=self.tree.page_count).contains(&number) { Ok(()) } else { Err(damaged()) }
    }

    pub fn read_whole(&mut self, database: &Database) -> Result<(), Fault> {
        self.bytes(database, 0..self.tree.usable)?;
        self.present = u128::MAX;
        Ok(())
    }

    #[inline]
    pub fn bytes(&mut self, database: &Database, span: Range<usize>) -> Result<&[u8], Fault> {
        if span.start >= span.end || span.end > self.tree.usable {
            return Err(damaged());
        }
        if self.present != u128::MAX {
            self.read_blocks(database, span.start / BLOCK..span.end.div_ceil(BLOCK))?;
        }
        Ok(&self.bytes[span])
    }

    fn read_blocks(&mut self, database: &Database, blocks: Range<usize>) -> Result<(), Fault> {
        let wanted = u128::MAX >> (128 - blocks.len()) << blocks.start;
        if self.present & wanted != wanted {
            let offset = u64::from(self.number - 1) * self.tree.page_size as u64 + (blocks.start * BLOCK) as u64;
            database.read_file(&mut self.bytes[blocks.start * BLOCK..blocks.end * BLOCK], offset)?;
            self.present |= wanted;
        }
        Ok(())
    }

    /// A big-endian number of up to four bytes.
    #[inline]
    pub fn number_at(&mut self, database: &Database, start: usize, width: usize) -> Result<u32, Fault> {
        Ok(self.bytes(database, start..start + width)?.iter().fold(0, |number, &byte| number << 8 | u32::from(byte)))
    }

    pub fn is_leaf(&mut self, database: &Database) -> Result<bool, Fault> {
        match self.bytes(database, 0..1)? {
            [LEAF] => Ok(true),
            [INTERIOR] => Ok(false),
            _ => Err(damaged()),
        }
    }

    pub fn cell_count(&mut self, database: &Database) -> Result<usize, Fault> {
        Ok(self.number_at(database, 3, 2)? as usize)
    }

    /// Of an interior page: each child with the highest key that it may hold, which for the last is `highest`.
    pub fn children(&mut self, database: &Database, highest: i64) -> Result<Vec<(i64, u32)>, Fault> {
        self.read_whole(database)?;
        let mut children = Vec::new();
        for index in 0..self.cell_count(database)? {
            let start = self.number_at(database, 12 + 2 * index, 2)? as usize;
            let key = varint(&mut self.bytes(database, start + 4..self.tree.usable)?).ok_or_else(damaged)?;
            children.push((key.cast_signed(), self.number_at(database, start, 4)?));
        }
        children.push((highest, self.number_at(database, 8, 4)?));
        if children.is_sorted_by_key(|(key, _)| *key) { Ok(children) } else { Err(damaged()) }
    }

    /// Of a leaf.
    #[inline]
    pub fn cell(&mut self, database: &Database, index: usize) -> Result<Cell, Fault> {
        let start = self.number_at(database, 8 + 2 * index, 2)? as usize;
        let end = (start + LONGEST_CELL_HEADER).min(self.tree.usable);
        // Most records end within the next block, and one call that reads both costs less than two.
        let mut header = self.bytes(database, start..(start + BLOCK / 2).min(self.tree.usable))?;
        header = &header[..end - start];
        let length = varint(&mut header).and_then(|length| length.try_into().ok());
        let (length, key) = length.zip(varint(&mut header)).ok_or_else(damaged)?;
        Ok(Cell { key: key.cast_signed(), length, start: end - header.len() })
    }
}
