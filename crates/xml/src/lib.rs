//! XML, read into an arena and queried with XPath 1.0.
//!
//! [`lex`] finds where markup ends without checking it, which is enough to cut a stream into records. A [`Builder`]
//! checks text and adds it to a tree, and can take back a record that proves to be broken. An [`XPath`] is compiled
//! once, runs on any thread, and can tell which [`Route`]s outside a record it may follow.
//!
//! Nothing is ever fetched: a reference to an external entity is an error.

mod builder;
mod dtd;
mod error;
pub mod lex;
mod path;

pub use builder::{Builder, parse};
pub use error::XmlError;
pub use path::{Anchor, Names, PathError, PatternStep, Route, XPath};
