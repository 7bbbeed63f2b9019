//! Connections that break, are used again, and are used by many at once.

use std::sync::atomic::Ordering;
use std::thread;

use geoingest_store::suite::{load, read, writer_of};
use geoingest_store::{DataStore, Query, Receipt, StoreError};
use geoingest_store_postgis::PostGis;

use crate::proxy::{Break, Proxy};
use crate::{Schema, points, points_type};

fn receipt(file_name: &str) -> [Receipt; 1] {
    [Receipt { file_name: file_name.into(), ..Receipt::default() }]
}

fn breaking(schema: &Schema, moment: Break) -> PostGis {
    let proxy = Proxy::to(schema);
    *proxy.next_break.lock().unwrap() = Some(moment);
    PostGis::open(&proxy.url).unwrap()
}

#[test]
#[ignore = "needs PostGIS"]
fn a_connection_lost_in_mid_load_stores_nothing_and_the_rerun_works() {
    let (schema, rows) = (Schema::new(), points(5_000));
    let store = breaking(&schema, Break::After(1 << 20));
    let mut writer = store.writer(&points_type(), &|| {}).unwrap();
    let sent = (0..20).try_for_each(|_| writer.append(writer.encoder().encode(&rows)?.payload).map(drop));
    let committed = writer.commit(&receipt("a"));
    let first = sent.err().map_or(committed.unwrap_err(), |error| *error.downcast().unwrap());
    assert!(matches!(first, StoreError::Unavailable { .. }), "{first}");
    assert_eq!(schema.sql("SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()"), "0");

    writer_of(&store, &[rows]).commit(&receipt("a")).unwrap();
    assert_eq!(schema.sql("SELECT count(*) FROM points"), "5000");
}

#[test]
#[ignore = "needs PostGIS"]
fn a_commit_whose_reply_is_lost_is_found_to_have_succeeded() {
    let schema = Schema::new();
    writer_of(&breaking(&schema, Break::CommitReply), &[points(3)]).commit(&receipt("a")).unwrap();
    writer_of(&breaking(&schema, Break::CommitReply), &[points(4)]).commit(&[]).unwrap();
    assert_eq!(schema.sql("SELECT count(*) FROM points"), "7");
    assert_eq!(schema.store().history("points").unwrap(), receipt("a"));
}

#[test]
#[ignore = "needs PostGIS"]
fn a_commit_that_never_arrives_is_found_to_have_failed_and_holds_no_lock() {
    let schema = Schema::new();
    let store = breaking(&schema, Break::CommitRequest);
    let error = writer_of(&store, &[points(3)]).commit(&receipt("a")).unwrap_err();
    assert!(matches!(error, StoreError::Unavailable { .. }) && error.to_string().contains("nothing was changed"));
    assert!(store.type_names().unwrap().is_empty());
    writer_of(&store, &[points(3)]).commit(&receipt("a")).unwrap();
    assert_eq!(schema.sql("SELECT count(*) FROM points"), "3");
}

#[test]
#[ignore = "needs PostGIS"]
fn a_wait_that_times_out_is_not_called_a_lost_connection() {
    let schema = Schema::new();
    let _first = writer_of(&schema.store(), &[points(1)]);
    let impatient = PostGis::open(&schema.url().replace("options=", "options=-clock_timeout%3D20%20")).unwrap();
    let error = impatient.writer(&points_type(), &|| {}).err().unwrap().to_string();
    assert!(error.contains("lock timeout") && !error.contains("connection"), "{error}");
}

#[test]
#[ignore = "needs PostGIS"]
fn a_scan_that_is_cut_off_ends_in_an_error() {
    let schema = Schema::new();
    let store = schema.store();
    load(&store, &vec![points(50_000); 8]);
    let mut parts = store.query("points", &Query::default()).unwrap().parts;
    assert!(parts.next().unwrap().is_ok());
    schema.sessions("pg_terminate_backend(pid)");
    assert!(matches!(parts.last(), Some(Err(StoreError::Unavailable { .. }))));
}

#[test]
#[ignore = "needs PostGIS"]
fn one_connection_serves_commits_and_abandoned_scans_and_is_replaced_when_it_dies() {
    let schema = Schema::new();
    let store = schema.store();
    load(&store, &vec![points(50_000); 8]);
    let session = schema.sessions("pid");
    for filter in ["INCLUDE", "n = 7"] {
        drop(store.query("points", &Query { filter: Some(filter.into()), ..Query::default() }).unwrap());
    }
    drop(store.writer(&points_type(), &|| {}).unwrap());
    load(&store, &[points(1)]);
    assert_eq!(schema.sessions("pid || ' ' || state"), format!("{session} idle"));

    schema.sessions("pg_terminate_backend(pid)");
    load(&store, &[points(1)]);
    schema.sql("DROP TABLE points, geoingest_types, geoingest_receipts");
    load(&store, &[points(2)]);
    assert_eq!(schema.sql("SELECT count(*) FROM points"), "2");
}

#[test]
#[ignore = "needs PostGIS"]
fn a_small_commit_takes_few_round_trips() {
    let schema = Schema::new();
    let proxy = Proxy::to(&schema);
    let store = PostGis::open(&proxy.url).unwrap();
    (0..2).for_each(|_| load(&store, &[points(3)]));
    proxy.turns.store(0, Ordering::SeqCst);
    (0..20).for_each(|_| load(&store, &[points(3)]));
    // Of the two requests that begin a transaction, the first may be answered before the second is sent.
    assert!(proxy.turns.load(Ordering::SeqCst) <= 20 * 5);
}

#[test]
#[ignore = "needs PostGIS"]
fn many_new_files_share_their_look_ups() {
    let schema = Schema::new();
    let proxy = Proxy::to(&schema);
    let store = PostGis::open(&proxy.url).unwrap();
    writer_of(&store, &[points(1)]).commit(&receipt("500")).unwrap();
    let mut writer = store.writer(&points_type(), &|| {}).unwrap();
    proxy.turns.store(0, Ordering::SeqCst);
    let found: Vec<_> = (0..1000).flat_map(|n| writer.receipts(&n.to_string()).unwrap()).collect();
    assert_eq!(found, receipt("500"));
    assert!(proxy.turns.load(Ordering::SeqCst) <= 10);
}

#[test]
#[ignore = "needs PostGIS"]
fn writers_append_side_by_side() {
    let store = Schema::new().store();
    load(&store, &[points(1)]);
    let (slow, twin) = (writer_of(&store, &[points(10)]), writer_of(&store, &[points(10)]));
    writer_of(&store, &[points(100)]).commit(&receipt("b")).unwrap();
    slow.commit(&receipt("a")).unwrap();
    assert!(matches!(twin.commit(&receipt("a")), Err(StoreError::Overtaken { .. })));
    assert_eq!(read(&store, "points").iter().map(geoingest_core::FeatureBatch::len).sum::<usize>(), 111);
}

#[test]
#[ignore = "needs PostGIS"]
fn many_threads_share_a_bounded_number_of_connections() {
    let schema = Schema::new();
    let store = schema.store();
    load(&store, &[points(10)]);
    thread::scope(|scope| {
        for _ in 0..40 {
            scope.spawn(|| {
                load(&store, &[points(10)]);
                assert_eq!(read(&store, "points").iter().map(geoingest_core::FeatureBatch::len).sum::<usize>() % 10, 0);
            });
        }
    });
    assert_eq!(schema.sql("SELECT count(*) FROM points"), "410");
    assert!(schema.sessions("pid").lines().count() <= 20);
}
