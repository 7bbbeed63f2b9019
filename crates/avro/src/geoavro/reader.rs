//! Reading a GeoAvro file into batches.

use std::fmt::Display;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use geoingest_core::text::quoted;
use geoingest_core::{
    AttributeType, BatchBuilder, Chunk, Chunks, Decoded, FeatureType, Origins, Place, ReadError, Reject, RowError,
    ScalarType, Scratch, Value, limits,
};
use serde::{Deserialize, Serialize};

use super::agreement::{self, Contradictions, Layout};
use super::record::RecordReader;
use super::schema::{ID_FIELD, USER_DATA_FIELD};
use super::user_data::UserData;
use super::{HEADER_VERSION, NAME_KEY, NATIVE_VERSION, SPEC_KEY, VERSION_KEY};
use crate::binary::{Cursor, Damage};
use crate::container::{ContainerReader, Run, SCHEMA_KEY};

pub struct GeoAvroReader {
    container: ContainerReader,
    plan: Plan,
}

impl GeoAvroReader {
    /// Reads the header, and checks that its Avro schema and its spec string describe the same records.
    pub fn open(input: Box<dyn Read + Send>) -> Result<Self, ReadError> {
        let container = ContainerReader::open(input)?;
        let required = |key| {
            container.text(key)?.ok_or_else(|| {
                ReadError::Malformed(format!("this is an Avro file, but not GeoAvro: its header has no {key}"))
            })
        };
        let (spec, type_name, version) = (required(SPEC_KEY)?, required(NAME_KEY)?, required(VERSION_KEY)?);
        if !version.parse().is_ok_and(|version: i32| version <= HEADER_VERSION) {
            return Err(ReadError::Malformed(format!(
                "the GeoAvro header has version {}, and the newest known is {HEADER_VERSION}",
                quoted(version)
            )));
        }
        let feature_type = feature_type(type_name, spec)?;
        let (layout, contradictions) =
            agreement::compare(required(SCHEMA_KEY)?, &feature_type).map_err(ReadError::Malformed)?;
        let header = RejectHeader { type_name: type_name.into(), spec: spec.into(), layout };
        let header = serde_json::to_string(&header).map_err(std::io::Error::from)?;
        Ok(Self { plan: Plan::new(feature_type, layout, contradictions, &header), container })
    }

    pub fn feature_type(&self) -> &Arc<FeatureType> {
        &self.plan.feature_type
    }

    /// For a stream that may fall silent: each block is a chunk as soon as it has arrived.
    #[must_use]
    pub fn live(mut self) -> Self {
        self.container.is_live = true;
        self
    }

    /// With `new_ids`, every feature gets a generated id. Otherwise only those with none do.
    pub fn chunks(self, new_ids: bool) -> Chunks {
        let (mut container, plan) = (self.container, Arc::new(self.plan));
        Box::new(std::iter::from_fn(move || {
            let plan = Arc::clone(&plan);
            let chunk = |run| Box::new(move || decode_run(&plan, run, new_ids)) as Chunk;
            Some(container.next_run().transpose()?.map(chunk))
        }))
    }
}

/// Decodes records that were rejected earlier. Each comes with its number, and `header` is that of its [`Reject`].
pub fn decode_again(header: &str, records: Vec<(u64, Vec<u8>)>, new_ids: bool) -> Result<Decoded, ReadError> {
    let RejectHeader { type_name, spec, layout } = serde_json::from_str(header).map_err(|_| {
        ReadError::Malformed(format!("these rejects are not from a GeoAvro file: their header is {}", quoted(header)))
    })?;
    let plan = Plan::new(feature_type(&type_name, &spec)?, layout, Contradictions::default(), header);
    let (mut bytes, mut places) = (Vec::new(), Vec::new());
    for (number, datum) in records {
        places.push((number, bytes.len()..bytes.len() + datum.len()));
        bytes.extend(datum);
    }
    let mut decoder = Decoder::new(&plan, bytes, places.len(), new_ids);
    for (number, span) in places {
        if decoder.record(number, span.clone())? != span.end {
            return Err(record_fault(number, "it has bytes after its end"));
        }
    }
    Ok(decoder.finish())
}

fn decode_run(plan: &Plan, run: Run, new_ids: bool) -> Result<Decoded, ReadError> {
    let Run { bytes, blocks, .. } = run.decompressed()?;
    let records = blocks.iter().map(|block| block.records.min(block.span.len())).sum();
    let mut decoder = Decoder::new(plan, bytes, records, new_ids);
    for block in blocks {
        block.for_each_record(|number, within| decoder.record(number, within))?;
    }
    Ok(decoder.finish())
}

fn feature_type(name: &str, spec: &str) -> Result<FeatureType, ReadError> {
    FeatureType::from_spec(name, spec).map_err(|error| ReadError::Malformed(format!("the GeoAvro header: {error}")))
}

#[cold]
fn record_fault(number: u64, reason: impl Display) -> ReadError {
    ReadError::Malformed(format!("record {number}: {reason}"))
}

/// All that is needed to decode a record apart from its file.
#[derive(Serialize, Deserialize)]
struct RejectHeader {
    type_name: String,
    spec: String,
    #[serde(flatten)]
    layout: Layout,
}

/// What the header says about every record.
struct Plan {
    feature_type: Arc<FeatureType>,
    kinds: Vec<AttributeType>,
    layout: Layout,
    contradictions: Contradictions,
    reject_header: Arc<str>,
}

impl Plan {
    fn new(feature_type: FeatureType, layout: Layout, contradictions: Contradictions, reject_header: &str) -> Self {
        let kinds = feature_type.attributes().iter().map(|attribute| attribute.kind).collect();
        Self {
            feature_type: Arc::new(feature_type),
            kinds,
            layout,
            contradictions,
            reject_header: reject_header.into(),
        }
    }

    #[inline]
    fn check_version(&self, found: i64) -> Result<u8, String> {
        let Ok(version @ 1..=NATIVE_VERSION) = u8::try_from(found) else {
            return Err(format!("its version is {found}, not 1 to {NATIVE_VERSION}, so the file is damaged or newer"));
        };
        self.contradictions[usize::from(version - 1)].clone().map_or(Ok(version), Err)
    }

    /// Adds the feature to the batch, or says why it does not fit.
    #[inline]
    fn read_feature(
        &self,
        reader: &mut RecordReader<'_>,
        new_ids: bool,
        batch: &mut BatchBuilder,
    ) -> Result<Option<RowError>, Damage> {
        let mut first_misfit = None;
        let mut blame = |reader: &mut RecordReader<'_>, field: &str| {
            if reader.misfit.is_some() {
                let misfit = reader.misfit.take().map(|error| RowError::in_field(field, error));
                first_misfit = first_misfit.take().or(misfit);
            }
        };
        let mut own_id = Value::Null;
        if self.layout.has_id {
            // An id that is not wanted need not be text.
            reader.scalar_into(if new_ids { ScalarType::Bytes } else { ScalarType::String }, &mut own_id)?;
            blame(reader, ID_FIELD);
        }
        let values = reader.scratch.arena.alloc_slice_fill_copy(self.kinds.len(), Value::Null);
        for ((value, kind), attribute) in values.iter_mut().zip(&self.kinds).zip(self.feature_type.attributes()) {
            reader.attribute(*kind, value)?;
            blame(reader, &attribute.name);
        }
        let user_data = if self.layout.has_user_data { reader.user_data()? } else { UserData::default() };
        blame(reader, USER_DATA_FIELD);
        if first_misfit.is_none() {
            let own_id = if let Value::String(id) = own_id { Some(id) } else { None };
            let id = user_data.provided_id.or(own_id).filter(|id| !new_ids && !id.is_empty());
            batch.push(id, values, user_data.entries);
        }
        Ok(first_misfit)
    }
}

/// Gathers what becomes of one chunk's records.
struct Decoder<'a> {
    plan: &'a Plan,
    new_ids: bool,
    batch: BatchBuilder,
    origins: Origins,
    rejects: Vec<Reject>,
    truncated_times: u64,
    scratch: Scratch,
}

impl<'a> Decoder<'a> {
    fn new(plan: &'a Plan, bytes: Vec<u8>, records: usize, new_ids: bool) -> Self {
        let headers = vec![(0, Arc::clone(&plan.reject_header))];
        Self {
            plan,
            new_ids,
            batch: BatchBuilder::new(Arc::clone(&plan.feature_type), records),
            origins: Origins {
                bytes,
                binary: true,
                places: Vec::with_capacity(records.min(1 << 16)),
                headers,
                unspelled: None,
            },
            rejects: Vec::new(),
            truncated_times: 0,
            scratch: Scratch::default(),
        }
    }

    /// Decodes the record at the start of `within`, and returns where it ends.
    fn record(&mut self, number: u64, within: Range<usize>) -> Result<usize, ReadError> {
        let end = within.end.min(within.start + limits::RECORD_BYTES);
        let damaged = |damage| match damage {
            Damage::CutShort if end < within.end => Damage::TooLarge.in_record(number),
            _ => damage.in_record(number),
        };
        self.scratch.reset();
        let mut cursor = Cursor { rest: &self.origins.bytes[within.start..end] };
        let version =
            self.plan.check_version(cursor.long().map_err(damaged)?).map_err(|why| record_fault(number, why))?;
        let mut reader = RecordReader { cursor, version, scratch: &self.scratch, misfit: None };
        let misfit = self.plan.read_feature(&mut reader, self.new_ids, &mut self.batch).map_err(damaged)?;
        let end = end - reader.cursor.rest.len();
        let place = Place { line: number, span: within.start..end };
        if let Some(error) = misfit {
            self.rejects.push(self.origins.reject(&place, error));
        } else {
            self.origins.places.push(place);
            self.truncated_times += self.scratch.truncated_times();
        }
        Ok(end)
    }

    fn finish(self) -> Decoded {
        let Self { batch, origins, rejects, truncated_times, .. } = self;
        Decoded { batch: batch.finish(), origins, rejects, truncated_times, random_ids: 0 }
    }
}
