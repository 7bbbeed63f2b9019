//! Inference for features that are to be written as plain Avro. It keeps what a store has no use for: which columns
//! are never empty, which dates have no time, and the structure of nested JSON. Given a schema, it reads each column as
//! its field wants.

use std::sync::Arc;

use geoingest_avro::{AVRO_TYPE, DATE_ONLY, REQUIRED, Schema, Wants};
use geoingest_core::{AttributeType, ScalarType};

use super::draft::{DATE, Draft, Entry, TEXT, Use};
use super::geometry::Position;
use super::profile::seen;
use super::{Column, InferError, Meanings, Request, Role};

#[derive(Clone, Debug)]
pub enum AvroOutput {
    /// In a schema that is made for the features.
    Inferred,
    /// In this schema. `by_position` says that delimited text has no header row, whatever it looks like.
    Given { schema: Arc<Schema>, by_position: bool },
}

impl Request {
    pub(super) fn given_schema(&self) -> Option<&Schema> {
        if let Some(AvroOutput::Given { schema, .. }) = &self.avro_output { Some(schema) } else { None }
    }

    /// Whether a column that has parts is one attribute all the same, for Avro's sake.
    pub(super) fn keeps_whole(&self, column: &Column, name: &str) -> bool {
        match &self.avro_output {
            None => false,
            Some(AvroOutput::Inferred) => !column.structure.is_empty(),
            Some(AvroOutput::Given { schema, .. }) => schema.columns_taken(&[name]).contains(&Some(0)),
        }
    }
}

impl Draft<'_> {
    /// Gives each column that a field takes that field's type. Returns whether the schema has a use for a position.
    pub(super) fn fit_to(&mut self, schema: &Schema) -> Result<bool, InferError> {
        let wishes = schema.wishes().map_err(InferError)?;
        let is_column = |place: &usize| self.entries[*place].purpose == Use::Attribute || self.id == Some(*place);
        let places: Vec<_> = (0..self.entries.len()).filter(is_column).collect();
        let names: Vec<_> = places.iter().map(|place| self.entries[*place].name.as_str()).collect();
        let taken = schema.columns_taken(&names);
        let mut wants_position = false;
        for (wish, column) in wishes.iter().zip(taken) {
            let Some(entry) = column.map(|column| &mut self.entries[places[column]]) else {
                wants_position |= wish.wants_position();
                continue;
            };
            let (profile, declared) = (&entry.column.profile, entry.column.declared);
            let is_geometry = profile.shapes.count > 0 || declared.is_some_and(AttributeType::is_geometry);
            let is_geojson = entry.column.role == Role::Geometry;
            (entry.purpose, entry.field, entry.is_local) = (Use::Attribute, Some(wish.wants), wish.is_local);
            let kind = match wish.wants {
                Wants::Type(kind) if kind.is_geometry() => Some(kind),
                Wants::Bytes if is_geometry => None,
                _ if is_geojson => None,
                // The writer fits a typed value itself.
                _ if entry.repeats || declared.is_some_and(|kind| kind != TEXT) => None,
                Wants::Type(kind) => Some(kind),
                Wants::Bytes | Wants::Decimal | Wants::FineTime | Wants::Text | Wants::Union => Some(TEXT),
            };
            wants_position |= wish.is_geometry() || (kind.is_none() && (is_geometry || is_geojson));
            entry.given = entry.given.or(kind);
        }
        Ok(wants_position)
    }

    /// Notes what the attributes' options will tell the writer.
    pub(super) fn describe_for_avro(&mut self, request: &Request, records: u64) {
        let format = request.text.date_format.as_deref().unwrap_or_default();
        let has_clock =
            format.starts_with("epoch") || format.split('\'').step_by(2).any(|own| own.contains(CLOCK_LETTERS));
        for entry in &mut self.entries {
            let (profile, decision) = (&entry.column.profile, entry.decision);
            let is_date_only = if decision.uses_date_format {
                !has_clock && !profile.dates.misses_format
            } else {
                profile.seen == seen::DATE && !profile.dates.has_time
            };
            if decision.kind == DATE && is_date_only {
                entry.is_local = true;
                entry.options.push((DATE_ONLY, "true".into()));
            }
            // Only in text is a marker such as NA a value.
            let markers = if decision.kind == TEXT { profile.markers } else { 0 };
            if profile.values + profile.objects + markers == records && !entry.repeats {
                entry.options.push((REQUIRED, "true".into()));
            }
            if decision.is_json && entry.has_structure() {
                entry.options.push((AVRO_TYPE, entry.column.structure.avro_type()));
            }
        }
    }

    /// The options of the point that is made from two columns.
    pub(super) fn point_options(&self) -> Vec<(&'static str, String)> {
        let Position::Pair { x, y, .. } = self.position else { return Vec::new() };
        let is_required = |place: usize| self.entries[place].options.iter().any(|(key, _)| *key == REQUIRED);
        (is_required(x) && is_required(y)).then(|| (REQUIRED, "true".into())).into_iter().collect()
    }
}

const CLOCK_LETTERS: [char; 11] = ['H', 'h', 'K', 'k', 'm', 's', 'S', 'n', 'N', 'A', 'a'];

impl Entry<'_> {
    /// Whether all of its values are JSON arrays or objects, and their structure is known.
    pub(super) fn has_structure(&self) -> bool {
        let profile = &self.column.profile;
        !self.column.structure.is_empty() && profile.seen & !(seen::LIST | seen::OBJECT) == 0 && profile.markers == 0
    }

    /// The type whose spellings its text has, if it travels as text to keep every digit.
    pub(super) fn exact_kind(&self) -> Option<ScalarType> {
        match self.field.filter(|_| self.given == Some(TEXT))? {
            Wants::Decimal => Some(ScalarType::Double),
            Wants::FineTime => Some(ScalarType::Date),
            _ => None,
        }
    }

    /// Whether it travels as JSON, so that each value keeps its kind.
    pub(super) fn keeps_kinds(&self) -> bool {
        self.field == Some(Wants::Union) && self.given == Some(TEXT) && self.column.has_types && !self.is_coordinate
    }

    /// Whether a part of a column that is kept whole must also be read by itself.
    pub(super) fn is_needed_apart(&self, meanings: &Meanings) -> bool {
        let named = [&meanings.lon_column, &meanings.lat_column, &meanings.id_column, &meanings.visibility_column];
        let is_it = |name: &String| [self.name.clone(), self.path.join("."), self.names.join(".")].contains(name);
        (self.column.profile.is_coordinate && self.column.children.is_empty()) || named.into_iter().flatten().any(is_it)
    }
}
