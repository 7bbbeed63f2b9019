//! One request to a schema registry.

use std::error::Error;
use std::io::Read;
use std::time::Duration;

use geoingest_core::limits;
use reqwest::blocking::Client;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::redirect::Policy;
use url::Url;

const MEDIA_TYPE: &str = "application/vnd.schemaregistry.v1+json";

/// The status and body of the reply, or why there is none.
pub(super) fn exchange(
    url: Url,
    body: Option<String>,
    credentials: Option<&(String, String)>,
    timeout: Duration,
) -> Result<(u16, Vec<u8>), String> {
    let ask = move || -> Result<_, Box<dyn Error + Send + Sync>> {
        let client = Client::builder().redirect(Policy::none());
        // Plain HTTP must work on a machine with no certificates.
        let client = if url.scheme() == "http" { client.tls_certs_only([]) } else { client }.build()?;
        let mut request = match body {
            Some(body) => client.post(url).header(CONTENT_TYPE, MEDIA_TYPE).body(body),
            None => client.get(url),
        };
        if let Some((user, password)) = credentials {
            request = request.basic_auth(user, Some(password));
        }
        let response = request.header(ACCEPT, MEDIA_TYPE).timeout(timeout).send()?;
        let (status, mut bytes) = (response.status().as_u16(), Vec::new());
        response.take(limits::RECORD_BYTES as u64).read_to_end(&mut bytes)?;
        Ok((status, bytes))
    };
    // The blocking client may not be used on a thread of an async runtime, which the caller's may be.
    let outcome = std::thread::scope(|scope| scope.spawn(ask).join()).map_err(|_| "the request was abandoned")?;
    outcome.map_err(|error| {
        let causes = std::iter::successors(Some(&*error as &dyn Error), |&error| error.source());
        causes.last().map(ToString::to_string).unwrap_or_default()
    })
}
