//! The list of routes.

use std::sync::Arc;

use axum::Router;
use axum::http::{Method, StatusCode, Uri};
use utoipa_axum::router::OpenApiRouter;

use crate::{ApiError, Service};

/// Each line is `.routes(utoipa_axum::routes!(module::handler))`, which also describes the handler in the API document.
fn api() -> OpenApiRouter<Arc<Service>> {
    OpenApiRouter::new()
}

pub(crate) fn router(service: &Arc<Service>) -> Router {
    let (router, _document) = api().split_for_parts();
    router.fallback(no_route).method_not_allowed_fallback(wrong_method).with_state(Arc::clone(service))
}

async fn no_route(uri: Uri) -> ApiError {
    ApiError::not_found(format!("there is nothing at {}", uri.path()))
}

async fn wrong_method(method: Method, uri: Uri) -> ApiError {
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, format!("{} does not take {method}", uri.path()))
}
