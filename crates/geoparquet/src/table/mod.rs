//! Any Parquet file, as rows of values.
//!
//! Each column is read from start to end by a reader of its own, so that columns decode in parallel and no page is
//! read twice. `depth` and `pages` check what the library would trust, `fields` and `meaning` say what each column holds, and
//! `cells` gives its values.

mod cells;
mod depth;
mod fields;
mod meaning;
mod native;
mod pages;

use std::fs::File;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::Schema;
use geoingest_core::outline::Outline;
use geoingest_core::{Scratch, Value, contain_panic, limits};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use rayon::prelude::*;

use self::cells::Cells;
use self::meaning::Column;
use self::pages::CheckedFile;
use crate::{GeoParquetError, Result};

/// About how much a batch holds.
const BATCH_BYTES: u64 = 1 << 20;
const BATCH_ROWS: u64 = 8192;

pub struct Table {
    file: CheckedFile,
    metadata: ArrowReaderMetadata,
    columns: Vec<Column>,
    /// Those of the current row group, by the place of their column in the file.
    readers: Vec<(usize, ParquetRecordBatchReader)>,
    next_group: usize,
    rows_left: usize,
}

/// Consecutive rows of a table.
pub struct Batch {
    columns: Vec<Cells>,
    pub rows: usize,
    /// The memory that it takes.
    pub bytes: usize,
}

impl Batch {
    #[inline]
    pub fn row<'a>(&'a self, row: usize, members: &mut [(&str, Value<'a>)], scratch: &'a Scratch) {
        for ((_, slot), cells) in members.iter_mut().zip(&self.columns) {
            cells.read(row, slot, scratch);
        }
    }
}

impl Table {
    /// In a file that GeoMesa or we wrote, geometry columns give geometries. With `typed_geometries`, so do those of
    /// any GeoParquet file, in its own CRS. A cell that is not a geometry after all is left as it is.
    pub fn open(file: File, typed_geometries: bool) -> Result<(Self, Outline)> {
        guarded(|| {
            let file = CheckedFile::new(file)?;
            if depth::of_schema(&file) > Some(limits::PARQUET_NESTING) {
                return Err(malformed(format!("the limit on nesting in Parquet is {}", limits::PARQUET_NESTING)));
            }
            let plain = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new().with_skip_arrow_metadata(true))?;
            let groups = plain.metadata().row_groups().iter();
            if groups.map(|group| i128::from(group.num_rows())).sum::<i128>()
                != plain.metadata().file_metadata().num_rows().into()
            {
                return Err(malformed("its row groups do not add up to its count of rows"));
            }
            let fields = fields::of_file(&plain)?;
            let (columns, outline) = meaning::of_file(plain.metadata().file_metadata(), &fields, typed_geometries)?;
            let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
            let metadata = ArrowReaderMetadata::try_new(Arc::clone(plain.metadata()), options)?;
            Ok((Self { file, metadata, columns, readers: Vec::new(), next_group: 0, rows_left: 0 }, outline))
        })
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }

    /// `None` at the end of the file.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        while self.rows_left == 0 {
            if self.next_arrays()?.iter().any(Option::is_some) {
                return Err(malformed("a column has more rows than the footer says"));
            }
            if self.next_group == self.metadata.metadata().num_row_groups() {
                return Ok(None);
            }
            guarded(|| self.start_group())?;
        }
        let arrays = self.next_arrays()?;
        let rows = arrays.iter().flatten().next().map_or(0, |array| array.len());
        let lengths = arrays.iter().flatten().filter(|array| array.len() == rows);
        if !(1..=self.rows_left).contains(&rows) || lengths.count() != self.readers.len() {
            return Err(malformed("a column does not have as many rows as the footer says"));
        }
        self.rows_left -= rows;
        let bytes = arrays.iter().flatten().map(|array| array.get_buffer_memory_size()).sum();
        let columns = self.columns.iter().map(|column| Cells::of_column(column, &arrays)).collect::<Option<_>>();
        Ok(Some(Batch { columns: columns.ok_or_else(|| malformed("a column is not of its type"))?, rows, bytes }))
    }

    /// One for each column of the file.
    fn next_arrays(&mut self) -> Result<Vec<Option<ArrayRef>>> {
        let read = |(root, reader): &mut (usize, ParquetRecordBatchReader)| {
            guarded(|| Ok((*root, reader.next().transpose()?.map(|batch| Arc::clone(batch.column(0))))))
        };
        let mut arrays = vec![None; self.metadata.schema().fields().len()];
        for (root, array) in self.readers.par_iter_mut().map(read).collect::<Result<Vec<_>>>()? {
            arrays[root] = array;
        }
        Ok(arrays)
    }

    fn start_group(&mut self) -> Result<()> {
        let group = self.metadata.metadata().row_group(self.next_group);
        self.rows_left = group.num_rows().try_into().map_err(|_| malformed("a count of rows is negative"))?;
        self.readers.clear();
        for root in self.columns.iter().flat_map(Column::roots).filter(|_| self.rows_left > 0) {
            let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.clone(), self.metadata.clone())
                .with_projection(ProjectionMask::roots(self.metadata.parquet_schema(), [root]))
                .with_row_groups(vec![self.next_group])
                .with_batch_size(batch_rows(group));
            self.readers.push((root, reader.build()?));
        }
        self.next_group += 1;
        Ok(())
    }
}

fn batch_rows(group: &RowGroupMetaData) -> usize {
    let rows = group.num_rows().unsigned_abs().max(1);
    // A dictionary or a run of nulls takes far more in memory than in the file.
    let in_memory = |chunk: &ColumnChunkMetaData| {
        let stored = chunk.uncompressed_size().max(chunk.unencoded_byte_array_data_bytes().unwrap_or_default());
        let width = chunk.column_descr().type_length().max(4).unsigned_abs();
        stored.unsigned_abs().max(chunk.num_values().unsigned_abs().max(rows).saturating_mul(width.into()))
    };
    let row_bytes = group.columns().iter().map(in_memory).fold(0, u64::saturating_add) / rows;
    (BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS).try_into().unwrap_or(1)
}

fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    contain_panic(work).unwrap_or_else(|| Err(malformed("its parts contradict each other")))
}

fn malformed(reason: impl Into<String>) -> GeoParquetError {
    GeoParquetError::Malformed(reason.into())
}
