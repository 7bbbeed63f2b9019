//! Accumulo's label expressions, such as `ops&(eu|us)`.

use std::borrow::Cow;
use std::str::FromStr;

use foldhash::HashSet;
use geoingest_core::text::quoted;
use geoingest_core::{ValueError, limits};

/// The terms that a reader holds.
#[derive(Clone, Debug, Default)]
pub struct Authorisations(HashSet<String>);

impl FromStr for Authorisations {
    type Err = ValueError;

    /// Terms with commas between them. One that holds a comma is quoted, as in a label.
    fn from_str(text: &str) -> Result<Self, ValueError> {
        let mut terms = HashSet::default();
        let mut reader = Reader { rest: text.trim(), holds: &|_| false };
        let malformed = |why| ValueError::new(format_args!("{} is not a list of authorisations: {why}", quoted(text)));
        while !reader.rest.is_empty() {
            if reader.rest.starts_with('"') {
                terms.insert(reader.quoted_term().map_err(malformed)?.into());
            } else {
                let (term, rest) = reader.rest.split_at(reader.rest.find(',').unwrap_or(reader.rest.len()));
                if term.contains(['&', '|', '(', ')']) {
                    return Err(malformed("give its terms with commas between them, as in ops,eu"));
                }
                terms.insert(term.trim_end().into());
                reader.rest = rest;
            }
            if !reader.take(',') && !reader.rest.is_empty() {
                return Err(malformed("a comma must follow a quoted term"));
            }
            reader.rest = reader.rest.trim_start();
        }
        Ok(Self(terms))
    }
}

impl FromIterator<String> for Authorisations {
    fn from_iter<I: IntoIterator<Item = String>>(terms: I) -> Self {
        Self(terms.into_iter().collect())
    }
}

impl Authorisations {
    /// Nobody can see a feature whose label is malformed.
    pub fn can_see(&self, label: &str) -> bool {
        Reader { rest: label, holds: &|term| self.0.contains(term) }.label().unwrap_or(false)
    }
}

pub fn check_label(label: &str) -> Result<(), ValueError> {
    let mut reader = Reader { rest: label, holds: &|_| false };
    reader.label().map(drop).map_err(|why| {
        let place = label[..label.len() - reader.rest.len()].chars().count() + 1;
        ValueError::new(format_args!("the label {} is malformed at character {place}: {why}", quoted(label)))
    })
}

/// Checks a label and evaluates it, in one pass.
struct Reader<'a> {
    rest: &'a str,
    holds: &'a dyn Fn(&str) -> bool,
}

impl<'a> Reader<'a> {
    fn take(&mut self, mark: char) -> bool {
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    /// GeoMesa labels each attribute with one part of a comma list, in which a part may be empty.
    fn label(&mut self) -> Result<bool, &'static str> {
        let mut is_visible = true;
        while !self.rest.is_empty() {
            if !self.take(',') {
                is_visible &= self.expression(0)?;
                if !self.rest.is_empty() && !self.rest.starts_with(',') {
                    return Err("expected & or |; put a term in double quotes if it has other characters");
                }
            }
        }
        Ok(is_visible)
    }

    fn expression(&mut self, depth: usize) -> Result<bool, &'static str> {
        let mut truth = self.term(depth)?;
        let operator = if self.rest.starts_with('&') { '&' } else { '|' };
        while self.take(operator) {
            let next = self.term(depth)?;
            truth = if operator == '&' { truth && next } else { truth || next };
        }
        if self.rest.starts_with(['&', '|']) { Err("& and | cannot be mixed without brackets") } else { Ok(truth) }
    }

    fn term(&mut self, depth: usize) -> Result<bool, &'static str> {
        if self.take('(') {
            if depth == limits::NESTING {
                return Err("it passes the limit on nesting");
            }
            let truth = self.expression(depth + 1)?;
            return if self.take(')') { Ok(truth) } else { Err("expected )") };
        }
        if self.rest.starts_with('"') {
            return self.quoted_term().map(|term| (self.holds)(&term));
        }
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-:./".contains(byte);
        let (term, rest) = self.rest.split_at(self.rest.bytes().take_while(is_plain).count());
        self.rest = rest;
        if term.is_empty() { Err("expected a term") } else { Ok((self.holds)(term)) }
    }

    fn quoted_term(&mut self) -> Result<Cow<'a, str>, &'static str> {
        self.take('"');
        let mut term = Cow::Borrowed("");
        loop {
            let (plain, rest) = self.rest.split_at(self.rest.find(['"', '\\']).ok_or("a quote is never closed")?);
            term += plain;
            self.rest = &rest[1..];
            if rest.starts_with('"') {
                return if term.is_empty() { Err("a quoted term is empty") } else { Ok(term) };
            }
            let escaped = ['"', '\\'].into_iter().find(|&mark| self.take(mark));
            term.to_mut().push(escaped.ok_or(r#"only " and \ can be escaped"#)?);
        }
    }
}
