//! Backslash escapes in quoted strings.

pub const TRIPLE_QUOTE: &str = "\"\"\"";

/// The character for the escape at the start of `text`, and the escape's length in bytes.
pub fn decode(text: &str) -> Result<(char, usize), &'static str> {
    let character = match text.as_bytes().get(1) {
        Some(&literal @ (b'"' | b'\\' | b'/')) => char::from(literal),
        Some(b'b') => '\u{8}',
        Some(b'f') => '\u{c}',
        Some(b'n') => '\n',
        Some(b'r') => '\r',
        Some(b't') => '\t',
        Some(b'u') => return decode_unicode(text),
        _ => return Err("unknown escape; write \\\\ for a backslash, or put the string in triple quotes"),
    };
    Ok((character, 2))
}

fn decode_unicode(text: &str) -> Result<(char, usize), &'static str> {
    const LENGTH: usize = "\\u0000".len();
    let unit = |start: usize| {
        let digits = text.get(start..start + LENGTH)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
    };
    let first = unit(0).ok_or("\\u needs four hexadecimal digits; write \\\\ for a backslash")?;
    match char::decode_utf16([first].into_iter().chain(unit(LENGTH))).next() {
        Some(Ok(character)) => Ok((character, character.len_utf16() * LENGTH)),
        _ => Err("this is half of a surrogate pair; write both halves, or the character itself"),
    }
}

/// Where byte `offset` of `value` lies in `written`, provided that `written` is one string that spells `value`.
pub fn written_offset(written: &str, value: &str, offset: usize) -> Option<usize> {
    let offset = value.floor_char_boundary(offset);
    let inside = |quote| written.strip_prefix(quote)?.strip_suffix(quote);
    if written == value {
        return Some(offset);
    }
    if inside(TRIPLE_QUOTE) == Some(value) {
        return Some(TRIPLE_QUOTE.len() + offset);
    }
    let mut rest = inside("\"")?;
    let mut found = 1;
    for (index, expected) in value.char_indices() {
        let (character, length) = match rest.chars().next()? {
            '\\' => decode(rest).ok()?,
            plain => (plain, plain.len_utf8()),
        };
        if character != expected {
            return None;
        }
        if index < offset {
            found += length;
        }
        rest = &rest[length..];
    }
    rest.is_empty().then_some(found)
}
