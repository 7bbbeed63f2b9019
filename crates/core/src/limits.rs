//! The stated limits. Input that passes one fails at once, and the message names it.

/// The largest record, in bytes.
pub const RECORD_BYTES: usize = 64 << 20;
/// The deepest nesting of JSON, XML, configuration, expressions and geometry collections.
pub const NESTING: usize = 256;
/// The most attributes in a feature type. SQLite allows 2,000 columns, and a store adds a few of its own.
pub const ATTRIBUTES: usize = 1_900;
/// How many times its own size a record of XML may gain from entities, or a document from what its records share.
pub const XML_EXPANSION: usize = 100;
/// The most converters inside a composite one, at any depth.
pub const COMPOSITE_MEMBERS: usize = 1_000;
/// The largest Avro block once it is decompressed, in bytes.
pub const AVRO_BLOCK_BYTES: usize = 256 << 20;
/// The most records in an Avro block. A record of a few bytes takes far more than that in a batch.
pub const AVRO_BLOCK_RECORDS: usize = 1 << 24;
/// The largest file of a shapefile, in bytes. Its readers hold offsets in signed 32-bit integers.
pub const SHAPEFILE_BYTES: usize = (1 << 31) - 1;
/// The most files that one output may be cut into.
pub const CHUNKS: u64 = 100_000;
/// The most partitions of the file store that one commit may write to.
pub const PARTITIONS: usize = 100_000;
/// The most layers of compression and archive around an input's content.
pub const PACKING_LAYERS: usize = 8;
/// The most memory that a zstd or xz stream may ask its decoder to keep, in bytes.
pub const COMPRESSION_WINDOW_BYTES: u32 = 256 << 20;
/// The most fields and items in one Avro record.
pub const RECORD_VALUES: usize = 1 << 23;
/// The largest Parquet page once it is decompressed, in bytes.
pub const PARQUET_PAGE_BYTES: u64 = 256 << 20;
/// The deepest nesting of a Parquet schema. Its library recurses with large frames.
pub const PARQUET_NESTING: usize = 64;
