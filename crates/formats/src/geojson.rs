//! GeoJSON: one feature collection, or one feature to a line.

use std::sync::Arc;

use geoingest_core::{BatchEncoder, Encoded, FeatureBatch, FeatureType, Payload, Scratch, SinkError, Value, json};
use serde::de::IgnoredAny;

use crate::stream::{self, Frame};
use crate::{Opened, Options, Output};

pub(crate) fn open(out: Output, feature_type: &Arc<FeatureType>, _: &Options) -> Opened {
    let frame = Frame { start: br#"{"type":"FeatureCollection","features":["#.to_vec(), separator: b",", end: b"]}\n" };
    stream::open(out, frame, GeoJsonFeatures::new(feature_type))
}

pub(crate) fn open_lines(out: Output, feature_type: &Arc<FeatureType>, _: &Options) -> Opened {
    stream::open(out, Frame::default(), GeoJsonFeatures { one_to_a_line: true, ..GeoJsonFeatures::new(feature_type) })
}

/// Writes the features of one type, without a collection around them.
pub struct GeoJsonFeatures {
    geometry: Option<usize>,
    properties: Vec<Property>,
    one_to_a_line: bool,
}

struct Property {
    column: usize,
    /// All that goes before the value: a comma if one is needed, the name and a colon.
    prefix: Vec<u8>,
    holds_json: bool,
}

impl GeoJsonFeatures {
    pub fn new(feature_type: &FeatureType) -> Self {
        let geometry = feature_type.default_geometry();
        let others = feature_type.attributes().iter().enumerate().filter(|(column, _)| Some(*column) != geometry);
        let properties = others.enumerate().map(|(place, (column, attribute))| {
            let mut prefix = Vec::from_iter((place > 0).then_some(b','));
            json::write_string(&attribute.name, &mut prefix);
            prefix.push(b':');
            Property { column, prefix, holds_json: attribute.flag("json") }
        });
        Self { geometry, properties: properties.collect(), one_to_a_line: false }
    }

    /// The features with commas between them, and how many geometries lost their M.
    pub fn write(&self, batch: &FeatureBatch) -> (Vec<u8>, u64) {
        let (columns, mut scratch) = (batch.columns(), Scratch::default());
        let (mut out, mut dropped_measures) = (Vec::new(), 0);
        let mut write = |value: Value<'_>, out: &mut Vec<u8>| {
            dropped_measures += u64::from(matches!(value, Value::Geometry(geometry) if geometry.dimensions().m));
            json::write_value(value, out);
        };
        for row in 0..batch.len() {
            stream::reserve_for_rest(&mut out, row, batch.len());
            scratch.reset();
            out.extend_from_slice(br#"{"type":"Feature","id":"#);
            json::write_string(batch.ids().value(row), &mut out);
            out.extend_from_slice(br#","geometry":"#);
            write(self.geometry.map_or(Value::Null, |column| columns[column].value(row, &scratch)), &mut out);
            out.extend_from_slice(br#","properties":{"#);
            for property in &self.properties {
                out.extend_from_slice(&property.prefix);
                match columns[property.column].value(row, &scratch) {
                    // Well-formed JSON has line breaks only between its tokens.
                    Value::String(text) if property.holds_json && can_be_embedded(text) => {
                        out.extend(text.trim_ascii().bytes().filter(|byte| !matches!(byte, b'\n' | b'\r')));
                    }
                    // The commonest cells skip a second match.
                    Value::String(text) => json::write_string(text, &mut out),
                    Value::Double(number) => json::write_double(number, &mut out),
                    value => write(value, &mut out),
                }
            }
            out.extend_from_slice(if self.one_to_a_line { b"}}\n" } else { b"}}," });
        }
        out.pop_if(|last| *last == b',');
        (out, dropped_measures)
    }
}

impl BatchEncoder for GeoJsonFeatures {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        let (out, dropped_measures) = self.write(batch);
        Ok(Encoded { payload: Payload::new(out), refusals: Vec::new(), dropped_measures })
    }
}

/// Our scanner knows the limit on nesting, but lets through some things that other readers refuse, such as `NaN`.
fn can_be_embedded(text: &str) -> bool {
    json::check(text).is_ok_and(|element| element.starts_with(['{', '[']))
        && serde_json::from_str::<IgnoredAny>(text).is_ok()
}
