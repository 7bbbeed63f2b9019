//! Stands in for the HTTP client in a build without it.

use std::time::Duration;

use url::Url;

pub(super) fn exchange(
    _: Url,
    _: Option<String>,
    _: Option<&(String, String)>,
    _: Duration,
) -> Result<(u16, Vec<u8>), String> {
    Err("this build has no client for one: build with the cargo feature \"registry\"".into())
}
