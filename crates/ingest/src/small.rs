//! Converting small files whole, so that they can share a commit.

use std::io::Read;
use std::sync::Arc;

use crate::account::Account;
use crate::cache::{Features, Load};
use crate::post::LIGHT_BYTES;
use crate::reader::{Converted, Opened, Parts};
use crate::receipts::Claim;
use crate::{IngestError, Input, InputReport, Job, Observer};

/// A file up to this size is small.
const SMALL_FILE_BYTES: u64 = 1 << 20;
/// Unless it turns out to be compressed, and to hold more than this.
const SMALL_CONTENT_BYTES: usize = 4 << 20;

pub(crate) type Task = (Input, Arc<Job>);

pub(crate) enum Prepared {
    Small(Box<Load>),
    Large(Input, Arc<Job>),
    Failed(InputReport),
}

/// Handing one small file to a thread costs about as much as converting it, so threads take several.
pub(crate) fn groups(inputs: impl Iterator<Item = Task>) -> Vec<Vec<Task>> {
    const GROUP_BYTES: u64 = 128 << 10;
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

pub(crate) fn prepare(group: Vec<Task>) -> Vec<Prepared> {
    let mut together = convert_together(&group).into_iter();
    let each = |(input, job): Task| match together.next().flatten() {
        Some(load) => Prepared::Small(load),
        None if input.length().is_none_or(|length| length > SMALL_FILE_BYTES) => Prepared::Large(input, job),
        None => match convert_alone(&input, &job) {
            Ok(Some(load)) => Prepared::Small(Box::new(load)),
            Ok(None) => Prepared::Large(input, job),
            Err(error) => Prepared::Failed(Account::new(&job).report(&input.name, None, Err(error))),
        },
    };
    group.into_iter().map(each).collect()
}

/// The loads of those files that are tiny, plain and without fault, each in its place.
fn convert_together(group: &[Task]) -> Vec<Option<Box<Load>>> {
    let [(_, job), _, ..] = group else { return Vec::new() };
    let Job { reader, write, observer, .. } = &**job;
    let reads_text = reader.converter().is_some_and(geoingest_convert::Converter::reads_text) && !reader.from_rejects;
    if !reads_text || !write.only_appends() || group.iter().any(|(_, other)| !Arc::ptr_eq(job, other)) {
        return Vec::new();
    }
    let unheard: Arc<dyn Observer> = Arc::new(());
    let held: Vec<_> = group.iter().map(|(input, _)| hold(input, job, &unheard)).collect();
    let mut together = reader.read_together(&held.iter().flatten().map(|(input, _)| Some(input)).collect::<Vec<_>>());
    let load = |held: Option<(Input, _)>| {
        let ((input, claim), shared) = (held?, together.next()??);
        observer.bytes_read(input.length()?);
        let (name, feature_type) = (input.name.clone(), Arc::clone(shared.batch.feature_type()));
        let features = Features::Shared(shared, Box::new(input));
        Some(Box::new(Load { name, feature_type, features, claim, account: Account::new(job) }))
    };
    held.into_iter().map(load).collect()
}

/// A tiny file's text, in memory. What goes wrong here is reported when the file is read alone.
fn hold(input: &Input, job: &Job, observer: &Arc<dyn Observer>) -> Option<(Input, Option<Claim>)> {
    let length = usize::try_from(input.length()?).ok().filter(|length| *length <= LIGHT_BYTES)?;
    let ((mut source, file), mut bytes) = (input.open(observer).ok()?, vec![0; length]);
    source.read_exact(&mut bytes).ok()?;
    let digest = file?.finish().ok().filter(|digest| digest.bytes == length as u64)?;
    let mut held = Input::held(input.name.clone(), bytes.into());
    held.variables = job.reader.variables_for(input);
    held.is_light_text().then(|| (held, Claim::of(input, job).map(|claim| claim.with_digest(digest))))
}

/// `None` if the input is not so small after all.
fn convert_alone(input: &Input, job: &Arc<Job>) -> Result<Option<Load>, IngestError> {
    let Opened { feature_type, parts, file } = job.reader.open(input, &job.observer)?;
    let Some(parts) = convert_within(parts, SMALL_CONTENT_BYTES)? else { return Ok(None) };
    let claim = Claim::once_read(Claim::of(input, job), file)?;
    let (name, features) = (input.name.clone(), Features::Own(parts));
    Ok(Some(Load { name, feature_type, features, claim, account: Account::new(job) }))
}

/// `None` if they would take more memory than this.
pub(crate) fn convert_within(parts: Parts, most_bytes: usize) -> Result<Option<Vec<Converted>>, IngestError> {
    let (mut converted, mut bytes) = (Vec::new(), 0);
    for part in parts {
        let part = part?.convert()?;
        bytes += part.size();
        if bytes > most_bytes {
            return Ok(None);
        }
        converted.push(part);
    }
    Ok(Some(converted))
}
