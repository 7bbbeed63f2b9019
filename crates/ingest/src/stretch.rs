//! Storing what has arrived of endless inputs whose reader keeps its own place, such as the partitions of a topic.

use std::sync::Arc;

use geoingest_core::{Chunks, FeatureType};
use geoingest_store::{DataStore, Query, Receipt, with_ids};

use crate::account::Account;
use crate::edit::deletion_receipt;
use crate::intake::Intake;
use crate::reader::{Part, Parts, Provenance};
use crate::selection::Selection;
use crate::to_file::OpenFile;
use crate::transaction::{Admission, Transaction};
use crate::{Counts, IngestError, Job, Output};

/// The next records of one input.
pub struct Stretch {
    /// As its rejects name it.
    pub input: String,
    pub chunks: Chunks,
}

impl Stretch {
    fn parts(self, job: &Job) -> Parts {
        let provenance = Arc::new(Provenance { input: self.input, variables: job.reader.variables.clone() });
        Box::new(self.chunks.map(move |chunk| Ok(Part { provenance: Arc::clone(&provenance), chunk: chunk? })))
    }
}

/// The accounts of one attempt. If it stores nothing, its records will be read again, and so its rejects are void.
struct Attempt {
    job: Arc<Job>,
    accounts: Vec<Account>,
    counts: Counts,
}

impl Attempt {
    fn new(job: &Arc<Job>) -> Self {
        Self { job: Arc::clone(job), accounts: Vec::new(), counts: Counts::default() }
    }

    fn enter(&mut self, write: impl FnOnce(&mut Account) -> Result<(), IngestError>) -> Result<Counts, IngestError> {
        let account = self.accounts.push_mut(Account::of_stretch(&self.job));
        write(account)?;
        self.counts += account.counts;
        Ok(account.counts)
    }

    /// `total` counts the run's earlier attempts, against which the budget is held, and gains this one.
    fn conclude(
        mut self,
        total: &mut Counts,
        commit: impl FnOnce() -> Result<(), IngestError>,
    ) -> Result<Counts, IngestError> {
        let mut after = *total;
        after += self.counts;
        if let Some(Err(error)) = self.job.budget.map(|budget| budget.check(after, false)) {
            total.rejected = after.rejected;
            return Err(error);
        }
        self.job.rejects.sync()?;
        let outcome = commit();
        // A commit whose answer was lost may have been made.
        if !outcome.as_ref().is_err_and(IngestError::is_overtaken) {
            self.accounts.clear();
        }
        outcome?;
        *total = after;
        Ok(self.counts)
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        self.accounts.iter().for_each(Account::void);
        if let Err(error) = self.job.rejects.mark_void_loads() {
            self.job.observer.remark(format!("The rejects of what was not stored could not be marked void: {error}"));
        }
    }
}

/// One commit of stretches, along with the receipts that say where their inputs go on.
pub struct StretchWriter {
    transaction: Transaction,
    intake: Arc<Intake>,
    attempt: Attempt,
    deletion: Option<Receipt>,
}

impl StretchWriter {
    pub fn begin(store: &dyn DataStore, feature_type: &Arc<FeatureType>, job: &Arc<Job>) -> Result<Self, IngestError> {
        let mut transaction = Transaction::begin(store, feature_type, job)?;
        let Admission::Admitted(intake) = transaction.admit(feature_type, None, job)? else {
            unreachable!("only a file is skipped");
        };
        Ok(Self { transaction, intake, attempt: Attempt::new(job), deletion: None })
    }

    /// The commit fails as overtaken if it replaces this receipt and another writer has done so first.
    pub fn receipt(&mut self, name: &str) -> Result<Option<Receipt>, IngestError> {
        Ok(self.transaction.writer.receipts(name)?.pop())
    }

    pub fn delete(&mut self, ids: &[&str]) -> Result<(), IngestError> {
        if !ids.is_empty() {
            let rows = with_ids(&mut *self.transaction.writer, ids)?;
            self.transaction.writer.delete(&rows)?;
            self.attempt.counts.deleted += rows.len() as u64;
        }
        Ok(())
    }

    pub fn clear(&mut self) -> Result<(), IngestError> {
        let count = self.transaction.writer.clear()?;
        self.attempt.counts.deleted += count;
        self.deletion = deletion_receipt(count);
        Ok(())
    }

    pub fn add(&mut self, stretch: Stretch) -> Result<Counts, IngestError> {
        let parts = stretch.parts(&self.attempt.job);
        self.attempt.enter(|account| self.intake.pump(parts, &mut *self.transaction.writer, account))
    }

    /// Returns its counts, and adds them to the run's `total`.
    pub fn commit(self, mut receipts: Vec<Receipt>, total: &mut Counts) -> Result<Counts, IngestError> {
        receipts.extend(self.deletion);
        self.attempt.conclude(total, || Ok(self.transaction.writer.commit(&receipts)?))
    }
}

/// Writes what the query's filter and authorisations let through to one output, and counts as a commit does.
/// With no features, there is no output.
pub fn convert_stretches(
    stretches: Vec<Stretch>,
    feature_type: &Arc<FeatureType>,
    job: &Arc<Job>,
    (query, output): (&Query, &Output),
    total: &mut Counts,
) -> Result<Counts, IngestError> {
    let (mut attempt, mut selection) = (Attempt::new(job), Selection::new(query, feature_type)?);
    let mut file = OpenFile::new(output, selection.result_type(), query)?;
    for stretch in stretches {
        let write = |account: &mut _| selection.pump(stretch.parts(job), &file.target, &mut *file.writer, account);
        attempt.enter(write).map_err(|error| output.named_in(error))?;
    }
    let is_empty = attempt.counts.written == 0;
    attempt.conclude(total, || if is_empty { Ok(()) } else { file.finish(output) })
}
