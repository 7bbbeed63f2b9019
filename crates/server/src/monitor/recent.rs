//! The latest loads, as the page shows them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::extract::State;
use geoingest_core::date;
use geoingest_ingest::{Reason, Status};
use geoingest_store::lock;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Loaded, status_name};
use crate::{ApiError, Caller, CanWrite, Service, wording};

const MOST_LOADS: usize = 50;
const MOST_REASONS: usize = 10;
const LONGEST_TEXT: usize = 1000;
/// A load without rejects is added to the entry of one like it, if there was one this lately.
const RUN_MILLIS: i64 = 1000;

/// Newest first.
#[derive(Default)]
pub(super) struct Recent(Mutex<VecDeque<Entry>>);

struct Entry {
    load: Load,
    details: Details,
    millis: i64,
    sender: Option<Arc<Caller>>,
    may_be_labelled: bool,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Loads {
    /// Newest first.
    loads: Vec<Load>,
}

#[derive(Clone, Serialize, ToSchema)]
struct Load {
    /// Tells the entry from the others.
    number: u64,
    time: String,
    /// `http`, `folder` or `kafka`.
    source: &'static str,
    r#type: Option<String>,
    /// `stored`, `skipped` or `failed`.
    status: &'static str,
    /// Null if the records may have had labels, unless this token sent them.
    details: Option<Details>,
}

#[derive(Clone, Serialize, ToSchema)]
struct Details {
    input: String,
    /// How many loads the entry stands for. Those that follow each other closely and have no rejects share one.
    loads: u64,
    written: u64,
    rejected: u64,
    error: Option<String>,
    /// The first reject of each of the commonest kinds.
    rejects: Vec<RejectKind>,
}

#[derive(Clone, Serialize, ToSchema)]
struct RejectKind {
    count: u64,
    line: u64,
    field: Option<String>,
    reason: String,
}

fn shortened(text: &str) -> String {
    text[..text.floor_char_boundary(LONGEST_TEXT)].into()
}

impl Recent {
    pub fn add(&self, Loaded { source, sender, report, reasons, .. }: Loaded<'_>, may_be_labelled: bool) {
        let (millis, status, counts) = (date::now(), status_name(&report.status), report.counts);
        let mut entries = lock(&self.0);
        let is_continued = |entry: &&mut Entry| {
            (entry.load.source, entry.load.status, entry.details.rejected) == (source, status, 0)
                && entry.load.r#type == report.type_name
                && entry.sender.as_ref().map(Arc::as_ptr) == sender.map(Arc::as_ptr)
                && entry.may_be_labelled == may_be_labelled
                && millis - entry.millis < RUN_MILLIS
        };
        let is_plain = matches!(report.status, Status::Stored) && counts.rejected == 0 && source != "folder";
        if let Some(entry) = is_plain.then(|| entries.iter_mut().find(is_continued)).flatten() {
            entry.millis = millis;
            entry.details.loads += 1;
            entry.details.written += counts.written;
            return;
        }
        let rejects = reasons.into_iter().take(MOST_REASONS).map(|Reason { count, line, error, .. }| RejectKind {
            count,
            line,
            field: error.field.as_deref().map(shortened),
            reason: shortened(&wording::of_text(&error.reason)),
        });
        let details = Details {
            input: shortened(&report.input),
            loads: 1,
            written: counts.written,
            rejected: counts.rejected,
            error: if let Status::Failed(error) = &report.status { Some(shortened(&wording::of(error))) } else { None },
            rejects: rejects.collect(),
        };
        let number = entries.front().map_or(1, |newest| newest.load.number + 1);
        let load =
            Load { number, time: String::new(), source, r#type: report.type_name.clone(), status, details: None };
        entries.push_front(Entry { load, details, millis, sender: sender.cloned(), may_be_labelled });
        entries.truncate(MOST_LOADS);
    }
}

impl Entry {
    fn shown_to(&self, caller: &Caller) -> Load {
        // With no tokens, nothing tells one caller from another.
        let is_sender = !caller.name.is_empty() && self.sender.as_ref().is_some_and(|own| own.name == caller.name);
        let is_open = !self.may_be_labelled && caller.may_read();
        let details = (is_sender || is_open).then(|| self.details.clone());
        Load { time: date::iso(self.millis), details, ..self.load.clone() }
    }
}

/// The latest loads, with their rejects
///
/// They are kept in memory, so a restart forgets them. A token that may not read gets only its own.
#[utoipa::path(get, path = "/loads", tag = "operation", responses(
    (status = 200, description = "Up to 50 loads", body = Loads),
    (status = "4XX", description = "The token may not write", body = ApiError),
))]
pub(super) async fn loads(State(service): State<Arc<Service>>, CanWrite(caller): CanWrite) -> Json<Loads> {
    let entries = lock(&service.monitor.recent.0);
    let mut loads: Vec<_> = entries.iter().map(|entry| entry.shown_to(&caller)).collect();
    loads.retain(|load| load.details.is_some() || caller.may_read());
    loads.sort_by(|one, other| other.time.cmp(&one.time));
    Json(Loads { loads })
}
