//! The `avro` and `avro-schema-registry` converters: `$1` is a record and `$0` its bytes.
//!
//! A container is known by its first bytes, whatever the converter says. Any other input has a [`Framing`], which
//! `cut` and `records` follow. If the converter has a schema, records of every other are resolved to it.

mod cut;
mod records;
pub(crate) mod survey;

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use geoingest_avro::{
    ContainerReader, Framing, LogicalTypes, LookupError, MAGIC, Registry, SCHEMA_KEY, Schema, Schemas,
};
use geoingest_core::outline::Outline;
use geoingest_core::{ReadError, Reject};
use geoingest_hocon::Node;

use self::cut::Cutter;
use self::records::Records;
use super::{FIELD_KEYS, Kind, Opened, Reader, Sink, Task, joined, wants_logical_types};
use crate::plan::Planner;
use crate::settings::required;
use crate::{Input, LoadError, ReadOptions};

pub(crate) const KIND: Kind = Kind {
    keys: &["schema", "schema-file", "schema-files", "schema-folder", "schema-registry", "framing"],
    field_keys: FIELD_KEYS,
    option_keys: &["header", "logical-types"],
    build,
};

pub(crate) const REGISTRY_KIND: Kind = Kind {
    build: |planner| {
        required(planner.definition.node, "schema-registry", "an avro-schema-registry converter")?;
        build(planner)
    },
    ..KIND
};

struct Avro {
    /// How to read an input that is not a container, unless its own options say.
    framing: Option<Framing>,
    /// What records are read as.
    schema: Option<Arc<Schema>>,
    logical_types: LogicalTypes,
}

fn build(planner: &mut Planner<'_, '_>) -> Result<Box<dyn Reader>, LoadError> {
    let (converter, is_decoded) = (planner.definition.node, wants_logical_types(planner.definition)?);
    let parse = |text: &str, node: &Node| Schema::parse(text).map_err(|reason| node.error(reason));
    let mut load = |name: &Node| parse(&planner.library.read_resource(name)?, name);
    let keys = ["schema", "schema-file", "schema-files", "schema-folder", "schema-registry", "framing"];
    let [inline, file, files, folder, registry, framing] = keys.map(|key| converter.get(key));
    let schema = match (inline, file) {
        (Some(text), None) if text.text()?.eq_ignore_ascii_case("embedded") => None,
        (Some(text), None) => Some(Arc::new(parse(text.text()?, text)?)),
        (None, Some(file)) => Some(Arc::new(load(file)?)),
        (None, None) if [files, folder, registry, framing].iter().any(Option::is_some) => None,
        _ => {
            return Err(converter.error(
                "an avro converter needs one of schema, schema-file and schema-files; \
                 for container files, write schema = embedded",
            ));
        }
    };
    let files: Option<Vec<_>> = files.map(|files| files.list()?.iter().map(&mut load).collect()).transpose()?;
    let name = match framing {
        Some(name) => Some(name.text()?),
        None if registry.is_some() => Some("confluent"),
        None if files.is_some() || folder.is_some() => Some("single-object"),
        None => schema.is_some().then_some("bare"),
    };
    let beside = converter.origin.source.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
    let folder = folder.map(Node::text).transpose()?.map(|folder| beside.join(folder));
    let url = registry.map(Node::text).transpose()?;
    let schemas = || {
        let is_listed = folder.is_none() && (files.is_some() || url.is_some());
        let known = if is_listed { Schemas::default() } else { Schemas::in_folder(folder.as_deref())? };
        let known = files.into_iter().flatten().fold(known, Schemas::with_schema);
        Ok(Arc::new(if let Some(url) = url { known.with_registry(Registry::new(url)?) } else { known }))
    };
    // A message with a place would show the line, and the registry's URL may hold a password.
    let unplaced = |error: LookupError| LoadError { origin: None, message: format!("in the avro converter, {error}") };
    let framing = name.map(|name| Framing::named(name, schema.as_ref(), schemas)).transpose().map_err(unplaced)?;
    let logical_types = if is_decoded { LogicalTypes::Decoded } else { LogicalTypes::Raw };
    Ok(Box::new(Avro { framing, schema, logical_types }))
}

impl Avro {
    fn records(&self, framing: Framing) -> Records {
        Records::new(framing, self.schema.clone(), self.logical_types)
    }

    fn framing(&self, options: &ReadOptions) -> Option<Framing> {
        options.framing.as_ref().or(self.framing.as_ref()).cloned()
    }

    /// Also gives the schema that a container was written in.
    fn open_with_schema(&self, input: Input) -> Result<(Opened, Option<Arc<Schema>>), ReadError> {
        let Input { mut bytes, options, .. } = input;
        let mut start = Vec::with_capacity(options.chunk_bytes.min(1024));
        bytes.by_ref().take(MAGIC.len() as u64).read_to_end(&mut start)?;
        if let Some(framing) = self.framing(&options).filter(|_| start != MAGIC) {
            let mut cutter = Cutter::new(bytes, start, self.records(framing), &options);
            let tasks = Box::new(std::iter::from_fn(move || cutter.next_task().transpose()));
            return Ok((Opened { outline: Outline::default(), tasks }, None));
        }
        let mut container = ContainerReader::open(Box::new(io::Cursor::new(start).chain(bytes)))?;
        let schema = Schema::parse(container.text(SCHEMA_KEY)?.unwrap_or_default()).map_err(ReadError::Malformed)?;
        let schema = Arc::new(schema);
        if let Some(wanted) = &self.schema {
            wanted.reading(&schema).map_err(ReadError::Malformed)?;
        }
        let records = self.records(Framing::Bare(Arc::clone(&schema)));
        let tasks = Box::new(std::iter::from_fn(move || {
            let records = records.clone();
            let task = |run| Box::new(move |sink: &mut dyn Sink| records.read_run(run, sink)) as Task;
            Some(container.next_run().transpose()?.map(task))
        }));
        Ok((Opened { outline: Outline::default(), tasks }, Some(schema)))
    }
}

impl Reader for Avro {
    fn open(&self, input: Input) -> Result<Opened, ReadError> {
        Ok(self.open_with_schema(input)?.0)
    }

    fn again(&self, rejects: Vec<Reject>, options: &ReadOptions) -> Result<Task, ReadError> {
        let records = match (rejects.first().and_then(|reject| reject.header.as_deref()), self.framing(options)) {
            (Some(header), _) => Records::of_header(header, self.schema.clone(), self.logical_types)?,
            (None, Some(framing)) => self.records(framing),
            (None, None) => {
                return Err(ReadError::Malformed(
                    "these records are not from an Avro container, and have no schema".into(),
                ));
            }
        };
        let (bytes, places) = joined(rejects);
        Ok(records.task(bytes, places))
    }
}
