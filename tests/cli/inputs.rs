//! Several inputs, folders, patterns and lists.

use crate::fixtures::{BAD_ROW, buoys, ids, rows};
use crate::sandbox::STORES;

#[test]
fn a_folder_is_read_in_name_order_without_hidden_files_or_our_own() {
    let sandbox = buoys();
    sandbox.write("in/b/deep.csv", rows(2..3)).write("in/a.csv", rows(0..2) + BAD_ROW).write("in/c.csv", rows(3..4));
    sandbox.write("in/.a.csv.swp", "junk");
    sandbox.run("put -C buoys.conf in -c in/store.gpkg --report -").exits(3).counts(4, 1);
    sandbox.run("put -C buoys.conf in -c in/store.gpkg --report -").exits(0).counts(0, 0);
    assert_eq!(sandbox.ids("export -c in/store.gpkg"), ids(0..4));
}

#[test]
fn patterns_and_lists_name_files() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..1)).write("b.csv", rows(1..2)).write("list.txt", "b.csv\r\n\r\na.csv\r\n");
    assert_eq!(sandbox.ids("convert -C buoys.conf '*.csv'"), ["b0", "b1"]);
    assert_eq!(sandbox.ids("convert -C buoys.conf --src-list list.txt"), ["b1", "b0"]);
    sandbox.run("put -C buoys.conf '*.tsv'").exits(1).says("no files to load in *.tsv");
}

#[test]
fn one_bad_file_never_takes_its_neighbours_with_it() {
    for store in STORES {
        let sandbox = buoys();
        for n in 0..200 {
            let tail = if n == 57 || n == 140 { BAD_ROW } else { "" };
            sandbox
                .write(&format!("in/{n:03}.csv"), if n == 9 { String::new() } else { rows(2 * n..2 * n + 2) + tail });
        }
        let ran = sandbox.run(&format!("put -c {store} -C buoys.conf in --max-rejects 0 --rejects r.jsonl --report -"));
        let report = ran.exits(1).counts(394, 2).report();
        let inputs = report["inputs"].as_array().unwrap();
        let failed: Vec<_> =
            inputs.iter().filter(|input| input["status"] == "failed").map(|input| &input["input"]).collect();
        assert_eq!(failed, ["in/009.csv", "in/057.csv", "in/140.csv"]);
        assert_eq!((inputs.len(), sandbox.count(store), sandbox.read("r.jsonl").lines().count()), (200, 394, 2));
    }
}

#[test]
fn convert_writes_nothing_if_any_input_fails() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..2)).write("b.csv", BAD_ROW);
    sandbox.run("convert -C buoys.conf a.csv b.csv -o out.avro").exits(1).says("b.csv was not loaded");
    assert!(!sandbox.path("out.avro").exists());
}

#[test]
fn a_byte_order_mark_settles_the_encoding() {
    let sandbox = buoys();
    let text = format!("\u{feff}{}", rows(0..2).replace('\n', "\r\n"));
    sandbox.write("8.csv", &text).write("16.csv", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(sandbox.ids("convert -C buoys.conf 8.csv 16.csv --encoding latin1"), [ids(0..2), ids(0..2)].concat());
}

#[test]
fn tiny_files_of_every_sort_give_together_what_they_give_one_by_one() {
    let mut random = fastrand::Rng::with_seed(5);
    for store in STORES {
        let (together, apart) = (buoys(), buoys());
        let mut expected = Vec::new();
        for file in 0..24 {
            let (name, sound) = (format!("in/{file:02}.csv"), rows(1000 * file..1000 * file + random.usize(1..4)));
            let text = match random.u8(..8) {
                0 => format!("{sound}{BAD_ROW}\n{}", rows(7..8)),
                1 => String::new(),
                2 => rows(0..400),
                _ => sound,
            };
            together.write(&name, &text);
            apart.write(&name, &text);
            let put = format!("put -c {store} -C buoys.conf {name} --report -");
            // Some were loaded before, and are skipped.
            if file % 7 == 3 {
                together.run(&put);
                apart.run(&put);
            }
            expected.push(put);
        }
        let counts = |input: &serde_json::Value| ["status", "written", "rejected"].map(|key| input[key].clone());
        let expected: Vec<_> = expected.iter().map(|put| counts(&apart.run(put).report()["inputs"][0])).collect();
        let report = together.run(&format!("put -c {store} -C buoys.conf in --report -")).report();
        assert_eq!(report["inputs"].as_array().unwrap().iter().map(counts).collect::<Vec<_>>(), expected);
        let export = format!("export -c {store}");
        assert_eq!(together.features(&export), apart.features(&export));
    }
}
