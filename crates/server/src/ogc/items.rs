//! Features as GeoJSON: a page of them, or one.

use std::io::Write;
use std::sync::Arc;

use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use geoingest_core::date;
use geoingest_core::text::quoted;
use geoingest_formats::GeoJsonFeatures;
use geoingest_store::Query;
use serde_json::{Value, json};

use super::collection::Collection;
use super::cursor::{Bookmark, Cursor};
use super::links::{Base, escaped};
use super::parameters::{Parameters, literal};
use super::reading::{self, Pipe, unsent};
use super::{GEOJSON, JSON, download};
use crate::error::Path;
use crate::{ApiError, CanRead, Service};

const USUAL_LIMIT: u64 = 1000;
const GREATEST_LIMIT: u64 = 10_000;

fn asks_for_geojson(parameters: &Parameters) -> bool {
    parameters
        .get("f")
        .is_none_or(|name| ["json", "geojson", JSON, GEOJSON].iter().any(|own| own.eq_ignore_ascii_case(name)))
}

/// Features
///
/// GeoJSON comes in pages, each with a link to the next. Any other format has every match, unless `limit` is given.
/// A parameter that is named after an attribute asks for that value.
#[utoipa::path(get, path = "/collections/{collectionId}/items", tag = "features",
    params(
        ("collectionId" = String, Path),
        ("limit" = Option<u64>, Query, minimum = 1, maximum = 10_000, style = Form, explode = false,
            description = "The most features on a page, by default 1,000"),
        ("bbox" = Option<Vec<f64>>, Query, min_items = 4, max_items = 6, style = Form, explode = false,
            description = "West, south, east and north, in degrees. West is greater than east across the antimeridian"),
        ("strict-bbox" = Option<Vec<f64>>, Query, min_items = 4, max_items = 6, style = Form, explode = false,
            description = "As `bbox`, which also matches every feature whose geometry is null, but without those"),
        ("datetime" = Option<String>, Query, style = Form, explode = false,
            description = "A time, or `start/end` with `..` for an open end"),
        ("filter" = Option<String>, Query, description = "In ECQL"),
        ("f" = Option<String>, Query, description = "An export format, such as `csv`, `avro` or `gpkg`"),
        ("offset" = Option<u64>, Query, description = "How many features come before the page"),
        ("cursor" = Option<String>, Query, description = "Set by the link to the next page"),
    ),
    responses(
        (status = 200, description = "A feature collection", body = Object, content_type = "application/geo+json"),
        (status = "default", description = "A failure", body = ApiError),
    ),
)]
pub(super) async fn items(
    State(service): State<Arc<Service>>,
    CanRead(caller): CanRead,
    base: Base,
    Path(id): Path<String>,
    parameters: Parameters,
) -> Result<Response, ApiError> {
    if !asks_for_geojson(&parameters) {
        return download::download(service, caller, id, parameters).await;
    }
    let turns = Arc::clone(&service.reads.turns.reads);
    let body = reading::streamed(service, turns, move |service, out| {
        write_page(service, &Collection::find(service, caller, id)?, parameters, &base, out)
    });
    Ok(([(header::CONTENT_TYPE, GEOJSON)], body.await?).into_response())
}

fn write_page(
    service: &Service,
    collection: &Collection,
    mut parameters: Parameters,
    base: &Base,
    mut out: Pipe,
) -> Result<(), ApiError> {
    let limit = parameters.number("limit", 1)?.unwrap_or(USUAL_LIMIT).min(GREATEST_LIMIT);
    let offset = parameters.number("offset", 0)?.unwrap_or_default();
    let bookmark = Bookmark {
        token_name: collection.caller.name.clone(),
        collection: collection.id.clone(),
        filter: parameters.filter(collection)?,
        offset,
        cursor: parameters.get("cursor").map(Into::into),
    };
    let resumed = service.reads.cursors.resume(&bookmark);
    let mut cursor = resumed.map_or_else(|| Cursor::open(collection, bookmark.filter.clone(), offset), Ok)?;

    out.write_all(br#"{"type":"FeatureCollection","features":["#).map_err(unsent)?;
    let (encoder, mut separator) = (GeoJsonFeatures::new(&cursor.scan.feature_type), "");
    let returned = cursor.advance(limit, |batch, rows| {
        out.write_all(std::mem::replace(&mut separator, ",").as_bytes()).map_err(unsent)?;
        out.write_all(&encoder.write(&batch.clone().select(&rows.collect::<Vec<_>>())).0).map_err(unsent)
    })?;

    let link = |rel, query| base.link(rel, GEOJSON, &format!("{}/items{query}", collection.path()));
    let mut links = vec![link("self", parameters.query()), base.link("collection", JSON, &collection.path())];
    let (next_offset, has_more) = (offset + returned, cursor.has_more()?);
    let mut ending = json!({"numberReturned": returned, "timeStamp": date::iso(date::now())});
    // The count came before the scan, and features may have arrived between the two.
    if let Some(matched) = cursor.matched {
        ending["numberMatched"] = matched.max(if returned > 0 { next_offset + u64::from(has_more) } else { 0 }).into();
    }
    if has_more {
        // Most who ask for a first page want no second, and their snapshots would never let a store's log be emptied.
        let name = (offset > 0 && !service.stopping.is_cancelled()).then(|| uuid::Uuid::new_v4().simple().to_string());
        parameters.set("offset", Some(next_offset.to_string()));
        parameters.set("cursor", name.clone());
        links.push(link("next", parameters.query()));
        if name.is_some() {
            service.reads.cursors.pause(Bookmark { offset: next_offset, cursor: name, ..bookmark }, cursor);
        }
    }
    ending["links"] = json!(links);
    write!(out, "]{}", as_last_members(&ending)).and_then(|()| out.flush()).map_err(unsent)
}

/// An object's members, as the end of another that is still open.
fn as_last_members(object: &Value) -> String {
    object.to_string().replacen('{', ",", 1)
}

/// One feature
///
/// Ids need not be unique. Of several features with this one, the first is given.
#[utoipa::path(get, path = "/collections/{collectionId}/items/{featureId}", tag = "features",
    params(("collectionId" = String, Path), ("featureId" = String, Path)),
    responses(
        (status = 200, description = "The feature", body = Object, content_type = "application/geo+json"),
        (status = "default", description = "A failure", body = ApiError),
    ),
)]
pub(super) async fn item(
    State(service): State<Arc<Service>>,
    CanRead(caller): CanRead,
    base: Base,
    Path((id, feature_id)): Path<(String, String)>,
    parameters: Parameters,
) -> Result<impl IntoResponse, ApiError> {
    if !asks_for_geojson(&parameters) {
        return Err(ApiError::bad_request("one feature comes only as GeoJSON: ask for items with filter=IN ('id')"));
    }
    let feature = reading::read(service, move |service| {
        let collection = Collection::find(service, caller, id)?;
        let filter = Some(format!("IN ({})", literal(&feature_id)));
        for part in collection.scan(Query { filter, limit: Some(1), ..Query::default() })?.parts {
            let batch = part?()?;
            let (mut feature, _) = GeoJsonFeatures::new(batch.feature_type()).write(&batch);
            if feature.pop().is_some() {
                let path = collection.path();
                let own = base.link("self", GEOJSON, &format!("{path}/items/{}", escaped(&feature_id)));
                feature.extend(as_last_members(&json!({"links": [own, base.link("collection", JSON, &path)]})).bytes());
                return Ok(feature);
            }
        }
        Err(ApiError::not_found(format!("there is no feature with the id {}", quoted(&feature_id))))
    });
    Ok(([(header::CONTENT_TYPE, GEOJSON)], feature.await?))
}
