//! Converters: GeoMesa's declarative files that map records to features.
//!
//! A [`Catalog`] finds what the user named. `definition` parses a converter's fields, and `plan` orders and compiles
//! them once. A record `format` (`delimited`, `json`) cuts an input into pieces at record boundaries, and on any thread
//! splits a piece into records and runs the plan on each. `rows` gathers the features and the rejects.

mod catalog;
mod converter;
mod definition;
mod delimited;
mod evaluate;
mod format;
mod json;
mod plan;
mod rows;
mod settings;
mod text;
mod validator;

pub use catalog::{Catalog, Checked, Choice};
pub use converter::Converter;
pub use encoding_rs::Encoding;
pub use evaluate::{Evaluated, evaluate};
pub use format::{Input, ReadOptions, Stopped, Variables};
/// A fault in a converter or a type, with its place in the file if it has one.
pub use geoingest_hocon::Error as LoadError;
pub use geoingest_hocon::Origin;
pub use text::encoding_named;
