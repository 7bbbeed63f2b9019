//! Modifying, patching, replacing and deleting features.

use serde_json::{Value, json};

use crate::fixtures::{BUOYS, LARGE, buoys, rows};
use crate::sandbox::{Ran, STORES, Sandbox};

/// A folder whose store holds the buoys `b0` to `b4`, loaded from `first.csv`.
pub fn loaded(store: &str) -> Sandbox {
    let sandbox = buoys();
    sandbox.write("first.csv", rows(0..5)).run(&format!("put -C buoys.conf -c {store} first.csv")).exits(0);
    sandbox
}

/// Each feature's id and its value of one attribute, in order.
pub fn values(sandbox: &Sandbox, store: &str, attribute: &str) -> Vec<String> {
    let text = |feature: &Value| format!("{}={}", feature["id"].as_str().unwrap(), feature["properties"][attribute]);
    let mut values: Vec<_> = sandbox.features(&format!("export -c {store}")).iter().map(text).collect();
    values.sort();
    values
}

#[track_caller]
fn assert_changed(ran: &Ran, inserted: usize, updated: usize) {
    assert_eq!([&ran.report()["inserted"], &ran.report()["updated"]], [inserted, updated], "{}", ran.stderr);
}

#[test]
fn modify_replaces_inserts_and_is_never_skipped() {
    for store in STORES {
        let sandbox = loaded(store);
        sandbox.run(&format!("put -C buoys.conf -c {store} first.csv --force")).exits(0);
        sandbox.write(
            "a.csv",
            "b1,10,2024-03-01T00:00:00Z,1,1\nn,11,2024-03-01T00:00:00Z,2,2\nb1,12,2024-03-01T00:00:00Z,3,3",
        );
        sandbox.write("b.csv", "n,13,2024-03-01T00:00:00Z,4,4\n");
        let put = format!("put -C buoys.conf -c {store} --mode modify a.csv b.csv --report -");
        assert_changed(sandbox.run(&put).exits(0).counts(4, 0).says("1 inserted, 3 updated"), 1, 3);
        assert_changed(sandbox.run(&put).exits(0), 0, 4);
        let found = values(&sandbox, store, "depth");
        assert_eq!(found, ["b0=0", "b0=0", "b1=12", "b2=2", "b2=2", "b3=3", "b3=3", "b4=4", "b4=4", "n=13"]);
    }
}

#[test]
fn a_large_modify_and_its_replay_change_each_feature_once() {
    for store in STORES {
        let sandbox = loaded(store);
        sandbox.write("all.csv", rows(0..LARGE) + &rows(0..10));
        let put = format!("put -C buoys.conf -c {store} --mode modify all.csv --report -");
        assert_changed(sandbox.run(&put).exits(0), LARGE - 5, 15);
        sandbox.run(&format!("export -c {store} -q 'depth < 7' -o some.avro")).exits(0);
        let replay = format!("replay -c {store} some.avro --mode modify --report -");
        assert_changed(sandbox.run(&replay).exits(0), 0, 7);
        sandbox.run(&format!("{replay} --new-ids")).exits(1).says("--key");
        assert_eq!(sandbox.count(store), LARGE);
    }
}

#[test]
fn a_late_report_changes_nothing() {
    for store in STORES {
        let sandbox = loaded(store);
        let reports = "b1,7,2024-03-02T00:00:00Z,1,1\nb1,8,2024-03-01T00:00:00Z,1,1\nb2,9,2024-01-01T00:00:00Z,1,1\n";
        let ran = sandbox.pipe(&format!("put -C buoys.conf -c {store} --mode modify --newer-only --report -"), reports);
        assert_changed(ran.exits(0).says("2 older"), 0, 1);
        assert_eq!(values(&sandbox, store, "depth")[1..3], ["b1=7", "b2=2"]);
    }
}

#[test]
fn a_key_has_to_pick_out_one_feature() {
    for store in STORES {
        let sandbox = loaded(store);
        sandbox.pipe(&format!("put -C buoys.conf -c {store}"), rows(4..5)).exits(0);
        sandbox.write("random.conf", BUOYS.replace("\"$1\"", "\"md5(uuid())\""));
        sandbox.write(
            "new.csv",
            [3, 4].map(|n| format!("x,{n},2024-03-01T00:00:00Z,1,1\n")).concat() + "x,,2024-03-01T00:00:00Z,1,1",
        );
        let put = format!("put -C random.conf -c {store} --mode modify new.csv --report -");
        sandbox.run(&put).exits(1).says("new ids each time");
        sandbox.run(&format!("{put} --key dept")).exits(1).says("did you mean \"depth\"");
        sandbox.run(&format!("{put} --key depth")).exits(3).counts(1, 2).says("matches 2 stored").says("key is null");
        assert_eq!(sandbox.count(store), 6);
    }
}

#[test]
fn a_patch_sets_only_its_own_columns() {
    for store in STORES {
        let sandbox = loaded(store);
        let patch = format!("put -c {store} -f buoys --mode patch --report -");
        sandbox.write("depths.csv", "buoy,depth\nb1,50\nlost,60\n");
        sandbox.run(&format!("put -c {store} --mode patch depths.csv --key depth")).exits(1).says("--feature-name");
        sandbox.run(&format!("{patch} depths.csv --id-column buoy")).exits(3).counts(1, 1).says("nothing to patch");
        sandbox.write("moves.csv", "depth,geom\n50,POINT (9 8)\n");
        sandbox.run(&format!("{patch} moves.csv --key depth")).exits(0);
        let converter = r#"{ type = delimited-text, format = CSV, id-field = "$1",
            fields = [{ name = depth, transform = "$2" }] }"#;
        sandbox.pipe(&format!("{patch} -C '{converter}'"), "b1,51\n").exits(0);

        let [feature] = &sandbox.features(&format!("export -c {store} -q 'BBOX(geom, 8, 7, 10, 9)'"))[..] else {
            panic!("one feature is there");
        };
        assert_eq!(feature["id"], "b1");
        assert_eq!(feature["properties"], json!({"depth": 51, "seen": "2024-02-02T10:00:00.000Z"}));
        assert_eq!(sandbox.count(store), 5);
    }
}

#[test]
fn replacing_is_one_commit_for_all_inputs() {
    for store in STORES {
        let sandbox = loaded(store);
        sandbox.write("a.csv", rows(3..4)).write("b.csv", rows(7..8) + &rows(0..1)).write("bad.csv", "nonsense\n");
        let put = format!("put -C buoys.conf -c {store} --replace-where 'depth > 1' --report - a.csv");
        sandbox.run(&format!("{put} bad.csv")).exits(1).says("all its inputs or none");
        assert_eq!(sandbox.count(store), 5);
        for deleted in [3, 2] {
            let ran = sandbox.run(&format!("{put} b.csv"));
            assert_eq!(ran.exits(3).counts(2, 1).says("does not match --replace-where").report()["deleted"], deleted);
            assert_eq!(values(&sandbox, store, "depth"), ["b0=0", "b1=1", "b3=3", "b7=7"]);
        }
    }
}

#[test]
fn deleting_and_updating_say_how_many_and_need_force() {
    for store in STORES {
        let sandbox = loaded(store);
        sandbox.run(&format!("delete-features -c {store} --force")).exits(2);
        let delete = format!("delete-features -c {store} -q 'depth > 2'");
        sandbox.run(&delete).exits(1).says("delete 2 features").says("--force");
        sandbox.run(&format!("{delete} --force")).exits(0).says("Deleted 2 features");
        sandbox.run(&format!("put -C buoys.conf -c {store} first.csv")).exits(0).says("were deleted").says("--force");
        assert_eq!(sandbox.run(&format!("history -c {store}")).stdout.lines().count(), 2);

        let update = format!("update-features -c {store} -q 'depth > 0' --set");
        sandbox.run(&format!("{update} depth=deep --force")).exits(1).says("does not fit the type Integer");
        sandbox.run(&format!("{update} depth=")).exits(1).says("change 2 features");
        sandbox.run(&format!("{update} depth= --force")).exits(0).says("Updated 2 features");
        assert_eq!(values(&sandbox, store, "depth"), ["b0=0", "b1=null", "b2=null"]);
    }
}
