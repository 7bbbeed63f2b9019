//! Opening an input as chunks of features, by a converter or as GeoAvro.

use std::io::{self, Read};
use std::sync::Arc;

use geoingest_avro::GeoAvroReader;
use geoingest_convert::{Converter, Inferred, ReadOptions, Stopped, Variables};
use geoingest_core::{Chunk, Chunks, Decoded, FeatureType, ReadError, Record, Reject};

use crate::input::HashedFile;
use crate::rejects::RejectedRuns;
use crate::{IngestError, Input, Member, Observer};

/// The variable that holds a file's path.
pub const INPUT_FILE_PATH: &str = "inputFilePath";

#[derive(Clone)]
pub struct Reader {
    pub decoder: Decoder,
    pub variables: Variables,
    pub options: ReadOptions,
    /// Whether each input is a rejects file, whose records are to be converted again.
    pub from_rejects: bool,
    /// The text of a converter that was inferred. It is kept nowhere else, so rejects carry it.
    pub inferred_text: Option<Arc<str>>,
}

#[derive(Clone)]
pub enum Decoder {
    Converter(Arc<Converter>),
    GeoAvro { new_ids: bool, feature_name: Option<String> },
}

/// What a rejects file says of where some records came from.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Provenance {
    pub input: String,
    pub variables: Variables,
}

pub(crate) struct Part {
    pub provenance: Arc<Provenance>,
    pub chunk: Chunk,
}

pub(crate) type Parts = Box<dyn Iterator<Item = Result<Part, IngestError>> + Send>;

/// A part once it is decoded.
#[derive(Clone)]
pub(crate) struct Converted {
    pub provenance: Arc<Provenance>,
    pub decoded: Decoded,
    /// How many more features it had, which a query left out.
    pub filtered: u64,
}

impl Converted {
    /// Roughly the memory that it takes. However few its rows, a batch has buffers for each column.
    pub fn size(&self) -> usize {
        let origins = &self.decoded.origins;
        origins.size().max(origins.bytes.capacity()) + 768 * (self.decoded.batch.feature_type().attributes().len() + 3)
    }
}

impl Part {
    pub fn convert(self) -> Result<Converted, IngestError> {
        Ok(Converted { decoded: (self.chunk)()?, provenance: self.provenance, filtered: 0 })
    }
}

pub(crate) struct Opened {
    pub feature_type: Arc<FeatureType>,
    pub parts: Parts,
    pub file: Option<HashedFile>,
}

impl Reader {
    pub fn new(decoder: Decoder) -> Self {
        Self {
            decoder,
            variables: Variables::new(),
            options: ReadOptions::default(),
            from_rejects: false,
            inferred_text: None,
        }
    }

    pub fn inferred(Inferred { converter, text, .. }: Inferred) -> Self {
        Self { inferred_text: Some(text.into()), ..Self::new(Decoder::Converter(Arc::new(converter))) }
    }

    pub fn converter(&self) -> Option<&Converter> {
        match &self.decoder {
            Decoder::Converter(converter) => Some(converter),
            Decoder::GeoAvro { .. } => None,
        }
    }

    /// The type of the features that an input would give.
    pub fn feature_type_of(&self, input: &Input) -> Result<Arc<FeatureType>, IngestError> {
        Ok(self.open(input, &(Arc::new(()) as Arc<dyn Observer>))?.feature_type)
    }

    /// Whether a record gets the same id each time that it is read.
    pub(crate) fn makes_stable_ids(&self) -> bool {
        let is_renumbered = matches!(self.decoder, Decoder::GeoAvro { new_ids: true, .. });
        !is_renumbered && self.converter().is_none_or(Converter::makes_stable_ids)
    }

    pub(crate) fn variables_for(&self, input: &Input) -> Variables {
        let path = input
            .moved_from
            .as_deref()
            .or(input.path())
            .map(|path| (INPUT_FILE_PATH.into(), path.display().to_string()));
        path.into_iter().chain(input.variables.clone()).chain(self.variables.clone()).collect()
    }

    pub(crate) fn open(&self, input: &Input, observer: &Arc<dyn Observer>) -> Result<Opened, IngestError> {
        let (mut members, file) = input.hashed_members(observer)?;
        let (reader, variables) = (self.clone(), self.variables_for(input));
        let read = move |member: io::Result<Member>| reader.read_member(member?, variables.clone());
        let (mut feature_type, first) = read(members.next().ok_or(IngestError::NoRecords)?)?;
        let others = members.flat_map(move |member| match read(member) {
            Ok((_, parts)) => parts,
            Err(error) => Box::new(std::iter::once(Err(error))),
        });
        let parts = Box::new(first.chain(others));
        if let Decoder::GeoAvro { feature_name: Some(name), .. } = &self.decoder {
            feature_type =
                Arc::new(feature_type.renamed(name).map_err(|error| ReadError::Malformed(error.to_string()))?);
        }
        Ok(Opened { feature_type, parts, file })
    }

    /// A fault in an archive says which member it is in.
    fn read_member(&self, member: Member, mut variables: Variables) -> Result<(Arc<FeatureType>, Parts), IngestError> {
        let Some(entry) = member.entry.as_deref().map(Arc::<str>::from) else { return self.read(member, variables) };
        if !self.variables.contains_key(INPUT_FILE_PATH) {
            variables.insert(INPUT_FILE_PATH.into(), entry.to_string());
        }
        let named = move |error: &dyn std::fmt::Display| ReadError::Malformed(format!("{entry}: {error}"));
        let (feature_type, parts) = self.read(member, variables).map_err(|error| named(&error))?;
        let parts = parts.map(move |part| {
            let (Part { provenance, chunk }, named) = (part.map_err(|error| named(&error))?, named.clone());
            Ok(Part { provenance, chunk: Box::new(move || chunk().map_err(|error| named(&error))) })
        });
        Ok((feature_type, Box::new(parts)))
    }

    fn read(&self, member: Member, variables: Variables) -> Result<(Arc<FeatureType>, Parts), IngestError> {
        let name = member.name.clone();
        if self.from_rejects {
            return self.read_rejects(member.bytes);
        }
        let (feature_type, chunks): (_, Chunks) = match &self.decoder {
            Decoder::Converter(converter) => {
                let chunks = converter.read(member.for_converter(self.options.clone()), variables.clone())?;
                (Arc::clone(converter.feature_type()), chunks)
            }
            Decoder::GeoAvro { new_ids, .. } => {
                let file = GeoAvroReader::open(member.bytes)?;
                let feature_type = Arc::clone(file.feature_type());
                let chunks = if self.options.live { file.live() } else { file }.chunks(*new_ids);
                (
                    feature_type,
                    Box::new(
                        chunks
                            .take_while(|chunk| !matches!(chunk, Err(ReadError::Io(cause)) if Stopped::caused(cause))),
                    ),
                )
            }
        };
        let provenance = Arc::new(Provenance { input: name, variables });
        Ok((
            feature_type,
            Box::new(chunks.map(move |chunk| Ok(Part { provenance: Arc::clone(&provenance), chunk: chunk? }))),
        ))
    }

    fn read_rejects(&self, bytes: Box<dyn Read + Send>) -> Result<(Arc<FeatureType>, Parts), IngestError> {
        let mut runs = RejectedRuns::new(bytes).peekable();
        let feature_type = match (&self.decoder, runs.peek()) {
            (Decoder::Converter(converter), _) => Arc::clone(converter.feature_type()),
            (Decoder::GeoAvro { .. }, Some(Ok((_, rejects)))) => {
                Arc::clone(replay_again(rejects[..1].to_vec(), false)?.batch.feature_type())
            }
            _ => return Err(runs.next().and_then(Result::err).map_or(IngestError::NoRecords, Into::into)),
        };
        let reader = self.clone();
        let parts = runs.map(move |run| {
            let (mut provenance, rejects) = run?;
            provenance.variables.extend(reader.variables.clone());
            let chunk: Chunk = match reader.decoder {
                Decoder::Converter(ref converter) => {
                    converter.read_again(rejects, &reader.options, provenance.variables.clone())
                }
                Decoder::GeoAvro { new_ids, .. } => Box::new(move || replay_again(rejects, new_ids)),
            };
            Ok(Part { provenance: Arc::new(provenance), chunk })
        });
        Ok((feature_type, Box::new(parts)))
    }
}

fn replay_again(rejects: Vec<Reject>, new_ids: bool) -> Result<Decoded, ReadError> {
    let not_geoavro =
        || ReadError::Malformed("these rejects are not from GeoAvro: give their converter with -C".into());
    let header = rejects.first().and_then(|reject| reject.header.clone()).ok_or_else(not_geoavro)?;
    let records = rejects.into_iter().map(|reject| match reject.record {
        Record::Binary(datum) => Ok((reject.line, datum)),
        Record::Text(_) => Err(not_geoavro()),
    });
    geoingest_avro::decode_again(&header, records.collect::<Result<_, _>>()?, new_ids)
}
