//! Writing features as records of any schema.
//!
//! `design` makes a schema for a feature type, with the `structure` of any nested JSON. `columns` says which attribute
//! a field takes. `value` fits a value to a node, and `to_json` turns the result into the JSON encoding.

mod columns;
mod decimal;
mod defaults;
mod design;
mod structure;
mod to_json;
mod value;

use std::sync::Arc;

use geoingest_core::logical::{Decimal, Tick};
use geoingest_core::text::{java_text, quoted};
use geoingest_core::{
    AttributeType, BatchEncoder, Column, Encoded, FeatureBatch, FeatureType, Payload, Refusal, RowError, ScalarType,
    Scratch, SinkError, Value, did_you_mean,
};

pub use self::columns::{Wants, Wish};
use self::decimal::Unscaled;
pub use self::design::{AVRO_TYPE, DATE_ONLY, Design, REQUIRED};
pub use self::structure::Structure;
pub use self::value::Losses;
use self::value::Writer;
use super::from_json::default_of;
use super::node::{Field, Logical, Node, without_null};
use super::schema::Schema;
use super::usual::branch_byte;
use crate::binary::{check_record_size, write_scalar};
use crate::container::{Codec, ContainerWriter};

/// How the records are laid down.
#[derive(Clone, Copy)]
pub enum Encoding {
    /// With its codec and, if that is deflate, its level.
    Container(Codec, Option<u8>),
    JsonLines,
}

/// A file is [`Self::header`] and then the payloads, each a `(Vec<u8>, Losses)`.
pub struct PlainEncoder {
    schema: Arc<Schema>,
    steps: Vec<Step>,
    container: Option<ContainerWriter>,
    /// What the user should know of how attributes and fields were paired.
    pub remarks: Vec<String>,
}

/// How one field is written.
struct Step {
    name: String,
    node: usize,
    source: Source,
    /// What stands for no value: null if the field allows it, or else its default.
    if_empty: Option<Vec<u8>>,
}

enum Source {
    /// A column whose values are written as they are, after the index of their branch if there is a union.
    Direct(usize, Option<u8>),
    Column(usize),
    /// A column of JSON, whose kinds of value choose among the branches of a union.
    Json(usize),
    /// A column whose numbers are rounded to so many places, for a float or a double that has a `scale`.
    Rounded(usize, u8),
    Id,
    Nothing,
}

impl PlainEncoder {
    /// With `has_ids`, the feature id counts as a first column.
    pub fn new(
        schema: Arc<Schema>,
        feature_type: &FeatureType,
        has_ids: bool,
        encoding: Encoding,
    ) -> Result<Self, String> {
        let names = design::column_names(feature_type, has_ids);
        let first = names.len() - feature_type.attributes().len();
        let mut taken = schema.columns_taken(&names);
        let geometry = feature_type.default_geometry().map(|place| first + place);
        let wishes = schema.wishes()?;
        let lone_geometry = wishes.iter().zip(&taken).position(|(wish, own)| wish.wants_position() && own.is_none());
        if let Some(field) = lone_geometry.filter(|_| !taken.contains(&geometry)) {
            taken[field] = geometry;
        }
        let spare: Vec<_> = (0..names.len()).filter(|own| !taken.contains(&Some(*own))).map(|own| names[own]).collect();
        let (mut steps, mut unfilled) = (Vec::new(), Vec::new());
        for (field, column) in schema.record().iter().flat_map(|record| &record.fields).zip(&taken) {
            let Field { name, node, .. } = field;
            let default = default_of(&schema.nodes, field).transpose();
            let default = default.map_err(|reason| format!("in the Avro schema, field {}: {reason}", quoted(name)))?;
            let null = value::null_of(&schema.nodes, *node);
            let (source, if_empty) = match column.map(|column| column.checked_sub(first)) {
                Some(Some(place)) if let Some(scale) = scale_of(&schema.nodes, field) => {
                    (Source::Rounded(place, scale), null.or(default))
                }
                Some(Some(place))
                    if feature_type.attributes()[place].flag("json")
                        && matches!(schema.nodes[without_null(&schema.nodes, *node)], Node::Union(_)) =>
                {
                    (Source::Json(place), null.or(default))
                }
                Some(Some(place)) => {
                    let branch = direct(&schema.nodes, *node, feature_type.attributes()[place].kind);
                    (branch.map_or(Source::Column(place), |branch| Source::Direct(place, branch)), null.or(default))
                }
                Some(None) => (Source::Id, None),
                None if null.is_some() || default.is_some() => {
                    unfilled.push(name.as_str());
                    (Source::Nothing, default.or(null))
                }
                None => {
                    let hint = did_you_mean(name, spare.iter().copied());
                    return Err(format!(
                        "no column fills the field {}: give it the column's name in \"aliases\", or a default{hint}",
                        quoted(name)
                    ));
                }
            };
            steps.push(Step { name: name.clone(), node: *node, source, if_empty });
        }
        if unfilled.len() == steps.len() {
            return Err(format!(
                "no field of the Avro schema takes any of the columns, which are {}",
                names.join(", ")
            ));
        }
        let lists = [("Left out the columns that no field takes", spare), ("No column fills the fields", unfilled)];
        let lists = lists.iter().filter(|(_, names)| !names.is_empty());
        let remarks = lists.map(|(what, names)| format!("{what}: {}", names.join(", "))).collect();
        let container = match encoding {
            Encoding::Container(codec, level) => {
                let mut container = ContainerWriter::new(codec);
                container.deflate_level = level.unwrap_or(container.deflate_level);
                Some(container)
            }
            Encoding::JsonLines => None,
        };
        Ok(Self { schema, steps, container, remarks })
    }

    pub fn header(&self) -> Vec<u8> {
        self.container.as_ref().map(|container| container.header(self.schema.text(), &[])).unwrap_or_default()
    }

    #[inline]
    fn write_record(
        &self,
        (batch, columns): (&FeatureBatch, &[Column<'_>]),
        row: usize,
        scratch: &Scratch,
        out: &mut Vec<u8>,
    ) -> Result<Losses, RowError> {
        let (start, mut losses) = (out.len(), Losses::default());
        for step in &self.steps {
            let value = match step.source {
                Source::Direct(place, branch) => match columns[place].value(row, scratch) {
                    Value::Null => Value::Null,
                    value => {
                        if let Some(branch) = branch {
                            out.push(branch);
                        }
                        write_scalar(value, out);
                        continue;
                    }
                },
                Source::Column(place) | Source::Json(place) => columns[place].value(row, scratch),
                Source::Rounded(place, scale) => {
                    rounded(columns[place].value(row, scratch), scale, scratch, &mut losses)
                }
                Source::Id => Value::String(batch.ids().value(row)),
                Source::Nothing => Value::Null,
            };
            if value::is_empty(&self.schema.nodes, step.node, value) {
                let empty = || RowError::in_field(&step.name, value::EMPTY);
                out.extend_from_slice(step.if_empty.as_ref().ok_or_else(empty)?);
            } else {
                let mut writer = Writer::new(&self.schema.nodes, scratch, out, &mut losses);
                let outcome = writer.cell(step.node, value, matches!(step.source, Source::Json(_)));
                outcome.map_err(|reason| RowError::in_field(&step.name, reason))?;
            }
        }
        check_record_size(out.len() - start).map(|()| losses)
    }
}

fn scale_of(nodes: &[Node], field: &Field) -> Option<u8> {
    let scale = field.properties.get("scale")?.as_u64()?.try_into().ok().filter(|scale| *scale > 0);
    scale.filter(|_| matches!(nodes[without_null(nodes, field.node)], Node::Float | Node::Double))
}

/// By its digits, so that 2.675 becomes 2.68 although the nearest double is below it.
fn rounded<'a>(value: Value<'a>, scale: u8, scratch: &'a Scratch, losses: &mut Losses) -> Value<'a> {
    let decimal = Decimal { precision: u8::MAX, scale };
    let unscaled = Unscaled::of(java_text(value, scratch).trim(), decimal).filter(|own| own.is_rounded);
    losses.rounded_decimals += u64::from(unscaled.is_some());
    unscaled.and_then(|own| decimal.of_bytes(own.bytes(), scratch)).unwrap_or(value)
}

/// Whether an attribute's values need no fitting to the node, and if so the byte that comes before each.
#[expect(clippy::option_option, reason = "there need be no such byte")]
fn direct(nodes: &[Node], node: usize, kind: AttributeType) -> Option<Option<u8>> {
    match (kind, &nodes[without_null(nodes, node)]) {
        (AttributeType::Geometry(_), Node::Bytes) => {}
        (AttributeType::Scalar(kind), inner) => match (kind, inner) {
            (ScalarType::String, Node::String)
            | (ScalarType::Integer, Node::Int | Node::Long)
            | (ScalarType::Long, Node::Long)
            | (ScalarType::Float, Node::Float)
            | (ScalarType::Double, Node::Double)
            | (ScalarType::Boolean, Node::Boolean)
            | (ScalarType::Bytes, Node::Bytes)
            | (ScalarType::Date, Node::Logical(Logical::Timestamp { tick: Tick::Millisecond, .. }, _)) => {}
            _ => return None,
        },
        _ => return None,
    }
    branch_byte(nodes, node)
}

impl BatchEncoder for PlainEncoder {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        let (columns, mut scratch) = (batch.columns(), Scratch::default());
        let (mut refusals, mut losses) = (Vec::new(), Losses::default());
        let mut write = |row, out: &mut Vec<u8>| {
            let start = out.len();
            scratch.reset();
            let outcome = self.write_record((batch, &columns), row, &scratch, out).map(|own| losses += own);
            outcome.map_err(|error| refusals.push(Refusal { row, error })).inspect_err(|()| out.truncate(start)).is_ok()
        };
        let mut bytes = Vec::new();
        if let Some(container) = &self.container {
            bytes = container.blocks(batch.len(), write)?;
        } else {
            let mut record = Vec::new();
            for row in 0..batch.len() {
                record.clear();
                if write(row, &mut record) {
                    to_json::write(&self.schema, &record, &mut bytes)?;
                    bytes.push(b'\n');
                }
            }
        }
        Ok(Encoded { payload: Payload::new((bytes, losses)), refusals, dropped_measures: 0 })
    }
}
