//! `serve`.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::Args;
use geoingest_server::{Config, Options, Server, StoreSettings};

use crate::arguments::{Layout, StoreChoice};
use crate::{Exit, console};

#[derive(Args)]
pub struct Serve {
    /// A HOCON file of stores, tokens, flows and limits
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The store, if there is no --config that names one [default: geoingest.gpkg]
    #[arg(short = 'c', long, alias = "catalog", env = "GEOINGEST_STORE", hide_env_values = true)]
    store: Option<PathBuf>,
    /// The address and port. Any but a loopback address needs tokens [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// A file of named converters and types. May be repeated
    #[arg(long, value_name = "FILE")]
    definitions: Vec<PathBuf>,
}

pub fn serve(arguments: Serve) -> Result<Exit> {
    let options = Options {
        config: arguments.config,
        store_is_chosen: arguments.store.is_some(),
        store: arguments.store.unwrap_or_else(|| "geoingest.gpkg".into()),
        listen: arguments.listen,
        definitions: arguments.definitions,
    };
    let open_store = |settings: &StoreSettings| {
        let layout =
            Layout { partition_scheme: settings.partition_scheme.clone(), target_file_size: settings.target_file_size };
        StoreChoice { store: settings.location.clone() }.open(&layout).map_err(|error| format!("{error:#}"))
    };
    // As plain text, so that the line at fault is not quoted: it may hold a secret.
    let config = Config::load(&options, &open_store).map_err(|error| anyhow!("{error}"))?;
    let server = Server::bind(config)?;
    console::say(format_args!("Listening on {}", server.url()));
    server.run()?;
    Ok(Exit::Success)
}
