//! The packed R-tree, as SQLite's own code sees it.

use std::collections::BTreeMap;

use fastrand::Rng;
use geoingest_store::suite::load;

use crate::{Site, points};

fn place(rng: &mut Rng) -> (f64, f64) {
    (rng.f64() * 360.0 - 180.0, rng.f64() * 180.0 - 90.0)
}

#[test]
fn random_appends_and_edits_keep_the_index_exact() {
    for seed in 0..6 {
        let (site, rng, mut expected) = (Site::new(), &mut Rng::with_seed(seed), BTreeMap::new());
        for _ in 0..25 {
            let most = [2, 60, 60, 3_000][rng.usize(..4)];
            let places: Vec<_> = (0..rng.usize(..most)).map(|_| (rng.u8(..10) > 0).then(|| place(rng))).collect();
            let first_key = expected.keys().last().map_or(1, |last| last + 1);
            expected.extend((first_key..).zip(places.clone()));
            load(&site.store, &points(places));

            // SQLite reshapes the tree as it deletes and moves entries, and later appends must cope with that.
            let (west, east) = (rng.i64(-200..180), rng.i64(-180..400));
            let (from, moved) = (rng.i64(..=first_key + 50).max(first_key - 400), rng.i64(1..300));
            match rng.u8(..6) {
                0 => {
                    site.run(&format!("DELETE FROM points WHERE fid >= {from}"));
                    expected.retain(|key, _| *key < from);
                }
                1 => {
                    let strip = format!("SELECT id FROM rtree_points_geom WHERE minx BETWEEN {west} AND {east}");
                    let keys = site.select(&strip);
                    site.run(&format!("DELETE FROM points WHERE fid IN ({})", keys.join(",")));
                    for key in keys {
                        expected.remove(&key.parse().unwrap());
                    }
                }
                2 => site.run(&format!(
                    "CREATE TEMP TABLE moved AS SELECT * FROM rtree_points_geom ORDER BY id % 7, id LIMIT {moved};
                     REPLACE INTO rtree_points_geom SELECT * FROM moved"
                )),
                _ => {}
            }
            site.assert_intact();
        }
        let connection = site.connect();
        let mut select = connection.prepare("SELECT id, minx, maxx, miny, maxy FROM rtree_points_geom").unwrap();
        let found = select.query_map([], |row| Ok((row.get(0)?, [1, 2, 3, 4].map(|at| row.get_unwrap(at))))).unwrap();
        let mut found: BTreeMap<i64, [f64; 4]> = found.map(Result::unwrap).collect();
        for (key, (x, y)) in expected.iter().filter_map(|(key, place)| Some((key, (*place)?))) {
            let [min_x, max_x, min_y, max_y] = found.remove(key).unwrap();
            assert!((min_x..=max_x).contains(&x) && (min_y..=max_y).contains(&y), "seed {seed}, key {key}");
            assert!(max_x - min_x < 1e-4 && max_y - min_y < 1e-4);
        }
        assert!(found.is_empty(), "seed {seed}");
        site.run("DELETE FROM points WHERE fid % 2 = 0; DELETE FROM points");
        site.assert_intact();
    }
}

/// How many leaves a query for one random point must read, on average.
fn leaves_over_a_point(site: &Site) -> f64 {
    let sql = "SELECT sum(area) / 64800 FROM (
                 SELECT (max(maxx) - min(minx)) * (max(maxy) - min(miny)) AS area
                 FROM rtree_points_geom JOIN rtree_points_geom_rowid AS leaf ON id = leaf.rowid GROUP BY nodeno)";
    site.select(sql)[0].parse().unwrap()
}

#[test]
fn a_large_load_is_packed_tightly_and_a_small_append_leaves_it_alone() {
    let (site, rng) = (Site::new(), &mut Rng::with_seed(1));
    load(&site.store, &points((0..140_000).map(|_| Some(place(rng)))));
    assert!(leaves_over_a_point(&site) < 1.5);
    let leaves = || site.select("SELECT sum(rowid * nodeno) FROM rtree_points_geom_rowid WHERE rowid <= 140000");
    let before = leaves();
    load(&site.store, &points((0..10).map(|_| Some(place(rng)))));
    assert_eq!(leaves(), before);
    site.assert_intact();
}

#[test]
fn many_small_appends_stay_selective() {
    let (site, rng) = (Site::new(), &mut Rng::with_seed(2));
    for _ in 0..255 {
        load(&site.store, &points((0..40).map(|_| Some(place(rng)))));
    }
    assert!(leaves_over_a_point(&site) < 12.0);
    site.assert_intact();
}
