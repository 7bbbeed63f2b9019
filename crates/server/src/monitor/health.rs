//! Whether the service is ready for work.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::{ApiError, Service};

const FRESH_FOR: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(3);

/// When the stores were last tried, and whether all answered. Anyone may ask, so one probe serves them all.
#[derive(Default)]
pub(super) struct Probe(Arc<Mutex<Option<(Instant, bool)>>>);

/// Readiness
///
/// The service is ready if every store can be read.
#[utoipa::path(get, path = "/health", tag = "operation", security(()), responses(
    (status = 200, description = "Ready", body = Object),
    (status = 503, description = "A store does not answer, or the service is stopping", body = ApiError),
))]
pub(super) async fn health(State(service): State<Arc<Service>>) -> Result<Json<Value>, ApiError> {
    if service.stopping.is_cancelled() {
        return Err(ApiError::unavailable("the service is stopping"));
    }
    match tokio::time::timeout(PATIENCE, stores_answer(service)).await {
        Ok(true) => Ok(Json(json!({"status": "ready"}))),
        Ok(false) => Err(ApiError::unavailable("a store cannot be read: see the service's log")),
        Err(_) => Err(ApiError::unavailable("a store is slow to answer")),
    }
}

async fn stores_answer(service: Arc<Service>) -> bool {
    let mut last = Arc::clone(&service.monitor.health.0).lock_owned().await;
    if let Some((_, answer)) = last.filter(|(time, _)| time.elapsed() < FRESH_FOR) {
        return answer;
    }
    let probe = tokio::task::spawn_blocking(move || {
        let fault = service.config.stores.iter().find_map(|named| named.store.type_names().err());
        if let Some(error) = fault.as_ref().filter(|_| last.is_none_or(|(_, was_ready)| was_ready)) {
            tracing::error!(error = error.to_string(), "not ready");
        }
        *last = Some((Instant::now(), fault.is_none()));
        fault.is_none()
    });
    probe.await.unwrap_or_default()
}
