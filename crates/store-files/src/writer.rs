//! One transaction on one type.

use std::sync::Arc;

use geoingest_core::{BatchEncoder, FeatureSink, FeatureType, Payload, Refusal, SinkError};
use geoingest_geoparquet::{Flavor, Layout};
use geoingest_store::{FeatureWriter, Receipt, StoreError};

use crate::FileStoreOptions;
use crate::encoder::{Encoder, PlacedRows};
use crate::fault::{Fault, Result, fail};
use crate::folder::{StoreFolder, check_vacant};
use crate::log::{Change, Definition, Table, Version};
use crate::output::{Output, PartitionFiles};
use crate::regroup::Regrouper;
use crate::scheme::Scheme;
use crate::staging::{Staging, publish};

pub(crate) struct Writer {
    table: Arc<Table>,
    /// The table as the transaction found it. `None` if the transaction creates it.
    base: Option<Arc<Version>>,
    definition: Definition,
    encoder: Arc<Encoder>,
    /// `None` once an append has failed, since rows may have been lost.
    rows: Option<Destination>,
    output: Output,
}

enum Destination {
    Unpartitioned(Box<PartitionFiles>),
    Partitioned(Box<Regrouper>),
}

const BROKEN: &str = "an earlier write failed, so nothing was stored";

impl Writer {
    pub fn begin(
        store: &Arc<StoreFolder>,
        table: Arc<Table>,
        feature_type: &Arc<FeatureType>,
        options: &FileStoreOptions,
    ) -> Result<Self> {
        let base = table.latest_of(feature_type.name())?;
        let (definition, layout) = if let Some(base) = &base {
            base.check_writable()?;
            (base.definition.clone(), Arc::clone(&base.layout))
        } else {
            check_vacant(table.folder())?;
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
        let rows = if scheme.is_partitioned() {
            Destination::Partitioned(Box::new(Regrouper::new(Arc::clone(&layout), false)))
        } else {
            Destination::Unpartitioned(Box::new(PartitionFiles::new("")))
        };
        let target_size = definition.changed(None, options.target_file_size)?.target_file_size;
        let output = Output { staging: Staging::new(store), layout: Arc::clone(&layout), target_size };
        Ok(Self { table, base, definition, encoder: Arc::new(Encoder { layout, scheme }), rows: Some(rows), output })
    }

    fn write(&mut self, placed: PlacedRows) -> Result<()> {
        let Some(mut rows) = self.rows.take() else { return fail(BROKEN) };
        match &mut rows {
            Destination::Unpartitioned(files) => files.write(placed.columns, &self.output)?,
            Destination::Partitioned(regrouper) => regrouper.push(placed, &self.output.staging)?,
        }
        self.rows = Some(rows);
        Ok(())
    }

    fn finish(&mut self, receipts: &[Receipt]) -> Result<()> {
        let staged = match self.rows.take() {
            Some(Destination::Unpartitioned(files)) => files.finish(&self.output)?,
            Some(Destination::Partitioned(regrouper)) => self.output.write_partitions(*regrouper)?,
            None => return fail(BROKEN),
        };
        let before = self.table.latest()?;
        self.check_not_overtaken(before.as_deref(), receipts)?;
        if before.is_none() {
            self.output.staging.store().make_table(self.table.folder())?;
        } else if staged.is_empty() && receipts.is_empty() {
            return Ok(());
        }
        let added = publish(staged, self.table.folder(), ".parquet")?;
        self.table.commit(&self.output.layout, before, &added, |latest| {
            self.check_not_overtaken(latest, receipts)?;
            Ok(Change { definition: latest.is_none().then(|| self.definition.clone()), receipts, ..Change::default() })
        })
    }

    fn check_not_overtaken(&self, latest: Option<&Version>, receipts: &[Receipt]) -> Result<()> {
        let base = self.base.as_deref();
        let Some(latest) = latest else { return if base.is_none() { Ok(()) } else { Err(Fault::Overtaken) } };
        // A compaction may change the scheme under a writer: the next one moves its files. A creator gets what it asked for.
        let feature_type = self.output.layout.feature_type();
        let is_same_table = latest.layout.feature_type() == feature_type
            && match base {
                Some(base) => base.table_id() == latest.table_id(),
                None => Scheme::parse(&latest.definition.partition_scheme, feature_type)? == self.encoder.scheme,
            };
        if is_same_table && !latest.has_receipt_since(base, receipts) { Ok(()) } else { Err(Fault::Overtaken) }
    }

    fn report(&self, fault: Fault) -> StoreError {
        fault.in_store(self.output.staging.store().location())
    }
}

impl FeatureSink for Writer {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        self.encoder.clone()
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        self.write(payload.open()?).map_err(|fault| self.report(fault))?;
        Ok(Vec::new())
    }
}

impl FeatureWriter for Writer {
    fn feature_type(&self) -> &Arc<FeatureType> {
        self.output.layout.feature_type()
    }

    fn receipts(&mut self, file_name: &str) -> Result<Vec<Receipt>, StoreError> {
        Ok(self.base.as_ref().map(|base| base.receipts(file_name)).unwrap_or_default())
    }

    fn commit(mut self: Box<Self>, receipts: &[Receipt]) -> Result<(), StoreError> {
        self.finish(receipts).map_err(|fault| self.report(fault))
    }
}
