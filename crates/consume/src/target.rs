//! Delivering a batch, and keeping the positions that go with it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use geoingest_core::date;
use geoingest_ingest::{
    Counts, IngestError, Output, Stretch, StretchWriter, convert_stretches, tagged_path, until_not_overtaken,
};
use geoingest_store::{DataStore, Query, StoreError};
use geoingest_store_kafka::Member;

use crate::Consumer;
use crate::content::Deletes;
use crate::lane::Lane;
use crate::position::Position;

pub enum Target {
    Store(Arc<dyn DataStore>),
    Files(Box<Files>),
}

/// Each batch is a file. If the output has no path, they follow each other on standard output.
pub struct Files {
    /// It has only a filter and authorisations.
    pub query: Query,
    pub output: Output,
    /// What a file that is written at this time is named after, in place of the output's path.
    pub path_at: Box<dyn Fn(i64) -> Result<PathBuf, IngestError>>,
}

impl Files {
    /// Files are named in order of time, and apart from those of other consumers.
    fn next_path(&self) -> Result<PathBuf, IngestError> {
        let now = date::now();
        let tag = format!("{}_{:08x}", date::iso(now).replace([':', '-', '.'], ""), fastrand::u32(..));
        Ok(tagged_path(&(self.path_at)(now)?, &tag))
    }
}

pub(crate) enum Delivered {
    Counts(Counts),
    /// Nothing was, because a position is no longer the one that the batch started from.
    Superseded,
}

#[derive(Clone, Copy)]
pub(crate) struct Clear {
    pub partition: i32,
    pub offset: i64,
    pub timestamp: i64,
}

impl Consumer<'_> {
    /// What the group has committed, for each partition that it has started on.
    pub(crate) fn positions(&self, member: &Member) -> Result<BTreeMap<i32, Position>, StoreError> {
        let partitions = self.subscription.partitions()?;
        let Target::Store(store) = &self.target else {
            return Ok(member
                .committed(partitions)?
                .into_iter()
                .map(|(own, next)| (own, Position::at(next)))
                .collect());
        };
        let receipts = match store.history(self.content.feature_type().name()) {
            Err(StoreError::NoSuchType { .. }) => Vec::new(),
            receipts => receipts?,
        };
        let by_name: BTreeMap<_, _> =
            receipts.iter().filter_map(|own| Some((&own.file_name, Position::of(own)?))).collect();
        Ok((0..partitions).filter_map(|own| Some((own, *by_name.get(&self.subscription.receipt_name(own))?))).collect())
    }

    pub(crate) fn tell_the_group(&self, member: &Member, offsets: &BTreeMap<i32, i64>) -> Result<(), StoreError> {
        if matches!(self.target, Target::Store(_)) {
            member.announce(offsets);
        } else if !member.commit(offsets)? {
            self.subscription
                .cluster
                .tell("the group changed before the last batch was committed, so it may be written again");
        }
        Ok(())
    }

    pub(crate) fn deliver(&self, lanes: &BTreeMap<i32, Lane>, total: &mut Counts) -> Result<Delivered, IngestError> {
        self.content.check_type()?;
        let moved: Vec<_> = lanes.iter().filter(|(_, lane)| lane.has_moved()).map(|(own, lane)| (*own, lane)).collect();
        match &self.target {
            Target::Store(store) => until_not_overtaken(|| self.store(&**store, &moved, total)),
            Target::Files(files) => self.write(files, &moved, total).map(Delivered::Counts),
        }
    }

    fn stretch(&self, partition: i32, lane: &Lane, deletes: &Arc<Deletes>) -> Stretch {
        let chunks = self.content.chunks(lane.blocks(), deletes, &self.job);
        Stretch { input: format!("{}/{partition}", self.subscription.topic), chunks }
    }

    fn store(
        &self,
        store: &dyn DataStore,
        lanes: &[(i32, &Lane)],
        total: &mut Counts,
    ) -> Result<Delivered, IngestError> {
        let mut writer = StretchWriter::begin(store, self.content.feature_type(), &self.job)?;
        let mut earlier = Vec::new();
        for (partition, lane) in lanes {
            let receipt = writer.receipt(&self.subscription.receipt_name(*partition))?;
            if receipt.as_ref().and_then(Position::of) != lane.committed {
                return Ok(Delivered::Superseded);
            }
            earlier.push(receipt);
        }
        let (mut receipts, mut outdated) = (Vec::new(), 0);
        for (&(partition, lane), earlier) in lanes.iter().zip(earlier) {
            let deletes =
                Arc::new(if self.content.mirrors() { Deletes::among(lane.blocks()) } else { Deletes::default() });
            writer.delete(&deletes.ids())?;
            let counts = writer.add(self.stretch(partition, lane, &deletes))?;
            receipts.push(self.subscription.receipt((partition, lane.position), earlier, counts, &self.job));
            outdated += lane.passed_over + deletes.undone;
        }
        let mut counts = writer.commit(receipts, total)?;
        counts.outdated += outdated;
        total.outdated += outdated;
        Ok(Delivered::Counts(counts))
    }

    /// Empties the type, and moves the position of every partition, whoever reads it.
    pub(crate) fn clear(
        &self,
        clear: Clear,
        from: Option<Position>,
        total: &mut Counts,
    ) -> Result<Delivered, IngestError> {
        let (Target::Store(store), subscription) = (&self.target, self.subscription) else {
            return Ok(Delivered::Counts(Counts::default()));
        };
        until_not_overtaken(|| {
            let partitions = subscription.partitions()?;
            let (mut writer, mut receipts) =
                (StretchWriter::begin(&**store, self.content.feature_type(), &self.job)?, Vec::new());
            for partition in 0..partitions {
                let earlier = writer.receipt(&subscription.receipt_name(partition))?;
                let position = match earlier.as_ref().and_then(Position::of) {
                    stored if partition != clear.partition => stored
                        .map_or_else(|| subscription.first_position(partition), Ok)?
                        .after_clear_at(clear.timestamp),
                    Some(stored) if Some(stored) == from => stored.past_own_clear(clear.offset),
                    _ => return Ok(Delivered::Superseded),
                };
                receipts.push(subscription.receipt((partition, position), earlier, Counts::default(), &self.job));
            }
            writer.clear()?;
            writer.commit(receipts, total).map(Delivered::Counts)
        })
    }

    fn write(&self, files: &Files, lanes: &[(i32, &Lane)], total: &mut Counts) -> Result<Counts, IngestError> {
        let path = files.output.path.as_ref().map(|_| files.next_path()).transpose()?;
        let mut output = Output { path, ..files.output.clone() };
        output.options.no_header |= output.path.is_none() && total.written > 0;
        let stretches = lanes.iter().map(|(partition, lane)| self.stretch(*partition, lane, &Arc::default())).collect();
        convert_stretches(stretches, self.content.feature_type(), &self.job, (&files.query, &output), total)
    }
}
