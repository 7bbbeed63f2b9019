//! A filter's outline as SQL. Other programs may write any cell, so each condition also lets through whatever SQLite
//! would order differently from the value that we read from it.

use std::fmt::Write;

use geoingest_core::{AttributeType, ScalarType, date};
use geoingest_store::{Key, Outline};

use crate::layer::{Extra, Layer};
use crate::names::identifier;

/// SQLite limits the depth of an expression.
const MOST_PARTS: usize = 100;

/// A row may match if it meets one of these terms, all of which an index on the column can serve.
pub(super) struct Terms<'a> {
    pub column: &'a str,
    pub any_of: Vec<String>,
}

pub(super) struct Conditions<'a> {
    pub layer: &'a Layer,
    /// SQLite orders text by its stored bytes.
    pub is_utf8: bool,
}

impl<'a> Conditions<'a> {
    /// `None` if any row may match.
    pub fn sql(&self, outline: &Outline) -> Option<String> {
        self.within(outline, &mut { MOST_PARTS })
    }

    fn within(&self, outline: &Outline, parts_left: &mut usize) -> Option<String> {
        *parts_left = parts_left.checked_sub(1)?;
        let (parts, operator): (Vec<_>, _) = match outline {
            Outline::All(parts) => (parts.iter().filter_map(|part| self.within(part, parts_left)).collect(), " AND "),
            Outline::Any(parts) if parts.is_empty() => return Some("0".into()),
            Outline::Any(parts) => {
                (parts.iter().map(|part| self.within(part, parts_left)).collect::<Option<_>>()?, " OR ")
            }
            leaf => (self.terms(leaf)?.any_of, " OR "),
        };
        (!parts.is_empty()).then(|| format!("({})", parts.join(operator)))
    }

    pub fn terms(&self, leaf: &Outline) -> Option<Terms<'a>> {
        let (attribute, least, most, keys) = match leaf {
            Outline::Ids(ids) => return self.of_ids(ids),
            Outline::Null(attribute) => (attribute, None, None, None),
            Outline::Between { attribute, least, most } => (attribute, least.as_ref(), most.as_ref(), None),
            Outline::Among { attribute, keys } => (attribute, keys.first(), keys.last(), Some(keys)),
            _ => return None,
        };
        let index = self.layer.feature_type.index_of(attribute).filter(|_| self.is_utf8)?;
        let AttributeType::Scalar(kind) = self.layer.feature_type.attributes()[index].kind else { return None };
        let column = &self.layer.columns[index].name;
        let cell = format!("{} COLLATE BINARY", identifier(column));
        let mut any_of = vec![match (leaf, kind, keys) {
            (Outline::Null(_), ScalarType::Uuid, _) => return None,
            (Outline::Null(_), ..) => format!("{cell} IS NULL"),
            (_, ScalarType::Date, _) => dates(&cell, least, most)?,
            (_, ScalarType::String | ScalarType::Integer | ScalarType::Long, Some(keys)) => {
                format!("{cell} IN ({})", list(keys.iter().filter_map(|key| literal(key, 0.0))))
            }
            _ => range(&cell, least.and_then(|key| literal(key, -1.0)), most.and_then(|key| literal(key, 1.0)))?,
        }];
        match kind {
            ScalarType::String => {}
            // A date may have blanks before it, and a distant one is set aside.
            ScalarType::Date => {
                any_of.push(format!("{cell} < '!'"));
                any_of.extend(self.layer.extras.contains_key(&Extra::ExactValues).then(|| format!("{cell} IS NULL")));
            }
            // A number may be spelt in a way that SQLite does not know.
            _ => any_of.push(format!("{cell} >= ''")),
        }
        Some(Terms { column, any_of })
    }

    /// A row that has no id goes by its key.
    fn of_ids(&self, ids: &[String]) -> Option<Terms<'a>> {
        let keys = list(ids.iter().filter_map(|id| id.parse::<i64>().ok()).map(|key| key.to_string()));
        let by_key = format!("{} IN ({keys})", identifier(&self.layer.key));
        let Some(column) = self.layer.extras.get(&Extra::Id) else {
            return Some(Terms { column: &self.layer.key, any_of: vec![by_key] });
        };
        let by_id = format!("{} IN ({})", identifier(column), list(ids.iter().map(|id| text(id))));
        self.is_utf8.then(|| Terms { column, any_of: vec![by_id, by_key] })
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(",")
}

fn range(cell: &str, least: Option<String>, most: Option<String>) -> Option<String> {
    let ends = least.map(|least| format!("{cell} >= {least}")).into_iter();
    let ends: Vec<_> = ends.chain(most.map(|most| format!("{cell} <= {most}"))).collect();
    (!ends.is_empty()).then(|| format!("({})", ends.join(" AND ")))
}

/// In hex, so that NUL and quotes need no care.
fn text(text: &str) -> String {
    let hex = text.bytes().fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    });
    format!("CAST(x'{hex}' AS TEXT)")
}

fn literal(key: &Key, outwards: f64) -> Option<String> {
    match key {
        Key::Whole(number) => Some(number.to_string()),
        Key::Real(number) => real(*number, outwards),
        Key::Text(content) => Some(text(content)),
    }
}

/// Moved a little in the direction of this sign, past anything that would be read as the same Float.
pub(super) fn real(number: f64, outwards: f64) -> Option<String> {
    let moved = number + outwards * (number.abs() * 2e-7 + 1e-44);
    moved.is_finite().then(|| format!("{moved:e}"))
}

/// Text in our own spelling is in order of time. Any other is at least within two days of its place.
fn dates(cell: &str, least: Option<&Key>, most: Option<&Key>) -> Option<String> {
    let spelt = |key: Option<&Key>, later: i64| {
        let Key::Whole(millis) = key? else { return None };
        Some(format!("'{}'", str::from_utf8(&date::iso_bytes(millis.checked_add(later)?)?).ok()?))
    };
    let margin = 3 * date::MILLIS_PER_DAY;
    let near = range(cell, spelt(least, -margin), spelt(most, margin))?;
    // A midnight may be spelt as 24:00 of the day before.
    let exact = range(cell, spelt(least, -1), spelt(most, 0))?;
    Some(format!("({near} AND ({exact} OR {cell} NOT GLOB '??????????T??:??:??.???Z'))"))
}
