//! A pull scanner that checks all that it passes. Beyond the standard it takes `NaN` and `Infinity`, which Python writes.

use std::fmt;

use crate::text::{quoted, unescape};
use crate::{Scratch, ValueError, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JsonErrorKind {
    #[error("the JSON stops short")]
    CutShort,
    #[error("the limit on nesting is {}", limits::NESTING)]
    TooDeep,
    #[error("the JSON needs {0}")]
    Expected(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind}")]
pub struct JsonError {
    pub offset: usize,
    pub kind: JsonErrorKind,
}

impl From<JsonError> for ValueError {
    fn from(error: JsonError) -> Self {
        Self::new(error)
    }
}

/// What stands between a string's quotes.
#[derive(Clone, Copy, Debug)]
pub struct JsonString<'a> {
    raw: &'a str,
    escaped: bool,
}

impl<'a> JsonString<'a> {
    /// The string that a well-formed element is, if it is one.
    #[inline]
    pub fn of(element: &'a str) -> Option<Self> {
        let raw = element.strip_prefix('"')?.strip_suffix('"')?;
        Some(Self { raw, escaped: raw.as_bytes().contains(&b'\\') })
    }

    #[inline]
    pub fn is(self, text: &str) -> bool {
        if self.escaped { unescape(self.raw).as_deref() == Some(text) } else { self.raw == text }
    }

    #[inline]
    pub fn text(self, scratch: &'a Scratch) -> Result<&'a str, ValueError> {
        if !self.escaped {
            return Ok(self.raw);
        }
        let text = unescape(self.raw)
            .ok_or_else(|| ValueError::new(format_args!("{} holds half of a surrogate pair", quoted(self.raw))))?;
        Ok(scratch.arena.alloc_str(&text))
    }
}

#[derive(Clone, Debug)]
pub struct Scanner<'a> {
    text: &'a str,
    offset: usize,
    depth: usize,
}

impl<'a> Scanner<'a> {
    #[inline]
    pub fn new(text: &'a str) -> Self {
        Self { text, offset: 0, depth: 0 }
    }

    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The text from `start` to here.
    #[inline]
    pub fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.offset]
    }

    #[inline]
    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.offset).copied()
    }

    /// Passes whitespace and shows the next byte.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.byte() {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.offset += 1,
                other => return other,
            }
        }
    }

    #[cold]
    fn expected(&self, what: &'static str) -> JsonError {
        let kind = if self.byte().is_none() { JsonErrorKind::CutShort } else { JsonErrorKind::Expected(what) };
        JsonError { offset: self.offset, kind }
    }

    #[inline]
    fn eat(&mut self, wanted: u8) -> bool {
        let found = self.peek() == Some(wanted);
        self.offset += usize::from(found);
        found
    }

    /// Passes one element and returns it.
    #[inline]
    pub fn element(&mut self) -> Result<&'a str, JsonError> {
        let first = self.peek();
        let start = self.offset;
        match first {
            Some(b'"') => drop(self.string()?),
            Some(b'{' | b'[') => self.container()?,
            Some(b'-' | b'0'..=b'9') => self.number()?,
            _ => self.word(&["true", "false", "null", "NaN", "Infinity"])?,
        }
        Ok(self.since(start))
    }

    fn container(&mut self) -> Result<(), JsonError> {
        if self.byte() == Some(b'{') {
            self.object(|_, scanner| scanner.element().map(drop))
        } else {
            self.array(|scanner| scanner.element().map(drop))
        }
    }

    /// Passes the object that is next. `member` must pass the value of each key.
    #[inline]
    pub fn object<E: From<JsonError>>(
        &mut self,
        mut member: impl FnMut(JsonString<'a>, &mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        self.sequence([b'{', b'}'], ["an object", "',' or '}'"], |scanner| member(scanner.key()?, scanner))
    }

    /// Passes the array that is next. `item` must pass one element.
    #[inline]
    pub fn array<E: From<JsonError>>(&mut self, item: impl FnMut(&mut Self) -> Result<(), E>) -> Result<(), E> {
        self.sequence([b'[', b']'], ["an array", "',' or ']'"], item)
    }

    #[inline]
    fn sequence<E: From<JsonError>>(
        &mut self,
        [open, close]: [u8; 2],
        [opening, continuation]: [&'static str; 2],
        mut item: impl FnMut(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        if !self.eat(open) {
            return Err(self.expected(opening).into());
        }
        if self.depth == limits::NESTING {
            return Err(JsonError { offset: self.offset - 1, kind: JsonErrorKind::TooDeep }.into());
        }
        if self.eat(close) {
            return Ok(());
        }
        self.depth += 1;
        loop {
            item(self)?;
            if !self.eat(b',') {
                self.depth -= 1;
                return if self.eat(close) { Ok(()) } else { Err(self.expected(continuation).into()) };
            }
        }
    }

    #[inline]
    fn key(&mut self) -> Result<JsonString<'a>, JsonError> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a key in double quotes"));
        }
        let key = self.string()?;
        if self.eat(b':') { Ok(key) } else { Err(self.expected("':'")) }
    }

    #[inline]
    fn string(&mut self) -> Result<JsonString<'a>, JsonError> {
        let start = self.offset + 1;
        let mut escaped = false;
        self.offset = start;
        loop {
            self.offset += plain_run(&self.text.as_bytes()[self.offset..]);
            match self.byte() {
                Some(b'"') => break,
                Some(b'\\') => {
                    escaped = true;
                    self.escape()?;
                }
                // A raw line break means that the closing quote is missing. Other controls are plainly data.
                None | Some(b'\n' | b'\r') => return Err(self.expected("a closing quote")),
                Some(_) => self.offset += 1,
            }
        }
        self.offset += 1;
        Ok(JsonString { raw: &self.text[start..self.offset - 1], escaped })
    }

    fn escape(&mut self) -> Result<(), JsonError> {
        self.offset += match &self.text.as_bytes()[self.offset + 1..] {
            [b'"' | b'\\' | b'/' | b'\'' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'u', rest @ ..] if rest.get(..4).is_some_and(|hex| hex.iter().all(u8::is_ascii_hexdigit)) => 6,
            _ => return Err(self.expected("a valid escape")),
        };
        Ok(())
    }

    #[inline]
    fn number(&mut self) -> Result<(), JsonError> {
        self.offset += usize::from(self.byte() == Some(b'-'));
        match self.byte() {
            Some(b'0') => self.offset += 1,
            Some(b'I') => return self.word(&["Infinity"]),
            _ => self.digits()?,
        }
        if self.byte() == Some(b'.') {
            self.offset += 1;
            self.digits()?;
        }
        if let Some(b'e' | b'E') = self.byte() {
            self.offset += 1;
            self.offset += usize::from(matches!(self.byte(), Some(b'+' | b'-')));
            self.digits()?;
        }
        Ok(())
    }

    #[inline]
    fn digits(&mut self) -> Result<(), JsonError> {
        let count = self.text.as_bytes()[self.offset..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.offset += count;
        if count == 0 { Err(self.expected("a digit")) } else { Ok(()) }
    }

    fn word(&mut self, words: &[&str]) -> Result<(), JsonError> {
        let word = words.iter().find(|word| self.text[self.offset..].starts_with(**word));
        self.offset += word.ok_or_else(|| self.expected("a value"))?.len();
        Ok(())
    }
}

/// How many bytes come before the first quote, backslash or control character. Looks at eight bytes at a time.
#[inline]
pub(super) fn plain_run(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word & (ONES << 7);
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let special = equal(word, b'"') | equal(word, b'\\') | below(word, b' ');
        if special != 0 {
            return index * 8 + special.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..b' ')).count()
}

/// The one element that `text` holds, without the whitespace around it.
pub fn check(text: &str) -> Result<&str, JsonError> {
    let mut scanner = Scanner::new(text);
    let element = scanner.element()?;
    if scanner.peek().is_some() { Err(scanner.expected("to end")) } else { Ok(element) }
}

/// The items of a well-formed array. Any other element has none.
pub fn items(element: &str) -> impl Iterator<Item = &str> {
    children(element, b'[', |scanner| scanner.element().ok())
}

/// The keys and values of a well-formed object. Any other element has none.
pub fn members(element: &str) -> impl Iterator<Item = (JsonString<'_>, &str)> {
    children(element, b'{', |scanner| Some((scanner.key().ok()?, scanner.element().ok()?)))
}

fn children<'a, T>(
    element: &'a str,
    mut before_child: u8,
    child: impl Fn(&mut Scanner<'a>) -> Option<T>,
) -> impl Iterator<Item = T> {
    let mut scanner = Scanner::new(element);
    std::iter::from_fn(move || scanner.eat(std::mem::replace(&mut before_child, b',')).then(|| child(&mut scanner))?)
}

/// A well-formed element as Gson prints it: no whitespace, numbers as they were spelled, and only the escapes it needs.
pub fn write_compact(element: &str, out: &mut impl fmt::Write) -> fmt::Result {
    let mut scanner = Scanner::new(element);
    while let Some(first) = scanner.peek() {
        let start = scanner.offset;
        if first != b'"' {
            scanner.offset += element[start..].find(['"', ' ', '\n', '\r', '\t']).unwrap_or(element.len() - start);
            out.write_str(scanner.since(start))?;
            continue;
        }
        let string = scanner.string().map_err(|_| fmt::Error)?;
        let is_canonical = plain_run(string.raw.as_bytes()) == string.raw.len() && !string.raw.contains('\u{2028}');
        match (!is_canonical || string.raw.contains('\u{2029}')).then(|| unescape(string.raw)).flatten() {
            Some(text) => {
                let mut escaped = Vec::new();
                super::write_string(&text, &mut escaped);
                let escaped = String::from_utf8_lossy(&escaped);
                out.write_str(&escaped.replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029"))?;
            }
            None => out.write_str(scanner.since(start))?,
        }
    }
    Ok(())
}
