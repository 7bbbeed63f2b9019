//! What the service refuses: faulty settings, strangers, and more than it can take.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::posting::{CSV, configured, gzip, properties};
use crate::sandbox::{Sandbox, eventually};
use crate::service::Service;

/// Sends the start of a request, and leaves the connection open.
fn begin(service: &Service, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&service.address).unwrap();
    stream.write_all(text.as_bytes()).unwrap();
    stream
}

fn rest_of(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

const POST: &str = "POST /ingest/t HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n";

#[test]
fn a_faulty_configuration_is_refused_with_its_line() {
    let sandbox = Sandbox::new();
    for (second_line, message) in [
        ("lisen = 1", "unknown key \"lisen\"; did you mean \"listen\"?"),
        ("listen = \"192.0.2.1:80\"", "add tokens"),
        ("limits.body-size = big", "give a size"),
        ("flush { interval = 5 }", "with its unit"),
        ("flows.a { converter = wether }", "did you mean"),
        ("flows.a { store = other }", "not a name under \"stores\""),
        ("flows.a { key = id }", "mode = modify"),
        ("flows.a { converter = weather, mode = patch, key = staton }", "did you mean \"station\""),
        ("flows.a { schema = missing }", "no such file"),
        ("flows { a.type = t, b.type = t }", "already takes"),
        ("flows.a.source.type = ftp", "is not known"),
        ("tokens.a = hunter2", "write a token as"),
        ("tokens.a { secret = hunter2, scope = all }", "read, write"),
        ("tls { certificate = missing.pem, key = missing.pem }", "cannot read the certificates"),
        ("stores.a = \"service.conf\"", "not a GeoPackage"),
        ("definitions = missing.conf", "missing.conf"),
        ("include \"missing.conf\"", "missing.conf"),
    ] {
        sandbox.write("service.conf", format!("# The first line.\n{second_line}\n"));
        let ran = sandbox.run("serve --config service.conf");
        ran.exits(1).says("service.conf:2:").says(message);
        assert!(!ran.stderr.contains("hunter2"));
    }
}

#[test]
#[cfg(feature = "files")]
fn the_example_configuration_starts() {
    let sandbox = Sandbox::new();
    let example = sandbox.copy("examples/service.conf").read("examples/service.conf");
    let config = example.replace("${GEOINGEST_WRITE_TOKEN}", "w").replace("${GEOINGEST_READ_TOKEN}", "r");
    sandbox.write("service.conf", config).copy("examples/weather.csv");
    let (service, body) = (Service::start(&sandbox, "--config service.conf"), sandbox.read("examples/weather.csv"));
    service.post("/ingest/weather", "Authorization: Bearer w", body).has_status(200);
    service.stop();
    assert_eq!(sandbox.names("").iter().filter(|name| name.contains(".gpkg")).count(), 1);
}

#[test]
fn with_no_tokens_a_foreign_host_or_origin_is_refused() {
    let (sandbox, service) = configured("");
    let own = format!("Origin: http://{}", service.address);
    for (origin, status) in [("Origin: http://example.com", 403), ("Origin: null", 403), (&own, 200)] {
        service.post("/ingest/t", origin, "n\n1").has_status(status);
    }
    for (host, status) in [("example.com", 403), ("localhost.example.com:80", 403), ("[::1]:80", 200)] {
        let reply = rest_of(begin(&service, &format!("GET /collections HTTP/1.0\r\nHost: {host}\r\n\r\n")));
        assert_eq!(reply[9..12], status.to_string());
    }
    assert_eq!(sandbox.count("geoingest.gpkg"), 1);
}

#[test]
fn a_token_needs_the_scope_and_changes_only_what_it_may_see() {
    let (sandbox, service) = configured(
        r#"tokens {
             reader { secret = s-reader, scope = read, authorisations = [ops] }
             device { secret = s-device, scope = write }
             ops { secret = s-ops, scope = [read, write], authorisations = [ops] }
           }
           flows.t { type = t, spec = "n:Integer", converter = """{
             type = delimited-text, format = CSV, id-field = "$1", options.validators = []
             fields = [{ name = n, transform = "$2" }]
             user-data { "geomesa.feature.visibility" = "$3" }
           }""" }"#,
    );
    let send = |token, path, body: &str| {
        let headers = [CSV, &format!("Authorization: Bearer s-{token}"), &format!("Idempotency-Key: {body}")];
        service.request("POST", path, &headers, body.as_bytes())
    };
    assert_eq!(service.post("/ingest/t", CSV, "a,1,").has_status(401).header("www-authenticate"), Some("Bearer"));
    for path in ["/ingest/t", "/flume/t", "/schemas"] {
        send("other", path, "a,1,").has_status(401);
        send("reader", path, "a,1,").has_status(403);
    }
    service.get_as("s-device", "/collections").has_status(403);

    send("device", "/ingest/t", "a,1,ops").has_status(200);
    send("device", "/ingest/t?mode=patch", "a,2,ops").has_status(422).says("nothing to patch");
    assert_eq!(send("ops", "/ingest/t?mode=patch", "a,3,ops").json()["updated"], 1);
    // The other token has used this key.
    assert_eq!(send("device", "/ingest/t?mode=modify", "a,3,ops").json()["inserted"], 1);
    assert_eq!(properties(&sandbox, "--auths ops"), json!([{"n": 3}, {"n": 3}]));
    assert!(!service.log().contains("s-"));
}

#[test]
fn a_body_is_limited_however_it_is_packed() {
    let (sandbox, service) = configured("limits.body-size = 100KB");
    let body = format!("n\n{}", "1\n".repeat(2 << 20));
    service.post("/ingest/t", CSV, &body).has_status(413);
    service.post("/ingest/t", "Content-Encoding: gzip", gzip(&body)).has_status(413);
    for path in ["/ingest/t", "/ingest/t?converter=counts&max-rejects=100%25"] {
        service.post(path, CSV, gzip(gzip(&body))).has_status(413);
    }
    let chunked = |size: usize| {
        let chunks = format!("2\r\nn\n\r\n{}0\r\n\r\n", "2\r\n1\n\r\n".repeat(size));
        rest_of(begin(&service, &format!("{POST}Transfer-Encoding: chunked\r\n\r\n{chunks}")))
    };
    assert!(chunked(60_000).starts_with("HTTP/1.1 413"));
    assert!(chunked(3).starts_with("HTTP/1.1 200"));
    assert_eq!(sandbox.count("geoingest.gpkg"), 3);
}

#[test]
fn a_client_that_stalls_or_leaves_stores_nothing() {
    let (sandbox, service) = configured("limits.client-timeout = 200ms");
    let half = format!("{POST}Content-Length: 9\r\n\r\nn\n1\n");
    drop(begin(&service, &half));
    assert!(rest_of(begin(&service, &half)).starts_with("HTTP/1.1 408"));
    assert_eq!(rest_of(begin(&service, POST)), "");
    assert_eq!(sandbox.count("geoingest.gpkg"), 0);
}

#[test]
fn a_full_queue_or_too_many_connections_get_503() {
    for limit in ["queued-bytes = 100KB", "connections = 1"] {
        let (_sandbox, service) = configured(&format!("limits.{limit}"));
        let mut hog = begin(&service, &format!("{POST}Content-Length: 99000\r\nExpect: 100-continue\r\n\r\n"));
        hog.read_exact(&mut [0; 12]).unwrap();
        assert_eq!(service.post("/ingest/t", CSV, "n\n1").has_status(503).header("retry-after"), Some("1"));
        drop(hog);
        eventually(|| service.post("/ingest/t", CSV, "n\n1").status == 200);
    }
}

#[test]
#[cfg(feature = "files")]
fn sigterm_commits_what_waits_for_the_timer() {
    let (sandbox, service) = configured("stores.main = lake/, flush.interval = 1h");
    let mut waiting = begin(&service, &format!("{POST}Content-Length: 3\r\nExpect: 100-continue\r\n\r\n"));
    waiting.read_exact(&mut [0; 25]).unwrap();
    waiting.write_all(b"n\n1").unwrap();
    service.stop();
    assert!(rest_of(waiting).starts_with("HTTP/1.1 200"));
    assert_eq!(sandbox.count("lake/"), 1);
}
