//! A parsed text whose substitutions are still open.

use std::path::Path;
use std::sync::Arc;

use crate::include::Loader;
use crate::parse::{Place, parse};
use crate::tree::{Tree, merge};
use crate::{Error, Node, Source, resolve};

/// A HOCON text with its includes, before substitutions are resolved.
#[derive(Clone, Debug)]
pub struct Document {
    root: Arc<Tree>,
    warnings: Vec<Error>,
}

impl Document {
    /// Parses a file, which must be UTF-8.
    pub fn read(path: &Path) -> Result<Document, Error> {
        let mut loader = Loader::default();
        let root = loader.load(path, None, Place::default())?;
        Ok(Document { root, warnings: loader.warnings })
    }

    /// Parses a text that messages will call `name`. Its includes are looked for in the current folder.
    pub fn parse(name: &str, text: &str) -> Result<Document, Error> {
        let mut loader = Loader::default();
        let source = Source { name: name.to_owned(), path: None, text: text.to_owned() };
        let root = parse(&Arc::new(source), Place::default(), &mut loader)?;
        Ok(Document { root, warnings: loader.warnings })
    }

    /// Merges as if `other` were written above this document, so substitutions in either see both.
    #[must_use]
    pub fn with_fallback(self, mut other: Document) -> Document {
        merge(&mut other.root, self.root);
        other.warnings.extend(self.warnings);
        other
    }

    /// The includes that were skipped because there is no such file.
    pub fn warnings(&self) -> &[Error] {
        &self.warnings
    }

    /// Replaces every substitution, from the document or else the environment, and gives the root object.
    pub fn resolve(self) -> Result<Node, Error> {
        resolve::resolve(&self.root)?.to_node(0)
    }
}
