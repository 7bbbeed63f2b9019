//! Converters: GeoMesa's declarative files that map records to features.
//!
//! A [`Catalog`] finds what the user named. `definition` parses a converter's fields, and `plan` orders and compiles
//! them once. A record `format` (such as `json`) cuts an input into pieces at record boundaries, and on any thread
//! splits a piece into records and runs the plan on each. `rows` gathers the features and the rejects.
//!
//! `binary` holds the formats whose records come already typed.
//!
//! `tolerant` reads values as people write them, and `infer` writes a converter for inputs that come without one.

mod binary;
mod caches;
mod catalog;
mod composite;
mod converter;
mod definition;
mod delimited;
mod evaluate;
mod fixed_width;
mod format;
mod infer;
mod json;
mod library;
mod names;
mod plan;
mod rows;
mod settings;
mod spool;
mod text;
mod together;
mod tolerant;
mod validator;
mod xml;

pub use binary::shp::MAGIC as SHAPEFILE_MAGIC;
pub use catalog::type_config::type_as_config;
pub use catalog::{Catalog, Checked, Choice};
pub use converter::Converter;
pub use encoding_rs::Encoding;
pub use evaluate::{Evaluated, evaluate};
pub use format::{Input, ReadOptions, Stopped, Surroundings, Variables};
/// A fault in a converter or a type, with its place in the file if it has one.
pub use geoingest_hocon::Error as LoadError;
pub use geoingest_hocon::Origin;
pub use infer::{
    AvroOutput, Findings, InferError, Inference, Inferred, Meanings, Request, Sample, Survey, TextOptions,
    input_format_named,
};
pub use text::encoding_named;
pub use together::{Share, Together};
pub use tolerant::{DateOrder, DecimalMark, type_named};
