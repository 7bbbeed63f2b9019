//! The words for a request to S3 that failed.
//!
//! The Delta, Parquet and Arrow libraries flatten the errors that pass through them into text. So a fault is known by
//! how its text begins, and can be found again in whatever was put before it.

use std::io::{self, ErrorKind};

use reqwest::StatusCode;

const OUTAGE: &str = "S3 is unavailable: ";
const REFUSAL: &str = "S3 refused the request: ";

pub(crate) const NO_CONDITIONAL_PUTS: &str = "conditional puts (If-None-Match), which keep one writer from replacing \
                                              another's work; use a server that has them";

#[derive(Debug)]
pub(crate) struct Fault(String);

impl std::fmt::Display for Fault {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Fault {}

impl Fault {
    pub fn unreachable(server: &str, cause: &str) -> Self {
        Self(format!(
            "{OUTAGE}no answer from {server} ({cause}); check the network and AWS_ENDPOINT_URL, and try again"
        ))
    }

    pub fn no_credentials() -> Self {
        Self(format!(
            "{OUTAGE}there are no credentials, and this machine offers no role; set AWS_ACCESS_KEY_ID and \
             AWS_SECRET_ACCESS_KEY, or AWS_SKIP_SIGNATURE=true for a public bucket"
        ))
    }

    /// `code` is S3's name for the error. `region` is where S3 says that the bucket is.
    pub fn of_reply(status: StatusCode, code: &str, region: Option<&str>, is_conditional: bool) -> Self {
        let reply = format!(
            "{} {}",
            status.as_u16(),
            Some(code).filter(|code| !code.is_empty()).or(status.canonical_reason()).unwrap_or("")
        );
        let advice = match (status.as_u16(), code) {
            (_, "NoSuchBucket") => "there is no such bucket; create it, or check its name".into(),
            (501, _) | (_, "NotImplemented") if is_conditional => format!("the server lacks {NO_CONDITIONAL_PUTS}"),
            (408 | 429 | 500 | 502.., _)
            | (_, "RequestTimeout" | "ConditionalRequestConflict" | "OperationAborted") => {
                return Self(format!("{OUTAGE}the server answers {reply}; try again later"));
            }
            (301 | 307, _) | (_, "AuthorizationHeaderMalformed" | "IllegalLocationConstraintException") => {
                format!("set AWS_REGION to {}", region.unwrap_or("the bucket's region"))
            }
            (_, "RequestTimeTooSkewed") => "this machine's clock is wrong".into(),
            (401 | 403, _) | (_, "ExpiredToken" | "InvalidToken") => {
                "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, and what they are allowed".into()
            }
            _ if is_conditional => format!("the server may lack {NO_CONDITIONAL_PUTS}"),
            _ => "check AWS_ENDPOINT_URL and the other AWS_ settings".into(),
        };
        Self(format!("{REFUSAL}{reply}: {advice}"))
    }
}

/// The part of an error's text that tells of a failed request to S3, if one caused it.
pub fn s3_fault_in(text: &str) -> Option<&str> {
    text.find(OUTAGE).or_else(|| text.find(REFUSAL)).map(|start| &text[start..])
}

/// Whether an error's text tells of a request that may succeed later.
pub fn is_outage(text: &str) -> bool {
    text.contains(OUTAGE)
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to map_err")]
pub(crate) fn plain(error: object_store::Error) -> io::Error {
    match error {
        object_store::Error::NotFound { .. } => io::Error::new(ErrorKind::NotFound, "there is no such object"),
        object_store::Error::AlreadyExists { .. } | object_store::Error::Precondition { .. } => {
            ErrorKind::AlreadyExists.into()
        }
        _ => {
            let text = error.to_string();
            io::Error::other(s3_fault_in(&text).unwrap_or(&text))
        }
    }
}
