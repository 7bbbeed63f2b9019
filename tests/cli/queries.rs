//! Filters, attributes, limits, orders, statistics and visibility labels.

use crate::fixtures::{BAD_ROW, BUOYS, LARGE, buoys, ids, rows};
use crate::sandbox::{STORES, Sandbox, json_lines};

#[test]
fn every_store_and_convert_give_the_same_answers() {
    let sandbox = buoys();
    sandbox.write("in.csv", rows(0..100));
    let mut commands = vec!["convert -C buoys.conf in.csv".to_owned()];
    for store in STORES {
        sandbox.run(&format!("put -C buoys.conf in.csv -c {store}")).exits(0);
        commands.push(format!("export -c {store}"));
    }
    for command in commands {
        let ids = |options: &str| sandbox.ids(&format!("{command} {options}"));
        assert_eq!(ids("-q 'BBOX(geom, 7, 3, 15, 7)' --sort-by id"), ["b1", "b2"]);
        assert_eq!(ids("-q 'seen DURING 2024-02-03/P1D AND depth < 60' --sort-by depth"), ["b2", "b30", "b58"]);
        assert_eq!(ids("-q \"IN ('b7', 'nobody')\""), ["b7"]);
        assert_eq!(ids("--sort-by seen,depth --sort-descending -m 4"), ["b83", "b55", "b27", "b82"]);
        assert_eq!([ids("-m 3").len(), ids("-m 0").len(), ids("-q EXCLUDE").len()], [3, 0, 0]);

        let chosen = sandbox.run(&format!("{command} -a id,geom,depth --sort-by seen -q 'depth = 1'"));
        let header = "id,*geom:Point,depth:Integer";
        assert_eq!(chosen.exits(0).stdout.lines().collect::<Vec<_>>(), [header, "b1,POINT (7.5 3.25),1"]);

        let bare = sandbox.run(&format!("{command} -a depth -q 'depth = 1'"));
        assert_eq!(bare.stdout.lines().collect::<Vec<_>>(), ["depth:Integer", "1"]);

        let faulty = sandbox.run(&format!("{command} -o out.csv -q 'depth > 1 AND dept < 5'"));
        faulty.exits(1).says("no attribute \"dept\"; did you mean \"depth\"?").says("character 15").says("^^^^");
        sandbox.run(&format!("{command} -o out.csv -a sen")).exits(1).says("did you mean \"seen\"?");
        sandbox.run(&format!("{command} -o out.csv --sort-by geom")).exits(1).says("a Point has no order");
        assert!(!sandbox.path("out.csv").exists());
    }
}

#[test]
fn counts_and_bounds_follow_the_filter() {
    let sandbox = buoys();
    sandbox.write("in.csv", rows(0..100));
    for store in STORES {
        sandbox.run(&format!("put -C buoys.conf in.csv -c {store}")).exits(0);
        let output = |arguments: &str| sandbox.run(&format!("{arguments} -c {store}")).exits(0).stdout.clone();
        assert_eq!(output("stats-count"), "100\n");
        assert_eq!(output("stats-count --no-cache -q 'depth >= 90'"), "10\n");
        assert_eq!(
            output("stats-bounds -q 'depth IN (1, 2)'"),
            "depth [ 1 to 2 ]\nseen [ 2024-02-02T10:00:00.000Z to 2024-02-03T10:00:00.000Z ]\ngeom [ 7.5, 3.25, 14.5, 6.25 ]\n"
        );
        assert_eq!(output("stats-bounds -a geom -q EXCLUDE"), "geom [ no matching data ]\n");
    }
}

#[test]
fn convert_reports_what_a_query_leaves_out_apart() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..10) + BAD_ROW + &rows(10..20)).write("b.csv", rows(20..LARGE));
    let convert = |options: &str, exit, written, rejected| {
        let ran =
            sandbox.run(&format!("convert -C buoys.conf a.csv b.csv -o out.geojsonl --overwrite --report - {options}"));
        assert_eq!(json_lines(&sandbox.read("out.geojsonl")).len() as u64, written);
        let report = ran.exits(exit).counts(written, rejected).report();
        let of_input = |input: &serde_json::Value| ["written", "filtered"].map(|key| input[key].as_u64().unwrap());
        report["inputs"].as_array().unwrap().iter().map(of_input).collect::<Vec<_>>()
    };
    let rest = LARGE as u64 - 20;
    assert_eq!(convert("-q 'depth BETWEEN 15 AND 21'", 3, 7, 1), [[5, 15], [2, rest - 2]]);
    assert_eq!(convert("-q EXCLUDE --max-rejects 5%", 0, 0, 1), [[0, 20], [0, rest]]);
    assert_eq!(convert("-q 'depth > 2' -m 4", 0, 4, 0), [[4, 3]]);
    assert_eq!(convert("-m 25", 3, 25, 1), [[20, 0], [5, 0]]);
    assert_eq!(convert("--sort-by depth -m 22", 3, 22, 1), [[20, 0], [2, rest - 2]]);
    sandbox.run("convert -C buoys.conf b.csv -q 'depth < 22'").exits(0).says("Left out 39,978 other features");
}

#[test]
fn the_cql_validator_rejects_rows_and_its_faults_are_located() {
    let sandbox = Sandbox::new();
    let with = |filter: &str| {
        BUOYS.replace("format = CSV", &format!("format = CSV, options.validators = [index, \"CQL({filter})\"]"))
    };
    sandbox
        .write("in.csv", rows(0..9))
        .write("good.conf", with("depth > 0 AND bbox(geom,0,0,30,90) AND NOT IN ('b2')"));
    sandbox
        .run("put -C good.conf in.csv --report -")
        .exits(3)
        .counts(3, 6)
        .says("fails the converter's validator cql(");
    assert_eq!(sandbox.ids("export"), ["b1", "b3", "b4"]);
    sandbox.write("bad.conf", with("dept > 0"));
    sandbox.run("put -C bad.conf in.csv").exits(1).says("did you mean \"depth\"?").says("bad.conf:9:51");
}

/// `buoys.conf` takes each label from a sixth cell.
fn labelled(labels: &[&str], type_data: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let converter = BUOYS.replace("id-field", "user-data { geomesa.feature.visibility = \"$6\" }\n id-field");
    let rows = rows(0..labels.len());
    let rows: Vec<_> = rows.lines().zip(labels).map(|(row, label)| format!("{row},\"{label}\"")).collect();
    sandbox.write("buoys.conf", converter + type_data).write("in.csv", rows.join("\n"));
    sandbox
}

#[test]
fn labelled_features_go_only_to_those_who_may_see_them() {
    let sandbox = labelled(&["", "ops", "ops&(eu|us)", "admin", "ops,admin", "ops&eu|us"], "");
    for store in STORES {
        let put = sandbox.run(&format!("put -C buoys.conf in.csv -c {store} --report -"));
        put.exits(3).counts(5, 1).says("& and | cannot be mixed without brackets");
        let run = |arguments: &str| sandbox.run(&format!("{arguments} -c {store}"));
        for (auths, seen) in [("''", 1), ("ops", 2), ("us,ops", 3), ("admin,eu,ops", 5)] {
            assert_eq!(sandbox.ids(&format!("export -c {store} --sort-by id --auths {auths}")), ids(0..seen));
            assert_eq!(run(&format!("stats-count --auths {auths}")).stdout, format!("{seen}\n"));
            let bounds = run(&format!("stats-bounds -a depth --auths {auths}"));
            assert_eq!(bounds.stdout, format!("depth [ 0 to {} ]\n", seen - 1));
        }
        for arguments in
            ["export", "export -F geojson --sort-by depth", "export -q 'depth = 1' -a geom", "stats-bounds"]
        {
            let refused = run(arguments);
            refused.exits(1).says("--auths");
            assert!(refused.stdout.lines().skip(1).all(|line| line.contains("b0")), "{}", refused.stdout);
        }
        assert_eq!(sandbox.ids(&format!("export -c {store} -q 'depth = 0'")), ["b0"]);

        run("export --auths ops -o seen.avro --overwrite").exits(0);
        sandbox.run("convert seen.avro").exits(1).says("--auths");
        assert_eq!(sandbox.ids("convert seen.avro --auths admin,ops --sort-by id"), ["b0", "b1"]);
    }
    let converted = sandbox.run("convert -C buoys.conf in.csv --auths ops -o out.csv --report -");
    assert_eq!(converted.exits(3).counts(2, 1).report()["filtered"], 3);
}

#[test]
fn a_type_may_require_labels() {
    let mut labels = vec!["ops"; LARGE];
    (labels[1], labels[LARGE - 1]) = ("", "(");
    let sandbox = labelled(&labels, "geomesa.sfts.buoys.user-data.geomesa.vis.required = true");
    sandbox.write("plain.conf", BUOYS).write("plain.csv", rows(0..2));
    sandbox.run("convert -C plain.conf plain.csv -o plain.avro").exits(0);
    for store in STORES {
        let put = sandbox.run(&format!("put -C buoys.conf in.csv -c {store} --report -"));
        put.exits(3).counts(LARGE as u64 - 2, 2).says("in.csv:2").says("geomesa.vis.required=true").says("malformed");
        // It is the stored type that asks for them here.
        sandbox.run(&format!("replay plain.avro -c {store}")).exits(1).says("has no label");
    }
}
