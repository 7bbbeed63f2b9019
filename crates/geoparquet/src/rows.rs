//! A batch of features as the columns of its layout.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray, Float32Array, RecordBatch, StructArray};
use arrow_buffer::NullBufferBuilder;
use arrow_select::filter::filter_record_batch;
use geoingest_core::geometry::Dimensions;
use geoingest_core::{
    AttributeType, Bounds, Column, FeatureBatch, Refusal, RowError, ScalarType, Scratch, Value, date,
};

use crate::arrays::convert;
use crate::layout::box_fields;
use crate::{Flavor, Layout, Result};

pub struct Rows {
    /// Every row but the refused ones.
    pub columns: RecordBatch,
    /// In the order of their rows.
    pub refusals: Vec<Refusal>,
    pub dropped_measures: u64,
}

impl Layout {
    /// The batch has this layout's attributes, in order.
    pub fn rows(&self, batch: &FeatureBatch) -> Result<Rows> {
        let attributes = batch.arrays().iter().zip(self.schema.fields());
        let mut columns: Vec<_> =
            attributes.map(|(array, field)| convert(array, field.data_type())).collect::<Result<_>>()?;
        columns.extend([batch.ids(), batch.labels(), batch.user_data()].map(|text| Arc::new(text.clone()) as ArrayRef));

        let mut dropped_measures = 0;
        for geometry in &self.geometries {
            let wkb = batch.arrays()[geometry.wkb].as_binary();
            let (boxes, has_measures) = boxes(wkb)?;
            columns.push(Arc::new(boxes));
            let measured = if has_measures {
                let (plain, measured) = split_measures(wkb)?;
                columns[geometry.wkb] = Arc::new(plain);
                measured
            } else {
                BinaryArray::new_null(wkb.len())
            };
            match geometry.measured {
                Some(_) => columns.push(Arc::new(measured)),
                None => dropped_measures += (measured.len() - measured.null_count()) as u64,
            }
        }

        let mut columns = RecordBatch::try_new(Arc::clone(&self.schema), columns)?;
        let refused = if self.flavor == Flavor::Delta { dates_beyond_microseconds(batch) } else { BTreeMap::new() };
        if !refused.is_empty() {
            let kept: BooleanArray = (0..batch.len()).map(|row| Some(!refused.contains_key(&row))).collect();
            columns = filter_record_batch(&columns, &kept)?;
        }
        let refusals = refused.into_iter().map(|(row, error)| Refusal { row, error }).collect();
        Ok(Rows { columns, refusals, dropped_measures })
    }
}

/// Each geometry's box, and whether any geometry has M. An empty geometry has no box.
fn boxes(wkb: &BinaryArray) -> Result<(StructArray, bool)> {
    let (column, scratch) = (Column::Geometry(wkb), Scratch::default());
    let mut exact = Vec::with_capacity(wkb.len());
    let mut nulls = NullBufferBuilder::new(wkb.len());
    let mut has_measures = false;
    for row in 0..wkb.len() {
        let mut bounds = None;
        if let Value::Geometry(geometry) = column.value(row, &scratch) {
            has_measures |= geometry.dimensions().m;
            bounds = geometry.bounds();
        }
        nulls.append(bounds.is_some());
        exact.push(bounds.unwrap_or(Bounds::at(0.0, 0.0)));
    }
    let sides: [Vec<f32>; 4] = [
        exact.iter().map(|bounds| round_down(bounds.min_x)).collect(),
        exact.iter().map(|bounds| round_down(bounds.min_y)).collect(),
        exact.iter().map(|bounds| -round_down(-bounds.max_x)).collect(),
        exact.iter().map(|bounds| -round_down(-bounds.max_y)).collect(),
    ];
    let sides = sides.map(|side| Arc::new(Float32Array::from(side)) as ArrayRef);
    Ok((StructArray::try_new(box_fields(), sides.into(), nulls.finish())?, has_measures))
}

/// As `next_down` where the nearest float is too high, but with no branch: that one is taken at random.
#[expect(clippy::cast_possible_truncation, reason = "the rounding is corrected")]
#[inline]
fn round_down(exact: f64) -> f32 {
    let nearest = exact as f32;
    let step = 1 - 2 * i32::from(nearest.is_sign_negative());
    f32::from_bits(nearest.to_bits().wrapping_sub_signed(step * i32::from(f64::from(nearest) > exact)))
}

/// Every geometry without its M, and those that have M as they are.
fn split_measures(wkb: &BinaryArray) -> Result<(BinaryArray, BinaryArray)> {
    let (mut plain, mut measured) = (BinaryBuilder::new(), BinaryBuilder::new());
    let (column, mut scratch) = (Column::Geometry(wkb), Scratch::default());
    for (row, bytes) in wkb.iter().enumerate() {
        scratch.reset();
        match column.value(row, &scratch) {
            Value::Geometry(geometry) if geometry.dimensions().m => {
                let dimensions = Dimensions { m: false, ..geometry.dimensions() };
                plain.append_value(geometry.map_positions(dimensions, &scratch, |position| position)?.wkb());
                measured.append_option(bytes);
            }
            _ => {
                plain.append_option(bytes);
                measured.append_null();
            }
        }
    }
    Ok((plain.finish(), measured.finish()))
}

fn dates_beyond_microseconds(batch: &FeatureBatch) -> BTreeMap<usize, RowError> {
    use ScalarType::Date;
    let overflows = |millis: i64| millis.unsigned_abs() > i64::MAX.unsigned_abs() / 1000;
    let stray =
        |value: &Value<'_>| if let Value::Date(millis) = *value { overflows(millis).then_some(millis) } else { None };
    let (mut refused, mut scratch) = (BTreeMap::new(), Scratch::default());
    for (attribute, column) in batch.feature_type().attributes().iter().zip(batch.columns()) {
        let is_suspect = match (&column, attribute.kind) {
            (Column::Date(dates), _) => dates.values().iter().any(|&millis| overflows(millis)),
            (_, kind) => {
                matches!(kind, AttributeType::List(Date) | AttributeType::Map(Date, _) | AttributeType::Map(_, Date))
            }
        };
        for row in 0..if is_suspect { batch.len() } else { 0 } {
            scratch.reset();
            let found = match column.value(row, &scratch) {
                Value::List(items) => items.iter().find_map(stray),
                Value::Map(entries) => entries.iter().find_map(|(key, value)| stray(key).or(stray(value))),
                value => stray(&value),
            };
            if let Some(millis) = found {
                let reason =
                    format!("{} is beyond the dates of a Delta table, 292,000 years from 1970", date::iso(millis));
                refused.entry(row).or_insert(RowError::in_field(&attribute.name, reason));
            }
        }
    }
    refused
}
