//! Avro files, read into batches and written straight from their columns.
//!
//! There are three layers. `binary` is Avro's encoding of numbers, strings and arrays. `container` is the file around
//! the records: its header, blocks and codecs. `geoavro` is what GeoMesa puts in the header and the records, and `plain`
//! reads records of any schema.

mod binary;
mod container;
mod geoavro;
mod plain;

pub use binary::Damage;
pub use container::{Block, Codec, ContainerReader, MAGIC, Run, SCHEMA_KEY};
pub use geoavro::{Collections, GeoAvroEncoder, GeoAvroReader, SPEC_KEY, decode_again};
pub use plain::{Datum, LogicalTypes, Schema};
