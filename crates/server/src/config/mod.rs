//! The settings of a service, from the command line and a HOCON file. Every fault is found here, before anything starts.

mod flows;
mod schemas;
pub(crate) mod section;
mod security;
mod source;
mod stores;

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use geoingest_avro::Schemas;
use geoingest_convert::Catalog;
/// It displays as `file:line:column: message`. The line itself is never shown, since it may hold a secret.
pub use geoingest_hocon::Error as ConfigError;
use geoingest_hocon::{Document, Node};
use geoingest_ingest::FlushPolicy;
use geoingest_store::DataStore;
use tokio_rustls::rustls::ServerConfig;

use self::section::{Section, count, duration, items, path, size};
pub use self::source::Source;
pub use self::stores::{OpenStore, StoreSettings};
use crate::caller::Tokens;
use crate::{Flow, NamedStore};

/// What the command line says. It adds to the file, and wins where both set the same thing.
#[derive(Default)]
pub struct Options {
    pub config: Option<PathBuf>,
    /// The store, if the file names none.
    pub store: PathBuf,
    /// Whether the user chose that store, which the file must then not contradict.
    pub store_is_chosen: bool,
    pub listen: Option<String>,
    pub definitions: Vec<PathBuf>,
    pub watch: Option<Watch>,
}

/// A folder whose files are appended to the first store.
pub struct Watch {
    pub folder: PathBuf,
    pub converter: Option<String>,
    pub spec: Option<String>,
    pub type_name: Option<String>,
}

pub struct Config {
    pub listen: SocketAddr,
    pub tls: Option<Arc<ServerConfig>>,
    pub(crate) tokens: Tokens,
    /// There is at least one. The first takes what no flow sends elsewhere.
    pub stores: Vec<NamedStore>,
    /// Whether a request may create a type that no flow names.
    pub new_types: bool,
    /// The named converters and types.
    pub catalog: Catalog,
    pub schemas: Arc<Schemas>,
    pub flows: Vec<Arc<Flow>>,
    /// Where the service keeps its own files. It is made when the first is needed.
    pub state_folder: PathBuf,
    pub flush: FlushPolicy,
    pub limits: Limits,
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// The largest body, as it is sent and once it is decompressed.
    pub body_size: u64,
    pub connections: usize,
    /// How long a client may keep the service waiting.
    pub client_timeout: Duration,
    /// What the requests that are not answered yet may hold between them, in memory and on the disk.
    pub queued_bytes: u64,
    pub spooled_bytes: u64,
    /// The size of the folder of refused bodies.
    pub refused_bytes: u64,
}

const KEYS: &[&str] = &[
    "listen",
    "tls",
    "tokens",
    "stores",
    "new-types",
    "definitions",
    "schemas",
    "flows",
    "state-folder",
    "flush",
    "limits",
];

impl Config {
    pub fn load(options: &Options, open_store: OpenStore<'_>) -> Result<Self, ConfigError> {
        let document = options.config.as_deref().map_or_else(|| Document::parse("", ""), Document::read)?;
        // An include that is missing may be the one with the tokens.
        if let Some(skipped) = document.warnings().first() {
            return Err(skipped.clone());
        }
        let root = document.resolve()?;
        let root = Section::new(&root, KEYS)?;

        let tokens = security::tokens(&root)?;
        let listen = match (&options.listen, root.node("listen")) {
            (Some(text), _) => address(text, &tokens).map_err(|message| unplaced(format!("--listen: {message}")))?,
            (None, Some(node)) => address(node.text()?, &tokens).map_err(|message| node.error(message))?,
            (None, None) => (Ipv4Addr::LOCALHOST, 8080).into(),
        };
        let (stores, first_path) = stores::open(&root, options, open_store)?;
        let mut definitions = Vec::new();
        for node in root.node("definitions").map(items).unwrap_or_default() {
            definitions.push(path(node)?);
            Catalog::new(&definitions).map_err(|error| placed(error, node))?;
        }
        definitions.extend_from_slice(&options.definitions);
        let catalog = Catalog::new(&definitions)?;
        let state_folder = root.optional("state-folder", path)?.unwrap_or_else(|| state_folder(first_path.as_deref()));
        let schemas = schemas::read(root.node("schemas"), &state_folder.join("schemas"))?;
        let mut flows = flows::read(&root, &stores, &catalog, &schemas)?;
        if let Some(watch) = &options.watch {
            flows.push(flows::watching(watch, &stores[0].store, &catalog)?);
        }
        Ok(Self {
            listen,
            tls: root.optional("tls", security::tls)?,
            tokens,
            flows,
            stores,
            new_types: root.optional("new-types", Node::boolean)?.unwrap_or(true),
            catalog,
            schemas,
            state_folder,
            flush: root.optional("flush", flush)?.unwrap_or_default(),
            limits: root.optional("limits", Limits::read)?.unwrap_or_default(),
        })
    }

    /// The store in which a type of this name is created.
    pub(crate) fn home_of(&self, type_name: &str) -> &Arc<dyn DataStore> {
        let flow = self.flows.iter().find(|flow| flow.type_name == type_name && !flow.writes_files());
        flow.map_or(&self.stores[0].store, |flow| &flow.store)
    }
}

fn unplaced(message: String) -> ConfigError {
    ConfigError { origin: None, message }
}

/// A fault in something that `node` names is put at the node, unless it has a place in a file.
fn placed(error: ConfigError, node: &Node) -> ConfigError {
    match &error.origin {
        Some(origin) if origin.source.path.is_some() => error,
        Some(origin) => node.error(format!("in line {} of what this gives: {}", origin.line(), error.message)),
        None => node.error(error.message),
    }
}

fn address(text: &str, tokens: &Tokens) -> Result<SocketAddr, String> {
    let address = text.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    let address = address.ok_or_else(|| format!("{text:?} is not an address with a port, such as 127.0.0.1:8080"))?;
    if tokens.is_empty() && !address.ip().is_loopback() {
        return Err(format!("anyone who can reach {address} could read and write: add tokens to a --config file"));
    }
    Ok(address)
}

/// Beside the first store, if that is on this machine.
fn state_folder(store: Option<&Path>) -> PathBuf {
    let mut folder = store.map_or(Path::new("geoingest"), |store| store.components().as_path()).as_os_str().to_owned();
    folder.push(".service");
    folder.into()
}

fn flush(node: &Node) -> Result<FlushPolicy, ConfigError> {
    let (section, usual) = (Section::new(node, &["size", "interval", "idle-timeout"])?, FlushPolicy::default());
    Ok(FlushPolicy {
        size: section.optional("size", count)?.unwrap_or(usual.size),
        interval: section.optional("interval", duration)?.unwrap_or(usual.interval),
        idle_timeout: section.optional("idle-timeout", duration)?.unwrap_or(usual.idle_timeout),
    })
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body_size: 1 << 30,
            connections: 1024,
            client_timeout: Duration::from_secs(30),
            queued_bytes: 32 << 20,
            spooled_bytes: 4 << 30,
            refused_bytes: 256 << 20,
        }
    }
}

impl Limits {
    fn read(node: &Node) -> Result<Self, ConfigError> {
        let keys = &["body-size", "connections", "client-timeout", "queued-bytes", "spooled-bytes", "refused-bytes"];
        let (section, usual) = (Section::new(node, keys)?, Self::default());
        Ok(Self {
            body_size: section.optional("body-size", size)?.unwrap_or(usual.body_size),
            connections: section.optional("connections", count)?.unwrap_or(usual.connections),
            client_timeout: section.optional("client-timeout", duration)?.unwrap_or(usual.client_timeout),
            queued_bytes: section.optional("queued-bytes", size)?.unwrap_or(usual.queued_bytes),
            spooled_bytes: section.optional("spooled-bytes", size)?.unwrap_or(usual.spooled_bytes),
            refused_bytes: section
                .optional("refused-bytes", |node| if node.text()? == "0" { Ok(0) } else { size(node) })?
                .unwrap_or(usual.refused_bytes),
        })
    }
}
