//! Finding the end of an element that may be broken. Only tags with its own name and its parent's are looked at.

use std::collections::VecDeque;

use geoingest_xml::lex::{self, Markup};

#[derive(Clone, Copy)]
pub(super) enum End {
    /// The length up to the end of its end tag.
    Closed(usize),
    /// It has no end tag. The length up to whatever must be outside it.
    Unclosed(usize),
}

/// Remembers what a long search has shown, so that no text is searched again for each broken record in it.
#[derive(Default)]
pub(super) struct Boundaries {
    /// The offsets of elements that never close, in order.
    unclosed: VecDeque<u64>,
    /// For comments, CDATA sections and instructions: the offset before which none of them ends.
    unending_until: [u64; 3],
}

impl Boundaries {
    /// `bytes` start with the element, at `offset` in the input. `is_all` says that no more of them will be offered.
    pub fn end(&mut self, bytes: &[u8], offset: u64, parent: &[u8], is_all: bool) -> Option<End> {
        while self.unclosed.pop_front_if(|start| *start < offset).is_some() {}
        let name = lex::name(&bytes[1..]);
        let mut inner_starts = Vec::new();
        let (mut first_inner, mut open_parents, mut next) = (None, 0_usize, 0);
        let mut ends_with_parent = None;
        for at in memchr::memchr_iter(b'<', bytes) {
            let rest = &bytes[at..];
            let (is_end, tag) = match rest {
                _ if at < next => continue,
                [_, b'!' | b'?', ..] => {
                    next = at + self.length_of_aside(rest, offset + at as u64, is_all)?;
                    continue;
                }
                [_, b'/', tag @ ..] => (true, tag),
                _ => (false, &rest[1..]),
            };
            let is_named = |name: &[u8]| tag.first() == name.first() && lex::name(tag) == name;
            let is_own = is_named(name);
            if !is_own && (parent.is_empty() || !is_named(parent)) {
                continue;
            }
            let Some((kind, length)) = lex::markup(rest) else { break };
            match (is_own, is_end, kind) {
                (true, false, Markup::Empty) if at == 0 => return Some(End::Closed(length)),
                (true, false, _) if at == 0 => {}
                (true, false, _) if self.unclosed.front() == Some(&offset) => return Some(End::Unclosed(at)),
                (true, false, _) => {
                    first_inner.get_or_insert(at);
                    inner_starts.extend((kind != Markup::Empty).then_some(offset + at as u64));
                }
                (true, true, _) if inner_starts.pop().is_none() => return Some(End::Closed(at + length)),
                (false, true, _) if open_parents == 0 => {
                    ends_with_parent = Some(at);
                    break;
                }
                (false, true, _) => open_parents -= 1,
                (false, false, _) => open_parents += usize::from(kind != Markup::Empty),
                (true, true, _) => {}
            }
        }
        if ends_with_parent.is_none() && !is_all {
            return None;
        }
        // The last may only have been cut off by the end of the search.
        inner_starts.pop();
        self.unclosed = inner_starts.into();
        first_inner.or(ends_with_parent).map(End::Unclosed)
    }

    /// A comment or the like that never ends counts as text.
    fn length_of_aside(&mut self, rest: &[u8], offset: u64, is_all: bool) -> Option<usize> {
        let until = &mut self.unending_until[match rest {
            [_, b'?', ..] => 0,
            [_, _, b'-', ..] => 1,
            [_, _, b'[', ..] => 2,
            _ => return (rest.len() > 2 || is_all).then_some(1),
        }];
        if offset < *until {
            return Some(1);
        }
        lex::markup(rest).map(|(_, length)| length).or_else(|| {
            *until = if is_all { offset + rest.len() as u64 } else { *until };
            is_all.then_some(1)
        })
    }
}
