//! Sets of characters. Each comes out as text that can stand between the brackets of a Rust class.

use geoingest_core::text::{quoted, unescape};

use super::translate::Flags;
use crate::cursor::{Cursor, Loaded};

pub(super) enum Escape {
    Character(char),
    Class(String),
}

/// Java's names, with what each means by default and under `(?U)`.
const NAMED: [(&str, &str, &str); 21] = [
    ("Lower", "a-z", r"\p{Lowercase}"),
    ("Upper", "A-Z", r"\p{Uppercase}"),
    ("ASCII", "[:ascii:]", "[:ascii:]"),
    ("Alpha", "a-zA-Z", r"\p{Alphabetic}"),
    ("Digit", "0-9", r"\d"),
    ("Alnum", "a-zA-Z0-9", r"\p{Alphabetic}\d"),
    ("Punct", "[:punct:]", r"\p{P}"),
    ("Graph", "[:graph:]", r"[^\s\p{Cc}\p{Cn}]"),
    ("Print", "[:print:]", r"[^\p{Zl}\p{Zp}\p{Cc}\p{Cn}]"),
    ("Blank", r"\x20\t", r"\p{Zs}\t"),
    ("Cntrl", "[:cntrl:]", r"\p{Cc}"),
    ("XDigit", "[:xdigit:]", r"\d\p{Hex_Digit}"),
    ("Space", "[:space:]", r"\s"),
    ("Word", "a-zA-Z0-9_", r"\w"),
    ("javaLowerCase", r"\p{Lowercase}", r"\p{Lowercase}"),
    ("javaUpperCase", r"\p{Uppercase}", r"\p{Uppercase}"),
    ("javaDigit", r"\d", r"\d"),
    ("javaLetter", r"\p{L}", r"\p{L}"),
    ("javaLetterOrDigit", r"\p{L}\d", r"\p{L}\d"),
    ("javaWhitespace", WHITESPACE, WHITESPACE),
    ("InCombiningDiacriticalMarks", r"\x{300}-\x{36F}", r"\x{300}-\x{36F}"),
];
const WHITESPACE: &str = r"[\s\x1C-\x1F&&[^\x85\xA0\x{2007}\x{202F}]]";

/// A spelling that means the same to Java and to Rust, anywhere in a pattern.
pub(super) fn spelled(character: char) -> String {
    format!(r"\x{{{:X}}}", u32::from(character))
}

/// The characters from `first` to `last`, and under `(?i)` the other case of the ASCII letters among them.
pub(super) fn range(first: char, last: char, flags: Flags) -> String {
    let letters = ('A'..='Z').chain('a'..='z').filter(|letter| flags.has('i') && (first..=last).contains(letter));
    let others: String = letters.map(|letter| char::from(letter as u8 ^ 0x20)).collect();
    format!("{}-{}{others}", spelled(first), spelled(last))
}

/// The class whose `[` has just been passed.
pub(super) fn bracketed(text: &mut Cursor<'_>, flags: Flags) -> Loaded<String> {
    let mut class = String::from(if text.eat("^") { "[^" } else { "[" });
    let start = text.at;
    loop {
        flags.skip_comments(text);
        if text.at > start && text.eat("]") {
            return Ok(class + "]");
        }
        class += &if text.eat("&&") {
            "&&".into()
        } else if text.eat("[") {
            text.nested(|text| bracketed(text, flags))?
        } else {
            member(text, flags)?
        };
    }
}

fn member(text: &mut Cursor<'_>, flags: Flags) -> Loaded<String> {
    let next = |text: &mut Cursor<'_>| match text.advance() {
        None => Err(text.expected("']'")),
        Some('\\') => escape(text, flags),
        Some(character) => Ok(Escape::Character(character)),
    };
    let start = text.at;
    let first = match next(text)? {
        Escape::Character(first) => first,
        Escape::Class(class) => return Ok(class),
    };
    if text.rest().starts_with("-]") || text.rest().starts_with("-[") || !text.eat("-") {
        return Ok(range(first, first, flags));
    }
    match next(text)? {
        Escape::Character(last) if first <= last => Ok(range(first, last, flags)),
        _ => Err(text.error_since(start, format_args!("{} is not a range", quoted(text.since(start))))),
    }
}

/// The escape whose backslash has just been passed.
pub(super) fn escape(text: &mut Cursor<'_>, flags: Flags) -> Loaded<Escape> {
    let start = text.at - 1;
    let letter = text.advance().ok_or_else(|| text.expected("a character after the backslash"))?;
    let members = match letter.to_ascii_lowercase() {
        'd' => Some(property("Digit", flags)),
        's' => Some(property("Space", flags)),
        'w' => Some(property("Word", flags)),
        'h' => Some(r"\t\x{180E}\p{Zs}".into()),
        'v' => Some(r"\n-\r\x85\x{2028}\x{2029}".into()),
        'p' if text.eat("{") => {
            let name = text.take_while(|character| character != '}');
            text.require("}")?;
            Some(property(name, flags))
        }
        'p' => text.advance().map(|name| property(&name.to_string(), flags)),
        _ => None,
    };
    if let Some(members) = members {
        return Ok(Escape::Class(format!("[{}{members}]", if letter.is_ascii_uppercase() { "^" } else { "" })));
    }
    let character = character(letter, text).map(Escape::Character);
    character
        .ok_or_else(|| text.error_since(start, format_args!("{} is not a supported escape", quoted(text.since(start)))))
}

fn property(name: &str, flags: Flags) -> String {
    let (name, is_unicode) = name.strip_prefix("Is").map_or((name, flags.has('U')), |name| (name, true));
    match (name, NAMED.iter().find(|named| named.0 == name)) {
        ("Lower" | "Upper", _) if flags.has('i') && !is_unicode => "a-zA-Z".into(),
        ("Lower" | "Upper" | "Lu" | "Ll" | "Lt", _) if flags.has('i') => r"\p{LC}".into(),
        (_, Some((_, ascii, unicode))) => (*if is_unicode { unicode } else { ascii }).into(),
        _ => format!(r"\p{{{name}}}"),
    }
}

fn character(letter: char, text: &mut Cursor<'_>) -> Option<char> {
    let code = |text: &mut Cursor<'_>, radix, lengths: std::ops::RangeInclusive<usize>| {
        let length = text.rest().chars().take(*lengths.end()).take_while(|digit| digit.is_digit(radix)).count();
        text.at += length;
        char::from_u32(
            u32::from_str_radix(text.since(text.at - length), radix).ok().filter(|_| lengths.contains(&length))?,
        )
    };
    match letter {
        'a' => Some('\x07'),
        'e' => Some('\x1b'),
        'f' => Some('\x0c'),
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        'c' => char::from_u32(u32::from(text.advance()?) ^ 0x40),
        '0' if text.rest().starts_with(['0', '1', '2', '3']) => code(text, 8, 1..=3),
        '0' => code(text, 8, 1..=2),
        'x' if text.eat("{") => code(text, 16, 1..=8).filter(|_| text.eat("}")),
        'x' => code(text, 16, 2..=2),
        // One escape, or the two of a surrogate pair.
        'u' => [4, 10].into_iter().find_map(|length| {
            let character = unescape(&format!(r"\u{}", text.rest().get(..length)?))?.chars().next()?;
            text.at += length;
            Some(character)
        }),
        _ => (!letter.is_ascii_alphanumeric()).then_some(letter),
    }
}
