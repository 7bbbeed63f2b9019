//! The service's flows of raw records from a topic, on a mock cluster.

use serde_json::json;

use crate::kafka::held;
use crate::kafka_mock::{Mock, Raw};
use crate::sandbox::{STORES, Sandbox, eventually, json_lines};
use crate::service::Service;

const CSV: &str = r#"{type=delimited-text, format=CSV, id-field="$1", fields=[{name=n, transform="$2::int"}]}"#;
const NAMED: &str =
    r#"{type=delimited-text, format=AUTO, id-field="$k", fields=[{name=k, column=k}, {name=n, column=n}]}"#;
const JSON: &str = r#"{type=json, id-field="$k", fields=[{name=k, path="$.k", json-type=string}, {name=n, path="$.n", json-type=integer}]}"#;
const SCHEMA: &str = r#"{"type":"record","name":"r","fields":[{"name":"n","type":"int"}]}"#;

fn cluster(topics: &[&str], partitions: i32) -> Mock {
    let mock = Mock::new();
    for topic in topics {
        mock.cluster().create_topic(topic, partitions, 1).unwrap();
    }
    mock
}

fn send(mock: &Mock, topic: &str, partition: i32, values: &[&[u8]]) {
    for value in values {
        mock.send(topic, &Raw { value: Some(value), partition, ..Raw::default() });
    }
}

/// A flow whose topic and type have its name.
fn flow(mock: &Mock, name: &str, of_source: &str, rest: &str) -> String {
    let brokers = mock.cluster().bootstrap_servers();
    let options = "options { session.timeout.ms = 3000, heartbeat.interval.ms = 300 }";
    let source =
        format!("type = kafka, brokers = \"{brokers}\", topic = {name}, max-latency = 50ms, {options}\n{of_source}");
    format!("flows.{name} {{ source {{ {source} }}\n type = {name}\n {rest} }}\n")
}

fn converting(converter: &str) -> String {
    format!("spec = \"n:Integer\", converter = \"\"\"{converter}\"\"\"")
}

fn rejects(sandbox: &Sandbox, flow: &str) -> (String, Vec<serde_json::Value>) {
    let folder = format!("state/{flow}.rejects");
    let path = format!("{folder}/{}", sandbox.names(&folder)[0]);
    let lines = json_lines(&sandbox.read(&path));
    (path, lines.iter().map(|line| json!([line["input"], line["line"], line["record"]])).collect())
}

#[test]
fn each_text_message_is_a_small_input() {
    let (sandbox, mock) = (Sandbox::new(), cluster(&["csv", "named", "json"], 2));
    send(&mock, "csv", 1, &[b"a,1", b"b,2\nc,x\nd,4\n", b"", b"e,5\r\n"]);
    mock.send("csv", &Raw { key: Some(b"gone"), ..Raw::default() });
    send(&mock, "named", 0, &[b"k,n\na,1", b"other,names\n1,2", b"n;k\n2;b\n"]);
    send(&mock, "json", 0, &[br#"{"k":"a","n":1}"#, b"{\"k\":", b"{\n  \"k\": \"b\",\n  \"n\": 2\n}"]);
    let flows =
        [("csv", CSV), ("named", NAMED), ("json", JSON)].map(|(name, text)| flow(&mock, name, "", &converting(text)));
    sandbox.write("s.conf", format!("state-folder = state\n{}", flows.concat()));
    let service = Service::start(&sandbox, "--config s.conf");
    for (name, expected) in [("csv", "a=1 b=2 d=4 e=5"), ("named", "a=1 b=2"), ("json", "a=1 b=2")] {
        eventually(|| held(&sandbox, &format!("-f {name}")) == expected);
    }
    service.get("/metrics").says("source=\"kafka\"");
    service.stop();

    assert_eq!(rejects(&sandbox, "named").1, [json!(["named/0", 1, "other,names\n1,2"])]);
    assert_eq!(rejects(&sandbox, "json").1, [json!(["json/0", 1, "{\"k\":"])]);
    let (path, lines) = rejects(&sandbox, "csv");
    assert_eq!(lines, [json!(["csv/1", 1, "c,x"]), json!(["csv/1", 2, ""])]);
    let lenient = CSV.replace("::int", "");
    sandbox.run(&format!("put --from-rejects {path} -f again -s n:String -C '{lenient}' --report -"));
    assert_eq!(held(&sandbox, "-f again"), "c=x");
}

#[test]
fn avro_needs_no_converter_and_may_have_confluents_framing() {
    let (sandbox, mock) = (Sandbox::new(), cluster(&["bare", "framed"], 1));
    let schema = format!("schema = \"\"\"{SCHEMA}\"\"\"");
    let flows = [flow(&mock, "bare", "", &schema), flow(&mock, "framed", "framing = confluent", &schema)];
    sandbox.write("s.conf", format!("state-folder = state\n{}", flows.concat()));
    let service = Service::start(&sandbox, "--config s.conf");
    let newer = SCHEMA.replace("[{", r#"[{"name":"added","type":"boolean"},{"#);
    let id = service.request("POST", "/schemas", &["Content-Type: application/json"], newer.as_bytes()).json()["id"]
        .as_u64();
    let framed = [&[0][..], &u32::try_from(id.unwrap()).unwrap().to_be_bytes(), &[1, 14]].concat();
    send(&mock, "bare", 0, &[&[0x80], &[12]]);
    send(&mock, "framed", 0, &[&[0, 0x7f, 0, 0, 1, 2], &framed]);
    eventually(|| [held(&sandbox, "-f bare -a n"), held(&sandbox, "-f framed -a n")] == ["6", "7"]);
    service.stop();
    assert_eq!([rejects(&sandbox, "bare").1.len(), rejects(&sandbox, "framed").1.len()], [1, 1]);
}

#[test]
fn instances_share_a_topic_and_one_takes_over_from_another_that_is_killed() {
    let (store, mock) = (Sandbox::new(), cluster(&["csv"], 4));
    let location = format!("{}", store.path(STORES[STORES.len() - 1]).display());
    let config = format!("stores.main = \"{location}\"\n{}", flow(&mock, "csv", "", &converting(CSV)));
    let homes = [Sandbox::new(), Sandbox::new()];
    let [first, second] = homes.each_ref().map(|home| Service::start(home.write("s.conf", &config), "--config s.conf"));
    let wave = |numbers: std::ops::Range<i32>| {
        numbers.for_each(|n| send(&mock, "csv", n % 4, &[format!("{n},{n}").as_bytes()]));
    };
    wave(0..40);
    eventually(|| store.count(&location) >= 40);
    wave(40..80);
    drop(first);
    wave(80..120);
    eventually(|| store.count(&location) >= 120);
    second.stop();
    let mut ids: Vec<i32> = store.ids(&format!("export -c {location}")).iter().map(|id| id.parse().unwrap()).collect();
    ids.sort_unstable();
    assert_eq!(ids, (0..120).collect::<Vec<_>>());
}

#[test]
fn a_flow_that_could_not_read_its_messages_is_refused() {
    let (sandbox, mock) = (Sandbox::new(), cluster(&[], 1));
    for (of_source, rest, reason) in [
        ("", String::new(), "add a \"converter\""),
        ("framing = bare", converting(CSV), "needs the flow's \"schema\""),
        ("options.acks = 1", converting(CSV), "acks cannot be changed"),
    ] {
        sandbox.write("s.conf", flow(&mock, "t", of_source, &rest));
        sandbox.run("serve --listen 127.0.0.1:0 --config s.conf").exits(1).says(reason);
    }
}
