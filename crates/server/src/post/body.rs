//! Receiving a body: decompressed, within the limits, and in a file if it is large.
//!
//! Nothing is converted before the last byte has come, so a slow client holds no transaction open.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Bytes, HttpBody};
use axum::http::{HeaderMap, StatusCode, header};
use flate2::write::MultiGzDecoder;
use geoingest_ingest::Input;
use http_body_util::BodyExt;
use serde::de::IgnoredAny;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use super::room::Room;
use crate::{ApiError, Service};

/// A longer body goes to a file.
const HELD_BYTES: u64 = 1 << 20;
/// The file is written in whole blocks of this size, which the system caches at half the cost of odd pieces.
const BLOCK_BYTES: usize = 256 << 10;
/// What a request counts as in the queue, besides its body.
const REQUEST_BYTES: u64 = 4 << 10;
/// A client may take this long over each byte, on top of the timeout.
const TIME_PER_BYTE: Duration = Duration::from_millis(1);
/// So little gzip cannot take long to decompress.
const TRIVIAL_GZIP_BYTES: u64 = 1 << 10;
/// How many reads of the connection may wait to be written.
const PIECES_AHEAD: usize = 8;

pub(super) struct Body {
    place: Place,
    pub length: u64,
    /// Only of a request with a key.
    pub hash: Option<blake3::Hash>,
    pub memory: Arc<Room>,
    _disk: Room,
}

enum Place {
    Memory(Bytes),
    File(File),
}

impl Body {
    pub fn is_spooled(&self) -> bool {
        matches!(self.place, Place::File(_))
    }

    /// Only one reader or input of a body may be in use at a time.
    pub fn reader(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match &self.place {
            Place::Memory(bytes) => Box::new(&bytes[..]),
            Place::File(file) => Box::new({ file }.rewind().map(|()| file)?),
        })
    }

    pub fn input(&self, name: String) -> io::Result<Input> {
        Ok(match &self.place {
            Place::Memory(bytes) => Input::held(name, bytes.clone()),
            Place::File(file) => Input::spooled(name, file.try_clone()?),
        })
    }

    pub fn is_avro_container(&self) -> bool {
        let mut start = [0; geoingest_avro::MAGIC.len()];
        self.reader().and_then(|mut reader| reader.read_exact(&mut start)).is_ok() && start == geoingest_avro::MAGIC[..]
    }

    /// What is wrong with it, if it starts as JSON does and is not.
    pub fn json_fault(&self) -> Option<String> {
        let mut reader = BufReader::new(self.reader().ok()?);
        reader.fill_buf().ok()?.trim_ascii_start().first().filter(|first| b"{[".contains(first))?;
        let fault = serde_json::Deserializer::from_reader(reader).into_iter::<IgnoredAny>().find_map(Result::err)?;
        Some(format!("the body is not JSON: {fault}"))
    }

    /// For a route that has to parse the body in memory.
    pub fn whole(&self, most: u64) -> Result<Vec<u8>, ApiError> {
        if self.length > most {
            let message = format!("the limit on the size of a body is {most} bytes on this route");
            return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        self.memory.grow_to(REQUEST_BYTES + 3 * self.length)?;
        let mut bytes = Vec::new();
        self.reader().and_then(|mut reader| reader.read_to_end(&mut bytes)).map_err(ApiError::internal)?;
        Ok(bytes)
    }
}

impl Drop for Body {
    /// Freeing a large file takes a while, for which neither the reply nor other connections should wait.
    fn drop(&mut self) {
        if let Place::File(file) = std::mem::replace(&mut self.place, Place::Memory(Bytes::new()))
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn_blocking(move || drop(file));
        }
    }
}

pub(super) fn too_large(service: &Service) -> ApiError {
    let most = service.config.limits.body_size;
    let message = format!("the limit on the size of a body is {most} bytes, decompressed too: send it in parts");
    ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
}

pub(super) async fn receive(
    service: &Arc<Service>,
    headers: &HeaderMap,
    body: axum::body::Body,
) -> Result<Body, ApiError> {
    let declared = body.size_hint().lower();
    let mut arrivals = Arrivals { body, service, started: Instant::now(), count: 0 };
    let outcome = arrivals.gather(headers, declared).await;
    // A client that is told to try again keeps its connection only if the rest of what it sent is read.
    let is_full = outcome.as_ref().is_err_and(|error| error.status == StatusCode::SERVICE_UNAVAILABLE);
    if is_full && declared <= HELD_BYTES && !headers.contains_key(header::EXPECT) {
        while arrivals.count <= HELD_BYTES && arrivals.next().await?.is_some() {}
    }
    outcome
}

struct Arrivals<'a> {
    body: axum::body::Body,
    service: &'a Arc<Service>,
    started: Instant,
    count: u64,
}

impl Arrivals<'_> {
    async fn next(&mut self) -> Result<Option<Bytes>, ApiError> {
        if self.body.is_end_stream() {
            return Ok(None);
        }
        let limits = &self.service.config.limits;
        let earned = TIME_PER_BYTE.saturating_mul(self.count.try_into().unwrap_or(u32::MAX));
        let deadline = Instant::now().min(self.started + earned) + limits.client_timeout;
        let too_slow = |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly");
        let Some(frame) = timeout_at(deadline, self.body.frame()).await.map_err(too_slow)? else { return Ok(None) };
        let frame = frame.map_err(|error| ApiError::bad_request(format!("the body did not arrive whole: {error}")))?;
        let bytes = frame.into_data().unwrap_or_default();
        self.count += bytes.len() as u64;
        if self.count > limits.body_size { Err(too_large(self.service)) } else { Ok(Some(bytes)) }
    }

    async fn gather(&mut self, headers: &HeaderMap, declared: u64) -> Result<Body, ApiError> {
        let service = self.service;
        if declared > service.config.limits.body_size {
            return Err(too_large(service));
        }
        let (is_gzip, spool) = (is_gzip(headers)?, Spool::new(service, headers.contains_key(super::asked::KEY_HEADER)));
        spool.make_room(declared)?;
        let memory = Arc::clone(&spool.memory);
        let sink = if is_gzip { Sink::Gzip(MultiGzDecoder::new(spool).into()) } else { Sink::Plain(spool) };
        let mut start = Vec::with_capacity(declared.min(HELD_BYTES).try_into().unwrap_or_default());
        while self.count <= HELD_BYTES
            && let Some(bytes) = self.next().await?
        {
            memory.grow_to(REQUEST_BYTES + self.count.min(HELD_BYTES))?;
            start.extend_from_slice(&bytes);
        }
        if self.count <= if is_gzip { TRIVIAL_GZIP_BYTES } else { HELD_BYTES } {
            return sink.finish(start);
        }
        self.pour(start, sink).await
    }

    /// Receives the rest while another thread decompresses and writes what has come.
    async fn pour(&mut self, start: Vec<u8>, mut sink: Sink) -> Result<Body, ApiError> {
        let (service, (sender, mut pieces)) = (self.service, mpsc::channel::<Bytes>(PIECES_AHEAD));
        let written = service.blocking(move |_| {
            sink.add(&{ start })?;
            std::iter::from_fn(|| pieces.blocking_recv()).try_for_each(|piece| sink.add(&piece))?;
            sink.finish(Vec::new())
        });
        let received = async move {
            while let Some(bytes) = self.next().await?
                && sender.send(bytes).await.is_ok()
            {}
            Ok::<_, ApiError>(())
        };
        let (body, received) = tokio::join!(written, received);
        received.and(body)
    }
}

fn is_gzip(headers: &HeaderMap) -> Result<bool, ApiError> {
    let Some(coding) = headers.get(header::CONTENT_ENCODING) else { return Ok(false) };
    match &coding.as_bytes().to_ascii_lowercase()[..] {
        b"" | b"identity" => Ok(false),
        b"gzip" | b"x-gzip" => Ok(true),
        _ => Err(ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "the only Content-Encoding that is known is gzip")),
    }
}

enum Sink {
    Plain(Spool),
    Gzip(Box<MultiGzDecoder<Spool>>),
}

impl Sink {
    fn add(&mut self, bytes: &[u8]) -> Result<(), ApiError> {
        match self {
            Self::Plain(spool) => spool.add(bytes),
            Self::Gzip(decoder) => decoder.write_all(bytes).map_err(of_decoder),
        }
    }

    fn finish(mut self, rest: Vec<u8>) -> Result<Body, ApiError> {
        match &mut self {
            Self::Plain(spool) if spool.length == 0 => spool.hold(rest),
            _ => self.add(&rest)?,
        }
        let mut spool = match self {
            Self::Plain(spool) => spool,
            Self::Gzip(decoder) => decoder.finish().map_err(of_decoder)?,
        };
        if spool.file.is_some() {
            spool.spill(spool.held.len())?;
        }
        let Spool { held, file, length, hasher, memory, disk, .. } = spool;
        let place = file.map_or_else(|| Place::Memory(held.into()), Place::File);
        Ok(Body { place, length, hash: hasher.map(|hasher| hasher.finalize()), memory, _disk: disk })
    }
}

fn of_decoder(error: io::Error) -> ApiError {
    error.downcast().unwrap_or_else(|error| ApiError::bad_request(format!("the body is not whole gzip data: {error}")))
}

struct Spool {
    service: Arc<Service>,
    held: Vec<u8>,
    file: Option<File>,
    length: u64,
    hasher: Option<Box<blake3::Hasher>>,
    memory: Arc<Room>,
    disk: Room,
}

impl Spool {
    fn new(service: &Arc<Service>, has_key: bool) -> Self {
        let (memory, disk, hasher) =
            (Arc::new(service.posts.memory.room()), service.posts.disk.room(), has_key.then(Box::default));
        Self { service: Arc::clone(service), held: Vec::new(), file: None, length: 0, hasher, memory, disk }
    }

    fn make_room(&self, length: u64) -> Result<(), ApiError> {
        self.memory.grow_to(REQUEST_BYTES + length.min(HELD_BYTES))?;
        if length > HELD_BYTES { self.disk.grow_to(length) } else { Ok(()) }
    }

    /// For a whole body that there is room for.
    fn hold(&mut self, bytes: Vec<u8>) {
        self.hasher.iter_mut().for_each(|hasher| _ = hasher.update(&bytes));
        (self.length, self.held) = (bytes.len() as u64, bytes);
    }

    fn add(&mut self, bytes: &[u8]) -> Result<(), ApiError> {
        self.length += bytes.len() as u64;
        if self.length > self.service.config.limits.body_size {
            return Err(too_large(&self.service));
        }
        self.make_room(self.length)?;
        self.hasher.iter_mut().for_each(|hasher| _ = hasher.update(bytes));
        self.held.extend_from_slice(bytes);
        if self.length <= HELD_BYTES { Ok(()) } else { self.spill(self.held.len() / BLOCK_BYTES * BLOCK_BYTES) }
    }

    /// Moves the first `count` of the held bytes to the file.
    fn spill(&mut self, count: usize) -> Result<(), ApiError> {
        self.write_out(count).map_err(|error| {
            let folder = self.service.config.state_folder.display();
            tracing::error!(%error, "cannot spool a body to {folder}");
            ApiError::unavailable(format!("the body cannot be spooled: {error}"))
        })
    }

    /// The file has no name, so not even a crash leaves it behind.
    fn write_out(&mut self, count: usize) -> io::Result<()> {
        let folder = &self.service.config.state_folder;
        let create = || std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
        let file = self.file.take().map_or_else(create, Ok)?;
        self.file.insert(file).write_all(&self.held[..count])?;
        self.held.drain(..count);
        self.held.shrink_to(2 * BLOCK_BYTES);
        Ok(())
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.add(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
