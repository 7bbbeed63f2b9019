//! The JSON that Flume's HTTP source takes: an array of events.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::http::StatusCode;
use geoingest_convert::Encoding;
use geoingest_ingest::Input;
use serde::de::{Error, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use utoipa::ToSchema;

use super::asked::Asked;
use super::body::Body;
use crate::ApiError;

/// The array is parsed in memory.
const MOST_BYTES: u64 = 32 << 20;
const MOST_EVENTS: usize = 100_000;
/// What an event counts as in the queue, once it is converted.
const EVENT_BYTES: u64 = 8 << 10;
/// More events than this are not queued, but converted as they are written.
const QUEUED_EVENTS: usize = 512;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Event {
    /// Variables for the converter.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    headers: Option<BTreeMap<String, Value>>,
    /// One record or more.
    body: Option<String>,
}

struct Events;

impl<'de> Visitor<'de> for Events {
    type Value = Vec<Event>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an array, even for one event")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Vec<Event>, A::Error> {
        let mut events = Vec::new();
        while let Some(event) = array.next_element()? {
            if events.len() == MOST_EVENTS {
                return Err(A::Error::custom(format!("the limit on events is {MOST_EVENTS}")));
            }
            events.push(event);
        }
        Ok(events)
    }
}

pub(super) fn events(body: &Body, encoding: Option<&'static Encoding>) -> Result<Vec<Event>, ApiError> {
    let bytes = body.whole(MOST_BYTES)?;
    let (text, _, is_damaged) = encoding.unwrap_or(encoding_rs::UTF_8).decode(&bytes);
    if is_damaged {
        return Err(ApiError::bad_request("the body is not text in the charset of its Content-Type, or else UTF-8"));
    }
    let mut parser = serde_json::Deserializer::from_str(&text);
    let events = parser.deserialize_seq(Events).and_then(|events| parser.end().map(|()| events));
    let events =
        events.map_err(|error| ApiError::bad_request(format!("this is not Flume's array of events: {error}")))?;
    body.memory.grow_to(events.len().min(QUEUED_EVENTS) as u64 * EVENT_BYTES)?;
    Ok(events)
}

/// An event's headers are laid over the request's parameters.
pub(super) fn inputs(events: Vec<Event>, asked: &Asked) -> Arc<[Input]> {
    let input = |(Event { headers, body }, number): (Event, u64)| {
        let mut input = held(format!("event {number}"), body.as_deref().unwrap_or_default());
        input.variables.clone_from(&asked.variables);
        input.variables.extend(headers.into_iter().flatten().filter_map(|(name, value)| match value {
            Value::Null => None,
            Value::String(text) => Some((name, text)),
            other => Some((name, other.to_string())),
        }));
        input
    };
    events.into_iter().zip(1..).map(input).collect()
}

/// All the bodies as one input, for inference.
pub(super) fn joined(events: &[Event]) -> Result<Input, ApiError> {
    let bodies: Vec<_> = events.iter().map(|event| event.body.as_deref().unwrap_or_default().trim()).collect();
    if let Some(place) = bodies.iter().position(|body| !(body.starts_with('{') && body.ends_with('}'))) {
        let message = format!("the body of event {} is not a JSON object, so it needs a converter", place + 1);
        return Err(ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, message));
    }
    // A reject's line has to be the number of its event. In sound JSON, a line break is only ever a blank.
    let on_one_line = |body: &str| {
        let is_spread = body.contains(['\n', '\r']) && serde_json::from_str::<IgnoredAny>(body).is_ok();
        if is_spread { body.replace(['\n', '\r'], " ") } else { body.into() }
    };
    Ok(held("events".into(), &bodies.into_iter().map(on_one_line).collect::<Vec<_>>().join("\n")))
}

/// The byte order mark says that the text is UTF-8 by now, whatever the request's charset or the converter's was.
fn held(name: String, text: &str) -> Input {
    let mut input = Input::held(name, ["\u{feff}", text].concat().into());
    input.may_be_packed = false;
    input
}
