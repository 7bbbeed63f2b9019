//! Which column each field of a schema takes, and how that column should be read.

use std::collections::{HashMap, HashSet};

use geoingest_core::logical::Tick;
use geoingest_core::{AttributeType, ScalarType};

use crate::Schema;
use crate::plain::node::{Logical, Node, without_null};
use crate::plain::parse::is_legal_name;

/// What a field asks of its column.
pub struct Wish {
    pub name: String,
    pub wants: Wants,
    /// Whether it holds what a calendar and a clock show, so that no time zone applies.
    pub is_local: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wants {
    Type(AttributeType),
    /// Text with every digit of a number, and a point as its mark.
    Decimal,
    /// ISO text with every digit of a time.
    FineTime,
    /// Bytes or a geometry.
    Bytes,
    /// Text, or JSON, which the writer makes sense of.
    Text,
    /// The same for a union, which must be able to tell the number 12 from the string "12" if the input does.
    Union,
}

impl Wish {
    pub fn is_geometry(&self) -> bool {
        matches!(self.wants, Wants::Type(kind) if kind.is_geometry())
    }

    /// Whether it takes the default geometry, if no column has its name.
    pub fn wants_position(&self) -> bool {
        let is_usual = ["geom", "geometry", "thegeom", "wkb", "wkt"].contains(&&*loosely(&self.name));
        self.is_geometry() || (is_usual && matches!(self.wants, Wants::Bytes | Wants::Text | Wants::Union))
    }
}

impl Schema {
    /// One for each field. An error if this is no schema to write features in.
    pub fn wishes(&self) -> Result<Vec<Wish>, String> {
        self.check()?;
        let record = self.record().filter(|_| self.is_record());
        let record = record.ok_or("the Avro schema must be that of a record")?;
        let scalar = |kind| Wants::Type(AttributeType::Scalar(kind));
        let wishes = record.fields.iter().zip(self.meanings(record)?).map(|(field, meaning)| {
            let node = &self.nodes[without_null(&self.nodes, field.node)];
            let wants = match node {
                _ if let Some(kind) = meaning.kind => Wants::Type(kind),
                Node::Boolean => scalar(ScalarType::Boolean),
                Node::Int => scalar(ScalarType::Integer),
                Node::Long => scalar(ScalarType::Long),
                Node::Float => scalar(ScalarType::Float),
                Node::Double => scalar(ScalarType::Double),
                Node::Bytes => Wants::Bytes,
                Node::Logical(Logical::Date | Logical::Timestamp { tick: Tick::Millisecond, .. }, _) => {
                    scalar(ScalarType::Date)
                }
                Node::Logical(Logical::Timestamp { .. }, _) => Wants::FineTime,
                Node::Logical(Logical::Decimal(_), _) => Wants::Decimal,
                Node::Union(_) => Wants::Union,
                _ => Wants::Text,
            };
            let is_local = matches!(node, Node::Logical(Logical::Date | Logical::Timestamp { is_local: true, .. }, _));
            Wish { name: field.name.clone(), wants, is_local }
        });
        Ok(wishes.collect())
    }

    /// For each field, the place of the column that has its name or an alias: as it stands, or else as [`legal_names`]
    /// would spell it, or else in any case and spacing if only one does.
    pub fn columns_taken(&self, columns: &[&str]) -> Vec<Option<usize>> {
        let fields = self.record().map_or(&[][..], |record| &record.fields);
        let mut taken = vec![None; fields.len()];
        let as_it_stands: fn(&str) -> String = str::to_owned;
        let own: Vec<_> = columns.iter().map(|name| as_it_stands(name)).collect();
        let loose = columns.iter().map(|name| loosely(name)).collect();
        for (spellings, spell) in [(own, as_it_stands), (legal_names(columns), as_it_stands), (loose, loosely)] {
            let claimed: HashSet<usize> = taken.iter().flatten().copied().collect();
            let mut free = HashMap::new();
            for (place, spelling) in spellings.iter().enumerate().filter(|(place, _)| !claimed.contains(place)) {
                free.entry(spelling).and_modify(|only| *only = None).or_insert(Some(place));
            }
            for by_alias in [false, true] {
                for (field, column) in fields.iter().zip(&mut taken).filter(|(_, column)| column.is_none()) {
                    let names = if by_alias { &field.aliases[..] } else { std::slice::from_ref(&field.name) };
                    *column = names.iter().find_map(|name| free.remove(&spell(name))?);
                }
            }
        }
        taken
    }
}

/// Without case, blanks, and the marks that stand for blanks or that an attribute's name cannot hold.
fn loosely(name: &str) -> String {
    name.chars().filter(|c| !c.is_whitespace() && !"_-.*:,".contains(*c)).flat_map(char::to_lowercase).collect()
}

/// Distinct names that Avro allows. Those that it allows as they are do not change.
pub(super) fn legal_names(names: &[&str]) -> Vec<String> {
    let mut taken = Names::default();
    let is_kept: Vec<_> = names.iter().map(|name| is_legal_name(name) && taken.claim(name) == *name).collect();
    names.iter().zip(is_kept).map(|(name, is_kept)| if is_kept { (*name).into() } else { taken.claim(name) }).collect()
}

/// The names that are taken, each with the last number that was put after it.
#[derive(Default)]
pub(super) struct Names(HashMap<String, usize>);

impl Names {
    /// A free and legal name like this one.
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut stem = wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !is_legal_name(&stem) {
            stem.insert(0, '_');
        }
        let mut name = stem.clone();
        while self.0.contains_key(&name) {
            let number = self.0.entry(stem.clone()).or_default();
            *number += 1;
            name = format!("{stem}_{number}");
        }
        self.0.insert(name.clone(), 1);
        name
    }
}
