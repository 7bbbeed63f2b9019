//! One commit to a store, for one input or for many.

use std::collections::HashMap;
use std::sync::Arc;

use geoingest_core::FeatureType;
use geoingest_store::{DataStore, FeatureWriter, Receipt};

use crate::account::Account;
use crate::pump::Target;
use crate::receipts::Claim;
use crate::{IngestError, Job};

pub(crate) struct Transaction {
    pub writer: Box<dyn FeatureWriter>,
    pub target: Target,
    /// The last type that was found to agree with the stored one.
    checked: Option<Arc<FeatureType>>,
    receipts: Vec<Receipt>,
    /// Where each file name is in `receipts`.
    receipts_by_name: HashMap<String, Vec<usize>>,
    /// The jobs whose inputs are in this transaction.
    jobs: Vec<Arc<Job>>,
}

impl Transaction {
    pub fn begin(store: &dyn DataStore, feature_type: &Arc<FeatureType>, job: &Job) -> Result<Self, IngestError> {
        let writer = store.writer(feature_type, &|| job.observer.waiting_for(store.location()))?;
        let target = Target { feature_type: Arc::clone(writer.feature_type()), encoder: writer.encoder() };
        Ok(Self {
            writer,
            target,
            checked: None,
            receipts: Vec::new(),
            receipts_by_name: HashMap::new(),
            jobs: Vec::new(),
        })
    }

    /// Checks an input's type and claim. Returns the receipt that shows it to be loaded already, if there is one.
    /// It writes nothing, so the transaction can go on without an input that it turns away.
    pub fn admit(
        &mut self,
        feature_type: &Arc<FeatureType>,
        claim: Option<&mut Claim>,
        job: &Job,
    ) -> Result<Option<Box<Receipt>>, IngestError> {
        if !self.checked.as_ref().is_some_and(|checked| Arc::ptr_eq(checked, feature_type)) {
            let differences = self.target.feature_type.differences(feature_type);
            if !differences.is_empty() {
                return Err(IngestError::TypeDiffers { type_name: feature_type.name().into(), differences });
            }
            self.checked = Some(Arc::clone(feature_type));
        }
        let Some(claim) = claim else { return Ok(None) };
        let committed = self.writer.receipts(claim.file_name())?;
        let pending = self.receipts_by_name.get(claim.file_name()).into_iter().flatten();
        let earlier: Vec<_> = committed.iter().chain(pending.map(|&index| &self.receipts[index])).collect();
        Ok(claim.settled_by(&earlier, job)?.cloned().map(Box::new))
    }

    /// Notes that an input has been appended whole.
    pub fn include(&mut self, claim: Option<&Claim>, account: &Account) {
        if let Some(receipt) = claim.and_then(|claim| claim.receipt(account.counts)) {
            self.receipts_by_name.entry(receipt.file_name.clone()).or_default().push(self.receipts.len());
            self.receipts.push(receipt);
        }
        if !self.jobs.last().is_some_and(|job| Arc::ptr_eq(job, &account.job)) {
            self.jobs.push(Arc::clone(&account.job));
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
