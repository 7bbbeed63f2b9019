//! A file at an `https://` or `http://` address.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::{Client, StatusCode, Url};

use crate::{PATIENCE, root_cause, runtime};

/// Its user, password and query may be secrets, so it is displayed without them.
pub struct WebAddress {
    url: Url,
    client: Client,
}

fn failed(cause: reqwest::Error) -> io::Error {
    io::Error::other(root_cause(&cause.without_url()))
}

impl WebAddress {
    pub fn parse(text: &str) -> io::Result<Self> {
        let url = Url::parse(text).map_err(|cause| cause.to_string());
        // A slash or a hash in a password ends the host early, and would make the rest of it pass for a path.
        let is_cut = |url: &Url| {
            url.port().is_some()
                && url.username().is_empty()
                && url.as_str().contains('@')
                && !url.query().is_some_and(|query| query.contains('@'))
        };
        let url = url.and_then(|url| if is_cut(&url) { Err("it has an @ after its port".into()) } else { Ok(url) });
        let url = url.map_err(|cause| {
            let advice = "write special characters, in a password too, as %40, %2F and so on";
            io::Error::new(ErrorKind::InvalidInput, format!("a web address is not valid ({cause}): {advice}"))
        })?;
        let client = Client::builder()
            .user_agent(concat!("geoingest/", env!("CARGO_PKG_VERSION")))
            .https_only(url.scheme() == "https")
            .referer(false)
            .connect_timeout(Duration::from_secs(30))
            .read_timeout(PATIENCE);
        Ok(Self { url, client: client.build().map_err(failed)? })
    }

    /// The address of the file that differs from this one only in its extension.
    #[must_use]
    pub fn with_extension(&self, extension: &str) -> Self {
        let mut url = self.url.clone();
        url.set_path(&Path::new(self.url.path()).with_extension(extension).to_string_lossy());
        Self { url, client: self.client.clone() }
    }

    /// Makes the file only if the server has one, and fails with [`ErrorKind::NotFound`] if it has not.
    pub fn download(&self, to: &Path) -> io::Result<()> {
        runtime()?.block_on(async {
            let mut reply = self.client.get(self.url.clone()).send().await.map_err(failed)?;
            let (kind, advice) = match reply.status() {
                StatusCode::OK => {
                    let mut file = File::create_new(to)?;
                    let cut =
                        |cause| io::Error::other(format!("the download broke off ({}); try again", failed(cause)));
                    while let Some(piece) = reply.chunk().await.map_err(cut)? {
                        file.write_all(&piece)?;
                    }
                    return Ok(());
                }
                StatusCode::NOT_FOUND => (ErrorKind::NotFound, "check the address"),
                StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                    (ErrorKind::PermissionDenied, "check the password, or whether the signed address has expired")
                }
                _ => (ErrorKind::Other, "check the address, or try again later"),
            };
            Err(io::Error::new(kind, format!("the server answers {}; {advice}", reply.status())))
        })
    }
}

impl std::fmt::Display for WebAddress {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.url.origin().ascii_serialization())?;
        for part in self.url.path().split('/').skip(1) {
            let is_name = |name: &str| !name.contains(|c: char| c == '/' || c.is_control());
            let decoded = percent_decode_str(part).decode_utf8().ok().filter(|name| is_name(name));
            write!(out, "/{}", decoded.as_deref().unwrap_or(part))?;
        }
        Ok(())
    }
}
