//! Runs of sorted rows: made in memory, kept in temporary files, and merged.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io::Seek;
use std::iter;

use arrow_array::cast::AsArray;
use arrow_array::{BinaryArray, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, Schema};
use arrow_select::interleave::interleave_record_batch;

/// A merge holds one piece of each run.
const PIECE_BYTES: usize = 512 << 10;

/// Pieces in order, none of them empty. The first column is the sort key.
pub(super) type Run = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>;

pub(super) fn keys(rows: &RecordBatch) -> &BinaryArray {
    rows.column(0).as_binary()
}

/// The start of a key, the batch and the row.
pub(super) type Entry = ([u64; 2], usize, usize);

/// The first `limit` rows of these batches.
pub(super) fn sorted(batches: Vec<RecordBatch>, limit: usize) -> Run {
    let all_keys: Vec<_> = batches.iter().map(keys).collect();
    let mut entries: Vec<Entry> = Vec::with_capacity(batches.iter().map(RecordBatch::num_rows).sum());
    for (batch, keys) in all_keys.iter().enumerate() {
        entries.extend(keys.iter().flatten().enumerate().map(|(row, key)| {
            let (mut start, length) = ([[0; 8]; 2], key.len().min(16));
            start.as_flattened_mut()[..length].copy_from_slice(&key[..length]);
            (start.map(u64::from_be_bytes), batch, row)
        }));
    }
    let order =
        |a: &Entry, b: &Entry| a.0.cmp(&b.0).then_with(|| all_keys[a.1].value(a.2).cmp(all_keys[b.1].value(b.2)));
    if limit < entries.len() {
        entries.select_nth_unstable_by(limit, order);
        entries.truncate(limit);
    }
    entries.sort_unstable_by(order);

    let row_bytes: Vec<_> = batches.iter().map(|rows| rows.get_array_memory_size() / rows.num_rows()).collect();
    let mut entries = entries.into_iter();
    Box::new(iter::from_fn(move || {
        let (mut picks, mut bytes) = (Vec::new(), 0);
        while bytes < PIECE_BYTES
            && let Some((_, batch, row)) = entries.next()
        {
            picks.push((batch, row));
            bytes += row_bytes[batch];
        }
        gathered(&batches, &picks)
    }))
}

fn gathered(batches: &[RecordBatch], picks: &[(usize, usize)]) -> Option<Result<RecordBatch, ArrowError>> {
    (!picks.is_empty()).then(|| interleave_record_batch(&batches.iter().collect::<Vec<_>>(), picks))
}

/// The same run, now in a file that has no name and so cannot be left behind.
pub(super) fn spilled(run: Run, schema: &Schema) -> Result<Run, ArrowError> {
    let mut file = tempfile::tempfile()?;
    let mut writer = StreamWriter::try_new_buffered(&mut file, schema)?;
    for piece in run {
        writer.write(&piece?)?;
    }
    writer.into_inner()?.into_inner().map_err(std::io::IntoInnerError::into_error)?;
    file.rewind()?;
    Ok(Box::new(StreamReader::try_new_buffered(file, None)?))
}

pub(super) fn merged(runs: Vec<Run>) -> Result<Run, ArrowError> {
    let mut runs = match <[Run; 1]>::try_from(runs) {
        Ok([only]) => return Ok(only),
        Err(runs) => runs,
    };
    let (mut heads, mut pieces) = (BinaryHeap::new(), Vec::new());
    for (index, run) in runs.iter_mut().enumerate() {
        if let Some(piece) = run.next().transpose()? {
            heads.push(Reverse(Head { key: keys(&piece).value(0).into(), run: index, piece: pieces.len(), row: 0 }));
            pieces.push(piece);
        }
    }
    let mut merge = Merge { runs, heads, pieces };
    Ok(Box::new(iter::from_fn(move || merge.next_piece().transpose())))
}

/// A run's next row. Keys are distinct, so nothing else is ever compared.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Head {
    key: Vec<u8>,
    run: usize,
    piece: usize,
    row: usize,
}

struct Merge {
    runs: Vec<Run>,
    heads: BinaryHeap<Reverse<Head>>,
    /// The piece that each head is in.
    pieces: Vec<RecordBatch>,
}

impl Merge {
    fn next_piece(&mut self) -> Result<Option<RecordBatch>, ArrowError> {
        // A piece that is used up stays among the sources, and its successor joins them.
        let mut sources = self.pieces.clone();
        let mut source_of_piece: Vec<_> = (0..sources.len()).collect();
        let (mut picks, mut bytes) = (Vec::new(), 0);
        while bytes < PIECE_BYTES
            && let Some(mut top) = self.heads.peek_mut()
        {
            let head = &mut top.0;
            let piece = &mut self.pieces[head.piece];
            picks.push((source_of_piece[head.piece], head.row));
            bytes += PIECE_BYTES / piece.num_rows();
            head.row += 1;
            if head.row == piece.num_rows() {
                let Some(next) = self.runs[head.run].next().transpose()? else {
                    PeekMut::pop(top);
                    continue;
                };
                (head.row, source_of_piece[head.piece]) = (0, sources.len());
                sources.push(next.clone());
                *piece = next;
            }
            keys(piece).value(head.row).clone_into(&mut head.key);
        }
        gathered(&sources, &picks).transpose()
    }
}
