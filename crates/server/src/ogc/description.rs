//! What collections there are, with their counts, extents and attributes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use geoingest_core::{AttributeType, Bounds, GeometryType, ScalarType, date};
use geoingest_store::{Extent, Key, Query, lock};
use serde::Serialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::collection::Collection;
use super::links::{Base, Link};
use super::{GEOJSON, JSON, reading};
use crate::error::Path;
use crate::{ApiError, CanRead, Service};

const CRS84: &str = "http://www.opengis.net/def/crs/OGC/1.3/CRS84";
const SCHEMA: &str = "application/schema+json";

/// A summary that took this long is kept, for so many times as long, so that a page which polls costs little.
const WORTH_KEEPING: Duration = Duration::from_millis(250);
const KEPT_TIMES: u32 = 10;

#[derive(Serialize, ToSchema)]
pub(super) struct Collections {
    collections: Vec<Description>,
    links: Vec<Link>,
}

/// A stored type. The count and the extent are of the features that the token may see.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Description {
    id: String,
    title: String,
    item_type: &'static str,
    item_count: u64,
    /// Absent if the type has no geometry.
    #[serde(skip_serializing_if = "Option::is_none")]
    geometry_type: Option<String>,
    /// `spatial.bbox` and `temporal.interval`, where there are values.
    #[serde(skip_serializing_if = "Map::is_empty")]
    #[schema(value_type = Object)]
    extent: Map<String, Value>,
    links: Vec<Link>,
}

#[derive(Clone)]
struct Summary {
    count: u64,
    extent: Map<String, Value>,
    expires: Instant,
}

/// By token and collection.
#[derive(Default)]
pub(super) struct Summaries(Mutex<HashMap<(String, String), Summary>>);

impl Summaries {
    fn of(&self, collection: &Collection) -> Result<Summary, ApiError> {
        let (key, started) = ((collection.caller.name.clone(), collection.id.clone()), Instant::now());
        if let Some(summary) = lock(&self.0).get(&key).filter(|summary| summary.expires > started) {
            return Ok(summary.clone());
        }
        let attributes = collection.geometry().into_iter().chain(collection.date()).map(|own| own.name.clone());
        let statistics =
            collection.scan(Query { attributes: Some(attributes.collect()), ..Query::default() })?.statistics()?;
        let extent = statistics.extents.into_iter().filter_map(|extent| match extent? {
            Extent::Place(Bounds { min_x, min_y, max_x, max_y }) => {
                Some(("spatial".into(), json!({"bbox": [[min_x, min_y, max_x, max_y]], "crs": CRS84})))
            }
            Extent::Values(Key::Whole(first), Key::Whole(last)) => {
                Some(("temporal".into(), json!({"interval": [[date::iso(first), date::iso(last)]]})))
            }
            Extent::Values(..) => None,
        });
        let took = started.elapsed();
        let summary =
            Summary { count: statistics.count, extent: extent.collect(), expires: started + took * KEPT_TIMES };
        if took >= WORTH_KEEPING {
            lock(&self.0).insert(key, summary.clone());
        }
        Ok(summary)
    }
}

fn describe(service: &Service, base: &Base, collection: &Collection) -> Result<Description, ApiError> {
    let (Summary { count, extent, .. }, path) = (service.reads.summaries.of(collection)?, collection.path());
    Ok(Description {
        id: collection.id.clone(),
        title: collection.id.clone(),
        item_type: "feature",
        item_count: count,
        geometry_type: collection.geometry().map(|geometry| geometry.kind.to_string()),
        extent,
        links: vec![
            base.link("self", JSON, &path),
            base.link("items", GEOJSON, &format!("{path}/items")),
            base.link("http://www.opengis.net/def/rel/ogc/1.0/queryables", SCHEMA, &format!("{path}/queryables")),
        ],
    })
}

/// The stored types
#[utoipa::path(get, path = "/collections", tag = "features", responses(
    (status = 200, description = "Every type of every store", body = Collections),
    (status = "default", description = "A failure", body = ApiError),
))]
pub(super) async fn collections(
    State(service): State<Arc<Service>>,
    CanRead(caller): CanRead,
    base: Base,
) -> Result<Json<Collections>, ApiError> {
    reading::read(service, move |service| {
        let all = Collection::all(service, &caller)?;
        let collections =
            all.iter().map(|collection| describe(service, &base, collection)).collect::<Result<_, _>>()?;
        Ok(Json(Collections { collections, links: vec![base.link("self", JSON, "/collections")] }))
    })
    .await
}

/// One type
#[utoipa::path(get, path = "/collections/{collectionId}", tag = "features", params(("collectionId" = String, Path)), responses(
    (status = 200, description = "Its count and extent", body = Description),
    (status = "default", description = "A failure", body = ApiError),
))]
pub(super) async fn collection(
    State(service): State<Arc<Service>>,
    CanRead(caller): CanRead,
    base: Base,
    Path(id): Path<String>,
) -> Result<Json<Description>, ApiError> {
    reading::read(service, move |service| describe(service, &base, &Collection::find(service, caller, id)?).map(Json))
        .await
}

/// The attributes that a filter may test
#[utoipa::path(get, path = "/collections/{collectionId}/queryables", tag = "features", params(("collectionId" = String, Path)), responses(
    (status = 200, description = "A JSON Schema", body = Object, content_type = "application/schema+json"),
    (status = "default", description = "A failure", body = ApiError),
))]
pub(super) async fn queryables(
    State(service): State<Arc<Service>>,
    CanRead(caller): CanRead,
    base: Base,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, ApiError> {
    let collection = reading::read(service, move |service| Collection::find(service, caller, id)).await?;
    let attributes = collection.feature_type.attributes().iter();
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$id": base.link("self", SCHEMA, &format!("{}/queryables", collection.path())).href,
        "title": collection.id,
        "type": "object",
        "properties": attributes.map(|own| (own.name.clone(), schema_of(own.kind))).collect::<Map<_, _>>(),
        "additionalProperties": false,
    });
    Ok(([(header::CONTENT_TYPE, SCHEMA)], Json(schema)))
}

fn schema_of(kind: AttributeType) -> Value {
    let scalar = |kind| match kind {
        ScalarType::String => json!({"type": "string"}),
        ScalarType::Integer | ScalarType::Long => json!({"type": "integer"}),
        ScalarType::Float | ScalarType::Double => json!({"type": "number"}),
        ScalarType::Boolean => json!({"type": "boolean"}),
        ScalarType::Date => json!({"type": "string", "format": "date-time"}),
        ScalarType::Uuid => json!({"type": "string", "format": "uuid"}),
        ScalarType::Bytes => json!({"type": "string", "format": "byte"}),
    };
    match kind {
        AttributeType::Scalar(kind) => scalar(kind),
        AttributeType::List(item) => json!({"type": "array", "items": scalar(item)}),
        AttributeType::Map(_, value) => json!({"type": "object", "additionalProperties": scalar(value)}),
        AttributeType::Geometry(GeometryType::Geometry) => json!({"format": "geometry-any"}),
        AttributeType::Geometry(shape) => json!({"format": format!("geometry-{}", shape.name().to_lowercase())}),
    }
}
