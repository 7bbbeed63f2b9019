//! Reads the smallest parts of a text: blanks, comments, words, strings and keys.

use std::borrow::Cow;
use std::sync::Arc;

use crate::escape::{self, TRIPLE_QUOTE};
use crate::tree::Key;
use crate::{Error, Origin, Source, Value};

pub struct Scanner<'a> {
    source: &'a Arc<Source>,
    pub position: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(source: &'a Arc<Source>) -> Self {
        Scanner { source, position: 0 }
    }

    pub fn rest(&self) -> &'a str {
        &self.source.text[self.position..]
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    /// Moves past `expected` if it comes next.
    #[inline]
    pub fn eat(&mut self, expected: &str) -> bool {
        let found = self.rest().starts_with(expected);
        if found {
            self.position += expected.len();
        }
        found
    }

    pub fn origin_from(&self, start: usize) -> Origin {
        Origin { source: Arc::clone(self.source), span: start..self.position }
    }

    /// The origin of the one character at `start`.
    pub fn origin_at(&self, start: usize) -> Origin {
        Origin { source: Arc::clone(self.source), span: start..self.source.text.ceil_char_boundary(start + 1) }
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        self.origin_at(self.position).error(message)
    }

    /// An error that names what comes next.
    pub fn expected(&self, wanted: &str) -> Error {
        self.error(match self.peek() {
            None => format!("expected {wanted}, found the end of the text"),
            Some('\n') => format!("expected {wanted}, found the end of the line"),
            Some(found) => format!("expected {wanted}, found `{found}`"),
        })
    }

    /// Takes the blanks that come next on this line.
    pub fn blanks(&mut self) -> &'a str {
        self.take_while(is_blank)
    }

    /// Skips blanks, comments and line ends, and tells whether a line ended.
    pub fn skip_lines(&mut self) -> bool {
        let mut line_ended = false;
        loop {
            self.blanks();
            if self.eat("\n") {
                line_ended = true;
            } else if self.eat("#") || self.eat("//") {
                self.take_while(|character| character != '\n');
            } else {
                return line_ended;
            }
        }
    }

    pub fn at_word(&self) -> bool {
        self.peek().is_some_and(is_word_character) && !self.rest().starts_with("//")
    }

    /// Takes unquoted text up to the next blank, comment or reserved character.
    pub fn word(&mut self) -> &'a str {
        let start = self.position;
        // An exponent is the one place where a plus sign needs no quotes.
        if self.peek().is_some_and(starts_number) {
            let number = self.take_while(|character| matches!(character, '0'..='9' | '.' | 'e' | 'E' | '+' | '-'));
            if !is_number(number) {
                self.position = start;
            }
        }
        loop {
            self.take_while(|character| character != '/' && is_word_character(character));
            if self.rest().starts_with("//") || !self.eat("/") {
                return &self.source.text[start..self.position];
            }
        }
    }

    /// Takes the string in double or triple quotes that comes next.
    pub fn quoted(&mut self) -> Result<Cow<'a, str>, Error> {
        let start = self.position;
        if self.eat(TRIPLE_QUOTE) {
            return self.triple_quoted(start).map(Cow::Borrowed);
        }
        self.eat("\"");
        let is_plain = |character| !matches!(character, '"' | '\\' | ..' ');
        let mut text = Cow::Borrowed(self.take_while(is_plain));
        while !self.eat("\"") {
            match self.peek() {
                Some('\\') => {
                    let (character, length) = escape::decode(self.rest()).map_err(|message| self.error(message))?;
                    self.position += length;
                    text.to_mut().push(character);
                    text.to_mut().push_str(self.take_while(is_plain));
                }
                None | Some('\n' | '\r') => {
                    let message = "this quote is not closed on its line; close it, or use triple quotes to span lines";
                    return Err(self.origin_at(start).error(message));
                }
                Some(control) => {
                    let code = u32::from(control);
                    return Err(
                        self.error(format!("quotes cannot hold a tab or control character; write \\u{code:04x}"))
                    );
                }
            }
        }
        Ok(text)
    }

    fn triple_quoted(&mut self, start: usize) -> Result<&'a str, Error> {
        let body = self.rest();
        let Some(length) = body.find(TRIPLE_QUOTE) else {
            return Err(self.origin_from(start).error("these triple quotes are never closed"));
        };
        self.position += length;
        // Only the last three quotes of a run close the string.
        let quotes = self.take_while(|character| character == '"').len();
        Ok(&body[..length + quotes - TRIPLE_QUOTE.len()])
    }

    /// Takes a dotted path and the blanks after it.
    pub fn path(&mut self) -> Result<Vec<(Key, Origin)>, Error> {
        if !self.at_key() {
            return Err(self.expected("a key"));
        }
        let mut keys = Vec::new();
        let mut key = Cow::Borrowed("");
        let mut start = self.position;
        let mut end = start;
        while self.at_key() {
            key += &self.source.text[end..self.position];
            if self.peek() == Some('"') {
                key += self.quoted()?;
            } else {
                let mut offset = self.position;
                for part in self.word().split_inclusive('.') {
                    offset += part.len();
                    key += part.trim_end_matches('.');
                    if part.ends_with('.') {
                        keys.push(self.key(&std::mem::take(&mut key), start, offset - 1)?);
                        start = offset;
                    }
                }
            }
            end = self.position;
            self.blanks();
        }
        keys.push(self.key(&key, start, end)?);
        Ok(keys)
    }

    fn at_key(&self) -> bool {
        self.peek() == Some('"') || self.at_word()
    }

    fn key(&self, key: &str, start: usize, end: usize) -> Result<(Key, Origin), Error> {
        if start == end {
            let message = "a dot needs a key on each side; if it belongs to the key, put the key in double quotes";
            return Err(self.origin_at(start).error(message));
        }
        Ok((key.into(), Origin { source: Arc::clone(self.source), span: start..end }))
    }

    #[inline]
    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|character| !wanted(character)).unwrap_or(rest.len());
        self.position += length;
        &rest[..length]
    }
}

/// What a word stands for when it is a whole value.
pub fn word_value(word: &str) -> Value {
    match word {
        "null" => Value::Null,
        "true" => Value::Boolean(true),
        "false" => Value::Boolean(false),
        _ if is_number(word) => Value::Number(word.to_owned()),
        _ => Value::String(word.to_owned()),
    }
}

fn starts_number(character: char) -> bool {
    matches!(character, '0'..='9' | '-')
}

/// As in Java, a whole number that does not fit 64 bits is a string.
fn is_number(word: &str) -> bool {
    word.starts_with(starts_number)
        && if word.contains(['.', 'e', 'E']) { word.parse::<f64>().is_ok() } else { word.parse::<i64>().is_ok() }
}

/// Java's white space, which takes in the byte order mark, without the line feed.
#[inline]
fn is_blank(character: char) -> bool {
    match character {
        '\n' | '\u{85}' => false,
        '\u{1c}'..=' ' | '\u{feff}' => true,
        _ => character.is_whitespace(),
    }
}

#[inline]
fn is_word_character(character: char) -> bool {
    let is_syntax = matches!(character, '"' | '{' | '}' | '[' | ']' | ':' | '=' | ',' | '#' | '\n');
    let is_reserved = matches!(character, '$' | '+' | '`' | '^' | '?' | '!' | '@' | '*' | '&' | '\\');
    !(is_syntax || is_reserved || is_blank(character))
}
