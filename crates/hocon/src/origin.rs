//! Places in a text.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use crate::Error;

/// The text of one file, or one given inline.
pub struct Source {
    /// What messages call it.
    pub name: String,
    pub path: Option<PathBuf>,
    pub text: String,
}

// The text is left out: every node would repeat it, passwords and all.
impl fmt::Debug for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Source").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A range of bytes in a source. It displays as `file:line:column`.
#[derive(Clone, Debug)]
pub struct Origin {
    pub source: Arc<Source>,
    pub span: Range<usize>,
}

impl Origin {
    /// The line on which the span starts, from 1.
    pub fn line(&self) -> usize {
        self.text_before().matches('\n').count() + 1
    }

    /// The column at which the span starts, in characters from 1.
    pub fn column(&self) -> usize {
        self.text_before().chars().rev().take_while(|&character| character != '\n').count() + 1
    }

    /// An error that points here.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error { origin: Some(self.clone()), message: message.into() }
    }

    pub(crate) fn with_span(&self, span: Range<usize>) -> Origin {
        Origin { source: Arc::clone(&self.source), span }
    }

    pub(crate) fn text(&self) -> &str {
        self.source.text.get(self.span.clone()).unwrap_or_default()
    }

    fn text_before(&self) -> &str {
        let text = &self.source.text;
        text[..text.floor_char_boundary(self.span.start)].trim_start_matches('\u{feff}')
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.source.name, self.line(), self.column())
    }
}
