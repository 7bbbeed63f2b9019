//! Running reads on threads that may block, only a few at once, and sending what they write as it comes.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use futures::{StreamExt, stream};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::{ApiError, Service};

const MOST_READS: usize = 8;
/// These may take long, so they have turns of their own.
const MOST_DOWNLOADS: usize = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_AHEAD: usize = 4;

pub(super) struct Turns {
    pub reads: Arc<Semaphore>,
    pub downloads: Arc<Semaphore>,
}

impl Default for Turns {
    fn default() -> Self {
        Self { reads: Semaphore::new(MOST_READS).into(), downloads: Semaphore::new(MOST_DOWNLOADS).into() }
    }
}

/// The turn lasts as long as the work, even if the client leaves. A read changes nothing, so no exit waits for it.
async fn start<T: Send + 'static>(
    turns: Arc<Semaphore>,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>, ApiError> {
    let turn = timeout(LONGEST_WAIT, turns.acquire_owned()).await;
    let turn = turn.map_err(|_| ApiError::unavailable("too many reads are running: try again"))?;
    Ok(tokio::task::spawn_blocking(move || {
        let _turn = turn;
        work()
    }))
}

async fn outcome<T>(work: JoinHandle<Result<T, ApiError>>) -> Result<T, ApiError> {
    work.await.map_err(ApiError::internal)?
}

pub(super) async fn read<T: Send + 'static>(
    service: Arc<Service>,
    work: impl FnOnce(&Service) -> Result<T, ApiError> + Send + 'static,
) -> Result<T, ApiError> {
    outcome(start(Arc::clone(&service.reads.turns.reads), move || work(&service)).await?).await
}

/// A failure before the first chunk is the reply. A later one breaks the connection, so no part can pass for the whole.
pub(super) async fn streamed(
    service: Arc<Service>,
    turns: Arc<Semaphore>,
    work: impl FnOnce(&Service, Pipe) -> Result<(), ApiError> + Send + 'static,
) -> Result<Body, ApiError> {
    let (chunks, mut written) = mpsc::channel(CHUNKS_AHEAD);
    let pipe = Pipe { chunk: Vec::new(), chunks, service: Arc::clone(&service), runtime: Handle::current() };
    let work = start(turns, move || work(&service, pipe)).await?;
    let Some(first) = written.recv().await else { return outcome(work).await.map(|()| Body::empty()) };
    let chunks = stream::iter([first]).chain(stream::poll_fn(move |context| written.poll_recv(context)));
    let failure = stream::once(outcome(work)).filter_map(async |outcome| {
        let error = outcome.err()?.message;
        tracing::warn!(error, "a reply was cut short");
        Some(Err(io::Error::other(error)))
    });
    Ok(Body::from_stream(chunks.map(Ok).chain(failure)))
}

/// The body of a reply. What is not flushed is not sent.
pub(super) struct Pipe {
    chunk: Vec<u8>,
    chunks: mpsc::Sender<Bytes>,
    service: Arc<Service>,
    runtime: Handle,
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.chunk.len() == CHUNK_BYTES {
            self.flush()?;
        }
        self.chunk.write(&bytes[..bytes.len().min(CHUNK_BYTES - self.chunk.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.chunk.is_empty() {
            return Ok(());
        }
        let (chunk, service) = (std::mem::take(&mut self.chunk).into(), &self.service);
        let sending = async { timeout(service.config.limits.client_timeout, self.chunks.send(chunk)).await };
        let why = match self.runtime.block_on(service.stopping.run_until_cancelled(sending)) {
            Some(Ok(Ok(()))) => return Ok(()),
            Some(_) => "the client stopped reading",
            None => "the service is stopping",
        };
        Err(io::Error::new(io::ErrorKind::BrokenPipe, why))
    }
}

/// For a failure to write a reply.
pub(super) fn unsent(cause: io::Error) -> ApiError {
    if cause.kind() == io::ErrorKind::BrokenPipe { ApiError::unavailable(cause) } else { ApiError::internal(cause) }
}
