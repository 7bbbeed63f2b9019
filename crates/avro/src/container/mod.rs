//! Avro's object container: a header of keys and values, then blocks of records, each closed by the file's sync marker.
//! Nothing here knows what a record holds.

mod codec;
mod reader;
mod writer;

pub use codec::Codec;
pub use reader::{Block, ContainerReader, Run};
pub(crate) use writer::ContainerWriter;

pub const MAGIC: [u8; 4] = *b"Obj\x01";
pub const SCHEMA_KEY: &str = "avro.schema";
const CODEC_KEY: &str = "avro.codec";

type SyncMarker = [u8; 16];
