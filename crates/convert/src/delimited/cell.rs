//! A cell's text, and the record printed again from its cells.

use bumpalo::collections::{String, Vec};
use geoingest_core::{Scratch, Value};

use super::dialect::Dialect;
use super::split::Cell;

#[inline]
pub(super) fn value<'a>(cell: &Cell, text: &'a str, dialect: &Dialect, scratch: &'a Scratch) -> Value<'a> {
    let written = &text[cell.span.clone()];
    if cell.escaped { unescaped(written, cell.quoted, *dialect, scratch) } else { Value::String(written) }
}

/// Adds the cell's value to `values`, written in place rather than copied there.
#[inline]
pub(super) fn push<'a>(
    cell: &Cell,
    text: &'a str,
    dialect: &Dialect,
    values: &mut Vec<'a, Value<'a>>,
    scratch: &'a Scratch,
) {
    values.push(Value::Null);
    match values.last_mut() {
        Some(place) if !cell.escaped => *place = Value::String(&text[cell.span.clone()]),
        Some(place) => *place = value(cell, text, dialect, scratch),
        None => {}
    }
}

fn unescaped<'a>(written: &str, quoted: bool, dialect: Dialect, scratch: &'a Scratch) -> Value<'a> {
    if dialect.has_null && written == "\\N" {
        return Value::Null;
    }
    let mut text = String::with_capacity_in(written.len(), &scratch.arena);
    let mut characters = written.chars();
    while let Some(character) = characters.next() {
        if !dialect.is_escape(character) {
            text.push(character);
            if quoted && dialect.is_quote(character) {
                characters.next();
            }
            continue;
        }
        match characters.next() {
            Some('r') => text.push('\r'),
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            Some('b') => text.push('\x08'),
            Some('f') => text.push('\x0c'),
            Some(next) if dialect.is_special(next) || matches!(next, '\t' | '\x08' | '\x0c') => text.push(next),
            next => text.extend([character].into_iter().chain(next)),
        }
    }
    Value::String(text.into_bump_str())
}

/// GeoMesa's `$0`: the cells as Commons CSV prints them, not the input line. Ids that hash it depend on each rule here.
pub(super) fn printed<'a>(
    line: &'a str,
    plain: bool,
    cells: &[Value<'_>],
    dialect: Dialect,
    scratch: &'a Scratch,
) -> &'a str {
    let texts = cells.iter().map(|cell| if let Value::String(text) = cell { Some(*text) } else { None }).enumerate();
    let untrimmed = || {
        texts.clone().filter_map(|(_, text)| text).map(|text| text.len() + dialect.delimiter.len_utf8()).sum::<usize>()
            > line.len()
    };
    let is_unchanged = plain
        && dialect.quote.is_none_or(|quote| {
            !line.as_bytes().contains(&quote)
                && !texts
                    .clone()
                    .any(|(index, text)| needs_quotes_for_its_ends(text.unwrap_or_default(), index, dialect))
        })
        && (!dialect.trims || untrimmed());
    if is_unchanged {
        return line;
    }

    let mut out = String::with_capacity_in(line.len() + 2 * cells.len(), &scratch.arena);
    for (index, text) in texts {
        if index > 0 {
            out.push(dialect.delimiter);
        }
        match (text, dialect.quote.map(char::from), dialect.escape.map(char::from)) {
            (None, ..) => out.push_str("\\N"),
            (Some(text), Some(quote), escape)
                if needs_quotes_for_its_ends(text, index, dialect) || text.contains(|c| dialect.is_special(c)) =>
            {
                out.push(quote);
                for character in text.chars() {
                    if character == quote || Some(character) == escape {
                        out.push(escape.unwrap_or(quote));
                    }
                    out.push(character);
                }
                out.push(quote);
            }
            (Some(text), None, Some(escape)) => {
                for character in text.chars() {
                    if dialect.is_special(character) {
                        out.push(escape);
                    }
                    out.push(match character {
                        '\r' => 'r',
                        '\n' => 'n',
                        other => other,
                    });
                }
            }
            (Some(text), ..) => out.push_str(text),
        }
    }
    out.into_bump_str()
}

#[inline]
fn needs_quotes_for_its_ends(text: &str, index: usize, dialect: Dialect) -> bool {
    let bytes = text.as_bytes();
    dialect.quotes_all
        || bytes.first().zip(bytes.last()).map_or(index == 0, |(first, last)| *first <= b'#' || *last <= b' ')
}
