//! GeoMesa's BIN: for each position a track, a time, a latitude, a longitude and perhaps a label.

use std::sync::Arc;

use geo::Centroid;
use geoingest_core::text::{describe, quoted};
use geoingest_core::{
    AttributeType, BatchEncoder, Encoded, FeatureBatch, FeatureType, Geometry, GeometryType, Payload, RowError,
    ScalarType, SinkError, Value, did_you_mean,
};
use geozero::ToGeo;
use geozero::wkb::Wkb;

use crate::rows::{self, Row};
use crate::stream::{self, Frame};
use crate::{Opened, Options, Output, Remarks, cell};

/// The hints that choose the attributes of a record.
pub const HINTS: [&str; 4] = ["BIN_TRACK", "BIN_GEOM", "BIN_DTG", "BIN_LABEL"];

pub(crate) fn open(out: Output, feature_type: &Arc<FeatureType>, options: &Options) -> Opened {
    let attributes = feature_type.attributes();
    let choose = |hint: &str, suits: &dyn Fn(AttributeType) -> bool| {
        let Some(name) = options.hints.get(hint) else { return Ok(None) };
        match feature_type.index_of(name) {
            Some(column) if suits(attributes[column].kind) => Ok(Some(column)),
            Some(column) => Err(format!("{hint} cannot be {}, which is a {}", quoted(name), attributes[column].kind)),
            None if hint == HINTS[0] && name == "id" => Ok(None),
            None => {
                let suggestion = did_you_mean(name, attributes.iter().map(|attribute| attribute.name.as_str()));
                Err(format!("{hint} names {}, which is not an attribute{suggestion}", quoted(name)))
            }
        }
    };
    let [track, geometry, date, label] = HINTS;
    let is_plain = |kind| matches!(kind, AttributeType::Scalar(kind) if kind != ScalarType::Bytes);
    let geometry = choose(geometry, &AttributeType::is_geometry)?.or(feature_type.default_geometry());
    let geometry = geometry.ok_or("BIN holds positions, and the type has no geometry")?;
    let is_line = attributes[geometry].kind == AttributeType::Geometry(GeometryType::LineString);
    let date_list = AttributeType::List(ScalarType::Date);
    let date = choose(date, &|kind| kind.is_date() || (is_line && kind == date_list))?.or(feature_type.default_date());
    let date = date.or_else(|| attributes.iter().position(|attribute| is_line && attribute.kind == date_list));
    let (track, label, remarks) = (choose(track, &is_plain)?, choose(label, &is_plain)?, options.remarks.clone());
    remarks.add("BIN keeps only a track's hash, whole seconds, positions to about a metre, and any BIN_LABEL");
    stream::open(out, Frame::default(), Encoder { track, geometry, date, label, is_line, remarks })
}

struct Encoder {
    track: Option<usize>,
    geometry: usize,
    date: Option<usize>,
    label: Option<usize>,
    /// Whether each vertex is a record.
    is_line: bool,
    remarks: Remarks,
}

impl BatchEncoder for Encoder {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        let (mut places, mut text) = (Vec::new(), Vec::new());
        let (bytes, refusals) = rows::encode(batch, |row, out| {
            places.clear();
            match row.value(self.geometry) {
                Value::Geometry(line) if self.is_line => line.for_each_position(|at| places.push((at.x, at.y))),
                Value::Geometry(geometry) => places.extend(centroid(geometry)),
                _ => {}
            }
            let label = self.label.map(|column| self.label(row.value(column), &mut text));
            self.write_records(row, &places, label, out)
        });
        Ok(Encoded { payload: Payload::new(bytes), refusals, dropped_measures: 0 })
    }
}

#[expect(clippy::cast_possible_truncation, reason = "the format has single precision and whole labels, as is remarked")]
impl Encoder {
    fn write_records(
        &self,
        row: &Row<'_>,
        places: &[(f64, f64)],
        label: Option<[u8; 8]>,
        out: &mut Vec<u8>,
    ) -> Result<(), RowError> {
        if places.is_empty() {
            return Err(row.fault(self.geometry, "BIN cannot hold a feature with no position"));
        }
        let track = java_hash(self.track.map_or(Value::String(row.id()), |column| row.value(column)));
        let dates = row.value_of(self.date);
        for (index, (x, y)) in places.iter().enumerate() {
            let date = match dates {
                Value::List(dates) if dates.len() == places.len() => dates[index],
                Value::List(dates) => {
                    return Err(RowError::new(format!("it has {} dates for {} vertices", dates.len(), places.len())));
                }
                date => date,
            };
            let seconds = if let Value::Date(millis) = date { i32::try_from(millis / 1000) } else { Ok(0) };
            let seconds = seconds
                .map_err(|_| RowError::new(format!("{} is outside BIN's years, 1901 to 2038", describe(date))))?;
            let words =
                [track.to_le_bytes(), seconds.to_le_bytes(), (*y as f32).to_le_bytes(), (*x as f32).to_le_bytes()];
            out.extend_from_slice(words.as_flattened());
            out.extend(label.iter().flatten());
        }
        Ok(())
    }

    fn label(&self, value: Value<'_>, text: &mut Vec<u8>) -> [u8; 8] {
        let whole = |number: f64| {
            if number.fract() != 0.0 {
                self.remarks.add("Cut labels to the whole numbers that BIN holds");
            }
            number as i64
        };
        i64::to_le_bytes(match value {
            Value::Null => 0,
            Value::Integer(number) => number.into(),
            Value::Long(number) => number,
            Value::Float(number) => whole(number.into()),
            Value::Double(number) => whole(number),
            _ => {
                text.clear();
                cell::write_text(value, text);
                if text.len() > 8 {
                    self.remarks.add("Cut labels to the 8 bytes that BIN holds");
                }
                return std::array::from_fn(|place| text.get(place).copied().unwrap_or(0));
            }
        })
    }
}

fn centroid(geometry: Geometry<'_>) -> Option<(f64, f64)> {
    geometry.xy().or_else(|| {
        geometry.bounds()?;
        Some(Wkb(geometry.wkb()).to_geo().ok()?.centroid()?.x_y())
    })
}

/// Java's `hashCode`.
#[expect(clippy::cast_possible_truncation, reason = "a hash keeps the low bits")]
fn java_hash(value: Value<'_>) -> u32 {
    let fold = |bits: u64| (bits ^ bits >> 32) as u32;
    match value {
        Value::String(text) => {
            text.encode_utf16().fold(0, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
        }
        Value::Integer(number) => number.cast_unsigned(),
        Value::Long(number) | Value::Date(number) => fold(number.cast_unsigned()),
        Value::Float(number) => number.to_bits(),
        Value::Double(number) => fold(number.to_bits()),
        Value::Boolean(true) => 1231,
        Value::Boolean(false) => 1237,
        Value::Uuid(bytes) => bytes.as_chunks().0.iter().fold(0, |hash, word| hash ^ u32::from_be_bytes(*word)),
        _ => 0,
    }
}
