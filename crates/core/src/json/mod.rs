//! JSON as borrowed text. An element is the slice that spells it, so nothing is built and numbers keep their digits.

mod scan;
mod typed;

pub use scan::{JsonError, JsonErrorKind, JsonString, Scanner, check, items, members, write_compact};
pub use typed::{read_text, read_value, write_double, write_string, write_value};
