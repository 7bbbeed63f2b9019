//! A column of optional numbers, text or bytes. Its pages use a dictionary until that is full, and are plain after.

use std::mem;

use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, OffsetIndexBuilder};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::cells::Leaf;
use super::dictionary::Dictionary;
use super::extremes::Extremes;
use super::{Chunk, hybrid};
use crate::{Codec, Result};

pub(super) struct FlatColumn {
    descriptor: ColumnDescPtr,
    codec: Codec,
    tries_dictionary: bool,
    dictionary: Dictionary,
    dictionary_is_open: bool,
    /// How many values were written as indices.
    indexed: usize,
    pages: Vec<CompressedPage>,
    page_bytes: usize,
    extremes: Extremes,
    nulls: usize,
}

impl FlatColumn {
    pub fn new(descriptor: ColumnDescPtr, codec: Codec, tries_dictionary: bool) -> Self {
        Self {
            extremes: Extremes::new(&descriptor),
            descriptor,
            codec,
            tries_dictionary,
            dictionary: Dictionary::default(),
            dictionary_is_open: tries_dictionary,
            indexed: 0,
            pages: Vec::new(),
            page_bytes: 0,
            nulls: 0,
        }
    }

    pub fn write_page(&mut self, page: &[Leaf<'_>]) -> Result<()> {
        let rows = page.iter().map(|leaf| leaf.values.len()).sum();
        let nulls = page.iter().filter_map(|leaf| leaf.nulls).map(arrow_buffer::NullBuffer::null_count).sum();
        self.nulls += nulls;
        let mut body = Vec::with_capacity(rows * 2 + 64);
        hybrid::write_levels(page, rows, nulls, &mut body);
        let encoding = if nulls == rows { Encoding::PLAIN } else { self.write_values(page, rows, &mut body) };

        let page = Page::DataPage {
            buf: self.codec.compress(&body)?.into(),
            num_values: fit(rows)?,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        self.page_bytes += page.buffer().len();
        self.pages.push(CompressedPage::new(page, body.len()));
        Ok(())
    }

    fn write_values(&mut self, page: &[Leaf<'_>], rows: usize, body: &mut Vec<u8>) -> Encoding {
        if self.dictionary_is_open {
            if let Some(indices) = self.dictionary.indices(page, rows) {
                self.indexed += indices.len();
                hybrid::write_indices(&indices, self.dictionary.len, body);
                return Encoding::RLE_DICTIONARY;
            }
            self.dictionary_is_open = false;
            // Values that hardly repeated before the dictionary filled will not repeat in the next row group either.
            self.tries_dictionary = self.indexed > 2 * self.dictionary.len;
        }
        body.reserve(page.iter().map(|leaf| crate::content_bytes(std::slice::from_ref(leaf.values))).sum());
        let start = body.len();
        for leaf in page {
            leaf.accept(body);
        }
        self.extremes.observe(&body[start..]);
        Encoding::PLAIN
    }

    pub fn bytes(&self) -> usize {
        self.page_bytes + self.dictionary.plain.len()
    }

    pub fn end_row_group(&mut self) -> Result<Chunk> {
        let mut next = Self::new(self.descriptor.clone(), self.codec, self.tries_dictionary);
        next.dictionary = self.dictionary.successor();
        mem::replace(self, next).into_chunk()
    }

    fn into_chunk(mut self) -> Result<Chunk> {
        let mut bytes = TrackedWrite::new(Vec::with_capacity(self.bytes() + 32 * (self.pages.len() + 1)));
        let mut writer = SerializedPageWriter::new(&mut bytes);
        let mut encodings = vec![Encoding::PLAIN, Encoding::RLE];
        let (mut uncompressed, mut data_offset) = (0, 0);
        let Dictionary { plain, len, .. } = &self.dictionary;
        if *len > 0 {
            self.extremes.observe(plain);
            let buf = self.codec.compress(plain)?.into();
            let page =
                Page::DictionaryPage { buf, num_values: fit(*len)?, encoding: Encoding::PLAIN, is_sorted: false };
            let written = writer.write_page(CompressedPage::new(page, plain.len()))?;
            (uncompressed, data_offset) = (written.uncompressed_size, written.bytes_written);
            encodings.push(Encoding::RLE_DICTIONARY);
        }
        let (mut offsets, mut rows) = (OffsetIndexBuilder::new(), 0);
        for page in self.pages {
            let page_rows = page.num_values();
            let written = writer.write_page(page)?;
            offsets.append_offset_and_size(fit(written.offset)?, fit(written.compressed_size)?);
            offsets.append_row_count(page_rows.into());
            uncompressed += written.uncompressed_size;
            rows += u64::from(page_rows);
        }
        let bytes = bytes.into_inner()?;
        let metadata = ColumnChunkMetaData::builder(self.descriptor)
            .set_compression(self.codec.compression())
            .set_encodings(encodings)
            .set_num_values(fit(rows)?)
            .set_total_compressed_size(fit(bytes.len())?)
            .set_total_uncompressed_size(fit(uncompressed)?)
            .set_dictionary_page_offset((*len > 0).then_some(0))
            .set_data_page_offset(fit(data_offset)?)
            .set_statistics(self.extremes.statistics(self.nulls as u64))
            .build()?;
        let summary = ColumnCloseResult {
            bytes_written: bytes.len() as u64,
            rows_written: rows,
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: Some(offsets.build()),
        };
        Ok(Chunk::Flat(bytes.into(), summary))
    }
}

/// A count as the integer type that Parquet gives it.
fn fit<T>(count: impl TryInto<T>) -> Result<T, ParquetError> {
    count.try_into().map_err(|_| ParquetError::General("a page is too large".into()))
}
