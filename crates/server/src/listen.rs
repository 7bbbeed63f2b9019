//! Connections: how many there may be, their TLS, and how long they may keep the service waiting.

use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use axum::http::Request;
use axum::response::IntoResponse;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf, copy, sink};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Sleep, sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tower::ServiceExt;

use crate::caller::check_is_local;
use crate::{ApiError, Service};

/// So many connections beyond the limit are told that the service is full. Any more wait to be accepted.
const TURNED_AWAY: usize = 64;
/// The most that a connection buffers, which is also the limit on a request's headers.
const BUFFER_BYTES: usize = 64 << 10;
const LINGER: Duration = Duration::from_secs(2);

pub(crate) async fn accept(listener: TcpListener, router: Router, service: Arc<Service>) {
    let places = Arc::new(Semaphore::new(service.config.limits.connections + TURNED_AWAY));
    let next = async || (Arc::clone(&places).acquire_owned().await, listener.accept().await);
    while let Some((place, accepted)) = service.stopping.run_until_cancelled(next()).await {
        match accepted {
            Ok((stream, _)) => {
                let is_welcome = places.available_permits() >= TURNED_AWAY;
                let connection = Connection { router: router.clone(), service: Arc::clone(&service), is_welcome };
                service.tasks.spawn(async move {
                    connection.open(stream).await;
                    drop(place);
                });
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

struct Connection {
    router: Router,
    service: Arc<Service>,
    is_welcome: bool,
}

impl Connection {
    async fn open(self, stream: TcpStream) {
        let patience = self.service.config.limits.client_timeout;
        // Without this, a reply is only slower.
        let _ = stream.set_nodelay(true);
        let stream = Impatient { stream, patience, deadline: None };
        let Some(tls) = self.service.config.tls.clone() else { return self.serve(stream).await };
        let handshake = timeout(patience, TlsAcceptor::from(tls).accept(stream));
        if let Some(Ok(Ok(stream))) = self.service.stopping.run_until_cancelled(handshake).await {
            Box::pin(self.serve(stream)).await;
        }
    }

    async fn serve(&self, mut stream: impl AsyncRead + AsyncWrite + Unpin) {
        self.answer_requests(&mut stream).await;
        // Closing with a body unread resets the connection, and the client would never see why it was refused.
        let _ = self.service.stopping.run_until_cancelled(timeout(LINGER, copy(&mut stream, &mut sink()))).await;
    }

    async fn answer_requests(&self, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let answer = |request: Request<Incoming>| async move {
            match self.admit(&request) {
                Ok(()) => self.router.clone().oneshot(request).await,
                Err(refusal) => Ok(refusal.into_response()),
            }
        };
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(self.service.config.limits.client_timeout)
                .max_buf_size(BUFFER_BYTES)
                .keep_alive(self.is_welcome)
                // A device may send its request and close, and the request still counts.
                .half_close(true)
                .serve_connection(TokioIo::new(stream), service_fn(answer))
        );
        // A token of its own spares the connections a lock that they would all share. An error is the client's affair.
        if self.service.stopping.child_token().run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }

    fn admit(&self, request: &Request<Incoming>) -> Result<(), ApiError> {
        if !self.is_welcome {
            return Err(ApiError::unavailable("the service has as many connections as limits.connections allows"));
        }
        if self.service.config.tokens.is_empty() { check_is_local(request.headers()) } else { Ok(()) }
    }
}

/// A stream whose writes fail if the client stops reading.
struct Impatient {
    stream: TcpStream,
    patience: Duration,
    deadline: Option<Pin<Box<Sleep>>>,
}

impl AsyncRead for Impatient {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, into)
    }
}

impl AsyncWrite for Impatient {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let Self { stream, patience, deadline } = &mut *self;
        if let written @ Poll::Ready(_) = Pin::new(stream).poll_write_vectored(context, slices) {
            *deadline = None;
            return written;
        }
        ready!(deadline.get_or_insert_with(|| Box::pin(sleep(*patience))).as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
