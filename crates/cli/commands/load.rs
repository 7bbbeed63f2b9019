//! `put`, `replay` and `convert`: the commands that read inputs.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use geoingest_convert::{AvroOutput, Catalog, Choice, Converter, Inferred, Meanings, ReadOptions, Request, Variables};
use geoingest_ingest::{
    Budget, Compatibility, Decoder, FlushPolicy, INPUT_FILE_PATH, Input, InputReport, Job, Reader, RejectLog, Status,
    WriteMode, WriteOptions, WriterCache,
};
use geoingest_store::{DataStore, MergeOptions};

use super::export::{destination, is_among};
use super::infer;
use crate::arguments::{Convert, Converting, ErrorMode, Mode, Put, Reading, Replay, SchemaCompatibility, Storing};
use crate::progress::Progress;
use crate::report::ReportFile;
use crate::signals::Stoppable;
use crate::{Exit, console, inputs, summary};

pub fn put(Put { reading, converting, storing }: &Put) -> Result<Exit> {
    let store = storing.store.open(&storing.layout)?;
    let mut inputs = reading.gather(Some(&storing.store.store))?;
    ensure!(
        converting.converter.is_some() || !is_live(&inputs, storing),
        "inference reads to the end, and a pipe with --flush-interval may have none: save a converter by running \
         infer on a sample and give it to --converter, or use replay for GeoAvro"
    );
    let reader = converting.reader(reading, &mut inputs, Some((&*store, storing)), None)?;
    store_inputs(reading, inputs, reader, storing, &store)
}

pub fn replay(Replay { reading, new_ids, storing }: &Replay) -> Result<Exit> {
    let decoder = Decoder::GeoAvro { new_ids: *new_ids, feature_name: reading.feature_name.clone() };
    let inputs = reading.gather(Some(&storing.store.store))?;
    store_inputs(reading, inputs, Reader::new(decoder), storing, &storing.store.open(&storing.layout)?)
}

pub fn convert(Convert { reading, converting, selecting, writing }: &Convert) -> Result<Exit> {
    writing.tidy_when_interrupted()?;
    let mut inputs = reading.gather(writing.output.as_deref())?;
    let query = selecting.query();
    let output = writing.output(&inputs.iter().filter_map(Input::path).collect::<Vec<_>>(), &query)?;
    let shares_stdout = output.path.is_none() && reading.report.as_deref() == Some(Path::new("-"));
    ensure!(!shares_stdout, "the features and the report cannot both go to standard output: add --output");
    let avro_output = output.format.is_plain_avro().then(|| match output.options.plain_avro.schema.clone() {
        Some(schema) => AvroOutput::Given { schema, by_position: writing.no_header },
        None => AvroOutput::Inferred,
    });
    let reader = converting.reader(reading, &mut inputs, None, avro_output)?;

    let beside = output.path.as_deref().filter(|path| !path.exists() || path.is_file());
    let rejects = RejectLog::beside(beside.unwrap_or(Path::new("geoingest")));
    let run = Run::start(reading, reader, &inputs, rejects, WriteOptions::default(), output.path.is_none())?;
    let reports =
        geoingest_ingest::convert(&inputs, &run.job, &query, &output).inspect_err(|_| run.progress.clear())?;
    let exit = run.finish(&reports, "Wrote", &destination(&output))?;
    if !matches!(exit, Exit::Failure) {
        summary::of_output(&output);
        writing.avro.write_schema(&output)?;
    }
    Ok(exit)
}

fn is_live(inputs: &[Input], storing: &Storing) -> bool {
    storing.flush_interval.is_some() && inputs.iter().any(|input| input.path().is_none())
}

fn store_inputs(
    reading: &Reading,
    mut inputs: Vec<Input>,
    mut reader: Reader,
    storing: &Storing,
    store: &Arc<dyn DataStore>,
) -> Result<Exit> {
    let is_own_input = is_among(&storing.store.store, &inputs.iter().filter_map(Input::path).collect::<Vec<_>>());
    ensure!(!is_own_input, "{} cannot be both an input and the store: name another --store", store.location());
    let is_live = is_live(&inputs, storing);
    if is_live {
        ensure!(inputs.len() == 1, "a pipe with --flush-interval may never end, so it must be the only input");
        inputs[0].wrap_stream(|pipe| Ok(Box::new(Stoppable::new(pipe)?)))?;
        reader.options.live = true;
    }
    let write = storing.write_options()?;
    let rejects = if storing.dry_run { RejectLog::at(None) } else { RejectLog::beside(&storing.store.store) };
    let defaults = FlushPolicy::default();
    let cache = Arc::new(WriterCache::new(FlushPolicy {
        size: storing.flush_size.map_or(defaults.size, Into::into),
        interval: storing.flush_interval.unwrap_or(defaults.interval),
        idle_timeout: storing.idle_timeout.unwrap_or(defaults.idle_timeout),
    }));

    if is_live && !storing.dry_run {
        console::say(format_args!(
            "Committing {} as it arrives; Ctrl-C stores what has been read and stops",
            inputs[0].name
        ));
    }
    let run = Run::start(reading, reader, &inputs, rejects, write, false)?;
    let reports = if is_live {
        vec![geoingest_ingest::put_live(&inputs[0], &run.job, store, &cache)]
    } else {
        geoingest_ingest::put(inputs, &run.job, store, &cache)
    };
    let verb = if storing.dry_run { "Dry run: would store" } else { "Stored" };
    run.finish(&reports, verb, &format!("in {}", store.location()))
}

impl Storing {
    fn write_options(&self) -> Result<WriteOptions> {
        let appends = matches!(self.mode, None | Some(Mode::Append));
        ensure!(
            !appends || (self.key.is_none() && !self.newer_only),
            "--key and --newer-only need --mode modify or patch"
        );
        ensure!(
            appends || self.replace_where.is_none(),
            "--replace-where deletes and then appends, so it takes no other --mode"
        );
        Ok(WriteOptions {
            mode: self.mode.map(|mode| match mode {
                Mode::Append => WriteMode::Append,
                Mode::Modify => WriteMode::Modify,
                Mode::Patch => WriteMode::Patch,
            }),
            merge: MergeOptions { key: self.key.clone(), newer_only: self.newer_only, auths: None },
            compatibility: self.schema_compatibility.into(),
            replace_where: self.replace_where.clone(),
            force: self.force,
            dry_run: self.dry_run,
        })
    }
}

impl From<SchemaCompatibility> for Compatibility {
    fn from(chosen: SchemaCompatibility) -> Self {
        match chosen {
            SchemaCompatibility::Exact => Self::Exact,
            SchemaCompatibility::Update => Self::Update,
            SchemaCompatibility::Existing => Self::Existing,
        }
    }
}

/// The store that the features go to and how, unless they go to a file.
type Destination<'a> = Option<(&'a dyn DataStore, &'a Storing)>;

impl Converting {
    fn reader(
        &self,
        reading: &Reading,
        inputs: &mut [Input],
        destination: Destination<'_>,
        avro_output: Option<AvroOutput>,
    ) -> Result<Reader> {
        self.written.choose_layer(inputs);
        if let Some(converter) = &self.converter {
            return self.reader_with(converter, reading, destination);
        }
        let mut request = Request { avro_output, ..self.meaning.request(&self.written)? };
        request.needs_ids = destination.is_some_and(|(_, storing)| {
            matches!(storing.mode, Some(Mode::Modify | Mode::Patch)) && storing.key.is_none()
        });
        let inferred = if reading.from_rejects {
            None
        } else {
            let widens = |storing: &Storing| storing.schema_compatibility == SchemaCompatibility::Update;
            let store = destination.map(|(store, storing)| (store, widens(storing)));
            infer::inferred(inputs, reading.feature_name.as_deref(), &request, store, reading.threads.count())?
        };
        if let Some(Inferred { converter, text, decisions }) = inferred {
            decisions.iter().for_each(console::say);
            return Ok(Reader {
                inferred_text: Some(text.into()),
                options: ReadOptions { framing: request.framing, ..ReadOptions::default() },
                ..Reader::new(Decoder::Converter(Arc::new(converter)))
            });
        }
        ensure!(
            request.meanings == Meanings::default(),
            "GeoAvro and rejects files carry their own type, so the options that name columns do not apply"
        );
        if reading.from_rejects
            && let Some(text) = geoingest_ingest::converter_of_rejects(inputs)?
        {
            let reader = self.reader_with(&text, reading, destination)?;
            return Ok(Reader { inferred_text: Some(text.into()), ..reader });
        }
        Ok(Reader::new(Decoder::GeoAvro { new_ids: false, feature_name: reading.feature_name.clone() }))
    }

    fn reader_with(&self, converter: &str, reading: &Reading, destination: Destination<'_>) -> Result<Reader> {
        let side_files: Vec<_> = [&reading.rejects, &reading.report].into_iter().filter_map(Option::as_deref).collect();
        ensure!(
            !is_among(Path::new(converter), &side_files),
            "{converter} is the converter, so rejects or a report cannot go there"
        );
        let is_patch = destination.is_some_and(|(_, storing)| storing.mode == Some(Mode::Patch));
        let converter = Catalog::new(&self.definitions)?
            .with_options(&self.written.text_options())?
            .with_only_filled_attributes(is_patch)
            .converter(&Choice {
                converter,
                spec: self.spec.as_deref(),
                feature_name: reading.feature_name.as_deref(),
                stored_type: &|name| destination?.0.feature_type(name).ok()?,
            })?;
        let variables: Variables = self.variables.iter().cloned().collect();
        let is_set = |name: &str| reading.from_rejects || name == INPUT_FILE_PATH || variables.contains_key(name);
        converter.warnings(is_set).into_iter().for_each(console::warning);
        let (framing, _) = self.written.avro.settings()?;
        let options = ReadOptions { encoding: self.written.encoding, framing, ..ReadOptions::default() };
        Ok(Reader { variables, options, ..Reader::new(Decoder::Converter(Arc::new(converter))) })
    }
}

impl Reading {
    fn gather(&self, destination: Option<&Path>) -> Result<Vec<Input>> {
        let side_files = [self.rejects.as_deref(), self.report.as_deref()].into_iter().flatten();
        let are_local = side_files.clone().all(|path| geoingest_ingest::scheme_of(path).is_none());
        ensure!(are_local, "--rejects and --report take a local file, not a URL");
        let paths = if self.src_list { &inputs::listed_in(&self.inputs)? } else { &self.inputs };
        let inputs = inputs::gather(paths, &side_files.clone().chain(destination).collect::<Vec<_>>())?;
        let mut in_use: Vec<_> = inputs.iter().filter_map(Input::path).chain(destination).collect();
        for path in side_files {
            ensure!(
                !is_among(path, &in_use),
                "{} is in use by this run, so rejects or a report cannot go there",
                path.display()
            );
            in_use.push(path);
        }
        Ok(inputs)
    }
}

/// What surrounds any load: its progress bar, and then its summary, report and exit status.
struct Run {
    job: Arc<Job>,
    progress: Arc<Progress>,
    report: Option<ReportFile>,
    /// Whether rejects were expected, and so are no reason for a warning status.
    has_budget: bool,
    started: Instant,
}

impl Run {
    fn start(
        reading: &Reading,
        reader: Reader,
        inputs: &[Input],
        default_rejects: RejectLog,
        write: WriteOptions,
        writes_to_stdout: bool,
    ) -> Result<Self> {
        let report = reading.report.as_deref().map(ReportFile::create).transpose()?;
        let progress = Arc::new(Progress::start(inputs.iter().map(Input::length).sum(), writes_to_stdout));
        let raises_errors = match reading.converter_error_mode {
            Some(mode) => mode == ErrorMode::RaiseErrors,
            None => reader.converter().is_some_and(Converter::raises_errors),
        };
        let job = Arc::new(Job {
            reader: Reader { from_rejects: reading.from_rejects, ..reader },
            budget: reading.max_rejects.or(raises_errors.then_some(Budget::Records(0))),
            rejects: reading.rejects.clone().map_or(default_rejects, |path| RejectLog::at(Some(path))),
            write,
            threads: reading.threads.count(),
            observer: progress.clone(),
        });
        Ok(Self { job, progress, report, has_budget: reading.max_rejects.is_some(), started: Instant::now() })
    }

    fn finish(self, reports: &[InputReport], verb: &str, destination: &str) -> Result<Exit> {
        self.progress.clear();
        summary::remarks(&self.progress.take_remarks());
        summary::of_load(reports, &self.job, verb, destination, self.started.elapsed());
        conclude(self.report, reports, &self.job, self.has_budget)
    }
}

/// Writes the report, and gives the exit status.
pub fn conclude(report: Option<ReportFile>, reports: &[InputReport], job: &Job, has_budget: bool) -> Result<Exit> {
    if let Some(Err(cause)) = report.map(|file| file.write(reports, job.rejects.written_path()))
        && cause.kind() != std::io::ErrorKind::BrokenPipe
    {
        return Err(cause).context("cannot write the report");
    }
    Ok(if reports.iter().any(|report| matches!(report.status, Status::Failed(_))) {
        Exit::Failure
    } else if summary::total(reports).rejected > 0 && !has_budget {
        Exit::Rejects
    } else {
        Exit::Success
    })
}
