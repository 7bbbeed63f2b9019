use geoingest_avro::decode_again;
use geoingest_core::{Record, RowError};

use crate::by_hand::{USER_DATA, block, bytes, container, field, file, header, long, point, present, record, schema};
use crate::{ALL_TYPES_5, ALL_TYPES_6, SHIP_LOG, fault, features, open, read, show};

#[test]
fn reads_what_geomesa_wrote() {
    let feature_type = open(SHIP_LOG).unwrap().feature_type().clone();
    assert_eq!(feature_type.name(), "ship-log");
    assert_eq!(feature_type.spec(), "name:String,age:Integer,dtg:Date,*geom:Point:srid=4326");
    assert_eq!(features(SHIP_LOG)[0], r#"a1 "Ada" null "2023-11-14T22:13:20.000Z" POINT (1 2) admin"#);

    let all = features(ALL_TYPES_5);
    let (uuid, date) = (r#""00112233-4455-6677-8899-aabbccddeeff""#, r#""2023-11-14T22:13:20.000Z""#);
    let first = format!(
        r#"f0 "hé" -1 1099511627776 1.1 2.5 true {date} {uuid} {uuid} "AQI=" [1,2] [{uuid}] ["Bw=="] {{"k":{date}}} "#
    );
    assert!(all[0].starts_with(&(first + "MULTIPOINT Z ((1 2 3), (4 5 6)) {")), "{}", all[0]);
    for entry in
        [r#""k1":1"#, r#""k2":{"Long":2}"#, r#""k3":{"Float":1.5}"#, r#""k6":{"Bytes":"AQ=="}"#, r#""k7":null"#]
    {
        assert!(all[0].contains(entry), "{entry}");
    }
    assert!(all[2].ends_with(r#""1969-12-31T23:59:59.999Z" null null "" [] null null {} POINT EMPTY"#));
    assert_eq!(all.len(), 9);
    assert_eq!(features(ALL_TYPES_6), all);
}

#[test]
fn reads_the_oldest_versions_even_in_one_file() {
    let records =
        [record(1, "a", &[present("POINT (1 2)")]), record(2, "b", &[point(3.0, 4.0)]), record(3, "c", &[vec![2]])];
    let old = file("*geom:Point", &field("_67656f6d", "bytes"), &records);
    assert_eq!(features(&old), ["a POINT (1 2)", "b POINT (3 4)", "c null"]);
}

#[test]
fn reads_user_data_that_names_java_classes() {
    let text = |text: &str| [bytes("java.lang.String"), bytes(text)].concat();
    let hint = |name: &str| [bytes("org.geotools.factory.Hints$Key"), bytes(name)].concat();
    let entries = [
        [hint("USE_PROVIDED_FID"), bytes("java.lang.Boolean"), vec![1]],
        [hint("PROVIDED_FID"), text("given"), vec![]],
        [text("n"), bytes("java.lang.Integer"), long(1)],
        [text("geomesa.feature.visibility"), text("a&b"), vec![]],
        [text("at"), bytes("java.util.Date"), long(1)],
        [text("n"), bytes("java.lang.Long"), long(2)],
        [text("none"), bytes("<null>"), vec![]],
        [text("all"), bytes("java.util.ArrayList"), [long(2), text("x"), text("y"), vec![0]].concat()],
    ];
    let fields = r#"{"name":"__userdata__","type":{"type":"array","items":"string"}}"#;
    let with = |user_data| file("", fields, &[record(4, "own", &[user_data])]);
    assert_eq!(
        features(&with([long(8), entries.concat().concat(), vec![0]].concat())),
        [r#"given a&b {"at":"1970-01-01T00:00:00.001Z","n":{"Long":2},"none":null,"all":"[x, y]"}"#]
    );
    assert!(fault(&with([long(1), bytes("org.example.Thing"), vec![0]].concat())).contains("unknown Java class"));
    let nested = [bytes("java.util.ArrayList"), long(1)].concat().repeat(10_000);
    assert!(fault(&with([long(1), text("k"), nested].concat())).contains("limit on nesting"));
}

#[test]
fn generates_ids_that_are_empty_absent_or_unwanted() {
    let ids = |file: &[u8], new_ids| {
        let decoded = open(file).unwrap().chunks(new_ids).next().unwrap().unwrap()().unwrap();
        decoded.batch.ids().iter().map(|id| id.unwrap().len()).collect::<Vec<_>>()
    };
    let some = file("n:Integer", &field("n", "int"), &[record(5, "a", &[vec![2]]), record(5, "", &[vec![2]])]);
    assert_eq!((ids(&some, false), ids(&some, true)), (vec![1, 36], vec![36, 36]));
    let no_id = r#"{"type":"record","name":"t","fields":[{"name":"__version__","type":"int"}]}"#;
    assert_eq!(ids(&[header("", no_id, "null"), block(1, &long(5))].concat(), false), [36]);
}

#[test]
fn rejects_values_that_do_not_fit_and_decodes_them_again() {
    let line = present([&[1, 2, 0, 0, 0, 2, 0, 0, 0][..], &[0; 32]].concat());
    let records = [
        record(5, "a", &[present([0xff]), point(1.0, 2.0), vec![0]]),
        record(5, "b", &[present("ok"), point(1.0, 2.0), vec![0]]),
        record(5, "c", &[vec![2], point(1.0, 91.0), vec![0]]),
        record(5, "d", &[vec![2], line, vec![0]]),
        record(5, "e", &[vec![2], present("junk"), vec![0]]),
    ];
    let fields = [field("s", "string"), field("g", "bytes"), USER_DATA.into()].join(",");
    let decoded = read(&file("s:String,*g:Point", &fields, &records)).unwrap().remove(0);
    assert_eq!(show(&decoded.batch), [r#"b "ok" POINT (1 2)"#]);
    let reasons: Vec<_> = decoded.rejects.iter().map(|reject| format!("{} {}", reject.line, reject.error)).collect();
    assert_eq!(
        reasons,
        [
            r#"1 field "s": the text is not UTF-8"#,
            r#"3 field "g": longitude 1, latitude 91 is not on the globe"#,
            r#"4 field "g": the LineString LINESTRING (0 0, 0 0) does not fit the type Point"#,
            r#"5 field "g": the bytes are not WKB"#,
        ]
    );
    let refused = decoded.origins.reject(&decoded.origins.places[0], RowError::new("refused"));
    assert_eq!((refused.line, &refused.record), (2, &Record::Binary(records[1].clone())));

    let header = refused.header.unwrap();
    let again = decode_again(&header, (1..).zip(records.clone()).collect(), false).unwrap();
    assert_eq!((again.batch, again.rejects), (decoded.batch, decoded.rejects));
    let too_long = decode_again(&header, vec![(7, [&records[1][..], &[0]].concat())], false);
    assert_eq!(too_long.unwrap_err().to_string(), "record 7: it has bytes after its end");
    assert!(decode_again("a,b", Vec::new(), false).unwrap_err().to_string().contains("not from a GeoAvro file"));
}

#[test]
fn reads_opaque_collections_by_their_labels() {
    let word = |number: i32| number.to_be_bytes().to_vec();
    let label = |label: &str| [word(label.len().try_into().unwrap()), label.into()].concat();
    let decode = |spec, parts: &[Vec<u8>]| {
        let mut decoded =
            read(&file(spec, &field("c", "bytes"), &[record(4, "a", &[present(parts.concat())])])).unwrap();
        decoded[0].rejects.pop().map_or_else(|| show(&decoded[0].batch).remove(0), |reject| reject.error.reason)
    };
    assert_eq!(decode("c:List[Long]", &[word(1), label("Integer"), word(7)]), "a [7]");
    assert_eq!(decode("c:List[Long]", &[word(-1)]), "a null");
    assert!(decode("c:List[Long]", &[word(i32::MAX), label("int"), word(7)]).contains("stops short"));
    assert!(decode("c:List[Long]", &[word(1), label("short"), word(7)]).contains("unknown type"));
    assert!(decode("c:List[Long]", &[word(0), word(7)]).contains("after its end"));
    let twice = [word(2), label("int"), label("int"), word(1), word(2), word(1), word(3)];
    assert_eq!(decode("c:Map[Int,Int]", &twice), "the map has the Integer 1 as a key twice");
}

#[test]
fn reads_arrays_in_several_runs_and_past_empty_blocks() {
    let fields = r#"{"name":"c","type":[{"type":"array","items":["int","null"]},"null"]}"#;
    let runs = [vec![0], long(-2), long(3), vec![0, 2, 2], long(1), vec![0, 4, 0]];
    let file = [header("c:List[Int]", &schema(fields), "null"), block(0, &[]), block(1, &record(6, "a", &runs))];
    assert_eq!(features(&file.concat()), ["a [1,null,2]"]);
}

#[test]
fn says_what_a_file_is_not() {
    assert_eq!(fault(b""), "this is not an Avro file: it is empty");
    assert!(fault(b"id,name\n").starts_with("this is not an Avro file"));
    let plain = container(&[("avro.schema", "\"int\"")]);
    assert_eq!(fault(&plain), "this is an Avro file, but not GeoAvro: its header has no sft.spec");
    assert!(fault(&container(&[("sft.spec", ""), ("sft.name", "t"), ("version", "4")])).contains("newest known is 3"));
    assert!(fault(&header("", "{}", "lz4")).contains(r#""lz4" is not supported"#));
    assert!(fault(&header("a:Short", "{}", "null")).contains(r#""Short" is not a type"#));
}

#[test]
fn refuses_a_schema_that_contradicts_the_spec() {
    let micros = r#"{"name":"a","type":[{"type":"long","logicalType":"timestamp-micros"},"null"]}"#;
    let draft_user_data = USER_DATA.replace(r#","int","long","float","double","boolean","bytes""#, "");
    for (spec, fields, reason) in [
        ("a:Int,b:Int", [field("b", "int"), field("a", "int")].join(","), r#"field "b" where "a" belongs"#),
        ("a:Int", r#"{"name":"a","type":["null","int"]}"#.into(), "[null,int]"),
        ("a:Int", r#"{"name":"a","type":"int"}"#.into(), r#"the type "int""#),
        ("a:Date", micros.into(), "timestamp-micros"),
        ("a:UUID", field("a", "string"), "[string,null]"),
        ("a:Int,b:Int", field("a", "int"), "3 fields, not 4"),
        ("a:List", r#"{"name":"a","type":[{"type":"array","items":["string","null"]},"null"]}"#.into(), "version 5"),
        ("", draft_user_data, "__userdata__"),
    ] {
        let message = fault(&file(spec, &fields, &[record(5, "a", &[vec![2]])]));
        assert!(message.contains("contradicts sft.spec") && message.contains(reason), "{message}");
    }
}
