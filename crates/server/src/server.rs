//! Starting, running and stopping.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::Runtime;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::folder::Watcher;
use crate::{Config, Service, Source, listen, routes};

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("cannot listen on {address}: {cause}; choose another address with --listen")]
    Listen { address: SocketAddr, cause: io::Error },
    #[error("cannot start: {0}")]
    Start(#[from] io::Error),
    #[error(transparent)]
    Store(#[from] geoingest_store::StoreError),
    #[error("stopped by a second signal, before all that was taken was stored")]
    Interrupted,
}

/// A service that has its port, and does not answer yet.
pub struct Server {
    service: Arc<Service>,
    listener: TcpListener,
    watchers: Vec<Watcher>,
    /// Held until all is stored.
    open_stores: Vec<Box<dyn Send + Sync>>,
    signals: [Signal; 2],
    runtime: Runtime,
}

impl Server {
    pub fn bind(mut config: Config) -> Result<Self, ServeError> {
        // The usual soft limit of 1,024 files is less than the connections need. If it stays, they wait their turn.
        let most_files = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: most_files, maximum: most_files });
        // The other half of the cores is for the writers.
        let workers = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
        let _within = runtime.enter();
        let signals = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];
        let address = config.listen;
        let listener = listener(address).map_err(|cause| ServeError::Listen { address, cause })?;
        config.listen = listener.local_addr()?;
        let watchers = Watcher::open_all(&config)?;
        let open_stores = config.stores.iter().map(|named| named.store.keep_open()).collect::<Result<_, _>>()?;
        Ok(Self { service: Arc::new(Service::new(config)), listener, watchers, open_stores, signals, runtime })
    }

    pub fn url(&self) -> String {
        let config = &self.service.config;
        format!("{}://{}", if config.tls.is_some() { "https" } else { "http" }, config.listen)
    }

    /// Returns after SIGTERM or SIGINT, once all the work that was taken is stored and answered.
    pub fn run(self) -> Result<(), ServeError> {
        let Self { service, listener, watchers, open_stores, signals: [mut terminate, mut interrupt], runtime } = self;
        let mut next_signal = async || {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        };
        let outcome = runtime.block_on(async {
            service.tasks.spawn(listen::accept(listener, routes::router(&service), Arc::clone(&service)));
            Self::start_sources(&service);
            for watcher in watchers {
                service.start(move |service| watcher.run(service));
            }
            service.start(Service::keep_tidy);
            next_signal().await;
            tracing::info!("stopping");
            service.stopping.cancel();
            service.cache.drain();
            service.tasks.close();
            tokio::select! {
                () = service.tasks.wait() => Ok(()),
                () = next_signal() => Err(ServeError::Interrupted),
            }
        });
        runtime.shutdown_background();
        if outcome.is_err() {
            // Closing a store would wait for its writer.
            std::mem::forget(open_stores);
        }
        outcome
    }

    /// A source runs as one of the service's `tasks`.
    fn start_sources(service: &Arc<Service>) {
        for flow in &service.config.flows {
            match &flow.source {
                Source::Http | Source::Folder(_) => {}
                #[cfg(feature = "kafka")]
                Source::Topic(topic) => {
                    let (topic, flow) = (topic.clone(), Arc::clone(flow));
                    service.start(move |service| topic.follow(&flow, service));
                }
            }
        }
    }
}

fn listener(address: SocketAddr) -> io::Result<TcpListener> {
    const BACKLOG: u32 = 4096;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
