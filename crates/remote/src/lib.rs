//! S3 and web addresses, for threads that block.
//!
//! A [`Bucket`] is a place in S3, with the settings of the environment. Its [`Objects`] are read, listed and deleted
//! like those of any object store, and `upload` sends files to it. Every request passes through `transport`, which
//! retries, and words each `fault` so that it holds no secret. A [`WebAddress`] is a file to download.

mod bucket;
mod fault;
mod objects;
mod transport;
mod upload;
mod web;

use std::error::Error;
use std::io;
use std::sync::OnceLock;
use std::time::Duration;

pub use bucket::Bucket;
pub use fault::{is_outage, s3_fault_in};
pub use objects::{Object, Objects};
use tokio::runtime::{Builder, Handle, Runtime};
pub use upload::Existing;
pub use web::WebAddress;

/// How long a server may say nothing. It also bounds the sending of one part of an upload.
const PATIENCE: Duration = Duration::from_mins(2);

/// The threads that drive every connection of the process. Delta's checkpoints hang if there is only one.
pub fn runtime() -> io::Result<&'static Handle> {
    static RUNTIME: OnceLock<io::Result<Runtime>> = OnceLock::new();
    match RUNTIME.get_or_init(|| Builder::new_multi_thread().worker_threads(2).enable_all().build()) {
        Ok(runtime) => Ok(runtime.handle()),
        Err(cause) => Err(io::Error::new(cause.kind(), cause.to_string())),
    }
}

/// The last of an error's causes, which says what happened where the others say what was being tried.
fn root_cause(mut error: &dyn Error) -> String {
    while let Some(cause) = error.source() {
        error = cause;
    }
    error.to_string()
}
