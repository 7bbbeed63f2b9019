//! What a request's parameters and headers ask for.

use axum::http::{HeaderMap, StatusCode, header};
use geoingest_convert::{Encoding, Variables, encoding_named};
use geoingest_ingest::Key;
use utoipa::IntoParams;

use super::{Delivery, reply};
use crate::ApiError;

pub(super) const KEY_HEADER: &str = "idempotency-key";
const LONGEST_KEY: usize = 255;

/// The headers or parameters that name the schema of bare Avro, in Flume's order of precedence.
pub(super) const SCHEMA_NAMES: [&str; 4] =
    ["flume.avro.schema.url", "flume.avro.schema.literal", "flume.avro.schema.hash", "flume.avro.schema.id"];

/// All that a request's recipe depends on. Requests that agree in this share one.
#[derive(Clone, Default, PartialEq, Eq, Hash, IntoParams)]
#[into_params(parameter_in = Query, rename_all = "kebab-case")]
pub(super) struct Parameters {
    #[param(ignore)]
    pub type_name: String,
    /// The name of a defined or bundled converter
    pub converter: Option<String>,
    /// `append`, `modify` or `patch`
    pub mode: Option<String>,
    /// The attribute by which a modify or a patch finds its features
    pub key: Option<String>,
    /// A count such as `10`, or a share such as `0.5%`
    pub max_rejects: Option<String>,
    /// The name of the token.
    #[param(ignore, value_type = String)]
    pub sender: String,
    #[param(ignore, value_type = String)]
    pub media: Media,
    #[param(ignore, value_type = String)]
    pub encoding: Option<&'static Encoding>,
    /// One for each of [`SCHEMA_NAMES`].
    #[param(ignore, value_type = String)]
    pub schema: [Option<String>; 4],
}

/// What the `Content-Type` says of the body.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum Media {
    /// The content has to tell.
    #[default]
    Unsaid,
    /// As `--input-format` names it.
    Format(&'static str),
    BareAvro,
    /// Only a converter could make something of it.
    Unknown,
}

pub(super) struct Asked {
    pub parameters: Parameters,
    pub variables: Variables,
    pub key: Option<Key>,
}

impl Asked {
    pub fn of(Delivery { type_name, caller, head, body, is_flume }: &Delivery) -> Result<Self, ApiError> {
        let mut own = Parameters { type_name: type_name.clone(), sender: caller.name.clone(), ..Parameters::default() };
        let mut variables = Variables::new();
        for (name, value) in form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()) {
            let earlier = match &*name {
                "converter" => own.converter.replace(value.into()),
                "mode" => own.mode.replace(value.into()),
                "key" => own.key.replace(value.into()),
                "max-rejects" => own.max_rejects.replace(value.into()),
                _ => match SCHEMA_NAMES.iter().position(|known| *known == name) {
                    Some(place) => own.schema[place].replace(value.into()),
                    None => variables.insert(name.to_string(), value.into()),
                },
            };
            if earlier.is_some() {
                return Err(ApiError::bad_request(format!("the parameter {name:?} is given twice")));
            }
        }
        (own.media, own.encoding) = content_type(&head.headers)?;
        if *is_flume {
            own.media = Media::Format("json");
        } else if matches!(own.media, Media::BareAvro | Media::Unsaid | Media::Format("avro")) {
            for (name, named) in SCHEMA_NAMES.iter().zip(&mut own.schema) {
                let in_header = head.headers.get(*name).map(|value| String::from_utf8_lossy(value.as_bytes()).into());
                *named = in_header.or(named.take());
            }
            if body.is_avro_container() {
                own.media = Media::Format("avro");
            } else if own.schema.iter().any(Option::is_some) {
                own.media = Media::BareAvro;
            }
        }
        let key = head.headers.get(KEY_HEADER).zip(body.hash).map(|(key, hash)| {
            let key = key.to_str().ok().filter(|key| (1..=LONGEST_KEY).contains(&key.len()));
            let faulty = || ApiError::bad_request(format!("an Idempotency-Key is 1 to {LONGEST_KEY} ASCII characters"));
            // One client must not be able to read another's reply, or to use up its keys.
            let name = format!("{:?}/{}", caller.name, key.ok_or_else(faulty)?);
            Ok::<_, ApiError>(Key { name, content_hash: hash.to_hex().to_string(), reply: reply::json })
        });
        Ok(Self { parameters: own, variables, key: key.transpose()? })
    }
}

fn content_type(headers: &HeaderMap) -> Result<(Media, Option<&'static Encoding>), ApiError> {
    let unsupported = |message| ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message);
    let text = headers.get(header::CONTENT_TYPE).map(|value| String::from_utf8_lossy(value.as_bytes()).to_lowercase());
    let mut parts = text.as_deref().unwrap_or_default().split(';').map(str::trim);
    let essence = parts.next().unwrap_or_default();
    let media = match essence.strip_prefix("application/").map_or(essence, |own| own.strip_prefix("x-").unwrap_or(own))
    {
        "text/csv" | "csv" => Media::Format("csv"),
        "text/tab-separated-values" | "text/tsv" => Media::Format("tsv"),
        "json" | "text/json" | "geo+json-seq" | "json-seq" => Media::Format("json"),
        "ndjson" | "jsonl" | "jsonlines" => Media::Format("jsonl"),
        "xml" | "text/xml" => Media::Format("xml"),
        "avro" | "avro-binary" | "avro+binary" | "vnd.apache.avro" | "vnd.apache.avro+binary" => Media::Format("avro"),
        "avro/binary" => Media::BareAvro,
        // What clients send when they are not told, and the formats that are known by their first bytes.
        ""
        | "octet-stream"
        | "text/plain"
        | "www-form-urlencoded"
        | "gzip"
        | "zip"
        | "zip-compressed"
        | "zstd"
        | "bzip2"
        | "xz"
        | "parquet"
        | "geopackage+sqlite3" => Media::Unsaid,
        other if ["vnd.apache.", "vnd.ms-excel", "vnd.openxml"].iter().any(|own| other.starts_with(own)) => {
            Media::Unsaid
        }
        other if other.starts_with("multipart/") => {
            return Err(unsupported("send the file itself as the body, as curl --data-binary @FILE does".into()));
        }
        other if other.ends_with("+json") => Media::Format("json"),
        other if other.ends_with("+xml") => Media::Format("xml"),
        _ => Media::Unknown,
    };
    let charset = parts.find_map(|part| part.strip_prefix("charset=")).map(|name| name.trim_matches('"'));
    let encoding = charset.filter(|name| *name != "binary").map(encoding_named).transpose().map_err(unsupported)?;
    Ok((media, encoding))
}
