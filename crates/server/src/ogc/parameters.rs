//! The query of a request for items, and the one filter that it amounts to.

use std::collections::BTreeMap;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use geoingest_core::text::quoted;
use geoingest_core::{Attribute, Scratch, date, did_you_mean};
use geoingest_store::Query;

use super::collection::Collection;
use super::links::escaped;
use crate::ApiError;

const KNOWN: [&str; 9] = ["f", "limit", "offset", "cursor", "bbox", "strict-bbox", "datetime", "filter", "filter-lang"];
/// CQL2's comparisons and logic are spelt as ECQL's are, and the rest of it is a syntax error.
const LANGUAGES: [&str; 3] = ["ecql-text", "cql-text", "cql2-text"];

#[derive(Clone)]
pub(super) struct Parameters(BTreeMap<String, String>);

impl<S: Sync> FromRequestParts<S> for Parameters {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let mut all = BTreeMap::new();
        for (name, value) in form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()) {
            if all.insert(name.to_string(), value.to_string()).is_some_and(|earlier| earlier != value) {
                return Err(ApiError::bad_request(format!("the parameter {} is given twice", quoted(&name))));
            }
        }
        Ok(Self(all))
    }
}

impl Parameters {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn set(&mut self, name: &str, value: Option<String>) {
        match value {
            Some(value) => self.0.insert(name.into(), value),
            None => self.0.remove(name),
        };
    }

    /// With its question mark, unless it is empty.
    pub fn query(&self) -> String {
        let pairs: Vec<_> =
            self.0.iter().map(|(name, value)| format!("{}={}", escaped(name), escaped(value))).collect();
        if pairs.is_empty() { String::new() } else { format!("?{}", pairs.join("&")) }
    }

    pub fn number(&self, name: &str, least: u64) -> Result<Option<u64>, ApiError> {
        let fault = || ApiError::bad_request(format!("{name} must be a whole number, {least} or more"));
        self.get(name).map(|text| text.parse().ok().filter(|number| *number >= least).ok_or_else(fault)).transpose()
    }

    /// In ECQL. A parameter that is named after an attribute asks for that value.
    pub fn filter(&self, collection: &Collection) -> Result<Option<String>, ApiError> {
        let (feature_type, geometry, time) = (&collection.feature_type, collection.geometry(), collection.date());
        // Each part is checked alone, so that a fault has its place and no bracket reaches into another part.
        let checked = |part: String| {
            let query = Query { filter: Some(part), ..Query::default() };
            query.plan(feature_type).map(|_| query.filter).map_err(|error| error.to_string())
        };
        let mut parts = Vec::new();
        for (name, value) in &self.0 {
            let part = match name.as_str() {
                "bbox" => in_box(value, geometry).map(|test| or_null(test, geometry)),
                "strict-bbox" => in_box(value, geometry),
                "datetime" => in_time(value, time).map(|test| or_null(test, time)),
                "filter" if value.trim().is_empty() => Ok(None),
                "filter" => checked(value.clone()),
                "filter-lang" if !LANGUAGES.contains(&value.as_str()) => Err("give ecql-text, or leave it out".into()),
                name if KNOWN.contains(&name) => Ok(None),
                name if feature_type.index_of(name).is_some() => {
                    checked(format!("{} = {}", identifier(name), literal(value)))
                }
                name => {
                    let attributes = feature_type.attributes().iter().map(|attribute| attribute.name.as_str());
                    let hint = did_you_mean(name, KNOWN.into_iter().chain(attributes));
                    Err(format!("there is no such parameter or attribute{hint}"))
                }
            };
            parts.extend(part.map_err(|why| ApiError::bad_request(format!("{name}: {why}")))?);
        }
        Ok((!parts.is_empty()).then(|| format!("({})", parts.join(") AND ("))))
    }
}

fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub(super) fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn in_box(text: &str, geometry: Option<&Attribute>) -> Result<Option<String>, String> {
    let numbers: Option<Vec<f64>> = text.split(',').map(|number| number.trim().parse().ok()).collect();
    let Some(&([west, south, east, north] | [west, south, _, east, north, _])) = numbers.as_deref() else {
        return Err("give four numbers: west,south,east,north".into());
    };
    if ![west, south, east, north].iter().all(|number| number.is_finite()) || south > 90.0 || north < -90.0 {
        return Err("the box is not on the globe: give degrees, with longitude first".into());
    }
    if south > north {
        return Err("the south of the box is above its north".into());
    }
    Ok(geometry.map(|own| format!("BBOX({}, {west:?}, {south:?}, {east:?}, {north:?})", identifier(&own.name))))
}

/// The standard has a feature with no place match every box, and one with no time match every time.
fn or_null(test: Option<String>, attribute: Option<&Attribute>) -> Option<String> {
    Some(format!("({}) OR {} IS NULL", test?, identifier(&attribute?.name)))
}

/// Both ends are included, and a date with no time stands for its whole day.
fn in_time(text: &str, attribute: Option<&Attribute>) -> Result<Option<String>, String> {
    // The plus of an offset that was not escaped arrives as a blank.
    let text = text.replace(' ', "+");
    let end = |text: &str, into_day: i64| {
        if matches!(text, "" | "..") {
            return Ok(None);
        }
        let millis = date::parse_iso(text, &Scratch::default());
        let millis = millis.ok_or_else(|| format!("{} is not a time such as 2024-01-02T03:04:05Z", quoted(text)))?;
        Ok::<_, String>(Some(if text.contains(['T', 't']) { millis } else { millis + into_day }))
    };
    let (first, last) = text.split_once('/').unwrap_or((&text, &text));
    let (first, last) = (end(first, 0)?, end(last, date::MILLIS_PER_DAY - 1)?);
    match (first, last) {
        (None, None) => return Err("give a time, or an interval with at least one end".into()),
        (Some(first), Some(last)) if first > last => return Err("the interval ends before it starts".into()),
        _ => {}
    }
    Ok(attribute.map(|own| {
        let comparison =
            |(mark, end): (_, Option<_>)| Some(format!("{} {mark} '{}'", identifier(&own.name), date::iso(end?)));
        [(">=", first), ("<=", last)].into_iter().filter_map(comparison).collect::<Vec<_>>().join(" AND ")
    }))
}
