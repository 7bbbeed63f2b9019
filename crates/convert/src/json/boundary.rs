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
/// It ends before the next line that opens a value which is no part of it. A line that is not JSON at all ends by itself.
pub(super) fn end_of_broken_document(text: &str, start: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut line_ends = memchr::memchr_iter(b'\n', &bytes[start..]).map(|at| start + at);
    let before = |line_end: usize| bytes[..line_end].trim_ascii_end();
    if text[start..].starts_with("/*") {
        return text[start + 2..].find("*/").map(|length| start + length + 4);
    }
    if !matches!(bytes[start], b'{' | b'[') {
        return line_ends.next().map(|line_end| before(line_end).len());
    }
    let indent = bytes[..start].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let opens_document = |&line_end: &usize| {
        let line = &bytes[line_end + 1..];
        let blanks = line.iter().take(indent).take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let mut scanner = Scanner::new(&text[line_end + 1..]);
        matches!(line.get(blanks), Some(b'{' | b'['))
            && (!matches!(before(line_end).last(), Some(b',' | b'[' | b':'))
                || (scanner.element().is_ok() && !matches!(scanner.peek(), Some(b',' | b']' | b'}'))))
    };
    line_ends.find(opens_document).map(|line_end| before(line_end).len())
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
