//! `consume`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use geoingest_consume::{
    Batching, Consumer, Content, FeatureOptions, Features, Files, Retry, Start, Subscription, Target,
};
use geoingest_core::date;
use geoingest_ingest::{
    Budget, Counts, Decoder, IngestError, Job, Reader, RejectLog, Status, WriteMode, WriteOptions, scheme_of,
};
use geoingest_store::{Authorisations, DataStore, Query, StoreError, sync_folder};
use geoingest_store_kafka::KafkaStore;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::export::destination;
use crate::arguments::{Layout, SchemaCompatibility, StoreChoice, Threads, TypeChoice, Writing, duration};
use crate::console::{counted, say};
use crate::progress::Progress;
use crate::report::ReportFile;
use crate::{Exit, dated_path, summary};

/// The formats in which one batch can follow another.
const STREAM_FORMATS: [&str; 4] = ["csv", "tsv", "geojsonl", "null"];
const OUTPUT_HELP: &str = "Write each batch to a new file named after this, in which {yyyyMMdd} or another pattern stands \
                           for the batch's time in UTC [default: standard output]";

#[derive(Args)]
#[command(mut_arg("output", |own| own.help(OUTPUT_HELP).value_parser(clap::value_parser!(PathBuf))))]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Consume {
    #[command(flatten)]
    source: TypeChoice,
    /// The consumer group. Its members share the partitions, and go on where it left off
    #[arg(short, long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    group: String,
    /// Where to start in a partition that the group has not read
    #[arg(long, value_enum, value_name = "WHERE", default_value = "earliest")]
    from: From,
    /// Stop once the group has read all that the topic holds now
    #[arg(long)]
    until_end: bool,
    /// The store to write to, exactly once
    #[arg(long, value_name = "STORE", conflicts_with_all = ["Writing", "auths"])]
    to: Option<PathBuf>,
    /// How a store takes the messages [default: mirror]
    #[arg(long, value_enum, requires = "to")]
    mode: Option<Mode>,
    /// What to do when the type differs from the one in that store
    #[arg(long, value_enum, value_name = "HOW", default_value = "exact", ignore_case = true)]
    schema_compatibility: SchemaCompatibility,
    #[command(flatten)]
    layout: Layout,
    /// The most messages in a batch [default: 100000]
    #[arg(long, value_name = "N")]
    max_batch_size: Option<NonZeroUsize>,
    /// A batch is written a second after its first message, but not before it has this many
    #[arg(long, value_name = "N", default_value = "1")]
    min_batch_size: NonZeroUsize,
    /// Write a batch that has waited this long, however small it is
    #[arg(long, value_name = "TIME", value_parser = duration)]
    max_latency: Option<Duration>,
    /// Give each change an id of its own, which is a hash of its id and values
    #[arg(long)]
    replace_ids: bool,
    /// Add the attribute "visibilities", with each feature's label
    #[arg(long)]
    include_visibilities: bool,
    /// Add the attribute "user-data", with each feature's as JSON
    #[arg(long)]
    include_user_data: bool,
    /// Only the features whose visibility labels these authorisations satisfy, and those with no label
    #[arg(long, value_name = "A,B")]
    auths: Option<Authorisations>,
    #[command(flatten)]
    writing: Writing,
    /// Where rejected messages are added, as JSON Lines [default: a new file in STORE.rejects/ or OUTPUT.rejects/]
    #[arg(long, value_name = "PATH")]
    rejects: Option<PathBuf>,
    /// Stop before the batch that brings more rejects than this count. A share, such as 0.5%, is judged at the end
    #[arg(long, value_name = "N|P%")]
    max_rejects: Option<Budget>,
    /// At the end, write the counts as JSON to this file, or with - to standard output
    #[arg(long, value_name = "FILE|-")]
    report: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
}

#[derive(Clone, Copy, ValueEnum)]
enum From {
    Earliest,
    Latest,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Mode {
    /// Keep the topic's current state: replace features by id, and carry out deletes and clears
    Mirror,
    /// Keep every change as a feature, and pass over deletes and clears
    Append,
}

pub fn consume(arguments: &Consume) -> Result<Exit> {
    let started = Instant::now();
    let mirrors = arguments.to.is_some() && arguments.mode != Some(Mode::Append);
    ensure!(
        !(mirrors && arguments.replace_ids),
        "a mirror finds features by their ids: --replace-ids needs --mode append"
    );
    let (source, batching) = (crate::kafka::open(&arguments.source.store, |line| say(line))?, arguments.batching()?);
    let target = arguments.target(&source)?;
    let report = arguments.report.as_deref().map(ReportFile::create).transpose()?;
    let type_name = arguments.type_name(&source)?;
    let options = FeatureOptions {
        mirrors,
        replace_ids: arguments.replace_ids,
        user_data_column: arguments.include_user_data,
        label_column: arguments.include_visibilities,
        needs_labels: arguments.auths.is_some(),
        columns_only: matches!(&target, Target::Files(files) if !files.output.format.carries_labels),
    };
    let subscription = Subscription {
        cluster: Arc::clone(source.cluster()),
        topic: source.topic_of(&type_name)?,
        group: arguments.group.clone(),
        start: if matches!(arguments.from, From::Latest) { Start::Latest } else { Start::Earliest },
        batching,
        until_end: arguments.until_end,
    };
    let content = Content::Features(Arc::new(Features::of(&source, &type_name, options)?));
    let (verb, place, _kept_open) = match &target {
        Target::Store(store) => ("Stored", format!("in {}", store.location()), Some(store.keep_open()?)),
        Target::Files(files) => ("Wrote", destination(&files.output), None),
    };

    let stopped = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // A second signal does not wait for the last batch.
        flag::register_conditional_default(signal, Arc::clone(&stopped))?;
        flag::register(signal, Arc::clone(&stopped))?;
    }
    if !arguments.until_end {
        say(format_args!("Following {}; Ctrl-C writes what has been read and stops", subscription.topic));
    }
    let progress = Arc::new(Progress::start(None, arguments.writes_to_stdout()));
    let job = arguments.job(mirrors, &progress);
    let is_stopped = &|| stopped.load(Ordering::Relaxed);
    let consumer = Consumer { subscription: &subscription, content, target, job, is_stopped, on_batch: &|_| {} };
    let reports = [consumer.run()];

    progress.clear();
    if matches!(&reports[0].status, Status::Failed(error) if error.is_broken_pipe()) {
        return Ok(Exit::Success);
    }
    summary::remarks(&progress.take_remarks());
    summary::of_load(&reports, &consumer.job, verb, &place, started.elapsed());
    match &consumer.target {
        Target::Store(_) => deletions(reports[0].counts),
        Target::Files(files) => summary::of_output(&files.output),
    }
    super::load::conclude(report, &reports, &consumer.job, arguments.max_rejects.is_some())
}

/// Makes the folder too if a date names it, because a consumer comes to new ones as it runs.
fn path_at(pattern: &Path, time: i64) -> Result<PathBuf, IngestError> {
    let path = dated_path::at(pattern, time).map_err(|reason| IngestError::Sink(reason.into()))?;
    let folders = path.ancestors().skip(1).take_while(|own| !pattern.starts_with(own) && !own.exists());
    let missing: Vec<_> = folders.filter(|_| scheme_of(&path).is_none()).collect();
    for folder in missing.into_iter().rev() {
        let made = std::fs::create_dir_all(folder).and_then(|()| sync_folder(&folder.join("..")));
        made.map_err(|cause| IngestError::Write { path: folder.into(), cause })?;
    }
    Ok(path)
}

fn deletions(Counts { deleted, outdated, .. }: Counts) {
    if deleted > 0 {
        say(format_args!("Deleted {}", counted(deleted, "feature")));
    }
    if outdated > 0 {
        say(format_args!("Passed over {} that a delete or a clear had undone", counted(outdated, "message")));
    }
}

impl Consume {
    fn writes_to_stdout(&self) -> bool {
        self.to.is_none() && self.writing.output.as_deref().is_none_or(|path| path == Path::new("-"))
    }

    fn batching(&self) -> Result<Batching> {
        Batching::new(self.max_batch_size.map(Into::into), Some(self.min_batch_size.get()), self.max_latency)
            .map_err(anyhow::Error::msg)
    }

    fn target(&self, source: &KafkaStore) -> Result<Target> {
        if let Some(to) = &self.to {
            let choice = StoreChoice { store: to.clone(), kafka_options: self.source.store.kafka_options.clone() };
            let store = choice.open(&self.layout)?;
            ensure!(store.location() != source.location(), "--to names the store that is being read");
            return Ok(Target::Store(store));
        }
        ensure!(self.writing.chunk_size.is_none(), "each batch is one file: set its size with --max-batch-size");
        let query = Query { auths: self.auths.clone(), ..Query::default() };
        let output = self.writing.output(&[], &query)?;
        let pattern = output.path.clone().unwrap_or_default();
        if output.path.is_some() {
            let path = dated_path::at(&pattern, date::now()).map_err(anyhow::Error::msg)?;
            let is_file = path.is_file() || !path.exists();
            ensure!(is_file, "{} is not a file, so no files can be named after it", path.display());
        } else {
            let format = output.format.names[0];
            ensure!(
                STREAM_FORMATS.contains(&format),
                "batches of {format} cannot follow each other on standard output: add --output, or use csv, tsv or geojsonl"
            );
            let shares_stdout = self.report.as_deref() == Some(Path::new("-")) && format != "null";
            ensure!(!shares_stdout, "the features and the report cannot both go to standard output: add --output");
        }
        Ok(Target::Files(Box::new(Files { query, output, path_at: Box::new(move |time| path_at(&pattern, time)) })))
    }

    /// A consumer that is to run on waits for the brokers.
    fn type_name(&self, source: &KafkaStore) -> Result<String> {
        let mut retry = Retry::default();
        loop {
            match source.type_names() {
                Err(error @ StoreError::Unavailable { .. }) if !self.until_end => {
                    retry.wait(source.cluster(), &error, &|| false);
                }
                names => return self.source.choose(&names?, source.location()),
            }
        }
    }

    fn job(&self, mirrors: bool, progress: &Arc<Progress>) -> Arc<Job> {
        // A run has one file of rejects, so it goes outside whatever is named by a date.
        let is_undated = |path: &&Path| !path.to_string_lossy().contains('{');
        let output = self.writing.output.as_deref().filter(|_| !self.writes_to_stdout()).filter(is_undated);
        let beside = self.to.as_deref().or(output);
        let usual_rejects = || RejectLog::beside(beside.unwrap_or(Path::new("geoingest")));
        Arc::new(Job {
            reader: Reader::new(Decoder::GeoAvro { new_ids: false, feature_name: None }),
            budget: self.max_rejects,
            rejects: self.rejects.clone().map_or_else(usual_rejects, |path| RejectLog::at(Some(path))),
            write: WriteOptions {
                mode: Some(if mirrors { WriteMode::Modify } else { WriteMode::Append }),
                compatibility: self.schema_compatibility.into(),
                ..WriteOptions::default()
            },
            threads: self.threads.count(),
            observer: progress.clone(),
        })
    }
}
