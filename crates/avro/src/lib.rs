//! Avro files and messages, read into batches and written straight from their columns.
//!
//! There are three layers. `binary` is Avro's encoding of numbers, strings and arrays. `container` is the file around
//! the records, and `framing` what stands around them in a message. `geoavro` is what GeoMesa puts in the header and
//! the records, and `plain` reads and writes records of any schema.
//!
//! [`Schemas`] finds the schema that a message names, in a folder or through a [`Registry`].

mod binary;
mod container;
mod framing;
mod geoavro;
mod lookup;
mod memo;
mod plain;

pub use binary::Damage;
pub use container::{Block, Codec, ContainerReader, MAGIC, Run, SCHEMA_KEY};
pub use framing::Framing;
pub use geoavro::{
    Collections, GeoAvroEncoder, GeoAvroReader, SPEC_KEY, check_distinct_keys, decode_again, message_schema,
    read_message,
};
pub use lookup::{LookupError, Registry, Schemas};
pub use plain::write::{
    AVRO_TYPE, DATE_ONLY, Design, Encoding, Losses, PlainEncoder, REQUIRED, Structure, Wants, Wish,
};
pub use plain::{Datum, LogicalTypes, Schema, fraction_of_second};
