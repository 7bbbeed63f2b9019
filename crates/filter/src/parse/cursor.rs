//! The words, marks and quoted text of a filter.

use std::fmt::Display;
use std::ops::Range;

use geoingest_core::text::quoted;

use super::Parsed;
use crate::FilterError;

/// Always rests at the start of a token, or at the end.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    pub text: &'t str,
    pub at: usize,
}

pub(super) fn fault<T>(span: Range<usize>, message: impl Display) -> Parsed<T> {
    Err(FilterError { span, message: message.to_string() })
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, at: text.len() - text.trim_start().len() }
    }

    pub fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    pub fn advance(&mut self, bytes: usize) -> &'t str {
        let (token, rest) = self.rest().split_at(bytes);
        self.at = self.text.len() - rest.trim_start().len();
        token
    }

    /// From `start` to the end of the last token.
    pub fn since(&self, start: usize) -> Range<usize> {
        start..self.text[..self.at].trim_end().len().max(start)
    }

    /// The characters ahead for which `belongs` holds.
    pub fn run(&self, belongs: impl Fn(char) -> bool) -> &'t str {
        let rest = self.rest();
        &rest[..rest.find(|character| !belongs(character)).unwrap_or(rest.len())]
    }

    /// The name or keyword ahead, or nothing.
    pub fn word(&self) -> &'t str {
        self.run(|character| character.is_alphanumeric() || matches!(character, '_' | '.' | ':'))
    }

    pub fn take(&mut self, mark: &str) -> bool {
        self.rest().starts_with(mark) && !self.advance(mark.len()).is_empty()
    }

    /// Takes all these words, in any letter case, or none.
    pub fn keyword(&mut self, words: &str) -> bool {
        let mut ahead = *self;
        let found = words.split(' ').all(|word| ahead.advance(ahead.word().len()).eq_ignore_ascii_case(word));
        if found {
            *self = ahead;
        }
        found
    }

    /// Takes the word only if a bracket follows, and the bracket too.
    pub fn opening(&mut self, word: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.keyword(word) && ahead.take("(");
        if found {
            *self = ahead;
        }
        found
    }

    pub fn expect(&mut self, mark: &str) -> Parsed<()> {
        if self.take(mark) { Ok(()) } else { self.expected(format_args!("\"{mark}\"")) }
    }

    pub fn expected<T>(&self, wanted: impl Display) -> Parsed<T> {
        self.expected_with(wanted, "")
    }

    pub fn expected_with<T>(&self, wanted: impl Display, hint: &str) -> Parsed<T> {
        let length = self.word().len().max(self.rest().chars().next().map_or(0, char::len_utf8));
        let found = if length == 0 { "the end of the filter".into() } else { quoted(&self.rest()[..length]) };
        fault(self.at..self.at + length, format_args!("expected {wanted}, found {found}{hint}"))
    }

    /// The text between two of this quote, if one is ahead. A doubled quote stands for itself.
    pub fn quoted(&mut self, quote: char) -> Parsed<Option<String>> {
        let Some(mut rest) = self.rest().strip_prefix(quote) else { return Ok(None) };
        let mut content = String::new();
        loop {
            let Some((piece, after)) = rest.split_once(quote) else {
                return fault(self.at..self.at + 1, "this quote is never closed");
            };
            content.push_str(piece);
            let Some(more) = after.strip_prefix(quote) else {
                self.advance(self.rest().len() - after.len());
                return Ok(Some(content));
            };
            content.push(quote);
            rest = more;
        }
    }
}
