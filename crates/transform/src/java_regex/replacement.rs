//! Replacing matches, by Java's rules for `$1`, `${name}` and the backslash.

use std::ops::Range;

use geoingest_core::text::quoted;
use geoingest_core::{Scratch, ValueError};

use super::{JavaRegex, group};
use crate::cursor::Cursor;
use crate::java_string;

pub(crate) struct Replacement(Vec<Piece>);

enum Piece {
    Text(String),
    Group(usize),
}

impl JavaRegex {
    pub fn replacement(&self, written: &str) -> Result<Replacement, String> {
        let mut text = Cursor::new(written);
        let mut pieces = Vec::new();
        while text.peek().is_some() {
            let piece = if text.eat("$") {
                self.reference(&mut text).map(Piece::Group).ok_or(r"has a $ that names no group; write \$ for a dollar")
            } else if text.eat(r"\") {
                text.advance().map(|quoted| Piece::Text(quoted.into())).ok_or("ends in a backslash")
            } else {
                Ok(Piece::Text(text.take_while(|character| !matches!(character, '$' | '\\')).into()))
            };
            pieces.push(piece.map_err(|reason| format!("the replacement {} {reason}", quoted(written)))?);
        }
        Ok(Replacement(pieces))
    }

    fn reference(&self, text: &mut Cursor<'_>) -> Option<usize> {
        if text.eat("{") {
            let name = text.take_while(|character| character != '}');
            return self.groups.iter().position(|known| known == name).filter(|_| !name.is_empty() && text.eat("}"));
        }
        super::translate::group_number(text, self.groups.len()).filter(|number| *number < self.groups.len())
    }

    /// Replaces every match, or only the first.
    pub fn replace<'a>(
        &self,
        text: &'a str,
        Replacement(pieces): &Replacement,
        every: bool,
        scratch: &'a Scratch,
    ) -> Result<&'a str, ValueError> {
        // Finding only the whole match is much faster than finding its groups.
        let groups = if pieces.iter().any(|piece| matches!(piece, Piece::Group(1..))) { self.groups.len() } else { 1 };
        let slots = scratch.arena.alloc_slice_fill_copy(2 * groups, None);
        let mut out = java_string::start(scratch);
        let mut copied = 0;
        self.each_match(text, slots, |Range { start, end }, slots| {
            out.push_str(&text[copied..start]);
            copied = end;
            for piece in pieces {
                java_string::push_within_limit(
                    &mut out,
                    match piece {
                        Piece::Text(literal) => literal,
                        Piece::Group(number) => group(slots, *number).map_or("", |range| &text[range]),
                    },
                )?;
            }
            Ok(every)
        })?;
        out.push_str(&text[copied..]);
        Ok(out.into_bump_str())
    }
}
