//! The `geoingest` program. It parses `arguments`, calls the libraries from `commands`, and alone prints and exits.
//!
//! Data goes to standard output. Progress, warnings and the `summary` go to standard error.

mod arguments;
mod avro_options;
mod column_options;
mod commands;
mod console;
mod dated_path;
mod inputs;
#[cfg_attr(not(feature = "kafka"), path = "no_kafka.rs")]
mod kafka;
mod progress;
mod report;
mod signals;
mod stores;
mod summary;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::{Arguments, Command};

/// Batches are made on one thread and freed on another, which the system allocator pays for with page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A command line that does not parse exits with 2.
#[derive(Clone, Copy)]
enum Exit {
    Success = 0,
    Failure = 1,
    Rejects = 3,
}

fn main() -> ExitCode {
    let outcome = match Arguments::try_parse().unwrap_or_else(|error| console::exit_with_usage(&error)).command {
        Command::Put(arguments) => commands::load::put(&arguments),
        Command::Replay(arguments) => commands::load::replay(&arguments),
        Command::Convert(arguments) => commands::load::convert(&arguments),
        Command::Export(arguments) => commands::export::export(&arguments),
        Command::Infer(arguments) => commands::infer::infer(&arguments),
        Command::StatsCount(arguments) => commands::query::count(&arguments),
        Command::StatsBounds(arguments) => commands::query::bounds(&arguments),
        Command::GetTypeNames(arguments) => commands::inspect::type_names(&arguments),
        Command::DescribeSchema(arguments) => commands::inspect::describe_schema(&arguments),
        Command::GetSftConfig(arguments) => commands::schema::print(&arguments),
        Command::CreateSchema(arguments) => commands::schema::create(&arguments),
        Command::UpdateSchema(arguments) => commands::schema::update(&arguments),
        Command::RemoveSchema(arguments) => commands::schema::remove(&arguments),
        Command::DeleteFeatures(arguments) => commands::features::delete(&arguments),
        Command::UpdateFeatures(arguments) => commands::features::update(&arguments),
        Command::History(arguments) => commands::inspect::history(&arguments),
        Command::Compact(arguments) => commands::compact::compact(&arguments),
        #[cfg(feature = "kafka")]
        Command::Consume(arguments) => commands::consume::consume(&arguments),
        #[cfg(feature = "server")]
        Command::Serve(arguments) => commands::serve::serve(arguments),
        Command::Check(arguments) => commands::check::check(&arguments),
        Command::Eval(arguments) => commands::check::eval(&arguments),
        Command::Completions(arguments) => commands::manual::completions(&arguments),
        Command::ManPages(arguments) => commands::manual::man_pages(&arguments),
    };
    let exit = outcome.unwrap_or_else(|error| {
        if console::is_broken_pipe(&error) {
            return Exit::Success;
        }
        console::error(&error);
        Exit::Failure
    });
    ExitCode::from(exit as u8)
}
