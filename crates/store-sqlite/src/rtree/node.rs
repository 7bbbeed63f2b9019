//! The nodes of SQLite's R-tree, as its tables hold them.

use geoingest_core::Bounds;
use rusqlite::{Connection, OptionalExtension};

use crate::fault::Fault;
use crate::names::identifier;

pub(super) const ROOT: i64 = 1;
const HEADER_BYTES: usize = 4;
const CELL_BYTES: usize = 24;
/// SQLite's own limits.
const MOST_CELLS: usize = 51;
const GREATEST_DEPTH: u16 = 40;

/// The virtual table and the three behind it, as SQL names them.
pub(super) struct Tables {
    pub tree: String,
    pub nodes: String,
    pub parent_of: String,
    pub leaf_of: String,
}

impl Tables {
    pub(super) fn new(names: [String; 4]) -> Self {
        let [tree, nodes, parent_of, leaf_of] = names.map(|name| identifier(&name));
        Self { tree, nodes, parent_of, leaf_of }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rect {
    pub(super) min_x: f32,
    pub(super) max_x: f32,
    pub(super) min_y: f32,
    pub(super) max_y: f32,
}

impl Rect {
    pub(crate) const NONE: Self =
        Self { min_x: f32::INFINITY, max_x: f32::NEG_INFINITY, min_y: f32::INFINITY, max_y: f32::NEG_INFINITY };

    /// Rounds outwards.
    #[inline]
    #[expect(clippy::cast_possible_truncation, reason = "the rounding is corrected")]
    pub(crate) fn around(bounds: Bounds) -> Self {
        let below =
            |exact: f64| if f64::from(exact as f32) > exact { (exact as f32).next_down() } else { exact as f32 };
        let above = |exact: f64| if f64::from(exact as f32) < exact { (exact as f32).next_up() } else { exact as f32 };
        Self {
            min_x: below(bounds.min_x),
            max_x: above(bounds.max_x),
            min_y: below(bounds.min_y),
            max_y: above(bounds.max_y),
        }
    }

    #[inline]
    pub(super) fn is_some(self) -> bool {
        self.min_x <= self.max_x && self.min_y <= self.max_y
    }

    pub(super) fn around_cells(cells: &[Cell]) -> Self {
        cells.iter().fold(Self::NONE, |all, Cell { rect, .. }| Self {
            min_x: all.min_x.min(rect.min_x),
            max_x: all.max_x.max(rect.max_x),
            min_y: all.min_y.min(rect.min_y),
            max_y: all.max_y.max(rect.max_y),
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    /// In a leaf, a feature's key. Otherwise a node's number.
    pub id: i64,
    pub rect: Rect,
}

pub(super) struct Node {
    /// Only the root's counts. It is 0 if the root is a leaf.
    pub depth: u16,
    pub cells: Vec<Cell>,
    /// The same for every node of a tree.
    pub bytes: usize,
}

impl Node {
    pub(super) fn read(connection: &Connection, tables: &Tables, number: i64) -> Result<Self, Fault> {
        let mut select = connection.prepare_cached(&format!("SELECT data FROM {} WHERE nodeno = ?", tables.nodes))?;
        let node = select.query_row([number], |row| Ok(Self::decode(row.get_ref(0)?.as_blob()?))).optional()?;
        node.flatten().filter(|node| number != ROOT || node.depth < GREATEST_DEPTH).ok_or(Fault::DamagedIndex)
    }

    fn decode(blob: &[u8]) -> Option<Self> {
        let (header, body) = blob.split_first_chunk::<HEADER_BYTES>()?;
        let [depth, count] = [0, 2].map(|at| u16::from_be_bytes([header[at], header[at + 1]]));
        let cells = body.as_chunks::<CELL_BYTES>().0.get(..count.into())?.iter().map(|cell| {
            let [min_x, max_x, min_y, max_y] = [2, 3, 4, 5].map(|word| f32::from_be_bytes(cell.as_chunks().0[word]));
            Cell { id: i64::from_be_bytes(cell.as_chunks().0[0]), rect: Rect { min_x, max_x, min_y, max_y } }
        });
        // SQLite's smallest node holds 18 cells.
        (capacity(blob.len()) >= 18).then(|| Self { depth, cells: cells.collect(), bytes: blob.len() })
    }
}

/// How many cells a node of this size holds.
pub(super) fn capacity(node_bytes: usize) -> usize {
    ((node_bytes - HEADER_BYTES) / CELL_BYTES).min(MOST_CELLS)
}

/// Fills `blob`, which has the size of a node and room for the cells.
#[expect(clippy::cast_possible_truncation, reason = "the depth and the count are within SQLite's limits")]
pub(super) fn encode(depth: usize, cells: &[Cell], blob: &mut [u8]) {
    blob.fill(0);
    let (header, body) = blob.split_at_mut(HEADER_BYTES);
    header.copy_from_slice([depth, cells.len()].map(|number| (number as u16).to_be_bytes()).as_flattened());
    for (Cell { id, rect }, out) in cells.iter().zip(body.as_chunks_mut::<CELL_BYTES>().0) {
        out[..8].copy_from_slice(&id.to_be_bytes());
        out[8..].copy_from_slice([rect.min_x, rect.max_x, rect.min_y, rect.max_y].map(f32::to_be_bytes).as_flattened());
    }
}
