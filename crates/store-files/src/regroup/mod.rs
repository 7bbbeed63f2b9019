//! Gathering rows by partition, and sorting them in space, within bounded memory.
//!
//! Rows wait in memory until there are too many. They are then sorted into a run, which is cut into small pieces and
//! spilled. In the end each partition is read on its own, from its pieces of every run.

mod merge;
mod spill;

use std::mem;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float32Type;
use arrow_array::{Array, RecordBatch, UInt64Array};
use arrow_select::concat::concat_batches;
use arrow_select::take::take_record_batch;
use foldhash::HashMap;
use geoingest_core::limits;
use geoingest_geoparquet::{Layout, content_bytes};
use rayon::prelude::*;

use self::spill::{Piece, Spill};
use crate::encoder::PlacedRows;
use crate::fault::{Result, fail};
use crate::scheme::curve;
use crate::staging::Staging;

/// Sorting a run needs as much again.
const RUN_BYTES: usize = 64 << 20;
/// A merge holds one piece of each run.
const PIECE_BYTES: usize = 256 << 10;

pub(crate) struct Regrouper {
    layout: Arc<Layout>,
    /// The column of boxes to sort by. Without one, rows keep their order.
    sort_column: Option<usize>,
    partitions: Vec<Partition>,
    by_folder: HashMap<String, usize>,
    waiting: Vec<RecordBatch>,
    waiting_bytes: usize,
    /// For each waiting row, its place in `partitions`.
    partition_of_row: Vec<usize>,
    spill: Spill,
}

struct Partition {
    folder: String,
    runs: Vec<Vec<Piece>>,
}

/// A partition's rows, in order.
pub(crate) type Batches<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + 'a>;

impl Regrouper {
    pub fn new(layout: Arc<Layout>, sorts_in_space: bool) -> Self {
        Self {
            sort_column: layout.bbox_column().filter(|_| sorts_in_space),
            spill: Spill::new(Arc::clone(layout.schema())),
            layout,
            partitions: Vec::new(),
            by_folder: HashMap::default(),
            waiting: Vec::new(),
            waiting_bytes: 0,
            partition_of_row: Vec::new(),
        }
    }

    pub fn push(&mut self, PlacedRows { columns, placement }: PlacedRows, staging: &Staging) -> Result<()> {
        if let Some(placement) = placement {
            let places: Vec<_> =
                placement.folders.into_iter().map(|folder| self.partition(folder)).collect::<Result<_>>()?;
            self.partition_of_row.extend(placement.of_row.iter().map(|&folder| places[folder]));
        } else {
            let place = self.partition(String::new())?;
            self.partition_of_row.extend(std::iter::repeat_n(place, columns.num_rows()));
        }
        self.waiting_bytes += columns.get_array_memory_size();
        self.waiting.push(columns);
        if self.waiting_bytes >= RUN_BYTES {
            self.spill.open(staging)?;
            self.end_run(true)?;
        }
        Ok(())
    }

    fn partition(&mut self, folder: String) -> Result<usize> {
        if let Some(&place) = self.by_folder.get(&folder) {
            return Ok(place);
        }
        if self.partitions.len() == limits::PARTITIONS {
            return fail(format_args!(
                "the features pass the limit on partitions, which is {} for one commit; use a coarser partition scheme",
                limits::PARTITIONS
            ));
        }
        self.by_folder.insert(folder.clone(), self.partitions.len());
        self.partitions.push(Partition { folder, runs: Vec::new() });
        Ok(self.partitions.len() - 1)
    }

    fn end_run(&mut self, spills: bool) -> Result<()> {
        let rows = concat_batches(self.layout.schema(), &mem::take(&mut self.waiting))?;
        self.waiting_bytes = 0;
        let mut members = vec![Vec::new(); self.partitions.len()];
        for (row, partition) in (0_u64..).zip(self.partition_of_row.drain(..)) {
            members[partition].push(row);
        }
        let keys = self.sort_column.map(|column| places_on_curve(&rows, column));
        let piece_rows = (PIECE_BYTES * rows.num_rows()).div_ceil(content_bytes(rows.columns()).max(1));
        let piece = |members: &[u64]| {
            let piece = take_record_batch(&rows, &UInt64Array::from(members.to_vec()))?;
            if spills { self.spill.write(&piece) } else { Ok(Piece::InMemory(piece)) }
        };
        let filled = self.partitions.par_iter_mut().zip(members).filter(|(_, members)| !members.is_empty());
        filled.try_for_each(|(partition, mut members)| {
            if let Some(keys) = &keys {
                members.par_sort_by_key(|&row| usize::try_from(row).ok().and_then(|row| keys.get(row)));
            }
            partition.runs.push(members.par_chunks(piece_rows).map(piece).collect::<Result<_>>()?);
            Ok(())
        })
    }

    /// Calls `write` with each partition's folder and rows, for a few partitions at a time.
    pub fn finish<T: Send>(mut self, write: impl Fn(&str, Batches<'_>) -> Result<T> + Sync) -> Result<Vec<T>> {
        /// Each has a file open, and a row group in memory.
        const AT_ONCE: usize = 4;
        self.end_run(false)?;
        self.partitions.sort_unstable_by(|a, b| a.folder.cmp(&b.folder));
        let write = |Partition { folder, runs }: &Partition| {
            let rows: Batches<'_> = match self.sort_column {
                Some(column) if runs.len() > 1 => Box::new(merge::Merge::new(runs, &self.spill, column)?),
                _ => Box::new(runs.iter().flatten().map(|piece| self.spill.read(piece))),
            };
            write(folder, rows)
        };
        let shares = self.partitions.par_chunks(self.partitions.len().div_ceil(AT_ONCE).max(1));
        shares.flat_map_iter(|share| share.iter().map(write)).collect()
    }
}

/// Where the middle of each row's box lies on the Z curve. Rows with no box come last.
fn places_on_curve(rows: &RecordBatch, column: usize) -> Vec<u64> {
    let boxes = rows.column(column).as_struct();
    let [min_x, min_y, max_x, max_y] =
        [0, 1, 2, 3].map(|side| boxes.column(side).as_primitive::<Float32Type>().values());
    let middle = |min: f32, max: f32| f64::midpoint(min.into(), max.into());
    let place = |row: usize| curve::z2(middle(min_x[row], max_x[row]), middle(min_y[row], max_y[row]));
    (0..boxes.len()).map(|row| if boxes.is_valid(row) { place(row) } else { u64::MAX }).collect()
}
