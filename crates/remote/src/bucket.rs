//! From `s3://bucket/prefix` and the `AWS_` settings to a client.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, S3ConditionalPut};
use object_store::prefix::PrefixStore;
use object_store::{Certificate, ClientOptions, ObjectStoreExt, PutMode, PutPayload, RetryConfig};
use reqwest::Url;
use uuid::Uuid;

use crate::PATIENCE;
use crate::fault::{NO_CONDITIONAL_PUTS, plain};
use crate::objects::{Objects, path, wait};
use crate::transport::Connector;

/// With the client's back-off, these outlast an outage of a few seconds.
const DEFAULT_ATTEMPTS: usize = 8;
const LAST_RETRY_AFTER: Duration = Duration::from_secs(30);

/// A bucket, or a folder in one.
#[derive(Clone)]
pub struct Bucket {
    /// With no slash at its end. It holds no secret.
    url: String,
    objects: Objects,
}

fn invalid(reason: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, reason.into())
}

impl Bucket {
    pub const SCHEME: &str = "s3://";

    /// The bucket of a URL, and the key that follows it. Nothing is sent yet, and no error repeats the URL.
    pub fn of(url: &str) -> io::Result<(Self, &str)> {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        Self::with_settings(url, std::env::vars_os().filter_map(text))
    }

    /// As [`Self::of`], with these variables in place of the environment.
    pub fn with_settings(url: &str, settings: impl IntoIterator<Item = (String, String)>) -> io::Result<(Self, &str)> {
        let rest = url.strip_prefix(Self::SCHEME).unwrap_or_default();
        let (name, key) = rest.split_once('/').unwrap_or((rest, ""));
        let is_signed = key.split('/').filter_map(|part| part.split_once('?')).any(|(_, query)| query.contains('='));
        if name.is_empty() || is_signed || !name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) {
            return Err(invalid(
                "an S3 address is s3://bucket/path, with no port, password or parameters: those go in AWS_ENDPOINT_URL, \
                 AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
            ));
        }
        if key.starts_with('/') || path(key).is_err() {
            return Err(invalid("a path in S3 cannot have an empty part, \".\", \"..\" or a control character"));
        }
        let is_set = |(name, value): &(String, String)| name.starts_with("AWS_") && !value.is_empty();
        let client = builder(&settings.into_iter().filter(is_set).collect())?.with_bucket_name(name).build();
        let objects = Objects(Arc::new(client.map_err(|cause| invalid(format!("check the AWS_ settings: {cause}")))?));
        Ok((Self { url: format!("{}{name}", Self::SCHEME), objects }, key))
    }

    pub fn folder(&self, name: &str) -> io::Result<Self> {
        let prefix = path(name).map_err(plain)?;
        let url = format!("{}/{prefix}", self.url).trim_end_matches('/').into();
        Ok(Self { url, objects: Objects(Arc::new(PrefixStore::new(Arc::clone(&self.objects.0), prefix))) })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn objects(&self) -> &Objects {
        &self.objects
    }

    /// Some servers take a conditional put for a plain one, and only trying shows it.
    pub fn check_conditional_puts(&self) -> io::Result<()> {
        let store = &self.objects.0;
        let key = path(&format!(".geoingest-check-{}", Uuid::new_v4().simple())).map_err(plain)?;
        let is_taken = || match wait(store.put_opts(&key, PutPayload::from_static(b"check"), PutMode::Create.into())) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(true),
            outcome => outcome.map(|_| false),
        };
        let is_honoured = is_taken()? || is_taken()?;
        // A writer that only appends need not be allowed to delete.
        let _ = wait(store.delete(&key));
        if is_honoured { Ok(()) } else { Err(io::Error::other(format!("the server ignores {NO_CONDITIONAL_PUTS}"))) }
    }
}

/// Of two names for one setting, the later in the alphabet counts, so `AWS_ENDPOINT_URL` beats `AWS_ENDPOINT`.
fn builder(settings: &BTreeMap<String, String>) -> io::Result<AmazonS3Builder> {
    let mut options = ClientOptions::new().with_timeout_disabled().with_read_timeout(PATIENCE);
    for name in ["AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"] {
        let is_plain = |url: &Url| url.username().is_empty() && url.password().is_none() && url.query().is_none();
        match settings
            .get(name)
            .map(|text| Url::parse(text).ok().filter(is_plain))
            .as_ref()
            .map(|url| url.as_ref().map(Url::scheme))
        {
            None | Some(Some("https")) => {}
            Some(Some("http")) => options = options.with_allow_http(true),
            Some(_) => return Err(invalid(format!("{name} must be like https://host:port, with no password in it"))),
        }
    }
    if let Some(file) = settings.get("AWS_CA_BUNDLE") {
        let bundle = std::fs::read(file).and_then(|text| Certificate::from_pem_bundle(&text).map_err(plain));
        let bundle = bundle.map_err(|cause| invalid(format!("AWS_CA_BUNDLE: {file}: {cause}")))?;
        options = bundle.into_iter().fold(options, ClientOptions::with_root_certificate);
    }
    let attempts = settings.get("AWS_MAX_ATTEMPTS").map_or(Ok(DEFAULT_ATTEMPTS), |text| text.parse());
    let max_retries = attempts.map_err(|_| invalid("AWS_MAX_ATTEMPTS must be a whole number"))?.saturating_sub(1);
    let retry = RetryConfig { max_retries, retry_timeout: LAST_RETRY_AFTER, ..RetryConfig::default() };

    let mut builder = AmazonS3Builder::new().with_client_options(options).with_retry(retry);
    for (name, value) in settings {
        if let Ok(key) = name.to_ascii_lowercase().parse() {
            // The client panics if it is to sign with what no header can hold.
            if value.contains(char::is_control) && !name.ends_with("_CERTIFICATE") {
                return Err(invalid(format!("{name} has a line break or another control character in it")));
            }
            builder = builder.with_config(key, value);
        }
    }
    Ok(builder.with_conditional_put(S3ConditionalPut::ETagMatch).with_http_connector(Connector))
}
