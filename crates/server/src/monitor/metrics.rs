//! Counts and timings, in Prometheus's text format.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use foldhash::HashMap;
use geoingest_ingest::Status;
use geoingest_store::lock;
use metrics::{
    Counter, Gauge, Histogram, counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram,
    with_local_recorder,
};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusRecorder};

use super::{Loaded, status_name};
use crate::{ApiError, CanRead, Service};

const REQUESTS: &str = "geoingest_http_requests_total";
const REQUEST_SECONDS: &str = "geoingest_http_request_seconds";
const LOADS: &str = "geoingest_loads_total";
const WRITTEN: &str = "geoingest_records_written_total";
const REJECTED: &str = "geoingest_records_rejected_total";
const WAITING: &str = "geoingest_folder_waiting_files";
const RETRIES: &str = "geoingest_folder_retries_total";

const BUCKET_SECONDS: &[f64] = &[0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0];

pub(crate) struct Metrics {
    recorder: PrometheusRecorder,
    /// By route and status.
    requests: Handles<StatusCode, (Counter, Histogram)>,
    /// By type, and by source and status.
    loads: Handles<(&'static str, &'static str), [Counter; 3]>,
}

/// Finding a series by its labels allocates, which is too slow for every request.
struct Handles<K, H>(Mutex<HashMap<String, Vec<(K, H)>>>);

impl<K: PartialEq, H> Handles<K, H> {
    fn with(&self, name: &str, key: K, register: impl FnOnce() -> H, update: impl FnOnce(&H)) {
        let mut all = lock(&self.0);
        if let Some((_, handles)) = all.get(name).and_then(|named| named.iter().find(|(own, _)| *own == key)) {
            return update(handles);
        }
        let handles = register();
        update(&handles);
        all.entry(name.into()).or_default().push((key, handles));
    }
}

impl Default for Metrics {
    fn default() -> Self {
        let recorder = PrometheusBuilder::new().set_buckets(BUCKET_SECONDS).unwrap_or_default().build_recorder();
        with_local_recorder(&recorder, || {
            describe_counter!(REQUESTS, "Requests that were answered.");
            describe_histogram!(REQUEST_SECONDS, "The time from a request's head to its reply's.");
            describe_counter!(LOADS, "Requests, files and stretches of a topic that were stored, skipped or failed.");
            describe_counter!(WRITTEN, "Records that were committed.");
            describe_counter!(REJECTED, "Records that were rejected.");
            describe_gauge!(WAITING, "Files in a watched folder that have not been taken.");
            describe_counter!(RETRIES, "Times that a watched folder had to try again.");
        });
        Self { recorder, requests: Handles(Mutex::default()), loads: Handles(Mutex::default()) }
    }
}

impl Metrics {
    pub(super) fn count_load(&self, &Loaded { source, report, .. }: &Loaded<'_>, may_be_labelled: bool) {
        // A load that failed may name any type, and there must not be a series for each.
        let names_type = !may_be_labelled && !matches!(report.status, Status::Failed(_));
        let type_name = report.type_name.as_deref().filter(|_| names_type).unwrap_or_default();
        let status = status_name(&report.status);
        let register = || {
            let labels = [("source", source.to_owned()), ("type", type_name.to_owned())];
            with_local_recorder(&self.recorder, || {
                [
                    counter!(LOADS, "source" => source, "status" => status),
                    counter!(WRITTEN, &labels),
                    counter!(REJECTED, &labels),
                ]
            })
        };
        self.loads.with(type_name, (source, status), register, |[loads, written, rejected]| {
            loads.increment(1);
            // Any token that may read gets these, whatever its authorisations.
            if !may_be_labelled {
                written.increment(report.counts.written);
                rejected.increment(report.counts.rejected);
            }
        });
    }

    /// The files that wait in a flow's folder, and its retries.
    pub fn of_folder(&self, flow: &str) -> (Gauge, Counter) {
        let labels = [("flow", flow.to_owned())];
        with_local_recorder(&self.recorder, || (gauge!(WAITING, &labels), counter!(RETRIES, &labels)))
    }

    /// Timings pile up until this sorts them into their buckets.
    pub fn tidy(&self) {
        self.recorder.handle().run_upkeep();
    }
}

pub(crate) async fn measure(State(service): State<Arc<Service>>, request: Request, next: Next) -> Response {
    let (started, method) = (Instant::now(), request.method().clone());
    let route = request.extensions().get::<MatchedPath>().cloned();
    let response = next.run(request).await;
    let (route, status) = (route.as_ref().map_or("", MatchedPath::as_str), response.status());
    let (metrics, seconds) = (&service.monitor.metrics, started.elapsed().as_secs_f64());
    let register = || {
        with_local_recorder(&metrics.recorder, || {
            let requests = counter!(REQUESTS, "route" => route.to_owned(), "status" => status.as_str().to_owned());
            (requests, histogram!(REQUEST_SECONDS, "route" => route.to_owned()))
        })
    };
    metrics.requests.with(route, status, register, |(requests, timings)| {
        requests.increment(1);
        timings.record(seconds);
    });
    tracing::debug!(method = method.as_str(), route, status = status.as_u16(), seconds, "answered");
    response
}

/// Metrics for Prometheus
#[utoipa::path(get, path = "/metrics", tag = "operation", responses(
    (status = 200, description = "Counts and timings since the start", body = String, content_type = "text/plain"),
    (status = "4XX", description = "The token may not read", body = ApiError),
))]
pub(super) async fn metrics(State(service): State<Arc<Service>>, _: CanRead) -> impl IntoResponse {
    let text = service.monitor.metrics.recorder.handle().render();
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text)
}
