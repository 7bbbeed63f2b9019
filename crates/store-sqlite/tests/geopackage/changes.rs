//! What GeoPackage's own tables say after features have changed.

use fastrand::Rng;
use geoingest_store::suite::changes::modify;
use geoingest_store::suite::{append, load};
use geoingest_store::{DataStore, RowKey};

use crate::{Site, points};

fn places(count: usize, rng: &mut Rng) -> Vec<Option<(f64, f64)>> {
    let reach = rng.f64();
    (0..count).map(|_| (rng.u8(..10) > 0).then(|| (rng.f64() * 180.0 * reach, rng.f64() * -90.0 * reach))).collect()
}

#[test]
fn the_index_the_extent_and_the_count_follow_every_change() {
    let (site, rng) = (Site::new(), &mut Rng::with_seed(5));
    for _ in 0..25 {
        // The features have the ids 0, 1, 2... and the keys 1, 2, 3...
        let mut expected = places(rng.usize(1..3_000), rng);
        load(&site.store, &points(expected.clone()));
        let mut writer = site.store.writer(points([])[0].feature_type(), &|| {}).unwrap();
        let most = rng.choice([5, 30, expected.len()]).unwrap().min(expected.len());
        let moved = places(rng.usize(..=most), rng);
        modify(&mut *writer, &points(moved.clone())[0]);
        expected[..moved.len()].copy_from_slice(&moved);

        // New rows take the keys of the deleted ones.
        let kept = expected.len() - rng.usize(..=most);
        writer.delete(&(1..).map(RowKey).take(expected.len()).skip(kept).collect::<Vec<_>>()).unwrap();
        let added = places(rng.usize(..3), rng);
        append(&mut *writer, &points(added.clone())[0]);
        expected.splice(kept.., added);
        writer.commit(&[]).unwrap();

        site.assert_intact();
        let placed: Vec<_> = (1..).zip(&expected).filter_map(|(key, place)| Some((key, (*place)?))).collect();
        let boxes = site.select("SELECT id, minx, maxx, miny, maxy FROM rtree_points_geom ORDER BY id");
        assert_eq!(boxes.len(), placed.len());
        for (found, (key, (x, y))) in boxes.iter().zip(&placed) {
            let found = found.split('|').map(|cell| cell.parse::<f64>().unwrap());
            assert!(found.zip([f64::from(*key), *x, *x, *y, *y]).all(|(found, exact)| (found - exact).abs() < 1e-4));
        }
        let edge = |pick: fn(f64, f64) -> f64, axis: fn(&(f64, f64)) -> f64| {
            placed.iter().map(|(_, place)| axis(place)).reduce(pick).map_or("null".into(), |side| side.to_string())
        };
        let extent = [f64::min, f64::max].map(|pick| format!("{}|{}", edge(pick, |at| at.0), edge(pick, |at| at.1)));
        assert_eq!(site.select("SELECT min_x, min_y, max_x, max_y FROM gpkg_contents"), [extent.join("|")]);
        assert_eq!(site.select("SELECT feature_count FROM gpkg_ogr_contents"), [expected.len().to_string()]);
        site.store.remove_type("points").unwrap();
        assert_eq!(site.select("SELECT name FROM sqlite_master WHERE name LIKE '%points%'"), [""; 0]);
    }
}

#[test]
fn ids_are_indexed_at_the_first_look_up() {
    let site = Site::new();
    let indexes = || site.select("SELECT name FROM pragma_index_list('points')").len();
    load(&site.store, &points([None]));
    assert_eq!(indexes(), 0);
    // Another program's row has no id but its key.
    site.run("DROP TRIGGER rtree_points_geom_insert; INSERT INTO points (fid) VALUES (2)");
    let [moved] = points([Some((1.0, 2.0)); 3]);
    let mut writer = site.store.writer(moved.feature_type(), &|| {}).unwrap();
    let merged = modify(&mut *writer, &moved);
    writer.commit(&[]).unwrap();
    assert_eq!((merged.inserted, merged.updated, indexes()), (1, 2, 1));
    assert_eq!(site.select("SELECT fid, feature_id FROM points ORDER BY fid"), ["1|0", "2|2", "3|1"]);
}
