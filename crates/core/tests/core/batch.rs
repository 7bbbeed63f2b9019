use std::sync::Arc;

use fastrand::Rng;
use geoingest_core::user_data::{VISIBILITY, entries};
use geoingest_core::{BatchBuilder, FeatureType, Origins, Place, Record, RowError, Scratch, Value};

use crate::{any_value, kinds_without_geometry};

fn feature_type(spec: &str) -> Arc<FeatureType> {
    Arc::new(FeatureType::from_spec("t", spec).unwrap())
}

#[test]
fn every_type_of_value_comes_back_from_its_column() {
    let (mut random, scratch, kinds) = (Rng::with_seed(1), Scratch::default(), kinds_without_geometry());
    let spec: Vec<_> = kinds.iter().enumerate().map(|(index, kind)| format!("a{index}:{kind}")).collect();
    let mut row = || kinds.iter().map(|kind| any_value(*kind, &mut random, &scratch)).collect::<Vec<_>>();
    let rows: Vec<_> = (0..200).map(|_| row()).collect();
    let mut builder = BatchBuilder::new(feature_type(&spec.join(",")), 0);
    for row in &rows {
        builder.push(Some("a"), row, &[]);
    }
    let batch = builder.finish();
    for (index, row) in rows.iter().enumerate() {
        assert_eq!(&batch.columns().iter().map(|column| column.value(index, &scratch)).collect::<Vec<_>>(), row);
    }
}

#[test]
fn generated_ids_are_distinct_and_in_order() {
    let mut builder = BatchBuilder::new(feature_type(""), 1000);
    (0..1000).for_each(|_| builder.push(None, &[], &[]));
    let batch = builder.finish();
    let ids: Vec<_> = batch.ids().iter().flatten().collect();
    assert!(ids.len() == 1000 && ids.is_sorted_by(|a, b| a < b));
    assert!(ids.iter().all(|id| uuid::Uuid::parse_str(id).unwrap().get_version_num() == 7));
}

#[test]
fn user_data_keeps_its_types_and_the_label_has_its_own_column() {
    let others = [
        ("s\"", Value::String("null")),
        ("i", Value::Integer(-1)),
        ("l", Value::Long(i64::MAX)),
        ("f", Value::Float(0.1)),
        ("d", Value::Double(f64::INFINITY)),
        ("b", Value::Boolean(false)),
        ("y", Value::Bytes(&[0, 255])),
        ("n", Value::Null),
    ];
    let mut builder = BatchBuilder::new(feature_type(""), 0);
    for user_data in [&[][..], &[(VISIBILITY, Value::String("a&b"))], &others, &[(VISIBILITY, Value::String(""))]] {
        builder.push(None, &[], user_data);
    }
    let (batch, scratch) = (builder.finish(), Scratch::default());
    assert_eq!(batch.labels().iter().collect::<Vec<_>>(), [None, Some("a&b"), None, None]);
    let stored: Vec<_> =
        batch.user_data().iter().map(|object| object.map(|text| entries(text, &scratch).unwrap())).collect();
    assert_eq!(stored, [None, None, Some(&others[..]), None]);
    for malformed in ["", "[]", "{", r#"{"a":{}}"#, r#"{"a":{"Short":1}}"#, r#"{"a":[1]}"#] {
        assert!(entries(malformed, &scratch).is_err(), "{malformed}");
    }
}

#[test]
fn columns_are_arranged_by_name() {
    let mut builder = BatchBuilder::new(feature_type("a:Int,b:Int,c:Int"), 1);
    builder.push(None, &[1, 2, 3].map(Value::Integer), &[]);
    let (batch, scratch) = (builder.finish(), Scratch::default());
    let arranged = batch.clone().arranged_as(&feature_type("c:Int,a:Int")).unwrap();
    let values: Vec<_> = arranged.columns().iter().map(|column| column.value(0, &scratch)).collect();
    assert_eq!(values, [3, 1].map(Value::Integer));
    assert!(["a:Long", "d:Int"].iter().all(|spec| batch.clone().arranged_as(&feature_type(spec)).is_none()));
}

#[test]
fn a_reject_gets_the_header_that_applied_to_it() {
    let origins =
        Origins { bytes: b"ab\xff".to_vec(), headers: vec![(1, "x".into()), (2, "y".into())], ..Origins::default() };
    let rejects = [0, 1, 2].map(|at| origins.reject(&Place { line: 1, span: at..at + 1 }, RowError::new("no")));
    assert_eq!(rejects.each_ref().map(|reject| reject.header.as_deref()), [None, Some("x"), Some("y")]);
    assert_eq!((&rejects[1].record, &rejects[2].record), (&Record::Text("b".into()), &Record::Binary(vec![0xff])));
}
