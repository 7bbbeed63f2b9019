//! The registry client, against a stand-in on a loopback port.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use geoingest_avro::{LookupError, Registry, Schemas};
use serde_json::{Value, json};

use crate::avro_reading::{PING, properties, record};
use crate::sandbox::Sandbox;

/// `ann:p@ss`
const AUTHORIZATION: &str = "authorization: Basic YW5uOnBAc3M=";

fn reply(request: &str, body: &[u8]) -> (u16, Value) {
    let spot = json!({"type": "record", "name": "geo.Spot", "fields": [
        {"name": "lon", "type": "double"}, {"name": "lat", "type": "double"}, {"name": "kind", "type": "Kind"}]});
    let kind = json!({"type": "enum", "name": "Kind", "namespace": "geo", "symbols": ["fix", "guess"]});
    let reference = |name: &str, subject: &str| json!([{"name": name, "subject": subject, "version": 3}]);
    let sighting = record(&json!([{"name": "at", "type": "geo.Spot"}, {"name": "again", "type": "geo.Kind"}]));
    match request {
        "GET /schemas/ids/42" | "GET /subjects/pings-value/versions/latest" => (200, json!({"schema": PING})),
        "GET /schemas/ids/7" => (200, json!({"schema": sighting, "references": reference("geo.Spot", "a/spot")})),
        "GET /subjects/a%2Fspot/versions/3" => {
            (200, json!({"schema": spot.to_string(), "references": reference("geo.Kind", "kind")}))
        }
        "GET /subjects/kind/versions/3" => (200, json!({"schema": kind.to_string()})),
        "GET /schemas/ids/8" => (200, json!({"schema": "syntax = \"proto3\";", "schemaType": "PROTOBUF"})),
        "GET /schemas/ids/9" => (500, json!({"error_code": 50001, "message": "Error in the backend data store"})),
        "POST /subjects/demo.Ping/versions" if serde_json::from_slice::<Value>(body).unwrap()["schema"].is_string() => {
            (200, json!({"id": 42}))
        }
        "POST /subjects/R/versions" => (409, json!({"error_code": 409, "message": "incompatible"})),
        _ => (404, json!({"error_code": 40403, "message": "Schema not found"})),
    }
}

/// Returns its address and the requests that it has had.
fn stand_in() -> (String, Arc<Mutex<Vec<String>>>) {
    let (listener, requests) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (address, log) = (listener.local_addr().unwrap().to_string(), Arc::clone(&requests));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let head: Vec<_> =
                stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut body = vec![0; length.unwrap_or(0)];
            stream.read_exact(&mut body).unwrap();
            let request = head[0].trim_end_matches(" HTTP/1.1");
            log.lock().unwrap().push(request.into());
            let is_known = head.iter().any(|line| line == AUTHORIZATION);
            let (status, body) = if is_known { reply(request, &body) } else { (401, json!({"error_code": 401})) };
            write!(stream.get_mut(), "HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{body}").unwrap();
        }
    });
    (address, requests)
}

#[test]
fn references_are_followed_and_each_schema_is_fetched_once() {
    let (sandbox, (address, requests)) = (Sandbox::new(), stand_in());
    let message = [&b"\0\0\0\0\x07"[..], &1.5_f64.to_le_bytes(), &2.5_f64.to_le_bytes(), b"\x02\x00"].concat();
    sandbox.write("in.bin", message.repeat(50));
    let option = format!("--schema-registry http://ann:p%40ss@{address}");
    let features = sandbox.features(&format!("convert in.bin {option}"));
    assert_eq!((features.len(), &features[49]["geometry"]["coordinates"]), (50, &json!([1.5, 2.5])));
    assert_eq!([&features[0]["properties"]["at_kind"], &features[0]["properties"]["again"]], ["guess", "fix"]);
    assert_eq!(requests.lock().unwrap().len(), 3);
    let saved = sandbox.run(&format!("infer in.bin {option}")).stdout;
    assert!(saved.contains(&format!("\"http://{address}\"")) && !saved.contains("ann"), "{saved}");
}

#[test]
fn geomesas_converter_reads_frames_back_to_back() {
    let (sandbox, (address, _)) = (Sandbox::new(), stand_in());
    let converter = |user: &str| {
        format!(
            r#"converter {{ type = avro-schema-registry, schema-registry = "http://{user}{address}/"
               fields = [{{ name = n, transform = "avroPath($1, '/id')" }}] }}"#
        )
    };
    sandbox.write("in.bin", b"\0\0\0\0\x2a\x06\x00\0\0\0\0\x2a\x08\x02\x02").write("c.conf", converter("ann:p%40ss@"));
    let command = "convert in.bin -C c.conf -s n:Long";
    assert_eq!(properties(&sandbox, command), [json!({"n": 3}), json!({"n": 4})]);
    let refused = sandbox.write("c.conf", converter("ann:hunter2@")).run(command);
    assert!(!refused.exits(1).says("it answers 401").stderr.contains("hunter2"));
    sandbox
        .write("c.conf", converter(""))
        .shell(&format!("GEOINGEST_REGISTRY_AUTH=ann:p@ss geoingest {command}"))
        .exits(0);
}

#[test]
fn an_outage_is_told_from_an_unknown_id() {
    let (sandbox, (address, _)) = (Sandbox::new(), stand_in());
    let registry = Registry::new(&format!("http://{address}")).unwrap().with_credentials("ann", "p@ss");
    let schemas = Schemas::bundled().with_folder(&sandbox.path("s")).unwrap().with_registry(registry);
    assert!(matches!(schemas.by_id(1), Err(LookupError::Unknown(_))));
    assert!(matches!(schemas.by_id(8), Err(LookupError::Invalid(reason)) if reason.contains("PROTOBUF")));
    assert!(LookupError::is_outage(&schemas.by_id(9).unwrap_err().into()));
    assert!(!LookupError::is_outage(&schemas.by_id(1).unwrap_err().into()));
    assert_eq!(schemas.by_name("pings-value").unwrap().hash(), "41319bd057ebd42e");
    assert_eq!(schemas.by_url(&format!("http://{address}/schemas/ids/42")).unwrap().hash(), "41319bd057ebd42e");
    assert_eq!(schemas.register(PING).unwrap().0, 42);
    assert!(schemas.by_hash("41319bd057ebd42e").is_ok());
    assert!(matches!(schemas.register(&record(&json!([]))), Err(LookupError::Conflict(_))));

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let registry = Registry::new(&format!("http://{}", silent.local_addr().unwrap())).unwrap();
    let schemas = Schemas::default().with_registry(registry.with_timeout(Duration::from_millis(100)));
    assert!(matches!(schemas.by_id(42), Err(LookupError::Unavailable(reason)) if reason.contains("timed out")));
}
