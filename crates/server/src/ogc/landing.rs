//! Where a client starts.

use axum::Json;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::links::Base;
use super::parameters::Parameters;
use super::{JSON, OPENAPI};
use crate::{ApiError, page};

/// The map page, or the API's landing page
///
/// It is JSON for a client that accepts JSON and does not name HTML.
#[utoipa::path(get, path = "/", tag = "features", security(()),
    params(("f" = Option<String>, Query, description = "`json` or `html`, whatever the client accepts")),
    responses((status = 200, description = "Links to the API", content((Object = "application/json"), (String = "text/html")))),
)]
pub(super) async fn landing(base: Base, parameters: Parameters, headers: HeaderMap) -> Result<Response, ApiError> {
    let accepted = headers.get(header::ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let wants_json = match parameters.get("f") {
        Some("json") => true,
        Some("html") => false,
        Some(_) => return Err(ApiError::bad_request("f is json or html here")),
        None => accepted.contains("json") && !accepted.contains("text/html"),
    };
    let links = [
        base.link("self", JSON, "/?f=json"),
        base.link("alternate", "text/html", "/?f=html"),
        base.link("service-desc", OPENAPI, "/openapi.json"),
        base.link("conformance", JSON, "/conformance"),
        base.link("data", JSON, "/collections"),
    ];
    let landing = json!({"title": "geoingest", "description": "The features in this service's stores", "links": links});
    let response = if wants_json { Json(landing).into_response() } else { page::page() };
    Ok(([(header::VARY, "Accept")], response).into_response())
}

/// The standards that the API follows
#[utoipa::path(get, path = "/conformance", tag = "features", security(()),
    responses((status = 200, description = "The conformance classes", body = Object)),
)]
pub(super) async fn conformance() -> Json<Value> {
    let classes =
        ["core", "geojson"].map(|class| format!("http://www.opengis.net/spec/ogcapi-features-1/1.0/conf/{class}"));
    Json(json!({"conformsTo": classes}))
}
