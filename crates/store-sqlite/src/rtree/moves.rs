//! Changing the boxes of rows that are in the tree. A few go through SQLite; for many, the tree is packed anew.

use std::mem;

use geoingest_core::Bounds;

use super::node::{Cell, Node, ROOT, Rect};
use super::{Entry, Index};
use crate::fault::Fault;
use crate::raw::Database;

/// Moving one entry through SQLite costs about as much as packing this many.
const MOVE_COST: u64 = 32;
const ENTRIES_AT_ONCE: usize = 1 << 16;

/// The new boxes, in the order of the changes.
#[derive(Default)]
pub(super) struct Moves {
    cells: Vec<Cell>,
    highest_key: Option<i64>,
}

impl Moves {
    /// New rows are about to take the keys from this one on, which deleted rows may have had.
    pub(super) fn forget_from(&mut self, first_key: i64) {
        if self.highest_key >= Some(first_key) {
            self.cells.retain(|cell| cell.id < first_key);
            self.highest_key = self.cells.iter().map(|cell| cell.id).max();
        }
    }
}

impl Index {
    /// A row that was deleted has no entry.
    pub(crate) fn move_to(&mut self, key: i64, entry: Option<Entry>) {
        self.moves.cells.push(Cell { id: key, rect: entry.map_or(Rect::NONE, |entry| entry.rect) });
        self.moves.highest_key = self.moves.highest_key.max(Some(key));
    }

    /// Brings the tree up to date with every row that was added, changed or deleted.
    pub(crate) fn settle(&mut self, database: &mut Database, runs: &mut Vec<i64>) -> Result<(), Fault> {
        self.flush(database, runs)?;
        let moves = mem::take(&mut self.moves).cells;
        let Some(any) = moves.first() else { return Ok(()) };
        let end = |side| {
            let sql = format!("SELECT ifnull({side}(rowid), ?) FROM {}", self.tables.leaf_of);
            database.query_row(&sql, [any.id], |row| row.get::<_, i64>(0))
        };
        let ends = (end("min")?, end("max")?);
        let (first, last) = moves.iter().fold(ends, |(first, last), cell| (first.min(cell.id), last.max(cell.id)));
        match usize::try_from(last.abs_diff(first)) {
            Ok(span) if span as u64 / MOVE_COST < moves.len() as u64 => {
                self.repack(database, runs, first, vec![Rect::NONE; span + 1], moves)
            }
            _ => self.move_each(database, &moves),
        }
    }

    fn move_each(&self, database: &Database, moves: &[Cell]) -> Result<(), Fault> {
        let mut delete = database.prepare(&format!("DELETE FROM {} WHERE id = ?", self.tables.tree))?;
        let mut insert = database.prepare(&format!("INSERT INTO {} VALUES (?, ?, ?, ?, ?)", self.tables.tree))?;
        for Cell { id, rect } in moves {
            delete.execute([id])?;
            if rect.is_some() {
                insert.execute((id, rect.min_x, rect.max_x, rect.min_y, rect.max_y))?;
            }
        }
        Ok(())
    }

    /// `rects` has a place for each key from the first on.
    fn repack(
        &mut self,
        database: &mut Database,
        runs: &mut Vec<i64>,
        first_key: i64,
        mut rects: Vec<Rect>,
        moves: Vec<Cell>,
    ) -> Result<(), Fault> {
        let mut place = |cells: Vec<Cell>| {
            cells.into_iter().try_for_each(|Cell { id, rect }| {
                let slot = id.checked_sub(first_key).and_then(|slot| rects.get_mut(usize::try_from(slot).ok()?));
                slot.map(|slot| *slot = rect).ok_or(Fault::DamagedIndex)
            })
        };
        let root = Node::read(database, &self.tables, ROOT)?;
        let mut unread = vec![(ROOT, root.depth)];
        let count_nodes = format!("SELECT count(*) FROM {}", self.tables.parent_of);
        // A damaged tree might lead to one node many times.
        let mut nodes_left: i64 = database.query_row(&count_nodes, [], |row| row.get(0))?;
        while let Some((number, level)) = unread.pop() {
            let cells = Node::read(database, &self.tables, number)?.cells;
            match level.checked_sub(1) {
                _ if nodes_left < 0 => return Err(Fault::DamagedIndex),
                Some(below) => unread.extend(cells.iter().rev().map(|cell| (cell.id, below))),
                None => place(cells)?,
            }
            nodes_left -= 1;
        }
        place(moves)?;

        let super::Tables { nodes, parent_of, leaf_of, .. } = &self.tables;
        database.execute_batch(&format!(
            "DELETE FROM {nodes}; DELETE FROM {parent_of}; DELETE FROM {leaf_of};
             INSERT INTO {nodes} VALUES ({ROOT}, zeroblob({}))",
            root.bytes
        ))?;
        runs.clear();
        for (key, rects) in (first_key..=i64::MAX).step_by(ENTRIES_AT_ONCE).zip(rects.chunks(ENTRIES_AT_ONCE)) {
            self.add(database, runs, key, &rects.iter().copied().map(Entry::new).collect::<Vec<_>>())?;
        }
        self.flush(database, runs)
    }

    /// A box around all the entries of a settled tree, rounded outwards. `None` if it is empty.
    pub(crate) fn bounds(&self, database: &Database) -> Result<Option<Bounds>, Fault> {
        Ok(Entry::new(Rect::around_cells(&Node::read(database, &self.tables, ROOT)?.cells)).bounds())
    }
}
