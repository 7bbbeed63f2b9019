//! Read = written + rejected, and nothing rejected is lost.

use serde_json::{Value, json};

use crate::fixtures::{BAD_ROW, BUOYS, LARGE, buoys, rows};
use crate::sandbox::{STORES, Sandbox, json_lines};

fn rejects_in(sandbox: &Sandbox, path: &str) -> Vec<Value> {
    json_lines(&sandbox.read(path))
}

#[test]
fn a_reject_is_kept_whole_with_its_place_and_reason() {
    for (store, sound) in STORES.iter().flat_map(|store| [(store, 2), (store, LARGE)]) {
        let sandbox = buoys();
        sandbox.write("a.csv", rows(0..sound) + BAD_ROW + &rows(0..1));
        let ran = sandbox.run(&format!("put -c {store} -C buoys.conf a.csv --report - --var site=north"));
        ran.exits(3).counts(sound as u64 + 1, 1).says(&format!("1 x a.csv:{}: field \"depth\"", sound + 1));

        let path = ran.report()["rejects"].as_str().unwrap().to_owned();
        assert!(path.starts_with(&format!("{}.rejects/", store.trim_end_matches('/'))), "{path}");
        let expected = json!({
            "input": "a.csv", "line": sound + 1, "field": "depth", "reason": "\"12m\" does not fit the type Integer",
            "record": BAD_ROW.trim(),
            "variables": {"inputFilePath": sandbox.path("a.csv").canonicalize().unwrap(), "site": "north"},
        });
        let mut rejects = rejects_in(&sandbox, &path);
        assert!(rejects[0].as_object_mut().unwrap().remove("load").is_some());
        assert_eq!(rejects, [expected]);
        assert_eq!(sandbox.count(store), sound + 1);
    }
}

#[test]
fn rejects_load_once_the_converter_is_mended() {
    let sandbox = buoys();
    sandbox.write("buoys.conf", BUOYS.replace("id-field = \"$1\"", "id-field = \"concat($site, $1)\""));
    sandbox.write("a.csv", rows(0..1) + BAD_ROW + "worse,deep,2024-02-01T10:00:00Z,1,2\n");
    sandbox.run("put -C buoys.conf a.csv --rejects r.jsonl --var site=north-").exits(3);

    sandbox.write("buoys.conf", sandbox.read("buoys.conf").replace("\"$2\"", "\"strip($2, 'm')\""));
    sandbox.run("put -C buoys.conf --from-rejects r.jsonl --rejects again.jsonl --report -").exits(3).counts(1, 1);
    assert_eq!(sandbox.ids("export"), ["north-b0", "north-bad"]);
    let again = &rejects_in(&sandbox, "again.jsonl")[0];
    assert_eq!((&again["input"], &again["line"]), (&json!("a.csv"), &json!(3)));

    sandbox.run("put -C buoys.conf --from-rejects r.jsonl").exits(0).says("Skipped");
    sandbox.run("put -C buoys.conf --from-rejects r.jsonl --rejects r.jsonl").exits(1).says("in use");
}

#[test]
fn undecodable_bytes_are_kept_and_load_with_the_right_encoding() {
    let sandbox = buoys();
    sandbox.write("a.csv", [rows(0..1).as_bytes(), b"b\xf8ye,1,2024-02-01T10:00:00Z,1,2\n"].concat());
    sandbox.run("put -C buoys.conf a.csv --rejects r.jsonl").exits(3).says("a.csv:2").says("--encoding");
    assert_eq!(rejects_in(&sandbox, "r.jsonl")[0]["base64"], true);
    sandbox.run("put -C buoys.conf --from-rejects r.jsonl --encoding ISO-8859-1").exits(0);
    assert_eq!(sandbox.ids("export"), ["b0", "bøye"]);
}

#[test]
fn a_row_that_the_writer_refuses_is_rejected_like_any_other() {
    let sandbox = Sandbox::new();
    let converter =
        "type = delimited-text, format = CSV, fields = [{ name = tags, transform = \"list(emptyToNull($2))\" }]";
    sandbox.write("tags.conf", converter).write("a.csv", "1,red\n2,\n3,blue\n");
    let convert = "convert -C tags.conf -s tags:List[String]";
    sandbox.run(&format!("{convert} a.csv -o a.avro --rejects r.jsonl --report -")).exits(3).counts(2, 1);
    assert_eq!(rejects_in(&sandbox, "r.jsonl")[0]["record"], "2,");
    let again = sandbox.features(&format!("{convert} --from-rejects r.jsonl"));
    assert_eq!(again[0]["properties"]["tags"], json!([null]));
}

#[test]
fn an_input_over_its_budget_stores_nothing() {
    for (store, sound) in STORES.iter().flat_map(|store| [(store, 198), (store, LARGE - 2)]) {
        let sandbox = buoys();
        sandbox.write("a.csv", rows(0..sound) + BAD_ROW + BAD_ROW);
        let put = |budget: &str| sandbox.run(&format!("put -c {store} -C buoys.conf a.csv --max-rejects {budget}"));
        put("1").exits(1).says("more rejects than the 1 allowed");
        put("0.004%").exits(1).says("0.004%");
        assert!(!sandbox.path(store).exists());
        put("1%").exits(0);
        assert_eq!(sandbox.count(store), sound);
    }
}

#[test]
fn raise_errors_allows_no_reject() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..5) + BAD_ROW);
    sandbox.write("strict.conf", format!("{BUOYS}geomesa.converters.buoys.options.error-mode = raise-errors"));
    sandbox.run("put -C strict.conf a.csv").exits(1).says("a.csv:6");
    sandbox.run("put -C buoys.conf a.csv --converter-error-mode raise-errors").exits(1);
    assert_eq!(sandbox.count("geoingest.gpkg"), 0);
    sandbox.run("put -C strict.conf a.csv --converter-error-mode skip-bad-records").exits(3);
}

#[test]
fn an_input_with_nothing_to_store_fails() {
    let sandbox = buoys();
    sandbox.write("bad.csv", BAD_ROW).write("empty.csv", "").write("blank.csv", "\n\n");
    sandbox.run("put -C buoys.conf bad.csv --max-rejects 100%").exits(1).says("every record was rejected");
    sandbox.run("put -C buoys.conf empty.csv").exits(1).says("no records");
    sandbox.run("convert -C buoys.conf blank.csv -o out.avro").exits(1).says("no records");
    assert!(!sandbox.path("geoingest.gpkg").exists() && !sandbox.path("out.avro").exists());
}

#[test]
fn nothing_is_stored_if_its_rejects_cannot_be_kept() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..5) + BAD_ROW);
    sandbox.run("put -C buoys.conf a.csv --rejects /dev/full").exits(1).says("cannot write /dev/full");
    assert_eq!(sandbox.count("geoingest.gpkg"), 0);
}

#[test]
fn a_dry_run_counts_and_leaves_nothing() {
    for (store, sound) in STORES.iter().flat_map(|store| [(store, 5), (store, LARGE)]) {
        let sandbox = buoys();
        sandbox.write("a.csv", rows(0..sound) + BAD_ROW);
        let ran = sandbox.run(&format!("put -c {store} -C buoys.conf a.csv --dry-run --report -"));
        ran.exits(3).counts(sound as u64, 1).says("Dry run");
        assert_eq!(sandbox.names("."), ["a.csv", "buoys.conf"]);
    }
}

#[test]
fn the_rejects_of_a_load_that_stored_nothing_are_not_loaded_twice() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..1) + BAD_ROW).write("mended.conf", BUOYS.replace("\"$2\"", "\"strip($2, 'm')\""));
    let put = "put -C buoys.conf a.csv --rejects r.jsonl";
    sandbox.run(&format!("{put} --dry-run")).exits(3);
    sandbox.run(&format!("{put} --max-rejects 0")).exits(1);
    sandbox.run("put -C mended.conf --from-rejects r.jsonl").exits(1).says("load that input again");
    sandbox.run(put).exits(3);
    sandbox.run("put -C mended.conf --from-rejects r.jsonl").exits(0);
    assert_eq!((rejects_in(&sandbox, "r.jsonl").len(), sandbox.ids("export")), (3, vec!["b0".into(), "bad".into()]));
}

#[test]
fn a_long_envelope_is_kept_once() {
    let sandbox = Sandbox::new();
    let converter = |kind: &str| {
        let fields = format!(
            "{{ name = n, path = n, json-type = {kind} }}, {{ name = by, root-path = by, json-type = string }}"
        );
        format!("type = json, feature-path = items, fields = [{fields}]")
    };
    let document = json!({"items": vec![json!({"n": 1.5}); 200], "by": "buoy", "notes": "x".repeat(50_000)});
    sandbox
        .write("whole.conf", converter("int"))
        .write("real.conf", converter("double"))
        .write("a.json", document.to_string());
    sandbox.run("convert -C whole.conf -s n:Double,by:String a.json --rejects r.jsonl").exits(1);
    assert!(sandbox.read("r.jsonl").len() < 200_000);
    let features = sandbox.features("convert -C real.conf -s n:Double,by:String --from-rejects r.jsonl");
    assert_eq!((features.len(), &features[199]["properties"]), (200, &json!({"n": 1.5, "by": "buoy"})));
}

#[test]
fn a_report_overwrites_nothing_that_the_run_needs() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..1) + BAD_ROW);
    for clash in ["-c new.gpkg --report ./new.gpkg", "--rejects r --report r", "--report buoys.conf"] {
        sandbox.run(&format!("put -C buoys.conf a.csv {clash}")).exits(1).says("cannot go there");
    }
    assert_eq!((sandbox.names(".").len(), sandbox.read("buoys.conf")), (2, BUOYS.into()));
}
