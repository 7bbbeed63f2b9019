//! Links to the service, as the client reached it.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use utoipa::ToSchema;

use crate::Service;

#[derive(Serialize, ToSchema)]
pub(super) struct Link {
    pub href: String,
    rel: &'static str,
    r#type: &'static str,
}

/// The address of the landing page, without its last slash.
pub(super) struct Base(String);

impl Base {
    pub fn link(&self, rel: &'static str, media_type: &'static str, path: &str) -> Link {
        Link { href: format!("{}{path}", self.0), rel, r#type: media_type }
    }
}

/// A proxy's headers are taken on trust, since they change only the reply to whoever sent them.
impl FromRequestParts<Arc<Service>> for Base {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, service: &Arc<Service>) -> Result<Self, Infallible> {
        let header = |name: &str| Some(parts.headers.get(name)?.to_str().ok()?.split(',').next()?.trim());
        let is_secure = service.config.tls.is_some() || header("x-forwarded-proto") == Some("https");
        let host = header("x-forwarded-host").or_else(|| header("host"));
        let host = host.map_or_else(|| service.config.listen.to_string(), Into::into);
        let prefix = header("x-forwarded-prefix").unwrap_or_default().trim_end_matches('/');
        Ok(Self(format!("{}://{host}{prefix}", if is_secure { "https" } else { "http" })))
    }
}

/// Text as one part of a path, a query or a header.
pub(super) fn escaped(text: &str) -> impl std::fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(text, RESERVED)
}
