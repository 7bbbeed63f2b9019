//! A HOCON parser whose values remember where they were written. It follows Java's Typesafe Config.
//!
//! `scan` reads words and strings, and `parse` builds a `tree` of them, calling on `include` for other files. The tree
//! merges repeated keys as far as it can without knowing what substitutions stand for. `resolve` then replaces the
//! substitutions, `concatenate` joins values that stand side by side, and the result is handed out as a [`Node`].
//!
//! ```
//! let text = "base { type = json }\nlive = ${base} { skip = 1 }";
//! let root = geoingest_hocon::Document::parse("feeds.conf", text)?.resolve()?;
//! let kind = root.get("live.type").unwrap();
//! assert_eq!(kind.text()?, "json");
//! assert_eq!(kind.origin.to_string(), "feeds.conf:1:15");
//! # Ok::<(), geoingest_hocon::Error>(())
//! ```

mod canonical;
mod concatenate;
mod document;
mod error;
mod escape;
mod include;
mod limits;
mod node;
mod origin;
mod parse;
mod resolve;
mod scan;
mod tree;

pub use document::Document;
pub use error::Error;
pub use node::{Member, Node, Value};
pub use origin::{Origin, Source};
