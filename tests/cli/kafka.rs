//! Kafka as a store, and `consume`, on a mock cluster.

use std::fs::File;
use std::process::{Child, Command};

use serde_json::json;

use crate::kafka_mock::{Mock, Raw};
use crate::sandbox::{Ran, STORES, Sandbox, eventually, finish, json_lines};

/// A catalog with the type `ships`, whose one attribute is `name`.
struct Ships {
    mock: Mock,
    /// The options that choose the store.
    store: String,
}

impl Ships {
    fn new(partitions: i32) -> Self {
        let mock = Mock::with_ships("name:String", partitions);
        // The mock waits for a session to end before it gives a partition to anyone else.
        let quick = "--kafka-option session.timeout.ms=3000 --kafka-option heartbeat.interval.ms=300";
        Self { store: format!("-c kafka://{}/geo {quick}", mock.cluster().bootstrap_servers()), mock }
    }

    /// Each is `id=name` for a change, `id` for a delete or nothing for a clear, with its partition and time.
    fn send(&self, messages: &[(&str, i32, i64)]) {
        for &(text, partition, time) in messages {
            let (id, name) = text.split_once('=').map_or((text, None), |(id, name)| (id, Some(name)));
            let value =
                name.map(|name| [&[0x0a, 0, 2 * u8::try_from(name.len()).unwrap()], name.as_bytes(), &[0]].concat());
            let (key, value) = (Some(id.as_bytes()), value.as_deref());
            self.mock.send("geo-ships", &Raw { key, value, partition, time: Some(time), version: Some(3) });
        }
    }

    fn consume(&self, sandbox: &Sandbox, options: &str) -> Ran {
        sandbox.run(&format!("consume {} --until-end {options}", self.store))
    }

    fn follow(&self, sandbox: &Sandbox, options: &str) -> Child {
        sandbox.start(&format!("consume {} {options}", self.store))
    }
}

pub fn held(sandbox: &Sandbox, store: &str) -> String {
    let mut rows: Vec<_> =
        sandbox.run(&format!("export {store} --no-header")).stdout.lines().map(String::from).collect();
    rows.sort();
    rows.join(" ").replace(',', "=")
}

fn stop(child: Child) -> Ran {
    Command::new("kill").arg(child.id().to_string()).status().unwrap();
    finish(child)
}

#[test]
fn the_commands_of_a_store_work_on_a_topic() {
    let (sandbox, Ships { mock, store }) = (Sandbox::new(), Ships::new(3));
    let large = "x".repeat(1_000_000);
    sandbox.write("ships.csv", format!("name\nAda\nBo\n{large}\nCy\n"));
    let converter = "{type=delimited-text,format=CSV,options.skip-lines=1,id-field=\"substr($1,0,1)\",fields=[{name=name,transform=\"$1\"}]}";
    let put = format!("put {store} -f ships -s name:String -C '{converter}' ships.csv --report -");
    sandbox.run(&format!("{put} --dry-run")).exits(3);
    sandbox.run(&format!("{put} --max-rejects 0")).exits(1);
    assert!((0..3).all(|partition| mock.messages("geo-ships", partition).is_empty()));

    sandbox.run(&put).exits(3).counts(3, 1).says("the topic's limit (max.message.bytes) is 1000000");
    sandbox.run(&put).exits(0).says("Skipped ships.csv");
    sandbox.run(&format!("delete-features {store} -q \"name = 'Bo'\" --force")).exits(0).says("Deleted 1 feature");
    sandbox.run(&format!("update-features {store} -q \"IN ('C')\" --set name=Cyd --force")).exits(0);
    assert_eq!(held(&sandbox, &store), "A=Ada C=Cyd");
    sandbox.run(&format!("delete-features {store} -q INCLUDE --force")).exits(0).says("Deleted 2 features");
    assert_eq!(held(&sandbox, &store), "");
    assert!(sandbox.names(".").iter().all(|name| !name.starts_with("kafka:")));
}

#[test]
fn a_store_mirrors_the_topic_or_keeps_its_history() {
    let (sandbox, ships) = (Sandbox::new(), Ships::new(2));
    ships.send(&[("a=1", 0, 1), ("b=1", 1, 1), ("a=2", 0, 2), ("c=1", 0, 3), ("c", 0, 4), ("d", 1, 4), ("d=1", 1, 5)]);
    for (group, store) in STORES.iter().enumerate() {
        ships.consume(&sandbox, &format!("-g g{group} --to {store}")).exits(0).says("Passed over 1 message");
        assert_eq!(held(&sandbox, &format!("-c {store}")), "a=2 b=1 d=1");
    }
    ships.send(&[("b", 1, 6), ("a=3", 0, 7)]);
    for (group, store) in STORES.iter().enumerate() {
        ships.consume(&sandbox, &format!("-g g{group} --to {store} --report -")).counts(1, 0).says("Deleted 1 feature");
        assert_eq!(held(&sandbox, &format!("-c {store}")), "a=3 d=1");
    }
    let history = sandbox.run("history -c store.gpkg").stdout;
    assert_eq!(history.lines().count(), 3, "{history}");
    assert!(history.contains("topic geo-ships, partition 0, group g0, up to offset 5"), "{history}");

    ships.consume(&sandbox, "-g all --to all.gpkg --mode append").exits(0);
    assert_eq!(held(&sandbox, "-c all.gpkg"), "a=1 a=2 a=3 b=1 c=1 d=1");
}

#[test]
fn a_clear_is_mirrored_whether_other_partitions_are_ahead_or_behind() {
    let (sandbox, ships) = (Sandbox::new(), Ships::new(3));
    let follower = ships.follow(&sandbox, "-g g --to copy.gpkg --max-latency 10ms");
    let comes_to = |expected: &str| {
        eventually(|| held(&sandbox, "-c copy.gpkg") == expected);
        assert_eq!(held(&sandbox, &ships.store), expected);
    };
    ships.send(&[("old0=1", 0, 10), ("old1=1", 1, 10), ("new1=1", 1, 30)]);
    comes_to("new1=1 old0=1 old1=1");
    ships.send(&[("", 0, 20), ("new0=1", 0, 20)]);
    comes_to("new0=1 new1=1");
    ships.send(&[("old2=1", 2, 19), ("new2=1", 2, 20)]);
    comes_to("new0=1 new1=1 new2=1");
    // Two clears at one time must not send each other's partitions back for ever.
    ships.send(&[("", 1, 40), ("", 2, 40), ("last=1", 2, 41)]);
    comes_to("last=1");
    stop(follower).exits(0);
}

#[test]
fn an_idle_member_stores_again_what_outlives_the_clear_of_another() {
    let (sandbox, ships) = (Sandbox::new(), Ships::new(2));
    let rejects = ["first.jsonl", "second.jsonl"];
    let members = rejects.map(|own| ships.follow(&sandbox, &format!("-g g --to copy.gpkg --rejects {own}")));
    // A member that has rejected a message has a partition.
    eventually(|| {
        for partition in 0..2 {
            ships.mock.send("geo-ships", &Raw { value: Some(b"?"), partition, time: Some(1), ..Raw::default() });
        }
        rejects.iter().all(|own| sandbox.path(own).exists())
    });
    ships.send(&[("old=1", 1, 10), ("new1=1", 1, 30)]);
    eventually(|| held(&sandbox, "-c copy.gpkg") == "new1=1 old=1");
    ships.send(&[("", 0, 20), ("new0=1", 0, 20)]);
    eventually(|| held(&sandbox, "-c copy.gpkg") == "new0=1 new1=1");
    for member in members {
        stop(member).exits(3);
    }
}

#[test]
fn an_option_adds_to_those_of_the_environment() {
    let (sandbox, Ships { mock: _mock, store }) = (Sandbox::new(), Ships::new(1));
    let run = |standing: &str, given: &str| -> Ran {
        let mut command = sandbox.command(&format!("get-type-names {store} --kafka-option {given}"));
        command.env("GEOINGEST_KAFKA_OPTIONS", standing).output().unwrap().into()
    };
    run("client.id=a\nacks=1\n", "client.id=b").exits(1).says("acks cannot be changed");
    assert_eq!(run("linger.ms=never", "linger.ms=1").exits(0).stdout, "ships\n");
}

#[test]
fn a_modify_says_that_it_drops_m() {
    let (sandbox, mock) = (Sandbox::new(), Mock::with_ships("*geom:Point:srid=4326", 1));
    sandbox.write("ships.csv", "a,POINT M (1 2 3)\n");
    let converter = "{type=delimited-text,format=CSV,id-field=\"$1\",fields=[{name=geom,transform=\"point($2)\"}]}";
    let store = format!("-c kafka://{}/geo", mock.cluster().bootstrap_servers());
    let put =
        format!("put {store} -f ships -s '*geom:Point:srid=4326' -C '{converter}' ships.csv --mode modify --force");
    sandbox.run(&put).exits(0).says("Dropped M, which the format cannot hold, from 1 geometry");
    sandbox.run(&put).exits(0).says("lost their M: 1");
}

#[test]
fn a_date_in_the_output_is_that_of_each_batch() {
    let (sandbox, ships) = (Sandbox::new(), Ships::new(1));
    ships.send(&[("a=1", 0, 1), ("b=1", 0, 2)]);
    ships.consume(&sandbox, "-g g -o 'out{yyyy}/{HHmmssSSS}/s.csv' --max-batch-size 1").exits(0);
    let [year] = &sandbox.names(".")[..] else { panic!("there is one folder") };
    let mut files = 0;
    for time in sandbox.names(year) {
        for name in sandbox.names(&format!("{year}/{time}")) {
            assert!(name.starts_with(&format!("s_{}", &year[3..])) && name.contains(&format!("T{time}Z")), "{name}");
            files += 1;
        }
    }
    assert_eq!(files, 2);
}

#[test]
fn a_consumer_whose_partition_another_has_read_stores_nothing() {
    // With a cluster each, both believe that the partition is theirs, as when one has stalled through a rebalance.
    let (sandbox, [first, second]) = (Sandbox::new(), [Ships::new(1), Ships::new(1)]);
    for ships in [&first, &second] {
        ships.send(&[("a=1", 0, 1), ("b=1", 0, 2)]);
    }
    let stalled = first.follow(&sandbox, "-g g --to copy.gpkg --mode append --min-batch-size 9 --report -");
    eventually(|| sandbox.run("history -c copy.gpkg").stdout.contains("up to offset 0"));
    second.consume(&sandbox, "-g g --to copy.gpkg --mode append --report -").counts(2, 0);
    stop(stalled).exits(0).counts(0, 0);
    assert_eq!(held(&sandbox, "-c copy.gpkg"), "a=1 b=1");
}

#[test]
fn latest_is_settled_once() {
    let (sandbox, ships) = (Sandbox::new(), Ships::new(1));
    ships.send(&[("a=1", 0, 1)]);
    let mut follower = ships.follow(&sandbox, "-g g --from latest --to copy.gpkg");
    eventually(|| sandbox.run("history -c copy.gpkg").stdout.contains("up to offset 1"));
    follower.kill().unwrap();
    follower.wait().unwrap();
    ships.send(&[("b=1", 0, 2)]);
    ships.consume(&sandbox, "-g g --from latest --to copy.gpkg").exits(0);
    assert_eq!(held(&sandbox, "-c copy.gpkg"), "b=1");
}

#[test]
fn a_message_that_does_not_decode_is_a_reject_with_its_partition_and_offset() {
    let (sandbox, ships) = (Sandbox::new(), Ships::new(2));
    ships.send(&[("a=1", 1, 1)]);
    ships.mock.send("geo-ships", &Raw { key: Some(b"b"), value: Some(b"\x03\xff"), partition: 1, ..Raw::default() });
    ships.send(&[("c=1", 1, 2)]);
    ships.consume(&sandbox, "-g g0 --to copy.gpkg --max-rejects 0 --rejects void.jsonl").exits(1).says("geo-ships/1:1");
    assert!(sandbox.read("void.jsonl").starts_with("{\"void\"") && held(&sandbox, "-c copy.gpkg").is_empty());

    ships.consume(&sandbox, "-g g --to copy.gpkg --rejects r.jsonl --report -").exits(3).counts(2, 1);
    let [reject] = &json_lines(&sandbox.read("r.jsonl"))[..] else { panic!("there is one reject") };
    assert_eq!((&reject["input"], &reject["line"]), (&json!("geo-ships/1"), &json!(1)));
    assert_eq!(
        json_lines(reject["record"].as_str().unwrap()),
        [json!({"partition": 1, "offset": 1, "key": "Yg==", "value": "A/8="})]
    );
}

#[test]
fn batches_become_files_or_lines_and_the_group_goes_on_from_there() {
    let (sandbox, ships) = (Sandbox::new(), Ships::new(1));
    ships.send(&[("a=1", 0, 1), ("b=1", 0, 2), ("a=2", 0, 3), ("b", 0, 4), ("", 0, 5)]);
    assert_eq!(
        ships.consume(&sandbox, "-g out --max-batch-size 1").exits(0).stdout,
        "id,name:String\r\na,1\r\nb,1\r\na,2\r\n"
    );
    sandbox.write("out/.keep", "");
    ships.consume(&sandbox, "-g files -o out/ships.avro --max-batch-size 2 --replace-ids").exits(0);
    ships.send(&[("c=1", 0, 6)]);
    ships.consume(&sandbox, "-g files -o out/ships.avro --report -").counts(1, 0);
    assert_eq!(sandbox.names("out").iter().filter(|name| name.starts_with("ships_20")).count(), 3);
    sandbox.run("replay 'out/*.avro' -c copy.gpkg").exits(0);
    let ids = sandbox.ids("export -c copy.gpkg");
    assert!(ids[..3].iter().all(|id| id.len() == 32) && ids[0] != ids[2] && ids[3] == "c", "{ids:?}");
    ships.consume(&sandbox, "-g out -F geojson").exits(1).says("cannot follow each other");
}

#[test]
fn labels_do_not_leak() {
    let (sandbox, ships) = (Sandbox::new(), Ships::new(1));
    let value = b"\x0a\x00\x021\x04\x02\x02k\x04\x0e\x02\x34geomesa.feature.visibility\x02\x06ops\x00";
    ships.mock.send("geo-ships", &Raw { key: Some(b"a"), value: Some(value), ..Raw::default() });
    assert_eq!(ships.consume(&sandbox, "-g g1").exits(1).says("visibility labels").stdout, "");
    assert_eq!(ships.consume(&sandbox, "-g g2 --auths other --include-visibilities").exits(0).stdout, "");
    let shown = ships.consume(&sandbox, "-g g3 --include-visibilities --include-user-data -F tsv");
    let row = shown.exits(0).stdout.lines().collect::<Vec<_>>().join("\n").replace('"', "");
    assert_eq!(
        row,
        "id\tname:String\tuser-data:String\tvisibilities:String\na\t1\t{k:7,geomesa.feature.visibility:ops}\tops"
    );
    ships.consume(&sandbox, "-g g4 --to copy.gpkg").exits(0);
    assert_eq!([held(&sandbox, "-c copy.gpkg --auths other"), held(&sandbox, "-c copy.gpkg --auths ops")], ["", "a=1"]);
}

#[test]
fn a_consumer_outlasts_its_broker_and_a_single_command_gives_up() {
    let (sandbox, ships) = (Sandbox::new(), Ships::new(1));
    let impatient = "--kafka-option default.api.timeout.ms=1500";
    let mut follower =
        sandbox.command(&format!("consume {} -g g --to copy.gpkg --mode append {impatient}", ships.store));
    let follower = follower.stderr(File::create(sandbox.path("log")).unwrap()).spawn().unwrap();
    ships.send(&[("a=1", 0, 1)]);
    eventually(|| held(&sandbox, "-c copy.gpkg") == "a=1");

    ships.mock.cluster().broker_down(1).unwrap();
    let gave_up = sandbox.run(&format!("export {} {impatient}", ships.store));
    gave_up.exits(1).says("after trying for 1.5s").says("Connection refused");
    ships.consume(&sandbox, &format!("-g other {impatient}")).exits(1).says("Check that the brokers are up");
    eventually(|| sandbox.read("log").contains("a broker cannot be reached, trying again"));
    ships.mock.cluster().broker_up(1).unwrap();

    // The mock's own producer may not have noticed, because every child process shares the mock's sockets.
    sandbox.run(&format!("update-features {} --set name=2 --force", ships.store)).exits(0);
    eventually(|| held(&sandbox, "-c copy.gpkg") == "a=1 a=2");
    stop(follower).exits(0);
}

#[test]
fn a_position_beyond_the_topic_stops_the_consumer() {
    let (sandbox, [old, new]) = (Sandbox::new(), [Ships::new(1), Ships::new(1)]);
    old.send(&[("a=1", 0, 1), ("b=1", 0, 2)]);
    old.consume(&sandbox, "-g g --to copy.gpkg").exits(0);
    new.send(&[("c=1", 0, 3)]);
    new.consume(&sandbox, "-g g --to copy.gpkg").exits(1).says("read it with another group");
}

#[test]
fn messages_that_expire_unread_are_named() {
    let (sandbox, ships) = (Sandbox::new(), Ships::new(1));
    ships.send(&[("a=1", 0, 1)]);
    ships.consume(&sandbox, "-g g --to copy.gpkg").exits(0);
    // The mock keeps only the last 5 MiB.
    for _ in 0..7 {
        ships.mock.send("geo-ships", &Raw { key: Some(&vec![b'x'; 900_000]), ..Raw::default() });
    }
    ships.send(&[("b=1", 0, 2)]);
    ships.consume(&sandbox, "-g g --to copy.gpkg").exits(0).says("offsets 1 to 2 of geo-ships, partition 0, expired");
    assert_eq!(held(&sandbox, "-c copy.gpkg"), "a=1 b=1");
}

#[test]
fn a_consumer_stops_when_its_type_gains_an_attribute() {
    let (sandbox, ships) = (Sandbox::new(), Ships::new(1));
    let follower = ships.follow(&sandbox, "-g g --to copy.gpkg");
    eventually(|| sandbox.run("history -c copy.gpkg").stdout.contains("up to offset 0"));
    sandbox.run(&format!("update-schema {} --add-attribute crew:Integer", ships.store)).exits(0);
    ships.mock.send("geo-ships", &Raw { key: Some(b"a"), value: Some(b"\x0a\x00\x021\x00\x0e\x00"), ..Raw::default() });
    finish(follower).exits(1).says("the attributes of ships have changed");
    ships.consume(&sandbox, "-g g --to copy.gpkg --schema-compatibility update").exits(0);
    assert_eq!(held(&sandbox, "-c copy.gpkg"), "a=1=7");
}
