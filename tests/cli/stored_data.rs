//! Stores that earlier versions wrote still open whole. These files are never made again.

use std::fs::File;

use crate::sandbox::{STORES, Sandbox};

/// Two stores, and the two files that were loaded into each. `labelled` was then modified, past a checkpoint, and compacted.
const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/stores-version-1.zip");

#[test]
fn version_1_opens_with_its_features_labels_and_receipts_and_takes_more() {
    let sandbox = Sandbox::new();
    zip::ZipArchive::new(File::open(VERSION_1).unwrap()).unwrap().extract(sandbox.path(".")).unwrap();
    for store in STORES {
        let run = |command: &str| sandbox.run(&format!("{command} -c {store}")).exits(0).stdout.replace("\r\n", "\n");
        assert_eq!(run("export -f every"), sandbox.read("every-type.csv"), "{store}");
        assert_eq!(run("export -f every -q BBOX(geom,2,48,3,49) -a id,count --no-header"), "plain,7\n");
        let labelled =
            |auths: &str| run(&format!("export -f labelled --auths {auths} -a id,lat --sort-by id --no-header"));
        assert_eq!([labelled("ops"), labelled("ops,eu")], ["open,2.34\n", "closed,4.5\nopen,2.34\n"]);

        let put = format!("put every-type.csv -f every -c {store} --report -");
        sandbox.run(&put).exits(0).counts(0, 0);
        sandbox.run(&format!("{put} --force")).exits(0).counts(8, 0);
        assert_eq!(sandbox.ids(&format!("export -f every -c {store}")).len(), 16);
    }
}
