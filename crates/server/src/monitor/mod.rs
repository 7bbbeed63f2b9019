//! What an operator sees: `health`, `metrics`, the log and the `recent` loads.
//!
//! Every source tells the [`Monitor`] of each load that it finishes.

mod health;
mod metrics;
mod recent;

use std::sync::Arc;

use geoingest_convert::Converter;
use geoingest_ingest::{InputReport, Job, Reason, Status, WriteMode};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub(crate) use self::metrics::measure;
use crate::{Caller, Service, wording};

pub(crate) fn routes() -> OpenApiRouter<Arc<Service>> {
    OpenApiRouter::new()
        .routes(routes!(health::health))
        .routes(routes!(metrics::metrics))
        .routes(routes!(recent::loads))
}

/// A load that has ended, well or not.
pub struct Loaded<'a> {
    /// The kind of source, such as `http`.
    pub source: &'static str,
    pub sender: Option<&'a Arc<Caller>>,
    pub report: &'a InputReport,
    /// `None` if it failed before it had one.
    pub job: Option<&'a Job>,
    /// Of its rejects, the commonest first.
    pub reasons: Vec<Reason>,
}

impl Loaded<'_> {
    /// A rejected record has no label that could be checked, so only the way that it was read can clear it.
    fn may_be_labelled(&self) -> bool {
        // A patch carries values of features that keep their labels.
        self.job.is_none_or(|job| {
            job.write.mode == Some(WriteMode::Patch) || job.reader.converter().is_none_or(Converter::sets_labels)
        })
    }
}

#[derive(Default)]
pub struct Monitor {
    health: health::Probe,
    pub(crate) metrics: metrics::Metrics,
    recent: recent::Recent,
}

impl Monitor {
    pub fn note(&self, load: Loaded<'_>) {
        log(&load);
        let may_be_labelled = load.may_be_labelled();
        self.metrics.count_load(&load, may_be_labelled);
        self.recent.add(load, may_be_labelled);
    }
}

fn log(&Loaded { source, sender, report, .. }: &Loaded<'_>) {
    let InputReport { input, type_name, status, counts } = report;
    let (r#type, written, rejected) = (type_name.as_deref(), counts.written, counts.rejected);
    let token = sender.map(|sender| sender.name.as_str()).filter(|name| !name.is_empty());
    match status {
        Status::Failed(error) => {
            tracing::warn!(source, input, r#type, token, rejected, error = wording::of(error), "failed");
        }
        // Requests and messages come by the thousand.
        _ if source != "folder" && rejected == 0 => tracing::debug!(source, input, r#type, token, written, "stored"),
        Status::Stored => tracing::info!(source, input, r#type, token, written, rejected, "stored"),
        Status::Skipped(_) => tracing::info!(source, input, r#type, "skipped, since it was loaded before"),
    }
}

pub(crate) fn status_name(status: &Status) -> &'static str {
    match status {
        Status::Stored => "stored",
        Status::Skipped(_) => "skipped",
        Status::Failed(_) => "failed",
    }
}
