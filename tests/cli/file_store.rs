//! The file store through the binary.

use std::thread;

use crate::fixtures::{BUOYS, buoys, ids, rows};
use crate::sandbox::{Sandbox, json_lines};

fn data_files(sandbox: &Sandbox) -> Vec<String> {
    let found = sandbox.shell("cd lake/buoys && find . -name '*.parquet' -not -path '*/[._]*' | sort");
    found.exits(0).stdout.lines().map(String::from).collect()
}

fn sorted(mut ids: Vec<String>) -> Vec<String> {
    ids.sort();
    ids
}

#[test]
fn many_small_files_share_a_commit_and_a_data_file() {
    let sandbox = buoys();
    for n in 0..50 {
        sandbox.write(&format!("in/{n}.csv"), rows(n..n + 1));
    }
    sandbox.run("put -c lake/ -C buoys.conf in --flush-interval 1h").exits(0);
    assert_eq!((data_files(&sandbox).len(), sandbox.count("lake/")), (1, 50));
}

#[test]
fn a_row_that_the_store_refuses_in_a_shared_commit_is_rejected_once() {
    let sandbox = buoys();
    sandbox.write("buoys.conf", BUOYS.replace("dateTime($3)", "millisToDate($3::long)"));
    sandbox.write("in/1.csv", "a,1,0,1,2\n").write("in/3.csv", "e,1,0,1,2\n");
    sandbox.write("in/2.csv", "b,1,9000000000000000000,1,2\nc,deep,0,1,2\nd,1,0,1,2\n");
    sandbox.run("put -c lake/ -C buoys.conf in --rejects r.jsonl --report -").exits(3).counts(3, 2);
    let rejects = json_lines(&sandbox.read("r.jsonl"));
    assert_eq!(
        sorted(rejects.iter().map(|reject| reject["field"].as_str().unwrap().into()).collect()),
        ["depth", "seen"]
    );
    assert_eq!(sorted(sandbox.ids("export -c lake/")), ["a", "d", "e"]);
}

#[test]
fn compact_merges_files_changes_the_scheme_and_keeps_the_receipts() {
    let sandbox = buoys();
    for n in 0..3 {
        sandbox.write(&format!("{n}.csv"), rows(28 * n..28 * (n + 1)));
        sandbox.run(&format!("put -c lake/ -C buoys.conf --partition-scheme daily {n}.csv")).exits(0);
    }
    assert_eq!(data_files(&sandbox).len(), 84);
    sandbox.run("put -c lake/ -C buoys.conf --partition-scheme monthly --force 0.csv").exits(1).says("compact");

    sandbox.run("compact -c lake/").exits(0).says("from 84 files to 28, and removed 0");
    sandbox.run("compact -c lake/ --partition-scheme monthly --safe-age 0s").exits(0).says("from 28 files to 1");
    assert_eq!(data_files(&sandbox).len(), 1);
    assert_eq!(sorted(sandbox.ids("export -c lake/")), sorted(ids(0..84)));
    sandbox.run("put -c lake/ -C buoys.conf 1.csv").exits(0).says("Skipped");
}

#[test]
fn eight_writers_and_a_compaction_lose_and_double_nothing() {
    const FILES: usize = 4;
    let sandbox = &buoys();
    sandbox.write("shared.csv", rows(0..100));
    sandbox.write("seed.csv", rows(100..101)).run("put -c lake/ -C buoys.conf seed.csv").exits(0);
    thread::scope(|scope| {
        let load = |writer: usize| {
            for file in writer * FILES..(writer + 1) * FILES {
                sandbox.write(&format!("{file}.csv"), rows(101 + 10 * file..111 + 10 * file));
                sandbox.run(&format!("put -c lake/ -C buoys.conf {file}.csv shared.csv")).exits(0);
            }
        };
        let writers: Vec<_> = (0..8).map(|writer| scope.spawn(move || load(writer))).collect();
        while !writers.iter().all(thread::ScopedJoinHandle::is_finished) {
            sandbox.run("compact -c lake/").exits(0);
        }
    });
    assert_eq!(sorted(sandbox.ids("export -c lake/")), sorted(ids(0..101 + 80 * FILES)));
}

#[test]
fn a_folder_that_holds_something_else_is_left_alone() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..1)).write("photos/cat.jpg", "meow");
    sandbox.run("put -c photos/ -C buoys.conf a.csv").exits(1).says("photos").says("cat.jpg");
    assert_eq!(sandbox.names("photos"), ["cat.jpg"]);
}

#[test]
fn a_missing_data_file_fails_an_export_by_its_name() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..1)).run("put -c lake/ -C buoys.conf a.csv").exits(0);
    let lost = data_files(&sandbox).remove(0);
    std::fs::remove_file(sandbox.path(&format!("lake/buoys/{lost}"))).unwrap();
    sandbox.run("export -c lake/ -o out.avro").exits(1).says(lost.trim_start_matches("./"));
    assert!(!sandbox.path("out.avro").exists());
}

#[test]
fn an_unknown_delta_feature_stops_readers_and_writers() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..1)).run("put -c lake/ -C buoys.conf a.csv").exits(0);
    let features = r#""readerFeatures":["wormholes"],"writerFeatures":["wormholes","domainMetadata"]"#;
    let entry = format!(r#"{{"protocol":{{"minReaderVersion":3,"minWriterVersion":7,{features}}}}}"#);
    sandbox.write("lake/buoys/_delta_log/00000000000000000001.json", entry);
    let before = (data_files(&sandbox), sandbox.names("lake/buoys/_delta_log"));
    sandbox.run("export -c lake/").exits(1).says("wormholes");
    sandbox.run("put -c lake/ -C buoys.conf a.csv --force").exits(1).says("wormholes");
    assert_eq!((data_files(&sandbox), sandbox.names("lake/buoys/_delta_log")), before);
}

#[test]
fn a_geopackage_takes_no_partition_scheme() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..1));
    sandbox.run("put -C buoys.conf a.csv --partition-scheme daily").exits(1).says("end --store with /");
}

#[test]
fn a_read_only_folder_gets_advice() {
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::CommandExt;

    let sandbox = Sandbox::new();
    sandbox.copy("examples/weather.csv").run("put -C weather examples/weather.csv -c lake/").exits(0);
    sandbox.shell("cp \"$(command -v geoingest)\" . && chmod -R a+rX . && chmod -R a-w lake").exits(0);
    let run = |arguments: &str| -> crate::sandbox::Ran {
        let mut command = std::process::Command::new(sandbox.path("geoingest"));
        // Nothing is read-only for root.
        if sandbox.path("lake").metadata().unwrap().uid() == 0 {
            command.uid(65534);
        }
        command.args(arguments.split(' ')).current_dir(sandbox.path(".")).output().unwrap().into()
    };
    assert_eq!(run("stats-count -c lake/").exits(0).stdout.trim(), "10");
    for arguments in ["put -C weather examples/weather.csv --force -c lake/", "compact -c lake/"] {
        run(arguments).exits(1).says("lake/ is read-only for this user; change its owner or its permissions");
    }
    sandbox.shell("chmod -R u+w lake").exits(0);
}

#[test]
fn tiny_files_still_share_a_commit_when_each_has_a_label_to_reject() {
    let sandbox = buoys();
    let labelled = r#"user-data { "geomesa.feature.visibility" = "$6" }, id-field"#;
    sandbox.write("buoys.conf", BUOYS.replace("id-field", labelled));
    for n in 0..20 {
        let [sound, malformed] = [(n, ",a\n"), (99, ",a&\n")].map(|(n, end)| rows(n..n + 1).replace('\n', end));
        sandbox.write(&format!("in/{n:02}.csv"), sound + &malformed);
    }
    sandbox.run("put -c lake/ -C buoys.conf in --flush-interval 1h --rejects r --report -").exits(3).counts(20, 20);
    assert_eq!(sandbox.ids("export -c lake/ --auths a"), ids(0..20));
    assert_eq!((sandbox.names("lake/buoys/_delta_log").len(), sandbox.read("r").lines().count()), (1, 20));
}
