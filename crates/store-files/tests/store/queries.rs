//! What a query skips.

use std::fs;

use geoingest_core::{FeatureBatch, Value};
use geoingest_store::suite::{batch, feature_type, features, load, result};
use geoingest_store::{DataStore, Key, Narrowing, Outline, Query};

use crate::{data_files, open, open_with, points};

#[test]
fn a_query_for_one_day_and_one_box_of_a_year_opens_one_file() {
    let folder = tempfile::tempdir().unwrap();
    let year = points(0..365 * 24);
    load(&open_with(folder.path(), Some("daily,z2:bits=2"), None), &year);
    let filter = "dtg >= 1970-06-15 AND dtg < 1970-06-16 AND BBOX(geom, 1, 1, 179, 89)";
    let query = Query { filter: Some(filter.into()), ..Query::default() };
    let plan = query.plan(year[0].feature_type()).unwrap();
    let expected = features(&[year[0].clone().select(&plan.matching_rows(&year[0]))]);
    assert!(!expected.is_empty());

    // The query could not open a file that is gone, and it would say so.
    let files = data_files(&folder.path().join("points"));
    let of_the_day: Vec<_> = files.iter().filter(|file| file.to_str().unwrap().contains("1970-06-15/")).collect();
    assert!(files.len() > 1400 && of_the_day.len() == 4, "{of_the_day:?}");
    files.iter().filter(|file| *file != of_the_day[3]).for_each(|file| fs::remove_file(file).unwrap());
    assert_eq!(features(&result(&open(folder.path()), "points", &query)), expected);
    assert!(open(folder.path()).query("points", &Query::default()).is_err());
}

#[test]
fn row_groups_and_attributes_that_are_not_needed_are_not_read() {
    let folder = tempfile::tempdir().unwrap();
    let (store, numbers) = (open(folder.path()), feature_type("numbers", "n:Integer,m:Integer"));
    let rows = |start: i32| batch(&numbers, (start..start + 10_000).map(|n| [Value::Integer(n); 2]));
    load(&store, &(0..400_000).step_by(10_000).map(rows).collect::<Vec<_>>());
    assert_eq!(data_files(&folder.path().join("numbers")).len(), 1);

    let outline = Outline::Among { attribute: "n".into(), keys: vec![Key::Whole(399_999)] };
    let scan = store.scan("numbers", &Narrowing { outline, attributes: Some(vec!["m".into()]) }).unwrap();
    let batches: Vec<_> = scan.parts.map(|part| part.unwrap()().unwrap()).collect();
    assert!((1..=150_000).contains(&batches.iter().map(FeatureBatch::len).sum::<usize>()));
    assert_eq!(batches[0].feature_type().spec(), "m:Integer");
}
