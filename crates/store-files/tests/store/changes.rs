//! Which files a change rewrites, and who wins a race.

use geoingest_core::FeatureBatch;
use geoingest_store::suite::changes::modify;
use geoingest_store::suite::{feature_type, load, writer_of};
use geoingest_store::{DataStore, FeatureWriter, StoreError};

use crate::{assert_holds, compaction, data_files, open, open_with, points};

fn modifying(store: &dyn DataStore, [batch]: &[FeatureBatch; 1]) -> Box<dyn FeatureWriter> {
    let mut writer = store.writer(batch.feature_type(), &|| {}).unwrap();
    modify(&mut *writer, batch);
    writer
}

#[track_caller]
fn assert_overtaken(writer: Box<dyn FeatureWriter>) {
    assert!(matches!(writer.commit(&[]), Err(StoreError::Overtaken { .. })));
}

#[test]
fn only_the_files_that_hold_a_changed_feature_are_rewritten() {
    let folder = tempfile::tempdir().unwrap();
    let store = open_with(folder.path(), Some("daily"), None);
    load(&store, &points(0..240));
    modifying(&store, &points(30..33)).commit(&[]).unwrap();
    assert_eq!(data_files(folder.path()).len(), 10 + 1);
    assert_holds(&store, &points(0..240));
}

#[test]
fn a_modify_and_a_compaction_of_its_file_do_not_both_commit() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path());
    load(&store, &points(0..10));
    let writer = modifying(&store, &points(5..15));
    store.compact("points", &compaction(None, 3600)).unwrap();
    assert_overtaken(writer);
    assert_holds(&store, &points(0..10));
}

#[test]
fn an_append_overtakes_no_modify_but_another_modify_does() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path());
    load(&store, &points(0..10));
    let [first, second] = [(); 2].map(|()| modifying(&store, &points(10..12)));
    load(&store, &points(12..20));
    first.commit(&[]).unwrap();
    assert_overtaken(second);
    assert_holds(&store, &points(0..20));
}

#[test]
fn rows_of_the_old_type_cannot_slip_past_a_change_of_type() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path());
    load(&store, &points(0..10));
    let widening = || {
        let mut writer = writer_of(&store, &points(0..0));
        writer.alter(&feature_type("points", "n:Long,dtg:Date,*geom:Point:srid=4326")).unwrap();
        writer
    };
    let early = widening();
    load(&store, &points(10..20));
    assert_overtaken(early);

    let late = writer_of(&store, &points(20..30));
    widening().commit(&[]).unwrap();
    assert_overtaken(late);
}

#[test]
fn a_load_into_a_type_that_has_gone_is_overtaken() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path());
    load(&store, &points(0..10));
    let writer = writer_of(&store, &points(10..20));
    open(folder.path()).remove_type("points").unwrap();
    assert_overtaken(writer);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
