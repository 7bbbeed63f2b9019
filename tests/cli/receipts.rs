//! Running it again does not double the data.

use crate::fixtures::{BUOYS, LARGE, buoys, rows};
use crate::sandbox::{STORES, finish};

fn stores_and_sizes() -> impl Iterator<Item = (&'static str, usize)> {
    STORES.iter().flat_map(|store| [(*store, 3), (*store, LARGE)])
}

#[test]
fn a_file_is_loaded_once_unless_forced() {
    for (store, size) in stores_and_sizes() {
        let sandbox = buoys();
        sandbox.write("a.csv", rows(0..size)).write("moved/a.csv", rows(0..size));
        let put = |rest: &str| sandbox.run(&format!("put -c {store} -C buoys.conf --report - {rest}"));
        put("a.csv ./a.csv").exits(0).counts(size as u64, 0);
        let again = put("moved/a.csv");
        again.exits(0).counts(0, 0).says("already loaded").says("--force");
        assert_eq!(again.report()["inputs"][0]["status"], "skipped");
        put("a.csv --force").exits(0).counts(size as u64, 0);
        assert_eq!(sandbox.count(store), 2 * size);
    }
}

#[test]
fn new_content_at_a_known_path_needs_a_mode() {
    for (store, size) in stores_and_sizes() {
        let sandbox = buoys();
        let put = |rest: &str| sandbox.run(&format!("put -c {store} -C buoys.conf {rest}"));
        sandbox.write("feed.csv", rows(0..size));
        put("feed.csv").exits(0);
        // The same length, so that only the content tells them apart.
        sandbox.write("feed.csv", rows(0..size).replace('b', "c"));
        put("feed.csv").exits(1).says("--mode append");
        put("feed.csv --mode append").exits(0);
        put("feed.csv --mode append").exits(0).says("Skipped");
        sandbox.write("elsewhere/feed.csv", rows(0..1));
        put("elsewhere/feed.csv").exits(0);
        assert_eq!(sandbox.count(store), 2 * size + 1);
    }
}

#[test]
fn a_changed_converter_stops_the_load_but_a_comment_does_not() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..3)).run("put -C buoys.conf a.csv").exits(0);
    sandbox.write("buoys.conf", format!("# A note.\n{BUOYS}"));
    sandbox.run("put -C buoys.conf a.csv").exits(0).says("Skipped");
    sandbox.write("buoys.conf", BUOYS.replace("\"$1\"", "\"concat($site, $1)\""));
    sandbox.run("put -C buoys.conf a.csv --var site=north").exits(1).says("before it changed");
    assert_eq!(sandbox.count("geoingest.gpkg"), 3);
}

#[test]
fn only_the_variables_that_the_converter_reads_make_another_load() {
    let sandbox = buoys();
    sandbox.write("buoys.conf", BUOYS.replace("\"$1\"", "\"concat($site, $1)\"")).write("a.csv", rows(0..1));
    for variables in ["--var site=n", "--var site=s", "--var site=n --var unread=1"] {
        sandbox.run(&format!("put -C buoys.conf a.csv {variables}")).exits(0);
    }
    assert_eq!(sandbox.ids("export"), ["nb0", "sb0"]);
}

#[test]
fn standard_input_and_other_types_get_no_skip() {
    let sandbox = buoys();
    sandbox.pipe("put -C buoys.conf", rows(0..1)).exits(0);
    sandbox.pipe("put -C buoys.conf -", rows(0..1)).exits(0);
    sandbox.write("a.csv", rows(0..1)).run("put -C buoys.conf a.csv").exits(0);
    sandbox.run("put -C buoys.conf a.csv -f other").exits(0);
    assert_eq!((sandbox.ids("export -f buoys").len(), sandbox.ids("export -f other").len()), (3, 1));
}

#[test]
fn loads_of_one_file_at_the_same_time_store_it_once() {
    for (store, size) in stores_and_sizes() {
        let sandbox = buoys();
        sandbox.write("a.csv", rows(0..size));
        let loads: Vec<_> = (0..4).map(|_| sandbox.start(&format!("put -c {store} -C buoys.conf a.csv"))).collect();
        let stored = loads.into_iter().map(finish).filter(|ran| ran.exits(0).stderr.contains("Stored")).count();
        assert_eq!((stored, sandbox.count(store)), (1, size));
    }
}

#[test]
fn history_lists_the_loads() {
    for store in STORES {
        let sandbox = buoys();
        sandbox.write("a.csv", rows(0..3)).write("b.csv", rows(0..2) + "broken\n");
        sandbox.run(&format!("put -c {store} -C buoys.conf a.csv b.csv")).exits(3);
        let history = sandbox.run(&format!("history -c {store}")).stdout;
        let table: Vec<Vec<_>> = history.lines().map(|line| line.split('|').map(str::trim).collect()).collect();
        assert_eq!(table.len(), 3, "{history}");
        assert_eq!(table[1][1..5], ["buoys", "3", "0", "buoys"]);
        assert_eq!(table[2][1..5], ["buoys", "2", "1", "buoys"]);
        assert!(table[2][5].ends_with("/b.csv"), "{history}");
    }
}

#[test]
fn a_path_is_known_through_a_link_and_a_descriptor_is_not_a_path() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..1)).run("put -C buoys.conf a.csv").exits(0);
    sandbox.write("a.csv", rows(0..2)).write("b.csv", rows(5..6));
    sandbox.shell("ln -s . here && geoingest put -C buoys.conf here/a.csv").exits(1).says("other content");
    sandbox.shell("for f in a b; do geoingest put -C buoys.conf /dev/stdin < $f.csv || exit; done").exits(0);
}

#[test]
fn new_options_for_a_bundled_converter_are_a_change() {
    let sandbox = buoys();
    sandbox.copy("examples/weather.csv").run("put -C weather examples/weather.csv --date-order day-first").exits(0);
    sandbox.run("put -C weather examples/weather.csv --date-order month-first").exits(1).says("before it changed");
}
