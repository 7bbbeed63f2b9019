//! What every route and source shares.

use std::num::NonZeroUsize;
use std::sync::Arc;

use geoingest_ingest::WriterCache;
use geoingest_store::DataStore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::{ApiError, Config};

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
}

impl Service {
    pub(crate) fn new(config: Config) -> Self {
        Self {
            cache: Arc::new(WriterCache::new(config.flush)),
            threads: std::thread::available_parallelism().map_or(1, NonZeroUsize::get),
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
            config,
        }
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
