//! What stands between the S3 client and the network.
//!
//! An error reply can echo the key id, the signature and the session token, so only its code is let through.

use async_trait::async_trait;
use http_body_util::BodyExt;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpResponseBody, HttpService,
    ReqwestConnector,
};
use reqwest::Method;
use reqwest::header::{AUTHORIZATION, HeaderValue, IF_NONE_MATCH};

use crate::fault::{Fault, is_outage};
use crate::root_cause;

tokio::task_local! {
    /// Set while a multipart upload that must replace nothing is completed. The client has no option for that.
    pub(crate) static COMPLETES_NEW_OBJECT: bool;
}

#[derive(Debug)]
pub(crate) struct Connector;

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Transport(ReqwestConnector::default().connect(options)?)))
    }
}

#[derive(Debug)]
struct Transport(HttpClient);

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        if request.method() == Method::POST && COMPLETES_NEW_OBJECT.try_get().unwrap_or(false) {
            request.headers_mut().insert(IF_NONE_MATCH, HeaderValue::from_static("*"));
        }
        let writes = matches!(*request.method(), Method::PUT | Method::POST);
        let is_conditional = request.headers().contains_key(IF_NONE_MATCH);
        let asks_for_role =
            request.uri().path().starts_with("/latest/") && !request.headers().contains_key(AUTHORIZATION);
        let server = request.uri().authority().map(ToString::to_string).unwrap_or_default();
        let lost = move |cause: HttpError| match cause.kind() {
            HttpErrorKind::InvalidRequest => cause,
            _ if asks_for_role => HttpError::new(HttpErrorKind::Unknown, Fault::no_credentials()),
            _ => error(Fault::unreachable(&server, &root_cause(&cause))),
        };
        let (reply, body) = self.0.execute(request).await.map_err(&lost)?.into_parts();
        if (reply.status.is_success() && !writes) || asks_for_role {
            return Ok(HttpResponse::from_parts(reply, HttpResponseBody::new(body.map_err(lost))));
        }
        let body = body.bytes().await.map_err(lost)?;
        let code = code_in(&body);
        if reply.status.is_success() {
            // A copy or the end of an upload can fail after its 200. The client goes by the code to try it again.
            let body = if is_error(&body) { format!("<Error><Code>{code}</Code></Error>").into() } else { body };
            return Ok(HttpResponse::from_parts(reply, body.into()));
        }
        if matches!(reply.status.as_u16(), 304 | 404 | 412) && code != "NoSuchBucket" {
            return Ok(HttpResponse::from_parts(reply, String::new().into()));
        }
        let region = reply.headers.get("x-amz-bucket-region").and_then(|region| region.to_str().ok());
        Err(error(Fault::of_reply(reply.status, &code, region, is_conditional)))
    }
}

/// The client sends a request again after any outage. Whoever makes a conditional put must therefore check, if it
/// is refused, whether an earlier try had succeeded.
fn error(fault: Fault) -> HttpError {
    HttpError::new(if is_outage(&fault.to_string()) { HttpErrorKind::Request } else { HttpErrorKind::Unknown }, fault)
}

fn is_error(body: &[u8]) -> bool {
    let root = body.split(|byte| *byte == b'<').skip(1).find(|tag| !tag.starts_with(b"?"));
    root.is_some_and(|tag| tag.starts_with(b"Error"))
}

fn code_in(body: &[u8]) -> String {
    let text = String::from_utf8_lossy(body);
    let rest = text.split_once("<Code>").map_or("", |(_, rest)| rest);
    rest.chars().take_while(char::is_ascii_alphanumeric).take(64).collect()
}
