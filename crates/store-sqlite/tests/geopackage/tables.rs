//! What a QGIS user finds in the file.

use geoingest_core::{Scratch, Value};
use geoingest_store::suite::{batch, feature_type, features, geometry, load, read};

use crate::{Site, points};

#[test]
fn a_type_is_a_plain_table() {
    let (site, scratch) = (Site::new(), Scratch::default());
    let kinds = feature_type("roads", "fid:Long,name:String,Name:Boolean,when:Date,tags:List[String],*geom:Point");
    let row = [
        Value::Long(7),
        Value::String("a"),
        Value::Boolean(true),
        Value::Date(1),
        Value::List(&[Value::String("x")]),
        geometry("POINT (2.25 48.5)", &scratch),
    ];
    load(&site.store, &[batch(&kinds, [row])]);
    assert_eq!(
        site.select("SELECT name || ' ' || type FROM pragma_table_info('roads')").join(", "),
        "fid INTEGER, feature_id TEXT, fid_2 INTEGER, name TEXT, Name_2 BOOLEAN, when DATETIME, tags TEXT, geom POINT"
    );
    assert_eq!(
        site.select("SELECT fid, feature_id, fid_2, name, Name_2, \"when\", tags, hex(geom) FROM roads"),
        ["1|0|7|a|1|1970-01-01T00:00:00.001Z|[\"x\"]|47500001E6100000010100000000000000000002400000000000404840"]
    );
    assert_eq!(site.select("SELECT column_name, mime_type FROM gpkg_data_columns"), ["tags|application/json"]);
    assert_eq!(site.select("SELECT * FROM pragma_application_id, pragma_user_version"), ["1196444487|10400"]);
    site.assert_intact();
}

#[test]
fn the_extent_count_and_time_of_change_follow_each_commit() {
    let site = Site::new();
    let state = || {
        site.select(
            "SELECT min_x, min_y, max_x, max_y, feature_count, last_change > '2000-01-01'
             FROM gpkg_contents JOIN gpkg_ogr_contents USING (table_name)",
        )
    };
    load(&site.store, &points([None]));
    assert_eq!(state(), ["null|null|null|null|1|1"]);
    load(&site.store, &points([Some((1.1, 2.2)), Some((3.3, -4.4))]));
    site.run("UPDATE gpkg_contents SET last_change = '1999-01-01T00:00:00.000Z'");
    load(&site.store, &points([]));
    assert_eq!(state(), ["1.1|-4.4|3.3|2.2|3|0"]);
    load(&site.store, &points([Some((-5.5, 0.0))]));
    assert_eq!(state(), ["-5.5|-4.4|3.3|2.2|4|1"]);
}

#[test]
fn z_and_m_are_declared_once_they_occur() {
    let (site, scratch) = (Site::new(), Scratch::default());
    for (wkt, declared) in [("POINT (1 2)", "0|0"), ("POINT M (1 2 3)", "0|2"), ("POINT Z (1 2 3)", "2|2")] {
        load(&site.store, &[batch(&feature_type("points", "*geom:Point"), [[geometry(wkt, &scratch)]])]);
        assert_eq!(site.select("SELECT z, m FROM gpkg_geometry_columns"), [declared]);
    }
}

#[test]
fn nan_is_null_to_others_and_their_edits_win() {
    let (site, numbers) = (Site::new(), feature_type("numbers", "n:Double"));
    let rows = |values: [Option<f64>; 4]| [batch(&numbers, values.map(|n| [n.map_or(Value::Null, Value::Double)]))];
    load(&site.store, &rows([f64::NAN, -0.0, f64::NAN, -0.0].map(Some)));
    assert_eq!(site.select("SELECT n, feature_exact_values FROM numbers LIMIT 2"), ["null|{\"n\":\"NaN\"}", "-0|null"]);
    assert_eq!(site.select("SELECT data_type FROM gpkg_contents"), ["attributes"]);
    site.run("UPDATE numbers SET n = 5 WHERE fid = 3; UPDATE numbers SET n = NULL WHERE fid = 4");
    assert_eq!(features(&read(&site.store, "numbers")), features(&rows([Some(f64::NAN), Some(-0.0), Some(5.0), None])));
}
