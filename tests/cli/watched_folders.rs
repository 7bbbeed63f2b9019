//! Folders that the service watches.

use std::fs::{self, File};
use std::io::Write;
use std::time::Duration;

use serde_json::{Value, json};

use crate::fixtures::{BAD_ROW, LARGE, buoys, ids, rows};
use crate::sandbox::{STORES, Sandbox, eventually, json_lines};
use crate::service::Service;

const CONVERTED: &str = "converter = buoys.conf";

/// Watches `in`. `source` and `flow` are more keys of each.
fn configure(sandbox: &Sandbox, source: &str, flow: &str) {
    sandbox.write(
        "service.conf",
        format!("flows.buoys {{\n source {{ type = folder, path = in, settle = 20ms\n {source} }}\n {flow} }}"),
    );
}

fn watch(sandbox: &Sandbox, store: &str) -> Service {
    Service::start(sandbox, &format!("--config service.conf -c {store}"))
}

fn deliver(sandbox: &Sandbox, name: &str, content: impl AsRef<[u8]>) {
    sandbox.write("arriving", content);
    fs::rename(sandbox.path("arriving"), sandbox.path(&format!("in/{name}"))).unwrap();
}

/// Waits until only these names are left, and nothing is being loaded.
#[track_caller]
fn drained(sandbox: &Sandbox, left: &[&str]) {
    let is_ours = |name: &String| [".geoingest", "done", "failed"].contains(&name.as_str());
    eventually(|| {
        sandbox.names("in").iter().filter(|name| !is_ours(name)).eq(left)
            && sandbox.names("in/.geoingest") == ["filed", "lock"]
    });
}

fn report(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&sandbox.read(&format!("{path}.report.json"))).unwrap()
}

fn sorted(mut ids: Vec<String>) -> Vec<String> {
    ids.sort_by_key(|id| id[1..].parse::<usize>().unwrap());
    ids
}

#[test]
fn files_go_to_done_or_failed_with_their_rejects_and_report() {
    for store in STORES {
        let sandbox = buoys();
        let left = [".hidden.csv", "Thumbs.db", "a.csv.part", "b.csv~", "c.TMP", "link.csv", "sub"];
        for name in &left[..5] {
            sandbox.write(&format!("in/{name}"), rows(90..91));
        }
        std::os::unix::fs::symlink("c.TMP", sandbox.write("in/sub/d.csv", rows(90..91)).path("in/link.csv")).unwrap();
        sandbox
            .write("in/good.csv", rows(0..3))
            .write("in/mixed.csv", rows(3..5) + BAD_ROW)
            .write("in/bad.csv", BAD_ROW);
        let service = Service::start(&sandbox, &format!("--watch in -C buoys.conf -c {store}"));
        drained(&sandbox, &left);
        service.stop();

        assert_eq!(sorted(sandbox.ids(&format!("export -c {store}"))), ids(0..5));
        let history = sandbox.run(&format!("history -c {store}"));
        assert!(history.stdout.contains("/in/good.csv") && !history.stdout.contains(".geoingest"));
        assert_eq!(
            sandbox.names("in/done"),
            ["good.csv", "mixed.csv", "mixed.csv.rejects.jsonl", "mixed.csv.report.json"]
        );
        assert_eq!(sandbox.names("in/failed"), ["bad.csv", "bad.csv.rejects.jsonl", "bad.csv.report.json"]);
        assert_eq!(report(&sandbox, "in/failed/bad.csv")["error"], "every record was rejected");
        let mixed = report(&sandbox, "in/done/mixed.csv");
        assert_eq!(json!([mixed["read"], mixed["written"], mixed["rejected"]]), json!([3, 2, 1]));
        sandbox.write("mended.jsonl", sandbox.read("in/done/mixed.csv.rejects.jsonl").replace("12m", "12"));
        assert_eq!(sandbox.ids("convert mended.jsonl --from-rejects -C buoys.conf"), ["bad"]);
    }
}

#[test]
fn a_file_is_left_while_it_grows() {
    let sandbox = buoys();
    configure(&sandbox, "settle = 2s", CONVERTED);
    let _service = watch(&sandbox, "store.gpkg");
    for number in 0..70 {
        let mut file = File::options().create(true).append(true).open(sandbox.path("in/slow.csv")).unwrap();
        file.write_all(rows(number..number + 1).as_bytes()).unwrap();
        drop(file);
        std::thread::sleep(Duration::from_millis(50));
    }
    drained(&sandbox, &[]);
    assert_eq!(sandbox.ids("export -c store.gpkg"), ids(0..70));
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_is_left_while_its_writer_has_stalled() {
    let sandbox = buoys();
    configure(&sandbox, "", CONVERTED);
    let service = watch(&sandbox, "store.gpkg");
    let mut file = File::create(sandbox.path("in/stalled.csv")).unwrap();
    file.write_all(rows(0..1).as_bytes()).unwrap();
    eventually(|| service.log().contains("open for writing"));
    file.write_all(rows(1..2).as_bytes()).unwrap();
    drop(file);
    drained(&sandbox, &[]);
    assert_eq!(sandbox.ids("export -c store.gpkg"), ids(0..2));
}

#[test]
fn a_file_that_grows_after_it_was_loaded_is_moved_to_failed() {
    let sandbox = buoys();
    configure(&sandbox, "", CONVERTED);
    let first_part = rows(0..2) + BAD_ROW;
    sandbox.write("in/a.csv", &first_part).write("in/b.csv", rows(2..3)).write("in/whole.csv", rows(3..4));
    let service = watch(&sandbox, "store.gpkg");
    drained(&sandbox, &[]);
    // As a writer does whose open file has been moved.
    let go_on = |name: &str| {
        let mut file = File::options().append(true).open(sandbox.path(&format!("in/done/{name}"))).unwrap();
        file.write_all(rows(8..9).as_bytes()).unwrap();
    };
    go_on("a.csv");
    eventually(|| sandbox.path("in/failed/a.csv").exists());
    assert!(service.log().contains("it grew after it was taken"));
    drop(service);
    go_on("b.csv");
    let _service = watch(&sandbox, "store.gpkg");
    eventually(|| sandbox.path("in/failed/b.csv").exists());

    assert_eq!(sandbox.names("in/done"), ["whole.csv"]);
    assert_eq!(
        sandbox.names("in/failed"),
        ["a.csv", "a.csv.rejects.jsonl", "a.csv.report.json", "b.csv", "b.csv.report.json"]
    );
    let report = report(&sandbox, "in/failed/a.csv");
    assert_eq!(json!([report["status"], report["written"], report["rejected"]]), json!(["failed", 2, 1]));
    assert!(report["error"].as_str().unwrap().contains(&format!("its first {} bytes", first_part.len())), "{report}");
    assert_eq!(sorted(sandbox.ids("export -c store.gpkg")), ids(0..4));
}

#[test]
fn a_report_gives_advice_that_a_flow_can_follow() {
    let sandbox = Sandbox::new();
    configure(&sandbox, "", "");
    let _service = watch(&sandbox, "store.gpkg");
    for (name, content) in [("a.csv", &b"n\n1\n"[..]), ("b.csv", b"m\n1\n"), ("c.csv", b"n\n\xe9\n")] {
        deliver(&sandbox, name, content);
        drained(&sandbox, &[]);
    }
    for (name, advice) in [("b.csv", "A flow's schema-compatibility"), ("c.csv", "the converter's options.encoding")] {
        let error = report(&sandbox, &format!("in/failed/{name}"))["error"].to_string();
        assert!(error.contains(advice) && !error.contains("--"), "{error}");
    }
}

#[test]
fn a_converter_gets_the_paths_within_an_archive_as_it_does_from_put() {
    let sandbox = buoys();
    sandbox.write("buoys.conf", sandbox.read("buoys.conf").replace("\"$1\"", "\"$inputFilePath\""));
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for name in ["north.csv", "south.csv"] {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(rows(0..1).as_bytes()).unwrap();
    }
    sandbox.write("in/both.zip", archive.finish().unwrap().into_inner());
    configure(&sandbox, "", CONVERTED);
    let _service = watch(&sandbox, "store.gpkg");
    drained(&sandbox, &[]);
    assert_eq!(sandbox.ids("export -c store.gpkg"), ["north.csv", "south.csv"]);
}

#[test]
fn an_old_name_is_loaded_with_new_content_and_overwrites_nothing() {
    let sandbox = buoys();
    // Ids that depend on the path must not make the same file look new.
    sandbox.write("buoys.conf", sandbox.read("buoys.conf").replace("\"$1\"", "\"concat($inputFilePath, $1)\""));
    configure(&sandbox, "", CONVERTED);
    let _service = watch(&sandbox, "store.gpkg");
    let long_name = format!("{}.csv", "é".repeat(125));
    for (name, content) in [
        ("feed.csv", rows(0..2)),
        ("feed.csv", rows(2..4)),
        ("feed.csv", rows(0..2)),
        (&long_name, rows(4..5) + BAD_ROW),
    ] {
        deliver(&sandbox, name, content);
        drained(&sandbox, &[]);
    }
    let stored = sandbox.ids("export -c store.gpkg");
    assert!(stored.len() == 5 && stored[0].ends_with("/in/feed.csvb0"), "{stored:?}");
    let done = sandbox.names("in/done");
    let content = |place: usize| sandbox.read(&format!("in/done/{}", done[place]));
    assert_eq!((done.len(), done[3].as_str()), (7, "feed.csv"), "{done:?}");
    assert_eq!([content(3), content(0), content(1)], [rows(0..2), rows(2..4), rows(0..2)]);
    assert_eq!(report(&sandbox, &format!("in/done/{}", done[1]))["status"], "skipped");
}

#[test]
fn changes_are_applied_oldest_first_and_a_budget_fails_a_file() {
    let sandbox = buoys();
    configure(&sandbox, "", &format!("{CONVERTED}, mode = modify, max-rejects = 0"));
    for (age, name, rest) in [(3, "c", ""), (2, "a", ""), (1, "b", BAD_ROW)] {
        sandbox.write(&format!("in/{name}.csv"), format!("b0,{age},2024-02-01T00:00:00Z,1,2\n{rest}"));
        let time = std::time::SystemTime::now() - Duration::from_hours(age);
        File::open(sandbox.path(&format!("in/{name}.csv"))).unwrap().set_modified(time).unwrap();
    }
    let _service = watch(&sandbox, "store.gpkg");
    drained(&sandbox, &[]);
    let depths: Value =
        sandbox.features("export -c store.gpkg").iter().map(|own| own["properties"]["depth"].clone()).collect();
    assert_eq!(depths, json!([2]));
    assert_eq!(report(&sandbox, "in/failed/b.csv")["status"], "failed");
}

#[test]
fn a_shapefile_waits_for_its_parts_and_moves_with_them() {
    let sandbox = buoys();
    configure(&sandbox, "", "");
    let service = watch(&sandbox, "store.gpkg");
    for (round, numbers) in [0..3, 3..5].into_iter().enumerate() {
        sandbox.pipe("convert -C buoys.conf -o x.shp --overwrite", rows(numbers)).exits(0);
        let send = |extension: &str| {
            deliver(&sandbox, &format!("x.{extension}"), fs::read(sandbox.path(&format!("x.{extension}"))).unwrap());
        };
        ["cpg", "prj", "shx", ["shp", "dbf"][round]].into_iter().for_each(send);
        let warned = format!("\"file\":\"x.{}\"", ["shp", "dbf"][round]);
        eventually(|| service.log().contains(&warned));
        send(["dbf", "shp"][round]);
        drained(&sandbox, &[]);
    }
    assert_eq!(sandbox.count("store.gpkg"), 5);
    let counts = sandbox.names("in/done").into_iter().filter(|name| name.contains(".shp") && !name.contains("report"));
    let counts: Vec<_> = counts.map(|name| sandbox.ids(&format!("convert in/done/{name}")).len()).collect();
    assert_eq!(counts, [2, 3]);
}

#[test]
fn a_geopackage_is_read_with_the_commits_in_its_log() {
    let sandbox = buoys();
    configure(&sandbox, "", "");
    sandbox.pipe("put -C buoys.conf -c x.gpkg", rows(0..2)).exits(0);
    let open = rusqlite::Connection::open(sandbox.path("x.gpkg")).unwrap();
    open.execute_batch("PRAGMA journal_mode = WAL; DELETE FROM buoys WHERE depth = 0").unwrap();
    for name in ["x.gpkg", "x.gpkg-wal"] {
        sandbox.write(&format!("in/{name}"), fs::read(sandbox.path(name)).unwrap());
    }
    let _service = watch(&sandbox, "store.gpkg");
    drained(&sandbox, &[]);
    assert_eq!(sandbox.count("store.gpkg"), 1);
}

#[test]
fn an_outage_fails_no_file() {
    let sandbox = buoys();
    configure(&sandbox, "", CONVERTED);
    let service = watch(&sandbox, "disk/store.gpkg");
    deliver(&sandbox, "a.csv", rows(0..2) + BAD_ROW);
    eventually(|| service.log().matches("will try again").count() > 1);
    // The name is free while its first file waits, and an exit does not wait for the store.
    deliver(&sandbox, "a.csv", rows(2..4));
    service.stop();
    let service = watch(&sandbox, "disk/store.gpkg");
    eventually(|| service.log().contains("will try again"));
    fs::create_dir(sandbox.path("disk")).unwrap();
    drained(&sandbox, &[]);
    assert_eq!(sandbox.ids("export -c disk/store.gpkg"), ids(0..4));
    assert_eq!(json_lines(&sandbox.read("in/done/a.csv.rejects.jsonl")).len(), 1);

    let other = rusqlite::Connection::open(sandbox.path("disk/store.gpkg")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    deliver(&sandbox, "b.csv", rows(4..6));
    eventually(|| !sandbox.path("in/b.csv").exists());
    assert!(!sandbox.path("in/done/b.csv").exists());
    drop(other);
    drained(&sandbox, &[]);
    assert!(sandbox.count("disk/store.gpkg") == 6 && !sandbox.path("in/failed").exists());
}

#[test]
fn a_file_that_was_committed_but_not_moved_is_not_loaded_again() {
    for store in STORES {
        let sandbox = buoys();
        configure(&sandbox, "", &format!("{CONVERTED}, mode = modify"));
        // As a kill leaves a batch after its commit, and another that had half of a shapefile.
        sandbox.write("in/.geoingest/1/a.csv", rows(0..2)).write("in/.geoingest/2/x.dbf", "table");
        sandbox.run(&format!("put in/.geoingest/1/a.csv -C buoys.conf -c {store}")).exits(0);
        sandbox.run(&format!("update-features -c {store} -q INCLUDE --set depth=9 --force")).exits(0);
        let _service = watch(&sandbox, store);
        drained(&sandbox, &["x.dbf"]);
        assert_eq!(sandbox.names("in/done"), ["a.csv"]);
        assert_eq!(sandbox.ids(&format!("export -c {store} -q 'depth = 9'")).len(), 2);
    }
}

/// Kills the service at random moments while files arrive, each with one bad row. Returns how many sound rows they had.
fn kill_while_delivering(sandbox: &Sandbox, store: &str, mut between: impl FnMut()) -> usize {
    const ROUNDS: usize = 20;
    const FILES: usize = 4;
    let (mut random, mut next) = (fastrand::Rng::with_seed(7), 0);
    for round in 0..ROUNDS {
        let service = watch(sandbox, store);
        for file in 0..FILES {
            let count = if (round, file) == (5, 0) { LARGE } else { 3 };
            let name = if sandbox.path(&format!("in/{file}.csv")).exists() {
                format!("{file}r{round}.csv")
            } else {
                format!("{file}.csv")
            };
            deliver(sandbox, &name, rows(next..next + count) + BAD_ROW);
            next += count;
        }
        // The time is counted from when there is a batch, so that the kill is likely to fall within one.
        (0..2000)
            .take_while(|_| sandbox.names("in/.geoingest").len() == 2)
            .for_each(|_| std::thread::sleep(Duration::from_micros(200)));
        std::thread::sleep(Duration::from_micros(random.u64(..1 << (8 + round % 10))));
        drop(service);
        between();
    }
    let service = watch(sandbox, store);
    drained(sandbox, &[]);
    service.stop();
    between();
    let done = sandbox.names("in/done");
    assert_eq!(done.len(), 3 * ROUNDS * FILES, "{done:?}");
    for name in done.iter().filter(|name| !name.contains(".json")) {
        assert_eq!(sandbox.read(&format!("in/done/{name}.rejects.jsonl")).lines().count(), 1, "{name}");
        assert_eq!(report(sandbox, &format!("in/done/{name}"))["status"], "stored", "{name}");
    }
    next
}

#[test]
fn kills_neither_repeat_nor_skip_a_file() {
    for store in STORES {
        let sandbox = buoys();
        configure(&sandbox, "", CONVERTED);
        let count = kill_while_delivering(&sandbox, store, || {});
        assert!(sorted(sandbox.ids(&format!("export -c {store}"))) == ids(0..count));
    }
}

#[test]
fn kills_neither_repeat_nor_skip_an_output_even_if_outputs_are_taken_away() {
    let sandbox = buoys();
    configure(&sandbox, "output { path = out, format = geojsonl }", CONVERTED);
    fs::create_dir(sandbox.path("out")).unwrap();
    let mut written = Vec::new();
    let count = kill_while_delivering(&sandbox, "store.gpkg", || {
        for name in sandbox.names("out").iter().filter(|name| !name.starts_with('.')) {
            let features = json_lines(&sandbox.read(&format!("out/{name}")));
            written.extend(features.iter().map(|feature| feature["id"].as_str().unwrap().to_owned()));
            fs::remove_file(sandbox.path(&format!("out/{name}"))).unwrap();
        }
    });
    assert!(sorted(written) == ids(0..count));
    assert!(sandbox.names("out").is_empty() && !sandbox.path("store.gpkg").exists());
}

#[test]
fn outputs_of_one_name_are_kept_apart_in_any_format() {
    for (format, end) in
        [("shp", ".shp"), ("csv.gz", ".csv.gz"), ("gpkg", ".gpkg"), ("avro-native, codec = snappy", ".avro")]
    {
        let sandbox = buoys();
        configure(&sandbox, &format!("output {{ path = out, format = {format} }}"), CONVERTED);
        sandbox.write("in/a.csv", rows(0..2)).write("in/a.txt", rows(0..3)).write("in/bad.csv", BAD_ROW);
        let _service = watch(&sandbox, "store.gpkg");
        drained(&sandbox, &[]);
        let outputs = sandbox.names("out").into_iter().filter(|name| name.ends_with(end));
        let mut counts: Vec<_> = outputs.map(|name| sandbox.ids(&format!("convert out/{name}")).len()).collect();
        counts.sort_unstable();
        assert_eq!(counts, [2, 3], "{format}");
        assert!(sandbox.path("in/failed/bad.csv").exists());
    }
}

#[test]
fn a_folder_that_cannot_work_is_refused_at_the_start() {
    let sandbox = buoys();
    for (source, flow, complaint) in [
        ("output { path = out, format = cvs }", "", "service.conf:3:"),
        ("output { path = out, format = csv, codec = snappy }", "", "codec"),
        ("output { path = out, format = gpkg.gz }", "", "cannot be gzipped"),
        ("output { path = out, format = csv }", "mode = modify", "the flow writes files"),
        ("output { path = in, format = csv }", "", "its own output"),
        ("path = .", "", "a store is in this folder"),
    ] {
        configure(&sandbox, source, flow);
        sandbox.run("serve --listen 127.0.0.1:0 --config service.conf").exits(1).says(complaint);
    }
    sandbox.run("serve --listen 127.0.0.1:0 --watch in").exits(1).says("--converter");
    let _first = Service::start(&sandbox, "--watch in -f buoys");
    sandbox
        .run("serve --listen 127.0.0.1:0 --watch in -f buoys -c other.gpkg")
        .exits(1)
        .says("is watching this folder");
}
