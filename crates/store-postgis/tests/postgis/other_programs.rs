//! Tables that others made, and what others do to ours.

use geoingest_core::{Scratch, Value};
use geoingest_store::suite::changes::modify;
use geoingest_store::suite::{append, batch, geometry, load, writer_of};
use geoingest_store::{DataStore, Outline, Receipt, assign};
use geoingest_store_postgis::PostGis;

use crate::{Schema, points, points_type, shown};

#[test]
#[ignore = "needs PostGIS"]
fn a_foreign_table_takes_the_rows_that_it_can_hold_unchanged() {
    let (schema, scratch) = (Schema::new(), Scratch::default());
    schema.sql(
        "CREATE TABLE towns (gid serial PRIMARY KEY, \"the name\" varchar(4) NOT NULL UNIQUE, floors smallint CHECK (floors > 0),
           area numeric(6,2), founded date, source text NOT NULL DEFAULT 'survey', place geography(Point));
         INSERT INTO towns VALUES (DEFAULT, 'Oslo', 3, 1.5, '1048-01-01', DEFAULT, 'POINT(10 60)')",
    );
    let store = schema.store();
    let towns = store.stored_type("towns").unwrap();
    assert_eq!(
        towns.spec(),
        "the_name:String,floors:Integer,area:Double,founded:Date,source:String,*place:Point:srid=4326"
    );
    let row = |name, floors, area, founded, wkt| {
        let place = geometry(wkt, &scratch);
        [Value::String(name), Value::Integer(floors), Value::Double(area), Value::Date(founded), Value::Null, place]
    };
    let rows = [
        row("Alta", 1, 0.1, 0, "POINT (1 2)"),
        row("Tromsø", 1, 0.1, 0, "POINT (1 2)"),
        row("Oslo", 1, 0.1, 0, "POINT (1 2)"),
        row("a", 0, 0.1, 0, "POINT (1 2)"),
        row("b", 70_000, 0.1, 0, "POINT (1 2)"),
        row("c", 1, 0.125, 0, "POINT (1 2)"),
        row("d", 1, 0.1, 1, "POINT (1 2)"),
        row("e", 1, 0.1, 0, "POINT Z (1 2 3)"),
        row("Mo", 2, 7.0, 86_400_000, "POINT (3 4)"),
    ];
    let mut writer = store.writer(&towns, &|| {}).unwrap();
    let refusals = append(&mut *writer, &batch(&towns, rows));
    writer.commit(&[]).unwrap();
    let reasons = ["varying(4)", "unique", "check", "out of range", "numeric(6,2)", "a date", "Z dimension"];
    assert_eq!(refusals.len(), reasons.len());
    for ((refusal, reason), row) in refusals.iter().zip(reasons).zip(1..) {
        assert!(refusal.row == row && refusal.error.reason.contains(reason), "{refusal:?}");
    }
    assert_eq!(
        shown(&store, "towns", "area > 1 AND founded BEFORE 2000-01-01T00:00:00Z AND BBOX(place, 0, 0, 20, 70)"),
        [
            "1: Oslo|3|1.5|1048-01-01T00:00:00.000Z|survey|POINT (10 60)",
            "8: Mo|2|7.0|1970-01-02T00:00:00.000Z|survey|POINT (3 4)"
        ]
    );
    assert_eq!(schema.sql("SELECT count(*) FROM towns"), "3");
}

#[test]
#[ignore = "needs PostGIS"]
fn a_table_with_no_key_can_be_changed_and_keeps_its_finer_digits() {
    let schema = Schema::new();
    schema.sql(
        "CREATE TABLE log (n integer, seen timestamp, exact numeric, tags jsonb, times timestamptz[], counts integer[]);
         INSERT INTO log SELECT n, '2024-01-01 00:00:00.000123', 0.12345678901234567890123, '{\"a\": 1}',
           '{2024-01-01 00:00:00.000456Z}', '[0:1]={1,2}'
         FROM generate_series(1, 500) n",
    );
    let store = schema.store();
    assert_eq!(shown(&store, "log", "n = 7 AND seen = '2024-01-01T00:00:00Z'").len(), 1);
    let mut writer = store.writer(&store.stored_type("log").unwrap(), &|| {}).unwrap();
    let rows = writer.candidates(&Outline::EVERYTHING).unwrap();
    writer.delete(&rows[..100]).unwrap();
    assign(&mut *writer, &rows[499..], &[(0, Value::Integer(-1))]).unwrap();
    writer.commit(&[]).unwrap();
    assert_eq!(
        schema.sql("SELECT count(*), min(n), max(n), seen, exact, tags FROM log GROUP BY 4, 5, 6"),
        "400|-1|499|2024-01-01 00:00:00.000123|0.12345678901234567890123|{\"a\": 1}"
    );
    assert_eq!(schema.sql("SELECT DISTINCT times[1], counts FROM log"), "2024-01-01 00:00:00.000456+00|[0:1]={1,2}");
}

#[test]
#[ignore = "needs PostGIS"]
fn any_number_of_rows_may_be_refused() {
    let schema = Schema::new();
    schema.sql(
        "CREATE TABLE points (n integer CHECK (n % 3 > 0 OR n > 1000), geom geometry(Point, 4326));
         CREATE FUNCTION picky() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
           IF NEW.n = 2000 THEN RETURN NULL; ELSIF NEW.n = 2999 THEN RAISE 'not \"this\" one'; END IF; RETURN NEW; END $$;
         CREATE TRIGGER picky BEFORE INSERT ON points FOR EACH ROW EXECUTE FUNCTION picky()",
    );
    let store = schema.store();
    let mut writer = store.writer(&points_type(), &|| {}).unwrap();
    let refusals = append(&mut *writer, &points(3000));
    writer.commit(&[]).unwrap();
    assert!(refusals.iter().map(|own| own.row).eq((0..1000).step_by(3).chain([2000, 2999])));
    assert!(refusals[334].error.reason.ends_with("ignores it") && refusals[335].error.reason.ends_with("\"this\" one"));
    assert_eq!(schema.sql("SELECT count(*), count(DISTINCT n) FROM points"), "2664|2664");

    // These are also the names of variables in the block that merges.
    schema.sql("CREATE TABLE tides AS SELECT 1 low, 2 high, 3 place");
    let mut writer = store.writer(&store.stored_type("tides").unwrap(), &|| {}).unwrap();
    let rows = writer.candidates(&Outline::EVERYTHING).unwrap();
    assign(&mut *writer, &rows, &[(0, Value::Integer(7))]).unwrap();
    writer.commit(&[]).unwrap();
    assert_eq!(schema.sql("SELECT low, high, place FROM tides"), "7|2|3");
}

#[test]
#[ignore = "needs PostGIS"]
fn a_column_that_declares_no_srid_has_that_of_its_values() {
    let schema = Schema::new();
    schema.sql(
        "CREATE TABLE points (n integer, geom geometry(Point)); INSERT INTO points VALUES (5, 'POINT(3 4)');
         CREATE TABLE metres AS SELECT ST_Transform('SRID=4326;POINT(10 50)'::geometry, 3857) geom",
    );
    let store = schema.store();
    assert_eq!(shown(&store, "metres", "BBOX(geom, 9.999, 49.999, 10.001, 50.001)").len(), 1);
    let mut writer = store.writer(&points_type(), &|| {}).unwrap();
    let rows = writer.candidates(&Outline::EVERYTHING).unwrap();
    assign(&mut *writer, &rows, &[(0, Value::Integer(6))]).unwrap();
    assert_eq!(append(&mut *writer, &points(1)), []);
    writer.commit(&[]).unwrap();
    assert_eq!(schema.sql("SELECT n, ST_AsEWKT(geom) FROM points ORDER BY n"), "0|POINT(1 2)\n6|POINT(3 4)");
}

#[test]
#[ignore = "needs PostGIS"]
fn another_coordinate_system_is_reprojected_or_refused() {
    let schema = Schema::new();
    schema.sql(
        "CREATE TABLE points (n integer, geom geometry(Point, 3857));
         INSERT INTO points VALUES (1, ST_Transform('SRID=4326;POINT(10 50)'::geometry, 3857));
         CREATE TABLE unknown AS SELECT 'POINT(500000 6000000)'::geometry geom",
    );
    let store = schema.store();
    assert_eq!(shown(&store, "points", "BBOX(geom, 9.999, 49.999, 10.001, 50.001)").len(), 1);
    let mut writer = store.writer(&points_type(), &|| {}).unwrap();
    let refused = writer.append(writer.encoder().encode(&points(1)).unwrap().payload).unwrap_err();
    assert!(refused.to_string().contains("3857") && writer.commit(&[]).is_err());
    let part = store.query("unknown", &geoingest_store::Query::default()).unwrap().parts.next().unwrap().unwrap();
    assert!(part().unwrap_err().to_string().contains("not on the globe"));
}

#[test]
#[ignore = "needs PostGIS"]
fn sql_may_change_our_tables() {
    let schema = Schema::new();
    let store = schema.store();
    writer_of(&store, &[points(1)]).commit(&[Receipt::default()]).unwrap();
    schema.sql(
        "INSERT INTO points (n) VALUES (7); ALTER TABLE points ADD CHECK (n <> 1); ALTER TABLE points RENAME TO p",
    );
    let mut writer = store.writer(&points_type(), &|| {}).unwrap();
    let merged = modify(&mut *writer, &points(4));
    writer.commit(&[]).unwrap();
    assert_eq!((merged.updated, merged.inserted, merged.refusals[0].row), (2, 1, 1));
    schema.sql("ALTER TABLE p DROP geom, ADD note text DEFAULT 'x'");
    assert_eq!(shown(&store, "points", "INCLUDE"), ["0: 0|x", "2: 2|x", "3: 3|x"]);

    schema.sql("DROP TABLE p; CREATE TABLE points (n integer, geom geometry)");
    assert_eq!(store.history("points").unwrap(), []);
    load(&store, &[batch(&store.stored_type("points").unwrap(), [[Value::Null; 2]])]);
    assert_eq!(schema.sql("SELECT count(*) FROM geoingest_receipts"), "0");
}

#[test]
#[ignore = "needs PostGIS"]
fn a_user_who_does_not_own_a_table_can_load_it_once_it_has_a_column_for_ids() {
    let schema = Schema::new();
    let name = &schema.0;
    schema.sql(&format!(
        "CREATE TABLE points (n integer, geom geometry(Point, 4326)) PARTITION BY RANGE (n);
         CREATE TABLE low PARTITION OF points FOR VALUES FROM (0) TO (2);
         CREATE ROLE {name} LOGIN PASSWORD 'p'; GRANT ALL ON SCHEMA {name} TO {name}; GRANT SELECT, INSERT ON points TO {name}"
    ));
    let store = PostGis::open(&format!("{}&user={name}&password=p", schema.url())).unwrap();
    assert_eq!(store.type_names().unwrap(), ["points"]);
    let mut writer = store.writer(&points_type(), &|| {}).unwrap();
    let error = writer.append(writer.encoder().encode(&points(3)).unwrap().payload).unwrap_err().to_string();
    drop(writer);
    schema.sql(error.split_once("owner run ").unwrap().1);

    let mut writer = store.writer(&points_type(), &|| {}).unwrap();
    assert!(append(&mut *writer, &points(3))[0].error.reason.contains("no partition"));
    writer.commit(&[]).unwrap();
    assert_eq!(shown(&store, "points", "n >= 0"), ["0: 0|POINT (1 2)", "1: 1|POINT (1 2)"]);
}
