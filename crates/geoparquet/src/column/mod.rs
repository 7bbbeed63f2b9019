//! Encoding one column of a row group, a page at a time.
//!
//! Numbers, text and bytes that are not in a collection take [`flat`], which is several times as fast as the general
//! writer of the `parquet` crate. That one takes the rest.

mod cells;
mod dictionary;
mod extremes;
mod flat;
mod hybrid;

use std::io::Write;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, FieldRef};
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::SchemaDescriptor;

use self::cells::Leaf;
use self::flat::FlatColumn;
use crate::{Codec, Layout, Result};

pub(crate) struct ColumnEncoder {
    /// The column's place in the layout.
    index: usize,
    kind: Kind,
}

enum Kind {
    /// `side` picks one side of a column of boxes.
    Flat { side: Option<usize>, column: Box<FlatColumn> },
    /// The writers of the field's leaves, for the current row group.
    General { field: FieldRef, leaves: Vec<ArrowColumnWriter> },
}

impl ColumnEncoder {
    /// In the order of the file's leaves.
    pub fn all(layout: &Layout, schema: &SchemaDescriptor, codec: Codec) -> Vec<Self> {
        let mut encoders = Vec::new();
        let mut first_side = 0;
        for (leaf, descriptor) in schema.columns().iter().enumerate() {
            let index = schema.get_column_root_idx(leaf);
            let field = &layout.schema.fields()[index];
            let is_first_leaf = encoders.last().is_none_or(|last: &Self| last.index != index);
            if is_first_leaf {
                first_side = leaf;
            }
            let flat = |side| {
                let column = FlatColumn::new(descriptor.clone(), codec, index != layout.id_column());
                Kind::Flat { side, column: Box::new(column) }
            };
            let kind = match field.data_type() {
                DataType::Struct(_) => flat(Some(leaf - first_side)),
                DataType::Boolean | DataType::List(_) | DataType::Map(..) if is_first_leaf => {
                    Kind::General { field: field.clone(), leaves: Vec::new() }
                }
                DataType::Map(..) => continue,
                _ => flat(None),
            };
            encoders.push(Self { index, kind });
        }
        encoders
    }

    pub fn begin_row_group<W: Write + Send>(
        encoders: &mut [Self],
        file: &SerializedFileWriter<W>,
        layout: &Layout,
    ) -> Result<()> {
        if encoders.iter().all(|encoder| matches!(encoder.kind, Kind::Flat { .. })) {
            return Ok(());
        }
        let factory = ArrowRowGroupWriterFactory::try_new(file, layout.schema.clone())?;
        let mut writers = factory.create_column_writers(file.flushed_row_groups().len())?.into_iter();
        for encoder in encoders {
            match &mut encoder.kind {
                Kind::Flat { .. } => drop(writers.next()),
                Kind::General { field, leaves } => {
                    let count = if matches!(field.data_type(), DataType::Map(..)) { 2 } else { 1 };
                    leaves.extend(writers.by_ref().take(count));
                }
            }
        }
        Ok(())
    }

    pub fn write_page(&mut self, page: &[RecordBatch]) -> Result<()> {
        let arrays = page.iter().map(|rows| rows.column(self.index));
        match &mut self.kind {
            Kind::Flat { side, column } => {
                let leaves = arrays.map(|array| Leaf {
                    values: side.map_or(array, |side| array.as_struct().column(side)),
                    nulls: array.nulls().filter(|nulls| nulls.null_count() > 0),
                });
                column.write_page(&leaves.collect::<Vec<_>>())
            }
            Kind::General { field, leaves } => {
                for array in arrays {
                    for (writer, leaf) in leaves.iter_mut().zip(compute_leaves(field, array)?) {
                        writer.write(&leaf)?;
                    }
                }
                Ok(())
            }
        }
    }

    /// About what the column would add to the file if the row group ended now.
    pub fn bytes(&self) -> usize {
        match &self.kind {
            Kind::Flat { column, .. } => column.bytes(),
            Kind::General { leaves, .. } => leaves.iter().map(ArrowColumnWriter::get_estimated_total_bytes).sum(),
        }
    }

    /// Does the work of ending a row group that can run in parallel, and returns the rest.
    pub fn end_row_group(&mut self) -> Result<Vec<Chunk>> {
        match &mut self.kind {
            Kind::Flat { column, .. } => Ok(vec![column.end_row_group()?]),
            Kind::General { leaves, .. } => leaves.drain(..).map(|leaf| Ok(Chunk::General(leaf.close()?))).collect(),
        }
    }
}

/// One leaf of a row group, ready for the file.
pub(crate) enum Chunk {
    Flat(bytes::Bytes, parquet::column::writer::ColumnCloseResult),
    General(parquet::arrow::arrow_writer::ArrowColumnChunk),
}

impl Chunk {
    pub fn append_to<W: Write + Send>(self, row_group: &mut SerializedRowGroupWriter<'_, W>) -> Result<()> {
        match self {
            Self::Flat(bytes, summary) => Ok(row_group.append_column(&bytes, summary)?),
            Self::General(chunk) => Ok(chunk.append_to_row_group(row_group)?),
        }
    }
}
