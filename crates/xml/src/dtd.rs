//! What a document declares for itself (entities and default attributes), and expanding references to it.

use std::collections::BTreeMap;

use bumpalo::collections::String;
use geoingest_core::limits;
use geoingest_core::text::quoted;

use crate::error::{XmlError, broken_at, malformed};
use crate::lex;

#[derive(Default)]
pub(crate) struct Dtd<'a> {
    /// An external entity has no text.
    entities: BTreeMap<&'a str, Option<&'a str>>,
    /// By element: each attribute's name, and its value as written.
    pub defaults: BTreeMap<&'a str, Vec<(&'a str, &'a str)>>,
}

/// How much text declarations have added to a record, against how much they may.
#[derive(Clone, Copy, Default)]
pub(crate) struct Expansion {
    added: usize,
    /// The length of the record so far.
    pub read: usize,
}

impl Expansion {
    pub fn add(&mut self, bytes: usize) -> Result<(), XmlError> {
        const FREE: usize = 4 << 10;
        self.added += bytes + 1;
        if self.added > (FREE + limits::XML_EXPANSION * self.read).min(limits::RECORD_BYTES) {
            let most = limits::XML_EXPANSION;
            return Err(XmlError::Limit(format!("the limit on entity expansion is {most} times a record's size")));
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Setting {
    pub in_attribute: bool,
    /// How many entities deep the text lies.
    pub depth: usize,
}

impl<'a> Dtd<'a> {
    pub fn read(doctype: &'a str) -> Self {
        let mut dtd = Self::default();
        let mut rest = doctype;
        let mut words = Vec::new();
        while let Some(first) = rest.bytes().next() {
            let until = |end| rest[1..].find(char::from(end)).map_or(rest.len(), |at| at + 2);
            let length = match first {
                b'<' if rest.starts_with("<!--") || rest.starts_with("<?") => {
                    rest = &rest[lex::markup(rest.as_bytes()).map_or(rest.len(), |(_, length)| length)..];
                    continue;
                }
                b'"' | b'\'' => until(first),
                b'(' => until(b')'),
                _ => lex::name(rest.as_bytes()).len().max(1),
            };
            let word;
            (word, rest) = rest.split_at(length);
            match first {
                b'<' => words.clear(),
                b'>' => dtd.declare(&std::mem::take(&mut words)),
                _ if first.is_ascii_whitespace() || matches!(word, "!" | "#" | "FIXED" | "NOTATION") => {}
                _ => words.push(word),
            }
        }
        dtd
    }

    /// The first declaration of a name is the one that counts.
    fn declare(&mut self, words: &[&'a str]) {
        let literal = |word: &'a str| word.strip_prefix(['"', '\''])?.strip_suffix(['"', '\'']);
        match words {
            ["ENTITY", name, value, ..] => {
                self.entities.entry(name).or_insert(literal(value));
            }
            ["ATTLIST", element, attributes @ ..] => {
                let defaults =
                    attributes.as_chunks().0.iter().filter_map(|&[name, _, value]| Some((name, literal(value)?)));
                self.defaults.entry(element).or_default().extend(defaults);
            }
            _ => {}
        }
    }

    /// Appends text with its references replaced and its line ends made LF, or blanks in an attribute.
    pub fn expand(
        &self,
        mut text: &str,
        setting: Setting,
        expansion: &mut Expansion,
        out: &mut String<'_>,
    ) -> Result<(), XmlError> {
        let is_special = |byte| matches!(byte, b'&' | b'\r') || (setting.in_attribute && matches!(byte, b'\t' | b'\n'));
        while let Some(at) = text.bytes().position(is_special) {
            out.push_str(&text[..at]);
            text = &text[at..];
            if let Some(reference) = text.strip_prefix('&') {
                let hash = usize::from(reference.starts_with('#'));
                let (name, rest) = reference.split_at(hash + lex::name(&reference.as_bytes()[hash..]).len());
                text = rest.strip_prefix(';').ok_or_else(|| broken_at(text, "& must be written &amp;"))?;
                self.replace(name, setting, expansion, out)?;
            } else {
                out.push(if setting.in_attribute { ' ' } else { '\n' });
                text = text.strip_prefix("\r\n").unwrap_or(&text[1..]);
            }
        }
        out.push_str(text);
        Ok(())
    }

    fn replace(
        &self,
        name: &str,
        setting: Setting,
        expansion: &mut Expansion,
        out: &mut String<'_>,
    ) -> Result<(), XmlError> {
        if let Some(character) = character(name) {
            out.push(character);
            return Ok(());
        }
        let fault = |what| malformed(format_args!("{} {what}", quoted(&format!("&{name};"))));
        match self.entities.get(name) {
            None if name.starts_with('#') => Err(fault("is not a character")),
            None => Err(fault("is not an entity that the document declares")),
            Some(None) => Err(fault("is an external entity, and those are never loaded")),
            Some(Some(text))
                if ["<", "&#60;", "&#x3c;", "&#x3C;", "&#38;", "&#x26;"].iter().any(|m| text.contains(m)) =>
            {
                Err(fault("is an entity that holds markup, which is not supported"))
            }
            Some(Some(_)) if setting.depth >= limits::NESTING => Err(too_deep()),
            Some(Some(text)) => {
                expansion.add(text.len())?;
                self.expand(text, Setting { depth: setting.depth + 1, ..setting }, expansion, out)
            }
        }
    }
}

pub(crate) fn too_deep() -> XmlError {
    XmlError::Limit(format!("the limit on nesting is {}", limits::NESTING))
}

fn character(name: &str) -> Option<char> {
    let code = match name {
        "amp" => return Some('&'),
        "lt" => return Some('<'),
        "gt" => return Some('>'),
        "quot" => return Some('"'),
        "apos" => return Some('\''),
        _ if let Some(digits) = name.strip_prefix("#x") => u32::from_str_radix(digits, 16),
        _ => name.strip_prefix('#')?.parse(),
    };
    char::from_u32(code.ok()?).filter(|character| *character != '\0')
}
