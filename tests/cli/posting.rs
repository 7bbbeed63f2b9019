//! What the service makes of what is posted to it.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::sandbox::{STORES, Sandbox, json_lines};
use crate::service::{Reply, Service};

pub const JSON: &str = "Content-Type: application/json";
pub const CSV: &str = "Content-Type: text/csv";
const AVRO: &str = "Content-Type: avro/binary";

/// A converter of lines such as `a1,7`, which also stores the variable `site` as `place`.
pub const COUNTS: &str = r#"
    geomesa.sfts.counts.attributes = [{ name = n, type = Integer }, { name = place, type = String }]
    geomesa.converters.counts {
      type = delimited-text, format = CSV, id-field = "$1", options.validators = []
      fields = [{ name = n, transform = "$2::int" }, { name = place, transform = "$site" }]
    }"#;

impl Service {
    pub fn post(&self, path: &str, header: &str, body: impl AsRef<[u8]>) -> Reply {
        self.request("POST", path, &[header], body.as_ref())
    }
}

pub fn configured(config: &str) -> (Sandbox, Service) {
    let sandbox = Sandbox::new();
    sandbox.write("counts.conf", COUNTS).write("service.conf", format!("definitions = counts.conf\n{config}"));
    let service = Service::start(&sandbox, "--config service.conf");
    (sandbox, service)
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn properties(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.features(&format!("export {arguments}")).iter().map(|feature| feature["properties"].clone()).collect()
}

fn figures(reply: &Reply) -> [u64; 3] {
    ["read", "written", "rejected"].map(|name| reply.json()[name].as_u64().unwrap())
}

#[test]
fn a_type_is_inferred_and_later_bodies_are_read_as_it() {
    for store in STORES {
        let (sandbox, service) = configured(&format!("stores.main = \"{store}\", flush.interval = 10ms"));
        let first = service.post("/ingest/buoys", CSV, "code,depth,lon,lat\nA7,1.5,5,60\n");
        assert_eq!(figures(first.has_status(200)), [1, 1, 0]);
        service.post("/ingest/buoys", JSON, r#"{"lat": 61, "lon": 6, "code": "12", "depth": 2}"#).has_status(200);
        service.post("/ingest/buoys", JSON, r#"{"code": "B", "depth": 2, "lon": 6, "lat": 6, "x": 1}"#).has_status(409);
        service.stop();
        let mut stored = properties(&sandbox, &format!("-c {store} -a code,depth")).as_array().unwrap().clone();
        stored.sort_by_key(Value::to_string);
        assert_eq!(stored, [json!({"code": "12", "depth": 2.0}), json!({"code": "A7", "depth": 1.5})]);
    }
}

#[test]
fn a_body_is_read_by_its_own_evidence_and_not_by_that_of_one_like_it() {
    let (sandbox, service) = configured("flows.t.schema-compatibility = update");
    let send = |day: &str, n: &str| service.post("/ingest/t", JSON, format!(r#"{{"day": "{day}", "n": {n}}}"#));
    for _ in 0..2 {
        send("13/01/2024", "1").has_status(200);
    }
    send("01/14/2024", "1").has_status(200);
    send("01/02/2024", "1").has_status(422);
    send("13/01/2024", "1.5").has_status(200);
    let stored = properties(&sandbox, "");
    assert_eq!((&stored[2]["day"], &stored[3]["n"]), (&json!("2024-01-14T00:00:00.000Z"), &json!(1.5)));
}

#[test]
fn rejects_fail_a_request_unless_it_allows_them() {
    let (sandbox, service) = configured("");
    let (path, body) = ("/ingest/counts?converter=counts&site=north", "a,1\nb,many\n");
    let refused = service.post(path, CSV, body);
    assert_eq!(figures(refused.has_status(422)), [1, 0, 1]);
    let reject = &refused.json()["rejects"][0];
    assert_eq!((&reject["line"], &reject["field"], &reject["record"]), (&json!(2), &json!("n"), &json!("b,many")));
    assert_eq!(sandbox.count("geoingest.gpkg"), 0);
    let kept = sandbox.names("geoingest.gpkg.service/refused");
    assert_eq!(sandbox.read(&format!("geoingest.gpkg.service/refused/{}", kept[0])), body);
    assert!(sandbox.read(&format!("geoingest.gpkg.service/refused/{}", kept[1])).contains(path));

    assert_eq!(figures(service.post(&format!("{path}&max-rejects=1"), CSV, body).has_status(200)), [2, 1, 1]);
    assert_eq!(properties(&sandbox, ""), json!([{"n": 1, "place": "north"}]));
    let [log] = &sandbox.names("geoingest.gpkg.service/rejects")[..] else { panic!("there is not one rejects file") };
    let [line] = &json_lines(&sandbox.read(&format!("geoingest.gpkg.service/rejects/{log}")))[..] else { panic!() };
    assert_eq!((&line["record"], &line["variables"]["site"]), (&json!("b,many"), &json!("north")));
}

#[test]
fn the_oldest_refused_bodies_make_way() {
    let (sandbox, service) = configured("limits.refused-bytes = 30KB");
    for number in 0..9 {
        service.post("/ingest/counts?converter=counts", CSV, format!("{number},x")).has_status(422);
    }
    let folder = "geoingest.gpkg.service/refused";
    let bodies = sandbox.names(folder).into_iter().step_by(2).map(|name| sandbox.read(&format!("{folder}/{name}")));
    assert_eq!(bodies.collect::<Vec<_>>(), ["6,x", "7,x", "8,x"]);
}

#[test]
fn large_and_compressed_bodies_are_stored_whole_or_not_at_all() {
    let (sandbox, service) = configured("flows.counts.converter = counts");
    let body = format!("{},1\n", "a".repeat(200)).repeat(6000);
    let compressed = |body: Vec<u8>| service.request("POST", "/ingest/counts", &[CSV, "Content-Encoding: gzip"], &body);
    assert_eq!(figures(service.post("/ingest/counts", CSV, &body).has_status(200)), [6000, 6000, 0]);
    assert_eq!(figures(compressed(gzip(&body)).has_status(200)), [6000, 6000, 0]);
    assert_eq!(figures(compressed([gzip("a,1\n"), gzip("b,2\n")].concat()).has_status(200)), [2, 2, 0]);
    service.post("/ingest/counts", "Content-Type: application/gzip", gzip("c,3")).has_status(200);

    service.post("/ingest/counts", CSV, body.clone() + "z,z\n").has_status(422);
    for whole in [gzip(&body), gzip("a,1\n")] {
        compressed(whole[..whole.len() - 4].into()).has_status(400);
    }
    compressed("a,1\n".into()).has_status(400);
    assert_eq!(sandbox.count("geoingest.gpkg"), 12_003);
}

#[test]
fn faulty_requests_get_their_status_and_a_cause() {
    let (sandbox, service) = configured("");
    for (path, header, body, status, cause) in [
        ("/ingest/t", JSON, "{\"a\": ", 400, "line 1"),
        ("/ingest/t", JSON, "", 400, "no records"),
        ("/ingest/t", "Content-Type: image/png", "a\n1", 415, "Content-Type"),
        ("/ingest/t", "Content-Encoding: br", "a\n1", 415, "gzip"),
        ("/ingest/t", AVRO, "a", 400, "needs a schema"),
        ("/ingest/t", CSV, "day\n01/02/2024\n", 422, "geoingest infer"),
        ("/ingest/t", CSV, "a,1,5,6\nb,2,5,6\n", 400, "geoingest infer"),
        ("/ingest/t?mode=modify&key=b", CSV, "a\n1", 400, "key: t has no attribute"),
        ("/ingest/t?converter=count", CSV, "a,1", 400, "\"count\" is not one of counts"),
        ("/ingest/t?mode=upsert", CSV, "a\n1", 400, "mode"),
        ("/ingest/t?key=a", CSV, "a\n1", 400, "mode=modify"),
        ("/ingest/t?mode=patch&key=a", CSV, "a\n1", 404, "to patch"),
        ("/ingest/t?max-rejects=some", CSV, "a\n1", 400, "max-rejects"),
        ("/ingest/t?converter=counts.conf", CSV, "a,1", 400, "converter"),
        ("/ingest/t?converter=..%2Fcounts", CSV, "a,1", 400, "not a path"),
        ("/ingest/t?converter=%7Btype=json%7D", CSV, "a,1", 400, "not a path"),
        ("/ingest/..%2Ft", CSV, "a\n1", 400, "name"),
        ("/ingest/%FF", CSV, "a\n1", 400, "UTF-8"),
        ("/flume/t", JSON, r#"{"body": "a"}"#, 400, "array"),
        ("/schemas", JSON, r#"{"type": "recrod"}"#, 400, "recrod"),
    ] {
        let reply = service.post(path, header, body);
        let error = reply.json()["error"].as_str().unwrap().to_owned();
        assert!(reply.status == status && error.contains(cause), "{path} {body}: {} {error}", reply.status);
        assert!(!error.contains("--") || error.contains("options of geoingest infer"), "{error}");
    }
    service.get("/ingest/t").has_status(405);
    assert!(!sandbox.path("geoingest.gpkg").exists());
}

#[test]
fn a_type_is_created_in_the_store_that_another_source_sends_it_to() {
    let flow = "flows.t { source { type = folder, path = in }, store = b }";
    let (sandbox, service) = configured(&format!("stores {{ a = a.gpkg, b = b.gpkg }}\n{flow}"));
    service.post("/ingest/t", CSV, "n\n1").has_status(200);
    assert_eq!(service.get("/collections/t").json()["itemCount"], 1);
    assert!(sandbox.count("b.gpkg") == 1 && !sandbox.path("a.gpkg").exists());
}

#[test]
fn new_types_can_be_forbidden() {
    let (_sandbox, service) = configured("new-types = false, flows.known {}");
    service.post("/ingest/other", CSV, "a\n1").has_status(404);
    service.post("/ingest/known", CSV, "a\n1").has_status(200);
}

#[test]
fn a_repeated_key_gets_the_first_reply_even_after_a_restart() {
    for store in STORES {
        let config = format!("stores.main = \"{store}\", flush.interval = 10ms, flows.counts.converter = counts");
        let (sandbox, service) = configured(&config);
        let send = |service: &Service, key: &str, body: &str| {
            let key = format!("Idempotency-Key: {key}");
            service.request("POST", "/ingest/counts?max-rejects=1", &[CSV, &key], body.as_bytes())
        };
        send(&service, "k", "a,x\nb,x").has_status(422);
        let first = send(&service, "k", "a,1\nb,x");
        assert_eq!((figures(first.has_status(200)), first.header("idempotent-replayed")), ([2, 1, 1], None));
        drop(service);

        let service = Service::start(&sandbox, "--config service.conf");
        for body in ["a,1\nb,x", "c,3", "d,x\ne,x"] {
            let again = send(&service, "k", body);
            assert_eq!(
                (again.has_status(200).text(), again.header("idempotent-replayed")),
                (first.text(), Some("true"))
            );
        }
        std::thread::scope(|scope| {
            (0..8).for_each(|_| _ = scope.spawn(|| _ = send(&service, "l", "a,1").has_status(200)));
        });
        assert_eq!(sandbox.count(store), 2);
        assert_eq!(sandbox.run(&format!("history -c {store}")).stdout.lines().count(), 1);
    }
}

#[test]
fn a_modify_or_a_patch_is_chosen_by_parameters() {
    let (sandbox, service) = configured("");
    service.post("/ingest/t", CSV, "code,n,note\na,1,one\nb,2,two").has_status(200);
    let modified = service.post("/ingest/t?mode=modify&key=code", CSV, "code,n,note\nb,3,three\nc,4,four").json();
    assert_eq!((&modified["updated"], &modified["inserted"]), (&json!(1), &json!(1)));
    service.post("/ingest/t?mode=patch&key=code", JSON, r#"{"code": "a", "n": 5}"#).has_status(200);
    service.post("/ingest/t?mode=patch&key=code", CSV, "code,n\nb,6\nz,7").has_status(422).says("nothing to patch");
    let stored = properties(&sandbox, "-a n,note");
    assert_eq!(stored, json!([{"n": 5, "note": "one"}, {"n": 3, "note": "three"}, {"n": 4, "note": "four"}]));
}

#[test]
fn a_patch_through_a_flows_converter_leaves_other_attributes() {
    let (sandbox, service) = configured(
        r#"flows.t { spec = "n:Integer,note:String", type = t, converter = """{
             type = delimited-text, format = CSV, id-field = "$1", options.validators = []
             fields = [{ name = n, transform = "$2" }]
           }""" }"#,
    );
    service.post("/ingest/t", CSV, "a,1").has_status(200);
    sandbox.run("update-features -q INCLUDE --set note=kept --force").exits(0);
    service.post("/ingest/t?mode=patch", CSV, "a,2").has_status(200);
    assert_eq!(properties(&sandbox, ""), json!([{"n": 2, "note": "kept"}]));
}

#[test]
fn flume_events_are_one_transaction_and_their_headers_are_variables() {
    let (sandbox, service) = configured("flows.counts.converter = counts");
    let send = |path, events: Value| service.post(path, JSON, events.to_string());
    let events = json!([{"headers": {"site": "north"}, "body": "a,1"}, {"body": "b,2\nc,3"}]);
    assert_eq!(figures(send("/flume/counts?site=south", events).has_status(200)), [3, 3, 0]);
    assert_eq!(figures(send("/flume/counts", json!([])).has_status(200)), [0, 0, 0]);
    let refused = send("/flume/counts", json!([{"body": "d,4"}, {"body": "e,x"}, {"headers": {}}])).json();
    assert_eq!([&refused["rejects"][0]["line"], &refused["rejects"][1]["line"]], [2, 3]);
    let utf16: Vec<_> =
        r#"[{"headers": {"site": "Å"}, "body": "f,6"}]"#.encode_utf16().flat_map(u16::to_le_bytes).collect();
    service.post("/flume/counts", "Content-Type: application/json; charset=UTF-16LE", utf16).has_status(200);
    let sites = ["north", "south", "south", "Å"].map(|site| json!({"place": site}));
    assert_eq!(properties(&sandbox, "-a place"), json!(sites));

    send("/flume/plain", json!([{"body": r#"{"n": 1}"#}, {"body": "{\n\"n\": 2}"}])).has_status(200);
    send("/flume/plain", json!([{"body": "n"}, {"body": "3"}])).has_status(422).says("needs a converter");
    let spread = send("/flume/plain", json!([{"body": "{\n\"n\": 3\n}"}, {"body": r#"{"n": "x"}"#}])).json();
    assert_eq!(spread["rejects"][0]["line"], 2);
    assert_eq!(properties(&sandbox, "-f plain"), json!([{"n": 1}, {"n": 2}]));
}

const EVENT: &str =
    r#"{"type":"record","name":"Event","fields":[{"name":"id","type":"int"},{"name":"message","type":"string"}]}"#;

/// An `EVENT`, whose id is below 64.
fn datum(id: u8, message: &str) -> Vec<u8> {
    [&[id * 2, u8::try_from(message.len() * 2).unwrap()], message.as_bytes()].concat()
}

#[test]
fn bare_avro_names_its_schema_in_any_of_flumes_ways() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/event.avsc", listener.local_addr().unwrap());
    let sandbox = Sandbox::new();
    let config = format!("schemas {{ folder = avro, urls {{ \"{url}\" = event }} }}, flows.plain.schema = event");
    sandbox.write("avro/event.avsc", EVENT).write("service.conf", config);
    let service = Service::start(&sandbox, "--config service.conf");
    let other = EVENT.replace("Event", "Other");
    let names = service.post("/schemas", JSON, &other).has_status(200).json();
    drop(service);

    let service = Service::start(&sandbox, "--config service.conf");
    assert_eq!(service.post("/schemas", JSON, &other).json(), names);
    let ways = [
        ("hash", names["hash"].as_str().unwrap().to_owned()),
        ("id", names["id"].to_string()),
        ("url", url.clone()),
        ("literal", EVENT.into()),
    ];
    for (way, name) in &ways {
        let header = format!("flume.avro.schema.{way}: {name}");
        service.request("POST", "/ingest/events", &[AVRO, &header], &datum(1, way)).has_status(200);
        service.post(&format!("/ingest/events?flume.avro.schema.{way}={name}"), AVRO, datum(2, way)).has_status(200);
    }
    assert_eq!(
        properties(&sandbox, "-f events -q \"message = 'url'\""),
        json!([{"id": 1, "message": "url"}, {"id": 2, "message": "url"}])
    );
    service.post(&format!("/ingest/events?flume.avro.schema.url={url}2"), AVRO, datum(3, "")).has_status(400);
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());

    // The id -16 and a length of 1,093 bytes, which start as gzip does.
    let like_gzip = [&[0x1f, 0x8a, 0x11][..], &[b'a'; 1093]].concat();
    service.post("/ingest/plain", AVRO, like_gzip).has_status(200);
    service.post("/ingest/plain", AVRO, &datum(4, "cut short")[..5]).has_status(400);
    assert_eq!(properties(&sandbox, "-f plain -a id"), json!([{"id": -16}]));
}

#[test]
fn old_and_new_clients_share_a_type_under_update() {
    let newer = EVENT.replace("}]}", r#"},{"name":"level","type":"int"}]}"#);
    for store in STORES {
        let config = format!("stores.main = \"{store}\", flush.interval = 50ms, flows.t.schema-compatibility = update");
        let (sandbox, service) = configured(&config);
        let avro = |schema: &str, body: Vec<u8>| {
            service.request("POST", "/ingest/t", &[AVRO, &format!("flume.avro.schema.literal: {schema}")], &body)
        };
        let send = |id: u8| match id % 4 {
            0 => avro(EVENT, datum(id, "old")),
            1 => avro(&newer, [datum(id, "new"), vec![14]].concat()),
            2 => service.post("/ingest/t", JSON, json!({"id": id, "message": "old"}).to_string()),
            _ => service.post("/ingest/t", JSON, json!({"id": id, "message": "new", "level": 7}).to_string()),
        };
        std::thread::scope(|scope| (0..32).for_each(|id| _ = scope.spawn(move || _ = send(id).has_status(200))));
        let stored = properties(&sandbox, &format!("-c {store} --sort-by id -a id,message,level"));
        let expected = (0..32).map(|id| match id % 2 {
            0 => json!({"id": id, "message": "old", "level": null}),
            _ => json!({"id": id, "message": "new", "level": 7}),
        });
        assert_eq!(stored, expected.collect::<Value>());
    }
}

#[test]
fn geoavro_is_stored_under_the_name_in_the_path() {
    let sandbox = Sandbox::new();
    sandbox.copy("examples/weather.csv").run("convert -C weather examples/weather.csv -o weather.avro").exits(0);
    let service = Service::start(&sandbox, "");
    let body = std::fs::read(sandbox.path("weather.avro")).unwrap();
    service.post("/ingest/copy", "Content-Type: application/avro-binary", body).has_status(200);
    assert_eq!(sandbox.features("export -f copy"), sandbox.features("convert -C weather examples/weather.csv"));
}

#[test]
fn each_of_many_requests_at_once_gets_its_own_verdict() {
    let (sandbox, service) = configured("flows.counts.converter = counts");
    let send = |client: usize, turn: usize| {
        let (number, site) = (client * 100 + turn, format!("s{client}"));
        let (rest, status, written) =
            [("", 200, 1), ("b,0", 200, 2), ("c,x", 422, 0), ("\"d", 422, 0)][(client + turn) % 4];
        let reply = service.post(&format!("/ingest/counts?site={site}"), CSV, format!("a,{number}\n{rest}"));
        assert_eq!(reply.has_status(status).json()["written"], written);
        (status == 200).then(|| json!({"n": number, "place": site}))
    };
    let expected: Value = std::thread::scope(|scope| {
        let client = |client| scope.spawn(move || (1..=12).filter_map(|turn| send(client, turn)).collect::<Vec<_>>());
        (0..16).map(client).collect::<Vec<_>>().into_iter().flat_map(|client| client.join().unwrap()).collect()
    });
    assert_eq!(properties(&sandbox, "-q 'n > 0' --sort-by n"), expected);
}
