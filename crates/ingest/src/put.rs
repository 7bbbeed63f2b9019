//! Loading inputs into a store, each whole or not at all.

use std::sync::Arc;

use geoingest_core::parallel::in_order;
use geoingest_store::DataStore;

use crate::account::Account;
use crate::cache::{Load, Ticket};
use crate::input::HashedFile;
use crate::reader::Opened;
use crate::receipts::Claim;
use crate::transaction::{Admission, Transaction, until_not_overtaken};
use crate::{IngestError, Input, InputReport, Job, Status, WriterCache};

/// A file up to this size is converted whole, and shares a commit with its neighbours.
const SMALL_FILE_BYTES: u64 = 1 << 20;
/// Unless it turns out to be compressed, and to hold more than this.
const SMALL_CONTENT_BYTES: usize = 4 << 20;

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

type Task = (Input, Arc<Job>);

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

    let prepare_all = |group: Vec<Task>| Ok(group.into_iter().map(|(input, job)| prepare(input, job)).collect());
    let groups = in_order(groups(inputs).into_iter().map(Ok::<_, ()>), threads, prepare_all);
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

enum Prepared {
    Small(Box<Load>),
    Large(Input, Arc<Job>),
    Failed(InputReport),
}

enum Pending {
    Queued(Ticket),
    Failed(InputReport),
}

/// Handing one small file to a thread costs about as much as converting it, so threads take several.
fn groups(inputs: impl Iterator<Item = Task>) -> Vec<Vec<Task>> {
    const GROUP_BYTES: u64 = 64 << 10;
    let mut groups: Vec<Vec<Task>> = Vec::new();
    let mut bytes = 0;
    for (input, job) in inputs {
        bytes += input.length().unwrap_or_default().max(1024);
        match groups.last_mut() {
            Some(group) if bytes <= GROUP_BYTES => group.push((input, job)),
            _ => {
                bytes = input.length().unwrap_or_default();
                groups.push(vec![(input, job)]);
            }
        }
    }
    groups
}

fn prepare(input: Input, job: Arc<Job>) -> Prepared {
    if input.length().is_none_or(|length| length > SMALL_FILE_BYTES) {
        return Prepared::Large(input, job);
    }
    match convert_whole(&input, &job) {
        Ok(Some(load)) => Prepared::Small(Box::new(load)),
        Ok(None) => Prepared::Large(input, job),
        Err(error) => Prepared::Failed(Account::new(&job).report(&input.name, None, Err(error))),
    }
}

/// `None` if the input is not so small after all.
fn convert_whole(input: &Input, job: &Arc<Job>) -> Result<Option<Load>, IngestError> {
    let Opened { feature_type, parts, file } = job.reader.open(input, &job.observer)?;
    let (mut converted, mut bytes) = (Vec::new(), 0);
    for part in parts {
        let part = part?.convert()?;
        bytes += part.decoded.origins.size();
        if bytes > SMALL_CONTENT_BYTES {
            return Ok(None);
        }
        converted.push(part);
    }
    let claim = with_digest(Claim::of(input, job), file)?;
    Ok(Some(Load { name: input.name.clone(), feature_type, parts: converted, claim, account: Account::new(job) }))
}

fn with_digest(mut claim: Option<Claim>, file: Option<HashedFile>) -> Result<Option<Claim>, IngestError> {
    if let (Some(claim), Some(file)) = (&mut claim, file) {
        claim.digest = Some(file.finish()?);
    }
    Ok(claim)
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
            transaction.include(with_digest(claim, file)?.as_ref(), account);
        }
        begun.map_or(Ok(()), Transaction::commit).map(|()| Status::Stored)
    });
    let others = || if outcome.is_ok() { Ok(Status::Stored) } else { Err(IngestError::CompanionFailed) };
    let mut outcomes: Vec<_> = inputs.iter().skip(1).map(|_| others()).collect();
    outcomes.insert(current, outcome);
    let each = inputs.iter().zip(accounts).zip(outcomes);
    each.map(|((input, account), outcome)| account.report(&input.name, type_name.as_deref(), outcome)).collect()
}
