//! The `arrow` converter, for the Arrow IPC files and streams that we write. Their schema carries the feature type, and
//! its attributes are followed by the id, the label and the other user data.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_ipc::reader::StreamReader;
use arrow_schema::{ArrowError, DataType, Schema};
use geoingest_core::outline::{Holds, Leaf, Outline, Part};
use geoingest_core::{Column, FeatureBatch, FeatureType, ReadError, Reject, ScalarType, Scratch, Value, contain_panic};

use super::survey::survey;
use super::{FIELD_KEYS, Kind, Opened, Reader, Task, table};
use crate::infer::InputFormat;
use crate::{Input, ReadOptions};

/// A file is this, padding, a stream, and a footer that only repeats the stream.
const FILE_START: &[u8] = b"ARROW1\0\0";
const MESSAGE_START: &[u8] = &[0xff; 4];

pub(crate) const KIND: Kind =
    Kind { keys: &["user-data-column"], field_keys: FIELD_KEYS, option_keys: &[], build: |_| Ok(Box::new(Arrow)) };

pub(crate) const INPUT_FORMAT: InputFormat = InputFormat {
    names: &["arrow", "arrows", "feather", "ipc"],
    recognises: |head| head.bytes.starts_with(FILE_START) || head.bytes.starts_with(MESSAGE_START),
    survey: |input, request| Ok(survey("Arrow".into(), vec![r#"type = "arrow""#.into()], Arrow.open(input)?, request)),
};

struct Arrow;

impl Reader for Arrow {
    fn open(&self, input: Input) -> Result<Opened, ReadError> {
        let mut bytes = BufReader::new(input.bytes);
        let is_file = bytes.fill_buf()?.first() == FILE_START.first();
        bytes.by_ref().take(if is_file { 72 } else { 1 }).skip_until(MESSAGE_START[0])?;
        let bytes = Unending(MESSAGE_START[..1].chain(bytes));
        let mut stream = guarded(|| StreamReader::try_new(bytes, None))?;
        let (feature_type, outline) = outline(&stream.schema())?;
        let names = outline.leaves.iter().map(|leaf| leaf.path[0].clone()).collect();
        let mut before = 0;
        let tasks = std::iter::from_fn(move || {
            let columns = match guarded(|| stream.next().transpose()).transpose() {
                None if !is_file && stream.get_mut().0.read(&mut [0]).is_ok_and(|count| count > 0) => {
                    Err(unreadable("it has bytes after its end"))
                }
                found => found?,
            };
            Some(columns.and_then(|columns| {
                let rows = Rows::new(&feature_type, &columns)?;
                before += columns.num_rows() as u64;
                Ok(table::task(&names, rows, before - columns.num_rows() as u64))
            }))
        });
        Ok(Opened { outline, tasks: Box::new(tasks.fuse()) })
    }

    fn again(&self, rejects: Vec<Reject>, _: &ReadOptions) -> Result<Task, ReadError> {
        Ok(table::again(rejects))
    }
}

/// The library takes the end of the bytes for the end of the stream, but ours end with a marker.
struct Unending<R>(R);

impl<R: Read> Read for Unending<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => Err(io::Error::other("the Arrow data is cut short")),
            count => Ok(count),
        }
    }
}

fn unreadable(reason: impl std::fmt::Display) -> ReadError {
    ReadError::Malformed(format!("it cannot be read as Arrow: {reason}"))
}

fn guarded<T>(work: impl FnOnce() -> Result<T, ArrowError>) -> Result<T, ReadError> {
    contain_panic(work).ok_or_else(|| unreadable("it is damaged"))?.map_err(|error| match error {
        ArrowError::IoError(_, cause) => cause.into(),
        other => unreadable(other),
    })
}

fn outline(schema: &Schema) -> Result<(Arc<FeatureType>, Outline), ReadError> {
    let foreign = || ReadError::Malformed("Arrow is read only as geoingest wrote it: write this as GeoParquet".into());
    let entry = schema.metadata().get("geoingest").and_then(|entry| serde_json::from_str(entry).ok());
    let entry: serde_json::Value = entry.ok_or_else(foreign)?;
    let (name, spec) = entry["name"].as_str().zip(entry["spec"].as_str()).ok_or_else(foreign)?;
    let feature_type = FeatureType::from_spec(name, spec).map_err(unreadable)?;

    // Another program may have kept the entry while it changed the columns.
    let attributes = feature_type.attributes();
    let Some((fields, own @ [_, _, _])) = schema.fields().split_at_checked(attributes.len()) else {
        return Err(foreign());
    };
    let mut leaves = Vec::new();
    for (field, attribute) in fields.iter().zip(attributes) {
        if *field.name() != attribute.name || *field.data_type() != attribute.kind.arrow_type() {
            return Err(foreign());
        }
        let name = Some(attribute.name.clone());
        leaves.push(Leaf { name, ..Leaf::new(vec![attribute.name.clone()], Holds::Type(attribute.kind)) });
    }
    let parts = [("__fid__", Part::Id), ("__vis__", Part::Label), ("__user_data__", Part::UserData)];
    for (field, (name, part)) in own.iter().zip(parts) {
        if !field.name().starts_with(name) || *field.data_type() != DataType::Utf8 {
            return Err(foreign());
        }
        leaves.push(Leaf { part, ..Leaf::new(vec![field.name().clone()], ScalarType::String.into()) });
    }
    Ok((Arc::new(feature_type.clone()), Outline { leaves, feature_type: Some(feature_type), records: None }))
}

struct Rows {
    features: FeatureBatch,
    size: usize,
}

impl Rows {
    fn new(feature_type: &Arc<FeatureType>, columns: &RecordBatch) -> Result<Self, ReadError> {
        let (attributes, own) = columns.columns().split_at(feature_type.attributes().len());
        let own = [0, 1, 2].map(|place| own[place].as_string().clone());
        let features =
            FeatureBatch::from_arrays(Arc::clone(feature_type), attributes.into(), own).map_err(unreadable)?;
        // Every column lies in the one buffer of the message.
        Ok(Self { size: features.ids().values().capacity(), features })
    }
}

impl table::Batch for Rows {
    fn rows(&self) -> usize {
        self.features.len()
    }

    fn size(&self) -> usize {
        self.size
    }

    #[inline]
    fn fill<'a>(&'a self, row: usize, columns: &mut [(&str, Value<'a>)], scratch: &'a Scratch) {
        let features = &self.features;
        let own = [features.ids(), features.labels(), features.user_data()].map(Column::String);
        for ((_, slot), column) in columns.iter_mut().zip(features.each_column().chain(own)) {
            *slot = column.value(row, scratch);
        }
    }
}
