//! What a load leaves on disk.

use std::fs;

use geoingest_core::{Scratch, Value};
use geoingest_store::DataStore;
use geoingest_store::suite::{batch, feature_type, features, geometry, load, read, writer_of};
use serde_json::json;
use tempfile::tempdir;

use crate::{all_files, assert_holds, data_files, log_entry, open, open_with, partitions, points, receipt};

#[test]
fn files_are_cut_at_the_target_size_and_read_in_order() {
    let folder = tempdir().unwrap();
    let store = open_with(folder.path(), None, Some(100_000));
    load(&store, &points(0..20_000));
    let mut sizes: Vec<_> = data_files(folder.path()).iter().map(|file| file.metadata().unwrap().len()).collect();
    sizes.pop();
    assert!(sizes.len() > 5 && sizes.iter().all(|size| (60_000..140_000).contains(size)), "{sizes:?}");
    assert_eq!(features(&read(&store, "points")), features(&points(0..20_000)));
}

#[test]
fn the_type_may_give_the_file_size() {
    let folder = tempdir().unwrap();
    let sized = |size| feature_type("t", &format!("n:Long;geomesa.fs.file-size='{size}'"));
    assert!(open(folder.path()).writer(&sized("big"), &|| {}).err().unwrap().to_string().contains("such as 64MB"));
    load(&open(folder.path()), &[batch(&sized("16 KB"), (0..10_000).map(|n| [Value::Long(n)]))]);
    assert!((3..12).contains(&data_files(folder.path()).len()));
}

#[test]
fn many_small_inputs_share_one_file_and_one_entry() {
    let folder = tempdir().unwrap();
    let batches: Vec<_> = (0..2500).flat_map(|n| points(n * 2..n * 2 + 2)).collect();
    let receipts: Vec<_> = (0..2500).map(receipt).collect();
    writer_of(&open(folder.path()), &batches).commit(&receipts).unwrap();
    assert_eq!(all_files(folder.path()).len(), 2);
    assert_eq!(open(folder.path()).history("points").unwrap(), receipts);
    assert_holds(&open(folder.path()), &batches);
}

#[test]
fn rows_that_spill_still_make_one_file_a_partition() {
    let (folder, padding) = (tempdir().unwrap(), vec![7; 50_000]);
    let blobs = feature_type("t", "n:Integer,blob:Bytes");
    let rows = |start: i32| (start..start + 300).map(|n| [Value::Integer(n % 100), Value::Bytes(&padding)]);
    let batches: Vec<_> = (0..6).map(|start| batch(&blobs, rows(start))).collect();
    let store = open_with(folder.path(), Some("attribute:attribute=n"), None);
    load(&store, &batches);
    assert_eq!(partitions(&folder.path().join("t")).len(), 100);
    for found in read(&store, "t") {
        let (columns, scratch) = (found.columns(), Scratch::default());
        assert_eq!(found.len(), 18);
        assert!((0..18).all(|row| columns[0].value(row, &scratch) == columns[0].value(0, &scratch)));
        assert!((0..18).all(|row| columns[1].value(row, &scratch) == Value::Bytes(&padding)));
    }
}

#[test]
fn the_log_has_statistics_to_prune_by() {
    let (folder, scratch) = (tempdir().unwrap(), Scratch::default());
    let readings = feature_type("t", "dtg:Date,peak:Double,*geom:Point");
    let rows = [
        [Value::Date(1), Value::Double(f64::NAN), geometry("POINT (1 -2)", &scratch)],
        [Value::Date(-1000), Value::Double(1.0), geometry("POINT (0.5 4)", &scratch)],
        [Value::Null; 3],
    ];
    load(&open(folder.path()), &[batch(&readings, rows)]);
    let entry = fs::read_to_string(log_entry(&folder.path().join("t"), 0)).unwrap();
    let add: serde_json::Value =
        serde_json::from_str(entry.lines().find(|line| line.starts_with("{\"add")).unwrap()).unwrap();
    let found: serde_json::Value = serde_json::from_str(add["add"]["stats"].as_str().unwrap()).unwrap();
    let sides = |x, y| json!({"xmin": x, "ymin": y, "xmax": x, "ymax": y});
    assert_eq!(found["numRecords"], 3);
    assert_eq!(found["nullCount"]["peak"], 1);
    assert_eq!(
        found["minValues"],
        json!({"dtg": "1969-12-31T23:59:59.000Z", "__fid__": "0", "geom_bbox": sides(0.5, -2.0)})
    );
    assert_eq!(
        found["maxValues"],
        json!({"dtg": "1970-01-01T00:00:00.001Z", "__fid__": "2", "geom_bbox": sides(1.0, 4.0)})
    );
}

#[test]
fn a_checkpoint_stands_in_for_the_entries_before_it() {
    let folder = tempdir().unwrap();
    let store = open(folder.path());
    for n in 0..40 {
        writer_of(&store, &points(n..n + 1)).commit(&[receipt(n)]).unwrap();
    }
    for version in 0..30 {
        fs::remove_file(log_entry(&folder.path().join("points"), version)).unwrap();
    }
    let store = open(folder.path());
    assert_eq!(store.history("points").unwrap(), (0..40).map(receipt).collect::<Vec<_>>());
    assert_eq!(features(&read(&store, "points")), features(&points(0..40)));
}

#[test]
fn a_dropped_writer_takes_the_folders_that_it_made() {
    let folder = tempdir().unwrap();
    let writer = writer_of(&open(&folder.path().join("new/lake")), &points(0..10));
    assert!(folder.path().join("new/lake").exists());
    drop(writer);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
