//! Text built in the row's arena, and measured as Java measures it: in UTF-16 code units.

use bumpalo::collections::String as ArenaString;
use geoingest_core::{Scratch, ValueError, limits};

use crate::failure::failure;

/// Has room for a result of the usual size.
#[inline]
pub(crate) fn start(scratch: &Scratch) -> ArenaString<'_> {
    ArenaString::with_capacity_in(64, &scratch.arena)
}

/// For a result that could be as long as the product of two inputs.
#[inline]
pub(crate) fn push_within_limit(out: &mut ArenaString<'_>, text: &str) -> Result<(), ValueError> {
    if out.len() + text.len() > limits::RECORD_BYTES {
        return Err(failure!(
            "the result passes the limit on record size, which is {} MiB",
            limits::RECORD_BYTES >> 20
        ));
    }
    out.push_str(text);
    Ok(())
}

#[inline]
pub(crate) fn length(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}

/// Where this many code units end. `None` past the end, or inside a character.
#[inline]
pub(crate) fn byte_offset(text: &str, units: usize) -> Option<usize> {
    if text.as_bytes().get(..units)?.is_ascii() {
        return Some(units);
    }
    let (mut characters, mut passed) = (text.chars(), 0);
    while passed < units {
        passed += characters.next()?.len_utf16();
    }
    (passed == units).then(|| text.len() - characters.as_str().len())
}

pub(crate) fn uppercase<'a>(text: &str, scratch: &'a Scratch) -> &'a str {
    change_case(text, str::make_ascii_uppercase, char::to_uppercase, scratch)
}

pub(crate) fn lowercase<'a>(text: &str, scratch: &'a Scratch) -> &'a str {
    // The one letter whose lower case depends on its place in the word.
    if !text.is_ascii() && text.contains('Σ') {
        return scratch.arena.alloc_str(&text.to_lowercase());
    }
    change_case(text, str::make_ascii_lowercase, char::to_lowercase, scratch)
}

fn change_case<'a, I: Iterator<Item = char>>(
    text: &str,
    of_ascii: impl Fn(&mut str),
    of_character: impl Fn(char) -> I,
    scratch: &'a Scratch,
) -> &'a str {
    if !text.is_ascii() {
        return ArenaString::from_iter_in(text.chars().flat_map(of_character), &scratch.arena).into_bump_str();
    }
    let copy = scratch.arena.alloc_str(text);
    of_ascii(copy);
    copy
}
