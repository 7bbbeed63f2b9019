//! Text inputs: decoding, and counting lines.

mod lines;
mod window;

use std::borrow::Cow;
use std::ops::Range;

use encoding_rs::Encoding;
use geoingest_core::RowError;

pub(crate) use self::lines::{cut_lines, lines};
pub(crate) use self::window::Window;
use crate::format::Section;

/// Takes the web's labels, and Java's spellings of them such as `ISO8859_1` and `Cp1252`.
pub fn encoding_named(name: &str) -> Result<&'static Encoding, String> {
    let label = |name: &str| Encoding::for_label_no_replacement(name.as_bytes());
    label(name)
        .or_else(|| label(&name.replace('_', "-")))
        .or_else(|| label(&name.replace(['_', '-'], "")))
        .ok_or_else(|| format!("{name:?} is not an encoding: try UTF-8, UTF-16LE, ISO-8859-1 or windows-1252"))
}

pub(crate) fn is_transcoded(encoding: &'static Encoding) -> bool {
    encoding != encoding_rs::UTF_8
}

/// LF, CRLF and a lone CR each end a line.
pub(crate) fn count_line_breaks(bytes: &[u8]) -> u64 {
    let lone_returns = memchr::memchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', bytes).count() + lone_returns.count()) as u64
}

/// Bytes as text of the same length, with `?` for each byte that is not UTF-8, so that records can still be found.
pub(crate) fn scannable(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = simdutf8::basic::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| '?'));
    }
    text.into()
}

/// A section's text, which knows where it did not decode.
pub(crate) struct SectionText<'a> {
    pub text: Cow<'a, str>,
    bytes: &'a [u8],
    transcoded: bool,
    has_faults: bool,
}

impl<'a> SectionText<'a> {
    pub fn new(section: &Section, bytes: &'a [u8]) -> Self {
        Self::of(bytes, section.transcoded)
    }

    pub fn of(bytes: &'a [u8], transcoded: bool) -> Self {
        let text = scannable(bytes);
        let has_faults = matches!(text, Cow::Owned(_)) || (transcoded && text.contains('\u{fffd}'));
        Self { text, bytes, transcoded, has_faults }
    }

    /// Where the first line that did not decode starts.
    pub fn first_faulty_line(&self) -> usize {
        let ends = memchr::memchr_iter(b'\n', self.bytes);
        let lines = ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end));
        lines.take_while(|line| self.check(line.clone()).is_ok()).last().map_or(0, |line| line.end + 1)
    }

    #[inline]
    pub fn check(&self, span: Range<usize>) -> Result<(), RowError> {
        let decoded = |text: &str| {
            text.as_bytes() == &self.bytes[span.clone()] && !(self.transcoded && text.contains('\u{fffd}'))
        };
        if !self.has_faults || decoded(&self.text[span.clone()]) {
            return Ok(());
        }
        let encoding = if self.transcoded { "in the input's encoding" } else { "UTF-8" };
        Err(RowError::new(format!(
            "the text is not {encoding}: name the right one with --encoding, such as windows-1252"
        )))
    }
}

/// The line of each offset, for offsets that never go back.
pub(crate) struct LineCounter<'a> {
    bytes: &'a [u8],
    line: u64,
    breaks: std::iter::Peekable<memchr::Memchr2<'a>>,
}

impl<'a> LineCounter<'a> {
    pub fn new(bytes: &'a [u8], first_line: u64) -> Self {
        Self { bytes, line: first_line, breaks: memchr::memchr2_iter(b'\n', b'\r', bytes).peekable() }
    }

    #[inline]
    pub fn line_at(&mut self, offset: usize) -> u64 {
        while let Some(at) = self.breaks.next_if(|at| *at < offset) {
            self.line += u64::from(self.bytes[at] == b'\n' || self.bytes.get(at + 1) != Some(&b'\n'));
        }
        self.line
    }
}
