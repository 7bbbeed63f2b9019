//! Inference for Avro: from an input, or from a schema alone.

use std::io::{Cursor, Read};
use std::sync::Arc;

use geoingest_avro::{Framing, LogicalTypes, MAGIC, Schema};
use geoingest_core::outline::Outline;
use geoingest_core::{FeatureType, ReadError};

use super::Avro;
use super::cut::Cutter;
use crate::Input;
use crate::binary::Opened;
use crate::binary::survey::{supposed, survey};
use crate::infer::{InferError, Inference, Inferred, InputFormat, Request, Survey, quote};

pub(crate) const INPUT_FORMAT: InputFormat =
    InputFormat { names: &["avro"], recognises: |head| head.bytes.starts_with(&MAGIC), survey: of_input };

fn of_input(mut input: Input, request: &Arc<Request>) -> Result<Survey, ReadError> {
    let mut start = Vec::new();
    input.bytes.by_ref().take(16).read_to_end(&mut start)?;
    let framing = request.framing.as_ref().filter(|_| !start.starts_with(&MAGIC));
    let avro = Avro { framing: None, schema: request.avro_schema.clone(), logical_types: LogicalTypes::Decoded };
    let Some(framing) = framing else {
        input.bytes = Box::new(Cursor::new(start).chain(input.bytes));
        let (opened, written) = avro.open_with_schema(input)?;
        let outline = outline_of(avro.schema.as_ref().or(written.as_ref()))?;
        return Ok(survey("Avro".into(), keys(avro.schema.as_ref(), None), Opened { outline, ..opened }, request));
    };
    let is_open = avro.schema.is_none();
    let schema = avro.schema.clone().map_or_else(|| framing.schema_of(&start), Ok)?;
    let mut cutter = Cutter::new(input.bytes, start, avro.records(framing.clone()), &input.options);
    let mixed = "its messages have several schemas: name the one to read them all as, with --avro-schema";
    let tasks = Box::new(std::iter::from_fn(move || match cutter.next_task() {
        Ok(_) if is_open && cutter.records.is_mixed() => Some(Err(ReadError::Malformed(mixed.into()))),
        task => task.transpose(),
    }));
    let opened = Opened { outline: outline_of(Some(&schema))?, tasks };
    let description = format!("Avro ({}) of the schema {}", framing.name(), schema.hash());
    Ok(survey(description, keys(Some(&schema), Some(framing)), opened, request))
}

fn outline_of(schema: Option<&Arc<Schema>>) -> Result<Outline, ReadError> {
    let outline = schema.map(|schema| schema.outline()).transpose().map_err(ReadError::Malformed)?;
    let unnamed = || ReadError::Malformed("its schema is not that of a record, so it needs a --converter".into());
    outline.filter(|outline| !outline.leaves.is_empty()).ok_or_else(unnamed)
}

fn keys(schema: Option<&Arc<Schema>>, framing: Option<&Framing>) -> Vec<String> {
    let schema = quote(schema.map_or("embedded", |schema| schema.text()));
    let mut keys = vec![r#"type = "avro""#.into(), format!("schema = {schema}")];
    keys.extend(framing.map(|framing| format!("framing = {}", framing.name())));
    if let Some(Framing::SingleObject(schemas) | Framing::Confluent(schemas)) = framing {
        let folder = schemas.folder().and_then(|folder| folder.canonicalize().ok());
        keys.extend(folder.map(|folder| format!("schema-folder = {}", quote(&folder.to_string_lossy()))));
        keys.extend(schemas.registry().map(|own| format!("schema-registry = {}", quote(&own.to_string()))));
    }
    keys.push("options.logical-types = true".into());
    keys
}

impl Inferred {
    /// The converter for records of a schema, before any has been seen. It resolves those of other schemas to that one.
    /// The columns that `stored` has take its types.
    pub fn of_avro_schema(
        schema: &Arc<Schema>,
        type_name: &str,
        request: &Request,
        stored: Option<&FeatureType>,
    ) -> Result<Self, InferError> {
        let outline = outline_of(Some(schema)).map_err(|error| InferError(error.to_string()))?;
        let (spelling, findings) = supposed("Avro".into(), keys(Some(schema), None), &outline, request);
        let inference = Inference::new(type_name, spelling, findings);
        inference.ok_or_else(|| InferError("it has no records".into()))?.finish(type_name, request, stored)
    }
}
