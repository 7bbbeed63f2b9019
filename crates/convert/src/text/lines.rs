//! Inputs in which each line is a record.

use std::ops::Range;

use super::Window;
use crate::format::Pieces;

pub(crate) fn cut_lines(mut window: Window) -> Pieces {
    Box::new(std::iter::from_fn(move || {
        loop {
            // A last CR may be half of a line break.
            let settled = window.bytes.strip_suffix(b"\r").unwrap_or(&window.bytes);
            let whole_lines = memchr::memrchr2(b'\n', b'\r', settled).map_or(0, |at| at + 1);
            match if window.at_end { window.bytes.len() } else { whole_lines } {
                0 if window.at_end => return window.last_piece().map(Ok),
                0 if let Err(error) = window.grow() => return Some(Err(error)),
                0 => {}
                length => return Some(Ok(window.take(length, None))),
            }
        }
    }))
}

/// Each line without its break, and its number. A rejected empty line comes back as no text, and is still a line.
pub(crate) fn lines(text: &str, first_line: u64) -> impl Iterator<Item = (Range<usize>, u64)> {
    let bytes = text.as_bytes();
    let line_from =
        |start: usize| start..memchr::memchr2(b'\n', b'\r', &bytes[start..]).map_or(bytes.len(), |at| start + at);
    let spans = std::iter::successors(Some(line_from(0)), move |line| {
        let next = line.end + if bytes[line.end..].starts_with(b"\r\n") { 2 } else { 1 };
        (next < bytes.len()).then(|| line_from(next))
    });
    spans.zip(first_line..)
}
