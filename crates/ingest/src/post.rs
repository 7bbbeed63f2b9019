//! Storing what a client has posted: whole or not at all, and answered only after the commit.
//!
//! The smallest posts are queued as they came, and their writer converts many at once. Larger ones are converted first,
//! and the largest stream through a transaction of their own.

use std::sync::Arc;

use geoingest_core::{BatchBuilder, Decoded, FeatureType, Origins, ReadError, Record, Reject, RowError, date};
use geoingest_store::{DataStore, Receipt, StoreError};

use crate::account::Account;
use crate::cache::Posted;
use crate::reader::{Converted, Opened, Part, Parts, Provenance};
use crate::small::convert_within;
use crate::transaction::{Admission, Transaction, until_not_overtaken};
use crate::{Counts, IngestError, Input, InputReport, Job, Status, WriterCache};

/// A body up to this size holds up neither the thread that took it nor the writer that converts it.
pub(crate) const LIGHT_BYTES: usize = 8 << 10;
/// A post that is converted before it is queued may take this much memory.
const QUEUED_BYTES: usize = 4 << 20;

pub struct Post {
    pub content: Content,
    pub type_name: String,
    pub job: Arc<Job>,
    pub key: Option<Key>,
    /// If the job's converter was inferred, the stored type that it was inferred for.
    pub inferred_for: Option<Arc<FeatureType>>,
}

#[derive(Clone)]
pub enum Content {
    Body(Arc<Input>),
    /// Each is read by itself, and is rejected if it holds no record. Rejects have its number as their line.
    Events(Arc<[Input]>),
}

/// Makes a post happen once, however often it is sent.
#[derive(Clone)]
pub struct Key {
    /// Posts of one type with the same name are the same post.
    pub name: String,
    pub content_hash: String,
    /// Writes the reply, which is committed with the features.
    pub reply: fn(&Answer) -> String,
}

pub struct Answer {
    /// It is skipped if its key was committed before, and the receipt then has the first reply.
    pub report: InputReport,
    /// The first few, with long records cut short.
    pub rejects: Vec<Reject>,
    /// The columns that the stored type has no attribute for.
    pub left_out: Vec<String>,
}

impl Input {
    /// Whether it is so small, and so plainly text, that reading it takes no time to speak of.
    pub fn is_light_text(&self) -> bool {
        self.plain_bytes().is_some_and(|bytes| bytes.len() <= LIGHT_BYTES && !bytes.contains(&0))
    }
}

impl Key {
    /// The receipt of the post that had this key before. It blocks.
    pub fn receipt(&self, store: &dyn DataStore, type_name: &str) -> Result<Option<Receipt>, StoreError> {
        let Some(stored) = store.feature_type(type_name)? else { return Ok(None) };
        Ok(store.writer(&stored, &|| {})?.receipts(&self.file_name())?.pop())
    }

    pub(crate) fn file_name(&self) -> String {
        [Receipt::KEY_PREFIX, &self.name].concat()
    }
}

impl Post {
    /// Whether [`Self::send`] returns at once.
    pub fn is_light(&self, store: &dyn DataStore) -> bool {
        let (Content::Body(body), reader) = (&self.content, &self.job.reader) else { return false };
        let is_message = |bytes: &bytes::Bytes| {
            (1..=LIGHT_BYTES).contains(&bytes.len()) && !bytes.starts_with(&geoingest_avro::MAGIC[..])
        };
        // Any other store flushes by the number of features, which only converting tells.
        store.commits_cheaply()
            && reader.converter().is_some_and(|converter| {
                if converter.reads_text() {
                    body.is_light_text()
                } else {
                    !body.may_be_packed && body.plain_bytes().is_some_and(is_message)
                }
            })
    }

    /// `reply` is called once, on any thread. The queue is not bounded, so the caller has to limit what it sends.
    pub fn send(self, store: &Arc<dyn DataStore>, cache: &WriterCache, reply: impl FnOnce(Answer) + Send + 'static) {
        if self.is_light(&**store) {
            return cache.post(store, Posted { post: self, converted: None, reply: Box::new(reply) });
        }
        let is_spooled = matches!(&self.content, Content::Body(body) if body.is_spooled());
        match if is_spooled { Ok(None) } else { self.convert(QUEUED_BYTES) } {
            Ok(Some(whole)) => cache.post(store, Posted { post: self, converted: Some(whole), reply: Box::new(reply) }),
            Ok(None) => reply(self.stream(&**store)),
            Err(refusal) => reply(*refusal),
        }
    }

    fn open(&self) -> Result<(Arc<FeatureType>, Parts), IngestError> {
        let (job, reader) = (Arc::clone(&self.job), &self.job.reader);
        match (&self.content, reader.converter()) {
            (Content::Body(body), _) => reader.open(body, &job.observer).map(|own| (own.feature_type, own.parts)),
            (Content::Events(_), None) => Err(ReadError::Malformed("events need a converter".into()).into()),
            (Content::Events(events), Some(converter)) => {
                let (events, feature_type) = (Arc::clone(events), Arc::clone(converter.feature_type()));
                let own_type = Arc::clone(&feature_type);
                let parts = (0..events.len()).flat_map(move |place| event(&events[place], place, &own_type, &job));
                Ok((feature_type, Box::new(parts.map(Ok))))
            }
        }
    }

    /// `None` if it would take more memory than this. A post that is bound to fail is answered now, so that its rejects
    /// are not logged and it spoils no shared commit.
    pub(crate) fn convert(&self, most_bytes: usize) -> Result<Option<Whole>, Box<Answer>> {
        let mut account = Account::of_post(&self.job);
        let convert = || {
            let (feature_type, parts) = self.open()?;
            Ok(convert_within(parts, most_bytes)?.map(|converted| (feature_type, converted)))
        };
        match convert().and_then(|whole| whole.map(|own| account.foresee(&own.1).map(|()| own)).transpose()) {
            Ok(whole) => Ok(whole.map(|(feature_type, parts)| Whole { feature_type, parts, account })),
            Err(error) => Err(Box::new(self.answer(&account, Err(error)))),
        }
    }

    fn stream(&self, store: &dyn DataStore) -> Answer {
        let mut account = Account::of_post(&self.job);
        let outcome = until_not_overtaken(|| {
            account.start_again();
            let (feature_type, parts) = self.open()?;
            let mut transaction = Transaction::begin(store, &feature_type, &self.job)?;
            match self.admit(&feature_type, &mut transaction)? {
                Admission::Skipped(receipt) => return Ok(Status::Skipped(receipt)),
                Admission::Admitted(intake) => {
                    account.left_out.clone_from(&intake.left_out);
                    intake.pump(parts, &mut *transaction.writer, &mut account)?;
                }
            }
            self.include(&account, &mut transaction);
            transaction.commit().map(|()| Status::Stored)
        });
        self.answer(&account, outcome)
    }

    /// A post that this turns away has changed nothing.
    pub(crate) fn admit(&self, incoming: &Arc<FeatureType>, into: &mut Transaction) -> Result<Admission, IngestError> {
        if let Some(receipt) = self.key.as_ref().map(|key| into.receipt_named(&key.file_name())).transpose()?.flatten()
        {
            return Ok(Admission::Skipped(Box::new(receipt)));
        }
        if self.job.reader.inferred_text.is_some() && self.is_outdated(incoming, into.writer.feature_type()) {
            return Err(IngestError::TypeChanged);
        }
        into.admit(incoming, None, &self.job)
    }

    /// Whether a column would have been read otherwise, had inference seen the type as it is now.
    fn is_outdated(&self, incoming: &FeatureType, stored: &FeatureType) -> bool {
        let kind_in = |own: &FeatureType, name: &str| Some(own.attributes()[own.index_of(name)?].kind);
        incoming.attributes().iter().any(|attribute| {
            let assumed = || kind_in(self.inferred_for.as_deref()?, &attribute.name);
            kind_in(stored, &attribute.name).is_some_and(|kind| kind != attribute.kind && Some(kind) != assumed())
        })
    }

    /// Notes that it has been appended whole.
    pub(crate) fn include(&self, account: &Account, into: &mut Transaction) {
        into.include(None, account);
        let Some(key) = &self.key else { return };
        let Counts { written, rejected, .. } = account.counts;
        into.add_receipt(Receipt {
            file_name: key.file_name(),
            content_hash: key.content_hash.clone(),
            loaded_at: date::now(),
            written,
            rejected,
            reply: Some((key.reply)(&self.answer(account, Ok(Status::Stored)))),
            ..Receipt::default()
        });
    }

    pub(crate) fn answer(&self, account: &Account, outcome: Result<Status, IngestError>) -> Answer {
        let name = match &self.content {
            Content::Body(body) => &body.name,
            Content::Events(_) => "events",
        };
        let report = account.report(name, Some(&self.type_name), outcome);
        if !matches!(report.status, Status::Stored) {
            self.job.mark_void_loads();
        }
        Answer { report, rejects: account.first_rejects(), left_out: account.left_out.clone() }
    }
}

/// A post that has been converted.
pub(crate) struct Whole {
    pub feature_type: Arc<FeatureType>,
    pub parts: Vec<Converted>,
    pub account: Account,
}

fn event(event: &Input, place: usize, feature_type: &Arc<FeatureType>, job: &Job) -> Vec<Part> {
    let line = place as u64 + 1;
    let read = |Opened { parts, .. }| parts.map(|part| part?.convert()).collect::<Result<Vec<_>, IngestError>>();
    let has_records = |own: &Converted| !own.decoded.batch.is_empty() || !own.decoded.rejects.is_empty();
    let reason = match job.reader.open(event, &job.observer).and_then(read) {
        Ok(parts) if parts.iter().any(has_records) => {
            let numbered = |Converted { provenance, mut decoded, .. }| {
                decoded.origins.places.iter_mut().for_each(|place| place.line = line);
                decoded.rejects.iter_mut().for_each(|reject| reject.line = line);
                Part { provenance, chunk: Box::new(move || Ok(decoded)) }
            };
            return parts.into_iter().map(numbered).collect();
        }
        Ok(_) => "the event holds no record".into(),
        Err(error) => error.to_string(),
    };
    let record = Record::Text(String::from_utf8_lossy(event.held_bytes().map_or(&[], |bytes| bytes)).into());
    let decoded = Decoded {
        batch: BatchBuilder::new(Arc::clone(feature_type), 0).finish(),
        origins: Origins::default(),
        rejects: vec![Reject { line, error: RowError::new(reason), record, header: None }],
        truncated_times: 0,
        random_ids: 0,
    };
    let provenance = Arc::new(Provenance { input: event.name.clone(), variables: job.reader.variables_for(event) });
    vec![Part { provenance, chunk: Box::new(move || Ok(decoded)) }]
}
