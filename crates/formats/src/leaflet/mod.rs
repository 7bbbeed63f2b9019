//! A map in one HTML page that needs no network.
//!
//! Users' text appears only in JSON blocks, which the browser does not run, and `layers.js` shows it only as text.
//! The first block names the type and its columns. Each later one is a batch: for each feature its geometry, its id and
//! the text of its other values, since a script's numbers would round a Long.

use std::sync::Arc;

use geoingest_core::{BatchEncoder, Encoded, FeatureBatch, FeatureType, Payload, SinkError, Value, json};
use serde_json::json;

use crate::stream::{self, Frame};
use crate::{Opened, Options, Output, cell, rows};

/// Leaflet's own styles.
pub const STYLES: &str = include_str!("vendor/leaflet.css");
/// Leaflet, with the licences of all that is vendored.
pub const LIBRARY: &str = concat!(
    "/* Leaflet:\n",
    include_str!("vendor/leaflet.LICENSE"),
    "\nLand outlines from world-atlas, made with Natural Earth:\n",
    include_str!("vendor/world-atlas.LICENSE"),
    "*/\n",
    include_str!("vendor/leaflet.js"),
);
/// The outlines of the land, as a JSON topology.
pub const LAND: &str = include_str!("vendor/land-110m.json");
/// The script that draws land and features.
pub const LAYERS: &str = include_str!("layers.js");

const START: &[&str] = &[
    include_str!("head.html"),
    "<style>\n",
    STYLES,
    include_str!("map.css"),
    "</style>\n<div id=\"map\"></div>\n<script>\n",
    LIBRARY,
    "\n</script>\n<script>\n",
    LAYERS,
    "</script>\n<script type=\"application/json\" id=\"land\">",
    LAND,
    "</script>\n",
];
const END: &str = concat!("<script>\n", include_str!("map.js"), "</script>\n");

pub(crate) fn open(out: Output, feature_type: &Arc<FeatureType>, _: &Options) -> Opened {
    let geometry = feature_type.default_geometry().ok_or("a map needs a geometry, and the type has none")?;
    let columns: Vec<_> = (0..feature_type.attributes().len()).filter(|column| *column != geometry).collect();
    let names: Vec<_> = columns.iter().map(|column| &feature_type.attributes()[*column].name).collect();
    let mut start = START.concat().into_bytes();
    write_block("type", json!({"name": feature_type.name(), "columns": names}).to_string().as_bytes(), &mut start);
    stream::open(out, Frame { start, separator: b"", end: END.as_bytes() }, Encoder { geometry, columns })
}

/// JSON has `<` only within strings. Escaped, it cannot end the block.
fn write_block(class: &str, json: &[u8], out: &mut Vec<u8>) {
    out.extend(format!("<script type=\"application/json\" class=\"{class}\">").bytes());
    for (index, piece) in json.split(|byte| *byte == b'<').enumerate() {
        out.extend_from_slice(if index > 0 { br"\u003c" } else { b"" });
        out.extend_from_slice(piece);
    }
    out.extend_from_slice(b"</script>\n");
}

struct Encoder {
    geometry: usize,
    columns: Vec<usize>,
}

impl BatchEncoder for Encoder {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        let (mut text, mut dropped_measures) = (Vec::new(), 0);
        let (mut features, refusals) = rows::encode(batch, |row, out| {
            out.extend_from_slice(if row.index == 0 { b"[[" } else { b",\n[" });
            let geometry = row.value(self.geometry);
            dropped_measures += u64::from(matches!(geometry, Value::Geometry(own) if own.dimensions().m));
            json::write_value(geometry, out);
            for value in [Value::String(row.id())].into_iter().chain(self.columns.iter().map(|at| row.value(*at))) {
                out.push(b',');
                if let Value::Null | Value::String(_) = value {
                    json::write_value(value, out);
                } else {
                    text.clear();
                    cell::write_text(value, &mut text);
                    json::write_string(&String::from_utf8_lossy(&text), out);
                }
            }
            out.push(b']');
            Ok(())
        });
        let mut block = Vec::new();
        if !batch.is_empty() {
            features.push(b']');
            write_block("features", &features, &mut block);
        }
        Ok(Encoded { payload: Payload::new(block), refusals, dropped_measures })
    }
}
