//! Choosing a table's columns, and turning the rows that come into a batch, on any thread.

use std::collections::HashMap;
use std::sync::Arc;

use geoingest_core::{AttributeType, BatchBuilder, FeatureBatch, FeatureType, Scratch, Value, ValueError, json};

use super::{cell, exact};
use crate::connect::Download;
use crate::fault::Fault;
use crate::schema::indexes::TEXT;
use crate::schema::{Extra, Table};
use crate::sql::{identifier, list};

/// A value of a row. They are the id, the attributes, the label, the user data and the exact values.
struct Slot {
    name: String,
    kind: AttributeType,
    has_cell: bool,
    /// Whether a null in its column is really one.
    is_sure: bool,
}

pub(crate) struct Decoder {
    feature_type: Arc<FeatureType>,
    slots: Vec<Slot>,
    by_name: HashMap<String, usize>,
    /// Up to the condition.
    select: String,
    order: String,
}

impl Decoder {
    /// `feature_type` has the table's attributes at these places.
    pub(crate) fn new(table: &Table, places: &[usize], feature_type: Arc<FeatureType>) -> Self {
        let (mut slots, mut selected, row_name) = (Vec::new(), Vec::new(), table.row_name.column());
        let mut add = |name: &str, kind, sql: Option<String>, is_sure| {
            slots.push(Slot { name: name.into(), kind, has_cell: sql.is_some(), is_sure });
            selected.extend(sql);
        };
        let id = table.extra(Extra::Id).unwrap_or("NULL".into());
        add(exact::ID, TEXT, Some(format!("coalesce({id}, {row_name}::text)")), true);
        for (&place, attribute) in places.iter().zip(feature_type.attributes()) {
            let sql = table.columns[place].as_ref().map(|column| column.read(&identifier(&column.name), &table.site));
            add(&attribute.name, attribute.kind, sql, table.is_sure(place));
        }
        add(exact::LABEL, TEXT, table.extra(Extra::Visibility), true);
        add(":user data", TEXT, table.extra(Extra::UserData), true);
        add(":exact values", TEXT, table.extra(Extra::ExactValues), true);
        Self {
            feature_type,
            by_name: slots.iter().enumerate().map(|(place, slot)| (slot.name.clone(), place)).collect(),
            slots,
            select: format!("SELECT {} FROM {} AS stored", list(selected), table.relation()),
            order: format!("ORDER BY stored.{row_name}"),
        }
    }

    pub(crate) fn select(&self, condition: &str, is_ordered: bool) -> String {
        format!("{} WHERE {condition} {}", self.select, if is_ordered { &self.order } else { "" })
    }

    pub(crate) fn decode(&self, rows: &Download) -> Result<FeatureBatch, Fault> {
        let mut builder = BatchBuilder::new(Arc::clone(&self.feature_type), rows.rows);
        let (mut rest, mut scratch) = (&rows.bytes[..], Scratch::default());
        // Each row starts with its count of cells, and a count of -1 ends them all.
        while rest.split_off(..2).is_some_and(|count| count != [0xff; 2]) {
            scratch.reset();
            let values = scratch.arena.alloc_slice_fill_copy(self.slots.len(), Value::Null);
            if let Err((slot, error)) = self.read_row(&mut rest, values, &scratch) {
                let (name, id) = (slot.name.trim_start_matches(':'), text(values[0]).unwrap_or_default());
                return Err(Fault::unreadable(
                    &format!("{name} of feature {id:?} in {}", self.feature_type.name()),
                    error,
                ));
            }
            if let [id, attributes @ .., label, user_data, _] = values {
                builder.push_stored(
                    text(*id),
                    attributes,
                    text(*label).filter(|own| !own.is_empty()),
                    text(*user_data),
                );
            }
        }
        Ok(builder.finish())
    }

    #[inline]
    fn read_row<'a, 'r: 'a>(
        &self,
        rest: &mut &'r [u8],
        values: &mut [Value<'a>],
        scratch: &'a Scratch,
    ) -> Result<(), (&Slot, ValueError)> {
        for (slot, value) in self.slots.iter().zip(&mut *values).filter(|(slot, _)| slot.has_cell) {
            if let Some(bytes) = cell::take(rest).map_err(|error| (slot, error))? {
                *value = cell::read(bytes, slot.kind, scratch).map_err(|error| (slot, error))?;
            }
        }
        let last = self.slots.len() - 1;
        let Some(object) = text(values[last]) else { return Ok(()) };
        self.restore(object, values, scratch).map_err(|error| (&self.slots[last], error))
    }

    /// Puts exact values in the place of their stand-ins.
    #[cold]
    fn restore<'a>(&self, object: &'a str, values: &mut [Value<'a>], scratch: &'a Scratch) -> Result<(), ValueError> {
        for (key, element) in json::members(json::check(object).map_err(ValueError::new)?) {
            let Some(&place) = self.by_name.get(key.text(scratch)?) else { continue };
            let (slot, stored) = (&self.slots[place], values[place]);
            let exact = exact::read(element, slot.kind, scratch)?;
            let as_cell = |value| {
                let mut bytes = Vec::new();
                cell::write(value, slot.kind, &mut bytes);
                bytes
            };
            if (stored.is_null() && !slot.is_sure) || as_cell(exact) == as_cell(stored) {
                values[place] = exact;
            }
        }
        Ok(())
    }
}

#[inline]
fn text(value: Value<'_>) -> Option<&str> {
    if let Value::String(text) = value { Some(text) } else { None }
}
