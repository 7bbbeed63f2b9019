//! GeoMesa's spec strings, such as `name:String:index=true,*geom:Point:srid=4326;key='value'`.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::text::quoted;
use crate::{Attribute, AttributeType, FeatureType, GeometryType, ScalarType, TypeError, did_you_mean};

pub(crate) fn is_key_char(c: char) -> bool {
    is_word_char(c) || matches!(c, '.' | '-')
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl FeatureType {
    pub fn from_spec(name: &str, spec: &str) -> Result<Self, TypeError> {
        let lines: Vec<_> = spec.split('\n').map(str::trim_ascii_start).collect();
        let without_margins: Vec<_> = lines.iter().map(|line| line.strip_prefix('|').unwrap_or(line)).collect();
        let text = without_margins.join("\n");
        let mut parser = Parser { rest: &text };

        let mut attributes = Vec::new();
        if !parser.at_end() && !parser.rest.starts_with(';') {
            attributes = parser.separated(',', Parser::attribute)?;
        }
        let mut user_data = BTreeMap::new();
        if parser.eat(';') && !parser.at_end() {
            user_data.extend(parser.separated(',', |parser| parser.entry(|c| !matches!(c, '\'' | '"' | ',')))?);
        }
        if !parser.at_end() {
            return Err(parser.expected("',' or the end"));
        }
        Self::new(name, attributes, user_data)
    }

    /// The spec string, with the user data if there is any. [`Self::from_spec`] reads it back unchanged.
    pub fn spec(&self) -> String {
        let attributes: Vec<_> = self.attributes().iter().map(Attribute::spec).collect();
        let entries: Vec<_> = self.user_data().iter().map(|(key, value)| format!("{key}={}", escape(value))).collect();
        let separator = if entries.is_empty() { "" } else { ";" };
        format!("{}{separator}{}", attributes.join(","), entries.join(","))
    }
}

impl Attribute {
    /// This attribute's part of a spec string.
    pub fn spec(&self) -> String {
        let starred = self.kind.is_geometry() && self.flag("default");
        let mut spec = format!("{}{}:{}", if starred { "*" } else { "" }, self.name, self.kind);
        for (key, value) in self.options.iter().filter(|(key, _)| !(starred && *key == "default")) {
            let is_word = !value.is_empty() && value.chars().all(is_word_char);
            let _ = write!(spec, ":{key}={}", if is_word { value.clone() } else { escape(value) });
        }
        spec
    }
}

impl AttributeType {
    /// Reads the type at the start of `text`, and returns what follows it.
    pub fn parse_prefix(text: &str) -> Result<(Self, &str), TypeError> {
        let mut parser = Parser { rest: text };
        Ok((parser.attribute_type()?, parser.rest))
    }
}

fn escape(value: &str) -> String {
    let mut text = String::from("'");
    for unit in value.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ (b'\\' | b'"' | b'\'')) => text.extend(['\\', byte.into()]),
            Ok(byte @ b' '..=b'~') => text.push(byte.into()),
            _ => drop(write!(text, "\\u{unit:04X}")),
        }
    }
    text + "'"
}

fn scalar_spellings() -> impl Iterator<Item = (&'static str, ScalarType)> {
    ScalarType::ALL.into_iter().flat_map(|kind| kind.spellings().iter().map(move |spelling| (*spelling, kind)))
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> TypeError {
        let place = if self.rest.is_empty() { "the end".into() } else { quoted(self.rest) };
        TypeError(format!("the spec needs {what} at {place}"))
    }

    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_ascii_start();
    }

    fn at_end(&mut self) -> bool {
        self.skip_blanks();
        self.rest.is_empty()
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.skip_blanks();
        self.rest.strip_prefix(wanted).map(|rest| self.rest = rest).is_some()
    }

    fn require(&mut self, wanted: char) -> Result<(), TypeError> {
        if self.eat(wanted) { Ok(()) } else { Err(self.expected(&format!("'{wanted}'"))) }
    }

    fn run(&mut self, what: &str, allowed: impl Fn(char) -> bool) -> Result<&'a str, TypeError> {
        self.skip_blanks();
        let (run, rest) = self.rest.split_at(self.rest.find(|c| !allowed(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        if run.is_empty() { Err(self.expected(what)) } else { Ok(run) }
    }

    fn longest<T>(&mut self, choices: impl Iterator<Item = (&'static str, T)>) -> Option<T> {
        self.skip_blanks();
        let matching = choices.filter(|(spelling, _)| self.rest.starts_with(spelling));
        let (spelling, choice) = matching.max_by_key(|(spelling, _)| spelling.len())?;
        self.rest = &self.rest[spelling.len()..];
        Some(choice)
    }

    fn separated<T>(
        &mut self,
        separator: char,
        item: impl Fn(&mut Self) -> Result<T, TypeError>,
    ) -> Result<Vec<T>, TypeError> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn attribute(&mut self) -> Result<Attribute, TypeError> {
        let starred = self.eat('*');
        let name = self.run("an attribute name", |c| !matches!(c, '*' | ':' | ',') && !c.is_ascii_whitespace())?;
        self.require(':')?;
        let before_type = Self { rest: self.rest.trim_ascii_start() };
        let mut attribute = Attribute::new(name, self.attribute_type()?);
        if self.rest.starts_with(is_key_char)
            && before_type.rest[..before_type.rest.len() - self.rest.len()].ends_with(is_key_char)
        {
            return Err(before_type.unknown_type("a type"));
        }
        if self.eat(':') {
            attribute.options.extend(self.separated(':', |parser| parser.entry(is_word_char))?);
        }
        if attribute.kind.is_geometry() {
            // In a spec only the star counts: GeoMesa ignores `default=true` on a geometry.
            attribute.options.insert("default".into(), starred.to_string());
        } else if starred {
            return Err(TypeError(format!("'*' marks the default geometry, but \"{name}\" is a {}", attribute.kind)));
        }
        Ok(attribute)
    }

    fn attribute_type(&mut self) -> Result<AttributeType, TypeError> {
        use AttributeType::{Geometry, List, Map, Scalar};
        let text = ScalarType::String;
        let choices = scalar_spellings()
            .map(|(spelling, kind)| (spelling, Scalar(kind)))
            .chain(GeometryType::ALL.map(|kind| (kind.name(), Geometry(kind))))
            .chain(["List", "list", "java.util.List"].map(|spelling| (spelling, List(text))))
            .chain(["Map", "map", "java.util.Map"].map(|spelling| (spelling, Map(text, text))));
        let kind = match self.longest(choices).ok_or_else(|| self.unknown_type("a type"))? {
            List(_) if self.eat('[') => List(self.element_type()?),
            Map(..) if self.eat('[') => {
                let key = self.element_type()?;
                self.require(',')?;
                Map(key, self.element_type()?)
            }
            plain => return Ok(plain),
        };
        self.require(']')?;
        Ok(kind)
    }

    fn element_type(&mut self) -> Result<ScalarType, TypeError> {
        self.longest(scalar_spellings()).ok_or_else(|| self.unknown_type("a type that a list or map can hold"))
    }

    fn unknown_type(&self, what: &str) -> TypeError {
        let word = self.rest.split(|c| !is_key_char(c)).next().unwrap_or_default();
        let names = ScalarType::ALL.map(ScalarType::name).into_iter().chain(GeometryType::ALL.map(GeometryType::name));
        let hint = did_you_mean(word, names.chain(["List", "Map"]).filter(|name| *name != word));
        TypeError(format!("{} is not {what}{hint}", quoted(word)))
    }

    fn entry(&mut self, is_bare: impl Fn(char) -> bool) -> Result<(String, String), TypeError> {
        let key = self.run("a key", is_key_char)?;
        self.require('=')?;
        let value = match ['\'', '"'].into_iter().find(|quote| self.eat(*quote)) {
            Some(quote) => self.quoted_value(quote)?,
            None => self.run("a value", is_bare)?.into(),
        };
        Ok((key.into(), value))
    }

    fn quoted_value(&mut self, quote: char) -> Result<String, TypeError> {
        let mut escaped = false;
        let end = self.rest.find(|c| {
            let closes = c == quote && !escaped;
            escaped = c == '\\' && !escaped;
            closes
        });
        let end = end.ok_or_else(|| self.expected("a closing quote for the value"))?;
        let value = crate::text::unescape(&self.rest[..end]).ok_or_else(|| self.expected("valid escapes"))?;
        self.rest = &self.rest[end + 1..];
        Ok(value)
    }
}
