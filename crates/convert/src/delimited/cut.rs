//! Cutting delimited text into pieces.

use std::time::{Duration, Instant};

use geoingest_core::ReadError;

use super::dialect::{CSV, Dialect};
use super::split::{Fault, Splitter};
use crate::format::Piece;
use crate::text::Window;

pub(super) struct Cutter {
    window: Window,
    dialect: Dialect,
    skip_lines: u64,
    /// Since when the first record of a live input has been waiting for a closing quote.
    quote_open_since: Option<Instant>,
}

impl Cutter {
    pub fn new(window: Window, dialect: Dialect, skip_lines: u64) -> Self {
        Self { window, dialect, skip_lines, quote_open_since: None }
    }

    /// The line on which the next piece starts.
    pub fn line(&self) -> u64 {
        self.window.line
    }

    pub fn next_piece(&mut self) -> Result<Option<Piece>, ReadError> {
        loop {
            let mut length = self.settled_length();
            let window = &mut self.window;
            if window.line <= self.skip_lines {
                let skipped = skipped_records(&window.bytes[..length], self.dialect, self.skip_lines - window.line);
                window.take(skipped, None);
                length -= skipped;
            }
            if length > 0 {
                self.quote_open_since = None;
                return Ok(Some(window.take(length, None)));
            }
            if window.at_end {
                return Ok(window.last_piece());
            }
            window.grow().map_err(|error| self.with_likely_cause(error))?;
        }
    }

    fn settled_length(&mut self) -> usize {
        // A stray quote must not hold up every row behind it until the next quote happens to come.
        const PATIENCE: Duration = Duration::from_secs(1);
        let bytes = &self.window.bytes;
        let length = if self.window.at_end { bytes.len() } else { whole_records(bytes, self.dialect) };
        if length > 0 || !self.window.live {
            return length;
        }
        let first = Splitter::new(bytes, self.dialect).record(0, drop);
        let is_open = first.fault == Some(Fault::UnclosedQuote) && first.next < bytes.len();
        if is_open && self.quote_open_since.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            first.next
        } else {
            0
        }
    }

    fn with_likely_cause(&self, error: ReadError) -> ReadError {
        match (error, Splitter::new(&self.window.bytes, self.dialect).record(0, drop).fault) {
            (ReadError::Malformed(message), Some(Fault::UnclosedQuote)) => {
                ReadError::Malformed(format!("{message}, and a quote that opens on this line does not close within it"))
            }
            (error, _) => error,
        }
    }
}

/// Drops the first lines of an input, whatever they hold.
pub(super) fn drop_lines(window: &mut Window, count: u64) -> Result<(), ReadError> {
    let lines = Dialect { quote: None, ..CSV };
    while window.line <= count && !(window.at_end && window.bytes.is_empty()) {
        let length = if window.at_end { window.bytes.len() } else { whole_records(&window.bytes, lines) };
        window.take(skipped_records(&window.bytes[..length], lines, count - window.line), None);
        if window.line <= count && !window.at_end {
            window.grow()?;
        }
    }
    Ok(())
}

/// The length of the records that more bytes could not change.
pub(super) fn whole_records(bytes: &[u8], dialect: Dialect) -> usize {
    // A last CR may be half of a line break.
    let lines = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    let line_start =
        |from: usize, to: usize| memchr::memrchr2(b'\n', b'\r', &lines[from..to]).map_or(from, |at| from + at + 1);
    let splitter = Splitter::new(bytes, dialect);
    let mut start = 0;
    // Only a quote or an escape can hide a line break, so lines without one need no splitting.
    while let Some(first) = dialect.quote.or(dialect.escape)
        && let Some(distance) = memchr::memchr2(first, dialect.escape.unwrap_or(first), &lines[start..])
    {
        start = line_start(start, start + distance);
        let split = splitter.record(start, drop);
        if split.reached_end {
            return start;
        }
        start = split.next;
    }
    line_start(start, lines.len())
}

/// The length of the records that end within so many line breaks.
fn skipped_records(bytes: &[u8], dialect: Dialect, breaks: u64) -> usize {
    let splitter = Splitter::new(bytes, dialect);
    let (mut start, mut passed) = (0, 0);
    while start < bytes.len() {
        let split = splitter.record(start, drop);
        passed += split.inner_line_breaks(bytes, start);
        if passed > breaks {
            break;
        }
        (start, passed) = (split.next, passed + 1);
    }
    start
}
