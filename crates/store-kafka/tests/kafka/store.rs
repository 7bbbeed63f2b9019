//! What the store sends, what it makes of a topic, and what it refuses.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use geoingest_core::user_data::VISIBILITY;
use geoingest_core::{BatchBuilder, FeatureBatch, FeatureType, Scratch, Value};
use geoingest_store::suite::changes::modify;
use geoingest_store::suite::{append, feature_type, features, geometry, load, read, writer_of};
use geoingest_store::{DataStore, KeyValue, Query, StoreError, with_ids};
use geoingest_store_kafka::KafkaStore;
use rdkafka::Message;
use rdkafka::message::Headers;
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};

use crate::formats::{ADA_AVRO, ADA_KRYO, ADA_SPEC, bytes};
use crate::mock::{Mock, Raw};

fn named(rows: &[(&str, &str)]) -> FeatureBatch {
    let mut builder = BatchBuilder::new(feature_type("ships", "name:String"), 0);
    for (id, name) in rows {
        builder.push(Some(id), &[Value::String(name)], &[]);
    }
    builder.finish()
}

#[track_caller]
fn assert_holds(store: &dyn DataStore, rows: &[(&str, &str)]) {
    let mut found = features(&read(store, "ships"));
    found.sort();
    assert_eq!(found, features(&[named(rows)]));
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T, StoreError>, reason: &str) {
    let error = outcome.err().unwrap().to_string();
    assert!(error.contains(reason), "{error}");
}

fn ada(own: &Arc<FeatureType>) -> FeatureBatch {
    let (mut builder, scratch) = (BatchBuilder::new(Arc::clone(own), 0), Scratch::default());
    let values = [Value::String("Ada"), Value::Null, Value::Date(1_700_000_000_000), geometry("POINT (1 2)", &scratch)];
    builder.push(Some("a1"), &values, &[(VISIBILITY, Value::String("admin"))]);
    builder.finish()
}

#[test]
fn it_sends_the_bytes_that_geomesa_does() {
    let mock = Mock::new();
    for topic in ["geo", "geo-ships"] {
        mock.cluster().create_topic(topic, 1, 1).unwrap();
    }
    let (store, ships) = (mock.store(), feature_type("ships", ADA_SPEC));
    let mut writer = writer_of(&store, &[ada(&ships)]);
    let rows = with_ids(&mut *writer, &["a1", "absent"]).unwrap();
    writer.delete(&rows).unwrap();
    assert_eq!(writer.clear().unwrap(), 0);
    writer.commit(&[]).unwrap();

    let sent = mock.messages("geo-ships", 0);
    let parts: Vec<_> = sent.iter().map(|own| (own.key().unwrap(), own.payload())).collect();
    assert_eq!(parts, [(&b"a1"[..], Some(&*bytes(ADA_AVRO))), (b"a1", None), (b"", Some(b""))]);
    for message in &sent {
        let headers: Vec<_> = message.headers().unwrap().iter().map(|own| (own.key, own.value)).collect();
        assert_eq!(headers, [("v", Some(&[3][..]))]);
    }

    let entries = mock.messages("geo", 0);
    let keys: Vec<_> = entries.iter().map(|own| str::from_utf8(own.key().unwrap()).unwrap()).collect();
    assert_eq!(keys, ["ships~stats-date", "ships~avro-schema", "ships~avro-schema-native", "ships~attributes"]);
    let spec = format!("{ADA_SPEC};geomesa.kafka.partitioning='default',geomesa.kafka.topic='geo-ships'");
    assert_eq!(entries[3].payload(), Some(spec.as_bytes()));
    assert!(entries.iter().all(|own| own.headers().is_none()));
}

#[test]
fn a_topic_may_mix_formats() {
    let mock = Mock::with_ships(ADA_SPEC, 1);
    let old_delete = bytes("01 'D' 0000018bcfe56800");
    for (key, value, version) in [(&b"a1"[..], ADA_KRYO, Some(2)), (b"a2", ADA_AVRO, None), (&old_delete, "'a2'", None)]
    {
        mock.send("geo-ships", &Raw { key: Some(key), value: Some(&bytes(value)), version, ..Raw::default() });
    }
    assert_eq!(features(&read(&mock.store(), "ships")), features(&[ada(&feature_type("ships", ADA_SPEC))]));
}

#[test]
fn keys_go_to_the_partitions_that_geomesa_chooses() {
    let partition_of = |mock: &Mock, topic: &str, count| (0..count).find(|own| !mock.messages(topic, *own).is_empty());
    let mock = Mock::with_ships("name:String", 7);
    load(&mock.store(), &[named(&[("foobar", "")])]);
    // Java's murmur2 of "foobar" is -790332482, and its sign bit is dropped.
    assert_eq!(partition_of(&mock, "geo-ships", 7), Some((-790_332_482 - i32::MIN) % 7));

    mock.cluster().create_topic("older", 7, 1).unwrap();
    let spec = b"name:String;geomesa.kafka.topic='older'";
    mock.send("geo", &Raw { key: Some(b"ships~attributes"), value: Some(spec), ..Raw::default() });
    load(&mock.store(), &[named(&[("a1", "")])]);
    assert_eq!(partition_of(&mock, "older", 7), Some(974_542_779 % 7));
}

#[test]
fn each_partition_gets_in_order_what_another_client_would_send_it() {
    let (mock, mut random) = (Mock::with_ships("name:String", 3), fastrand::Rng::with_seed(7));
    let ids: Vec<String> = (0..1500).map(|row| (0..=row % 9).map(|_| random.char('a'..='é')).collect()).collect();
    let name = "x".repeat(400);
    load(&mock.store(), &[named(&ids.iter().map(|id| (id.as_str(), name.as_str())).collect::<Vec<_>>())]);

    mock.cluster().create_topic("other", 3, 1).unwrap();
    mock.send_keys("other", &ids);
    for partition in 0..3 {
        let keys = |topic| mock.messages(topic, partition).into_iter().map(|own| own.key().unwrap().to_vec());
        assert!(keys("geo-ships").eq(keys("other")), "partition {partition}");
    }
}

#[test]
fn the_state_is_the_last_message_of_each_id() {
    let mock = Mock::with_ships("name:String", 3);
    let store = mock.store();
    load(&store, &[named(&[("a", "1"), ("b", "1"), ("c", "1"), ("a", "2")])]);
    let mut writer = store.writer(named(&[]).feature_type(), &|| {}).unwrap();
    let merged = modify(&mut *writer, &named(&[("b", "2"), ("d", "1")]));
    assert_eq!((merged.inserted, merged.updated), (1, 1));
    let rows = with_ids(&mut *writer, &["c"]).unwrap();
    writer.delete(&rows).unwrap();
    assert_holds(&store, &[("a", "2"), ("b", "1"), ("c", "1")]);
    writer.commit(&[]).unwrap();
    assert_holds(&store, &[("a", "2"), ("b", "2"), ("d", "1")]);

    let mut writer = writer_of(&store, &[named(&[("e", "1")])]);
    assert_eq!(writer.clear().unwrap(), 4);
    assert_eq!(append(&mut *writer, &named(&[("f", "1"), ("g", "1"), ("h", "1")])), []);
    writer.commit(&[]).unwrap();
    assert_holds(&store, &[("f", "1"), ("g", "1"), ("h", "1")]);
}

#[test]
fn a_clear_drops_what_is_before_it_in_its_partition_and_earlier_in_the_others() {
    let (mock, value) = (Mock::with_ships("name:String", 2), bytes("0a 00 02 '1' 00"));
    for (key, partition, time) in [("a", 0, 900), ("", 0, 500), ("b", 0, 100), ("c", 1, 499), ("d", 1, 500)] {
        let value = (!key.is_empty()).then_some(&*value);
        mock.send(
            "geo-ships",
            &Raw { key: Some(key.as_bytes()), value, partition, time: Some(time), version: Some(3) },
        );
    }
    assert_holds(&mock.store(), &[("b", "1"), ("d", "1")]);
}

#[test]
fn a_feature_that_does_not_decode_fails_a_scan_until_it_is_deleted() {
    let mock = Mock::with_ships("name:String", 1);
    let store = mock.store();
    load(&store, &[named(&[("a", "1")])]);
    mock.send("geo-ships", &Raw { key: Some(b"bad"), value: Some(b"\x0a\x00\x7e"), ..Raw::default() });
    mock.send("geo-ships", &Raw { value: Some(b"stray"), ..Raw::default() });
    let part = store.query("ships", &Query::default()).unwrap().parts.next().unwrap().unwrap();
    assert_fails(part(), "\"bad\" at offset 1 of geo-ships, partition 0");
    assert!(mock.log.lock().unwrap()[0].ends_with("have no feature id: 1"));

    let mut writer = writer_of(&store, &[named(&[])]);
    let rows = with_ids(&mut *writer, &["bad"]).unwrap();
    writer.delete(&rows).unwrap();
    writer.commit(&[]).unwrap();
    assert_holds(&store, &[("a", "1")]);
}

#[test]
fn a_row_that_cannot_be_a_message_is_refused() {
    let mock = Mock::with_ships("name:String", 1);
    let store = mock.open("geo", &[("message.max.bytes", "2000")]).unwrap();
    let (largest, too_large) = ("x".repeat(1866), "x".repeat(1867));
    let mut writer = writer_of(&store, &[named(&[])]);
    let refusals = append(&mut *writer, &named(&[("a", &largest), ("b", &too_large), ("", "1")]));
    writer.commit(&[]).unwrap();
    assert_eq!(refusals.iter().map(|own| own.row).collect::<Vec<_>>(), [1, 2]);
    assert!(refusals[0].error.reason.contains("2001 bytes") && refusals[1].error.reason.contains("id is empty"));
    assert_holds(&store, &[("a", &largest)]);
}

#[test]
fn what_kafka_cannot_do_is_refused() {
    let mock = Mock::with_ships("name:String", 1);
    let store = mock.store();
    let writer = || store.writer(named(&[]).feature_type(), &|| {}).unwrap();
    let wider = feature_type("ships", "name:String,crew:Integer");
    writer().alter(&wider).unwrap();
    load(&store, &[named(&[("a", "1")])]);
    assert_fails(writer().alter(&wider), "cannot gain or widen an attribute");
    assert_fails(writer().alter(&feature_type("ships", "name:String;geomesa.kafka.topic='x'")), "cannot be changed");
    assert_fails(writer().locate(Some(0), &[KeyValue::Text("1")]), "leave out --key");
    assert_fails(store.rename_type("ships", "boats"), "cannot rename");
    assert_fails(store.writer(&feature_type("two words", "n:Integer"), &|| {}), "choose another --feature-name");
    let twin = feature_type("boats", "n:Integer;geomesa.kafka.topic='geo-ships'");
    assert_fails(store.writer(&twin, &|| {}), "would share the topic geo-ships");

    let (mut renaming, renamed) = (writer(), feature_type("ships", "title:String"));
    renaming.alter(&renamed).unwrap();
    renaming.commit(&[]).unwrap();
    assert_eq!(mock.store().stored_type("ships").unwrap(), renamed);
}

#[test]
fn bad_settings_are_refused_without_showing_secrets() {
    let mock = Mock::new();
    assert_fails(mock.open("geo", &[("acks", "1")]), "acks cannot be changed");
    assert_fails(mock.open("geo", &[("topic.request.required.acks", "0")]), "cannot be changed");
    assert_fails(mock.open("geo", &[("kafka.serialization.type", "kryo")]), "Kryo is read, but not written");
    let misspelt = mock.open("geo", &[("sasl.pasword", "hunter2")]).err().unwrap().to_string();
    assert!(misspelt.contains("sasl.pasword") && !misspelt.contains("hunter2"), "{misspelt}");
    let run_together = mock.open("geo", &[("sasl.password:hunter2", "=")]).err().unwrap().to_string();
    assert!(run_together.contains("KEY=VALUE") && !run_together.contains("hunter2"), "{run_together}");
    let url = format!("kafka://me:hunter2@{}/geo", mock.cluster().bootstrap_servers());
    assert!(!KafkaStore::open(&url, &[], Arc::new(|_| {})).err().unwrap().to_string().contains("hunter2"));
}

#[test]
fn a_commit_outlasts_a_restart_and_sends_nothing_twice() {
    let mock = Mock::with_ships("name:String", 1);
    let writer = writer_of(&mock.store(), &[named(&[("a", "1"), ("b", "1")])]);
    let faults = [RDKafkaRespErr::RD_KAFKA_RESP_ERR__TRANSPORT, RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS];
    mock.cluster().request_errors(RDKafkaApiKey::Produce, &faults);
    mock.cluster().broker_down(1).unwrap();
    let commit = thread::spawn(|| writer.commit(&[]));
    while mock.log.lock().unwrap().is_empty() {
        thread::sleep(Duration::from_millis(20));
    }
    mock.cluster().broker_up(1).unwrap();
    commit.join().unwrap().unwrap();
    assert!(mock.log.lock().unwrap()[0].contains("a broker cannot be reached, trying again"));
    assert_eq!(mock.messages("geo-ships", 0).len(), 2);
}

#[test]
fn a_commit_that_is_not_acknowledged_fails() {
    let mock = Mock::with_ships("name:String", 1);
    let store = mock.open("geo", &[("message.timeout.ms", "500")]).unwrap();
    mock.cluster()
        .request_errors(RDKafkaApiKey::Produce, &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS; 100]);
    let outcome = writer_of(&store, &[named(&[("a", "1")])]).commit(&[]);
    assert!(matches!(outcome, Err(StoreError::Unavailable { .. })), "{outcome:?}");
}
