//! The formats of Commons CSV that GeoMesa names, and their options.

use geoingest_hocon::Node;

use crate::LoadError;
use crate::settings::{one_of, required};

#[derive(Clone, Copy, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent traits of a format")]
pub(super) struct Dialect {
    pub delimiter: char,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub skips_empty_lines: bool,
    /// Whether blanks around a cell are dropped.
    pub trims: bool,
    /// Whether `\N` is null.
    pub has_null: bool,
    /// Whether `$0` puts every cell in quotes.
    pub quotes_all: bool,
}

pub(super) const CSV: Dialect = Dialect {
    delimiter: ',',
    quote: Some(b'"'),
    escape: None,
    skips_empty_lines: true,
    trims: false,
    has_null: false,
    quotes_all: false,
};
const QUOTED: Dialect = Dialect { quotes_all: true, ..CSV };
const EXCEL: Dialect = Dialect { skips_empty_lines: false, ..CSV };
const TDF: Dialect = Dialect { delimiter: '\t', trims: true, ..CSV };
const MYSQL: Dialect = Dialect { delimiter: '\t', quote: None, escape: Some(b'\\'), has_null: true, ..EXCEL };

const FORMATS: [(&str, Dialect); 14] = [
    ("AUTO", Dialect { trims: true, ..CSV }),
    ("CSV", CSV),
    ("DEFAULT", CSV),
    ("QUOTED_MINIMAL", CSV),
    ("QUOTE_ESCAPE", CSV),
    ("QUOTED", QUOTED),
    ("QUOTED_WITH_QUOTE_ESCAPE", QUOTED),
    ("EXCEL", EXCEL),
    ("RFC4180", EXCEL),
    ("TSV", TDF),
    ("TDF", TDF),
    ("TAB", TDF),
    ("TSV_QUOTED_MINIMAL", TDF),
    ("MYSQL", MYSQL),
];

impl Dialect {
    pub fn of_converter(converter: &Node) -> Result<Self, LoadError> {
        let format = required(converter, "format", "a delimited-text converter")?;
        let mut dialect = one_of(format, "a delimited format", &FORMATS)?;
        if let Some(node) = converter.get("options.delimiter") {
            let delimiter = node.text()?.parse().ok().filter(|delimiter| !matches!(delimiter, '\n' | '\r'));
            dialect.delimiter = delimiter.ok_or_else(|| node.error("the delimiter must be one character"))?;
        }
        for (key, setting) in [("options.quote", &mut dialect.quote), ("options.escape", &mut dialect.escape)] {
            if let Some(node) = converter.get(key) {
                *setting = match node.text()?.as_bytes() {
                    [] => None,
                    [byte] if !matches!(byte, b'\n' | b'\r') => Some(*byte),
                    _ => return Err(node.error("this must be one ASCII character, or \"\" for none")),
                };
            }
        }
        if [dialect.quote, dialect.escape].into_iter().flatten().any(|byte| char::from(byte) == dialect.delimiter) {
            return Err(format.error("the delimiter must differ from the quote and the escape"));
        }
        // A quote that escapes a quote is a doubled quote, which every format reads.
        dialect.escape = dialect.escape.filter(|escape| Some(*escape) != dialect.quote);
        Ok(dialect)
    }

    pub fn is_quote(self, character: char) -> bool {
        self.quote.map(char::from) == Some(character)
    }

    pub fn is_escape(self, character: char) -> bool {
        self.escape.map(char::from) == Some(character)
    }

    /// Whether the character has a meaning in this format, and so must be quoted or escaped to be data.
    pub fn is_special(self, character: char) -> bool {
        matches!(character, '\r' | '\n')
            || character == self.delimiter
            || self.is_quote(character)
            || self.is_escape(character)
    }
}
