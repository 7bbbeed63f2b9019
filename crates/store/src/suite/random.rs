//! Seeded random types and features, with the awkward values well represented.

use std::sync::Arc;

use fastrand::Rng;
use geoingest_core::{
    Attribute, AttributeType, BatchBuilder, FeatureBatch, FeatureType, GeometryType, ScalarType, Scratch, Value,
};

use super::{geometry, label};

/// 0000-01-01 to the last millisecond of 9999.
const DATES: std::ops::RangeInclusive<i64> = -62_167_219_200_000..=253_402_300_799_999;

pub(super) fn awkward_values(kind: ScalarType) -> Vec<Value<'static>> {
    match kind {
        ScalarType::String => ["", " ", "007", "1e3", "null", "a\0b", "\0", "'\"\\\r\n", "\u{feff}Tromsø 東京 🌍"]
            .map(Value::String)
            .into(),
        ScalarType::Integer => [0, 1, -1, i32::MIN, i32::MAX].map(Value::Integer).into(),
        ScalarType::Long => [0, -1, (1 << 53) + 1, i64::MIN, i64::MAX].map(Value::Long).into(),
        ScalarType::Float => {
            [0.0, -0.0, 0.1, 3.0, 1e-45, f32::MAX, f32::NAN, f32::INFINITY, f32::NEG_INFINITY].map(Value::Float).into()
        }
        ScalarType::Double => {
            [0.0, -0.0, 0.1, 3.0, 5e-324, 9.3e18, f64::MIN, f64::NAN, f64::INFINITY, f64::NEG_INFINITY]
                .map(Value::Double)
                .into()
        }
        ScalarType::Boolean => [false, true].map(Value::Boolean).into(),
        ScalarType::Uuid => [[0; 16], [0xff; 16], *b"0123456789abcdef"].map(Value::Uuid).into(),
        ScalarType::Date => [0, -1, 1_709_210_096_789, *DATES.start(), *DATES.end()].map(Value::Date).into(),
        ScalarType::Bytes => [&b""[..], b"\0", b"text", b"\xff\xfe\0\x80"].map(Value::Bytes).into(),
    }
}

pub fn feature_type(name: &str, rng: &mut Rng) -> Arc<FeatureType> {
    let attributes = (0..rng.usize(1..12)).map(|index| {
        let [first, second] = [(); 2].map(|()| rng.choice(ScalarType::ALL).unwrap());
        let kind = match rng.u8(..8) {
            0 => AttributeType::List(first),
            1 => AttributeType::Map(first, second),
            2 | 3 => AttributeType::Geometry(rng.choice(GeometryType::ALL).unwrap()),
            _ => AttributeType::Scalar(first),
        };
        Attribute::new(format!("a{index}"), kind)
    });
    Arc::new(FeatureType::new(name, attributes.collect(), [].into()).unwrap())
}

pub fn batch(feature_type: &Arc<FeatureType>, rows: usize, rng: &mut Rng) -> FeatureBatch {
    let mut builder = BatchBuilder::new(Arc::clone(feature_type), rows);
    let (has_labels, has_user_data) = (rng.bool(), rng.bool());
    for _ in 0..rows {
        let scratch = Scratch::default();
        let values: Vec<_> = feature_type.attributes().iter().map(|a| value(a.kind, rng, &scratch)).collect();
        let mut user_data = Vec::new();
        user_data.extend((has_labels && rng.bool()).then(|| label("ops&(eu|us)")));
        user_data.extend((has_user_data && rng.bool()).then(|| ("count", Value::Long(rng.i64(..)))));
        builder.push(Some(&rng.u8(..).to_string()), &values, &user_data);
    }
    builder.finish()
}

fn value<'a>(kind: AttributeType, rng: &mut Rng, scratch: &'a Scratch) -> Value<'a> {
    let (arena, length) = (&scratch.arena, rng.usize(..3));
    match kind {
        _ if rng.u8(..8) == 0 => Value::Null,
        AttributeType::Scalar(kind) => scalar(kind, rng, scratch),
        AttributeType::Geometry(kind) => geometry(arena.alloc_str(&wkt(kind, rng)), scratch),
        AttributeType::List(item) => {
            Value::List(arena.alloc_slice_fill_with(length, |_| value(AttributeType::Scalar(item), rng, scratch)))
        }
        AttributeType::Map(key, item) => {
            // The last awkward values of each type are distinct, as keys must be.
            let keys = awkward_values(key).into_iter().rev().take(length);
            let entries = keys.map(|key| (key, value(AttributeType::Scalar(item), rng, scratch)));
            Value::Map(arena.alloc_slice_fill_iter(entries))
        }
    }
}

fn scalar<'a>(kind: ScalarType, rng: &mut Rng, scratch: &'a Scratch) -> Value<'a> {
    let length = rng.usize(..40);
    match kind {
        _ if rng.u8(..16) == 0 => rng.choice(awkward_values(kind)).unwrap(),
        ScalarType::String => {
            Value::String(scratch.arena.alloc_str(&(0..length).map(|_| rng.char(..'\u{900}')).collect::<String>()))
        }
        ScalarType::Integer => Value::Integer(rng.i32(..) >> rng.u8(..32)),
        ScalarType::Long => Value::Long(rng.i64(..) >> rng.u8(..64)),
        ScalarType::Float => Value::Float(f32::from_bits(rng.u32(..))),
        ScalarType::Double => Value::Double(f64::from_bits(rng.u64(..))),
        ScalarType::Boolean => Value::Boolean(rng.bool()),
        ScalarType::Uuid => Value::Uuid(rng.u128(..).to_be_bytes()),
        ScalarType::Date => Value::Date(rng.i64(DATES)),
        ScalarType::Bytes => Value::Bytes(scratch.arena.alloc_slice_fill_with(length, |_| rng.u8(..))),
    }
}

fn wkt(kind: GeometryType, rng: &mut Rng) -> String {
    let (lon, lat) = (rng.f64() * 350.0 - 175.0, rng.f64() * 170.0 - 85.0);
    let [a, b, c] = [(); 3].map(|()| format!("{} {}", lon + rng.f64(), lat + rng.f64()));
    let body = match kind {
        GeometryType::Geometry => return wkt(GeometryType::ALL[rng.usize(1..8)], rng),
        _ if rng.u8(..16) == 0 => "EMPTY".into(),
        GeometryType::Point => format!("({a})"),
        GeometryType::LineString => format!("({a}, {b}, {c})"),
        GeometryType::Polygon => format!("(({a}, {b}, {c}, {a}))"),
        GeometryType::MultiPoint => format!("(({a}), ({b}))"),
        GeometryType::MultiLineString => format!("(({a}, {b}), ({b}, {c}))"),
        GeometryType::MultiPolygon => format!("((({a}, {b}, {c}, {a})))"),
        GeometryType::GeometryCollection => format!("(POINT ({a}), LINESTRING ({b}, {c}))"),
    };
    format!("{} {body}", kind.name().to_uppercase())
}
