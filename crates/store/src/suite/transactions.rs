//! What a commit makes visible, and what happens without one.

use std::ops::Range;
use std::sync::Barrier;
use std::{fs, slice, thread};

use geoingest_core::{BatchBuilder, FeatureBatch, Geometry, Scratch, Value};

use super::{Site, append, assert_same, feature_type, features, load, read, receipt, sorted_features, writer_of};
use crate::{DataStore, Query, Receipt, StoreError};

fn points(type_name: &str, numbers: Range<i32>) -> [FeatureBatch; 1] {
    let scratch = Scratch::default();
    let point = |n: i32| Geometry::point((n % 180).into(), (n % 89).into(), None, None, &scratch).unwrap();
    let mut builder = BatchBuilder::new(feature_type(type_name, "n:Integer,*geom:Point:srid=4326"), 0);
    for n in numbers {
        builder.push(Some(&n.to_string()), &[Value::Integer(n), Value::Geometry(point(n))], &[]);
    }
    [builder.finish()]
}

fn receipts(store: &dyn DataStore, type_name: &str, file_name: &str) -> Vec<Receipt> {
    writer_of(store, &points(type_name, 0..0)).receipts(file_name).unwrap()
}

pub fn reading_a_missing_store_creates_nothing(site: &Site<'_>) {
    let store = site.open();
    assert!(store.type_names().unwrap().is_empty());
    assert_eq!(store.feature_type("points").unwrap(), None);
    assert!(matches!(store.query("points", &Query::default()), Err(StoreError::NoSuchType { .. })));
    assert_eq!(fs::read_dir(site.folder).unwrap().count(), 0);
}

pub fn an_empty_commit_creates_the_type(site: &Site<'_>) {
    let (store, empty) = (site.open(), feature_type("empty", "n:Integer,*geom:Point"));
    store.writer(&empty, &|| panic!("there is nobody to wait for")).unwrap().commit(&[]).unwrap();
    assert_eq!(store.type_names().unwrap(), ["empty"]);
    assert_eq!(store.feature_type("empty").unwrap(), Some(empty));
    assert_same(&features(&read(&*store, "empty")), &[]);
    assert!(matches!(store.query("other", &Query::default()), Err(StoreError::NoSuchType { .. })));
}

pub fn a_dropped_writer_leaves_nothing(site: &Site<'_>) {
    let store = site.open();
    drop(writer_of(&*store, &points("points", 0..10)));
    assert!(site.open().type_names().unwrap().is_empty());

    load(&*store, &points("points", 10..20));
    drop(writer_of(&*store, &points("points", 0..100_000)));
    drop(writer_of(&*store, &points("other", 0..10)));
    assert_eq!(site.open().type_names().unwrap(), ["points"]);
    assert_same(&features(&read(&*site.open(), "points")), &features(&points("points", 10..20)));
}

pub fn nothing_is_visible_before_the_commit(site: &Site<'_>) {
    let (store, reader) = (site.open(), site.open());
    let writer = writer_of(&*store, &points("points", 0..10));
    assert!(reader.type_names().unwrap().is_empty());
    assert_eq!(store.feature_type("points").unwrap(), None);
    writer.commit(&[]).unwrap();

    let writer = writer_of(&*store, &points("points", 10..15));
    assert_eq!(features(&read(&*reader, "points")).len(), 10);
    assert_eq!(features(&read(&*store, "points")).len(), 10);
    writer.commit(&[]).unwrap();
    assert_eq!(features(&read(&*reader, "points")).len(), 15);
}

pub fn a_scan_sees_one_commit(site: &Site<'_>) {
    let first = points("points", 0..50_000);
    load(&*site.open(), &first);
    let scan = site.open().query("points", &Query::default()).unwrap();
    let writer = writer_of(&*site.open(), &points("points", 50_000..50_010));
    thread::scope(|scope| {
        // The commit may pass at once, or wait for the scan to end.
        scope.spawn(|| writer.commit(&[]).unwrap());
        thread::sleep(std::time::Duration::from_millis(100));
        let parts: Vec<_> = scan.parts.map(|part| scope.spawn(part.unwrap())).collect();
        let batches: Vec<_> = parts.into_iter().map(|part| part.join().unwrap().unwrap()).collect();
        assert_same(&features(&batches), &features(&first));
    });
    assert_eq!(read(&*site.open(), "points").iter().map(FeatureBatch::len).sum::<usize>(), 50_010);
}

pub fn receipts_are_found_by_type_and_file_name(site: &Site<'_>) {
    let full = Receipt {
        file_name: "it's 100%.csv".into(),
        path: "/feeds/it's 100%.csv".into(),
        read_at: Some("/feeds/.taken/it's 100%.csv".into()),
        bytes: u64::MAX,
        content_hash: "ab12".into(),
        variables: [("region".into(), "\"nord\"\n".into())].into(),
        converter: Some("weather".into()),
        converter_hash: Some("cd34".into()),
        loaded_at: 1_700_000_000_000,
        written: 2,
        rejected: 1,
        next_offset: None,
        reply: None,
    };
    let store = site.open();
    assert_eq!(receipts(&*store, "points", "a.csv"), []);
    writer_of(&*store, &points("points", 0..3)).commit(&[receipt("a.csv", 1), full.clone()]).unwrap();
    writer_of(&*store, &points("points", 0..0)).commit(&[receipt("a.csv", 0), receipt("A.csv", 0)]).unwrap();
    writer_of(&*store, &points("Points", 0..7)).commit(&[receipt("a.csv", 7)]).unwrap();

    let store = site.open();
    assert_eq!(receipts(&*store, "points", "a.csv"), [receipt("a.csv", 1), receipt("a.csv", 0)]);
    assert_eq!(receipts(&*store, "points", &full.file_name), slice::from_ref(&full));
    assert_eq!(receipts(&*store, "Points", "a.csv"), [receipt("a.csv", 7)]);
    assert_eq!(receipts(&*store, "points", "b.csv"), []);
    assert_eq!(receipts(&*store, "other", "a.csv"), []);
}

pub fn history_lists_receipts_oldest_first(site: &Site<'_>) {
    let store = site.open();
    assert!(matches!(store.history("points"), Err(StoreError::NoSuchType { .. })));
    load(&*store, &points("points", 0..1));
    assert_eq!(store.history("points").unwrap(), []);

    let loads: Vec<_> = (0..24).map(|n| receipt(&format!("{}.csv", (30 - n) % 7), n)).collect();
    for pair in loads.chunks(2) {
        writer_of(&*store, &points("points", 0..2)).commit(pair).unwrap();
    }
    writer_of(&*store, &points("other", 0..2)).commit(&[receipt("other.csv", 2)]).unwrap();
    assert_eq!(store.history("points").unwrap(), loads);
    assert_eq!(site.open().history("points").unwrap(), loads);
    assert!(matches!(store.history("absent"), Err(StoreError::NoSuchType { .. })));
}

pub fn an_offset_takes_the_place_of_those_before_it(site: &Site<'_>) {
    let at = |name, offset| Receipt { next_offset: Some(offset), ..receipt(name, 1) };
    let store = site.open();
    writer_of(&*store, &points("points", 0..1)).commit(&[at("t-0", 5), at("t-1", 2), receipt("a.csv", 1)]).unwrap();
    writer_of(&*store, &points("other", 0..1)).commit(&[at("t-0", 3)]).unwrap();
    writer_of(&*store, &points("points", 0..0)).commit(&[at("t-0", 9)]).unwrap();
    for store in [store, site.open()] {
        assert_eq!(receipts(&*store, "points", "t-0"), [at("t-0", 9)]);
        assert_eq!(store.history("points").unwrap(), [at("t-1", 2), receipt("a.csv", 1), at("t-0", 9)]);
        assert_eq!(store.history("other").unwrap(), [at("t-0", 3)]);
    }
}

/// As when a consumer stalls, and another is given its partition.
pub fn of_writers_that_start_at_one_offset_only_one_commits(site: &Site<'_>) {
    let at = |offset| [Receipt { next_offset: Some(offset), ..receipt("t-0", 1) }];
    writer_of(&*site.open(), &points("points", 0..0)).commit(&at(0)).unwrap();
    let did_store = race(site, |store, _| {
        let mut writer = writer_of(store, &points("points", 0..10));
        writer.receipts("t-0").unwrap() == at(0)
            && match writer.commit(&at(10)) {
                Err(StoreError::Overtaken { .. }) => false,
                outcome => outcome.map(|()| true).unwrap(),
            }
    });
    assert_eq!(did_store.iter().filter(|stored| **stored).count(), 1);
    assert_same(&features(&read(&*site.open(), "points")), &features(&points("points", 0..10)));
}

pub fn the_stored_type_stands(site: &Site<'_>) {
    let (store, [stored], [added]) = (site.open(), points("points", 0..1), points("points", 1..2));
    load(&*store, slice::from_ref(&stored));
    let mut writer = store.writer(&feature_type("points", "other:String"), &|| {}).unwrap();
    assert_eq!(writer.feature_type(), stored.feature_type());
    assert_eq!(append(&mut *writer, &added), []);
    writer.commit(&[]).unwrap();
    assert_eq!(store.feature_type("points").unwrap().as_ref(), Some(stored.feature_type()));
    assert_same(&features(&read(&*store, "points")), &features(&[stored, added]));
}

pub(super) const WRITERS: i32 = 6;

/// Starts all the writers together, on a store that does not exist yet.
pub(super) fn race<T: Send>(site: &Site<'_>, writer: impl Fn(&dyn DataStore, i32) -> T + Sync) -> Vec<T> {
    let start = Barrier::new((0..WRITERS).len());
    let run = |number| {
        let store = site.open();
        start.wait();
        writer(&*store, number)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..WRITERS).map(|number| scope.spawn(move || run(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

pub fn concurrent_writers_lose_nothing(site: &Site<'_>) {
    let committed = race(site, |store, number| {
        // A writer that gives up must take nothing of the others' with it.
        drop(writer_of(store, &points("points", 0..5)));
        [0, 1, 2].map(|turn| {
            let first = (number * 3 + turn) * 100;
            let batches = points("points", first..first + 100);
            writer_of(store, &batches).commit(&[receipt(&format!("{first}.csv"), 100)]).unwrap();
            batches
        })
    });
    let store = site.open();
    assert_same(&sorted_features(&read(&*store, "points")), &sorted_features(&committed.concat().concat()));
    for first in (0..WRITERS * 300).step_by(100) {
        assert_eq!(receipts(&*store, "points", &format!("{first}.csv")).len(), 1);
    }
}

pub fn concurrent_loads_of_one_file_store_it_once(site: &Site<'_>) {
    let file = points("points", 0..100);
    let did_store = race(site, |store, _| {
        loop {
            let mut writer = store.writer(file[0].feature_type(), &|| {}).unwrap();
            if !writer.receipts("feed.csv").unwrap().is_empty() {
                return false;
            }
            assert_eq!(append(&mut *writer, &file[0]), []);
            match writer.commit(&[receipt("feed.csv", 100)]) {
                Ok(()) => return true,
                Err(StoreError::Overtaken { .. }) => {}
                Err(error) => panic!("{error}"),
            }
        }
    });
    assert_eq!(did_store.iter().filter(|stored| **stored).count(), 1);
    assert_same(&features(&read(&*site.open(), "points")), &features(&file));
    assert_eq!(receipts(&*site.open(), "points", "feed.csv").len(), 1);
}
