//! Our tables, as SQL sees them.

use std::sync::Arc;

use geoingest_core::{BatchBuilder, Scratch, Value};
use geoingest_store::suite::changes::modify;
use geoingest_store::suite::{append, batch, feature_type, features, geometry, load, read, writer_of};
use geoingest_store::{DataStore, Receipt};
use geoingest_store_postgis::PostGis;

use crate::{Schema, points, points_type, psql, server, shown};

const INDEXES: &str = "SELECT substring(indexdef FROM 'USING (.*)') FROM pg_indexes
                       WHERE schemaname = current_schema() AND tablename NOT LIKE 'geoingest%' ORDER BY 1";

#[test]
#[ignore = "needs PostGIS"]
fn columns_have_native_types_and_indexes_wait_for_features() {
    let (schema, scratch) = (Schema::new(), Scratch::default());
    let spec = "name:String:index=true,seen:Date,tags:List[Long],more:Map[String,Double],*geom:Point";
    let (store, towns) = (schema.store(), feature_type("towns", spec));
    store.writer(&towns, &|| {}).unwrap().commit(&[]).unwrap();
    assert_eq!(schema.sql(INDEXES), "btree (fid)");
    let (tags, more) = ([Value::Long(1), Value::Null], [(Value::String("a"), Value::Double(0.5))]);
    let place = geometry("POINT (1 2)", &scratch);
    load(
        &store,
        &[batch(&towns, [[Value::String("Oslo"), Value::Date(1), Value::List(&tags), Value::Map(&more), place]])],
    );
    assert_eq!(
        schema.sql("SELECT fid, feature_id, name, seen, tags[1] + 1, more->>'a', ST_AsEWKT(geom) FROM towns"),
        "1|0|Oslo|1970-01-01 00:00:00.001+00|2|0.5|SRID=4326;POINT(1 2)"
    );
    assert_eq!(schema.sql(INDEXES), "btree (\"left\"(name, 256) COLLATE \"C\")\nbtree (fid)\ngist (geom)");
}

#[test]
#[ignore = "needs PostGIS"]
fn keys_count_on_from_the_first_load() {
    let schema = Schema::new();
    load(&schema.store(), &[points(2), points(3)]);
    load(&schema.store(), &[points(1)]);
    assert_eq!(
        schema.sql("INSERT INTO points (n) VALUES (9); SELECT array_agg(fid ORDER BY fid) FROM points"),
        "{1,2,3,4,5,6,7}"
    );
}

#[test]
#[ignore = "needs PostGIS"]
fn a_first_load_may_need_its_last_columns_only_in_the_middle() {
    let (store, notes) = (Schema::new().store(), feature_type("notes", "text:String"));
    let rows = ["a", "b\0", "c"].map(|text| batch(&notes, [[Value::String(text)]]));
    load(&store, &rows);
    assert_eq!(features(&read(&store, "notes")), features(&rows));
}

#[test]
#[ignore = "needs PostGIS"]
fn a_geometry_column_declares_its_dimensions_until_they_are_mixed() {
    let (schema, scratch) = (Schema::new(), Scratch::default());
    let (store, places) = (schema.store(), feature_type("places", "*geom:Point"));
    let declared = "SELECT type, coord_dimension, srid FROM geometry_columns WHERE f_table_schema = current_schema()";
    for (wkt, expected) in [("POINT Z (1 2 3)", "POINT|3|4326"), ("POINT M (1 2 4)", "GEOMETRY|2|4326")] {
        load(&store, &[batch(&places, [[geometry(wkt, &scratch)]])]);
        assert_eq!(schema.sql(declared), expected);
    }
    assert_eq!(store.stored_type("places").unwrap(), places);
    assert_eq!(shown(&store, "places", "BBOX(geom, 0, 0, 2, 2)"), ["0: POINT Z (1 2 3)", "0: POINT M (1 2 4)"]);
}

#[test]
#[ignore = "needs PostGIS"]
fn a_geometry_that_postgis_refuses_costs_only_its_row() {
    let (store, scratch) = (Schema::new().store(), Scratch::default());
    let nested = |depth| format!("{}POINT (1 2){}", "GEOMETRYCOLLECTION (".repeat(depth), ")".repeat(depth));
    let shapes = ["POLYGON ((0 0, 1 1, 0 0))", "POLYGON ((0 0, 1 1, 1 0, -0.0 0))", &nested(199), &nested(198)];
    let kept = ["GEOMETRYCOLLECTION (POINT EMPTY, POLYGON EMPTY)", "MULTIPOINT Z EMPTY", "LINESTRING (1 1, 1 1)"];
    let rows = shapes.iter().chain(&kept).map(|wkt| [geometry(wkt, &scratch)]);
    let rows = batch(&feature_type("shapes", "*geom:Geometry"), rows);
    let mut writer = store.writer(rows.feature_type(), &|| {}).unwrap();
    assert_eq!(append(&mut *writer, &rows).iter().map(|refusal| refusal.row).collect::<Vec<_>>(), [0, 1, 2]);
    writer.commit(&[]).unwrap();
    assert_eq!(features(&read(&store, "shapes")), features(&[rows])[3..]);
}

#[test]
#[ignore = "needs PostGIS"]
fn long_and_reserved_names_stay_apart() {
    let (schema, long) = (Schema::new(), "é".repeat(40));
    let (store, cut) = (schema.store(), "é".repeat(31));
    let spec = format!("{long}a:Integer,{long}b:Integer,{cut}:Integer,xmin:Integer,ctid:Integer");
    let names = [format!("{long}1"), format!("{long}2"), cut.clone(), "geoingest_types".into()];
    let rows =
        |name: &String, first| batch(&feature_type(name, &spec), [[0, 1, 2, 3, 4].map(|n| Value::Integer(first + n))]);
    names.iter().zip(0..).for_each(|(name, first)| load(&store, &[rows(name, first)]));
    for (name, first) in names.iter().zip(0..) {
        assert_eq!(features(&read(&store, name)), features(&[rows(name, first)]));
    }
    assert_eq!(store.type_names().unwrap().len(), names.len());
    assert_eq!(schema.sql(&format!("SELECT {cut}, {}_2, xmin_2 FROM {cut}", "é".repeat(30))), "2|0|3");
}

#[test]
#[ignore = "needs PostGIS"]
fn text_with_nul_is_kept_until_someone_changes_its_stand_in() {
    let schema = Schema::new();
    let (store, notes) = (schema.store(), feature_type("notes", "a:String,b:String"));
    load(&store, &[batch(&notes, [[Value::String("x\0"), Value::String("\0y")]])]);
    let mut writer = store.writer(&notes, &|| {}).unwrap();
    writer.alter(&feature_type("notes", "b:String,a:String")).unwrap();
    writer.commit(&[]).unwrap();
    assert_eq!(shown(&store, "notes", "b = 'x\0'"), ["0: x\0|\0y"]);
    schema.sql("UPDATE notes SET b_2 = 'changed'");
    assert_eq!(shown(&store, "notes", "INCLUDE"), ["0: changed|\0y"]);
}

#[test]
#[ignore = "needs PostGIS"]
fn keys_too_long_for_an_index_are_found_by_one_index() {
    let schema = Schema::new();
    let (store, counts) = (schema.store(), feature_type("counts", "n:Integer"));
    let long: String = (0..300_u16).map(|n| blake3::hash(&n.to_be_bytes()).to_string()).collect();
    for (round, expected) in [(1, (3, 0)), (2, (0, 3))] {
        let mut builder = BatchBuilder::new(Arc::clone(&counts), 0);
        for end in ["a", "\0", "\u{1}"] {
            builder.push(Some(&format!("{long}{end}")), &[Value::Integer(round)], &[]);
        }
        let mut writer = store.writer(&counts, &|| {}).unwrap();
        let merged = modify(&mut *writer, &builder.finish());
        assert_eq!((merged.inserted, merged.updated), expected);
        writer.commit(&[Receipt { file_name: format!("{long}\0"), ..Receipt::default() }]).unwrap();
    }
    assert_eq!(store.writer(&counts, &|| {}).unwrap().receipts(&format!("{long}\0")).unwrap().len(), 2);
    assert_eq!(schema.sql(INDEXES), "btree (\"left\"(feature_id, 256) COLLATE \"C\")\nbtree (fid)");
}

#[test]
#[ignore = "needs PostGIS"]
fn a_row_too_wide_for_a_page_can_be_modified_and_queried() {
    let store = Schema::new().store();
    let spec: Vec<_> = (0..1700).map(|n| format!("a{n}:{}", ["String", "Long"][n % 2])).collect();
    let wide = feature_type("wide", &spec.join(","));
    for number in [1, 2] {
        let values = [Value::String("twenty-three characters"), Value::Long(number)].repeat(850);
        let (rows, mut writer) = (batch(&wide, [values]), store.writer(&wide, &|| {}).unwrap());
        assert_eq!(modify(&mut *writer, &rows).refusals, []);
        writer.commit(&[]).unwrap();
        assert_eq!(features(&read(&store, "wide")), features(&[rows]));
    }
    assert_eq!(shown(&store, "wide", "a1 = 2 AND a1001 = 2 AND a1699 = 2").len(), 1);
}

#[test]
#[ignore = "needs PostGIS"]
fn the_encoding_of_a_database_changes_no_result() {
    let (notes, long) = (feature_type("notes", "text:String"), "é".repeat(300));
    for encoding in ["SQL_ASCII", "WIN1252"] {
        let name = Schema::new().0;
        psql(&server(), &format!("CREATE DATABASE {name} TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'"));
        let url = format!("{}?dbname={name}", server());
        psql(&url, "CREATE EXTENSION postgis");
        let store = PostGis::open(&url).unwrap();
        load(&store, &[batch(&notes, ["a", "€", &long].map(|text| [Value::String(text)]))]);
        assert_eq!(shown(&store, "notes", "text > 'ÿ'"), ["1: €"]);
        assert_eq!(shown(&store, "notes", &format!("text = '{long}'")), [format!("2: {long}")]);
    }
}

#[test]
#[ignore = "needs PostGIS"]
fn a_newer_format_is_refused() {
    let schema = Schema::new();
    writer_of(&schema.store(), &[points(1)]).commit(&[]).unwrap();
    schema.sql("UPDATE geoingest_types SET format_version = 2");
    let store = schema.store();
    for error in [store.type_names().err(), store.writer(&points_type(), &|| {}).err()] {
        assert!(error.unwrap().to_string().contains("format version 2"));
    }
}
