//! Registering an Avro schema.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use serde::Serialize;
use utoipa::ToSchema;

use super::body;
use crate::{ApiError, CanWrite, Service};

const MOST_BYTES: u64 = 4 << 20;

/// The names by which bare Avro can refer to a schema.
#[derive(Serialize, ToSchema)]
pub(super) struct Registered {
    /// For `flume.avro.schema.hash`.
    hash: String,
    /// For `flume.avro.schema.id`.
    id: u32,
}

/// Register an Avro schema
///
/// It is on the disk before the reply. The same schema gets the same reply again.
#[utoipa::path(post, path = "/schemas", tag = "ingest",
    request_body(description = "The schema", content = Object, content_type = "application/json"),
    responses(
        (status = 200, description = "It is known from now on", body = Registered),
        (status = "4XX", description = "It is faulty, or could be taken for another", body = ApiError),
    ),
)]
pub(super) async fn register(
    State(service): State<Arc<Service>>,
    _: CanWrite,
    request: Request,
) -> Result<Json<Registered>, ApiError> {
    let (head, body) = request.into_parts();
    let body = body::receive(&service, &head.headers, body).await?;
    let register = move |service: &Arc<Service>| {
        let text =
            String::from_utf8(body.whole(MOST_BYTES)?).map_err(|_| ApiError::bad_request("a schema is UTF-8"))?;
        let (id, schema) = service.config.schemas.register(text.trim_start_matches('\u{feff}'))?;
        Ok(Json(Registered { hash: schema.hash(), id }))
    };
    service.blocking(register).await
}
