//! What every route and source shares.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use geoingest_ingest::WriterCache;
use geoingest_store::DataStore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::ogc::Reads;
use crate::post::Posts;
use crate::{ApiError, Config, Monitor};

pub struct NamedStore {
    pub name: String,
    pub store: Arc<dyn DataStore>,
}

pub struct Service {
    pub config: Config,
    pub cache: Arc<WriterCache>,
    /// How many threads convert one large input.
    pub threads: usize,
    /// Cancelled by SIGTERM. A source then takes no more work, finishes what it has, and returns.
    pub stopping: CancellationToken,
    /// The service exits only when these have ended.
    pub tasks: TaskTracker,
    pub monitor: Monitor,
    pub(crate) reads: Reads,
    pub(crate) posts: Posts,
}

impl Service {
    pub(crate) fn new(config: Config) -> Self {
        let threads = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Self {
            cache: Arc::new(WriterCache::new(config.flush)),
            threads,
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
            monitor: Monitor::default(),
            reads: Reads::default(),
            posts: Posts::new(&config, threads),
            config,
        }
    }

    /// Gives a task a thread of its own.
    pub(crate) fn start(self: &Arc<Self>, task: impl FnOnce(&Self) + Send + 'static) {
        let service = Arc::clone(self);
        self.tasks.spawn_blocking(move || task(&service));
    }

    /// For a thread that may block. Returns whether the service is still running afterwards.
    pub(crate) fn pause(&self, time: Duration) -> bool {
        let stopped = async { tokio::time::timeout(time, self.stopping.cancelled()).await };
        tokio::runtime::Handle::current().block_on(stopped).is_err()
    }

    /// Frees what has expired, until the service is stopping.
    pub(crate) fn keep_tidy(&self) {
        while self.pause(Duration::from_secs(1)) {
            self.monitor.metrics.tidy();
            self.reads.cursors.end_expired();
        }
        self.reads.cursors.end_all();
    }

    /// Runs work that blocks on a thread of its own. It goes on to its end even if the client leaves.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Arc<Self>) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let service = Arc::clone(self);
        self.tasks.spawn_blocking(move || work(&service)).await.map_err(ApiError::internal)?
    }
}
