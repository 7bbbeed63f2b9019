//! What goes in comes out.

use std::sync::Arc;

use fastrand::Rng;
use geoingest_core::{BatchBuilder, FeatureBatch, ScalarType, Scratch, Value, limits};

use super::random::{self, awkward_values};
use super::{
    Site, append, assert_round_trip, assert_same, batch, feature_type, features, geometry, label, load, read,
    sorted_features,
};

pub fn every_type_keeps_awkward_values(site: &Site<'_>) {
    for kind in ScalarType::ALL {
        let name = kind.name();
        let kinds = feature_type(name, &format!("one:{name},list:List[{name}],map:Map[{name},{name}]"));
        let mut values = awkward_values(kind);
        // The first is left out, because a map cannot have both zeros as keys.
        let entries: Vec<_> = values[1..].iter().map(|value| (*value, *value)).collect();
        let null_entry = [(values[0], Value::Null)];
        values.push(Value::Null);

        let mut rows: Vec<_> = values.iter().map(|value| [*value, Value::Null, Value::Null]).collect();
        rows.push([Value::Null, Value::List(&values), Value::Map(&entries)]);
        rows.push([Value::Null, Value::List(&[]), Value::Map(&[])]);
        rows.push([Value::Null, Value::List(&[Value::Null]), Value::Map(&null_entry)]);
        assert_round_trip(site, &[batch(&kinds, rows)]);
    }
}

pub fn geometries_keep_their_dimensions_and_emptiness(site: &Site<'_>) {
    let scratch = Scratch::default();
    let shapes = [
        "POINT (-180 90)",
        "POINT (-0.0 0.1)",
        "POINT Z (1 2 3)",
        "POINT M (1 2 4)",
        "POINT ZM (1 2 3 4)",
        "POINT EMPTY",
        "LINESTRING ZM (1 2 3 4, 5 6 7 8)",
        "LINESTRING EMPTY",
        "POLYGON ((0 0, 9 0, 9 9, 0 0), (5 1, 8 1, 8 4, 5 1))",
        "POLYGON EMPTY",
        "MULTIPOINT M ((1 2 3), (4 5 6))",
        "MULTILINESTRING ((-179 0, 179 1), (2 2, 3 3))",
        "MULTIPOLYGON Z (((0 0 1, 9 0 2, 9 9 3, 0 0 1)))",
        "GEOMETRYCOLLECTION (POINT (1 2), GEOMETRYCOLLECTION (LINESTRING (1 2, 3 4)))",
        "GEOMETRYCOLLECTION EMPTY",
    ];
    let shapes: Vec<_> = shapes.iter().map(|wkt| geometry(wkt, &scratch)).chain([Value::Null]).collect();
    let rows = shapes.iter().zip(shapes.iter().rev()).map(|(first, second)| [*first, *second, shapes[0]]);
    let several = feature_type("several", "before:Geometry,*main:Geometry:srid=4326,after:Point");
    assert_round_trip(site, &[batch(&several, rows)]);
}

pub fn distant_dates_are_kept_or_refused(site: &Site<'_>) {
    let dates =
        [0, 253_402_300_800_000, -62_167_219_200_001, i64::MAX, i64::MIN, 1].map(|millis| [Value::Date(millis)]);
    let batch = batch(&feature_type("dates", "when:Date"), dates);
    let store = site.open();
    let mut writer = store.writer(batch.feature_type(), &|| {}).unwrap();
    let refused: Vec<_> = append(&mut *writer, &batch).iter().map(|refusal| refusal.row).collect();
    writer.commit(&[]).unwrap();

    assert!(refused.iter().all(|row| (1..5).contains(row)), "ordinary dates were refused: {refused:?}");
    let kept = features(&[batch]).into_iter().enumerate().filter(|(row, _)| !refused.contains(row));
    assert_same(&features(&read(&*store, "dates")), &kept.map(|(_, feature)| feature).collect::<Vec<_>>());
}

pub fn ids_labels_and_user_data_are_kept(site: &Site<'_>) {
    let numbers = feature_type("numbers", "n:Integer");
    let mut builder = BatchBuilder::new(Arc::clone(&numbers), 0);
    for id in ["same", "same", "", "007", "1.0", "a\0'\"b", "東京", "same"] {
        builder.push(Some(id), &[Value::Integer(1)], &[]);
    }
    builder.push(Some("labelled"), &[Value::Null], &[label("a&(\"b c\"|d)")]);
    builder.push(Some("annotated"), &[Value::Null], &[("mean", Value::Double(f64::NAN)), ("none", Value::Null)]);
    builder.push(None, &[Value::Null], &[label("007"), ("tag", Value::Bytes(b"\0"))]);
    let plain = batch(&numbers, [[Value::Integer(2)]]);
    let batches = [plain.clone(), builder.finish(), plain];
    assert_round_trip(site, &batches);

    load(&*site.open(), &batches);
    let twice = [batches.clone(), batches].concat();
    assert_same(&sorted_features(&read(&*site.open(), "numbers")), &sorted_features(&twice));
}

pub fn awkward_attribute_names_are_kept(site: &Site<'_>) {
    let names = "name Name NAME name_2 fid FID id __fid__ rowid feature_id feature_visibility visibility user_data \
                 feature_exact_values geom Geom_bbox bbox select a\"b a'b a`b a.b a=b a;b (a) {a} [a] a/b a\\b ?1 % é É 1";
    let attributes: Vec<_> = names.split(' ').map(|name| format!("{name}:Double")).collect();
    let spec = format!("{},*Geom:Point,when:Date:default=true:index=true;note='it\\'s'", attributes.join(","));
    let scratch = Scratch::default();
    let mut values: Vec<_> = (0..).map(|n| Value::Double(n.into())).take(attributes.len()).collect();
    values.extend([geometry("POINT (1 2)", &scratch), Value::Date(5)]);
    let mut builder = BatchBuilder::new(feature_type("names", &spec), 0);
    builder.push(Some("first"), &values, &[]);
    values[..attributes.len()].iter_mut().step_by(2).for_each(|value| *value = Value::Double(f64::NAN));
    builder.push(Some("second"), &values, &[label("a"), ("key", Value::Integer(1))]);
    assert_round_trip(site, &[builder.finish()]);
}

pub fn awkward_type_names_stay_apart(site: &Site<'_>) {
    let names = "roads|Roads|ROADS|roads_2|gpkg_contents|rtree_roads_geom|sqlite_master|dbstat|_delta_log|select|new|\
                 a\"b|a'b|a b|a/b|a%2Fb|..|.|東京";
    let scratch = Scratch::default();
    let one_feature = |name| {
        batch(
            &feature_type(name, "name:String,*geom:Point"),
            [[Value::String(name), geometry("POINT (1 2)", &scratch)]],
        )
    };
    let mut names: Vec<_> = names.split('|').collect();
    let store = site.open();
    for name in &names {
        load(&*store, &[one_feature(name)]);
    }
    for name in &names {
        assert_same(&features(&read(&*store, name)), &features(&[one_feature(name)]));
    }
    names.sort_unstable();
    assert_eq!(store.type_names().unwrap(), names);
    assert_eq!(store.feature_type("rOADS").unwrap(), None);
}

pub fn a_type_may_lack_geometry_or_attributes(site: &Site<'_>) {
    assert_round_trip(site, &[batch(&feature_type("table", "text:String"), [[Value::String("a")], [Value::Null]])]);
    assert_round_trip(site, &[batch(&feature_type("bare", ""), [[Value::Null; 0]; 100])]);
}

pub fn the_widest_type_is_kept(site: &Site<'_>) {
    let kinds = ["Double", "String", "Date", "Point"].iter().cycle().take(limits::ATTRIBUTES);
    let attributes: Vec<_> = kinds.enumerate().map(|(index, kind)| format!("a{index}:{kind}")).collect();
    let wide = feature_type("wide", &attributes.join(","));
    let mut rng = Rng::with_seed(1);
    assert_round_trip(site, &[(); 4].map(|()| random::batch(&wide, 5, &mut rng)));
}

pub fn large_features_come_in_small_parts(site: &Site<'_>) {
    let blobs = feature_type("blobs", "content:Bytes");
    let mut large = vec![0; 1 << 20];
    Rng::with_seed(2).fill(&mut large);
    let mut batches = vec![batch(&blobs, vec![[Value::Bytes(b"small")]; 5_000])];
    batches.extend(vec![batch(&blobs, [[Value::Bytes(&large)]; 4]); 10]);
    load(&*site.open(), &batches);

    let scratch = Scratch::default();
    let large_features = |batch: &FeatureBatch| {
        (0..batch.len()).filter(|row| batch.columns()[0].value(*row, &scratch) == Value::Bytes(&large)).count()
    };
    let parts = read(&*site.open(), "blobs");
    assert_eq!(parts.iter().map(FeatureBatch::len).sum::<usize>(), 5_040);
    assert_eq!(parts.iter().map(large_features).sum::<usize>(), 40);
    assert!(parts.iter().all(|part| large_features(part) <= 16), "a part holds more than 16 MiB");
}

pub fn random_batches_come_back(site: &Site<'_>) {
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        let feature_type = random::feature_type(&format!("seed{seed}"), rng);
        let batches = [rng.usize(..300), 0, rng.usize(..5), rng.usize(..100)];
        assert_round_trip(site, &batches.map(|rows| random::batch(&feature_type, rows, rng)));
    }
}
