//! Avro of any schema.
//!
//! `parse` turns a [`Schema`] into a table of `node`s, to which `resolve` adds those that read one schema's data as
//! another's. `decode` walks the table to read values, `outline` lists the columns, and `write` encodes features.

mod decode;
mod from_json;
mod node;
mod outline;
mod parse;
mod properties;
mod resolve;
mod schema;
mod time;
mod usual;
pub(crate) mod write;

pub use decode::{Datum, LogicalTypes};
pub(crate) use parse::{defined_name, full_name, json_of};
pub use schema::Schema;
pub(crate) use schema::hash_of;
pub use time::fraction_of_second;
