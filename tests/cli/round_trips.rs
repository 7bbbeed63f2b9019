//! Our exports load back with no converter.

use crate::sandbox::{Sandbox, json_lines};

const EVERY_TYPE: &str = "tests/data/every-type.csv";

fn loaded() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy(EVERY_TYPE).run(&format!("put {EVERY_TYPE} -f every -c store.gpkg")).exits(0);
    sandbox
}

/// Exports the store, loads that file into another, and exports the other as `seen_as`.
fn through(sandbox: &Sandbox, file: &str, seen_as: &str) -> String {
    sandbox.run(&format!("export -c store.gpkg -o {file}")).exits(0);
    sandbox.run(&format!("put {file} -c from-{file}.gpkg --report -")).exits(0).counts(8, 0);
    sandbox.run(&format!("export -c from-{file}.gpkg -F {seen_as}")).exits(0).stdout.clone()
}

#[test]
fn every_type_comes_back_with_its_ids_and_values() {
    let sandbox = loaded();
    // CSV shows the types, in its header, and every bit of every value.
    let original = sandbox.read(EVERY_TYPE);
    let files = ["x.csv", "x.tsv", "x.csv.gz", "x.arrow", "x.arrows", "x.gpkg"];
    for file in files.into_iter().chain(cfg!(feature = "files").then_some("x.parquet")) {
        assert_eq!(through(&sandbox, file, "csv").replace("\r\n", "\n"), original, "{file}");
    }
}

#[test]
fn geojson_comes_back_with_its_ids_and_values() {
    let sandbox = loaded();
    let mut original = sandbox.features("export -c store.gpkg");
    for file in ["x.geojson", "x.geojsonl"] {
        let mut again = json_lines(&through(&sandbox, file, "geojsonl"));
        // With no type to go by, a map becomes a column for each key, and a column with "NaN" in it becomes text.
        for feature in original.iter_mut().chain(&mut again) {
            let is_reshaped =
                |name: &str| ["seen", "weights", "ratio", "mean", "note"].iter().any(|own| name.starts_with(own));
            feature["properties"].as_object_mut().unwrap().retain(|name, _| !is_reshaped(name));
        }
        assert_eq!(again, original, "{file}");
    }
}

#[test]
fn a_table_with_no_geometry_gains_none() {
    let sandbox = Sandbox::new();
    let table = "id,lat:Double,lon:Double,at:Date:index=true\r\na,1.234,5000.0,-62198755200000\r\n";
    assert_eq!(sandbox.write("in.csv", table).run("convert in.csv").exits(0).stdout, table);
}

#[test]
fn arrow_keeps_labels() {
    let sandbox = Sandbox::new();
    sandbox
        .write("in.csv", "name,label\na,ops\nb,\n")
        .run("convert in.csv --visibility-column label -o x.arrow")
        .exits(0);
    sandbox.run("put x.arrow").exits(0);
    assert_eq!([sandbox.ids("export --auths ops").len(), sandbox.ids("export --auths eu").len()], [2, 1]);
}

#[test]
fn damaged_arrow_never_panics_and_a_cut_stream_fails() {
    let sandbox = loaded();
    sandbox.run("export -c store.gpkg -o x.arrows").exits(0);
    let (whole, mut random) = (std::fs::read(sandbox.path("x.arrows")).unwrap(), fastrand::Rng::with_seed(1));
    sandbox.pipe("convert -f x -F null", &whole[..whole.len() - 8]).exits(1).says("cut short");
    sandbox.pipe("convert -f x -F null", whole.repeat(2)).exits(1).says("bytes after its end");
    for _ in 0..40 {
        let mut damaged = whole.clone();
        damaged[random.usize(..whole.len())] = random.u8(..);
        let ran = sandbox.pipe("convert -f x -F null", damaged);
        assert!(matches!(ran.code, Some(0 | 1 | 3)) && !ran.stderr.contains("panicked"), "{ran:?}");
    }
}
