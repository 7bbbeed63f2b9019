//! The ingest service.
//!
//! A [`Config`] is what the user asked for, checked, with its stores opened and its converters compiled. A [`Server`]
//! turns it into the [`Service`] that every route and source shares, and runs until it is told to stop.
//!
//! `listen` accepts connections and hands requests to the `routes`. A handler learns who is asking from `caller`, and
//! fails with an [`ApiError`]. A [`Flow`] says how the data of one source is converted and stored.
//!
//! `post` takes data. `ogc` serves the stored features, and the `page` shows them. A `folder` is a source of files. Every
//! source reports its loads to the `monitor`, and its errors in the service's own `wording`.
//!
//! The stores and the pipeline block, so handlers reach them only through [`Service::blocking`] or the writer cache.

mod caller;
mod config;
mod error;
mod flow;
mod folder;
mod listen;
mod monitor;
mod ogc;
mod page;
mod post;
mod routes;
mod server;
mod service;
#[cfg(feature = "kafka")]
mod topic;
mod wording;

pub use caller::{Caller, CanRead, CanWrite};
pub use config::{Config, ConfigError, Limits, OpenStore, Options, Source, StoreSettings, Watch};
pub use error::ApiError;
pub use flow::{Flow, FlowError};
pub use monitor::{Loaded, Monitor};
pub use server::{ServeError, Server};
pub use service::{NamedStore, Service};

/// Takes what a store or a source has to say while it waits for a server.
pub fn log_warning(line: &str) {
    tracing::warn!("{line}");
}
