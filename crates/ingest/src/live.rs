//! Loading an endless stream, which commits as it goes.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread;

use geoingest_core::parallel::in_order;
use geoingest_store::{DataStore, lock};

use crate::account::Account;
use crate::cache::{Features, Load, Ticket};
use crate::reader::{Opened, Part};
use crate::{Counts, IngestError, Input, InputReport, Job, Status, WriterCache};

/// Each stretch of the stream is queued as soon as it arrives, and stored by the cache's next flush.
/// A failure stops the reading; what was committed before it stays, and the report counts it.
pub fn put_live(input: &Input, job: &Arc<Job>, store: &Arc<dyn DataStore>, cache: &Arc<WriterCache>) -> InputReport {
    let mut counts = Counts::default();
    let mut type_name = None;
    let outcome = job.reader.open(input, &job.observer).and_then(|opened| {
        type_name = Some(opened.feature_type.name().to_owned());
        let feeder = Feeder {
            name: input.name.clone(),
            job: Arc::clone(job),
            store: Arc::clone(store),
            cache: Arc::clone(cache),
            is_stopped: Arc::default(),
        };
        follow(feeder, opened, &mut counts)
    });
    let status = outcome.and_then(|()| job.judge(counts)).map_or_else(Status::Failed, |()| Status::Stored);
    InputReport { input: input.name.clone(), type_name, status, counts }
}

/// Reads on a thread of its own, so that a failed commit is reported at once even if the stream is silent.
struct Feeder {
    name: String,
    job: Arc<Job>,
    store: Arc<dyn DataStore>,
    cache: Arc<WriterCache>,
    /// Held while a stretch is queued, so that none is queued unseen once this is set.
    is_stopped: Arc<Mutex<bool>>,
}

enum Event {
    Queued(Ticket),
    Ended(Result<(), IngestError>),
}

fn follow(feeder: Feeder, opened: Opened, counts: &mut Counts) -> Result<(), IngestError> {
    let (cache, is_stopped, budget) = (Arc::clone(&feeder.cache), Arc::clone(&feeder.is_stopped), feeder.job.budget);
    let (sender, events) = channel();
    thread::spawn(move || {
        let outcome = feeder.feed(opened, &sender);
        feeder.cache.flush();
        let _ = sender.send(Event::Ended(outcome));
    });

    let mut count = |ticket: Ticket| {
        let report = ticket.wait();
        *counts += report.counts;
        match report.status {
            Status::Failed(error) => Err(error),
            _ => budget.map_or(Ok(()), |budget| budget.check(*counts, false)),
        }
    };
    let failure = loop {
        match events.recv().map_err(|_| IngestError::WriterStopped)? {
            Event::Queued(ticket) => {
                if let Err(error) = count(ticket) {
                    break error;
                }
            }
            Event::Ended(outcome) => return outcome,
        }
    };
    *lock(&is_stopped) = true;
    cache.flush();
    for event in events.try_iter() {
        if let Event::Queued(ticket) = event {
            let _ = count(ticket);
        }
    }
    Err(failure)
}

impl Feeder {
    fn feed(&self, Opened { feature_type, parts, .. }: Opened, events: &Sender<Event>) -> Result<(), IngestError> {
        for converted in in_order(parts, self.job.threads, Part::convert) {
            let converted = converted?;
            let is_stopped = lock(&self.is_stopped);
            if *is_stopped {
                break;
            }
            let load = Load {
                name: self.name.clone(),
                feature_type: Arc::clone(&feature_type),
                features: Features::Own(vec![converted]),
                claim: None,
                account: Account::of_stretch(&self.job),
            };
            let _ = events.send(Event::Queued(self.cache.submit(&self.store, load)));
        }
        Ok(())
    }
}
