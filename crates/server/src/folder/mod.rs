//! Watched folders.
//!
//! A [`Watcher`] lists its folder, and `arrival` says which names are data and which belong together. Those that have
//! `settled` are moved into a hidden `batch` folder, so that a new file may take an old name at any time. There they are
//! loaded into the flow's `destination`. Then `moves` are written down and made, which put everything in its last place.
//! What is `filed` as done is looked at for a while longer, in case its writer had only paused.
//!
//! All state is in the batch folder, so a restart and a retry are the same thing: `Batch::finish` is called again.

mod arrival;
mod batch;
mod destination;
mod filed;
#[cfg(target_os = "linux")]
mod lease;
mod moves;
mod report;
mod settings;
mod settled;

use std::cell::RefCell;
use std::fs::{self, File, TryLockError};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use metrics::Counter;

use self::arrival::Arrival;
use self::batch::Batch;
use self::filed::Filed;
pub use self::settings::Folder;
use self::settled::Settled;
use crate::{Config, Flow, Service, Source};

/// Holds the lock, the batch and the list of what is filed.
const OWN_FOLDER: &str = ".geoingest";
const DONE: &str = "done";
const FAILED: &str = "failed";
const LONGEST_POLL: Duration = Duration::from_millis(500);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// A batch delays the exit, and none of its files is seen in `done` before the last is loaded.
const BATCH_FILES: usize = 500;
const BATCH_BYTES: u64 = 32 << 20;

/// Why no progress can be made now. It is no fault of a file.
type Outage = Box<dyn std::error::Error + Send + Sync>;

/// Names the path in an error.
fn at(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |cause| io::Error::new(cause.kind(), format!("{}: {cause}", path.display()))
}

pub(crate) struct Watcher {
    flow: Arc<Flow>,
    settings: Folder,
    /// The folder's real path.
    inbox: PathBuf,
    filed: RefCell<Filed>,
    _lock: File,
}

impl Watcher {
    pub fn open_all(config: &Config) -> io::Result<Vec<Self>> {
        let open = |flow: &Arc<Flow>| {
            let Source::Folder(settings) = &flow.source else { return None };
            Some(Self::open(flow, settings, config))
        };
        config.flows.iter().filter_map(open).collect()
    }

    /// Makes the folder if there is none, and keeps other watchers out of it.
    fn open(flow: &Arc<Flow>, settings: &Folder, config: &Config) -> io::Result<Self> {
        let own = settings.path.join(OWN_FOLDER);
        fs::create_dir_all(&own).map_err(at(&own))?;
        let inbox = settings.path.canonicalize()?;
        let refusal = |why| Err(at(&settings.path)(io::Error::other(why)));
        let is_inbox = |folder: &Path| folder.canonicalize().is_ok_and(|folder| folder == inbox);
        let is_inside = |location: &str| {
            let is_file = Path::new(location).extension().is_some() && !Path::new(location).is_dir();
            is_file && Path::new(".").join(location).parent().is_some_and(is_inbox)
        };
        if config.stores.iter().any(|named| is_inside(named.store.location())) {
            return refusal("a store is in this folder, and would be taken for data: watch another folder");
        }
        if settings.output.as_ref().is_some_and(|output| is_inbox(&output.path)) {
            return refusal("the flow would take its own output for data: write to another folder");
        }
        let lock = File::create(own.join("lock")).map_err(at(&own))?;
        match lock.try_lock() {
            Ok(()) => {
                let filed = Filed::open(&inbox)?.into();
                Ok(Self { flow: Arc::clone(flow), settings: settings.clone(), inbox, filed, _lock: lock })
            }
            Err(TryLockError::WouldBlock) => refusal("another flow or service is watching this folder"),
            Err(TryLockError::Error(cause)) => Err(at(&own)(cause)),
        }
    }

    /// Blocks until the service is stopping.
    pub fn run(&self, service: &Service) {
        tracing::info!(flow = self.flow.name, folder = %self.settings.path.display(), "watching");
        let (waiting, retries) = service.monitor.metrics.of_folder(&self.flow.name);
        let mut settled = Settled::new(self.settings.settle);
        while service.pause((self.settings.settle / 2).min(LONGEST_POLL)) {
            self.persist(service, &retries, || {
                let arrivals = arrival::list(&self.inbox)?;
                waiting.set(u32::try_from(arrivals.len()).unwrap_or(u32::MAX));
                Batch::left_by(self)?.into_iter().try_for_each(|batch| batch.finish(service))?;
                self.filed.borrow_mut().recall_grown(&self.flow, service)?;
                let mut ready = settled.among(arrivals, &self.inbox).into_iter().peekable();
                while ready.peek().is_some() && !service.stopping.is_cancelled() {
                    let (most, mut bytes) = (if self.may_share_commits()? { BATCH_FILES } else { 1 }, 0);
                    let next = std::iter::from_fn(|| {
                        let has_room = bytes < BATCH_BYTES;
                        ready.next_if(|_| has_room).inspect(|arrival| bytes += arrival.bytes())
                    });
                    let arrivals: Vec<Arrival> = next.take(most).collect();
                    Batch::take(self, &arrivals, |arrival, cause| settled.set_aside(arrival, cause))?
                        .finish(service)?;
                }
                Ok(())
            });
        }
    }

    /// Tries until the work succeeds or the service is stopping.
    fn persist(&self, service: &Service, retries: &Counter, mut work: impl FnMut() -> Result<(), Outage>) {
        let mut wait = FIRST_RETRY;
        // After a panic the folder must not go unwatched while the service looks well.
        while let Err(outage) = catch_unwind(AssertUnwindSafe(&mut work)).unwrap_or_else(|_| Err("a panic".into())) {
            retries.increment(1);
            tracing::warn!(
                flow = self.flow.name,
                error = outage.to_string(),
                seconds = wait.as_secs_f64(),
                "will try again"
            );
            if !service.pause(wait) {
                return;
            }
            wait = (2 * wait).min(LONGEST_RETRY);
        }
    }
}
