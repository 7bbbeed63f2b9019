//! GeoMesa's expression language and its functions.
//!
//! Text is parsed into an [`Expression`], whose names are not yet resolved. Compiling that in a [`Scope`] checks each
//! call, prepares its patterns and paths, folds its constants and gives a [`Program`]. A program evaluates a [`Row`] on
//! any thread, and what it makes lives in that row's arena.
//!
//! A function is declared once, in its family under `functions`. The look-up, the argument checks, the tests and the
//! reference page all follow from that declaration. The small languages that arguments are written in (date patterns,
//! regexes, `printf` formats and [`JsonPath`]) each have a module.

mod avro_path;
mod cache;
mod call;
mod cast;
mod compile;
mod constant;
mod crs;
mod cursor;
mod date_pattern;
mod expression;
mod failure;
mod functions;
mod item;
mod java_number;
mod java_regex;
mod java_string;
mod json_path;
mod operand;
mod parse;
pub mod planar;
mod predicate;
mod printf;
mod program;
mod to_json;
mod z3;

pub use cache::Cache;
pub use cast::Cast;
pub use compile::Scope;
pub use crs::Crs;
pub use date_pattern::{DateReader, format_date};
pub use expression::{Expression, ExpressionError, ExpressionKind, Literal};
pub use functions::{FAMILIES, Family, Function};
pub use json_path::{Filter, JsonPath, PathFunction, Step};
pub use predicate::Comparison;
pub use program::{Program, Row};
