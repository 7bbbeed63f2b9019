//! Gathering what becomes of a piece's records.

use std::io::Cursor;
use std::ops::Range;
use std::sync::Arc;

use geoingest_core::{BatchBuilder, Decoded, FeatureType, Origins, Place, ReadError, RowError, Scratch};

use crate::format::{Piece, RecordFormat, Section};
use crate::plan::Feature;
use crate::{Input, ReadOptions, Share, Variables};

pub(crate) struct Rows<'v> {
    pub variables: &'v Variables,
    builder: BatchBuilder,
    places: Vec<Place>,
    rejected: Vec<(Place, RowError)>,
    truncated_times: u64,
    random_ids: u64,
    /// Where the current section starts in the piece.
    base: usize,
    headers: Vec<(usize, Arc<str>)>,
    /// Records that are not spelled out in the piece. Their offsets go on from its end.
    derived: Vec<u8>,
    piece_length: usize,
}

impl<'v> Rows<'v> {
    pub fn of_piece(
        piece: Piece,
        format: &dyn RecordFormat,
        feature_type: &Arc<FeatureType>,
        variables: &'v Variables,
    ) -> Result<Decoded, ReadError> {
        let mut rows = Self { piece_length: piece.bytes.len(), ..Self::new(feature_type, piece.records, variables) };
        for section in &piece.sections {
            rows.base = section.span.start;
            rows.set_header(0, section.header.clone());
            if piece.unfinished {
                let place = rows.place(section.line, 0..section.span.len());
                rows.reject(place, RowError::new("the input was stopped before the end of this record"));
            } else {
                format.convert(section, &piece.bytes[section.span.clone()], &mut rows)?;
            }
        }
        let mut origins =
            Origins { bytes: piece.bytes, headers: std::mem::take(&mut rows.headers), ..Origins::default() };
        origins.bytes.append(&mut rows.derived);
        origins.headers.sort_by_key(|(offset, _)| *offset);
        Ok(rows.finish(origins))
    }

    pub fn of_messages(
        messages: Vec<(u64, Vec<u8>)>,
        format: &Arc<dyn RecordFormat>,
        feature_type: &Arc<FeatureType>,
        options: &ReadOptions,
        variables: &'v Variables,
    ) -> Decoded {
        let (mut rows, mut spoilt) = (Self::new(feature_type, messages.len(), variables), Vec::new());
        for (number, message) in messages {
            let (first_row, first_reject, message) =
                (rows.places.len(), rows.rejected.len(), Arc::<[u8]>::from(message));
            let options = options.clone().for_length(Some(message.len() as u64));
            let fault =
                match rows.convert_input(format, Input::new(Box::new(Cursor::new(Arc::clone(&message))), options)) {
                    Err(error) => Some(error.to_string()),
                    Ok(()) if (rows.places.len(), rows.rejected.len()) == (first_row, first_reject) => Some(
                        "the message holds no record: check the converter's type, skip-lines or feature-path".into(),
                    ),
                    Ok(()) => None,
                };
            if let Some(reason) = fault {
                spoilt.extend(first_row..rows.places.len());
                rows.rejected.truncate(first_reject);
                let place = rows.derived_place(number, &message, &Arc::default());
                rows.reject(place, RowError::new(reason));
            }
            let rejected = rows.rejected[first_reject..].iter_mut().map(|(place, _)| place);
            rows.places[first_row..].iter_mut().chain(rejected).for_each(|place| place.line = number);
        }
        let mut headers = std::mem::take(&mut rows.headers);
        headers.sort_by_key(|(offset, _)| *offset);
        let origins = Origins { bytes: std::mem::take(&mut rows.derived), headers, ..Origins::default() };
        let mut decoded = rows.finish(origins);
        let kept: Vec<_> = (0..decoded.batch.len()).filter(|row| spoilt.binary_search(row).is_err()).collect();
        decoded.origins.keep(&kept);
        Decoded { batch: decoded.batch.select(&kept), ..decoded }
    }

    fn convert_input(&mut self, format: &Arc<dyn RecordFormat>, input: Input) -> Result<(), ReadError> {
        for piece in Arc::clone(format).cut(input)? {
            let Piece { bytes, sections, .. } = piece?;
            sections.iter().try_for_each(|own| self.convert_derived(&**format, own, &bytes[own.span.clone()]))?;
        }
        Ok(())
    }

    /// `records` is a guess at how many will come.
    pub fn new(feature_type: &Arc<FeatureType>, records: usize, variables: &'v Variables) -> Self {
        Self {
            variables,
            builder: BatchBuilder::new(Arc::clone(feature_type), records),
            places: Vec::with_capacity(records.min(1 << 16)),
            rejected: Vec::new(),
            truncated_times: 0,
            random_ids: 0,
            base: 0,
            headers: Vec::new(),
            derived: Vec::new(),
            piece_length: 0,
        }
    }

    /// `origins` holds what the records' places refer to.
    pub fn finish(self, origins: Origins) -> Decoded {
        let origins = Origins { places: self.places, ..origins };
        let rejects = self.rejected.into_iter().map(|(place, error)| origins.reject(&place, error)).collect();
        Decoded {
            batch: self.builder.finish(),
            origins,
            rejects,
            truncated_times: self.truncated_times,
            random_ids: self.random_ids,
        }
    }

    /// The features that `convert` adds, unless it adds none, rejects a record or fails. No record is kept.
    pub fn share_of<E>(&mut self, convert: impl FnOnce(&mut Self) -> Result<(), E>) -> Option<Share> {
        let first = self.places.len();
        (self.truncated_times, self.random_ids) = (0, 0);
        let is_sound = convert(self).is_ok() && self.rejected.is_empty() && self.places.len() > first;
        self.rejected.clear();
        let Self { truncated_times, random_ids, .. } = *self;
        is_sound.then_some(Share { rows: first..self.places.len(), truncated_times, random_ids })
    }

    /// Sets the header of the records from this offset in the section on.
    pub fn set_header(&mut self, offset: usize, header: Option<Arc<str>>) {
        if header.is_some() || !self.headers.is_empty() {
            self.headers.push((self.base + offset, header.unwrap_or_default()));
        }
    }

    /// The place of a record at this span of the section.
    #[inline]
    pub fn place(&self, line: u64, span: Range<usize>) -> Place {
        Place { line, span: self.base + span.start..self.base + span.end }
    }

    /// The place of a record that the format put together itself.
    pub fn derived_place(&mut self, line: u64, record: &[u8], header: &Arc<str>) -> Place {
        let start = self.keep_derived(record);
        self.headers.push((start, Arc::clone(header)));
        Place { line, span: start..start + record.len() }
    }

    /// Converts a section that the format put together itself.
    pub fn convert_derived(
        &mut self,
        format: &dyn RecordFormat,
        section: &Section,
        bytes: &[u8],
    ) -> Result<(), ReadError> {
        let start = self.keep_derived(bytes);
        let outer_base = std::mem::replace(&mut self.base, start);
        self.set_header(0, section.header.clone());
        let outcome = format.convert(section, bytes, self);
        self.base = outer_base;
        outcome
    }

    /// Has a member of a composite converter work on the section from `offset` on, and puts `tag` before its headers.
    #[inline]
    pub fn within<T>(&mut self, offset: usize, tag: &str, convert: impl FnOnce(&mut Self) -> T) -> T {
        let first = self.headers.len();
        self.base += offset;
        let outcome = convert(self);
        self.base -= offset;
        for alike in self.headers[first..].chunk_by_mut(|left, right| Arc::ptr_eq(&left.1, &right.1)) {
            if !alike[0].1.is_empty() {
                let tagged = Arc::from([tag, &alike[0].1].concat());
                for (_, header) in alike {
                    *header = Arc::clone(&tagged);
                }
            }
        }
        outcome
    }

    fn keep_derived(&mut self, bytes: &[u8]) -> usize {
        // The gap keeps a header that was set at the very end of the bytes before from applying to these.
        self.derived.push(b'\n');
        let start = self.piece_length + self.derived.len();
        self.derived.extend_from_slice(bytes);
        start
    }

    #[inline]
    pub fn add(&mut self, place: Place, outcome: Result<Feature<'_>, RowError>, scratch: &Scratch) {
        match outcome {
            Ok(feature) => {
                self.builder.push(feature.id, feature.values, feature.user_data);
                self.places.push(place);
                self.truncated_times += scratch.truncated_times();
                self.random_ids += scratch.random_ids();
            }
            Err(error) => self.reject(place, error),
        }
    }

    pub fn reject(&mut self, place: Place, error: RowError) {
        self.rejected.push((place, error));
    }
}
