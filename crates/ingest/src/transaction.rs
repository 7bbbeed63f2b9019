//! One commit to a store, for one input or for many.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use geoingest_core::{FeatureType, date};
use geoingest_store::{DataStore, FeatureWriter, Receipt};

use crate::account::Account;
use crate::edit::delete_matching;
use crate::intake::Intake;
use crate::receipts::{Claim, Earlier};
use crate::{IngestError, Job, WriteMode};

pub(crate) enum Admission {
    Admitted(Arc<Intake>),
    /// It was loaded before, as this receipt shows.
    Skipped(Box<Receipt>),
}

pub(crate) struct Transaction {
    pub writer: Box<dyn FeatureWriter>,
    /// That of the last input, which the next is likely to share.
    intake: Option<Arc<Intake>>,
    receipts: Vec<Receipt>,
    /// For each file name that has been asked about, what the store holds and the pending receipts known so far.
    earlier: HashMap<String, Earlier>,
    /// Where in `receipts` those are that `earlier` does not have yet. Most names are asked about only once.
    unindexed: HashMap<String, Vec<usize>>,
    /// The jobs whose inputs are in this transaction.
    jobs: Vec<Arc<Job>>,
}

impl Transaction {
    pub fn begin(store: &dyn DataStore, feature_type: &Arc<FeatureType>, job: &Job) -> Result<Self, IngestError> {
        if job.write.mode == Some(WriteMode::Patch) && store.feature_type(feature_type.name())?.is_none() {
            return Err(IngestError::NothingToPatch(feature_type.name().into()));
        }
        let writer = store.writer(feature_type, &|| job.observer.waiting_for(store.location()))?;
        Ok(Self {
            writer,
            intake: None,
            receipts: Vec::new(),
            earlier: HashMap::new(),
            unindexed: HashMap::new(),
            jobs: Vec::new(),
        })
    }

    /// Checks an input's type and claim, and changes the stored type if the input is to be loaded and needs that.
    /// An input that it turns away has changed nothing, so the transaction can go on without it.
    pub fn admit(
        &mut self,
        feature_type: &Arc<FeatureType>,
        claim: Option<&mut Claim>,
        job: &Arc<Job>,
    ) -> Result<Admission, IngestError> {
        // A file that was loaded stays so when the type changes, but otherwise a differing type is the first news.
        let settled = claim.map_or(Ok(None), |claim| self.settled(claim, job));
        if let Ok(Some(receipt)) = settled {
            return Ok(Admission::Skipped(receipt));
        }
        let stored = Arc::clone(self.writer.feature_type());
        let known =
            self.intake.take().filter(|own| Arc::ptr_eq(&own.incoming, feature_type) && Arc::ptr_eq(&own.job, job));
        let intake = known.map_or_else(|| Intake::plan(&stored, feature_type, job).map(Arc::new), Ok)?;
        settled?;
        if !Arc::ptr_eq(&intake.target, &stored) {
            self.writer.alter(&intake.target)?;
            let changed = stored.differences(&intake.target).into_iter();
            let changed: Vec<_> =
                changed.filter_map(|own| Some(format!("{}:{}", own.attribute, own.incoming?))).collect();
            job.observer.remark(format!(
                "The input adds or widens these attributes of {}: {}",
                stored.name(),
                changed.join(", ")
            ));
        }
        Ok(Admission::Admitted(Arc::clone(self.intake.insert(intake))))
    }

    /// The receipt that shows a file to be loaded already, if there is one.
    fn settled(&mut self, claim: &mut Claim, job: &Job) -> Result<Option<Box<Receipt>>, IngestError> {
        let earlier = match self.earlier.entry(claim.file_name().into()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let mut earlier = Earlier::default();
                earlier.extend(self.writer.receipts(claim.file_name())?);
                unknown.insert(earlier)
            }
        };
        let pending = self.unindexed.remove(claim.file_name()).into_iter().flatten();
        earlier.extend(pending.map(|index| self.receipts[index].clone()));
        let Some(receipt) = claim.settled_by(earlier, job)? else { return Ok(None) };
        if let Some(deletion) =
            self.writer.receipts(Receipt::DELETION)?.pop().filter(|own| own.loaded_at > receipt.loaded_at)
        {
            job.observer.remark(format!(
                "Features of {} were deleted at {}, so what is skipped may be missing: --force loads it again",
                self.writer.feature_type().name(),
                date::iso(deletion.loaded_at)
            ));
        }
        Ok(Some(Box::new(receipt.clone())))
    }

    /// Deletes what the inputs replace, and returns how many features that was.
    pub fn make_way(&mut self, intake: &Intake) -> Result<u64, IngestError> {
        let Some(filter) = &intake.replaced else { return Ok(0) };
        let (count, receipt) = delete_matching(&mut *self.writer, filter)?;
        self.receipts.extend(receipt);
        Ok(count)
    }

    /// Notes that an input has been appended whole.
    pub fn include(&mut self, claim: Option<&Claim>, account: &Account) {
        if let Some(receipt) = claim.and_then(|claim| claim.receipt(account.counts)) {
            self.add_receipt(receipt);
        }
        if !self.jobs.last().is_some_and(|job| Arc::ptr_eq(job, &account.job)) {
            self.jobs.push(Arc::clone(&account.job));
        }
    }

    pub fn add_receipt(&mut self, receipt: Receipt) {
        self.unindexed.entry(receipt.file_name.clone()).or_default().push(self.receipts.len());
        self.receipts.push(receipt);
    }

    /// The last receipt, stored or pending, with a name that no file has.
    pub fn receipt_named(&mut self, name: &str) -> Result<Option<Receipt>, IngestError> {
        match self.unindexed.get(name).and_then(|places| places.last()) {
            Some(&place) => Ok(Some(self.receipts[place].clone())),
            None => Ok(self.writer.receipts(name)?.pop()),
        }
    }

    /// With no input included, not even the type is created.
    pub fn commit(self) -> Result<(), IngestError> {
        self.jobs.iter().try_for_each(|job| job.rejects.sync())?;
        if self.jobs.iter().any(|job| !job.write.dry_run) {
            self.writer.commit(&self.receipts)?;
        }
        Ok(())
    }
}

/// Runs `attempt` again while another writer overtakes it. Each loss is another's progress, so this ends.
pub fn until_not_overtaken<T>(mut attempt: impl FnMut() -> Result<T, IngestError>) -> Result<T, IngestError> {
    loop {
        match attempt() {
            Err(error) if error.is_overtaken() => {}
            outcome => return outcome,
        }
    }
}
