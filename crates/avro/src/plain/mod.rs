//! Avro of any schema, read into values.

mod decode;
mod outline;
mod schema;

pub use decode::Datum;
pub use schema::{LogicalTypes, Schema};
