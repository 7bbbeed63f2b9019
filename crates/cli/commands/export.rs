//! `export`, and the output options that it shares with `convert`.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use geoingest_formats::{Format, Options, Remarks, split_gzip_suffix};
use geoingest_ingest::{IngestError, Output};
use geoingest_store::Query;

use crate::arguments::{Export, Writing};
use crate::console::{counted, say};
use crate::progress::Progress;
use crate::{Exit, signals, summary};

pub fn export(arguments: &Export) -> Result<Exit> {
    let started = Instant::now();
    arguments.writing.tidy_when_interrupted()?;
    let (store, type_name) = arguments.source.open()?;
    let query = arguments.selecting.query();
    let output = arguments.writing.output(&[&arguments.source.store.store], &query)?;
    let progress = Progress::start(None, output.path.is_none());
    let counts = geoingest_ingest::export(&*store, &type_name, &query, &output, arguments.threads.count(), &progress);
    progress.clear();
    let counts = counts?;
    arguments.writing.avro.write_schema(&output)?;
    let (features, pace) = (counted(counts.written, "feature"), summary::pace(counts, started.elapsed()));
    say(format_args!("Wrote {features} of {type_name} from {} {} {pace}", store.location(), destination(&output)));
    summary::of_output(&output);
    summary::losses(counts);
    Ok(Exit::Success)
}

impl Writing {
    fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }

    pub fn tidy_when_interrupted(&self) -> std::io::Result<()> {
        self.path().map_or(Ok(()), |_| signals::tidy_when_interrupted())
    }

    /// The output may not be one of the `sources`, even with `--overwrite`.
    pub fn output(&self, sources: &[&Path], query: &Query) -> Result<Output> {
        let path = self.path().map(Path::to_owned);
        if let Some(path) = &path {
            ensure!(!is_among(path, sources), "{} is being read, so it cannot be the output", path.display());
        }
        if let Some(schema) = &self.avro.schema_out {
            let in_use: Vec<_> = sources.iter().copied().chain(path.as_deref()).collect();
            ensure!(
                !is_among(schema, &in_use),
                "{} is in use by this run, so the schema cannot go there",
                schema.display()
            );
            let has_folder = std::path::absolute(schema)?.parent().is_some_and(Path::is_dir);
            ensure!(
                has_folder && schema != Path::new("-"),
                "--schema-out must name a file in a local folder that exists"
            );
            ensure!(self.overwrite || !schema.is_file(), IngestError::OutputExists(schema.clone()));
        }
        let options = Options {
            codec: self.codec.clone(),
            gzip: self.gzip,
            verbatim: self.verbatim,
            no_header: self.no_header,
            no_ids: !query.lists_id(),
            hints: self.hints.iter().cloned().collect(),
            plain_avro: self.avro.options(query.attributes.is_some() && query.lists_id())?,
            remarks: Remarks::default(),
        };
        let format = self.avro.format(self.output_format, path.as_deref())?;
        let extension = path.as_ref().and_then(|path| Some(split_gzip_suffix(path).0.extension()?.to_owned()));
        if let Some(extension) = extension.filter(|_| format.is_none()) {
            let extension = extension.display();
            options.remarks.add(&format!("No format has the extension .{extension}, so it is CSV; -F chooses another"));
        }
        Ok(Output {
            path,
            overwrite: self.overwrite,
            format: format.or_else(|| Format::named("csv")).context("choose a format with --output-format")?,
            options,
            chunk_size: self.chunk_size,
            suppress_empty: self.suppress_empty,
        })
    }
}

/// Whether a file, which need not exist yet, is one of these by whatever path. A device is nobody's own.
pub fn is_among(path: &Path, others: &[&Path]) -> bool {
    let identity = |file: Metadata| (file.dev(), file.ino());
    let real_folder = |path: &Path| std::path::absolute(path).ok()?.parent()?.canonicalize().ok();
    match path.metadata() {
        _ if path == Path::new("-") => false,
        _ if geoingest_ingest::scheme_of(path).is_some() => others.contains(&path),
        Ok(own) if own.is_file() => {
            let own = identity(own);
            others.iter().any(|other| other.metadata().is_ok_and(|other| identity(other) == own))
        }
        Ok(_) => false,
        Err(_) => real_folder(path).is_some_and(|folder| {
            let mut namesakes = others.iter().filter(|other| other.file_name() == path.file_name());
            namesakes.any(|other| real_folder(other).as_ref() == Some(&folder))
        }),
    }
}

pub fn destination(output: &Output) -> String {
    let place = output.path.as_ref().map_or("standard output".into(), |path| path.display().to_string());
    format!("to {place} as {}", output.format.names[0])
}
