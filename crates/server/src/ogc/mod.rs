//! OGC API Features, Part 1.
//!
//! Each type of each store is a `collection`. Every read of its features goes through [`Collection::scan`], which
//! applies the caller's authorisations. The `parameters` of a request for `items` become one filter, and the answer is a
//! page of GeoJSON, for which a `cursor` may be kept, or a `download`. `reading` runs all that off the async threads.
//!
//! [`Collection::scan`]: collection::Collection::scan

mod collection;
mod cursor;
mod description;
mod download;
mod items;
mod landing;
mod links;
mod parameters;
mod reading;

use std::sync::Arc;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::Service;

pub(crate) const OPENAPI: &str = "application/vnd.oai.openapi+json;version=3.1";
const JSON: &str = "application/json";
const GEOJSON: &str = "application/geo+json";

/// What the requests that read share.
#[derive(Default)]
pub(crate) struct Reads {
    turns: reading::Turns,
    pub cursors: cursor::Cursors,
    summaries: description::Summaries,
}

pub(crate) fn routes() -> OpenApiRouter<Arc<Service>> {
    OpenApiRouter::new()
        .routes(routes!(landing::landing))
        .routes(routes!(landing::conformance))
        .routes(routes!(description::collections))
        .routes(routes!(description::collection))
        .routes(routes!(description::queryables))
        .routes(routes!(items::items))
        .routes(routes!(items::item))
}
