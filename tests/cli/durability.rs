//! An input is stored whole or not at all, and success means that it is stored.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Child;

use crate::fixtures::{LARGE, buoys, ids, rows};
use crate::sandbox::{STORES, Sandbox, finish};

/// A load that has taken many rows, more than any buffer holds, and is waiting for the rest.
fn half_done(sandbox: &Sandbox, arguments: &str) -> Child {
    let mut child = sandbox.start(arguments);
    child.stdin.as_mut().unwrap().write_all(rows(0..5 * LARGE).as_bytes()).unwrap();
    child
}

fn kill(mut child: Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_killed_load_leaves_neither_features_nor_its_type() {
    for store in STORES {
        let sandbox = buoys();
        sandbox.write("a.csv", rows(0..3)).run(&format!("put -c {store} -C buoys.conf a.csv")).exits(0);
        kill(half_done(&sandbox, &format!("put -c {store} -C buoys.conf")));
        kill(half_done(&sandbox, &format!("put -c {store} -C buoys.conf -f second")));
        assert_eq!(sandbox.run(&format!("get-type-names -c {store}")).exits(0).stdout, "buoys\n");
        assert_eq!(sandbox.ids(&format!("export -c {store}")), ids(0..3));
    }
}

#[test]
fn a_load_killed_at_any_moment_is_all_or_nothing_and_a_rerun_completes_it() {
    let mut random = fastrand::Rng::with_seed(2);
    for store in STORES {
        let sandbox = buoys();
        let put = |name: &str| format!("put -c {store} -C buoys.conf {name}");
        let started = std::time::Instant::now();
        sandbox.write("0.csv", rows(0..LARGE)).run(&put("0.csv")).exits(0);
        let usual_time = started.elapsed();
        for round in 1..5 {
            let name = format!("{round}.csv");
            let child = sandbox.write(&name, rows(0..LARGE)).start(&put(&name));
            std::thread::sleep(usual_time.mul_f64(0.3 + random.f64()));
            kill(child);
            let found = sandbox.count(store);
            assert!([round * LARGE, (round + 1) * LARGE].contains(&found), "{store} has {found} in round {round}");
            sandbox.run(&put(&name)).exits(0);
        }
        assert_eq!(sandbox.count(store), 5 * LARGE);
    }
}

#[test]
fn a_full_disk_stores_nothing_and_a_rerun_stores_all() {
    for store in STORES {
        let sandbox = buoys();
        sandbox.write("a.csv", rows(0..3)).write("b.csv", rows(3..3 * LARGE));
        sandbox.run(&format!("put -c {store} -C buoys.conf a.csv")).exits(0);
        let put = format!("put -c {store} -C buoys.conf b.csv");
        // A limit on file size makes writes fail as a full disk does.
        sandbox.shell(&format!("trap '' XFSZ; ulimit -f 400; geoingest {put}")).exits(1).says("b.csv was not loaded");
        assert_eq!(sandbox.count(store), 3);
        sandbox.run(&put).exits(0);
        assert_eq!(sandbox.count(store), 3 * LARGE);
    }
}

#[test]
fn a_file_appears_only_when_it_is_complete() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..LARGE));
    let convert = "trap '' XFSZ; ulimit -f 100; geoingest convert -C buoys.conf a.csv -o out.geojson";
    sandbox.shell(convert).exits(1).says("cannot write out.geojson");
    assert_eq!(sandbox.names("."), ["a.csv", "buoys.conf"]);
    kill(half_done(&sandbox, "convert -C buoys.conf -o out.geojson"));
    assert!(!sandbox.path("out.geojson").exists());
}

#[test]
fn a_signal_leaves_no_draft_and_the_old_file_as_it_was() {
    let sandbox = buoys();
    sandbox.write("out/a.shp", "old");
    for signal in [2, 15] {
        let mut child = half_done(&sandbox, "convert -C buoys.conf -o out/a.shp --overwrite");
        let _still_open = child.stdin.take();
        assert_eq!(sandbox.names("out").len(), 2);
        sandbox.shell(&format!("kill -{signal} {}", child.id())).exits(0);
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!((sandbox.names("out"), sandbox.read("out/a.shp")), (vec!["a.shp".into()], "old".into()));
    }
}

#[test]
fn a_second_load_waits_its_turn() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..1)).run("put -C buoys.conf a.csv").exits(0);
    let first = half_done(&sandbox, "put -C buoys.conf");
    let mut second = sandbox.write("b.csv", rows(7..8)).start("put -C buoys.conf b.csv");
    let (mut messages, mut message) = (BufReader::new(second.stderr.take().unwrap()), String::new());
    messages.read_line(&mut message).unwrap();
    assert!(message.starts_with("Waiting for another process"), "{message}");
    finish(first).exits(0);
    assert!(second.wait().unwrap().success());
    assert_eq!(sandbox.ids("export"), [ids(0..1), ids(0..5 * LARGE), ids(7..8)].concat());
}

#[test]
fn a_cut_off_geoavro_file_is_an_error_not_a_shorter_result() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..LARGE)).run("convert -C buoys.conf a.csv -o whole.avro").exits(0);
    let whole = std::fs::read(sandbox.path("whole.avro")).unwrap();
    for length in [3, 100, whole.len() / 2, whole.len() - 1] {
        sandbox.write("cut.avro", &whole[..length]).run("replay cut.avro").exits(1).says("cut.avro was not loaded");
        assert!(!sandbox.path("geoingest.gpkg").exists());
    }
}
