//! The client of a Confluent schema registry.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use geoingest_core::limits;
use geoingest_core::text::quoted;
use percent_encoding::percent_decode_str;
use serde_json::{Value as Json, json};
use url::Url;

use super::references::Definitions;
use super::{Found, LookupError, http};
use crate::Schema;
use crate::memo::Memo;
use crate::plain::json_of;

/// Holds `user:password`, for a URL that has none.
const CREDENTIALS_VARIABLE: &str = "GEOINGEST_REGISTRY_AUTH";
/// How long a subject's latest version is taken to stay so.
const LATEST_LASTS: Duration = Duration::from_mins(10);

pub struct Registry {
    /// Without credentials.
    base: Url,
    credentials: Option<(String, String)>,
    timeout: Duration,
    by_id: Memo<u32, Arc<Schema>>,
    latest: Memo<String, (Instant, Arc<Schema>)>,
}

impl Registry {
    /// The URL may hold a user and a password. Nothing is asked of the registry until a schema is needed.
    pub fn new(url: &str) -> Result<Self, LookupError> {
        let faulty = || LookupError::Invalid("a schema registry's URL is like https://host:8081".into());
        let mut base =
            Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(faulty)?;
        // A `/`, `?` or `#` that is not escaped ends the host early, and leaves the password to be printed.
        if base.path().contains('@') || base.query().is_some() || base.fragment().is_some() {
            return Err(faulty());
        }
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let credentials = match (base.username(), base.password()) {
            ("", None) => std::env::var(CREDENTIALS_VARIABLE)
                .ok()
                .and_then(|both| both.split_once(':').map(|(user, password)| (user.into(), password.into()))),
            (user, password) => Some((decoded(user), decoded(password.unwrap_or_default()))),
        };
        base.set_username("").and(base.set_password(None)).map_err(|()| faulty())?;
        let timeout = Duration::from_secs(10);
        Ok(Self { base, credentials, timeout, by_id: Memo::default(), latest: Memo::default() })
    }

    #[must_use]
    pub fn with_credentials(self, user: &str, password: &str) -> Self {
        Self { credentials: Some((user.into(), password.into())), ..self }
    }

    /// How long each request may take.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub(super) fn id_in(&self, url: &str) -> Option<u32> {
        let id = url.strip_prefix(self.base.as_str().trim_end_matches('/'))?.strip_prefix("/schemas/ids/")?;
        id.strip_suffix("/schema").unwrap_or(id).parse().ok()
    }

    pub(super) fn by_id(&self, id: u32) -> Found {
        if let Some(schema) = self.by_id.get(&id) {
            return Ok(schema);
        }
        let what = format!("schema with the id {id}");
        let schema = self.schema_in(&self.ask(&["schemas", "ids", &id.to_string()], None, &what)?, &what)?;
        Ok(self.by_id.keep(id, Arc::clone(&schema), schema.text().len()))
    }

    pub(super) fn latest(&self, subject: &str) -> Found {
        let known = self.latest.get(subject);
        if let Some((_, schema)) = known.as_ref().filter(|(asked, _)| asked.elapsed() < LATEST_LASTS) {
            return Ok(Arc::clone(schema));
        }
        let what = format!("subject {}", quoted(subject));
        let mut schema =
            self.schema_in(&self.ask(&["subjects", subject, "versions", "latest"], None, &what)?, &what)?;
        // So that what callers keep for it stays in use.
        schema = known.map(|(_, known)| known).filter(|known| known.text() == schema.text()).unwrap_or(schema);
        Ok(self.latest.keep(subject.into(), (Instant::now(), Arc::clone(&schema)), schema.text().len()).1)
    }

    /// Under the subject of its full name.
    pub(super) fn register(&self, schema: &Schema) -> Result<u32, LookupError> {
        let unnamed = || LookupError::Invalid("only a schema with a name can be registered".into());
        let [subject, _] = schema.names().ok_or_else(unnamed)?;
        let body = json!({"schema": &**schema.text()}).to_string();
        let reply = self.ask(&["subjects", subject, "versions"], Some(body), "place for the schema")?;
        reply["id"].as_u64().and_then(|id| id.try_into().ok()).ok_or_else(|| self.failure("its reply has no id"))
    }

    fn schema_in(&self, reply: &Json, what: &str) -> Found {
        let invalid = |reason| LookupError::Invalid(format!("the registry's {what}: {reason}"));
        let avro = |reply: &Json| match (reply["schemaType"].as_str(), reply["schema"].as_str()) {
            (None | Some("AVRO"), Some(text)) => json_of(text).map_err(invalid),
            (Some(kind), Some(_)) => Err(invalid(format!("it is {}, and only Avro is read", quoted(kind)))),
            (_, None) => Err(self.failure("its reply has no schema")),
        };
        let references = |reply: &Json| reply["references"].as_array().cloned().unwrap_or_default();
        let (own, mut waiting) = (avro(reply)?, references(reply));
        let (mut definitions, mut seen) = (Definitions::default(), HashSet::new());
        while let Some(reference) = waiting.pop() {
            let (subject, version) = (reference["subject"].as_str().unwrap_or_default(), &reference["version"]);
            if !seen.insert(format!("{version} {subject}")) {
                continue;
            }
            if seen.len() > limits::NESTING {
                return Err(invalid(format!("the limit on references is {}", limits::NESTING)));
            }
            let what = format!("version {version} of the subject {}", quoted(subject));
            let reply = self.ask(&["subjects", subject, "versions", &version.to_string()], None, &what)?;
            definitions.add(&avro(&reply)?, "");
            waiting.extend(references(&reply));
        }
        definitions.complete(own).map(Arc::new).map_err(invalid)
    }

    /// A request with a body is a POST.
    fn ask(&self, path: &[&str], body: Option<String>, what: &str) -> Result<Json, LookupError> {
        let unknown = || LookupError::Unknown(format!("the schema registry at {self} has no {what}"));
        if path.iter().any(|segment| matches!(*segment, "" | "." | "..")) {
            return Err(unknown());
        }
        let mut url = self.base.clone();
        url.path_segments_mut().map_err(|()| unknown())?.pop_if_empty().extend(path);
        let (status, bytes) =
            http::exchange(url, body, self.credentials.as_ref(), self.timeout).map_err(|cause| self.failure(&cause))?;
        let reply: Json = serde_json::from_slice(&bytes).unwrap_or_default();
        let refusal = || format!("the registry refuses it: {}", quoted(reply["message"].as_str().unwrap_or_default()));
        // Only the registry's own codes speak of the schema. A bare 404 is a wrong address or a proxy's.
        match (status, reply["error_code"].as_u64()) {
            (200, _) => Ok(reply),
            (404, Some(40401..=40403)) => Err(unknown()),
            (409, _) => Err(LookupError::Conflict(refusal())),
            (422, _) => Err(LookupError::Invalid(refusal())),
            (401 | 403, _) => Err(self
                .failure(&format!("it answers {status}; give user:password in its URL or in {CREDENTIALS_VARIABLE}"))),
            _ => Err(self.failure(&format!("it answers {status}"))),
        }
    }

    fn failure(&self, cause: &str) -> LookupError {
        LookupError::Unavailable(format!("cannot use the schema registry at {self}: {cause}"))
    }
}

/// Its URL, without credentials.
impl fmt::Display for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.base.as_str().trim_end_matches('/'))
    }
}
