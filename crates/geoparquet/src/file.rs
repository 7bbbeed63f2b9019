//! Writing one file: rows are gathered into pages, and pages into row groups.

use std::io::Write;
use std::sync::Arc;

use arrow_array::RecordBatch;
use parquet::arrow::ArrowSchemaConverter;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use rayon::prelude::*;

use crate::column::ColumnEncoder;
use crate::column_order::OrderFixer;
use crate::footer::Footer;
use crate::{Codec, Layout, Result, content_bytes};

/// The size of a page's values across all columns. It is also what a reader decodes at a time.
const PAGE_BYTES: usize = 4 << 20;
/// Each batch that waits for its page costs memory of its own, however few its rows.
const PAGE_BATCHES: usize = 2048;
/// A row group stays in memory, encoded, until it ends.
const ROW_GROUP_BYTES: usize = 48 << 20;
/// Small enough for queries to skip, and for the disk to be kept busy while the next is encoded.
const ROW_GROUP_ROWS: usize = 250_000;

/// Writes rows that a [`Layout`] made. The calling thread only hands out work and copies finished bytes.
pub struct FileWriter<W: Write + Send> {
    file: SerializedFileWriter<OrderFixer<W>>,
    layout: Arc<Layout>,
    footer: Footer,
    columns: Vec<ColumnEncoder>,
    target_size: usize,
    page: Vec<RecordBatch>,
    page_bytes: usize,
    row_group_rows: usize,
    row_group_bytes: usize,
}

impl<W: Write + Send> FileWriter<W> {
    /// With a `target_size`, the file takes no more rows once it is about that large.
    pub fn new(out: W, layout: Arc<Layout>, codec: Codec, target_size: Option<u64>) -> Result<Self> {
        let schema = ArrowSchemaConverter::new().convert(&layout.schema)?;
        let properties = WriterProperties::builder()
            .set_compression(codec.compression())
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .build();
        Ok(Self {
            file: SerializedFileWriter::new(OrderFixer::new(out), schema.root_schema_ptr(), Arc::new(properties))?,
            footer: Footer::new(&layout),
            columns: ColumnEncoder::all(&layout, &schema, codec),
            layout,
            target_size: target_size.and_then(|size| size.try_into().ok()).unwrap_or(usize::MAX),
            page: Vec::new(),
            page_bytes: 0,
            row_group_rows: 0,
            row_group_bytes: 0,
        })
    }

    /// Returns how many rows it took, which is all of them unless the file is now full.
    pub fn write(&mut self, rows: &RecordBatch) -> Result<usize> {
        let page_limit = PAGE_BYTES.min(self.target_size / 4);
        let (count, bytes) = (rows.num_rows(), content_bytes(rows.columns()));
        if bytes > page_limit && count > 1 {
            let half = count / 2;
            let taken = self.write(&rows.slice(0, half))?;
            return Ok(if taken < half { taken } else { half + self.write(&rows.slice(half, count - half))? });
        }
        if self.page_bytes + bytes > page_limit || self.page.len() == PAGE_BATCHES {
            self.end_page()?;
        }
        let has_rows = self.row_group_rows > 0 || !self.file.flushed_row_groups().is_empty();
        if count == 0 || (has_rows && self.file.bytes_written() + self.row_group_bytes >= self.target_size) {
            return Ok(0);
        }
        self.page.push(rows.clone());
        self.page_bytes += bytes;
        Ok(count)
    }

    fn end_page(&mut self) -> Result<()> {
        if self.page.is_empty() {
            return Ok(());
        }
        if self.row_group_rows == 0 {
            ColumnEncoder::begin_row_group(&mut self.columns, &self.file, &self.layout)?;
        }
        let encode =
            || self.columns.par_iter_mut().with_max_len(1).try_for_each(|column| column.write_page(&self.page));
        rayon::join(encode, || self.footer.observe(&self.page)).0?;
        self.row_group_rows += self.page.drain(..).map(|rows| rows.num_rows()).sum::<usize>();
        self.row_group_bytes = self.columns.iter().map(ColumnEncoder::bytes).sum();
        self.page_bytes = 0;

        if self.row_group_rows >= ROW_GROUP_ROWS || self.row_group_bytes >= ROW_GROUP_BYTES {
            self.end_row_group()?;
        }
        Ok(())
    }

    fn end_row_group(&mut self) -> Result<()> {
        let chunks: Vec<_> = self.columns.par_iter_mut().map(ColumnEncoder::end_row_group).collect::<Result<_>>()?;
        let mut row_group = self.file.next_row_group()?;
        for chunk in chunks.into_iter().flatten() {
            chunk.append_to(&mut row_group)?;
        }
        row_group.close()?;
        (self.row_group_rows, self.row_group_bytes) = (0, 0);
        Ok(())
    }

    /// Writes the footer, flushes the output and returns what the footer holds.
    pub fn finish(mut self) -> Result<ParquetMetaData> {
        self.end_page()?;
        if self.row_group_rows > 0 {
            self.end_row_group()?;
        }
        for entry in self.footer.entries(&self.layout, self.file.flushed_row_groups()) {
            self.file.append_key_value_metadata(entry);
        }
        self.file.flush()?;
        self.file.inner_mut().begin_footer();
        let footer = self.file.finish()?;
        self.file.inner_mut().end_footer(footer.file_metadata().schema_descr().num_columns())?;
        Ok(footer)
    }
}
