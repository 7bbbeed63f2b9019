//! Where a flow's data comes from.
//!
//! A new kind of source is a variant, a line in [`KINDS`], and an arm in `Server::start_sources`.

use geoingest_hocon::Node;

use super::ConfigError;
use super::section::{Section, one_of};
use crate::folder::Folder;

pub enum Source {
    /// Requests to `/ingest/{type}` and `/flume/{type}`.
    Http,
    Folder(Folder),
    #[cfg(feature = "kafka")]
    Topic(crate::topic::Topic),
}

/// Reads the whole `source` object, its `type` too.
type Read = fn(&Node) -> Result<Source, ConfigError>;

const KINDS: &[(&str, Read)] = &[
    ("http", http),
    ("folder", Folder::read),
    #[cfg(feature = "kafka")]
    ("kafka", crate::topic::Topic::read),
];

impl Source {
    pub(super) fn read(node: &Node) -> Result<Self, ConfigError> {
        node.members()?;
        one_of(node.get("type").ok_or_else(|| node.error("a source needs \"type\""))?, KINDS)?(node)
    }
}

fn http(node: &Node) -> Result<Source, ConfigError> {
    Section::new(node, &["type"]).map(|_| Source::Http)
}
