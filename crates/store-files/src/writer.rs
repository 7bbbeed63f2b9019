//! One transaction on one type.

use std::sync::Arc;

use geoingest_core::{BatchEncoder, FeatureBatch, FeatureSink, FeatureType, Payload, Refusal, SinkError};
use geoingest_geoparquet::{Flavor, Layout};
use geoingest_store::{FeatureWriter, KeyValue, Outline, Receipt, RowKey, StoreError};

use crate::FileStoreOptions;
use crate::edits::Edits;
use crate::encoder::{Encoder, PlacedRows};
use crate::fault::{Fault, Result, fail};
use crate::log::{Change, Definition, Table, Version};
use crate::medium::Medium;
use crate::output::{Output, PartitionFiles};
use crate::regroup::Regrouper;
use crate::scheme::Scheme;
use crate::staging::{StagedFile, Staging, publish};

pub(crate) struct Writer {
    table: Arc<Table>,
    /// The table as the transaction found it. `None` if the transaction creates it.
    base: Option<Arc<Version>>,
    definition: Definition,
    encoder: Arc<Encoder>,
    rows: Destination,
    output: Output,
    /// `None` until the transaction first reads the table.
    edits: Option<Edits>,
    /// Whether a change of type has rewritten every file.
    rewrote_table: bool,
    /// After a failed step, rows may have been lost.
    has_failed: bool,
}

enum Destination {
    Unpartitioned(Box<PartitionFiles>),
    Partitioned(Box<Regrouper>),
}

impl Destination {
    fn new(encoder: &Encoder) -> Self {
        if encoder.scheme.is_partitioned() {
            Self::Partitioned(Box::new(Regrouper::new(Arc::clone(&encoder.layout), false)))
        } else {
            Self::unpartitioned()
        }
    }

    fn unpartitioned() -> Self {
        Self::Unpartitioned(Box::new(PartitionFiles::new("")))
    }

    fn write(&mut self, placed: PlacedRows, output: &Output) -> Result<()> {
        match self {
            Self::Unpartitioned(files) => files.write(placed.columns, output),
            Self::Partitioned(regrouper) => regrouper.push(placed, &output.staging),
        }
    }
}

const BROKEN: &str = "an earlier write failed, so nothing was stored";

impl Writer {
    pub fn begin(
        store: &Arc<Medium>,
        table: Arc<Table>,
        base: Option<Arc<Version>>,
        feature_type: &Arc<FeatureType>,
        options: &FileStoreOptions,
    ) -> Result<Self> {
        let (definition, layout) = if let Some(base) = &base {
            base.check_writable()?;
            (base.definition.clone(), Arc::clone(&base.layout))
        } else {
            table.site().check_vacant()?;
            (Definition::new(feature_type, options)?, Arc::new(Layout::new(Arc::clone(feature_type), Flavor::Delta)))
        };
        let scheme = Scheme::parse(&definition.partition_scheme, layout.feature_type())?;
        if let Some(given) = &options.partition_scheme
            && Scheme::parse(given, layout.feature_type())? != scheme
        {
            return fail(format_args!(
                "type {:?} has the partition scheme {:?}, not {given:?}; change it with `compact --partition-scheme`",
                feature_type.name(),
                definition.partition_scheme,
            ));
        }
        let target_size = definition.changed(None, options.target_file_size)?.target_file_size;
        store.check_writable(table.site())?;
        let output = Output { staging: Staging::new(store), layout: Arc::clone(&layout), target_size };
        let encoder = Arc::new(Encoder { layout, scheme });
        let rows = Destination::new(&encoder);
        Ok(Self {
            table,
            base,
            definition,
            encoder,
            rows,
            output,
            edits: None,
            rewrote_table: false,
            has_failed: false,
        })
    }

    /// Does one step of the transaction. If it fails, nothing can be committed.
    fn step<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T, StoreError> {
        let outcome = if self.has_failed { fail(BROKEN) } else { work(self) };
        self.has_failed = outcome.is_err();
        outcome.map_err(|fault| fault.in_store(self.output.staging.store().location()))
    }

    /// Finishes the files of the rows written so far. Later rows go to `next`.
    fn close_files(&mut self, next: Destination) -> Result<Vec<StagedFile>> {
        match std::mem::replace(&mut self.rows, next) {
            Destination::Unpartitioned(files) => files.finish(&self.output),
            Destination::Partitioned(regrouper) => self.output.write_partitions(*regrouper),
        }
    }

    fn edits(&mut self) -> Result<&mut Edits> {
        let edits = self.edits.take().map_or_else(|| Edits::of(self.base.as_deref()), Ok)?;
        Ok(self.edits.insert(edits))
    }

    /// Makes the rows written so far readable. They will be written again, to their final files.
    fn catch_up(&mut self, next: Destination) -> Result<&mut Edits> {
        let written = self.close_files(next)?;
        let edits = self.edits()?;
        edits.add_scratch(&written);
        Ok(edits)
    }

    fn change_type(&mut self, target: &Arc<FeatureType>) -> Result<()> {
        let Ok(scheme) = Scheme::parse(&self.definition.partition_scheme, target) else {
            return fail(format_args!(
                "the partition scheme {:?} would not suit the changed type; first move to another with \
                 `compact --partition-scheme`",
                self.definition.partition_scheme
            ));
        };
        let encoder = Arc::new(Encoder { layout: Arc::new(Layout::new(Arc::clone(target), Flavor::Delta)), scheme });
        self.catch_up(Destination::new(&encoder))?;
        let old = std::mem::replace(&mut self.output.layout, Arc::clone(&encoder.layout));
        (self.definition.spec, self.encoder) = (target.spec(), Arc::clone(&encoder));

        // Delta readers take a missing column for null, but cannot follow one to another name or type.
        let kept = old.id_column();
        let is_same = old.schema().fields()[..kept] == encoder.layout.schema().fields()[..kept];
        self.rewrote_table |= !is_same;
        let sources: Vec<_> = (0..target.attributes().len()).map(|place| (place < kept).then_some(place)).collect();
        let encode = |batch: FeatureBatch| {
            let (batch, refusals) = batch.conformed(target, &sources);
            refusals.first().map_or_else(|| encoder.encode_stored(&batch), |refusal| fail(&refusal.error))
        };
        let Self { edits, rows, output, .. } = self;
        edits
            .iter_mut()
            .try_for_each(|edits| edits.rewrite(&old, !is_same, encode, |placed| rows.write(placed, output)))
    }

    fn finish(&mut self, receipts: &[Receipt]) -> Result<()> {
        if matches!(self.rows, Destination::Unpartitioned(_)) && self.encoder.scheme.is_partitioned() {
            self.catch_up(Destination::new(&self.encoder))?;
        }
        let Self { edits, rows, output, encoder, .. } = self;
        let mut replaced = None;
        if let Some(edits) = edits {
            let encode = |batch: FeatureBatch| encoder.encode_stored(&batch);
            edits.rewrite(&output.layout, false, encode, |placed| rows.write(placed, output))?;
            replaced = Some(std::mem::take(&mut edits.replaced)).filter(|files| !files.is_empty());
        }
        let staged = self.close_files(Destination::unpartitioned())?;
        let _committing = self.output.staging.store().lock_for_commit()?;
        let before = self.table.head()?;
        let latest = before.as_deref().filter(|head| head.exists());
        self.check_not_overtaken(latest, receipts)?;
        if latest.is_none() {
            self.output.staging.store().make_table(self.table.site())?;
        } else if staged.is_empty() && receipts.is_empty() && replaced.is_none() && !self.alters_table() {
            return Ok(());
        }
        let added = publish(staged, self.table.site(), ".parquet")?;
        self.table.commit(&self.output.layout, before, &added, |latest| {
            self.check_not_overtaken(latest, receipts)?;
            let stored = latest.map_or(&self.definition, |latest| &latest.definition);
            let definition = (latest.is_none() || self.edits.is_some()).then(|| Definition {
                spec: self.definition.spec.clone(),
                edits: stored.edits + u64::from(self.edits.is_some()),
                ..stored.clone()
            });
            let columns = self.alters_table().then_some(&*self.output.layout);
            Ok(Change { definition, receipts, columns, replaced: replaced.as_ref(), ..Change::default() })
        })
    }

    fn alters_table(&self) -> bool {
        self.base.as_ref().is_some_and(|base| base.layout.feature_type() != self.feature_type())
    }

    fn check_not_overtaken(&self, latest: Option<&Version>, receipts: &[Receipt]) -> Result<()> {
        let base = self.base.as_deref();
        let Some(latest) = latest else { return if base.is_none() { Ok(()) } else { Err(Fault::Overtaken) } };
        // A compaction may change the scheme under a writer: the next one moves its files. A creator gets what it asked for.
        let feature_type = base.map_or(self.feature_type(), |base| base.layout.feature_type());
        let is_same_table = latest.layout.feature_type() == feature_type
            && match base {
                Some(base) => base.identity() == latest.identity(),
                None if !self.encoder.scheme.is_partitioned() => true,
                None => Scheme::parse(&latest.definition.partition_scheme, feature_type)? == self.encoder.scheme,
            };
        // An append looks at nothing, so it may as well have come after this commit, unless it has the old columns.
        let read_stale_features = (self.edits.is_some() && latest.definition.edits != self.definition.edits)
            || (self.rewrote_table && Some(latest.number()) != base.map(Version::number));
        let stands = is_same_table && !read_stale_features && !latest.has_receipt_since(base, receipts)?;
        if stands { Ok(()) } else { Err(Fault::Overtaken) }
    }
}

impl FeatureSink for Writer {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        self.encoder.clone()
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        let placed = payload.open()?;
        self.step(|writer| writer.rows.write(placed, &writer.output))?;
        Ok(Vec::new())
    }
}

impl FeatureWriter for Writer {
    fn feature_type(&self) -> &Arc<FeatureType> {
        self.output.layout.feature_type()
    }

    fn receipts(&mut self, file_name: &str) -> Result<Vec<Receipt>, StoreError> {
        self.step(|writer| writer.base.as_ref().map_or(Ok(Vec::new()), |base| base.receipts(file_name)))
    }

    fn alter(&mut self, target: &Arc<FeatureType>) -> Result<(), StoreError> {
        self.step(|writer| writer.change_type(target))
    }

    fn locate(&mut self, attribute: Option<usize>, keys: &[KeyValue<'_>]) -> Result<Vec<RowKey>, StoreError> {
        let layout = Arc::clone(&self.output.layout);
        // More look-ups are likely, and each would otherwise close a file in every partition.
        self.step(|writer| writer.catch_up(Destination::unpartitioned())?.locate(&layout, attribute, keys))
    }

    fn candidates(&mut self, outline: &Outline) -> Result<Vec<RowKey>, StoreError> {
        let (layout, base) = (Arc::clone(&self.output.layout), self.base.clone());
        let next = Destination::new(&self.encoder);
        self.step(|writer| writer.catch_up(next)?.candidates(&layout, base.as_deref(), outline))
    }

    fn fetch(&mut self, rows: &[RowKey], attributes: &[usize]) -> Result<FeatureBatch, StoreError> {
        let layout = Arc::clone(&self.output.layout);
        self.step(|writer| writer.edits()?.fetch(&layout, rows, attributes))
    }

    fn replace(&mut self, rows: &[RowKey], batch: &FeatureBatch) -> Result<Vec<Refusal>, StoreError> {
        self.step(|writer| {
            let encoded = writer.encoder.encode(batch).or_else(fail)?;
            writer.rows.write(encoded.payload.open().or_else(fail)?, &writer.output)?;
            let is_taken = |row: &usize| encoded.refusals.binary_search_by_key(row, |refusal| refusal.row).is_err();
            writer.edits()?.delete(&(0..rows.len()).filter(is_taken).map(|row| rows[row]).collect::<Vec<_>>());
            Ok(encoded.refusals)
        })
    }

    fn delete(&mut self, rows: &[RowKey]) -> Result<(), StoreError> {
        self.step(|writer| writer.edits().map(|edits| edits.delete(rows)))
    }

    fn commit(mut self: Box<Self>, receipts: &[Receipt]) -> Result<(), StoreError> {
        self.step(|writer| writer.finish(receipts))
    }
}
