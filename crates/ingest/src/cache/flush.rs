//! Storing queued loads in one commit, without letting one that fails take the others with it.

use std::sync::Arc;

use geoingest_store::{DataStore, StoreError};

use super::gathered::Gathered;
use super::queue::Waiting;
use super::{Features, Load};
use crate::transaction::{Admission, Transaction, until_not_overtaken};
use crate::{Compatibility, IngestError, Status};

type Outcome = Result<Status, IngestError>;

pub(super) fn flush(store: &dyn DataStore, mut waiting: Vec<Waiting>) {
    let outcomes = store_each(store, &mut waiting, true);
    for (Waiting { load, reply }, outcome) in waiting.iter().zip(outcomes) {
        // Whoever asked may have stopped waiting.
        let _ = reply.send(load.account.report(&load.name, Some(load.feature_type.name()), outcome));
    }
    // Freeing thousands of small batches takes about as long as storing them, and the next flush need not wait for it.
    if waiting.len() > 256 {
        std::thread::spawn(move || drop(waiting));
    }
}

/// The first attempt `trusts` that the store will have nothing to say of any row. The second writes each load apart,
/// still in one commit. If that fails, each half is tried alone, so that one bad load costs few commits.
fn store_each(store: &dyn DataStore, waiting: &mut [Waiting], trusts: bool) -> Vec<Outcome> {
    match until_not_overtaken(|| store_together(store, waiting, trusts)) {
        Ok(outcomes) => outcomes,
        Err(error) if waiting.len() == 1 => vec![Err(error)],
        // A commit that an outage hid may have been made, so trying again could store a stream twice.
        Err(IngestError::Store(StoreError::Unavailable { store, reason })) => {
            let same = || StoreError::Unavailable { store: store.clone(), reason: reason.clone() };
            waiting.iter().map(|_| Err(same().into())).collect()
        }
        Err(_) if trusts => store_each(store, waiting, false),
        Err(_) => {
            let (first, second) = waiting.split_at_mut(waiting.len() / 2);
            store_each(store, first, false).into_iter().chain(store_each(store, second, false)).collect()
        }
    }
}

fn store_together(store: &dyn DataStore, waiting: &mut [Waiting], trusts: bool) -> Result<Vec<Outcome>, IngestError> {
    let first = &waiting[0].load;
    let mut transaction = Transaction::begin(store, &first.feature_type, &first.account.job)?;
    let mut outcomes = Vec::with_capacity(waiting.len());
    // Alone, a load hears which of its rows the store refuses. Gathered rows must not wait across a change of type.
    let keeps_type = |own: &Waiting| own.load.account.job.write.compatibility != Compatibility::Update;
    let gathers = trusts && waiting.len() > 1 && waiting.iter().all(keeps_type);
    let mut gathered = Gathered::default();
    for Waiting { load, .. } in waiting {
        load.account.start_again();
        outcomes.push(match transaction.admit(&load.feature_type, load.claim.as_mut(), &load.account.job) {
            Ok(Admission::Admitted(intake)) => {
                let is_gathered = gathers && intake.only_appends();
                if gathered.is_full() || !is_gathered {
                    gathered.empty_into(&mut *transaction.writer)?;
                }
                if !is_gathered {
                    load.unshare()?;
                }
                match &load.features {
                    Features::Shared(shared, _) => {
                        gathered.add_shared(shared, intake)?;
                        load.account.counts = shared.counts;
                        load.account.job.observer.features_written(shared.counts.written);
                    }
                    Features::Own(parts) if is_gathered => intake.pour_into(parts, &mut gathered, &mut load.account)?,
                    Features::Own(parts) => intake.pour(parts, &mut *transaction.writer, &mut load.account)?,
                }
                transaction.include(load.claim.as_ref(), &load.account);
                Ok(Status::Stored)
            }
            Ok(Admission::Skipped(receipt)) => Ok(Status::Skipped(receipt)),
            Err(error) if error.spoils_transaction() => return Err(error),
            Err(error) => Err(error),
        });
    }
    gathered.empty_into(&mut *transaction.writer)?;
    transaction.commit()?;
    Ok(outcomes)
}

impl Load {
    fn unshare(&mut self) -> Result<(), IngestError> {
        if let Features::Shared(_, input) = &self.features {
            let parts = self.account.job.reader.open(input, &(Arc::new(()) as _))?.parts;
            self.features = Features::Own(parts.map(|part| part?.convert()).collect::<Result<_, _>>()?);
        }
        Ok(())
    }
}
