//! From a URL to connections.

mod connection;
mod files;
mod open;
mod pool;
mod settings;
mod tls;
mod url;

pub(crate) use connection::{Connection, Download, Reply};
pub(crate) use open::Site;
pub(crate) use pool::{Lease, Pool};
pub(crate) use settings::Settings;
