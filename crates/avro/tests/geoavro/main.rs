#![cfg(test)]
//! The files in `tests/data` hold this project's values, written by GeoMesa's own writer classes.

mod by_hand;
mod damage;
mod reading;
mod writing;

use std::io::Cursor;
use std::sync::Arc;

use geoingest_avro::{Codec, Collections, GeoAvroEncoder, GeoAvroReader};
use geoingest_core::{
    BatchBuilder, BatchEncoder, Decoded, FeatureBatch, FeatureType, ReadError, Scratch, Value, coerce, json,
};

const SHIP_LOG: &[u8] = include_bytes!("../data/made-ship-log-v5.avro");
const ALL_TYPES_5: &[u8] = include_bytes!("../data/made-all-types-v5.avro");
const ALL_TYPES_6: &[u8] = include_bytes!("../data/made-all-types-v6.avro");

fn open(file: &[u8]) -> Result<GeoAvroReader, ReadError> {
    GeoAvroReader::open(Box::new(Cursor::new(file.to_vec())))
}

fn read(file: &[u8]) -> Result<Vec<Decoded>, ReadError> {
    open(file)?.chunks(false).map(|chunk| chunk?()).collect()
}

fn fault(file: &[u8]) -> String {
    read(file).unwrap_err().to_string()
}

/// Each feature as its id, values, label and other user data.
fn show(batch: &FeatureBatch) -> Vec<String> {
    let (columns, scratch) = (batch.columns(), Scratch::default());
    let rows = batch.ids().iter().zip(batch.labels()).zip(batch.user_data()).enumerate();
    rows.map(|(row, ((id, label), user_data))| {
        let values = columns.iter().map(|column| match column.value(row, &scratch) {
            Value::Geometry(geometry) => geometry.wkt(),
            value => {
                let mut text = Vec::new();
                json::write_value(value, &mut text);
                String::from_utf8(text).unwrap()
            }
        });
        let notes = [label, user_data].into_iter().flatten().map(String::from);
        id.map(String::from).into_iter().chain(values).chain(notes).collect::<Vec<_>>().join(" ")
    })
    .collect()
}

fn features(file: &[u8]) -> Vec<String> {
    let chunks = read(file).unwrap();
    assert!(chunks.iter().all(|chunk| chunk.rejects.is_empty()));
    chunks.iter().flat_map(|chunk| show(&chunk.batch)).collect()
}

/// Features whose ids are their row numbers.
fn batch(name: &str, spec: &str, rows: &[&[Value<'_>]]) -> FeatureBatch {
    let (feature_type, scratch) = (Arc::new(FeatureType::from_spec(name, spec).unwrap()), Scratch::default());
    let mut builder = BatchBuilder::new(Arc::clone(&feature_type), rows.len());
    for (id, row) in rows.iter().enumerate() {
        let values = row.iter().zip(feature_type.attributes()).map(|(value, a)| coerce(*value, a.kind, &scratch));
        builder.push(Some(&id.to_string()), scratch.collect(values).unwrap(), &[]);
    }
    builder.finish()
}

fn write(batch: &FeatureBatch, collections: Collections, codec: Codec) -> Vec<u8> {
    let encoder = GeoAvroEncoder::new(batch.feature_type(), collections, codec).unwrap();
    [encoder.header(), &encoder.encode(batch).unwrap().payload.open::<Vec<u8>>().unwrap()].concat()
}
