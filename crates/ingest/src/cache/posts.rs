//! Storing queued posts in one commit, without letting one that fails take the others with it.
//!
//! The first attempt is in bulk: light posts are converted together, and all rows are written on trust. If the store has
//! anything to say about a row, the next attempt writes each post apart. If that fails, each half is tried alone.

use std::collections::HashMap;
use std::sync::Arc;

use geoingest_core::FeatureType;
use geoingest_store::{DataStore, StoreError};

use super::gathered::Gathered;
use crate::account::Account;
use crate::post::Whole;
use crate::shared::Shared;
use crate::transaction::{Admission, Transaction, until_not_overtaken};
use crate::{Answer, Content, IngestError, Post, Status, WriteMode};

type Outcome = Result<Status, IngestError>;
type Reply = Box<dyn FnOnce(Answer) + Send>;

pub(crate) struct Posted {
    pub post: Post,
    /// A light post is not converted yet.
    pub converted: Option<Whole>,
    pub reply: Reply,
}

struct Entry {
    post: Post,
    reply: Reply,
    feature_type: Arc<FeatureType>,
    features: Features,
    account: Account,
}

enum Features {
    Own(Vec<crate::reader::Converted>),
    Shared(Shared),
}

pub(super) fn flush(store: &dyn DataStore, posts: Vec<Posted>) {
    store_each(store, convert(posts), true);
}

fn answer(entries: Vec<Entry>, outcomes: impl IntoIterator<Item = Outcome>) {
    for (Entry { post, reply, account, .. }, outcome) in entries.into_iter().zip(outcomes) {
        reply(post.answer(&account, outcome));
    }
}

fn store_each(store: &dyn DataStore, mut entries: Vec<Entry>, trusts: bool) {
    match until_not_overtaken(|| store_together(store, &mut entries, trusts)) {
        Ok(outcomes) => answer(entries, outcomes),
        // The commit may have happened unseen, so trying again could store a post twice.
        Err(IngestError::Store(StoreError::Unavailable { store, reason })) => {
            let outage = || Err(StoreError::Unavailable { store: store.clone(), reason: reason.clone() }.into());
            answer(entries, std::iter::repeat_with(outage));
        }
        Err(_) if trusts => store_each(store, entries.into_iter().filter_map(Entry::unshared).collect(), false),
        Err(error) if entries.len() == 1 => answer(entries, [Err(error)]),
        Err(_) => {
            let second = entries.split_off(entries.len() / 2);
            store_each(store, entries, false);
            store_each(store, second, false);
        }
    }
}

/// Those that share a batch come out side by side. That is no change of order, since none has been answered.
fn convert(posts: Vec<Posted>) -> Vec<Entry> {
    let (mut entries, mut by_job) = (Vec::with_capacity(posts.len()), HashMap::<_, Vec<_>>::new());
    for Posted { post, converted, reply } in posts {
        match converted {
            Some(whole) => entries.push(Entry::of(post, reply, whole)),
            // The counts of a modify or a patch come from the store, for a batch as a whole.
            None if !matches!(post.job.write.mode, None | Some(WriteMode::Append)) => {
                entries.extend(Entry::alone(post, reply));
            }
            None => by_job.entry(Arc::as_ptr(&post.job)).or_default().push((post, reply)),
        }
    }
    for alike in by_job.into_values() {
        let bodies = alike.iter().map(|(post, _)| match &post.content {
            Content::Body(body) => Some(&**body),
            Content::Events(_) => None,
        });
        let (together, mut others) = (alike[0].0.job.reader.read_together(&bodies.collect::<Vec<_>>()), Vec::new());
        for ((post, reply), shared) in alike.into_iter().zip(together) {
            let Some(shared) = shared else {
                others.extend(Entry::alone(post, reply));
                continue;
            };
            let (mut account, feature_type) = (Account::new(&post.job), Arc::clone(shared.batch.feature_type()));
            account.counts = shared.counts;
            entries.push(Entry { post, reply, feature_type, features: Features::Shared(shared), account });
        }
        entries.append(&mut others);
    }
    entries
}

impl Entry {
    fn of(post: Post, reply: Reply, Whole { feature_type, parts, account }: Whole) -> Self {
        Self { post, reply, feature_type, features: Features::Own(parts), account }
    }

    /// `None` if it cannot be stored, and has been told so.
    fn alone(post: Post, reply: Reply) -> Option<Self> {
        match post.convert(usize::MAX) {
            Ok(whole) => Some(Self::of(post, reply, whole?)),
            Err(refusal) => {
                reply(*refusal);
                None
            }
        }
    }

    fn unshared(self) -> Option<Self> {
        match self.features {
            Features::Own(_) => Some(self),
            Features::Shared(..) => Self::alone(self.post, self.reply),
        }
    }
}

fn store_together(store: &dyn DataStore, entries: &mut [Entry], trusts: bool) -> Result<Vec<Outcome>, IngestError> {
    let (mut begun, mut is_needed) = (None, false);
    let (mut outcomes, mut gathered) = (Vec::with_capacity(entries.len()), Gathered::default());
    let mut last_job = std::ptr::null();
    for Entry { post, feature_type, features, account, .. } in entries {
        let transaction = match begun.take().map_or_else(|| Transaction::begin(store, feature_type, &post.job), Ok) {
            Ok(transaction) => begun.insert(transaction),
            Err(error @ IngestError::NothingToPatch(_)) => {
                outcomes.push(Err(error));
                continue;
            }
            Err(error) => return Err(error),
        };
        // Another job may change the type, and so may another file that carries its own.
        let is_alike = std::mem::replace(&mut last_job, Arc::as_ptr(&post.job)) == Arc::as_ptr(&post.job);
        if !is_alike || post.job.reader.converter().is_none() || gathered.is_full() {
            gathered.empty_into(&mut *transaction.writer)?;
        }
        let intake = match post.admit(feature_type, transaction) {
            Ok(Admission::Admitted(intake)) => intake,
            Ok(Admission::Skipped(receipt)) => {
                outcomes.push(Ok(Status::Skipped(receipt)));
                continue;
            }
            Err(error) if error.spoils_transaction() => return Err(error),
            Err(error) => {
                outcomes.push(Err(error));
                // If the type is new, it must not be made in the image of a post that was turned away.
                begun = begun.filter(|_| is_needed);
                continue;
            }
        };
        account.left_out.clone_from(&intake.left_out);
        match features {
            Features::Shared(shared) => gathered.add_shared(shared, intake)?,
            Features::Own(parts) if trusts && intake.only_appends() => {
                account.start_again();
                intake.pour_into(parts, &mut gathered, account)?;
            }
            Features::Own(parts) => {
                account.start_again();
                intake.pour(parts, &mut *transaction.writer, account)?;
            }
        }
        post.include(account, transaction);
        is_needed = true;
        outcomes.push(Ok(Status::Stored));
    }
    if let Some(mut transaction) = begun {
        gathered.empty_into(&mut *transaction.writer)?;
        transaction.commit()?;
    }
    Ok(outcomes)
}
