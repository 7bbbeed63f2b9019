//! Our exports load back with no converter.

use crate::sandbox::Sandbox;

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
