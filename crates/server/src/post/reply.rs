//! What a client is told of its post.

use std::borrow::Cow;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use geoingest_avro::LookupError;
use geoingest_core::{ReadError, Record, Reject};
use geoingest_ingest::{Answer, Counts, IngestError, Key, Status};
use geoingest_store::StoreError;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{ApiError, wording};

/// What became of a request's records.
#[derive(Serialize, ToSchema)]
pub(super) struct Report<'a> {
    r#type: Option<&'a str>,
    /// `stored` or `failed`.
    status: &'a str,
    /// The records that were written and those that were rejected.
    read: u64,
    written: u64,
    rejected: u64,
    inserted: u64,
    updated: u64,
    /// The records that changed nothing, because their features were newer.
    outdated: u64,
    /// The times that had digits finer than a millisecond.
    truncated_times: u64,
    /// The geometries whose M the store cannot hold.
    dropped_measures: u64,
    /// The columns that the stored type has no attribute for.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    left_out: &'a [String],
    /// The first 100.
    rejects: Vec<Rejected<'a>>,
    /// Why nothing was stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Rejected<'a> {
    /// The number of the line, the binary record or the Flume event, from 1.
    line: u64,
    field: Option<&'a str>,
    reason: Cow<'a, str>,
    /// Its first 4,096 bytes.
    record: Cow<'a, str>,
    /// Whether the record is in Base64.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    base64: bool,
}

impl<'a> From<&'a Reject> for Rejected<'a> {
    fn from(Reject { line, error, record, .. }: &'a Reject) -> Self {
        let (record, base64) = match record {
            Record::Text(text) => (text.into(), false),
            Record::Binary(bytes) => (BASE64_STANDARD.encode(bytes).into(), true),
        };
        Self { line: *line, field: error.field.as_deref(), reason: wording::of_text(&error.reason), record, base64 }
    }
}

pub(super) fn json(Answer { report, rejects, left_out }: &Answer) -> String {
    let Counts { written, rejected, inserted, updated, outdated, truncated_times, dropped_measures, .. } =
        report.counts;
    let error = if let Status::Failed(error) = &report.status { Some(wording::of(error)) } else { None };
    let report = Report {
        r#type: report.type_name.as_deref(),
        status: if error.is_some() { "failed" } else { "stored" },
        read: report.counts.read(),
        written,
        rejected,
        inserted,
        updated,
        outdated,
        truncated_times,
        dropped_measures,
        left_out,
        rejects: rejects.iter().map(Into::into).collect(),
        error,
    };
    serde_json::to_string(&report).expect("numbers and text can be written as JSON")
}

/// Also says why the body is to be kept among the refused, if it is.
pub(super) fn of(answer: &Answer, key: Option<&Key>) -> (Response, Option<String>) {
    const JSON: [(header::HeaderName, HeaderValue); 1] =
        [(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))];
    match &answer.report.status {
        Status::Stored => ((JSON, json(answer)).into_response(), None),
        Status::Skipped(first) => {
            let differs = key.is_some_and(|key| key.content_hash != first.content_hash);
            let reply = (JSON, [("idempotent-replayed", "true")], first.reply.clone().unwrap_or_default());
            (reply.into_response(), differs.then(|| "its Idempotency-Key was used before, for another body".into()))
        }
        Status::Failed(error) => match status_of(error) {
            status if status.is_server_error() => (ApiError::new(status, wording::of(error)).into_response(), None),
            status => ((status, JSON, json(answer)).into_response(), Some(wording::of(error))),
        },
    }
}

pub(super) fn status_of(error: &IngestError) -> StatusCode {
    use IngestError as Failure;
    match error {
        Failure::OverBudget(_) | Failure::AllRejected => StatusCode::UNPROCESSABLE_ENTITY,
        Failure::TypeDiffers { .. } | Failure::MixedTypes(_) => StatusCode::CONFLICT,
        Failure::NothingToPatch(_) => StatusCode::NOT_FOUND,
        Failure::TypeChanged | Failure::Store(StoreError::Unavailable { .. }) => StatusCode::SERVICE_UNAVAILABLE,
        Failure::Read(error) if LookupError::is_outage(error) => StatusCode::SERVICE_UNAVAILABLE,
        Failure::Read(ReadError::Io(cause)) if cause.raw_os_error().is_some() => StatusCode::INTERNAL_SERVER_ERROR,
        Failure::Read(_)
        | Failure::NoRecords
        | Failure::Type(_)
        | Failure::UnstableIds
        | Failure::OptionalInPatch(_)
        | Failure::Store(StoreError::Query(_)) => StatusCode::BAD_REQUEST,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl From<LookupError> for ApiError {
    fn from(error: LookupError) -> Self {
        match error {
            LookupError::Unknown(_) | LookupError::Invalid(_) => Self::bad_request(error),
            LookupError::Conflict(_) => Self::new(StatusCode::CONFLICT, error),
            LookupError::Unavailable(_) => Self::unavailable(error),
        }
    }
}
