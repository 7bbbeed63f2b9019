//! Runs `serve` on a free port, and makes requests of it.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command};

use serde_json::Value;

use crate::sandbox::{Sandbox, eventually};

/// Dropped, it is killed with no warning.
pub struct Service {
    child: Child,
    log: PathBuf,
    pub address: String,
}

impl Service {
    pub fn start(sandbox: &Sandbox, arguments: &str) -> Self {
        let log = sandbox.path("service.log");
        let mut command = sandbox.command(&format!("serve --listen 127.0.0.1:0 {arguments}"));
        let child = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        let mut service = Self { child, log, address: String::new() };
        eventually(|| {
            let (has_ended, log) = (service.child.try_wait().unwrap().is_some(), service.log());
            assert!(!has_ended, "{log}");
            let address = log.split_once("Listening on http://").and_then(|(_, rest)| rest.split_once('\n'));
            address.map(|(address, _)| service.address = address.into()).is_some()
        });
        service
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// Sends SIGTERM, and checks that it exits with 0.
    pub fn stop(mut self) {
        Command::new("bash").args(["-c", &format!("kill {}", self.child.id())]).status().unwrap();
        assert_eq!(self.child.wait().unwrap().code(), Some(0), "{}", self.log());
    }

    pub fn get(&self, path: &str) -> Reply {
        self.request("GET", path, &[], b"")
    }

    pub fn get_as(&self, token: &str, path: &str) -> Reply {
        self.request("GET", path, &[&format!("Authorization: Bearer {token}")], b"")
    }

    /// `path` may be a link of this service. Its blanks, double quotes and angle brackets are escaped here.
    pub fn request(&self, method: &str, path: &str, headers: &[&str], body: &[u8]) -> Reply {
        let path = path.trim_start_matches(&format!("http://{}", self.address));
        let path = [(' ', "%20"), ('"', "%22"), ('<', "%3C"), ('>', "%3E")]
            .iter()
            .fold(path.to_owned(), |path, (mark, escape)| path.replace(*mark, escape));
        let (address, length) = (&self.address, body.len());
        let head =
            format!("{method} {path} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\nContent-Length: {length}");
        let head = [&[head.as_str()], headers, &["\r\n"]].concat().join("\r\n");
        let (mut stream, mut reply) = (TcpStream::connect(address).unwrap(), Vec::new());
        // The service may answer and close before it has read everything.
        let _ = stream.write_all(&[head.as_bytes(), body].concat());
        let _ = stream.read_to_end(&mut reply);
        Reply::parse(&reply)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Reply {
    pub status: u16,
    head: String,
    pub body: Vec<u8>,
    /// Whether a chunked body lacks its last chunk.
    pub is_cut_short: bool,
}

fn split_at<'a>(bytes: &'a [u8], mark: &[u8]) -> Option<(&'a str, &'a [u8])> {
    let place = bytes.windows(mark.len()).position(|window| window == mark)?;
    Some((str::from_utf8(&bytes[..place]).ok()?, &bytes[place + mark.len()..]))
}

impl Reply {
    fn parse(bytes: &[u8]) -> Self {
        let (head, mut rest) = split_at(bytes, b"\r\n\r\n").expect("there was no reply");
        let mut reply =
            Self { status: head[9..12].parse().unwrap(), head: head.into(), body: rest.into(), is_cut_short: false };
        if reply.header("transfer-encoding").is_some() {
            (reply.body, reply.is_cut_short) = (Vec::new(), true);
            while let Some((size, after)) = split_at(rest, b"\r\n") {
                let size = usize::from_str_radix(size, 16).unwrap();
                reply.body.extend(after.iter().take(size));
                reply.is_cut_short = size > 0;
                rest = after.get(size + 2..).unwrap_or_default();
            }
        }
        reply
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    #[track_caller]
    pub fn has_status(&self, status: u16) -> &Self {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.text().contains(text), "{text:?} is not in:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|why| panic!("{why}:\n{}", self.text()))
    }
}
