//! Features as GeoParquet 1.1.
//!
//! A [`Layout`] says which Parquet columns a feature type has, and turns a batch into those columns on any thread. A
//! [`FileWriter`] gathers such rows into pages and encodes each page's columns in parallel. [`GeoParquetWriter`] joins
//! the two into a sink; the file store uses them apart, because it regroups rows in between. A [`GeoParquetReader`]
//! gives the features back a page at a time. A [`Table`] reads any Parquet file, whoever wrote it.

mod arrays;
mod codec;
mod column;
mod column_order;
mod file;
mod footer;
mod layout;
mod reader;
mod rows;
mod sink;
mod source;
mod table;

pub use arrays::content_bytes;
pub use codec::Codec;
pub use file::FileWriter;
pub use layout::{Flavor, Layout};
pub use reader::{GeoParquetReader, Part};
pub use rows::Rows;
pub use sink::GeoParquetWriter;
pub use source::Fetch;
pub use table::{Batch, Table};

#[derive(Debug, thiserror::Error)]
pub enum GeoParquetError {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Malformed(String),
}

impl From<parquet::errors::ParquetError> for GeoParquetError {
    fn from(error: parquet::errors::ParquetError) -> Self {
        match error {
            parquet::errors::ParquetError::External(cause) => {
                cause.downcast().map_or_else(|cause| Self::Malformed(cause.to_string()), |cause| Self::Io(*cause))
            }
            _ => Self::Malformed(error.to_string()),
        }
    }
}

impl From<arrow_schema::ArrowError> for GeoParquetError {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::Malformed(error.to_string())
    }
}

impl From<geoingest_core::ValueError> for GeoParquetError {
    fn from(error: geoingest_core::ValueError) -> Self {
        Self::Malformed(error.to_string())
    }
}

type Result<T, E = GeoParquetError> = std::result::Result<T, E>;
