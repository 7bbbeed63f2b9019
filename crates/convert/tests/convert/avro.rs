//! Looking schemas up, and converting messages one by one.

use std::sync::Arc;

use geoingest_avro::{Framing, LookupError, Schema, Schemas};
use geoingest_convert::{Inferred, ReadOptions, Request, Variables};

const FIX: &str = r#"{"type":"record","name":"Fix","fields":[{"name":"lon","type":"float"},{"name":"lat","type":"float"},
    {"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}}]}"#;

#[test]
fn fingerprints_are_the_specifications() {
    assert_eq!(Schema::parse(r#"{"type": "int"}"#).unwrap().hash(), "8f5c393f1ad57572");
    assert_eq!(Schema::parse(r#""string""#).unwrap().fingerprint(), 0x8f01_4872_6345_03c7);
}

#[test]
fn a_registered_schema_is_found_in_every_way_after_a_restart() {
    let home = tempfile::tempdir().unwrap();
    let open = || Schemas::bundled().with_folder(&home.path().join("a/b")).unwrap();
    let (first, rival) = (open(), open());
    let (id, schema) = first.register(FIX).unwrap();
    assert_eq!((id, first.register(&FIX.replace(',', " , ")).unwrap().0), (1, 1));
    assert_eq!(rival.register(r#""int""#).unwrap().0, 2);
    assert!(matches!(first.register(&FIX.replace("millis", "micros")), Err(LookupError::Conflict(_))));
    assert!(matches!(first.register(&FIX.replace("lat", "lon")), Err(LookupError::Invalid(_))));

    let later = open().with_url("hdfs://x/fix.avsc", "Fix").unwrap();
    for found in
        [later.by_id(1), later.by_hash(&schema.hash()), later.by_name("Fix"), later.by_url("hdfs://x/fix.avsc")]
    {
        assert_eq!(found.unwrap().text(), schema.text());
    }
    assert!(matches!(later.by_url("hdfs://x/other.avsc"), Err(LookupError::Unknown(_))));
    assert_eq!(later.literal(FIX).unwrap().key(), later.literal(FIX).unwrap().key());
    assert!(later.by_hash(&later.by_name("weather").unwrap().hash()).is_ok());
    later.register(&FIX.replace("float", "double")).unwrap();
    assert!(matches!(later.by_name("Fix"), Err(LookupError::Conflict(_))));
}

#[test]
fn a_bad_message_is_a_reject_and_the_others_are_read() {
    let schemas = Arc::new(Schemas::default().with_schema(Schema::parse(FIX).unwrap()));
    let schema = schemas.by_name("Fix").unwrap();
    let converter = Inferred::of_avro_schema(&schema, "fixes", &Request::default(), None).unwrap().converter;
    let spec = "lon:Float,lat:Float,at:Date:default=true,*geom:Point:srid=4326";
    assert_eq!(converter.feature_type().spec().replace("Double", "Float"), spec);

    let good = [&[0xc3, 1][..], &schema.fingerprint().to_le_bytes(), &[0, 0, 128, 63, 0, 0, 0, 64, 2]].concat();
    let bad = [good[..12].to_vec(), [&good[..], b"x"].concat(), b"\xc3\x01unknown!\x00".to_vec(), Vec::new()];
    let messages = (10..).zip(bad.into_iter().chain([good])).collect();
    let options = ReadOptions { framing: Some(Framing::SingleObject(schemas)), ..ReadOptions::default() };
    let decoded = converter.read_messages(messages, &options, Variables::new())().unwrap();
    assert_eq!(decoded.batch.len(), 1);
    assert_eq!(decoded.rejects.iter().map(|reject| reject.line).collect::<Vec<_>>(), [10, 11, 12, 13]);
    let carry_schemas: Vec<_> = decoded.rejects[..3].iter().map(|reject| reject.header.is_some()).collect();
    assert_eq!(carry_schemas, [true, true, false]);
}

#[test]
fn random_bytes_are_rows_or_rejects_in_any_resolution() {
    let tree = |number: &str, more: &str| {
        let text = format!(
            r#"{{"type":"record","name":"T","fields":[{more}{{"name":"n","type":["null","{number}","string"]}},
                {{"name":"below","type":{{"type":"array","items":["T",{{"type":"map","values":"{number}"}}]}}}}]}}"#
        );
        Arc::new(Schema::parse(&text).unwrap())
    };
    let wanted = tree("double", r#"{"name":"added","type":{"type":"map","values":"long"},"default":{"a":1}},"#);
    let converter = Inferred::of_avro_schema(&wanted, "t", &Request::default(), None).unwrap().converter;
    let written = tree("long", r#"{"name":"gone","type":["null","bytes"]},"#);
    let options = ReadOptions { framing: Some(Framing::Bare(written)), ..ReadOptions::default() };
    let mut random = fastrand::Rng::with_seed(9);
    let mut message =
        |line| (line, (0..random.usize(..12)).map(|_| [0, 0, 0, 2, 2, 4, 1, 255][random.usize(..8)]).collect());
    let decoded =
        converter.read_messages((0..20_000).map(&mut message).collect(), &options, Variables::new())().unwrap();
    assert!(decoded.batch.len() > 50, "{}", decoded.batch.len());
    assert_eq!(decoded.batch.len() + decoded.rejects.len(), 20_000);
}
