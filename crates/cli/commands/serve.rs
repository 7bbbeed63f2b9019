//! `serve`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::{Args, ValueEnum};
use geoingest_server::{Config, Options, Server, StoreSettings, Watch};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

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
    /// Load each file that appears in this folder, and then move it to done/ or failed/ there
    #[arg(long, value_name = "DIR")]
    watch: Option<PathBuf>,
    /// The converter of the watched files: a file, a name or inline HOCON [default: inferred]
    #[arg(short = 'C', long, requires = "watch")]
    converter: Option<String>,
    /// The type of that converter: a file, a name or a spec string
    #[arg(short, long, requires = "converter")]
    spec: Option<String>,
    /// The name of the watched files' type
    #[arg(short, long, value_name = "NAME", requires = "watch")]
    feature_name: Option<String>,
    /// How the log on standard error is written [default: text on a terminal, and otherwise json]
    #[arg(long, value_name = "FORMAT")]
    log_format: Option<LogFormat>,
    /// The least that is logged: error, warn, info, or debug for every request
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

fn start_log(format: Option<LogFormat>, level: LevelFilter) {
    let is_terminal = io::stderr().is_terminal();
    let log = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false).with_ansi(is_terminal);
    // A log that cannot be written must not stop the work.
    let log = log.log_internal_errors(false);
    let is_text = format.map_or(is_terminal, |format| format == LogFormat::Text);
    let log = if is_text { log.boxed() } else { log.json().flatten_event(true).boxed() };
    let targets = Targets::new().with_default(level.min(LevelFilter::WARN)).with_target("geoingest", level);
    tracing_subscriber::registry().with(log).with(targets).init();
}

pub fn serve(arguments: Serve) -> Result<Exit> {
    start_log(arguments.log_format, arguments.log_level);
    let (converter, spec, type_name) = (arguments.converter, arguments.spec, arguments.feature_name);
    let options = Options {
        watch: arguments.watch.map(|folder| Watch { folder, converter, spec, type_name }),
        config: arguments.config,
        store_is_chosen: arguments.store.is_some(),
        store: arguments.store.unwrap_or_else(|| "geoingest.gpkg".into()),
        listen: arguments.listen,
        definitions: arguments.definitions,
    };
    let open_store = |settings: &StoreSettings| {
        let layout =
            Layout { partition_scheme: settings.partition_scheme.clone(), target_file_size: settings.target_file_size };
        let kafka_options = settings.kafka_options.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let choice = StoreChoice { store: settings.location.clone(), kafka_options };
        choice.open_with_log(&layout, geoingest_server::log_warning).map_err(|error| format!("{error:#}"))
    };
    // As plain text, so that the line at fault is not quoted: it may hold a secret.
    let config = Config::load(&options, &open_store).map_err(|error| anyhow!("{error}"))?;
    let server = Server::bind(config)?;
    console::say(format_args!("Listening on {}", server.url()));
    server.run()?;
    Ok(Exit::Success)
}
