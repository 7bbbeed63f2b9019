//! Java's regular expressions. Each is translated at load, and runs in linear time unless it needs backtracking.

mod class;
mod replacement;
mod translate;

use std::ops::Range;

use geoingest_core::text::quoted;
use geoingest_core::{Scratch, ValueError};
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Input, meta};

use crate::failure::failure;
use translate::Translation;

#[derive(Debug)]
pub(crate) struct JavaRegex {
    engine: Engine,
    /// Java's anchors need look-around to treat line breaks as they do. This is the same regex for text with none.
    one_line: Option<Engine>,
    /// The name of each group, from group 0. Empty for a group with none.
    groups: Vec<String>,
}

#[derive(Debug)]
enum Engine {
    /// The usual separator of a list.
    Byte(u8),
    Linear(meta::Regex),
    Backtracking(Box<fancy_regex::Regex>),
}

/// The start and the end of each group of a match.
type Slots = [Option<NonMaxUsize>];

fn group(slots: &Slots, number: usize) -> Option<Range<usize>> {
    Some((*slots.get(2 * number)?)?.get()..slots[2 * number + 1]?.get())
}

impl JavaRegex {
    pub fn new(pattern: &str) -> Result<Self, String> {
        Self::between("", pattern, "")
    }

    /// For [`Self::is_match`] to ask whether all of a text matches.
    pub fn whole(pattern: &str) -> Result<Self, String> {
        Self::between(r"\A(?:", pattern, r")\z")
    }

    fn between(before: &str, pattern: &str, after: &str) -> Result<Self, String> {
        let build = || {
            let exact = Translation::of(pattern, false)?;
            let one_line = Translation::of(pattern, true)?;
            let engine = |translation: &Translation| match pattern.as_bytes() {
                [byte] if before.is_empty() && !br".^$|".contains(byte) => Ok(Engine::Byte(*byte)),
                [b'\\', byte] if before.is_empty() && byte.is_ascii_punctuation() => Ok(Engine::Byte(*byte)),
                _ => Engine::new(&format!("{before}{}{after}", translation.pattern), translation.backtracks),
            };
            let one_line = (one_line.pattern != exact.pattern).then(|| engine(&one_line)).transpose()?;
            Ok(Self { engine: engine(&exact)?, one_line, groups: exact.groups })
        };
        build().map_err(|reason: String| format!("in the regex {}: {reason}", quoted(pattern)))
    }

    fn engine_for(&self, text: &str) -> &Engine {
        // These bytes start every line break that Java knows, and a few other characters.
        let is_one_line = || !text.is_empty() && !text.bytes().any(|byte| matches!(byte, b'\n' | b'\r' | 0xC2 | 0xE2));
        self.one_line.as_ref().filter(|_| is_one_line()).unwrap_or(&self.engine)
    }

    pub fn is_match(&self, text: &str) -> Result<bool, ValueError> {
        Ok(self.engine_for(text).search(text, 0, &mut [None; 2])?.is_some())
    }

    /// Shows each match in turn, until `visit` gives false.
    fn each_match(
        &self,
        text: &str,
        slots: &mut Slots,
        mut visit: impl FnMut(Range<usize>, &Slots) -> Result<bool, ValueError>,
    ) -> Result<(), ValueError> {
        let engine = self.engine_for(text);
        let mut from = 0;
        while from <= text.len()
            && let Some(found) = engine.search(text, from, slots)?
        {
            // Unlike Rust, Java lets an empty match touch the match before it.
            from = found.end
                + if found.is_empty() { text[found.end..].chars().next().map_or(1, char::len_utf8) } else { 0 };
            if !visit(found, slots)? {
                break;
            }
        }
        Ok(())
    }

    /// Java's `split`, which drops the empty pieces at the end.
    pub fn split<'a>(&self, text: &'a str, scratch: &'a Scratch) -> Result<&'a [&'a str], ValueError> {
        let mut pieces = bumpalo::collections::Vec::with_capacity_in(8, &scratch.arena);
        let mut start = 0;
        self.each_match(text, &mut [None; 2], |separator, _| {
            if separator.end > 0 {
                pieces.push(&text[start..separator.start]);
                start = separator.end;
            }
            Ok(true)
        })?;
        pieces.push(&text[start..]);
        pieces.truncate(pieces.iter().rposition(|piece| !piece.is_empty()).map_or(0, |last| last + 1));
        Ok(pieces.into_bump_slice())
    }
}

impl Engine {
    fn new(pattern: &str, backtracks: bool) -> Result<Self, String> {
        if backtracks {
            let regex = fancy_regex::Regex::new(pattern).map_err(|error| error.to_string())?;
            return Ok(Self::Backtracking(Box::new(regex)));
        }
        meta::Regex::new(pattern).map(Self::Linear).map_err(|error| match error.syntax_error() {
            // The lines before the last show the translation, which the user did not write.
            Some(syntax) => syntax.to_string().lines().last().unwrap_or_default().replace("error: ", ""),
            None => "it is too large".into(),
        })
    }

    #[inline]
    fn search(&self, text: &str, from: usize, slots: &mut Slots) -> Result<Option<Range<usize>>, ValueError> {
        match self {
            Self::Byte(byte) => {
                let Some(distance) = memchr::memchr(*byte, &text.as_bytes()[from..]) else { return Ok(None) };
                slots[..2].copy_from_slice(&[from + distance, from + distance + 1].map(NonMaxUsize::new));
            }
            Self::Linear(regex) => {
                if regex.search_slots(&Input::new(text).range(from..), slots).is_none() {
                    return Ok(None);
                }
            }
            Self::Backtracking(regex) => {
                let captures = regex.captures_from_pos(text, from);
                let too_hard = |_| failure!("the regex backtracks too much on {}", quoted(text));
                let Some(captures) = captures.map_err(too_hard)? else { return Ok(None) };
                for (ends, found) in slots.as_chunks_mut().0.iter_mut().zip(captures.iter()) {
                    *ends = found.map_or([None; 2], |found| [found.start(), found.end()].map(NonMaxUsize::new));
                }
            }
        }
        Ok(group(slots, 0))
    }
}
