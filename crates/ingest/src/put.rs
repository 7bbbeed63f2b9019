//! Loading inputs into a store, each whole or not at all.

use std::sync::Arc;

use geoingest_core::parallel::in_order;
use geoingest_store::DataStore;

use crate::account::Account;
use crate::cache::Ticket;
use crate::reader::Opened;
use crate::receipts::Claim;
use crate::small::{Prepared, Task, groups, prepare};
use crate::transaction::{Admission, Transaction, until_not_overtaken};
use crate::{IngestError, Input, InputReport, Job, Status, WriterCache};

/// Loads the inputs in order, and reports on each. One that fails does not stop the others, unless together
/// they replace features.
pub fn put(inputs: Vec<Input>, job: &Arc<Job>, store: &Arc<dyn DataStore>, cache: &WriterCache) -> Vec<InputReport> {
    let reports = match job.write.replace_where {
        Some(_) => put_together(&inputs, job, &**store),
        None => put_each(inputs.into_iter().map(|input| (input, Arc::clone(job))), job.threads, store, cache),
    };
    job.mark_void_loads();
    reports
}

/// The same for inputs that each have a job of their own, and so their own rejects. None replaces features.
pub fn put_apart(
    inputs: Vec<Task>,
    threads: usize,
    store: &Arc<dyn DataStore>,
    cache: &WriterCache,
) -> Vec<InputReport> {
    let jobs: Vec<_> = inputs.iter().map(|(_, job)| Arc::clone(job)).collect();
    let reports = put_each(inputs.into_iter(), threads, store, cache);
    for job in jobs {
        job.mark_void_loads();
    }
    reports
}

fn put_each(
    inputs: impl ExactSizeIterator<Item = Task>,
    threads: usize,
    store: &Arc<dyn DataStore>,
    cache: &WriterCache,
) -> Vec<InputReport> {
    let mut reports = Vec::with_capacity(inputs.len());
    let mut pending = Vec::new();
    let settle = |pending: &mut Vec<Pending>, reports: &mut Vec<InputReport>| {
        cache.flush();
        reports.extend(pending.drain(..).map(|pending| match pending {
            Pending::Queued(ticket) => ticket.wait(),
            Pending::Failed(report) => report,
        }));
    };

    let groups = in_order(groups(inputs).into_iter().map(Ok::<_, ()>), threads, |group| Ok(prepare(group)));
    for prepared in groups.flatten().flat_map(Vec::into_iter) {
        match prepared {
            Prepared::Small(load) => pending.push(Pending::Queued(cache.submit(store, *load))),
            Prepared::Failed(report) => pending.push(Pending::Failed(report)),
            Prepared::Large(input, job) => {
                settle(&mut pending, &mut reports);
                reports.extend(put_together(&[input], &job, &**store));
            }
        }
    }
    settle(&mut pending, &mut reports);
    reports
}

enum Pending {
    Queued(Ticket),
    Failed(InputReport),
}

/// Streams inputs through a transaction of their own. There are several only if they replace features, and so none of
/// several is ever skipped.
fn put_together(inputs: &[Input], job: &Arc<Job>, store: &dyn DataStore) -> Vec<InputReport> {
    let mut accounts: Vec<_> = inputs.iter().map(|_| Account::new(job)).collect();
    let (mut type_name, mut current) = (None, 0);
    let outcome = until_not_overtaken(|| {
        let mut begun = None;
        for (place, (input, account)) in inputs.iter().zip(&mut accounts).enumerate() {
            current = place;
            account.start_again();
            let Opened { feature_type, parts, file } = job.reader.open(input, &job.observer)?;
            if type_name.get_or_insert_with(|| feature_type.name().to_owned()) != feature_type.name() {
                return Err(IngestError::SecondType(feature_type.name().into()));
            }
            let transaction = begun.take().map_or_else(|| Transaction::begin(store, &feature_type, job), Ok)?;
            let (transaction, mut claim) = (begun.insert(transaction), Claim::of(input, job));
            let intake = match transaction.admit(&feature_type, claim.as_mut(), job)? {
                Admission::Admitted(intake) => intake,
                Admission::Skipped(receipt) => return Ok(Status::Skipped(receipt)),
            };
            if place == 0 {
                account.counts.deleted = transaction.make_way(&intake)?;
            }
            intake.pump(parts, &mut *transaction.writer, account)?;
            transaction.include(Claim::once_read(claim, file)?.as_ref(), account);
        }
        begun.map_or(Ok(()), Transaction::commit).map(|()| Status::Stored)
    });
    let others = || if outcome.is_ok() { Ok(Status::Stored) } else { Err(IngestError::CompanionFailed) };
    let mut outcomes: Vec<_> = inputs.iter().skip(1).map(|_| others()).collect();
    outcomes.insert(current, outcome);
    let each = inputs.iter().zip(accounts).zip(outcomes);
    each.map(|((input, account), outcome)| account.report(&input.name, type_name.as_deref(), outcome)).collect()
}
