//! The JSON of `--report`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use geoingest_core::date;
use geoingest_ingest::{Counts, InputReport, Status};
use geoingest_store::Receipt;
use serde::Serialize;

use crate::summary::total;

#[derive(Serialize)]
struct Figures {
    read: u64,
    written: u64,
    rejected: u64,
    inserted: u64,
    updated: u64,
    outdated: u64,
    deleted: u64,
    filtered: u64,
    truncated_times: u64,
    dropped_measures: u64,
}

impl From<Counts> for Figures {
    fn from(counts: Counts) -> Self {
        let Counts { written, rejected, filtered, truncated_times, dropped_measures, .. } = counts;
        let Counts { inserted, updated, outdated, deleted, .. } = counts;
        Self {
            read: counts.read(),
            written,
            rejected,
            inserted,
            updated,
            outdated,
            deleted,
            filtered,
            truncated_times,
            dropped_measures,
        }
    }
}

#[derive(Serialize)]
struct Whole<'a> {
    #[serde(flatten)]
    figures: Figures,
    rejects: Option<String>,
    inputs: Vec<Part<'a>>,
}

#[derive(Serialize)]
struct Part<'a> {
    input: &'a str,
    #[serde(rename = "type")]
    type_name: Option<&'a str>,
    status: &'static str,
    #[serde(flatten)]
    figures: Figures,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    earlier: Option<EarlierLoad<'a>>,
}

/// The load for which an input was skipped.
#[derive(Serialize)]
struct EarlierLoad<'a> {
    path: &'a str,
    loaded_at: String,
    written: u64,
    rejected: u64,
}

impl<'a> EarlierLoad<'a> {
    fn of(status: &'a Status) -> Option<Self> {
        let Status::Skipped(receipt) = status else { return None };
        let Receipt { path, loaded_at, written, rejected, .. } = &**receipt;
        Some(Self { path, loaded_at: date::iso(*loaded_at), written: *written, rejected: *rejected })
    }
}

/// Opened before the load, so that a path which cannot be written stops the run while nothing is stored.
pub struct ReportFile(Box<dyn Write>);

impl ReportFile {
    pub fn create(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self(Box::new(io::stdout())));
        }
        Ok(Self(Box::new(File::create(path).with_context(|| format!("cannot write the report {}", path.display()))?)))
    }

    pub fn write(self, reports: &[InputReport], rejects: Option<&Path>) -> io::Result<()> {
        let inputs = reports.iter().map(|report| {
            let (status, error) = match &report.status {
                Status::Stored => ("stored", None),
                Status::Skipped(_) => ("skipped", None),
                Status::Failed(error) => ("failed", Some(error.to_string())),
            };
            Part {
                input: &report.input,
                type_name: report.type_name.as_deref(),
                status,
                figures: report.counts.into(),
                error,
                earlier: EarlierLoad::of(&report.status),
            }
        });
        let rejects = rejects.map(|path| path.display().to_string());
        let mut out = BufWriter::new(self.0);
        serde_json::to_writer_pretty(
            &mut out,
            &Whole { figures: total(reports).into(), rejects, inputs: inputs.collect() },
        )?;
        out.write_all(b"\n")?;
        out.flush()
    }
}
