//! Messages to the user, on standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use geoingest_convert::{LoadError, Origin};
use geoingest_ingest::IngestError;
use geoingest_store::{QueryError, StoreError};

/// A closed standard error is no reason to fail a load.
pub fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}

/// Fails unless the user agrees. `deed` completes "This will ...".
pub fn confirm(deed: &str) -> anyhow::Result<()> {
    anyhow::ensure!(io::stdin().is_terminal(), "this would {deed}, and there is no terminal to ask at: add --force");
    write!(io::stderr(), "This will {deed}. Go on? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    anyhow::ensure!(matches!(&*answer.trim().to_lowercase(), "y" | "yes"), "nothing was changed");
    Ok(())
}

pub fn error(error: &anyhow::Error) {
    let of_store = error.downcast_ref().or_else(|| match error.downcast_ref()? {
        IngestError::Store(of_store) => Some(of_store),
        _ => None,
    });
    match (error.downcast_ref(), of_store) {
        (Some(in_converter), _) => fault(in_converter),
        (_, Some(StoreError::Query(whole @ QueryError::Filter { text, error }))) => {
            let snippet = Snippet::source(text).annotation(AnnotationKind::Primary.span(error.span.clone()));
            say(Renderer::plain().render(&[Level::ERROR.primary_title(whole.to_string()).element(snippet)]));
        }
        _ => say(format_args!("error: {error:#}")),
    }
}

/// A misplaced URL is not echoed, since it may hold a password.
pub fn exit_with_usage(error: &clap::Error) -> ! {
    let arguments = std::env::args_os().filter_map(|argument| argument.into_string().ok());
    let urls = arguments.filter_map(|argument| Some(argument.split_once("://")?.1.to_owned()));
    let message = error.to_string();
    let scrubbed = urls.fold(message.clone(), |message, rest| message.replace(&format!("://{rest}"), "://..."));
    if scrubbed == message {
        error.exit();
    }
    say(scrubbed.trim_end());
    std::process::exit(error.exit_code())
}

pub fn fault(fault: &LoadError) {
    say(located(Level::ERROR, fault));
}

/// Why a record was rejected, with the field that did it.
pub fn rejection(message: String, origin: Option<Origin>) -> String {
    located(Level::ERROR.with_name("rejected"), &LoadError { origin, message })
}

pub fn warning(fault: &LoadError) {
    say(located(Level::WARNING, fault));
}

/// The message, and the converter's source with the fault underlined.
fn located(level: Level<'_>, fault: &LoadError) -> String {
    let mut group = annotate_snippets::Group::with_title(level.primary_title(&fault.message));
    if let Some(origin) = &fault.origin {
        // An object may span the whole file, and its first line is enough to find it.
        let first_line = origin.source.text[origin.span.clone()].lines().next().unwrap_or_default();
        let span = origin.span.start..origin.span.start + first_line.len();
        let snippet = Snippet::source(&origin.source.text).path(&origin.source.name);
        group = group.element(snippet.annotation(AnnotationKind::Primary.span(span)));
    }
    Renderer::plain().render(&[group])
}

pub fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(IngestError::is_broken_pipe)
        || error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// `1234567` as `1,234,567`.
pub fn number(count: u64) -> impl Display {
    indicatif::HumanCount(count)
}

/// `1 feature`, `2 features`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}
