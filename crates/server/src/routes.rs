//! The list of routes.

use std::sync::Arc;

use axum::http::{Method, StatusCode, Uri, header};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router, middleware};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Info, OpenApi};
use utoipa_axum::router::OpenApiRouter;

use crate::{ApiError, Service, monitor, ogc, page, post};

/// Each line is `.routes(utoipa_axum::routes!(module::handler))`, which also describes the handler in the API document.
fn api() -> OpenApiRouter<Arc<Service>> {
    OpenApiRouter::new().merge(ogc::routes()).merge(monitor::routes()).merge(post::routes())
}

pub(crate) fn router(service: &Arc<Service>) -> Router {
    const DOCUMENT_TYPE: [(header::HeaderName, &str); 1] = [(header::CONTENT_TYPE, ogc::OPENAPI)];
    let (router, mut document) = api().split_for_parts();
    describe_service(&mut document, service);
    let document = Arc::new(document);
    router
        .route("/openapi.json", get(async move || (DOCUMENT_TYPE, Json(&*document)).into_response()))
        .route("/assets/{name}", get(page::asset))
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(middleware::from_fn_with_state(Arc::clone(service), monitor::measure))
        .with_state(Arc::clone(service))
}

fn describe_service(document: &mut OpenApi, service: &Service) {
    const SCHEME: &str = "token";
    document.info = Info::new("geoingest", env!("CARGO_PKG_VERSION"));
    if !service.config.tokens.is_empty() {
        let scheme = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
        document.components.get_or_insert_default().add_security_scheme(SCHEME, scheme);
        document.security = Some(vec![SecurityRequirement::new(SCHEME, [""; 0])]);
    }
}

async fn no_route(uri: Uri) -> ApiError {
    ApiError::not_found(format!("there is nothing at {}", uri.path()))
}

async fn wrong_method(method: Method, uri: Uri) -> ApiError {
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, format!("{} does not take {method}", uri.path()))
}
