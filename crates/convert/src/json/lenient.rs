//! What GeoMesa's JSON reader takes beyond the standard: comments, single quotes, bare keys, `=` and `;`.
//!
//! It also takes a bare word for a string, and `[1,]` for `[1,null]`. Those could be damage, so they stay faults.

use geoingest_core::json::Scanner;

/// The text in standard JSON, line for line, if that makes it well formed: one item, or any number of documents.
pub(super) fn standard_spelling(text: &str, is_item: bool) -> Option<String> {
    let mut out = String::with_capacity(text.len() + 16);
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '#' | '/' => comment(rest, &mut out)?,
            '"' | '\'' => string(rest, first, &mut out)?,
            '=' | ';' => {
                out.push(if first == '=' { ':' } else { ',' });
                1 + usize::from(rest.starts_with("=>"))
            }
            _ if ends_word(first) => {
                out.push(first);
                1
            }
            _ => word(rest, &mut out),
        };
        rest = &rest[length..];
    }

    let mut scanner = Scanner::new(&out);
    let mut count = 0;
    while let Some(first) = scanner.peek() {
        count += 1;
        scanner.element().ok().filter(|_| if is_item { count == 1 } else { matches!(first, b'{' | b'[') })?;
    }
    Some(out)
}

fn ends_word(character: char) -> bool {
    character.is_ascii_whitespace() || "{}[]:,;=#/\\\"'".contains(character)
}

/// Each of these writes the token at the start of `text`, and returns its length.
fn comment(text: &str, out: &mut String) -> Option<usize> {
    let length = match text.strip_prefix("/*") {
        Some(inside) => inside.find("*/")? + 4,
        None if text.starts_with('#') || text.starts_with("//") => text.find(['\n', '\r']).unwrap_or(text.len()),
        None => return None,
    };
    out.push(' ');
    out.extend(text[..length].matches(['\n', '\r']));
    Some(length)
}

fn string(text: &str, quote: char, out: &mut String) -> Option<usize> {
    out.push('"');
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (at, character) if character == quote => {
                out.push('"');
                return Some(at + 1);
            }
            (_, '\\') => out.extend(['\\', characters.next()?.1]),
            (_, '"') => out.push_str("\\\""),
            (_, character) => out.push(character),
        }
    }
}

fn word(text: &str, out: &mut String) -> usize {
    let (word, after) = text.split_at(text.find(ends_word).unwrap_or(text.len()));
    if after.trim_ascii_start().starts_with([':', '=']) {
        out.extend(["\"", word, "\""]);
    } else {
        out.push_str(
            ["true", "false", "null"].into_iter().find(|known| known.eq_ignore_ascii_case(word)).unwrap_or(word),
        );
    }
    word.len()
}
