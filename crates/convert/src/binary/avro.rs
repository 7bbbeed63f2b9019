//! The `avro` converter: `$1` is a record and `$0` its bytes.
//!
//! A container is known by its first bytes and read by its own schema, whatever the converter says. Its rejects carry
//! that schema as their header.

use std::io::{self, Read};
use std::sync::Arc;

use geoingest_avro::{ContainerReader, Damage, Datum, LogicalTypes, MAGIC, Run, SCHEMA_KEY, Schema};
use geoingest_core::outline::Outline;
use geoingest_core::{Origins, Place, ReadError, Reject, Scratch, Value, limits};
use geoingest_hocon::Node;

use super::survey::survey;
use super::{Entry, FIELD_KEYS, Kind, Opened, Reader, Sink, Task, binary_origins, joined, wants_logical_types};
use crate::infer::InputFormat;
use crate::plan::Planner;
use crate::{Input, LoadError, ReadOptions, Stopped};

pub(crate) const KIND: Kind = Kind {
    keys: &["schema", "schema-file", "schema-files"],
    field_keys: FIELD_KEYS,
    option_keys: &["header", "logical-types"],
    build,
};

pub(crate) const INPUT_FORMAT: InputFormat = InputFormat {
    names: &["avro"],
    recognises: |head| head.bytes.starts_with(&MAGIC),
    survey: |input, request| {
        let opened = Avro { framing: None, logical_types: LogicalTypes::Decoded }.open(input)?;
        if opened.outline.leaves.is_empty() {
            return Err(ReadError::Malformed("its schema is not that of a record, so it needs a --converter".into()));
        }
        let keys = [r#"type = "avro""#, r#"schema = "embedded""#, "options.logical-types = true"];
        Ok(survey("Avro".into(), keys.map(String::from).into(), opened, request))
    },
};

struct Avro {
    /// How to read an input that is not a container.
    framing: Option<Arc<Framing>>,
    logical_types: LogicalTypes,
}

enum Framing {
    Bare(Schema),
    /// Each record follows the bytes C3 01 and its schema's fingerprint.
    SingleObject(Vec<Schema>),
}

fn build(planner: &mut Planner<'_, '_>) -> Result<Box<dyn Reader>, LoadError> {
    let definition = planner.definition;
    let logical_types = if wants_logical_types(definition)? { LogicalTypes::Decoded } else { LogicalTypes::Raw };
    let parse = |text: &str, node: &Node| Schema::parse(text, logical_types).map_err(|reason| node.error(reason));
    let mut load = |name: &Node| parse(planner.library.read_resource(name)?.trim_start_matches('\u{feff}'), name);
    let converter = definition.node;
    let framing = match ["schema", "schema-file", "schema-files"].map(|key| converter.get(key)) {
        [Some(schema), None, None] if schema.text()?.eq_ignore_ascii_case("embedded") => None,
        [Some(schema), None, None] => Some(Framing::Bare(parse(schema.text()?, schema)?)),
        [None, Some(file), None] => Some(Framing::Bare(load(file)?)),
        [None, None, Some(files)] => {
            Some(Framing::SingleObject(files.list()?.iter().map(load).collect::<Result<_, _>>()?))
        }
        _ => {
            return Err(converter.error(
                "an avro converter needs exactly one of schema, schema-file and schema-files; \
                 for container files, write schema = embedded",
            ));
        }
    };
    Ok(Box::new(Avro { framing: framing.map(Arc::new), logical_types }))
}

impl Reader for Avro {
    fn open(&self, Input { mut bytes, options, .. }: Input) -> Result<Opened, ReadError> {
        let mut start = Vec::new();
        bytes.by_ref().take(MAGIC.len() as u64).read_to_end(&mut start)?;
        if let Some(framing) = self.framing.clone().filter(|_| start != MAGIC) {
            let mut cutter = Cutter { input: bytes, held: start, at_end: false, records: 0, framing, options };
            let tasks = Box::new(std::iter::from_fn(move || cutter.next_task().transpose()));
            return Ok(Opened { outline: Outline::default(), tasks });
        }
        let mut container = ContainerReader::open(Box::new(io::Cursor::new(start).chain(bytes)))?;
        let header: Arc<str> = container.text(SCHEMA_KEY)?.unwrap_or_default().into();
        let schema = self.parse(&header)?;
        let outline = Outline { leaves: schema.leaves(), ..Outline::default() };
        let framing = Arc::new(Framing::Bare(schema));
        let tasks = Box::new(std::iter::from_fn(move || {
            let (framing, header) = (Arc::clone(&framing), Arc::clone(&header));
            let task = |run| Box::new(move |sink: &mut dyn Sink| read_run(run, &framing, &header, sink)) as Task;
            Some(container.next_run().transpose()?.map(task))
        }));
        Ok(Opened { outline, tasks })
    }

    fn again(&self, rejects: Vec<Reject>, _: &ReadOptions) -> Result<Task, ReadError> {
        let header = rejects.first().and_then(|reject| reject.header.clone());
        let framing = match (&header, &self.framing) {
            (Some(schema), _) => Arc::new(Framing::Bare(self.parse(schema)?)),
            (None, Some(framing)) => Arc::clone(framing),
            (None, None) => return Err(ReadError::Malformed("these rejects are not from an Avro container".into())),
        };
        let (bytes, places) = joined(rejects);
        Ok(task_of_places(bytes, places, framing, header))
    }
}

impl Avro {
    fn parse(&self, schema: &str) -> Result<Schema, ReadError> {
        Schema::parse(schema, self.logical_types).map_err(ReadError::Malformed)
    }
}

/// Why a record's end cannot be found.
enum Fault {
    Damage(Damage),
    Frame(String),
}

impl Fault {
    fn in_record(self, number: u64) -> ReadError {
        match self {
            Self::Damage(damage) => damage.in_record(number),
            Self::Frame(reason) => ReadError::Malformed(format!("record {number}: {reason}")),
        }
    }
}

impl Framing {
    /// The schema of the record with which `bytes` start, and where its datum does.
    #[inline]
    fn unwrap(&self, bytes: &[u8]) -> Result<(&Schema, usize), Fault> {
        match (self, bytes.first_chunk::<10>()) {
            (Self::Bare(schema), _) => Ok((schema, 0)),
            (Self::SingleObject(schemas), Some([0xc3, 1, fingerprint @ ..])) => {
                let fingerprint = u64::from_le_bytes(*fingerprint);
                let schema = schemas.iter().find(|schema| schema.fingerprint() == fingerprint);
                let unknown = || Fault::Frame(format!("none of schema-files has its fingerprint, {fingerprint:016x}"));
                Ok((schema.ok_or_else(unknown)?, 10))
            }
            (_, Some(_)) => Err(Fault::Frame("it does not start with C3 01, as a single-object message does".into())),
            (_, None) => Err(Fault::Damage(Damage::CutShort)),
        }
    }

    fn measure(&self, bytes: &[u8]) -> Result<usize, Fault> {
        let (schema, start) = self.unwrap(bytes)?;
        Ok(start + schema.measure(&bytes[start..]).map_err(Fault::Damage)?)
    }

    /// Gives the sink the record at the start of a place, and returns where it ends.
    #[inline]
    fn read(
        &self,
        bytes: &[u8],
        within: &Place,
        scratch: &mut Scratch,
        sink: &mut dyn Sink,
    ) -> Result<usize, ReadError> {
        scratch.reset();
        let (line, bytes) = (within.line, &bytes[within.span.clone()]);
        let (schema, start) = self.unwrap(bytes).map_err(|fault| fault.in_record(line))?;
        let Datum { value, length } = schema.read(&bytes[start..], scratch).map_err(|damage| damage.in_record(line))?;
        let entry = value.map(|value| Entry {
            slots: scratch.arena.alloc([Value::Bytes(&bytes[..start + length]), value]),
            columns: if let Value::Record(record) = value { record.members } else { &[] },
        });
        let span = within.span.start..within.span.start + start + length;
        sink.take(Place { line, span: span.clone() }, entry, scratch).map(|()| span.end)
    }
}

fn read_run(run: Run, framing: &Framing, header: &Arc<str>, sink: &mut dyn Sink) -> Result<Origins, ReadError> {
    let Run { bytes, blocks, .. } = run.decompressed()?;
    sink.expect(blocks.iter().map(|block| block.records.min(block.span.len())).sum());
    let mut scratch = Scratch::default();
    for block in blocks {
        block.for_each_record(|line, span| framing.read(&bytes, &Place { line, span }, &mut scratch, sink))?;
    }
    Ok(binary_origins(bytes, Some(header)))
}

fn task_of_places(bytes: Vec<u8>, places: Vec<Place>, framing: Arc<Framing>, header: Option<Arc<str>>) -> Task {
    Box::new(move |sink| {
        sink.expect(places.len());
        let mut scratch = Scratch::default();
        for place in places {
            if framing.read(&bytes, &place, &mut scratch, sink)? != place.span.end {
                return Err(Fault::Frame("it has bytes after its end".into()).in_record(place.line));
            }
        }
        Ok(binary_origins(bytes, header.as_ref()))
    })
}

/// Finds the ends of records that stand back to back.
struct Cutter {
    input: Box<dyn Read + Send>,
    held: Vec<u8>,
    at_end: bool,
    records: u64,
    framing: Arc<Framing>,
    options: ReadOptions,
}

impl Cutter {
    fn next_task(&mut self) -> Result<Option<Task>, ReadError> {
        let (mut places, mut start) = (Vec::new(), 0);
        while places.is_empty() && !(self.at_end && self.held.is_empty()) {
            self.grow()?;
            while start < self.held.len() {
                match self.framing.measure(&self.held[start..]) {
                    Ok(length) => {
                        self.records += 1;
                        places.push(Place { line: self.records, span: start..start + length });
                        start += length;
                    }
                    Err(Fault::Damage(Damage::CutShort)) if self.held.len() - start > limits::RECORD_BYTES => {
                        return Err(Damage::TooLarge.in_record(self.records + 1));
                    }
                    Err(Fault::Damage(Damage::CutShort)) if !(self.at_end && places.is_empty()) => break,
                    Err(fault) => {
                        let error = fault.in_record(self.records + 1);
                        return Err(ReadError::Malformed(format!(
                            "{error} (or the converter's schema is not the writer's)"
                        )));
                    }
                }
            }
        }
        let rest = self.held.split_off(start);
        let bytes = std::mem::replace(&mut self.held, rest);
        Ok((start > 0).then(|| task_of_places(bytes, places, Arc::clone(&self.framing), None)))
    }

    /// It doubles at least, so that measuring a long record again stays linear.
    fn grow(&mut self) -> io::Result<()> {
        let (held, chunk_bytes) = (self.held.len(), self.options.chunk_bytes);
        let outcome = if self.at_end {
            Ok(0)
        } else if self.options.live && held < chunk_bytes {
            let mut arrived = vec![0; 64 << 10];
            self.input.read(&mut arrived).inspect(|count| self.held.extend_from_slice(&arrived[..*count]))
        } else {
            self.input.by_ref().take(chunk_bytes.max(held) as u64).read_to_end(&mut self.held)
        };
        self.at_end = match outcome {
            Err(error) if Stopped::caused(&error) => true,
            count => count? == 0,
        };
        Ok(())
    }
}
