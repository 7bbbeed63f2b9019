//! Changing the tree in bulk: the nodes on the way to a change are taken apart, and then built again from the leaves up.
//!
//! Every inner node that is built has several children. SQLite's own delete relies on that, since it cannot recover
//! from a root that loses its only child.

use std::collections::HashSet;
use std::ops::Range;
use std::thread::ScopedJoinHandle;
use std::{mem, thread};

use rusqlite::OptionalExtension;
use rusqlite::types::ValueRef;

use super::node::{self, Cell, Node, ROOT, Rect, Tables};
use super::run::Run;
use crate::fault::Fault;
use crate::raw::Database;

const LINKS_PER_STATEMENT: usize = 256;

pub(super) struct Graft<'a> {
    database: &'a mut Database,
    tables: &'a Tables,
    /// For each level from the leaves up, the cells that need a node of that level. The leaves' own stays empty.
    loose: Vec<Vec<Cell>>,
    next_node: i64,
    /// Has the size of a node.
    blob: Vec<u8>,
}

impl<'a> Graft<'a> {
    fn open(database: &'a mut Database, tables: &'a Tables) -> Result<(Self, Node), Fault> {
        let root = Node::read(database, tables, ROOT)?;
        let loose = vec![Vec::new(); usize::from(root.depth).max(1) + 1];
        let mut graft = Self { database, tables, loose, next_node: 0, blob: vec![0; root.bytes] };
        graft.next_node = graft.unused_node_number()?;
        Ok((graft, root))
    }

    /// Adds a few features at the end of the tree as they come, which rewrites far fewer pages than packing them.
    /// Returns `false`, with nothing done, if there is no room there.
    pub(super) fn tack_on(database: &'a mut Database, tables: &'a Tables, run: &Run) -> Result<bool, Fault> {
        let (mut graft, root) = Self::open(database, tables)?;
        let (depth, capacity) = (usize::from(root.depth), node::capacity(root.bytes));
        let outdated = format!("SELECT 1 FROM {} WHERE rowid >= ?", tables.leaf_of);
        if depth == 0 || graft.database.prepare_cached(&outdated)?.exists([run.keys().start])? {
            return Ok(false);
        }
        let mut spine = vec![(ROOT, root.cells)];
        for level in 0..depth {
            let last = spine[level].1.last().ok_or(Fault::DamagedIndex)?.id;
            spine.push((last, Node::read(graft.database, tables, last)?.cells));
        }
        let [.., (parent, siblings), (last_leaf, cells)] = &mut spine[..] else { return Ok(false) };
        let old = cells.len();
        cells.extend(run.cells(0..run.len()));
        siblings.pop();
        if !(1..=capacity).contains(&old) || siblings.len() + cells.len().div_ceil(capacity) > capacity {
            return Ok(false);
        }
        for (place, cells) in cells.chunks(capacity).enumerate() {
            let (leaf, added) = if place == 0 { (*last_leaf, &cells[old..]) } else { (graft.new_node_number(), cells) };
            graft.link(&tables.leaf_of, added.len(), added.iter().map(|cell| (cell.id, leaf)))?;
            graft.link(&tables.parent_of, place.min(1), [(leaf, *parent)].into_iter())?;
            siblings.push(graft.write_node(leaf, 0, cells)?);
        }
        let mut child = None;
        for (number, cells) in spine[..depth].iter_mut().rev() {
            if let Some((last, child)) = cells.last_mut().zip(child) {
                *last = child;
            }
            child = Some(graft.write_node(*number, if *number == ROOT { depth } else { 0 }, cells)?);
        }
        Ok(true)
    }

    /// Opens the root, and takes the keys from `first_key` on out of the tree.
    pub(super) fn cut(
        database: &'a mut Database,
        tables: &'a Tables,
        first_key: i64,
    ) -> Result<(Self, Vec<Cell>), Fault> {
        let (mut graft, root) = Self::open(database, tables)?;
        let depth = usize::from(root.depth);
        let (mut affected, mut removed) = (graft.nodes_above(first_key)?, Vec::new());
        graft
            .database
            .prepare_cached(&format!("DELETE FROM {} WHERE rowid >= ?", tables.leaf_of))?
            .execute([first_key])?;

        let mut opened = vec![(ROOT, root.cells)];
        for level in (1..=depth).rev() {
            for cell in mem::take(&mut opened).into_iter().flat_map(|(_, cells)| cells) {
                if affected.remove(&cell.id) {
                    opened.push((cell.id, graft.take_node(cell.id)?));
                } else {
                    graft.loose[level].push(cell);
                }
            }
        }
        for (number, mut cells) in opened {
            removed.extend(cells.extract_if(.., |cell| cell.id >= first_key));
            if !cells.is_empty() {
                let number = if number == ROOT { graft.new_node_number() } else { number };
                let leaf = graft.put_node(number, 0, &cells)?;
                graft.loose[1].push(leaf);
            }
        }
        graft.next_node = graft.unused_node_number()?;
        Ok((graft, removed))
    }

    fn unused_node_number(&self) -> Result<i64, Fault> {
        let sql = format!("SELECT max(nodeno) + 1 FROM {}", self.tables.nodes);
        Ok(self.database.prepare_cached(&sql)?.query_row([], |row| row.get(0))?)
    }

    fn new_node_number(&mut self) -> i64 {
        self.next_node += 1;
        self.next_node - 1
    }

    /// The leaves that hold the keys from `first_key` on, and their ancestors.
    fn nodes_above(&self, first_key: i64) -> Result<HashSet<i64>, Fault> {
        let Tables { leaf_of, parent_of, .. } = self.tables;
        let mut leaves = self.database.prepare_cached(&format!("SELECT nodeno FROM {leaf_of} WHERE rowid >= ?"))?;
        let mut parent =
            self.database.prepare_cached(&format!("SELECT parentnode FROM {parent_of} WHERE nodeno = ?"))?;
        let mut nodes = HashSet::new();
        for leaf in leaves.query_map([first_key], |row| row.get(0))? {
            let mut next = Some(leaf?);
            while let Some(node) = next.filter(|node| nodes.insert(*node)) {
                next = parent.query_row([node], |row| row.get(0)).optional()?;
            }
        }
        Ok(nodes)
    }

    fn take_node(&mut self, number: i64) -> Result<Vec<Cell>, Fault> {
        let cells = Node::read(self.database, self.tables, number)?.cells;
        for table in [&self.tables.nodes, &self.tables.parent_of] {
            self.database.prepare_cached(&format!("DELETE FROM {table} WHERE nodeno = ?"))?.execute([number])?;
        }
        Ok(cells)
    }

    /// Writes a node and the links to it from its cells, and returns its own cell.
    fn put_node(&mut self, number: i64, level: usize, cells: &[Cell]) -> Result<Cell, Fault> {
        let links = if level == 0 { &self.tables.leaf_of } else { &self.tables.parent_of };
        self.link(links, cells.len(), cells.iter().map(|cell| (cell.id, number)))?;
        self.write_node(number, if number == ROOT { level } else { 0 }, cells)
    }

    fn write_node(&mut self, number: i64, depth: usize, cells: &[Cell]) -> Result<Cell, Fault> {
        node::encode(depth, cells, &mut self.blob);
        let mut replace = self.database.statement(&format!("REPLACE INTO {} VALUES (?, ?)", self.tables.nodes))?;
        replace.execute(&mut [ValueRef::Integer(number), ValueRef::Blob(&self.blob)].into_iter()).1?;
        Ok(Cell { id: number, rect: Rect::around_cells(cells) })
    }

    fn link(&mut self, table: &str, count: usize, links: impl Iterator<Item = (i64, i64)>) -> Result<(), Fault> {
        let mut cells = links.flat_map(|(from, to)| [from, to]).map(ValueRef::Integer);
        for (rows, times) in [(LINKS_PER_STATEMENT, count / LINKS_PER_STATEMENT), (1, count % LINKS_PER_STATEMENT)] {
            if times > 0 {
                let sql = format!("REPLACE INTO {table} VALUES {}", vec!["(?, ?)"; rows].join(", "));
                let mut replace = self.database.statement(&sql)?;
                (0..times).try_for_each(|_| replace.execute(&mut cells).1)?;
            }
        }
        Ok(())
    }

    pub(super) fn add_leaves(&mut self, mut run: Run) -> Result<(), Fault> {
        run.sort();
        let (first_leaf, leaves) = (self.next_node, even_groups(run.len(), node::capacity(self.blob.len())));
        let leaf_of_each_key = thread::scope(|scope| {
            let find_leaves = || run.group_of_each_key(leaves.clone());
            let helper = run.is_large().then(|| scope.spawn(find_leaves));
            let mut cells = Vec::new();
            for places in leaves.clone() {
                cells.clear();
                cells.extend(run.cells(places));
                let number = self.new_node_number();
                let leaf = self.write_node(number, 0, &cells)?;
                self.loose[1].push(leaf);
            }
            helper
                .map_or_else(|| Ok(find_leaves()), ScopedJoinHandle::join)
                .map_err(|_| Fault::Other("packing the spatial index failed".into()))
        })?;
        self.append_leaf_links(leaf_of_each_key.map(|(key, leaf)| (key, first_leaf + leaf)))
    }

    /// The keys rise, and lie above all others. Where they are consecutive, letting SQLite count spares it a search.
    fn append_leaf_links(&mut self, mut links: impl Iterator<Item = (i64, i64)>) -> Result<(), Fault> {
        let table = &self.tables.leaf_of;
        let counted =
            format!("INSERT OR FAIL INTO {table} (nodeno) VALUES {}", ["(?)"; LINKS_PER_STATEMENT].join(", "));
        let (mut group, mut previous_key) = (Vec::new(), None);
        loop {
            group.clear();
            group.extend(links.by_ref().take(LINKS_PER_STATEMENT));
            let Some(&(last_key, _)) = group.last() else { return Ok(()) };
            let step = previous_key.replace(last_key).map(|previous| last_key.abs_diff(previous));
            if group.len() == LINKS_PER_STATEMENT && step == Some(LINKS_PER_STATEMENT as u64) {
                let mut leaves = group.iter().map(|(_, leaf)| ValueRef::Integer(*leaf));
                self.database.statement(&counted)?.execute(&mut leaves).1?;
            } else {
                self.link(table, group.len(), group.iter().copied())?;
            }
        }
    }

    /// Builds the levels above the leaves.
    pub(super) fn close(mut self) -> Result<(), Fault> {
        let capacity = node::capacity(self.blob.len());
        let mut level = 1;
        loop {
            if self.loose[level].len() < capacity / 2 {
                self.open_last_node(level)?;
            }
            let cells = mem::take(&mut self.loose[level]);
            if cells.len() <= capacity && self.loose.iter().all(Vec::is_empty) {
                return self.put_root(level, cells);
            }
            self.loose.resize(self.loose.len().max(level + 2), Vec::new());
            for places in even_groups(cells.len(), capacity) {
                let number = self.new_node_number();
                let node = self.put_node(number, level, &cells[places])?;
                self.loose[level + 1].push(node);
            }
            level += 1;
        }
    }

    /// Takes apart the last node of this level, if there is one, so that its cells can share nodes with the loose ones.
    fn open_last_node(&mut self, level: usize) -> Result<(), Fault> {
        if self.loose.get(level + 1).is_some_and(Vec::is_empty) {
            self.open_last_node(level + 1)?;
        }
        if let Some(last) = self.loose.get_mut(level + 1).and_then(Vec::pop) {
            let cells = self.take_node(last.id)?;
            self.loose[level].splice(..0, cells);
        }
        Ok(())
    }

    fn put_root(&mut self, mut level: usize, mut cells: Vec<Cell>) -> Result<(), Fault> {
        while level > 0 && cells.len() < 2 {
            cells = cells.first().map(|only| self.take_node(only.id)).transpose()?.unwrap_or_default();
            level -= 1;
        }
        self.put_node(ROOT, level, &cells).map(drop)
    }
}

/// The fewest ranges of at most `capacity` that cover `0..count`, as equal as can be.
fn even_groups(count: usize, capacity: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let groups = count.div_ceil(capacity);
    let start = move |group: usize| group * (count / groups) + group.min(count % groups);
    (0..groups).map(move |group| start(group)..start(group + 1))
}
