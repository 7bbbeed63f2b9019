//! A query over inputs, which has no store to answer it.

use std::iter;
use std::sync::Arc;

use geoingest_core::parallel::in_order;
use geoingest_core::{
    BatchEncoder, Decoded, Encoded, FeatureBatch, FeatureSink, FeatureType, Payload, Refusal, SinkError,
};
use geoingest_store::{Plan, Query, SortedPiece, Sorter, StoreError};

use crate::account::Account;
use crate::pump::{Target, append_whole};
use crate::reader::{Converted, Part, Parts};
use crate::{IngestError, InputReport};

pub(crate) struct Selection {
    chooser: Arc<Chooser>,
    /// How many more features are wanted. With an order, that is known only at the end.
    room: Option<u64>,
    /// The features wait here until every input has been read.
    sorter: Option<Sorter>,
}

impl Selection {
    pub fn new(query: &Query, source_type: &Arc<FeatureType>) -> Result<Self, IngestError> {
        let plan = query.plan(source_type).map_err(StoreError::from)?;
        let sorter = plan.sorter();
        let room = query.limit.filter(|_| sorter.is_none());
        Ok(Self { chooser: Arc::new(Chooser { plan, source_type: Arc::clone(source_type) }), room, sorter })
    }

    pub fn result_type(&self) -> &Arc<FeatureType> {
        self.chooser.plan.result_type()
    }

    /// Whether there is no need to read on.
    pub fn is_full(&self) -> bool {
        self.room == Some(0)
    }

    /// Moves what is wanted of one input towards the sink.
    pub fn pump(
        &mut self,
        parts: Parts,
        target: &Target,
        sink: &mut dyn FeatureSink,
        account: &mut Account,
    ) -> Result<(), IngestError> {
        let chooser = Arc::clone(&self.chooser);
        match (&mut self.sorter, &mut self.room) {
            (_, Some(0)) => Ok(()),
            (_, Some(room)) => {
                let (mut converted, mut left) = (in_order(parts, account.job.threads, Part::convert), *room);
                let chosen = iter::from_fn(move || {
                    let chosen = (left > 0).then(|| converted.next())??.and_then(|part| chooser.choose(part, left));
                    left -= chosen.as_ref().map_or(0, |part| part.decoded.batch.len() as u64);
                    Some(chosen)
                });
                target.pump(chosen, Ok, sink, account)?;
                *room -= account.counts.written;
                Ok(())
            }
            (Some(sorter), None) => {
                let encoder = Arc::new(Trial { target: target.clone() });
                let target = Target { feature_type: Arc::clone(chooser.plan.unsorted_type()), encoder };
                let mut sink = Sorting { sorter, encoder: Arc::clone(&target.encoder) };
                target.pump(parts, move |part| chooser.choose(part.convert()?, u64::MAX), &mut sink, account)
            }
            (None, None) => target.pump(parts, move |part| chooser.choose(part.convert()?, u64::MAX), sink, account),
        }
    }

    /// Writes the features that waited to be sorted. In each input's report, those beyond the limit become filtered.
    pub fn finish(
        self,
        target: &Target,
        sink: &mut dyn FeatureSink,
        threads: usize,
        reports: &mut [InputReport],
    ) -> Result<(), IngestError> {
        let Some(sorter) = self.sorter else { return Ok(()) };
        let (mut ends, mut end) = (Vec::new(), 0);
        for InputReport { counts, .. } in &mut *reports {
            end += counts.written;
            ends.push(end);
            counts.filtered += std::mem::take(&mut counts.written);
        }
        let pieces = sorter.finish().map_err(StoreError::from)?.map(|piece| Ok(piece.map_err(StoreError::from)?));
        let encoder = Arc::clone(&target.encoder);
        let encode = move |piece: SortedPiece| {
            Ok::<_, IngestError>((encoder.encode(&piece.features).map_err(IngestError::from_sink)?, piece))
        };
        for item in in_order(pieces, threads, encode) {
            let (rows, piece) = item?;
            reports[0].counts.dropped_measures += append_whole(rows, &piece.features, sink)?;
            for number in piece.numbers {
                let counts = &mut reports[ends.partition_point(|end| *end <= number)].counts;
                (counts.written, counts.filtered) = (counts.written + 1, counts.filtered - 1);
            }
        }
        Ok(())
    }
}

struct Chooser {
    plan: Plan,
    source_type: Arc<FeatureType>,
}

impl Chooser {
    /// Keeps the matching features. If `room` of them match, the records after the last count as never read.
    fn choose(&self, converted: Converted, room: u64) -> Result<Converted, IngestError> {
        let differences = self.source_type.differences(converted.decoded.batch.feature_type());
        if !differences.is_empty() {
            return Err(IngestError::MixedTypes(differences));
        }
        // A bad label is a reject, whatever the query would have made of it.
        let Converted { provenance, decoded, .. } =
            converted.with_labels_checked(&self.source_type).unwrap_or(converted);
        let Decoded { batch, mut origins, mut rejects, truncated_times, random_ids } = decoded;
        let mut rows = self.plan.matching_rows(&batch);
        rows.truncate(room.try_into().unwrap_or(usize::MAX));
        let mut rows_read = batch.len();
        if let Some(&last) = rows.last().filter(|_| rows.len() as u64 == room) {
            rows_read = last + 1;
            rejects.retain(|reject| reject.line <= origins.places[last].line);
        }
        origins.keep(&rows);
        let batch = self.plan.take(batch, &rows).ok_or(IngestError::MixedTypes(differences))?;
        let filtered = (rows_read - rows.len()) as u64;
        Ok(Converted {
            provenance,
            decoded: Decoded { batch, origins, rejects, truncated_times, random_ids },
            filtered,
        })
    }
}

/// Finds out which features the format will refuse, while their records are still at hand to be rejected.
struct Trial {
    target: Target,
}

impl BatchEncoder for Trial {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        let written = batch.clone().arranged_as(&self.target.feature_type).ok_or("an attribute is missing")?;
        let mut refusals = self.target.encoder.encode(&written)?.refusals;
        refusals.sort_by_key(|refusal| refusal.row);
        let is_taken = |row: &usize| refusals.binary_search_by_key(row, |refusal| refusal.row).is_err();
        let rows: Vec<_> = (0..batch.len()).filter(is_taken).collect();
        Ok(Encoded { payload: Payload::new(batch.clone().select(&rows)), refusals, dropped_measures: 0 })
    }
}

struct Sorting<'a> {
    sorter: &'a mut Sorter,
    encoder: Arc<dyn BatchEncoder>,
}

impl FeatureSink for Sorting<'_> {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        Arc::clone(&self.encoder)
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        self.sorter.push(&payload.open()?)?;
        Ok(Vec::new())
    }
}
