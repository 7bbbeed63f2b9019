//! Layers that another program made or changed.

use geoingest_core::{Scratch, Value};
use geoingest_store::suite::{append, batch, feature_type, features, geometry, load, read, writer_of};
use geoingest_store::{DataStore, Query, Receipt};

use crate::{Site, points};

/// A GeoPackage with none of our tables, and one layer in the manner of GDAL.
fn with_towns() -> Site {
    let site = Site::new();
    site.run(include_str!("towns.sql"));
    site
}

fn town<'a>(name: Value<'a>, rank: i32, founded: i64, wkt: &'a str, scratch: &'a Scratch) -> [Value<'a>; 4] {
    [geometry(wkt, scratch), name, Value::Integer(rank), Value::Date(founded)]
}

#[test]
fn a_layer_is_read_as_its_columns_say() {
    let (site, scratch) = (with_towns(), Scratch::default());
    assert_eq!(site.store.type_names().unwrap(), ["towns"]);
    let towns = site.store.feature_type("towns").unwrap().unwrap();
    assert_eq!(towns.spec(), "*shape:Point:srid=4326,town_name:String,rank:Integer,founded:Date");
    let expected = batch(&towns, [town(Value::String("Alder"), 3, 86_400_000, "POINT (2.25 48.5)", &scratch)]);
    assert_eq!(features(&read(&site.store, "towns")), features(&[expected]));
}

#[test]
fn an_append_refuses_only_the_rows_that_the_layer_cannot_hold() {
    let (site, scratch) = (with_towns(), Scratch::default());
    let towns = site.store.feature_type("towns").unwrap().unwrap();
    let names: Vec<_> = (0..300).map(|n| format!("town {n}")).collect();
    let mut rows: Vec<_> =
        names.iter().map(|name| town(Value::String(name), -128, 0, "POINT (1 2)", &scratch)).collect();
    rows[0][2] = Value::Integer(128);
    rows[1][1] = Value::Null;
    rows[2][3] = Value::Date(1);
    rows[150] = town(Value::String("Alder"), 0, 0, "POINT (170 80)", &scratch);
    rows[299][1] = Value::String("town 7");
    let batch = batch(&towns, rows);

    let mut writer = site.store.writer(&towns, &|| {}).unwrap();
    let refusals = append(&mut *writer, &batch);
    writer.commit(&[]).unwrap();
    assert_eq!(refusals.iter().map(|refusal| refusal.row).collect::<Vec<_>>(), [0, 2, 1, 150, 299]);
    assert!(refusals[3].error.reason.contains("UNIQUE"));
    let offered = features(&[batch]);
    assert_eq!(features(&read(&site.store, "towns"))[1..], [&offered[3..150], &offered[151..299]].concat());
    assert_eq!(site.select("SELECT min(id), count(*) FROM rtree_towns_shape WHERE maxx < 2"), ["41|295"]);
    assert_eq!(site.select("SELECT DISTINCT founded FROM towns WHERE id > 0"), ["1970-01-01"]);
    assert_eq!(site.select("SELECT feature_count FROM gpkg_ogr_contents"), ["296"]);
    assert_eq!(site.select("SELECT min_x, max_x, max_y FROM gpkg_contents"), ["1|2.25|48.5"]);
    site.assert_intact();
}

#[test]
fn a_type_is_added_beside_tables_of_its_name() {
    let site = with_towns();
    site.run("CREATE TABLE Points (a); CREATE TABLE rtree_points_2_geom_node (a)");
    load(&site.store, &points([Some((1.0, 2.0))]));
    assert_eq!(site.store.type_names().unwrap(), ["points", "towns"]);
    assert_eq!(site.select("SELECT count(*) FROM points_3"), ["1"]);
    site.assert_intact();
}

#[test]
fn another_crs_is_an_error() {
    let site = with_towns();
    site.run("UPDATE gpkg_spatial_ref_sys SET organization_coordsys_id = 3857");
    let message = site.store.query("towns", &Query::default()).err().unwrap().to_string();
    assert!(message.contains("\"towns\" has the CRS EPSG:3857") && message.contains("ogr2ogr"), "{message}");
    assert!(site.store.writer(&feature_type("towns", ""), &|| {}).is_err());
}

#[test]
fn a_cell_that_does_not_fit_is_an_error_that_names_it() {
    for (column, value) in [("rank", "'high'"), ("rank", "1.5"), ("founded", "20240101"), ("shape", "x'4750'")] {
        let site = with_towns();
        site.run(&format!("UPDATE towns SET {column} = {value}"));
        let part = site.store.query("towns", &Query::default()).unwrap().parts.next().unwrap().unwrap();
        let message = part().unwrap_err().to_string();
        assert!(message.contains(&format!("at id 0, column \"{column}\"")), "{message}");
    }
}

#[test]
fn a_users_trigger_runs() {
    let site = Site::new();
    load(&site.store, &points([]));
    site.run(
        "CREATE TABLE log (x);
         CREATE TRIGGER west_only BEFORE INSERT ON points WHEN ST_MinX(NEW.geom) > 0 BEGIN SELECT RAISE(ABORT, 'east'); END;
         CREATE TRIGGER keep_log AFTER INSERT ON points BEGIN INSERT INTO log VALUES (NEW.feature_id); END",
    );
    let [batch] = points([Some((-1.0, 2.0)), Some((1.0, 2.0)), None]);
    let mut writer = site.store.writer(batch.feature_type(), &|| {}).unwrap();
    let refusals = append(&mut *writer, &batch);
    writer.commit(&[]).unwrap();
    assert!(matches!(&refusals[..], [only] if only.row == 1 && only.error.reason.ends_with("east")), "{refusals:?}");
    assert_eq!(site.select("SELECT x FROM log"), ["0", "2"]);
    assert_eq!(site.select("SELECT * FROM rtree_points_geom"), ["1|-1|-1|2|2"]);
    assert_eq!(site.select("SELECT feature_count FROM gpkg_ogr_contents"), ["2"]);
}

#[test]
fn added_and_dropped_columns_change_the_type() {
    let (site, numbers) = (Site::new(), feature_type("numbers", "a:Integer,b:UUID,c:Long"));
    load(&site.store, &[batch(&numbers, [[Value::Integer(1), Value::Null, Value::Long(3)]])]);
    site.run("ALTER TABLE numbers DROP a; ALTER TABLE numbers ADD note TEXT(20); UPDATE numbers SET note = 'x'");
    let changed = feature_type("numbers", "b:UUID,c:Long,note:String");
    assert_eq!(read(&site.store, "numbers"), [batch(&changed, [[Value::Null, Value::Long(3), Value::String("x")]])]);
}

#[test]
fn a_dropped_layer_takes_its_receipts_with_it() {
    let (site, rows) = (Site::new(), [batch(&feature_type("numbers", "n:Integer"), [[Value::Integer(1)]])]);
    writer_of(&site.store, &rows).commit(&[Receipt::default()]).unwrap();
    site.run("DROP TABLE numbers; DELETE FROM gpkg_contents");
    assert!(site.store.type_names().unwrap().is_empty());
    assert_eq!(writer_of(&site.store, &rows).receipts("").unwrap(), []);
}
