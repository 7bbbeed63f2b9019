//! Where records end, in JSON that may be broken.

use geoingest_core::json::{JsonError, JsonErrorKind, Scanner};
use geoingest_core::limits;

/// Passes what may stand between top-level values: whitespace, a comma, or the mark of a JSON text sequence.
#[inline]
pub(super) fn next_document(bytes: &[u8], from: usize) -> Option<usize> {
    let gap = bytes[from..].iter().position(|byte| !matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b',' | 0x1e));
    gap.map(|gap| from + gap)
}

/// The start of the last line that opens a value right after another has closed. That happens only at the top level,
/// and no string spans lines, so JSON lines can be cut without being scanned.
pub(super) fn last_sure_start(bytes: &[u8]) -> Option<usize> {
    // In a document of many lines it would only mean that a comma is missing.
    let first_line = bytes.trim_ascii_start().split(|byte| *byte == b'\n').next()?;
    if !matches!(first_line.trim_ascii_end().last(), Some(b'}' | b']')) {
        return None;
    }
    memchr::memrchr_iter(b'\n', bytes).map(|at| at + 1).find(|&start| {
        matches!(bytes.get(start), Some(b'{' | b'['))
            && matches!(bytes[..start].trim_ascii_end().last(), Some(b'}' | b']'))
    })
}

/// Checks the top-level value at `start` with `read`. Only an object or an array can be one.
#[inline]
pub(super) fn read_document<'a>(
    text: &'a str,
    start: usize,
    read: impl FnOnce(&mut Scanner<'a>) -> Result<&'a str, JsonError>,
) -> Result<&'a str, JsonError> {
    if !matches!(text.as_bytes()[start], b'{' | b'[') {
        return Err(JsonError { offset: 0, kind: JsonErrorKind::Expected("an object or an array") });
    }
    read(&mut Scanner::new(&text[start..]))
}

/// Where the broken top-level value at `start` ends, or `None` if it runs to the end of the text.
///
/// It ends before the next line that opens a value which is no part of it, unless its lines turn out to be the items of
/// an array, which only its brackets can end. A line that is not JSON at all ends by itself.
pub(super) fn end_of_broken_document(text: &str, start: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut line_ends = line_ends(bytes, start);
    let before = |line_end: usize| bytes[..line_end].trim_ascii_end();
    if text[start..].starts_with("/*") {
        let first_line_end = line_ends.clone().next();
        let next_record = line_ends.find(|line_end| bytes.get(line_end + 1) == Some(&b'{'));
        let closing = text[start + 2..next_record.unwrap_or(text.len())].find("*/").map(|length| start + length + 4);
        return closing.or(next_record.and(first_line_end));
    }
    if !matches!(bytes[start], b'{' | b'[') {
        return line_ends.next().map(|line_end| before(line_end).len());
    }
    let indent = bytes[..start].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let mut brackets = OpenBrackets { bytes, at: start, open: Vec::new() };
    for line_end in line_ends {
        let line = &bytes[line_end + 1..];
        let blanks = line.iter().take(indent).take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let Some(&opening @ (b'{' | b'[')) = line.get(blanks) else { continue };
        let previous = before(line_end).last();
        if !matches!(previous, Some(b',' | b'[' | b':')) {
            return Some(before(line_end).len());
        }
        let mut scanner = Scanner::new(&text[line_end + 1..]);
        let is_whole = scanner.element().is_ok();
        let is_in_array = brackets.innermost_at(line_end) == Some(b'[');
        match scanner.peek() {
            _ if is_in_array && bytes[start] == b'[' && opening == b'{' => return end_of_container(bytes, start),
            _ if !is_whole => {}
            Some(b',' | b']') if is_in_array => return end_of_container(bytes, start),
            Some(b',' | b']' | b'}') if previous == Some(&b':') => {}
            _ => return Some(before(line_end).len()),
        }
    }
    None
}

/// The mark of a JSON text sequence parts records as a line break does.
fn line_ends(bytes: &[u8], start: usize) -> impl Iterator<Item = usize> + Clone {
    memchr::memchr3_iter(b'\n', b'\r', 0x1e, &bytes[start..]).map(move |at| start + at)
}

/// Whether a broken value never closes, and has several lines that are whole objects.
pub(super) fn may_hide_records(broken: &str) -> bool {
    let is_object = |line_end: &usize| {
        let line = broken[line_end + 1..].trim_start_matches([' ', '\t']);
        line.starts_with('{') && Scanner::new(line).element().is_ok()
    };
    let bytes = broken.as_bytes();
    line_ends(bytes, 0).filter(is_object).nth(1).is_some() && end_of_container(bytes, 0).is_none()
}

/// Just past the bracket that closes the one at `start`.
fn end_of_container(bytes: &[u8], start: usize) -> Option<usize> {
    let mut end = start + 1;
    loop {
        end += end_of_item(&bytes[end..]).ok()?? + 1;
        if bytes[end - 1] != b',' {
            return Some(end);
        }
    }
}

struct OpenBrackets<'a> {
    bytes: &'a [u8],
    at: usize,
    open: Vec<u8>,
}

impl OpenBrackets<'_> {
    /// For offsets that never go back.
    fn innermost_at(&mut self, offset: usize) -> Option<u8> {
        while self.at < offset {
            match self.bytes[self.at] {
                b'"' => self.at = end_of_string(self.bytes, self.at + 1),
                bracket @ (b'{' | b'[') => self.open.push(bracket),
                b'}' | b']' => drop(self.open.pop()),
                _ => {}
            }
            self.at += 1;
        }
        self.open.last().copied()
    }
}

/// The offset of the first comma or closing bracket that is outside every bracket opened from here on. Only brackets and
/// strings are followed, so the end of an array item is found even if the item is broken in some other way.
pub(super) fn end_of_item(bytes: &[u8]) -> Result<Option<usize>, JsonErrorKind> {
    let (mut depth, mut at) = (0_usize, 0);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => at = end_of_string(bytes, at + 1),
            b'{' | b'[' if depth == limits::NESTING => return Err(JsonErrorKind::TooDeep),
            b'{' | b'[' => depth += 1,
            b',' | b']' | b'}' if depth == 0 => return Ok(Some(at)),
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
        if depth > 0 {
            at += bytes.get(at..).map_or(0, structural_distance);
        }
    }
    Ok(None)
}

/// How far it is to the next quote or bracket, or to the last few bytes.
#[inline]
fn structural_distance(bytes: &[u8]) -> usize {
    use wide::u8x16;
    let (lanes, _) = bytes.as_chunks::<16>();
    for (index, lane) in lanes.iter().enumerate() {
        let lane = u8x16::from(*lane);
        // Square and curly brackets differ in this one bit.
        let folded = lane | u8x16::splat(0x20);
        let is = |lane: u8x16, byte| lane.simd_eq(u8x16::splat(byte));
        let hits = (is(lane, b'"') | is(folded, b'{') | is(folded, b'}')).to_bitmask();
        if hits != 0 {
            return index * 16 + hits.trailing_zeros() as usize;
        }
    }
    lanes.len() * 16
}

/// The offset of the closing quote, or of the line break that shows that it is missing.
fn end_of_string(bytes: &[u8], mut at: usize) -> usize {
    while let Some(distance) = bytes.get(at..).and_then(|rest| memchr::memchr3(b'"', b'\\', b'\n', rest)) {
        at += distance;
        if bytes[at] != b'\\' {
            return at;
        }
        at += 2;
    }
    bytes.len()
}

/// The whole items at the start of what follows an array's opening bracket, or one of its commas.
pub(super) struct Items {
    /// Up to the comma or bracket after the last of them.
    pub length: usize,
    pub count: usize,
    /// Whether that is the array's closing bracket.
    pub closed: bool,
}

pub(super) fn whole_items(bytes: &[u8], most: usize) -> Result<Items, JsonErrorKind> {
    let mut items = Items { length: 0, count: 0, closed: false };
    let mut from = 0;
    while !items.closed
        && items.count < most
        && let Some(distance) = end_of_item(&bytes[from..])?
    {
        let end = from + distance;
        from = end + 1;
        // A brace too many belongs to the item.
        if bytes[end] != b'}' {
            items = Items { length: end, count: items.count + 1, closed: bytes[end] == b']' };
        }
    }
    Ok(items)
}
