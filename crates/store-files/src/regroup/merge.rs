//! Merging a partition's sorted runs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::slice;

use arrow_array::RecordBatch;
use arrow_select::interleave::interleave_record_batch;

use super::places_on_curve;
use super::spill::{Piece, Spill};
use crate::fault::Result;

/// A batch draws on at most this many pieces beyond those that were open when it began.
const PIECES_IN_A_BATCH: usize = 16;

pub(super) struct Merge<'a> {
    spill: &'a Spill,
    column: usize,
    runs: Vec<Run<'a>>,
    /// The key of each run's next row, and the run.
    heads: BinaryHeap<Reverse<(u64, usize)>>,
}

struct Run<'a> {
    later_pieces: slice::Iter<'a, Piece>,
    piece: RecordBatch,
    keys: Vec<u64>,
    row: usize,
}

impl<'a> Run<'a> {
    fn at(mut pieces: slice::Iter<'a, Piece>, spill: &Spill, column: usize) -> Result<Option<Self>> {
        let Some(first) = pieces.next() else { return Ok(None) };
        let piece = spill.read(first)?;
        Ok(Some(Self { later_pieces: pieces, keys: places_on_curve(&piece, column), piece, row: 0 }))
    }
}

impl<'a> Merge<'a> {
    pub fn new(runs: &'a [Vec<Piece>], spill: &'a Spill, column: usize) -> Result<Self> {
        let runs = runs.iter().filter_map(|pieces| Run::at(pieces.iter(), spill, column).transpose());
        let runs: Vec<_> = runs.collect::<Result<_>>()?;
        let heads = runs.iter().enumerate().map(|(index, run)| Reverse((run.keys[0], index))).collect();
        Ok(Self { spill, column, runs, heads })
    }

    fn next_batch(&mut self) -> Result<RecordBatch> {
        let mut sources: Vec<_> = self.runs.iter().map(|run| run.piece.clone()).collect();
        let mut source_of_run: Vec<_> = (0..self.runs.len()).collect();
        let mut picks = Vec::new();
        while sources.len() < self.runs.len() + PIECES_IN_A_BATCH
            && let Some(mut head) = self.heads.peek_mut()
        {
            let index = head.0.1;
            let run = &mut self.runs[index];
            picks.push((source_of_run[index], run.row));
            run.row += 1;
            if run.row == run.keys.len() {
                let Some(rest) = Run::at(run.later_pieces.clone(), self.spill, self.column)? else {
                    PeekMut::pop(head);
                    continue;
                };
                *run = rest;
                source_of_run[index] = sources.len();
                sources.push(run.piece.clone());
            }
            head.0.0 = run.keys[run.row];
        }
        Ok(interleave_record_batch(&sources.iter().collect::<Vec<_>>(), &picks)?)
    }
}

impl Iterator for Merge<'_> {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.heads.is_empty()).then(|| self.next_batch())
    }
}
