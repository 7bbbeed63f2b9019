//! Finding the end of a piece of markup, in bytes that may be cut off or broken.

use memchr::memmem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Markup {
    Start,
    /// `<name/>`
    Empty,
    End,
    Comment,
    CData,
    Instruction,
    Doctype,
    /// A `<` that opens nothing, or a tag that runs into the next one.
    Broken,
}

const IS_IN_NAME: [bool; 256] = {
    let (mut table, mut byte) = ([true; 256], 0_u8);
    while byte < 0x80 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b':');
        byte += 1;
    }
    table
};

/// The name that the bytes start with, if any.
#[inline]
pub fn name(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().position(|byte| !IS_IN_NAME[usize::from(*byte)]).unwrap_or(bytes.len())]
}

#[inline]
pub fn without_prefix(name: &[u8]) -> &[u8] {
    &name[name.iter().position(|byte| *byte == b':').map_or(0, |colon| colon + 1)..]
}

/// The kind and length of the markup that starts the bytes. `None` if its end is not in them.
#[inline]
pub fn markup(bytes: &[u8]) -> Option<(Markup, usize)> {
    let until = |kind, from: usize, end: &[u8]| Some((kind, from + memmem::find(&bytes[from..], end)? + end.len()));
    match bytes.get(1)? {
        b'?' => until(Markup::Instruction, 2, b"?>"),
        b'!' if bytes.starts_with(b"<!--") => until(Markup::Comment, 4, b"-->"),
        b'!' if bytes.starts_with(b"<![CDATA[") => until(Markup::CData, 9, b"]]>"),
        b'!' if bytes.starts_with(b"<!DOCTYPE") => doctype(bytes).map(|length| (Markup::Doctype, length)),
        b'!' if bytes.len() < b"<!DOCTYPE".len() => None,
        &first if first == b'/' || IS_IN_NAME[usize::from(first)] => tag(bytes),
        _ => Some((Markup::Broken, 1)),
    }
}

#[inline]
fn tag(bytes: &[u8]) -> Option<(Markup, usize)> {
    let mut at = 1;
    loop {
        match *bytes.get(at)? {
            b'<' => return Some((Markup::Broken, at)),
            b'>' if bytes[1] == b'/' => return Some((Markup::End, at + 1)),
            b'>' => return Some((if bytes[at - 1] == b'/' { Markup::Empty } else { Markup::Start }, at + 1)),
            quote @ (b'"' | b'\'') => {
                at += 1 + bytes[at + 1..].iter().position(|byte| *byte == quote || *byte == b'<')?;
                at += usize::from(bytes[at] == quote);
            }
            _ => at += 1,
        }
    }
}

fn doctype(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut in_subset) = (1, false);
    loop {
        let rest = &bytes[at..];
        at += match *rest.first()? {
            b'>' if !in_subset => return Some(at + 1),
            quote @ (b'"' | b'\'') => memchr::memchr(quote, &rest[1..])? + 2,
            b'<' if rest.starts_with(b"<!--") || rest.starts_with(b"<?") => markup(rest)?.1,
            bracket @ (b'[' | b']') => {
                in_subset = bracket == b'[';
                1
            }
            _ => 1,
        };
    }
}

/// The value of `encoding` in the XML declaration that starts the bytes.
pub fn declared_encoding(bytes: &[u8]) -> Option<&[u8]> {
    let declaration = bytes.trim_ascii_start().strip_prefix(b"<?xml")?;
    let rest = &declaration[memmem::find(declaration, b"encoding")? + b"encoding".len()..];
    rest.trim_ascii_start().strip_prefix(b"=")?.trim_ascii_start().get(1..).map(name)
}
