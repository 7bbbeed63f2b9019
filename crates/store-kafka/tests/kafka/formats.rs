//! The bytes of messages. Those for Ada, the strings, TWKB and JSON are what GeoMesa's own serializers write.

use fastrand::Rng;
use geoingest_core::text::display;
use geoingest_core::{FeatureType, Scratch};
use geoingest_store_kafka::{Meaning, Message};

pub const ADA_SPEC: &str = "name:String,age:Integer,dtg:Date,*geom:Point:srid=4326";
pub const ADA_AVRO: &str = "0a 00 06 'Ada' 02 00 80a0abfef962 00 2a 00 00000001 3ff0000000000000 4000000000000000 \
                            02 02 34 'geomesa.feature.visibility' 02 0a 'admin' 00";
pub const ADA_KRYO: &str = "03 0004 02 000e 0011 0011 0019 002b 00000002 41 64 e1 0000018bcfe56800 \
                            01 01 3ff0000000000000 4000000000000000 \
                            00000001 24 f3 'geomesa.feature.visibilit' f9 24 f3 61 64 6d 69 ee";
const ADA: &str = "Ada|null|2023-11-14T22:13:20.000Z|POINT (1 2)|geomesa.feature.visibility=admin";

const ONE: &str = "3ff0000000000000";
const TWO: &str = "4000000000000000";
const NAN: &str = "7ff8000000000000";

/// Hex, and text in single quotes.
pub fn bytes(text: &str) -> Vec<u8> {
    let word = |word: &str| match word.strip_prefix('\'') {
        Some(text) => text.trim_end_matches('\'').as_bytes().to_vec(),
        None => (0..word.len()).step_by(2).map(|at| u8::from_str_radix(&word[at..at + 2], 16).unwrap()).collect(),
    };
    text.split_whitespace().flat_map(word).collect()
}

fn meaning(spec: &str, message: &Message<'_>) -> Result<(String, String), String> {
    let (feature_type, scratch) = (FeatureType::from_spec("ships", spec).unwrap(), Scratch::default());
    match message.meaning(&scratch).map_err(|error| error.to_string())? {
        Meaning::Clear => Ok((String::new(), "clear".into())),
        Meaning::Delete(id) => Ok((id.into(), "delete".into())),
        Meaning::Change(change) => {
            let feature = change.feature(&feature_type, &scratch).map_err(|error| error.to_string())?;
            let entries = feature.user_data.iter().map(|(key, value)| format!("{key}={}", display(*value)));
            let parts: Vec<_> = feature.values.iter().copied().map(display).chain(entries).collect();
            Ok((change.id.into(), parts.join("|")))
        }
    }
}

fn decoded(spec: &str, value: &[u8]) -> Result<String, String> {
    meaning(spec, &Message { key: Some(b"a1"), value: Some(value), ..Message::default() }).map(|(_, text)| text)
}

/// A Kryo feature with one attribute.
fn kryo(value: &str, user_data: &str) -> Vec<u8> {
    bytes(&format!("03 0001 02 0008 {:04x} 00000000 {value} {user_data}", 8 + bytes(value).len()))
}

#[track_caller]
fn assert_reads(kind: &str, value: &str, expected: &str) {
    assert_eq!(decoded(&format!("a:{kind}"), &kryo(value, "00000000")).as_deref(), Ok(expected), "{value}");
}

#[track_caller]
fn assert_refused(spec: &str, value: &[u8], reason: &str) {
    let error = decoded(spec, value).unwrap_err();
    assert!(error.contains(reason), "{error}");
}

#[test]
fn both_formats_give_the_same_feature() {
    assert_eq!(decoded(ADA_SPEC, &bytes(ADA_AVRO)).unwrap(), ADA);
    assert_eq!(decoded(ADA_SPEC, &bytes(ADA_KRYO)).unwrap(), ADA);
}

#[test]
fn only_kryo_outlives_a_new_attribute() {
    let wider = format!("{ADA_SPEC},crew:Integer");
    assert_eq!(decoded(&wider, &bytes(ADA_KRYO)).unwrap(), ADA.replace("2)|", "2)|null|"));
    assert_refused(&wider, &bytes(ADA_AVRO), "when the type had other attributes");
    assert_refused("name:String", &bytes(ADA_KRYO), "the message has 4 attributes, and ships has 1");
    assert_refused(&ADA_SPEC.replace("dtg:Date", "dtg:Integer"), &bytes(ADA_KRYO), "of another type");
}

#[test]
fn kryo_strings() {
    let long = "x".repeat(64);
    for (value, text) in [("80", "null"), ("81", ""), ("82 61", "a"), ("61 e2", "ab"), ("82 c3 a9", "é")] {
        assert_reads("String", value, text);
    }
    assert_reads("String", "83 ed a0 bd ed b8 80", "\u{1f600}");
    assert_reads("String", &format!("c1 01 '{long}'"), &long);
    assert_refused("a:String", &kryo("82 ed a0 bd", "00000000"), "not Unicode");
}

#[test]
fn kryo_scalars_and_collections() {
    assert_reads("Integer", "fffffffe", "-2");
    assert_reads("Long", "0020000000000001", "9007199254740993");
    assert_reads("Float", "3fc00000", "1.5");
    assert_reads("Double", TWO, "2.0");
    assert_reads("Boolean", "01", "true");
    assert_reads("UUID", "00112233445566778899aabbccddeeff", "00112233-4455-6677-8899-aabbccddeeff");
    assert_reads("Bytes", "02 00ff", "00ff");
    assert_reads("List[Integer]", "02 00000001 00000002", "[1, 2]");
    assert_reads("Map[String,Boolean]", "01 82 6b 00", "{k=false}");
    assert_refused("a:Map[String,Boolean]", &kryo("02 82 6b 00 82 6b 01", "00000000"), "as a key twice");
    assert_refused("a:List[Integer]", &kryo("ffffffff07", "00000000"), "stops short");
}

#[test]
fn kryo_wide_offsets_and_a_second_mask() {
    let spec: Vec<_> = (0..33).map(|n| format!("a{n}:Boolean")).collect();
    let offsets = format!("{:08x} ", 34 * 4 + 8).repeat(10) + &format!("{:08x} ", 34 * 4 + 9).repeat(24);
    let value = bytes(&format!("03 0021 04 {offsets} fffffdff 00000001 01 00000000"));
    assert_eq!(decoded(&spec.join(","), &value).unwrap(), format!("{}true{}", "null|".repeat(9), "|null".repeat(23)));
}

#[test]
fn kryo_geometries() {
    let ring = |ordinates: &str| {
        format!("{ONE} {ONE} {ordinates} {TWO} {ONE} {ordinates} {TWO} {TWO} {ordinates} {ONE} {ONE} {ordinates}")
    };
    for (value, wkt) in [
        ("00".into(), "null"),
        (format!("01 e9 07 {ONE} {TWO} {TWO}"), "POINT Z (1 2 2)"),
        (format!("01 d1 0f {ONE} {TWO} {ONE}"), "POINT M (1 2 1)"),
        (format!("01 b9 17 {ONE} {TWO} {TWO} {ONE}"), "POINT ZM (1 2 2 1)"),
        ("01 01".into(), "POINT EMPTY"),
        ("01 02 00".into(), "LINESTRING EMPTY"),
        ("01 03 00 00".into(), "POLYGON EMPTY"),
        (format!("01 03 04 {0} 01 04 {0}", ring("")), "POLYGON ((1 1, 2 1, 2 2, 1 1), (1 1, 2 1, 2 2, 1 1))"),
        (format!("01 04 01 01 e9 07 {ONE} {TWO} {TWO}"), "MULTIPOINT Z ((1 2 2))"),
        (format!("01 07 01 01 02 02 {ONE} {TWO} {TWO} {ONE}"), "GEOMETRYCOLLECTION (LINESTRING (1 2, 2 1))"),
        (format!("01 08 03 {ONE} {TWO} {NAN}"), "POINT (1 2)"),
        (format!("01 09 02 03 {ONE} {TWO} {ONE} {TWO} {ONE} {TWO}"), "LINESTRING Z (1 2 1, 2 1 2)"),
        (format!("01 0a 04 03 {} 00", ring(NAN)), "POLYGON ((1 1, 2 1, 2 2, 1 1))"),
    ] {
        assert_reads("Geometry", &value, wkt);
    }
    assert_refused("a:Point", &kryo(&format!("01 01 4079000000000000 {ONE}"), "00000000"), "not on the globe");
    assert_refused("a:Geometry", &kryo(&"01 07 01 ".repeat(5000), "00000000"), "limit on nesting");
}

#[test]
fn kryo_twkb() {
    for (precision, value, wkt) in [
        ("6", "c1 00 80897a 8092f401", "POINT (1 2)"),
        ("1", "21 08 05 14 28 3c", "POINT Z (1 2 3)"),
        ("1", "22 01 14 28 14 14 02 14 28 28 13", "LINESTRING (1 2, 3 1)"),
        ("1", "23 01 00 14 00 14 01 03 00 00 14 00 13 14", "POLYGON ((0 0, 1 0, 0 1, 0 0))"),
        ("1", "22 10 00", "LINESTRING EMPTY"),
        ("1", "21 10", "POINT EMPTY"),
        ("1", "24 00 02 14 28 14 14", "MULTIPOINT ((1 2), (2 3))"),
        ("1", "27 00 01 c1 00 80897a 8092f401", "GEOMETRYCOLLECTION (POINT (1 2))"),
        ("'-1'", "11 00 02 04", "POINT (10 20)"),
        // GeoMesa misreads these two, which it writes.
        ("0", "01 00 02 04", "POINT (1 2)"),
        ("'1,4'", "21 08 01 14 28 e0d403", "POINT Z (1 2 3)"),
    ] {
        assert_reads(&format!("Geometry:precision={precision}"), value, wkt);
    }
}

#[test]
fn kryo_json() {
    let object = "01 0000001d 02 6100 00000001 78 00 04 6e00 0000000c 10 3000 00000001 00 00";
    for (value, text) in [("00", "null"), ("02 10 00 00000005", "5"), (object, r#"{"a":"x","n":[1]}"#)] {
        assert_reads("String:json=true", value, text);
    }
    let deep = format!("01 {}", "00000000 04 00 ".repeat(5000));
    assert_refused("a:String:json=true", &kryo(&deep, "00000000"), "limit on nesting");
}

#[test]
fn kryo_user_data() {
    let entries = "00000004 24f3 8261 24ec 0000000000000002   24f3 8262 24df   24e8 'USE_PROVIDED_FI' c4 24e2 01 \
                   'java.lang.Strin' e7 8263 'java.util.ArrayLis' f4 00000001 24e9 00000007";
    assert_eq!(decoded("a:Boolean", &kryo("01", entries)).unwrap(), "true|a=2|b=null|c=[7]");
    // The label may come after it.
    assert_refused("a:Boolean", &kryo("01", "00000001 24f3 8261 'my.Thin' e7 00"), "unknown Java class \"my.Thing\"");
}

#[test]
fn messages_of_geomesa_1() {
    let old = |kind: &str, value: &str| {
        let (key, value) = (bytes(&format!("01 '{kind}' 0000018bcfe56800")), bytes(value));
        meaning(ADA_SPEC, &Message { key: Some(&key), value: Some(&value), is_version_1: true, ..Message::default() })
    };
    let change = format!("02 00000027 61b1 4164e1 00 01 0000018bcfe56800 01 08 02 {ONE} {TWO} 07 0a 0b 14 00000000");
    assert_eq!(old("C", &change), Ok(("a1".into(), ADA.rsplit_once('|').unwrap().0.into())));
    assert_eq!(old("D", "'a1'"), Ok(("a1".into(), "delete".into())));
    assert_eq!(old("X", ""), Ok((String::new(), "clear".into())));
}

#[test]
fn keys_tell_changes_from_deletes_and_clears() {
    let of = |key: Option<&[u8]>, value: Option<&[u8]>| {
        meaning(ADA_SPEC, &Message { key, value, ..Message::default() }).map_or_else(|error| error, |(_, text)| text)
    };
    assert_eq!([of(Some(b""), Some(b"")), of(Some(b""), None), of(Some(b"a1"), None)], ["clear", "clear", "delete"]);
    assert!(of(None, Some(b"")).contains("no key"));
    assert!(of(Some(b"a1"), Some(b"")).contains("empty"));
    assert!(of(Some(b"a1"), Some(b"\0\0\0\0\x01")).contains("Confluent"));
}

#[test]
fn damaged_messages_never_panic_and_short_ones_never_pass() {
    let mut rng = Rng::with_seed(11);
    let samples = [
        (ADA_SPEC, bytes(ADA_AVRO)),
        (ADA_SPEC, bytes(ADA_KRYO)),
        ("a:Geometry", kryo("23 01 00 14 00 14 01 03 00 00 14 00 13 14", "00000001 24f3 8261 2470f4 21 10")),
        ("a:Geometry", kryo(&format!("01 07 02 01 02 02 {ONE} {TWO} {TWO} {ONE} 01 08 02 {ONE} {TWO}"), "00000000")),
        (
            "a:String:json=true",
            kryo("01 0000001d 02 6100 00000001 78 00 04 6e00 0000000c 10 3000 00000001 00 00", "00000000"),
        ),
        ("a:Map[String,Bytes]", bytes("02 0000000b 01 82 6b 02 00ff 05 00000000")),
    ];
    for (spec, sample) in &samples {
        decoded(spec, sample).unwrap();
        for _ in 0..5000 {
            let mut damaged = sample.clone();
            for _ in 0..rng.u8(1..4) {
                let (any, place) = (rng.u8(..), rng.usize(..sample.len()));
                damaged[place] = rng.choice([any, any, 0, 1, 0x7f, 0xff]).unwrap();
            }
            let _ = decoded(spec, &damaged);
        }
    }
    // Cut anywhere, a labelled feature must not come back without its label.
    for (spec, sample) in &samples[..2] {
        assert!((0..sample.len()).all(|length| decoded(spec, &sample[..length]).is_err()));
    }
}
