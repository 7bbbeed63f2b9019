//! Who is asking, and what they may do.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, LazyLock};

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use geoingest_store::Authorisations;

use crate::{ApiError, Service};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    Read,
    Write,
}

pub struct Caller {
    /// The name of the token, which is no secret. It is empty in a service with no tokens.
    pub name: String,
    pub(crate) scopes: Vec<Scope>,
    /// A labelled feature that these cannot see must be neither shown, counted nor changed.
    pub authorisations: Authorisations,
}

impl Caller {
    pub(crate) fn may_read(&self) -> bool {
        self.scopes.contains(&Scope::Read)
    }
}

/// Only hashes are kept, so no secret can be printed, and the time that a look-up takes gives none away.
#[derive(Default)]
pub(crate) struct Tokens(HashMap<blake3::Hash, Arc<Caller>>);

impl Tokens {
    /// Returns the caller who had this secret before.
    pub fn add(&mut self, secret: &str, caller: Caller) -> Option<Arc<Caller>> {
        self.0.insert(blake3::hash(secret.as_bytes()), Arc::new(caller))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn caller(&self, headers: &HeaderMap, scope: Scope) -> Result<Arc<Caller>, ApiError> {
        static ANYONE: LazyLock<Arc<Caller>> = LazyLock::new(|| {
            let scopes = vec![Scope::Read, Scope::Write];
            Arc::new(Caller { name: String::new(), scopes, authorisations: Authorisations::default() })
        });
        if self.is_empty() {
            return Ok(Arc::clone(&ANYONE));
        }
        let refusal = |message| ApiError::new(StatusCode::UNAUTHORIZED, message);
        let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, secret) = credentials
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or_else(|| refusal("this needs a token: send the header Authorization: Bearer TOKEN"))?;
        let caller =
            self.0.get(&blake3::hash(secret.trim().as_bytes())).ok_or_else(|| refusal("the token is not known"))?;
        if !caller.scopes.contains(&scope) {
            let deed = if scope == Scope::Read { "read" } else { "write" };
            return Err(ApiError::new(StatusCode::FORBIDDEN, format!("this token does not have the scope {deed}")));
        }
        Ok(Arc::clone(caller))
    }
}

/// A handler that takes this runs only for a caller who may read.
pub struct CanRead(pub Arc<Caller>);

/// A handler that takes this runs only for a caller who may write.
pub struct CanWrite(pub Arc<Caller>);

impl FromRequestParts<Arc<Service>> for CanRead {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, service: &Arc<Service>) -> Result<Self, ApiError> {
        service.config.tokens.caller(&parts.headers, Scope::Read).map(Self)
    }
}

impl FromRequestParts<Arc<Service>> for CanWrite {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, service: &Arc<Service>) -> Result<Self, ApiError> {
        service.config.tokens.caller(&parts.headers, Scope::Write).map(Self)
    }
}

/// With no tokens, only being on this machine gives the right to ask. A web page from elsewhere can make a browser here
/// ask for it, either directly or by pointing its own name at the loopback address.
pub(crate) fn check_is_local(headers: &HeaderMap) -> Result<(), ApiError> {
    let refusal = |name| {
        let message = format!("a service with no tokens refuses a foreign {name}: use localhost, or configure tokens");
        Err(ApiError::new(StatusCode::FORBIDDEN, message))
    };
    // No browser leaves the host out.
    let host = headers.get(header::HOST).map_or("localhost", |host| host.to_str().unwrap_or_default());
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    let is_loopback = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    if !is_loopback && !name.eq_ignore_ascii_case("localhost") {
        return refusal("Host");
    }
    let is_ours = |origin: &str| origin.split_once("://").is_some_and(|(_, own)| own.eq_ignore_ascii_case(host));
    match headers.get(header::ORIGIN) {
        Some(origin) if !origin.to_str().is_ok_and(is_ours) => refusal("Origin"),
        _ => Ok(()),
    }
}
