use geoingest_hocon::{Document, Node};

use crate::resolve;

fn value(text: &str) -> Node {
    resolve(&format!("a = {text}")).unwrap().members().unwrap()[0].node.clone()
}

fn keys(node: &Node) -> Vec<&str> {
    node.members().unwrap().iter().map(|member| member.key.as_str()).collect()
}

#[test]
fn get_treats_null_as_absent() {
    let node = value("{ b { c = 1.50, d = null } }");
    assert_eq!(node.get("b.c").unwrap().text().unwrap(), "1.50");
    assert!(["b.d", "b.e", "b.c.d", ""].iter().all(|path| node.get(path).is_none()));
}

#[test]
fn scalars_convert() {
    for (text, expected) in [("true", true), ("\"yes\"", true), ("on", true), ("\"false\"", false), ("off", false)] {
        assert_eq!(value(text).boolean().unwrap(), expected);
    }
    for (text, expected) in
        [("\"4326\"", 4326), ("-07", -7), ("2.0", 2), ("1e3", 1000), ("9223372036854775807", i64::MAX)]
    {
        assert_eq!(value(text).integer().unwrap(), expected);
    }
    assert!(["1.5", "9223372036854775808", "NaN", "inf", "true"].iter().all(|text| value(text).integer().is_err()));
    assert_eq!(value("false").text().unwrap(), "false");
}

#[test]
fn a_wrong_kind_says_what_was_found() {
    assert_eq!(value("TRUE").boolean().unwrap_err().to_string(), "test:1:5: expected true or false, found \"TRUE\"");
    assert_eq!(value("[]").text().unwrap_err().message, "expected a string, found a list");
    assert_eq!(value("{}").list().unwrap_err().message, "expected a list in [ ], found an object");
    assert_eq!(value("null").members().unwrap_err().message, "expected an object in { }, found null");
}

#[test]
fn members_keep_the_order_first_written() {
    let root = resolve("z = 1, b { y = 1, x = 1 }, a = ${b} { w = 1, y = 2 }, z = 2").unwrap();
    assert_eq!(keys(&root), ["z", "b", "a"]);
    assert_eq!(keys(root.get("a").unwrap()), ["y", "x", "w"]);
}

#[test]
fn nodes_fall_back() {
    let merged =
        value("{ o { x = 1 }, l = [1], n = null }").with_fallback(&value("{ k = 2, l = [2], n = 2, o.y = 2 }"));
    assert_eq!(merged.canonical(), r#"{"k":2,"l":[1],"n":null,"o":{"x":1,"y":2}}"#);
    assert_eq!(keys(&merged), ["k", "l", "n", "o"]);
}

#[test]
fn documents_fall_back_before_resolving() {
    let own = Document::parse("own", "x = 1, l += 2, z = ${k}").unwrap();
    let fallback = Document::parse("fallback", "x = 0, y = ${x}, l = [1], k = 3").unwrap();
    assert_eq!(own.with_fallback(fallback).resolve().unwrap().canonical(), r#"{"k":3,"l":[1,2],"x":1,"y":1,"z":3}"#);
}
