//! The page at `/`, and its files. It is only a client of the API, so it holds no data and needs no token.

use axum::http::header;
use axum::response::{Html, IntoResponse, Response};
use geoingest_formats::leaflet;

use crate::ApiError;
use crate::error::Path;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLES: &str = "text/css; charset=utf-8";

const ASSETS: &[(&str, &str, &str)] = &[
    ("leaflet.js", SCRIPT, leaflet::LIBRARY),
    ("leaflet.css", STYLES, leaflet::STYLES),
    ("layers.js", SCRIPT, leaflet::LAYERS),
    ("land.json", "application/json", leaflet::LAND),
    ("icon.svg", "image/svg+xml", include_str!("icon.svg")),
    ("page.css", STYLES, include_str!("page.css")),
    ("page.js", SCRIPT, include_str!("page.js")),
    ("api.js", SCRIPT, include_str!("api.js")),
    ("loads.js", SCRIPT, include_str!("loads.js")),
    ("view.js", SCRIPT, include_str!("view.js")),
];

pub(crate) fn page() -> Response {
    ([(header::CONTENT_SECURITY_POLICY, POLICY)], Html(include_str!("index.html"))).into_response()
}

pub(crate) async fn asset(Path(name): Path<String>) -> Result<impl IntoResponse, ApiError> {
    let asset = ASSETS.iter().find(|(own, ..)| *own == name);
    let &(_, media_type, content) =
        asset.ok_or_else(|| ApiError::not_found(format!("the page has no file {name:?}")))?;
    Ok(([(header::CONTENT_TYPE, media_type), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")], content))
}
