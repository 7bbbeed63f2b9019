//! GeoMesa's features in Avro. The header holds the type's name and spec string. A record holds its version, its id,
//! each attribute as a union with null, and its user data.
//!
//! | Record version | Differs from the one before in that |
//! |---|---|
//! | 1 | geometries are WKT |
//! | 2, 3, 4 | geometries are WKB |
//! | 5 | user data is unions, where it was Java class names and values |
//! | 6 | lists and maps are Avro's own, where they were opaque bytes, and a UUID attribute is two longs |

mod agreement;
mod encoder;
mod message;
mod names;
mod reader;
mod record;
mod schema;
mod user_data;
mod wkb;

pub use encoder::{Collections, GeoAvroEncoder};
pub use message::{message_schema, read_message};
pub use reader::{GeoAvroReader, decode_again};
pub use record::check_distinct_keys;
pub(crate) use record::text;

const NAME_KEY: &str = "sft.name";
/// The key in a container's header that makes it GeoAvro.
pub const SPEC_KEY: &str = "sft.spec";
/// Holds the version of the header, which is not that of the records.
const VERSION_KEY: &str = "version";
const HEADER_VERSION: i32 = 3;

const WKT_VERSION: u8 = 1;
const UNION_USER_DATA_VERSION: u8 = 5;
const NATIVE_VERSION: u8 = 6;

/// The branches of an attribute's union, as they are encoded.
const PRESENT: u8 = 0;
const ABSENT: u8 = 2;
