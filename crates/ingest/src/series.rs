//! Output whose files are made only as features arrive: in numbered chunks, or not at all if there are no features.
//!
//! Many formats know a file's size only once it is finished. So a chunk is cut at a number of features, which comes
//! from a trial with the first batch and is corrected by the files that follow.

use std::io;
use std::sync::{Arc, OnceLock};

use geoingest_core::{
    BatchEncoder, Encoded, FeatureBatch, FeatureSink, FeatureType, Payload, Refusal, SinkError, limits,
};
use geoingest_formats::{FileWriter, Options, Remarks};

use crate::Output;
use crate::draft::Draft;
use crate::output::{Place, numbered};

/// A batch is encoded in pieces, so that a chunk can end within it.
const PIECES_IN_A_CHUNK: u64 = 16;

pub(crate) struct Series {
    current: Option<Box<dyn FileWriter>>,
    place: Place,
    encoder: Arc<Encoder>,
    files: u64,
    features: u64,
    /// The count of features at which the current file is full.
    full_at: u64,
    features_in_a_chunk: Option<u64>,
}

struct Encoder {
    output: Output,
    feature_type: Arc<FeatureType>,
    of_format: Arc<dyn BatchEncoder>,
    /// The size of a file with no features.
    overhead: u64,
    features_in_a_chunk: OnceLock<u64>,
}

struct Piece {
    first_row: usize,
    features: u64,
    payload: Payload,
}

impl Series {
    pub fn new(output: &Output, place: Place, feature_type: &Arc<FeatureType>) -> Result<Self, SinkError> {
        let (of_format, overhead) = trial(output, feature_type, None)?;
        if output.chunk_size.is_some_and(|size| size <= overhead) {
            return Err(format!("a file with no features already takes {overhead} bytes: raise --chunk-size").into());
        }
        let (output, feature_type) = (output.clone(), Arc::clone(feature_type));
        let encoder =
            Arc::new(Encoder { output, feature_type, of_format, overhead, features_in_a_chunk: OnceLock::new() });
        Ok(Self { place, encoder, current: None, files: 0, features: 0, full_at: 0, features_in_a_chunk: None })
    }

    fn writer(&mut self) -> Result<&mut Box<dyn FileWriter>, SinkError> {
        let Encoder { output, feature_type, features_in_a_chunk, .. } = &*self.encoder;
        if let Some(current) = self.current.take() {
            return Ok(self.current.insert(current));
        }
        if self.files == limits::CHUNKS {
            return Err(format!("the limit on chunks is {}: raise --chunk-size", limits::CHUNKS).into());
        }
        let share = self.features_in_a_chunk.or(features_in_a_chunk.get().copied());
        self.full_at = share.map_or(u64::MAX, |share| self.features.saturating_add(share));
        let out = self.place.create(output.chunk_size.map(|_| self.files))?;
        self.files += 1;
        Ok(self.current.insert(output.format.open(out, feature_type, &output.options)?))
    }

    fn close_if_full(&mut self) -> Result<(), SinkError> {
        let (Some(size), Some(draft)) = (self.encoder.output.chunk_size, self.place.draft()) else { return Ok(()) };
        if self.features < self.full_at && draft.latest_size()? < size {
            return Ok(());
        }
        self.current.take().map_or(Ok(()), FileWriter::finish)?;
        // Measuring all the files after each one would take quadratic time.
        if self.files.is_power_of_two() {
            let content = draft.size()?.saturating_sub(self.files * self.encoder.overhead);
            self.features_in_a_chunk = Some(features_within(size - self.encoder.overhead, self.features, content));
        }
        Ok(())
    }
}

/// Writes a file that is thrown away. Returns its encoder and its size.
fn trial(
    output: &Output,
    feature_type: &Arc<FeatureType>,
    batch: Option<&FeatureBatch>,
) -> Result<(Arc<dyn BatchEncoder>, u64), SinkError> {
    let path = output.path.as_deref().filter(|path| path.is_file() || !path.exists());
    let mut draft = path.map(Draft::beside).transpose()?;
    let out = draft.as_mut().zip(path).map(|(draft, path)| draft.create(path)).transpose()?;
    let out = out.unwrap_or_else(|| geoingest_formats::Output::stream(io::sink()));
    // What is written only to be measured must not be counted.
    let remarks = batch.map_or_else(|| output.options.remarks.clone(), |_| Remarks::default());
    let mut writer = output.format.open(out, feature_type, &Options { remarks, ..output.options.clone() })?;
    let encoder = writer.encoder();
    if let Some(batch) = batch {
        writer.append(encoder.encode(batch)?.payload)?;
    }
    writer.finish()?;
    Ok((output.watched(encoder), draft.map_or(Ok(0), |draft| draft.size())?))
}

/// How many features fit in `room`, if `features` took `bytes`.
fn features_within(room: u64, features: u64, bytes: u64) -> u64 {
    // A format that grows by pages may show no growth at all.
    const LEAST_FEATURE_BYTES: u64 = 4;
    (room.saturating_mul(features) / bytes.max(LEAST_FEATURE_BYTES * features).max(1)).max(1)
}

impl BatchEncoder for Encoder {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        let mut rows_in_a_piece = batch.len().max(1);
        if let Some(size) = self.output.chunk_size.filter(|_| !batch.is_empty()) {
            let share = if let Some(share) = self.features_in_a_chunk.get() {
                *share
            } else {
                let content = trial(&self.output, &self.feature_type, Some(batch))?.1.saturating_sub(self.overhead);
                *self
                    .features_in_a_chunk
                    .get_or_init(|| features_within(size - self.overhead, batch.len() as u64, content))
            };
            rows_in_a_piece = usize::try_from(share / PIECES_IN_A_CHUNK).unwrap_or(usize::MAX).max(1);
        }
        let (mut pieces, mut refusals, mut dropped_measures) = (Vec::new(), Vec::new(), 0);
        for rows in (0..batch.len()).collect::<Vec<_>>().chunks(rows_in_a_piece) {
            let encoded = self.of_format.encode(&batch.clone().select(rows))?;
            let (first_row, features) = (rows[0], (rows.len() - encoded.refusals.len()) as u64);
            pieces.extend((features > 0).then_some(Piece { first_row, features, payload: encoded.payload }));
            refusals.extend(in_batch(encoded.refusals, first_row));
            dropped_measures += encoded.dropped_measures;
        }
        Ok(Encoded { payload: Payload::new(pieces), refusals, dropped_measures })
    }
}

fn in_batch(refusals: Vec<Refusal>, first_row: usize) -> impl Iterator<Item = Refusal> {
    refusals.into_iter().map(move |refusal| Refusal { row: first_row + refusal.row, ..refusal })
}

impl FeatureSink for Series {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        self.encoder.clone()
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        let mut refusals = Vec::new();
        for piece in payload.open::<Vec<Piece>>()? {
            refusals.extend(in_batch(self.writer()?.append(piece.payload)?, piece.first_row));
            self.features += piece.features;
            self.close_if_full()?;
        }
        Ok(refusals)
    }
}

impl FileWriter for Series {
    fn finish(mut self: Box<Self>) -> Result<(), SinkError> {
        let encoder = Arc::clone(&self.encoder);
        let Output { suppress_empty, chunk_size, options, .. } = &encoder.output;
        if self.files == 0 {
            if *suppress_empty {
                options.remarks.add("There were no features, so no output was made or replaced");
                return Ok(());
            }
            self.writer()?;
        }
        self.current.take().map_or(Ok(()), FileWriter::finish)?;
        if let Some(path) = encoder.output.path.as_deref().filter(|_| chunk_size.is_some()) {
            let [first, last, next] = [0, self.files - 1, self.files].map(|number| numbered(path, number));
            options.remarks.add(&format!("The chunks are {} to {}", first.display(), last.display()));
            if self.place.has(&next) {
                options.remarks.add(&format!("{} and any later chunks are left from an earlier run", next.display()));
            }
        }
        Ok(self.place.publish(&encoder.output)?)
    }
}
