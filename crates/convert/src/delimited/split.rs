//! Finding the cells of a record.

use std::ops::{ControlFlow, Range};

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
    /// The first byte of the delimiter, and the other bytes that have a meaning.
    sought: [u8x16; 5],
}

/// One bit for each of 64 bytes.
struct Marks {
    /// Only if the delimiter is a single byte.
    delimiters: u64,
    /// Line breaks, quotes, escapes, and what may start a longer delimiter.
    others: u64,
}

impl<'a> Splitter<'a> {
    pub fn new(bytes: &'a [u8], dialect: Dialect) -> Self {
        let mut delimiter = [0; 4];
        let length = dialect.delimiter.encode_utf8(&mut delimiter).len();
        let sought = [delimiter[0], b'\n', b'\r', dialect.quote.unwrap_or(b'\n'), dialect.escape.unwrap_or(b'\n')];
        Self { bytes, dialect, delimiter: (delimiter, length), sought: sought.map(u8x16::splat) }
    }

    /// Reads the record at `start`.
    #[inline]
    pub fn record(&self, start: usize, mut visit: impl FnMut(Cell)) -> Split {
        let mut at = start;
        let mut may_span_lines = false;
        loop {
            at = match self.simple_cells(at, &mut visit) {
                ControlFlow::Continue(at) => at,
                ControlFlow::Break(end) => return self.ending_at(end, may_span_lines, None),
            };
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

    /// Reads the cells that hold nothing special, which are nearly all. Returns where they stop, or the record does.
    #[inline]
    fn simple_cells(&self, mut at: usize, visit: &mut impl FnMut(Cell)) -> ControlFlow<usize, usize> {
        loop {
            let (from, Marks { mut delimiters, others }) = (at, self.marks(at));
            delimiters &= others ^ others.wrapping_sub(1);
            while delimiters != 0 {
                let end = from + delimiters.trailing_zeros() as usize;
                visit(Cell { span: self.trimmed(at..end), quoted: false, escaped: false });
                at = end + 1;
                delimiters &= delimiters - 1;
            }
            let stop = from + others.trailing_zeros() as usize;
            if others != 0 && matches!(self.bytes.get(stop), Some(b'\n' | b'\r')) {
                visit(Cell { span: self.trimmed(at..stop), quoted: false, escaped: false });
                return ControlFlow::Break(stop);
            }
            if others != 0 || at == from {
                return ControlFlow::Continue(at);
            }
        }
    }

    #[inline]
    fn trimmed(&self, mut span: Range<usize>) -> Range<usize> {
        if self.dialect.trims
            && !matches!(self.bytes[span.clone()], [] | [b'!'..=0xff] | [b'!'..=0xff, .., b'!'..=0xff])
        {
            span.start += self.bytes[span.clone()].iter().take_while(|byte| is_blank(**byte)).count();
            span.end -= self.bytes[span.clone()].iter().rev().take_while(|byte| is_blank(**byte)).count();
        }
        span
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
    fn plain_cell(&self, start: usize) -> (Cell, usize) {
        let mut end = self.next_stop(start);
        let mut escaped = false;
        while !self.ends_cell(end) {
            let is_escape = Some(self.bytes[end]) == self.dialect.escape;
            escaped |= is_escape;
            end = self.next_stop(self.bytes.len().min(end + 1 + usize::from(is_escape)));
        }
        (Cell { span: self.trimmed(start..end), quoted: false, escaped }, end)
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

    /// The first byte from here on that has a meaning, or the end.
    #[inline]
    fn next_stop(&self, mut from: usize) -> usize {
        loop {
            let Marks { delimiters, others } = self.marks(from);
            if delimiters | others != 0 {
                return from + (delimiters | others).trailing_zeros() as usize;
            }
            from += 64;
        }
    }

    #[inline]
    fn marks(&self, from: usize) -> Marks {
        let rest = &self.bytes[from..];
        let mut padded;
        let block = if let Some(block) = rest.first_chunk::<64>() {
            block
        } else {
            // Padding with line breaks makes the end a stop.
            padded = [b'\n'; 64];
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        };
        let (mut delimiters, mut others) = (0, 0);
        for (index, lane) in block.as_chunks::<16>().0.iter().enumerate() {
            let [delimiter, feed, carriage, quote, escape] = self.sought.map(|byte| u8x16::from(*lane).simd_eq(byte));
            delimiters |= u64::from(delimiter.to_bitmask()) << (16 * index);
            others |= u64::from((feed | carriage | quote | escape).to_bitmask()) << (16 * index);
        }
        if self.delimiter.1 == 1 {
            Marks { delimiters, others }
        } else {
            Marks { delimiters: 0, others: others | delimiters }
        }
    }
}

/// Java's whitespace within ASCII.
fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | 0x0b | 0x0c | 0x1c..=0x1f)
}
