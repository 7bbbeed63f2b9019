//! A pipe with `--flush-interval` commits as it goes.

use std::io::Write;
use std::process::Child;

use crate::fixtures::{BAD_ROW, buoys, rows};
use crate::sandbox::{STORES, Sandbox, eventually, finish, json_lines};

fn send(child: &mut Child, text: &str) {
    child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
}

#[test]
fn rows_become_visible_while_the_pipe_is_silent() {
    for store in STORES {
        let sandbox = buoys();
        let mut child = sandbox.start(&format!("put -c {store} -C buoys.conf --flush-interval 50ms --report -"));
        for sent in 1..4 {
            send(&mut child, &rows(sent..sent + 1));
            eventually(|| sandbox.count(store) == sent);
        }
        send(&mut child, BAD_ROW);
        finish(child).exits(3).counts(3, 1).says("Committing stdin as it arrives");
    }
}

#[test]
fn a_json_line_is_stored_without_waiting_for_the_next() {
    let sandbox = Sandbox::new();
    let lines = sandbox.copy("examples/vessels.ndjson").read("examples/vessels.ndjson");
    let mut child = sandbox.start("put -C vessels --flush-interval 50ms");
    for (index, line) in lines.split_inclusive('\n').take(2).enumerate() {
        send(&mut child, line);
        eventually(|| sandbox.count("geoingest.gpkg") == index + 1);
    }
    finish(child).exits(0);
}

#[test]
fn enough_rows_are_flushed_before_their_time() {
    let sandbox = buoys();
    let mut child = sandbox.start("put -C buoys.conf --flush-interval 1h --flush-size 3");
    send(&mut child, &rows(0..3));
    eventually(|| sandbox.count("geoingest.gpkg") == 3);
    finish(child).exits(0);
}

#[test]
fn a_writer_that_closed_when_idle_opens_again() {
    let sandbox = buoys();
    let mut child = sandbox.start("put -C buoys.conf --flush-interval 20ms --idle-timeout 1ms");
    for sent in 1..6 {
        send(&mut child, &rows(sent..sent + 1));
        eventually(|| sandbox.count("geoingest.gpkg") == sent);
    }
    finish(child).exits(0);
}

#[test]
fn a_signal_flushes_what_was_read_and_rejects_half_a_record() {
    for (store, signal) in STORES.iter().cycle().zip(["INT", "TERM"]) {
        let sandbox = buoys();
        let put = format!("put -c {store} -C buoys.conf --flush-interval 1h --rejects r.jsonl --report -");
        let mut child = sandbox.start(&put);
        // As it stands this is a sound record, but more digits may follow.
        let half = "half,1,2024-02-01T10:00:00Z,1,2";
        send(&mut child, &(rows(0..5) + half));
        let mut pipe = child.stdin.take().unwrap();
        // The pipe is small, so once this is written what came before it has been read.
        pipe.write_all(&vec![b'0'; 300_000]).unwrap();
        assert_eq!(sandbox.count(store), 0);
        sandbox.shell(&format!("kill -{signal} {}", child.id())).exits(0);
        finish(child).exits(3).counts(5, 1);
        assert_eq!(sandbox.count(store), 5);
        assert!(json_lines(&sandbox.read("r.jsonl"))[0]["record"].as_str().unwrap().starts_with(half));
    }
}

#[test]
fn a_stray_quote_does_not_hold_up_the_rows_behind_it() {
    let sandbox = buoys();
    let mut child = sandbox.start("put -C buoys.conf --flush-interval 50ms --report -");
    send(&mut child, "\"stray,1\n");
    let mut sent = 0;
    eventually(|| {
        sent += 1;
        send(&mut child, &rows(sent..sent + 1));
        sandbox.count("geoingest.gpkg") > 0
    });
    finish(child).exits(3).counts(sent as u64, 1);
}

#[test]
fn a_failed_commit_ends_the_run_though_the_pipe_stays_open() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..1)).run("put -C buoys.conf -s depth:Long a.csv").exits(0);
    let mut child = sandbox.start("put -C buoys.conf --flush-interval 50ms");
    send(&mut child, &rows(0..1));
    let _open_pipe = child.stdin.take();
    finish(child).exits(1).says("differs from the stored type");
}

#[test]
fn geoavro_and_an_open_json_array_commit_as_they_arrive() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..3)).run("convert -C buoys.conf a.csv -o a.avro").exits(0);
    let mut child = sandbox.start("replay --flush-interval 50ms");
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all(&std::fs::read(sandbox.path("a.avro")).unwrap()).unwrap();
    eventually(|| sandbox.count("geoingest.gpkg") == 3);
    sandbox.shell(&format!("kill {}", child.id())).exits(0);
    finish(child).exits(0);

    let lines = sandbox.copy("examples/vessels.ndjson").read("examples/vessels.ndjson");
    let mut child = sandbox.start("put -C vessels -c array.gpkg --flush-interval 50ms");
    send(&mut child, &format!("[\n{}", lines.replace('\n', ",\n")));
    eventually(|| sandbox.count("array.gpkg") == 5);
    send(&mut child, "]");
    finish(child).exits(0);
}

#[test]
fn named_pipes_are_opened_one_after_another() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..5000));
    let script = "mkfifo p q; (cat a.csv > p; head -1 a.csv > q) & timeout 50 geoingest put -C buoys.conf p q";
    sandbox.shell(script).exits(0);
    assert_eq!(sandbox.count("geoingest.gpkg"), 5001);
}
