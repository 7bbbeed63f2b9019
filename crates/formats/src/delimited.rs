//! CSV and TSV with GeoMesa's header and shape, but written so that every value can be read back.

use std::fmt;
use std::sync::Arc;

use geoingest_core::text::needs_formula_guard;
use geoingest_core::{BatchEncoder, Encoded, FeatureBatch, FeatureType, Payload, Scratch, SinkError, Value, json};

use crate::cell::{Text, write_scalar};
use crate::stream::{self, Frame};
use crate::{Opened, Options, Output};

const LINE_END: &[u8] = b"\r\n";

pub(crate) fn open_csv(out: Output, feature_type: &Arc<FeatureType>, options: &Options) -> Opened {
    open(out, feature_type, options, b',')
}

pub(crate) fn open_tsv(out: Output, feature_type: &Arc<FeatureType>, options: &Options) -> Opened {
    open(out, feature_type, options, b'\t')
}

fn open(out: Output, feature_type: &FeatureType, options: &Options, delimiter: u8) -> Opened {
    let has_ids = !options.no_ids || feature_type.attributes().is_empty();
    let encoder = Encoder { delimiter, guards_formulas: !options.verbatim, has_ids };
    if options.no_header {
        return stream::open(out, Frame::default(), encoder);
    }
    let mut start = if has_ids { b"id".to_vec() } else { Vec::new() };
    for attribute in feature_type.attributes() {
        start.extend((!start.is_empty()).then_some(delimiter));
        encoder.write_text(attribute.spec().as_bytes(), &mut start);
    }
    start.extend_from_slice(LINE_END);
    stream::open(out, Frame { start, ..Frame::default() }, encoder)
}

struct Encoder {
    delimiter: u8,
    guards_formulas: bool,
    has_ids: bool,
}

impl BatchEncoder for Encoder {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        let (columns, mut scratch) = (batch.columns(), Scratch::default());
        let (mut out, mut cell) = (Vec::new(), Vec::new());
        for row in 0..batch.len() {
            stream::reserve_for_rest(&mut out, row, batch.len());
            scratch.reset();
            if self.has_ids {
                self.write_text(batch.ids().value(row).as_bytes(), &mut out);
            }
            for (index, column) in columns.iter().enumerate() {
                if index > 0 || self.has_ids {
                    out.push(self.delimiter);
                }
                match column.value(row, &scratch) {
                    Value::Null => {}
                    Value::String(text) => self.write_text(text.as_bytes(), &mut out),
                    value @ (Value::Bytes(_) | Value::Geometry(_) | Value::List(_) | Value::Map(_)) => {
                        cell.clear();
                        write_compound(value, &mut cell)?;
                        self.write_text(&cell, &mut out);
                    }
                    value => write_scalar(value, &mut out)?,
                }
            }
            out.extend_from_slice(LINE_END);
        }
        Ok(Encoded { payload: Payload::new(out), refusals: Vec::new(), dropped_measures: 0 })
    }
}

impl Encoder {
    /// Empty text is quoted, to tell it from null. So is text with a blank at an end, which some readers would trim.
    #[inline]
    fn write_text(&self, text: &[u8], out: &mut Vec<u8>) {
        let is_special = |byte: &u8| *byte == self.delimiter || matches!(byte, b'"' | b'\n' | b'\r');
        let guard = (self.guards_formulas && needs_formula_guard(text)).then_some(b'\'');
        if has_plain_ends(text) && !text.iter().any(is_special) {
            out.extend(guard);
            return out.extend_from_slice(text);
        }
        out.push(b'"');
        out.extend(guard);
        for piece in text.split_inclusive(|byte| *byte == b'"') {
            out.extend_from_slice(piece);
            out.extend(piece.ends_with(b"\"").then_some(b'"'));
        }
        out.push(b'"');
    }
}

/// A cell that may need quotes. A collection is joined if splitting it would give it back, and is otherwise JSON.
fn write_compound(value: Value<'_>, cell: &mut Vec<u8>) -> fmt::Result {
    let mut is_safe = true;
    let mut join = |element: Value<'_>, separator: &[u8]| -> fmt::Result {
        if !cell.is_empty() {
            cell.extend_from_slice(separator);
        }
        let start = cell.len();
        write_scalar(element, cell)?;
        is_safe &= !element.is_null() && survives_joining(&cell[start..], matches!(value, Value::Map(_)));
        Ok(())
    };
    match value {
        Value::Geometry(geometry) => return geometry.write_wkt(&mut Text(cell)),
        Value::List(items) => items.iter().try_for_each(|item| join(*item, b","))?,
        Value::Map(entries) => entries.iter().try_for_each(|(key, value)| join(*key, b",").and(join(*value, b"->")))?,
        _ => return write_scalar(value, cell),
    }
    if !is_safe || matches!(cell.first(), None | Some(b'[' | b'{')) {
        cell.clear();
        json::write_value(value, cell);
    }
    Ok(())
}

/// Readers trim each element, and take a blank one for null.
fn survives_joining(element: &[u8], in_map: bool) -> bool {
    has_plain_ends(element) && !element.contains(&b',') && !(in_map && element.windows(2).any(|pair| pair == b"->"))
}

/// Whether the text is not empty, and trimming would not change it.
#[inline]
fn has_plain_ends(text: &[u8]) -> bool {
    text.first().zip(text.last()).is_some_and(|(first, last)| *first > b' ' && *last > b' ')
}
