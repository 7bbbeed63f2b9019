//! Avro files, read into batches and written straight from their columns.
//!
//! There are three layers. `binary` is Avro's encoding of numbers, strings and arrays. `container` is the file around
//! the records: its header, blocks and codecs. `geoavro` is what GeoMesa puts in the header and the records.

mod binary;
mod container;
mod geoavro;

pub use container::Codec;
pub use geoavro::{Collections, GeoAvroEncoder, GeoAvroReader, decode_again};
