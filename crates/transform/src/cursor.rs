//! A place in a text that is being parsed at load.

use std::fmt::Display;

use geoingest_core::limits;
use geoingest_core::text::quoted;

use crate::ExpressionError;

pub(crate) type Loaded<T> = Result<T, ExpressionError>;

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'t> {
    text: &'t str,
    pub at: usize,
    pub depth: usize,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, at: 0, depth: 0 }
    }

    pub fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    pub fn since(&self, start: usize) -> &'t str {
        &self.text[start..self.at]
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn advance(&mut self) -> Option<char> {
        self.peek().inspect(|character| self.at += character.len_utf8())
    }

    pub fn eat(&mut self, wanted: &str) -> bool {
        let found = self.rest().starts_with(wanted);
        self.at += if found { wanted.len() } else { 0 };
        found
    }

    /// Passes the first of these spellings that is next, and gives its meaning.
    pub fn eat_any<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(spelling, _)| self.eat(spelling)).map(|(_, meaning)| *meaning)
    }

    pub fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'t str {
        let start = self.at;
        self.at += self.rest().find(|character| !belongs(character)).unwrap_or(self.rest().len());
        self.since(start)
    }

    pub fn digits(&mut self) -> &'t str {
        self.take_while(|character| character.is_ascii_digit())
    }

    pub fn blanks(&mut self) -> &mut Self {
        self.take_while(|character| character.is_ascii_whitespace());
        self
    }

    /// What stands between the quote that is next and its partner, with its escapes as they were written.
    pub fn between_quotes(&mut self) -> Loaded<&'t str> {
        let start = self.at;
        let quote = self.advance();
        loop {
            match self.advance() {
                None => return Err(self.error_since(start, "this text has no closing quote")),
                Some('\\') => drop(self.advance()),
                found if found == quote => return Ok(&self.text[start + 1..self.at - 1]),
                Some(_) => {}
            }
        }
    }

    pub fn require(&mut self, wanted: &str) -> Loaded<()> {
        if self.eat(wanted) { Ok(()) } else { Err(self.expected(format_args!("'{wanted}'"))) }
    }

    pub fn expected(&self, what: impl Display) -> ExpressionError {
        let span = self.at..self.at + self.peek().map_or(0, char::len_utf8);
        let found = if span.is_empty() { "the end".into() } else { quoted(self.rest()) };
        ExpressionError::new(span, format_args!("expected {what}, but found {found}"))
    }

    pub fn error_since(&self, start: usize, message: impl Display) -> ExpressionError {
        ExpressionError::new(start..self.at, message)
    }

    /// Parses one level further in.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Loaded<T>) -> Loaded<T> {
        if self.depth >= limits::NESTING {
            return Err(self.error_since(self.at, format_args!("the limit on nesting is {}", limits::NESTING)));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// One or more items with `separator` between them.
    pub fn separated<T>(&mut self, separator: &str, mut item: impl FnMut(&mut Self) -> Loaded<T>) -> Loaded<Vec<T>> {
        let mut items = vec![item(self.blanks())?];
        while self.blanks().eat(separator) {
            items.push(item(self.blanks())?);
        }
        Ok(items)
    }
}
