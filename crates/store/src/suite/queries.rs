//! A store may narrow a query, and that never changes its result.

use std::sync::Arc;

use fastrand::Rng;
use geoingest_core::{AttributeType, BatchBuilder, FeatureBatch, FeatureType, ScalarType, Scratch, Value, date};

use super::random::awkward_values;
use super::{Site, assert_same, feature_type, features, geometry, label, load, read, result};
use crate::{DataStore, Query, QueryError, StoreError};

const ATTRIBUTES: &str = "text:String,whole:Integer,long:Long,float:Float,real:Double,flag:Boolean,time:Date";
const TEXTS: [&str; 14] = [
    "a",
    "A",
    "ab",
    "aB",
    "a\0",
    "a%",
    "b",
    "é",
    "É",
    "\u{d7ff}",
    "\u{ffff}",
    "🌍",
    "12",
    "a long text, of which statistics might keep only the start",
];
const DAY: i64 = date::MILLIS_PER_DAY;
const NEW_YEAR: i64 = 1_704_067_200_000;
const LONGITUDES: [f64; 9] = [-180.0, -179.5, -10.1, -0.0, 0.0, 0.1, 10.1, 179.5, 180.0];
const LATITUDES: [f64; 6] = [-90.0, -33.3, 0.0, 0.1, 60.1, 90.0];

pub fn narrowing_never_changes_a_result(site: &Site<'_>) {
    let mut rng = Rng::with_seed(6);
    // In the first, indexes find the rows. In the second, they often find too many to be of use.
    for (name, commits, most_rows, filters) in [("small", 14, 9, 500), ("large", 2, 3000, 60)] {
        for (suffix, option) in [("plain", ""), ("indexed", ":index=true")] {
            let attributes = ATTRIBUTES.replace(',', &format!("{option},"));
            let spec = format!("other:Geometry,{attributes}{option},*geom:Geometry");
            let (store, own_type) = (site.open(), feature_type(&format!("{name}_{suffix}"), &spec));
            for _ in 0..commits {
                load(&*store, &[random_batch(&own_type, rng.usize(most_rows / 3..=most_rows), &mut rng)]);
            }
            let selective = compare_with_whole_scan(&*store, &own_type, filters, &mut rng);
            assert!(selective > filters / 3, "only {selective} filters chose some features and not others");
        }
    }
}

/// Tries random filters on a type that has the attributes above, and says how many were selective.
fn compare_with_whole_scan(store: &dyn DataStore, own_type: &Arc<FeatureType>, filters: usize, rng: &mut Rng) -> usize {
    let all = read(store, own_type.name());
    let count = all.iter().map(FeatureBatch::len).sum();
    let is_selective = |_: &usize| {
        let mut names: Vec<_> = own_type.attributes().iter().map(|attribute| attribute.name.clone()).collect();
        rng.shuffle(&mut names);
        names.truncate(rng.usize(..4));
        let query = Query { filter: Some(filter(own_type, 2, rng)), attributes: Some(names), ..Query::default() };
        let plan = query.plan(own_type).unwrap_or_else(|error| panic!("{query:?}: {error}"));
        let matching = |batch: &FeatureBatch| plan.take(batch.clone(), &plan.matching_rows(batch)).unwrap();
        let expected = features(&all.iter().map(matching).collect::<Vec<_>>());
        let found = features(&result(store, own_type.name(), &query));
        assert!(found == expected, "{query:?} gives {} features, not {}", found.len(), expected.len());
        (1..count).contains(&found.len())
    };
    (0..filters).filter(is_selective).count()
}

fn random_batch(own_type: &Arc<FeatureType>, rows: usize, rng: &mut Rng) -> FeatureBatch {
    let mut builder = BatchBuilder::new(Arc::clone(own_type), rows);
    for _ in 0..rows {
        let scratch = Scratch::default();
        let values = own_type.attributes().iter().map(|attribute| match attribute.kind {
            _ if rng.u8(..8) == 0 => Value::Null,
            AttributeType::Scalar(kind) => scalar(kind, rng),
            _ => geometry(scratch.arena.alloc_str(&wkt(rng)), &scratch),
        });
        let values: Vec<_> = values.collect();
        builder.push(Some(&id(rng)), &values, &[]);
    }
    builder.finish()
}

fn id(rng: &mut Rng) -> String {
    if rng.bool() { rng.u8(..40).to_string() } else { rng.choice(TEXTS).unwrap().into() }
}

fn scalar(kind: ScalarType, rng: &mut Rng) -> Value<'static> {
    let small = rng.i8(-4..=4);
    match kind {
        _ if rng.u8(..4) == 0 => rng.choice(awkward_values(kind)).unwrap(),
        ScalarType::String => Value::String(rng.choice(TEXTS).unwrap()),
        ScalarType::Integer => Value::Integer(small.into()),
        ScalarType::Long => Value::Long(i64::from(small) + (rng.i64(0..=1) << 53)),
        ScalarType::Float => Value::Float(f32::from(small) / 10.0),
        ScalarType::Double => Value::Double(f64::from(small) / 10.0),
        ScalarType::Date if small == 4 => Value::Date(rng.i64(-1..=1) * 300_000_000_000_000),
        ScalarType::Date => Value::Date(NEW_YEAR + i64::from(small) * 2 * DAY + rng.i64(-1..=1)),
        _ => Value::Boolean(rng.bool()),
    }
}

fn wkt(rng: &mut Rng) -> String {
    let [(x, y), (east, north)] = [(); 2].map(|()| (rng.choice(LONGITUDES).unwrap(), rng.choice(LATITUDES).unwrap()));
    match rng.u8(..10) {
        0 => format!("{} EMPTY", rng.choice(["POINT", "LINESTRING", "POLYGON", "GEOMETRYCOLLECTION"]).unwrap()),
        1 => format!("LINESTRING ({x} {y}, {east} {north})"),
        2 => format!("MULTIPOINT (({x} {y}), ({east} {north}))"),
        3 | 4 => format!("POLYGON (({x} {y}, {east} {y}, {east} {north}, {x} {y}))"),
        _ => format!("POINT ({x} {y})"),
    }
}

fn filter(own_type: &FeatureType, depth: usize, rng: &mut Rng) -> String {
    match rng.u8(..12) {
        0..6 if depth > 0 => {
            let [first, second] = [(); 2].map(|()| filter(own_type, depth - 1, rng));
            format!("({first} {} {second})", rng.choice(["AND", "AND", "OR", "OR", "AND NOT"]).unwrap())
        }
        6 => format!("IN ('{}', '{}')", id(rng), id(rng)),
        _ => match rng.choice(own_type.attributes()).map(|attribute| (&attribute.name, attribute.kind)).unwrap() {
            (name, _) if rng.u8(..10) == 0 => format!("{name} IS NULL"),
            (name, AttributeType::Scalar(kind)) => scalar_test(name, kind, rng),
            (name, _) => spatial_test(name, rng),
        },
    }
}

fn scalar_test(name: &str, kind: ScalarType, rng: &mut Rng) -> String {
    let [first, second] = [(); 2].map(|()| literal(kind, rng));
    match rng.u8(..6) {
        0 => format!("{name} BETWEEN {first} AND {second}"),
        1 => format!("{name} IN ({first}, {second})"),
        2 if kind == ScalarType::String => {
            let start = first.strip_suffix('\'').unwrap().replace('\\', "");
            format!("{name} {} {start}{}'", rng.choice(["LIKE", "ILIKE"]).unwrap(), rng.choice(["", "%", "_"]).unwrap())
        }
        _ => format!("{name} {} {first}", rng.choice(["=", "<>", "<", "<=", ">", ">="]).unwrap()),
    }
}

fn literal(kind: ScalarType, rng: &mut Rng) -> String {
    let numbers = [ScalarType::Integer, ScalarType::Long, ScalarType::Float, ScalarType::Double];
    let own_kind = if numbers.contains(&kind) && rng.u8(..3) == 0 { rng.choice(numbers).unwrap() } else { kind };
    let scratch = Scratch::default();
    match scalar(own_kind, rng) {
        Value::Date(millis) if date::iso_bytes(millis).is_some() => date::iso(millis),
        Value::Date(_) => literal(kind, rng),
        value => match geoingest_core::text::java_text(value, &scratch) {
            "NaN" => literal(kind, rng),
            text => format!("'{}'", text.replace('\'', "''")),
        },
    }
}

fn spatial_test(name: &str, rng: &mut Rng) -> String {
    let relations = ["INTERSECTS", "DISJOINT", "CONTAINS", "WITHIN", "TOUCHES", "CROSSES", "OVERLAPS", "EQUALS"];
    match rng.u8(..5) {
        0 | 1 => {
            let [west, east] = [(); 2].map(|()| rng.choice(LONGITUDES).unwrap());
            let [south, north] = [rng.choice(&LATITUDES[..3]).unwrap(), rng.choice(&LATITUDES[2..]).unwrap()];
            format!("BBOX({name}, {west}, {south}, {east}, {north})")
        }
        2 => {
            let (test, distance) = (rng.choice(["DWITHIN", "BEYOND"]).unwrap(), rng.choice([0, 12, 120]).unwrap());
            format!("{test}({name}, {}, {distance}, kilometers)", wkt(rng))
        }
        3 => format!("{}({}, {name})", rng.choice(relations).unwrap(), wkt(rng)),
        _ => format!("{}({name}, {})", rng.choice(relations).unwrap(), wkt(rng)),
    }
}

pub fn a_query_filters_sorts_chooses_and_limits(site: &Site<'_>) {
    let (store, towns) = (site.open(), feature_type("towns", "name:String,people:Integer"));
    let rows = [("Oslo", 709, ""), ("Alta", 21, ""), ("Bodø", 53, "ops"), ("Moss", 50, "ops&eu"), ("Mo", 19, "")];
    let mut builder = BatchBuilder::new(Arc::clone(&towns), 0);
    for (name, people, visibility) in rows {
        builder.push(Some(name), &[Value::String(name), Value::Integer(people)], &[label(visibility)]);
    }
    load(&*store, &[builder.finish()]);
    let names = |query: Query| -> Vec<String> {
        let batches = result(&*store, "towns", &Query { attributes: Some(vec!["name".into()]), ..query });
        let text = |batch: &FeatureBatch, row| format!("{:?}", batch.columns()[0].value(row, &Scratch::default()));
        batches.iter().flat_map(|batch| (0..batch.len()).map(move |row| text(batch, row))).collect()
    };
    let expected = |names: &[&str]| names.iter().map(|name| format!("String({name:?})")).collect::<Vec<_>>();
    let large = Query { filter: Some("people > 20".into()), ..Query::default() };
    let by_size = Query { sort_by: vec!["people".into()], ..large.clone() };
    assert_same(&names(large.clone()), &expected(&["Oslo", "Alta", "Bodø", "Moss"]));
    assert_same(&names(Query { limit: Some(2), ..large.clone() }), &expected(&["Oslo", "Alta"]));
    assert_same(&names(Query { limit: Some(0), ..large }), &[]);
    assert_same(&names(by_size.clone()), &expected(&["Alta", "Moss", "Bodø", "Oslo"]));
    let seen = Query { auths: Some("ops".parse().unwrap()), descending: true, limit: Some(3), ..by_size };
    assert_same(&names(seen), &expected(&["Oslo", "Bodø", "Alta"]));

    let misspelt = store.query("towns", &Query { filter: Some("peopel > 1".into()), ..Query::default() });
    assert!(matches!(misspelt, Err(StoreError::Query(QueryError::Filter { .. }))));
}
