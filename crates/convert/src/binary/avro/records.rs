//! Reading records, each by the schema that its framing names.
//!
//! A reject's header is the schema that it was written in, after the framing's name unless that is bare.

use std::collections::HashMap;
use std::sync::Arc;

use geoingest_avro::{Damage, Datum, Framing, LogicalTypes, LookupError, Run, Schema, Schemas};
use geoingest_core::{Origins, Place, ReadError, RowError, Scratch, Value};

use crate::binary::{Entry, Sink, Task};

/// Why a record cannot be read to its end.
pub(super) enum Fault {
    Damage(Damage),
    Schema(LookupError),
}

impl Fault {
    pub fn in_record(self, number: u64) -> ReadError {
        match self {
            Self::Damage(damage) => damage.in_record(number),
            Self::Schema(outage @ LookupError::Unavailable(_)) => outage.into(),
            Self::Schema(reason) => ReadError::Malformed(format!("record {number}: {reason}")),
        }
    }
}

#[derive(Clone)]
pub(super) struct Records {
    pub framing: Framing,
    wanted: Option<Arc<Schema>>,
    logical_types: LogicalTypes,
    /// The schema of every record, whatever its prefix says.
    pinned: Option<Arc<Schema>>,
    /// The latest record's prefix and schema, and those of the records before it.
    latest: Option<(Prefix, Writer)>,
    earlier: HashMap<Prefix, Writer>,
}

type Prefix = [u8; 10];

#[derive(Clone)]
struct Writer {
    /// Resolved to the converter's.
    schema: Arc<Schema>,
    header: Arc<str>,
}

impl Records {
    pub fn new(framing: Framing, wanted: Option<Arc<Schema>>, logical_types: LogicalTypes) -> Self {
        Self { framing, wanted, logical_types, pinned: None, latest: None, earlier: HashMap::new() }
    }

    pub fn of_header(header: &str, wanted: Option<Arc<Schema>>, logical: LogicalTypes) -> Result<Self, ReadError> {
        let named = header.split_once(' ').filter(|(name, _)| Framing::NAMES.contains(name));
        let (name, text) = named.unwrap_or(("bare", header));
        let schema = Arc::new(Schema::parse(text).map_err(ReadError::Malformed)?);
        let framing = Framing::named(name, Some(&schema), || Ok::<_, ReadError>(Arc::new(Schemas::default())))?;
        Ok(Self { pinned: Some(schema), ..Self::new(framing, wanted, logical) })
    }

    /// The writer of the record with which `bytes` start.
    #[inline]
    fn writer(&mut self, bytes: &[u8]) -> Result<&Writer, Fault> {
        let (length, mut prefix) = (self.framing.prefix_length(), Prefix::default());
        if length > 0 {
            prefix[..length].copy_from_slice(bytes.get(..length).ok_or(Fault::Damage(Damage::CutShort))?);
        }
        if self.latest.as_ref().is_none_or(|(latest, _)| *latest != prefix) {
            self.turn_to(prefix).map_err(Fault::Schema)?;
        }
        self.latest.as_ref().map(|(_, writer)| writer).ok_or(Fault::Damage(Damage::CutShort))
    }

    #[cold]
    fn turn_to(&mut self, prefix: Prefix) -> Result<(), LookupError> {
        self.earlier.extend(self.latest.take());
        let writer = if let Some(writer) = self.earlier.remove(&prefix) {
            writer
        } else {
            let mut schema = self.pinned.clone().map_or_else(|| self.framing.schema_of(&prefix), Ok)?;
            if let Some(wanted) = &self.wanted {
                schema = wanted.reading(&schema).map_err(LookupError::Invalid)?;
            }
            let header = match self.framing {
                Framing::Bare(_) => Arc::clone(schema.text()),
                _ => [self.framing.name(), " ", schema.text()].concat().into(),
            };
            Writer { schema, header }
        };
        self.latest = Some((prefix, writer));
        Ok(())
    }

    /// How many bytes the binary record takes with which `bytes` start.
    pub fn measure(&mut self, bytes: &[u8]) -> Result<usize, Fault> {
        let start = self.framing.prefix_length();
        Ok(start + self.writer(bytes)?.schema.measure(&bytes[start..]).map_err(Fault::Damage)?)
    }

    pub fn read_run(mut self, run: Run, sink: &mut dyn Sink) -> Result<Origins, ReadError> {
        let Run { bytes, blocks, .. } = run.decompressed()?;
        sink.expect(blocks.iter().map(|block| block.records.min(block.span.len())).sum());
        let (mut scratch, logical_types) = (Scratch::default(), self.logical_types);
        let Writer { schema, header } = self.writer(&[]).map_err(|fault| fault.in_record(1))?;
        if schema.is_record() {
            sink.expect_alike();
        }
        for block in blocks {
            block.for_each_record(|line, rest| {
                scratch.reset();
                let datum = schema.read(&bytes[rest.clone()], logical_types, &scratch);
                let Datum { value, length } = datum.map_err(|damage| damage.in_record(line))?;
                let span = rest.start..rest.start + length;
                let entry = value.map(|value| entry(&bytes[span.clone()], value, &scratch));
                sink.take(Place { line, span }, entry, &scratch).map(|()| rest.start + length)
            })?;
        }
        Ok(Origins { bytes, binary: true, headers: vec![(0, Arc::clone(header))], ..Origins::default() })
    }

    /// Each place holds one record. Since its end is known, a fault in it rejects only that record.
    pub fn task(mut self, bytes: Vec<u8>, places: Vec<Place>) -> Task {
        Box::new(move |sink| {
            sink.expect(places.len());
            let (is_json, start) = (matches!(self.framing, Framing::Json(_)), self.framing.prefix_length());
            let (mut scratch, mut binary, logical_types) = (Scratch::default(), Vec::new(), self.logical_types);
            let mut headers: Vec<(usize, Arc<str>)> = Vec::new();
            for place in places {
                scratch.reset();
                let record = &bytes[place.span.clone()];
                let writer = match self.writer(record) {
                    Ok(writer) => Ok(writer),
                    Err(Fault::Schema(outage @ LookupError::Unavailable(_))) => return Err(outage.into()),
                    Err(Fault::Schema(reason)) => Err(RowError::new(reason.to_string())),
                    Err(Fault::Damage(damage)) => Err(unreadable(damage)),
                };
                let header = writer.as_ref().ok().map(|writer| &writer.header);
                if header.zip(headers.last()).is_none_or(|(header, (_, last))| !Arc::ptr_eq(header, last)) {
                    headers.push((place.span.start, header.cloned().unwrap_or_default()));
                }
                binary.clear();
                let transcoded = writer.and_then(|Writer { schema, .. }| {
                    is_json.then(|| schema.binary_of_json(record, &scratch, &mut binary)).transpose().map(|_| schema)
                });
                let value = transcoded.and_then(|schema| {
                    let datum = if is_json { &binary } else { &record[start..] };
                    match schema.read(datum, logical_types, &scratch).map_err(unreadable)? {
                        Datum { value, length } if length == datum.len() => value,
                        _ => Err(RowError::new("it has bytes after its end, so its schema is not the writer's")),
                    }
                });
                sink.take(place, value.map(|value| entry(record, value, &scratch)), &scratch)?;
            }
            Ok(Origins { bytes, binary: !is_json, headers, ..Origins::default() })
        })
    }

    /// Whether the records so far have had more than one schema.
    pub fn is_mixed(&self) -> bool {
        let latest = self.latest.as_ref().map(|(_, writer)| writer.schema.text());
        self.earlier.values().any(|writer| Some(writer.schema.text()) != latest)
    }
}

fn unreadable(damage: Damage) -> RowError {
    RowError::new(format!("it cannot be decoded: {damage}"))
}

#[inline]
fn entry<'a>(bytes: &'a [u8], value: Value<'a>, scratch: &'a Scratch) -> Entry<'a> {
    Entry {
        slots: scratch.arena.alloc([Value::Bytes(bytes), value]),
        columns: if let Value::Record(record) = value { record.members } else { &[] },
    }
}
