use std::collections::BTreeMap;

use fastrand::Rng;
use geoingest_core::{Attribute, FeatureType};

use crate::{any_text, kinds_without_geometry, mutated};

fn parse(spec: &str) -> FeatureType {
    FeatureType::from_spec("t", spec).unwrap()
}

#[test]
fn specs_have_one_canonical_form() {
    for (written, canonical) in [
        ("", ""),
        (" ; ", ""),
        ("n : int , at:Date,\n  | geom:Point", "n:Integer,at:Date,*geom:Point"),
        ("a:0,b:0.0,c:0.0f,d:true,e:byte[],f:java.lang.Long", "a:Integer,b:Double,c:Float,d:Boolean,e:Bytes,f:Long"),
        ("t:list,m:Map [ string, long ],o:java.util.Map", "t:List[String],m:Map[String,Long],o:Map[String,String]"),
        ("a:Point,*b:Polygon:precision=\"6,2\"", "a:Point,*b:Polygon:precision='6,2'"),
        ("a:Point,b:Point:default=true", "*a:Point,b:Point"),
        ("a:GeometryCollection,*b:Geometry,*c:Point", "a:GeometryCollection,*b:Geometry,c:Point"),
        ("a.b/c-é:String:index='true':index=full", "a.b/c-é:String:index=full"),
        ("s:String;k=a b;c:d ,e='',f=é😀", r"s:String;e='',f='\u00E9\uD83D\uDE00',k='a b;c:d '"),
        (r#";k="it's \"x\" \\ \/""#, r#";k='it\'s \"x\" \\ /'"#),
    ] {
        assert_eq!(parse(written).spec(), canonical);
    }
}

#[test]
fn a_faulty_spec_says_why() {
    for (spec, reason) in [
        ("a:String,", "an attribute name at the end"),
        ("a", "':'"),
        ("a:point", r#""point" is not a type; did you mean "Point"?"#),
        ("a:integer", r#""integer" is not a type; did you mean "Integer"?"#),
        ("a:DateTime", r#""DateTime" is not a type"#),
        ("a:java.util.Date", "is not a type"),
        ("a:List[Point]", "a type that a list or map can hold"),
        ("*a:String", "marks the default geometry"),
        ("a:Int,a:Int", "two attributes named"),
        ("a:Point:srid=3857", "srid 3857"),
        ("a:Int:k=", "a value"),
        ("a:Int:k='x", "closing quote"),
        (r"a:Int:k='\x'", "valid escapes"),
        (r"a:Int:k='\uD83D'", "valid escapes"),
    ] {
        let message = FeatureType::from_spec("t", spec).unwrap_err().to_string();
        assert!(message.contains(reason), "{spec}: {message}");
    }
    let wide: Vec<_> = (0..1901).map(|index| format!("a{index}:Int")).collect();
    assert!(FeatureType::from_spec("t", &wide.join(",")).unwrap_err().to_string().contains("limit on attributes"));
}

#[test]
fn the_default_date_follows_geomesas_rules() {
    for (spec, index) in [
        ("a:Int", None),
        ("a:Int,b:Timestamp,c:Date", Some(1)),
        ("a:Date,b:Date:default=true", Some(1)),
        ("a:Date,b:Date:default=true;geomesa.index.dtg=a", Some(0)),
        ("a:Int,b:Date;geomesa.index.dtg=a", Some(1)),
        ("a:Date;geomesa.ignore.dtg=true", None),
    ] {
        assert_eq!(parse(spec).default_date(), index, "{spec}");
    }
}

#[test]
fn a_name_loses_its_namespace() {
    for (written, name) in [("http://x:ships", "ships"), ("ships:", "ships:")] {
        assert_eq!(FeatureType::from_spec(written, "").unwrap().name(), name);
    }
    assert!(FeatureType::from_spec("", "").is_err());
}

#[test]
fn types_differ_by_name_and_kind_alone() {
    let differences = parse("a:Int,b:Int,c:Int").differences(&parse("d:Date,b:Long,a:Int:index=true"));
    assert_eq!(
        differences.iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            "b: Integer in the store, Long in the input",
            "c: Integer in the store, absent in the input",
            "d: absent in the store, Date in the input",
        ]
    );
}

#[test]
fn any_type_that_can_be_made_survives_its_spec() {
    let (mut random, kinds) = (Rng::with_seed(1), kinds_without_geometry());
    let mut made = 0;
    for _ in 0..2000 {
        let mut attribute = Attribute::new(any_text(&mut random), kinds[random.usize(..kinds.len())]);
        attribute.options.insert("k".into(), any_text(&mut random));
        let user_data = BTreeMap::from([("a.b-c".into(), any_text(&mut random))]);
        if let Ok(original) = FeatureType::new("t", vec![attribute], user_data) {
            assert_eq!(parse(&original.spec()), original);
            made += 1;
        }
    }
    assert!(made > 100);
}

#[test]
fn a_mutated_spec_is_refused_or_survives() {
    let mut random = Rng::with_seed(2);
    for _ in 0..3000 {
        let spec = mutated(r#"a:Map[int,UUID]:k='\u00e9',*g:Point:srid=4326,h:Point;x="y",z=1"#, &mut random);
        if let Ok(parsed) = FeatureType::from_spec("t", &spec) {
            assert_eq!(parse(&parsed.spec()), parsed);
        }
    }
}
