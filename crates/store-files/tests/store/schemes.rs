//! Which folder a feature goes to.

use geoingest_core::{Scratch, Value};
use geoingest_store::DataStore;
use geoingest_store::suite::{append, batch, feature_type, geometry, load};
use tempfile::tempdir;

use crate::{assert_holds, open, open_with, partitions, points};

#[track_caller]
fn assert_placed(scheme: &str, kind: &str, value: Value<'_>, expected: &str) {
    let folder = tempdir().unwrap();
    let store = open_with(folder.path(), Some(scheme), None);
    let batches = [batch(&feature_type("t", &format!("a:{kind}")), [[value]])];
    load(&store, &batches);
    assert_eq!(partitions(&folder.path().join("t")), [expected], "{scheme}");
    assert_holds(&store, &batches);
}

#[test]
fn dates_go_by_their_period() {
    // A Thursday, 2024-02-29T23:59:58Z.
    let date = Value::Date(1_709_251_198_000);
    assert_placed("years", "Date", date, "a-year=2024");
    assert_placed("month:attribute=a:step=1", "Date", date, "a-month=2024-02");
    assert_placed("weekly", "Date", date, "a-week=2024-02-26");
    assert_placed("Daily, hourly", "Date", date, "a-day=2024-02-29/a-hour=2024-02-29-23");
    assert_placed("minute", "Date", Value::Date(-1), "a-minute=1969-12-31-23-59");
    assert_placed("daily", "Date", Value::Null, "a-day=__HIVE_DEFAULT_PARTITION__");
}

#[test]
fn geometries_go_by_their_cell() {
    let scratch = &Scratch::default();
    assert_placed("z2:bits=4", "Point", geometry("POINT (-180 -90)", scratch), "a-z2-4=0");
    assert_placed("z2-4bits", "Point", geometry("POINT (10 -10)", scratch), "a-z2-4=6");
    assert_placed("z2-8bit", "Point", geometry("POINT (180 90)", scratch), "a-z2-8=ff");
    assert_placed("z2-2bit", "Point", geometry("POINT EMPTY", scratch), "a-z2-2=__HIVE_DEFAULT_PARTITION__");
    assert_placed("xz2:bits=4", "Geometry", geometry("POINT (179 89)", scratch), "a-xz2-4=14");
    assert_placed("xz2:bits=4", "Geometry", geometry("LINESTRING (-170 -80, 170 80)", scratch), "a-xz2-4=1");
}

#[test]
fn attributes_go_by_their_value() {
    assert_placed("attribute:attribute=a", "Boolean", Value::Boolean(true), "a-value=true");
    assert_placed("attribute:attribute=a:width=2", "String", Value::String("Oslo"), "a-width-2=Os");
    assert_placed("attribute:attribute=a:divisor=10", "Integer", Value::Integer(-1), "a-divisor-10=-10");
    assert_placed("attribute:attribute=a:scale=2", "Double", Value::Double(0.299), "a-scale-2=0.29");
    // The examples of Iceberg's specification hash to 2017239379 and 1210000089.
    assert_placed("hash:attribute=a:buckets=1000", "Integer", Value::Integer(34), "a-hash-1000=379");
    assert_placed("hash:attribute=a:buckets=1000", "String", Value::String("iceberg"), "a-hash-1000=89");
}

#[test]
fn awkward_text_stays_in_a_folder_of_its_own() {
    let (folder, long) = (tempdir().unwrap(), "é".repeat(500));
    let texts = ["", "..", "../../out", "a/b", "a b", "a%20b", "a\0b", "__HIVE_DEFAULT_PARTITION__", &long];
    let values = texts.map(Value::String).into_iter().chain([Value::Null]);
    let batches = [batch(&feature_type("t", "a:String"), values.map(|value| [value]))];
    let store = open_with(folder.path(), Some("attribute:attribute=a"), None);
    load(&store, &batches);
    let found = partitions(&folder.path().join("t"));
    assert_eq!(found.len(), 10);
    assert!(found.iter().all(|name| name.starts_with("a-value=") && !name.contains('/')), "{found:?}");
    assert_holds(&store, &batches);
}

#[test]
fn a_refused_row_does_not_shift_the_others() {
    let (folder, dates) = (tempdir().unwrap(), feature_type("t", "a:Date;geomesa.fs.scheme='yearly'"));
    let mut writer = open(folder.path()).writer(&dates, &|| {}).unwrap();
    let refusals =
        append(&mut *writer, &batch(&dates, [i64::MIN, 0, i64::MAX, -1].map(|millis| [Value::Date(millis)])));
    assert_eq!(refusals.iter().map(|refusal| refusal.row).collect::<Vec<_>>(), [0, 2]);
    writer.commit(&[]).unwrap();
    assert_eq!(partitions(&folder.path().join("t")), ["a-year=1969", "a-year=1970"]);
}

#[test]
fn a_faulty_scheme_says_why_and_makes_nothing() {
    let folder = tempdir().unwrap();
    for (scheme, reason) in [
        ("dayly", "is not one of yearly"),
        ("daily:step=2", "the step must be 1"),
        ("daily:attribute=n", "is a Integer, not a Date"),
        ("daily:attribute=dgt", "no attribute \"dgt\""),
        ("z2", "even number of bits"),
        ("z2:bits=64", "bits must be from 2 to 32"),
        ("attribute", "name an attribute"),
        ("attribute:attribute=n:width=2", "no option \"width\""),
        ("hash:attribute=n:buckets=0", "buckets must be from 1"),
        ("daily:4", "as key=value"),
    ] {
        let store = open_with(&folder.path().join("lake"), Some(scheme), None);
        let error = store.writer(points(0..0)[0].feature_type(), &|| {}).err().unwrap().to_string();
        assert!(error.contains(reason), "{error}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_stored_type_keeps_its_scheme() {
    let folder = tempdir().unwrap();
    load(&open_with(folder.path(), Some("monthly"), None), &points(0..1));
    load(&open_with(folder.path(), Some("month:attribute=dtg"), None), &points(1..2));
    load(&open(folder.path()), &points(2..3));
    assert_eq!(partitions(&folder.path().join("points")), ["dtg-month=1970-01"; 3]);
    let error = open_with(folder.path(), Some("daily"), None).writer(points(0..0)[0].feature_type(), &|| {}).err();
    assert!(error.unwrap().to_string().contains("compact --partition-scheme"));
}
