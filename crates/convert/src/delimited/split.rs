//! Finding the cells of a record.

use std::ops::Range;

use wide::u8x16;

use super::dialect::Dialect;
use crate::text::count_line_breaks;

pub(super) struct Cell {
    /// Without the quotes around it.
    pub span: Range<usize>,
    pub quoted: bool,
    /// Whether it holds an escape or a doubled quote.
    pub escaped: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    UnclosedQuote,
    TextAfterQuote,
}

pub(super) struct Split {
    /// Where the record's text ends.
    pub end: usize,
    /// Where the next record starts.
    pub next: usize,
    /// Whether it had quotes or escapes, which may hide line breaks.
    pub may_span_lines: bool,
    /// A faulty record ends with the line on which its faulty cell starts, so that a stray quote costs one record.
    pub fault: Option<Fault>,
    /// Whether the answer could change if more bytes followed.
    pub reached_end: bool,
}

impl Split {
    /// The line breaks inside the record that starts at `start`.
    #[inline]
    pub fn inner_line_breaks(&self, bytes: &[u8], start: usize) -> u64 {
        // The record's own break is counted and taken off, since it may be the LF of a CRLF whose CR was escaped.
        if self.may_span_lines {
            count_line_breaks(&bytes[start..self.next]) - u64::from(self.next > self.end)
        } else {
            0
        }
    }
}

pub(super) struct Splitter<'a> {
    bytes: &'a [u8],
    dialect: Dialect,
    delimiter: ([u8; 4], usize),
    /// Marks the bytes that may end a plain cell, among the 64 from `window`.
    stops: u64,
    window: usize,
}

impl<'a> Splitter<'a> {
    pub fn new(bytes: &'a [u8], dialect: Dialect) -> Self {
        let mut delimiter = [0; 4];
        let length = dialect.delimiter.encode_utf8(&mut delimiter).len();
        let mut splitter = Self { bytes, dialect, delimiter: (delimiter, length), stops: 0, window: 0 };
        splitter.look_from(0);
        splitter
    }

    /// Reads the record at `start`.
    #[inline]
    pub fn record(&mut self, start: usize, mut visit: impl FnMut(Cell)) -> Split {
        let mut at = start;
        let mut may_span_lines = false;
        loop {
            if self.dialect.trims {
                at = self.after_blanks(at);
            }
            let cell;
            (cell, at) = match self.bytes.get(at) {
                Some(&first) if Some(first) == self.dialect.quote => match self.quoted_cell(at, first) {
                    Ok(found) => found,
                    Err(fault) => return self.faulty_record(at, fault),
                },
                _ => self.plain_cell(at),
            };
            may_span_lines |= cell.quoted | cell.escaped;
            visit(cell);
            match self.bytes.get(at) {
                None | Some(b'\n' | b'\r') => return self.ending_at(at, may_span_lines, None),
                Some(_) => at += self.delimiter.1,
            }
        }
    }

    #[inline]
    fn ending_at(&self, end: usize, may_span_lines: bool, fault: Option<Fault>) -> Split {
        let (length, reached_end) = match self.bytes[end..] {
            [] => (0, true),
            [b'\r'] => (1, true),
            [b'\r', b'\n', ..] => (2, false),
            _ => (1, false),
        };
        Split { end, next: end + length, may_span_lines, fault, reached_end }
    }

    #[cold]
    fn faulty_record(&self, opening_quote: usize, fault: Fault) -> Split {
        let line_end = memchr::memchr2(b'\n', b'\r', &self.bytes[opening_quote..]);
        let split =
            self.ending_at(line_end.map_or(self.bytes.len(), |length| opening_quote + length), true, Some(fault));
        Split { reached_end: split.reached_end || fault == Fault::UnclosedQuote, ..split }
    }

    #[inline]
    fn ends_cell(&self, at: usize) -> bool {
        let (delimiter, length) = &self.delimiter;
        match self.bytes.get(at) {
            None | Some(b'\n' | b'\r') => true,
            Some(byte) => {
                *byte == delimiter[0] && (*length == 1 || self.bytes[at..].starts_with(&delimiter[..*length]))
            }
        }
    }

    fn after_blanks(&self, mut at: usize) -> usize {
        while !self.ends_cell(at) && is_blank(self.bytes[at]) {
            at += 1;
        }
        at
    }

    #[inline]
    fn plain_cell(&mut self, start: usize) -> (Cell, usize) {
        let mut end = self.next_stop(start);
        let mut escaped = false;
        while !self.ends_cell(end) {
            let is_escape = Some(self.bytes[end]) == self.dialect.escape;
            escaped |= is_escape;
            end = self.next_stop(self.bytes.len().min(end + 1 + usize::from(is_escape)));
        }
        let mut span = start..end;
        if self.dialect.trims {
            span.end -= self.bytes[start..end].iter().rev().take_while(|byte| is_blank(**byte)).count();
        }
        (Cell { span, quoted: false, escaped }, end)
    }

    fn quoted_cell(&self, opening: usize, quote: u8) -> Result<(Cell, usize), Fault> {
        let mut at = opening + 1;
        let mut escaped = false;
        loop {
            let rest = self.bytes.get(at..).unwrap_or_default();
            at += memchr::memchr2(quote, self.dialect.escape.unwrap_or(quote), rest).ok_or(Fault::UnclosedQuote)?;
            if self.bytes[at] == quote && self.bytes.get(at + 1) != Some(&quote) {
                break;
            }
            escaped = true;
            at += 2;
        }
        let end = self.after_blanks(at + 1);
        if self.ends_cell(end) {
            Ok((Cell { span: opening + 1..at, quoted: true, escaped }, end))
        } else if self.bytes.len() - end < self.delimiter.1 {
            // This may be the start of a delimiter whose other bytes are still to come.
            Err(Fault::UnclosedQuote)
        } else {
            Err(Fault::TextAfterQuote)
        }
    }

    /// The first line break, escape or start of a delimiter from here on, or the end.
    #[inline]
    fn next_stop(&mut self, mut from: usize) -> usize {
        loop {
            let passed = from.wrapping_sub(self.window);
            if passed < 64 {
                let ahead = self.stops >> passed;
                if ahead != 0 {
                    return from + ahead.trailing_zeros() as usize;
                }
                from = self.window + 64;
            }
            if from >= self.bytes.len() {
                return self.bytes.len();
            }
            self.look_from(from);
        }
    }

    fn look_from(&mut self, from: usize) {
        let rest = &self.bytes[from..];
        // Padding with line breaks makes the end a stop.
        let block = rest.first_chunk::<64>().copied().unwrap_or_else(|| {
            let mut padded = [b'\n'; 64];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        let wanted = [self.delimiter.0[0], b'\n', b'\r', self.dialect.escape.unwrap_or(b'\n')].map(u8x16::splat);
        self.window = from;
        self.stops = 0;
        for (index, lane) in block.as_chunks::<16>().0.iter().enumerate() {
            let [a, b, c, d] = wanted.map(|byte| u8x16::from(*lane).simd_eq(byte));
            self.stops |= u64::from((a | b | c | d).to_bitmask()) << (16 * index);
        }
    }
}

/// Java's whitespace within ASCII.
fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | 0x0b | 0x0c | 0x1c..=0x1f)
}
