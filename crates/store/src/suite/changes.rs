//! Changing features while others do, and changing whole types.

use std::sync::Arc;

use geoingest_core::{BatchBuilder, FeatureBatch, Scratch, Value};

use super::transactions::{WRITERS, race};
use super::{
    Site, assert_same, batch, feature_type, features, geometry, load, read, receipt, sorted_features, writer_of,
};
use crate::{FeatureWriter, KeyValue, MergeOptions, Merged, Merger, StoreError};

pub fn modify(writer: &mut dyn FeatureWriter, batch: &FeatureBatch) -> Merged {
    let merger = Merger::modifying(writer.feature_type(), &MergeOptions::default(), &|_| true).unwrap();
    merger.apply(writer, batch).unwrap()
}

/// Each adds one to a count, which the first of them inserts in a type that it creates.
pub fn concurrent_modifies_lose_no_update(site: &Site<'_>) {
    let counts = feature_type("counts", "n:Integer");
    race(site, |store, _| {
        for _ in 0..3 {
            loop {
                let mut writer = store.writer(&counts, &|| {}).unwrap();
                let rows = writer.locate(None, &[KeyValue::Text("0")]).unwrap();
                let stored = (!rows.is_empty()).then(|| writer.fetch(&rows, &[0]).unwrap());
                let scratch = Scratch::default();
                let count = stored.as_ref().map(|stored| stored.columns()[0].value(0, &scratch));
                let count = if let Some(Value::Integer(count)) = count { count } else { 0 };
                modify(&mut *writer, &batch(&counts, [[Value::Integer(count + 1)]]));
                match writer.commit(&[]) {
                    Err(StoreError::Overtaken { .. }) => {}
                    outcome => break outcome.unwrap(),
                }
            }
        }
    });
    let expected = batch(&counts, [[Value::Integer(WRITERS * 3)]]);
    assert_same(&features(&read(&*site.open(), "counts")), &features(&[expected]));
}

pub fn a_modify_leaves_hidden_features_alone(site: &Site<'_>) {
    let (store, counts) = (site.open(), feature_type("counts", "n:Integer"));
    let labelled = |rows: &[(&str, i32, Option<&str>)]| {
        let mut builder = BatchBuilder::new(Arc::clone(&counts), 0);
        for &(id, count, label) in rows {
            builder.push_stored(Some(id), &[Value::Integer(count)], label, None);
        }
        builder.finish()
    };
    load(&*store, &[labelled(&[("a", 1, Some("ops")), ("b", 1, Some("ops&eu"))])]);
    let options = MergeOptions { auths: Some("ops".parse().unwrap()), ..MergeOptions::default() };
    let mut writer = store.writer(&counts, &|| {}).unwrap();
    let merger = Merger::patching(writer.feature_type(), &options, &|_| true).unwrap();
    let outcome = merger.apply(&mut *writer, &labelled(&[("a", 2, None), ("b", 2, None)])).unwrap();
    writer.commit(&[]).unwrap();
    assert_eq!((outcome.updated, outcome.refusals.len()), (1, 1));
    let expected = labelled(&[("a", 2, Some("ops")), ("b", 1, Some("ops&eu"))]);
    assert_same(&sorted_features(&read(&*store, "counts")), &sorted_features(&[expected]));
}

pub fn a_refused_record_leaves_the_one_before_it(site: &Site<'_>) {
    let (store, dates) = (site.open(), feature_type("dates", "seen:Date"));
    load(&*store, &[batch(&dates, [[Value::Date(1)]])]);
    let mut records = BatchBuilder::new(Arc::clone(&dates), 0);
    for millis in [2, i64::MAX] {
        records.push(Some("0"), &[Value::Date(millis)], &[]);
    }
    let mut writer = store.writer(&dates, &|| {}).unwrap();
    let merged = modify(&mut *writer, &records.finish());
    writer.commit(&[]).unwrap();
    // A store may be able to hold the distant date.
    let (updated, kept) = if merged.refusals.is_empty() { (2, i64::MAX) } else { (1, 2) };
    assert_eq!(merged.updated, updated);
    assert_same(&features(&read(&*store, "dates")), &features(&[batch(&dates, [[Value::Date(kept)]])]));
}

pub fn a_type_may_gain_its_first_geometry(site: &Site<'_>) {
    let (store, scratch) = (site.open(), Scratch::default());
    load(&*store, &[batch(&feature_type("notes", "n:Integer"), [[Value::Integer(1)]])]);
    let wider = feature_type("notes", "n:Integer,*geom:Point,N:List[String],area:Polygon");
    let old = batch(&wider, [[Value::Integer(1), Value::Null, Value::Null, Value::Null]]);
    let new = batch(&wider, [[Value::Null, geometry("POINT (1 2)", &scratch), Value::List(&[]), Value::Null]]);
    let mut writer = store.writer(&wider, &|| {}).unwrap();
    writer.alter(&wider).unwrap();
    assert_eq!(super::append(&mut *writer, &new), []);
    writer.commit(&[]).unwrap();
    assert_eq!(site.open().stored_type("notes").unwrap(), wider);
    assert_same(&sorted_features(&read(&*site.open(), "notes")), &sorted_features(&[old, new]));
}

pub fn receipts_follow_a_renamed_type_and_go_with_a_removed_one(site: &Site<'_>) {
    let (store, scratch) = (site.open(), Scratch::default());
    assert!(matches!(store.remove_type("a"), Err(StoreError::NoSuchType { .. })));
    let points = |name| [batch(&feature_type(name, "*geom:Point"), [[geometry("POINT (1 2)", &scratch)]])];
    for name in ["a", "b"] {
        writer_of(&*store, &points(name)).commit(&[receipt(name, 1)]).unwrap();
    }
    assert!(store.rename_type("a", "b").is_err());
    store.rename_type("a", "it's \"c\"").unwrap();
    load(&*store, &points("it's \"c\""));
    assert_eq!(site.open().type_names().unwrap(), ["b", "it's \"c\""]);
    store.rename_type("it's \"c\"", "a").unwrap();
    assert_eq!(store.history("a").unwrap(), [receipt("a", 1)]);
    assert_same(&features(&read(&*store, "a")), &features(&[points("a"), points("a")].concat()));

    site.open().remove_type("a").unwrap();
    assert_eq!(store.type_names().unwrap(), ["b"]);
    load(&*store, &points("a"));
    assert_eq!(store.history("a").unwrap(), []);
    assert_same(&features(&read(&*store, "a")), &features(&points("a")));
    assert_eq!(store.history("b").unwrap(), [receipt("b", 1)]);
}
