//! The `parquet` converter.

use geoingest_core::{ReadError, Reject, Scratch, Value};
use geoingest_geoparquet::{Batch, GeoParquetError, Table};

use super::survey::survey;
use super::{FIELD_KEYS, Kind, Opened, Reader, Task, seekable, table, wants_logical_types};
use crate::infer::InputFormat;
use crate::{Input, ReadOptions};

pub(crate) const KIND: Kind = Kind {
    keys: &["user-data-column"],
    field_keys: FIELD_KEYS,
    option_keys: &["logical-types"],
    build: |planner| Ok(Box::new(Parquet { typed_geometries: wants_logical_types(planner.definition)? })),
};

pub(crate) const INPUT_FORMAT: InputFormat = InputFormat {
    names: &["parquet", "geoparquet"],
    // A page or the footer follows, and both start with the same byte of Thrift.
    recognises: |head| head.bytes.starts_with(if head.has_extension { b"PAR" } else { b"PAR1\x15" }),
    survey: |input, request| {
        let keys = [r#"type = "parquet""#, "options.logical-types = true"].map(String::from).into();
        Ok(survey("Parquet".into(), keys, Parquet { typed_geometries: true }.open(input)?, request))
    },
};

struct Parquet {
    typed_geometries: bool,
}

impl Reader for Parquet {
    fn open(&self, mut input: Input) -> Result<Opened, ReadError> {
        let file = seekable(&mut input)?;
        let length = file.metadata()?.len();
        let (mut table, outline) = Table::open(file, self.typed_geometries).map_err(unreadable)?;
        let (names, surroundings, mut before) = (table.names().into(), input.surroundings, 0);
        let records = outline.records.unwrap_or_default();
        let tasks = Box::new(std::iter::from_fn(move || {
            Some(table.next_batch().transpose()?.map_err(unreadable).map(|batch| {
                let rows = batch.rows as u64;
                surroundings.read_by_path(length.saturating_mul(rows) / records.max(1));
                before += rows;
                table::task(&names, batch, before - rows)
            }))
        }));
        Ok(Opened { outline, tasks })
    }

    fn again(&self, rejects: Vec<Reject>, _: &ReadOptions) -> Result<Task, ReadError> {
        Ok(table::again(rejects))
    }
}

fn unreadable(error: GeoParquetError) -> ReadError {
    match error {
        GeoParquetError::Io(cause) if cause.raw_os_error().is_some() => cause.into(),
        _ => ReadError::Malformed(format!("it cannot be read as Parquet: {error}")),
    }
}

impl table::Batch for Batch {
    fn rows(&self) -> usize {
        self.rows
    }

    fn size(&self) -> usize {
        self.bytes
    }

    #[inline]
    fn fill<'a>(&'a self, row: usize, columns: &mut [(&str, Value<'a>)], scratch: &'a Scratch) {
        self.row(row, columns, scratch);
    }
}
