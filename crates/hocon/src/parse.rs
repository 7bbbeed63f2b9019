//! The grammar: objects, lists, fields and values.

use std::sync::Arc;

use crate::concatenate::concatenate;
use crate::include::{Include, Loader};
use crate::scan::{Scanner, word_value};
use crate::tree::{Field, Key, Kind, Object, Substitution, Tree, check_nesting, merge};
use crate::{Error, Origin, Source, Value};

/// Where in the whole document a value lies.
#[derive(Clone, Default)]
pub struct Place {
    keys: Vec<Key>,
    lists: usize,
}

/// Parses a text whose root object lies at `place`.
pub fn parse(source: &Arc<Source>, place: Place, loader: &mut Loader) -> Result<Arc<Tree>, Error> {
    Parser { scanner: Scanner::new(source), included_at: place.keys.len(), place, loader }.root()
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    place: Place,
    /// How many of the keys of `place` lie outside this text.
    included_at: usize,
    loader: &'a mut Loader,
}

/// The bracket that opened the object or list being read.
#[derive(Clone, Copy)]
struct Opening {
    position: usize,
    closer: &'static str,
}

impl Parser<'_> {
    fn root(&mut self) -> Result<Arc<Tree>, Error> {
        self.scanner.skip_lines();
        let start = self.scanner.position;
        if self.scanner.peek() == Some('[') {
            return Err(self.scanner.error("the outermost value must be an object, not a list; give the list a key"));
        }
        let opening = self.scanner.eat("{").then_some(Opening { position: start, closer: "}" });
        let root = Tree::new(self.object(opening)?, self.scanner.origin_from(start));
        self.scanner.skip_lines();
        match self.scanner.peek() {
            None => Ok(root),
            Some(_) => Err(self.scanner.expected("nothing after the outermost `}`")),
        }
    }

    fn object(&mut self, opening: Option<Opening>) -> Result<Kind, Error> {
        let mut object = Object::default();
        while !self.closes(opening)? {
            match Include::scan(&mut self.scanner)? {
                Some(include) => self.include(&include, &mut object)?,
                None => self.field(&mut object)?,
            }
            self.separator()?;
        }
        Ok(Kind::Object(object))
    }

    fn list(&mut self, opening: Opening) -> Result<Kind, Error> {
        let mut items = Vec::new();
        self.place.lists += 1;
        while !self.closes(Some(opening))? {
            items.push(self.value()?);
            if matches!(self.scanner.peek(), Some('=' | ':')) {
                return Err(self.key_in_list(opening));
            }
            self.separator()?;
        }
        self.place.lists -= 1;
        Ok(Kind::List(items))
    }

    fn key_in_list(&self, opening: Opening) -> Error {
        let line = self.scanner.origin_at(opening.position).line();
        self.scanner.error(format!(
            "a list cannot hold a key; put the value in double quotes, put the field in {{ }}, \
             or close the `[` of line {line}"
        ))
    }

    /// Moves to the next field or item, or else past the end of the object or list.
    fn closes(&mut self, opening: Option<Opening>) -> Result<bool, Error> {
        self.scanner.skip_lines();
        let (opening, problem) = match (opening, self.scanner.peek()) {
            (None, None) => return Ok(true),
            (None, Some(found @ ('}' | ']'))) => {
                return Err(self.scanner.error(format!("this `{found}` closes nothing")));
            }
            (Some(opening), _) if self.scanner.eat(opening.closer) => return Ok(true),
            (Some(opening), None) => (opening, "is never closed".to_owned()),
            (Some(opening), Some(found @ ('}' | ']'))) => {
                let line = self.scanner.origin_at(self.scanner.position).line();
                (opening, format!("is still open at the `{found}` on line {line}"))
            }
            _ => return Ok(false),
        };
        let origin = self.scanner.origin_at(opening.position);
        Err(origin.error(format!("this `{}` {problem}; add a `{}`", origin.text(), opening.closer)))
    }

    fn separator(&mut self) -> Result<(), Error> {
        let line_ended = self.scanner.skip_lines();
        if self.scanner.eat(",") || line_ended || matches!(self.scanner.peek(), None | Some('}' | ']')) {
            return Ok(());
        }
        Err(self.not_a_value("a comma or a new line"))
    }

    fn not_a_value(&self, wanted: &str) -> Error {
        match self.scanner.peek() {
            Some(found) if !self.scanner.at_word() && !",\"{}[]".contains(found) => {
                let hint = if found == '=' { ", or a comma between two fields" } else { "" };
                self.scanner
                    .error(format!("`{found}` is not allowed outside quotes; put the value in double quotes{hint}"))
            }
            _ => self.scanner.expected(wanted),
        }
    }

    fn include(&mut self, include: &Include, object: &mut Object) -> Result<(), Error> {
        for root in self.loader.include(include, &self.place)? {
            if root.unresolved && self.place.lists > 0 {
                return Err(include.origin.error("a file that is included inside a list cannot use substitutions"));
            }
            if let Kind::Object(included) = &root.kind {
                object.extend(included);
            }
        }
        Ok(())
    }

    fn field(&mut self, object: &mut Object) -> Result<(), Error> {
        let start = self.scanner.position;
        let path = self.scanner.path()?;
        let appends = self.assignment(start)?;
        let outer_keys = self.place.keys.len();
        self.place.keys.extend(path.iter().map(|(key, _)| Arc::clone(key)));
        let value = if appends { self.append(start) } else { self.value() }?;
        self.place.keys.truncate(outer_keys);
        set_path(object, path, value);
        Ok(())
    }

    /// Moves from the key that began at `start` to its value, and tells whether `+=` stood between them.
    fn assignment(&mut self, start: usize) -> Result<bool, Error> {
        let key_end = self.scanner.position;
        let line_ended = self.scanner.skip_lines();
        let appends = self.scanner.eat("+=");
        if appends || self.scanner.eat("=") || self.scanner.eat(":") || self.scanner.peek() == Some('{') {
            self.scanner.skip_lines();
            return Ok(appends);
        }
        Err(match self.scanner.peek() {
            Some(found) if !line_ended && !",[]}".contains(found) => {
                self.scanner.error(format!("`{found}` is not allowed in a key; put the key in double quotes"))
            }
            _ => self.scanner.origin_at(start).with_span(start..key_end).error(
                "this key has no value; add `=` and a value, or, if it belongs to the value before it, \
                 put the value in double quotes",
            ),
        })
    }

    fn append(&mut self, start: usize) -> Result<Arc<Tree>, Error> {
        if self.place.lists > 0 {
            return Err(self.scanner.origin_from(start).error("`+=` cannot be used inside a list; write the list out"));
        }
        self.place.lists += 1;
        let item = self.value()?;
        self.place.lists -= 1;
        let origin = item.origin.with_span(start..item.origin.span.end);
        let earlier = Substitution { path: self.place.keys.clone(), written_from: self.included_at, optional: true };
        let earlier = Tree::new(Kind::Substitution(earlier), origin.clone());
        let list = Tree::new(Kind::List(vec![item]), origin.clone());
        Ok(Tree::new(Kind::Append { earlier, list }, origin))
    }

    /// Reads the pieces of a value, and the blanks after them.
    fn value(&mut self) -> Result<Arc<Tree>, Error> {
        let start = self.scanner.position;
        check_nesting(self.place.keys.len() + self.place.lists, &self.scanner.origin_at(start))?;
        let first = self.piece()?.ok_or_else(|| self.not_a_value("a value"))?;
        let mut others = Vec::new();
        loop {
            let end = self.scanner.position;
            let blanks = end..end + self.scanner.blanks().len();
            let Some(piece) = self.piece()? else {
                let origin = first.origin.with_span(start..end);
                return if others.is_empty() { Ok(first) } else { join(first, others, origin) };
            };
            if !blanks.is_empty() {
                others.push(Tree::new(Kind::Blanks, piece.origin.with_span(blanks)));
            }
            others.push(piece);
        }
    }

    fn piece(&mut self) -> Result<Option<Arc<Tree>>, Error> {
        let position = self.scanner.position;
        let kind = if self.scanner.eat("{") {
            self.object(Some(Opening { position, closer: "}" }))
        } else if self.scanner.eat("[") {
            self.list(Opening { position, closer: "]" })
        } else if self.scanner.eat("${") {
            self.substitution(position)
        } else if self.scanner.peek() == Some('"') {
            self.scanner.quoted().map(|text| Kind::Scalar(Value::String(text.into_owned())))
        } else if self.scanner.at_word() {
            Ok(Kind::Scalar(word_value(self.scanner.word())))
        } else {
            return Ok(None);
        };
        Ok(Some(Tree::new(kind?, self.scanner.origin_from(position))))
    }

    fn substitution(&mut self, start: usize) -> Result<Kind, Error> {
        let optional = self.scanner.eat("?");
        self.scanner.blanks();
        let mut path = self.place.keys[..self.included_at].to_vec();
        path.extend(self.scanner.path()?.into_iter().map(|(key, _)| key));
        if !self.scanner.eat("}") {
            let message = "this `${` needs a `}` right after its path; if it is text, put the value in double quotes";
            return Err(self.scanner.origin_from(start).error(message));
        }
        Ok(Kind::Substitution(Substitution { path, written_from: self.included_at, optional }))
    }
}

/// Sets `a.b.c = value` as `a { b { c = value } }`.
fn set_path(object: &mut Object, mut path: Vec<(Key, Origin)>, mut value: Arc<Tree>) {
    while let Some((key, key_origin)) = path.pop() {
        if path.is_empty() {
            return object.set(key, Field { key_origin, value });
        }
        let origin = key_origin.with_span(key_origin.span.start..value.origin.span.end);
        let mut inner = Object::default();
        inner.set(key, Field { key_origin, value });
        value = Tree::new(Kind::Object(inner), origin);
    }
}

/// Joins the pieces of a value as far as can be done before its substitutions are known.
fn join(first: Arc<Tree>, mut pieces: Vec<Arc<Tree>>, origin: Origin) -> Result<Arc<Tree>, Error> {
    pieces.insert(0, first);
    if !pieces.iter().any(|piece| matches!(piece.kind, Kind::Substitution(_))) {
        return concatenate(pieces, &origin)?.ok_or_else(|| origin.error("expected a value"));
    }
    // Objects side by side merge now, so that a `+=` in one sees the list in the one before.
    let mut joined: Vec<Arc<Tree>> = Vec::new();
    for piece in pieces {
        match (joined.last_mut().filter(|last| matches!(last.kind, Kind::Object(_))), &piece.kind) {
            (Some(object), Kind::Object(_)) => merge(object, piece),
            (Some(_), Kind::Blanks) => {}
            _ => joined.push(piece),
        }
    }
    Ok(Tree::new(Kind::Concatenation(joined), origin))
}
