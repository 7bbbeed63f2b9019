use std::fmt::Write;
use std::io::Cursor;

use fastrand::Rng;
use geoingest_convert::{Converter, Input, ReadOptions, Variables, encoding_named};
use geoingest_core::{Record, Scratch, Value};

use crate::run::{again, converter, in_chunks, load_error, run};

/// A converter with a String attribute for each path.
fn reading(keys: &str, paths: &[&str]) -> Converter {
    let spec: Vec<_> = (0..paths.len()).map(|index| format!("v{index}:String")).collect();
    let fields: Vec<_> =
        paths.iter().zip(0..).map(|(path, index)| format!("{{ name = v{index}, path = {path:?} }}")).collect();
    converter(&spec.join(","), &format!("type = xml\n{keys}\nfields = [{}]", fields.join(",")))
}

fn items(paths: &[&str]) -> Converter {
    reading("feature-path = item", paths)
}

fn numbered(keys: &str, other_path: &str) -> Converter {
    let fields =
        format!(r#"[{{ name = n, path = "@n", transform = "$0::int" }}, {{ name = v, path = {other_path:?} }}]"#);
    converter("n:Integer,v:String", &format!("type = xml\n{keys}\nfields = {fields}"))
}

#[test]
fn a_path_outside_the_record_gets_its_value_from_before_or_after() {
    let text = "<r v='1'><before>b</before><g id='x'><item>1</item><name>first</name><item>2</item></g>\
                <g id='y'><name>second</name><item>3</item></g><after><at>a</at></after></r>";
    let paths = [".", "../@id", "../name", "/r/before", "/r/after/at", "../../@v", "/r/g[2]/name", "ancestor::g/name"];
    for feature_path in ["g/item", "/r/g/item", "//item", ".//item", "*/item", "g/item | g/other"] {
        assert_eq!(
            run(&reading(&format!("feature-path = {feature_path:?}"), &paths), text).rows,
            ["1|x|first|b|a|1|second|first", "2|x|first|b|a|1|second|first", "3|y|second|b|a|1|second|second"],
            "{feature_path}"
        );
    }
}

#[test]
fn the_root_is_the_record_without_a_feature_path_and_is_slot_one_with_one() {
    let text = "<?xml version='1.0'?>\n<r z='1' a='&lt;' xmlns:p='urn:p'><p:item>1</p:item><m>x</m></r>\n";
    let whole = converter("v:String", r#"type = xml, fields = [{ name = v, transform = "xmlToString($0)" }]"#);
    assert_eq!(run(&whole, text).rows, [r#"<r xmlns:p="urn:p" a="&lt;" z="1"><p:item>1</p:item><m>x</m></r>"#]);
    let transform = "concat(xpath('m', $1), xpath('../@z', $0), xpath('q:item', $1, null, parseMap('string->string', 'q->urn:p')), xml2string($0))";
    let definition = format!(
        r#"type = xml, feature-path = "n:item", xml-namespaces.n = "urn:p", fields = [{{ name = v, transform = "{transform}" }}]"#
    );
    assert_eq!(run(&converter("v:String", &definition), text).rows, [r#"x11<p:item xmlns:p="urn:p">1</p:item>"#]);
}

#[test]
fn each_kind_of_bad_record_costs_only_itself_and_can_be_mended() {
    let converter = numbered("feature-path = item", "/r/meta");
    for bad in [
        "<item n='x'/>",
        "<item n=2/>",
        "<item n='2/>",
        "<item n='2'>a & b</item>",
        "<item n='2'>a < b</item>",
        "<item n='2'>&nbsp;</item>",
        "<item n='2'><a></item>",
        "<item n='2'></a></item>",
        "<item n='2'><p:a/></item>",
        "<item n='2'><!-- open</item>",
        "<item n='2'>",
        "<item n='2'></itme>",
        "<item n='2' n='2'/>",
        "<itme n='2'><a/></item>",
        "<a/></item>",
    ] {
        let outcome = run(&converter, &format!("<r>\n<item n='1'/>\n{bad}\n<item n='3'></item>\n<meta>m</meta></r>"));
        assert_eq!(outcome.rows, ["1|m", "3|m"], "{bad}");
        assert_eq!(outcome.rejected(), [(3, bad)]);
        assert_eq!(again(&converter, outcome.rejects.clone()).rejects, outcome.rejects, "{bad}");
        let mut mended = outcome.rejects;
        mended[0].record = Record::Text("<item n='2'/>".into());
        assert_eq!(again(&converter, mended.clone()).rows, ["2|m"]);

        let needs_more = numbered("feature-path = item", "/r/other");
        assert!(needs_more.read_again(mended, &ReadOptions::default(), Variables::new())().is_err());
    }
}

#[test]
fn a_record_that_reads_its_neighbours_or_shares_a_line_is_rejected_alone() {
    for keys in ["feature-path = item", "feature-path = item, options.line-mode = single"] {
        let converter = numbered(keys, "preceding-sibling::item[1]/@n");
        let outcome = run(
            &converter,
            "<r><item n='1'/><item n='x'/><item n='3'>&</item><item n='4'/></r>\n\n<r><item n='5'/></r>",
        );
        assert_eq!(outcome.rows, ["1|", "4|x", "5|"]);
        let retried = again(&converter, outcome.rejects.clone());
        assert_eq!((retried.rows.len(), &retried.rejects), (0, &outcome.rejects));
        let mend = |mut reject: geoingest_core::Reject| {
            let Record::Text(text) = &reject.record else { panic!() };
            reject.record = Record::Text(text.replace("'x'", "'22'").replace('&', "&amp;"));
            reject
        };
        assert_eq!(again(&converter, outcome.rejects.into_iter().map(mend).collect()).rows, ["22|1", "3|x"]);
    }
}

#[test]
fn a_bad_line_costs_that_line() {
    let outcome = run(&numbered("options.line-mode = single", "b"), "<a n='1'/>\n<a n='2'>\n \n<a n='3'><b>x</b></a>");
    assert_eq!(outcome.rows, ["1|", "3|x"]);
    assert_eq!(outcome.rejected(), [(2, "<a n='2'>")]);
}

#[test]
fn a_document_that_cannot_be_trusted_fails() {
    let converter = numbered("feature-path = item", "../meta");
    for text in [
        "<r><item n='1'/>",
        "<r><item n='1'/><item",
        "<r><item n='1'/><a></b></r>",
        "n,v\n1,2",
        "<r><item n='1'/><item n='2'><meta>m</meta></r>",
    ] {
        assert!([3, 1000].iter().all(|chunk| in_chunks(&converter, text, *chunk).is_err()), "{text}");
    }
}

#[test]
fn declared_entities_expand_within_limits_and_external_ones_never() {
    let converter = items(&[".", "@unit"]);
    let doctype = r#"<!DOCTYPE r SYSTEM "r.dtd" [<!-- ]> --><!ENTITY co "A &amp; B"><!ENTITY out SYSTEM "Cargo.toml">
                     <!ATTLIST item kind (a|b) #IMPLIED unit CDATA "m">]>"#;
    let outcome = run(&converter, &format!("{doctype}<r><item>&co;&#233;<![CDATA[<&]]></item><item>&out;</item></r>"));
    assert_eq!(outcome.rows, ["A & Bé<&|m"]);
    assert!(outcome.rejects[0].error.reason.contains("external entity"));

    let doubling = (1..40).fold(String::new(), |all, n| format!("{all}<!ENTITY e{n} '&e{0};&e{0};'>", n - 1));
    for (text, limit) in [
        (format!("<!DOCTYPE r [<!ENTITY e0 ''>{doubling}]><r><item>&e39;</item></r>"), "entity expansion"),
        ("<!DOCTYPE r [<!ENTITY e '&e;'>]><r><item>&e;</item></r>".into(), "nesting"),
        (format!("<r><item>{}</item></r>", "<a>".repeat(100_000)), "nesting"),
        ("<a>".repeat(100_000), "nesting"),
    ] {
        assert!(in_chunks(&converter, &text, 1 << 20).unwrap_err().to_string().contains(limit), "{limit}");
    }
}

#[test]
fn the_declared_encoding_holds_unless_one_is_named() {
    let read = |keys: &str, encoding: Option<&str>, bytes: &[u8]| {
        let options =
            ReadOptions { encoding: encoding.map(|name| encoding_named(name).unwrap()), ..ReadOptions::default() };
        let input = Input::new(Box::new(Cursor::new(bytes.to_vec())), options);
        let decoded = reading(keys, &["."]).read(input, Variables::new()).unwrap().next().unwrap().unwrap()().unwrap();
        let (columns, scratch) = (decoded.batch.columns(), Scratch::default());
        decoded.rejects.is_empty() && columns[0].value(0, &scratch) == Value::String("é")
    };
    let latin = |name: &str| [format!("<?xml version='1.0' encoding='{name}'?><r>").as_bytes(), b"\xe9</r>"].concat();
    assert!(read("", None, &latin("ISO-8859-1")));
    assert!(!read("", None, &latin("UTF-8")));
    assert!(read("options.encoding = ISO-8859-1", None, &latin("UTF-8")));
    assert!(read("", Some("ISO-8859-1"), &latin("KOI8-R")));
    assert!(read("", None, "<?xml version='1.0' encoding='utf-16'?><r>é</r>".as_bytes()));
    assert!(read("", None, &"<r>é</r>".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()));
}

#[test]
fn a_bad_path_is_an_error_at_its_place() {
    let error = |path: &str| load_error(&format!("type = xml, fields = [{{ name = v, path =\n\"{path}\" }}]"));
    assert_eq!(error("a/gpx:b"), "2:4: the prefix \"gpx\" is not among the namespaces given");
    assert_eq!(error("a[b"), "2:5: expected ] in this XPath");
    assert!(error("flor(a)").contains("did you mean \"floor\""));
    assert!(reading("xsd = a.xsd", &["."]).warnings(|_| false)[0].message.contains("not validated"));
}

fn random_document(rng: &mut Rng, bad_records: &[&str]) -> (String, usize, usize) {
    let (mut text, mut good, mut bad) = (String::from("<r k='root'>"), 0, 0);
    let note = |text: &mut String, rng: &mut Rng| {
        let number = rng.u8(..);
        let notes =
            [format!("<m k='{number}'>m{number}</m>"), format!("<o><m>o{number}</m></o>"), "<!-- <item> -->".into()];
        text.push_str(rng.choice(&notes).filter(|_| rng.bool()).map_or(" ", |note| note));
    };
    for group in 0..rng.u8(1..5) {
        note(&mut text, rng);
        write!(text, "<g k='{group}'>").unwrap();
        for _ in 0..rng.u8(..6) {
            note(&mut text, rng);
            if let Some(record) = rng.choice(bad_records).filter(|_| rng.u8(..4) == 0) {
                write!(text, "{record}<item n='{good}'/>").unwrap();
                bad += 1;
            } else {
                write!(text, "<item n='{good}'><v><![CDATA[</item>]]>{}</v></item>", rng.u8(..)).unwrap();
            }
            good += 1;
        }
        note(&mut text, rng);
        text.push_str("</g>");
    }
    note(&mut text, rng);
    (text + "</r>", good, bad)
}

#[test]
fn streaming_gives_what_the_whole_document_gives() {
    let feature_paths = [
        "g/item",
        "//item",
        "g[@k > 0]/item[v]",
        "g[m]/item",
        "g[2]/item",
        "g/item[last()]",
        "g/item/@n",
        "g/*[@n]",
        "g//item[../m]",
    ];
    let paths = [
        "v",
        "../@k",
        "../m",
        "../m[last()]/@k",
        "count(../m)",
        "../../m",
        "/r/m",
        "/r/o/m",
        "/r/g/m",
        "/r/g[last()]/@k",
        "/*/*[2]/@k",
        "count(../item)",
        "..",
        "//m",
        "preceding-sibling::m[1]",
        "following::m",
        "ancestor::*/m",
        "ancestor::*[last()]/@k",
        "v | ../m",
        "(../m | ../o)[2]",
        "name(../*)",
        "../o//m",
        "v[../../m]",
        "../text()",
        "../../g[1]/@k",
        "concat(@n, ../o)",
        "sum(/r/g/item/@n)",
        ".//text()/../../../m",
        "count(/r/g[o])",
    ];
    let mut rng = Rng::with_seed(1);
    for _ in 0..600 {
        let (text, ..) = random_document(&mut rng, &[]);
        let keys = format!("feature-path = {:?}", rng.choice(feature_paths).unwrap());
        let paths = [rng.choice(paths).unwrap(), rng.choice(paths).unwrap()];
        let whole =
            in_chunks(&reading(&format!("{keys}, options.line-mode = single"), &paths), &text, 1 << 20).unwrap();
        assert_eq!(
            in_chunks(&reading(&keys, &paths), &text, rng.usize(1..300)).unwrap(),
            whole,
            "{keys} {paths:?} {text}"
        );
    }
}

#[test]
fn bad_records_cost_themselves_wherever_the_text_is_cut() {
    let bad = [
        "<item n='x'/>",
        "<item n='1'>",
        "<item n='1\r\n",
        "<item n='1'>\n<v></item>",
        "<item n='1'>&</item>",
        "<itm n='1'></item>",
    ];
    let mut rng = Rng::with_seed(2);
    for _ in 0..150 {
        // A lost end tag and a lost start tag would together make one record of all that lies between them.
        let bad = if rng.bool() { &bad[..5] } else { &bad[3..] };
        let (text, good, bad) = random_document(&mut rng, bad);
        let path = rng.choice(["../@k", "/r/m", "v"]).unwrap();
        let outcome = run(&numbered("feature-path = g/item", path), &text.replace("<g", "\r\n<g"));
        let numbers: Vec<usize> =
            outcome.rows.iter().map(|row| row.split('|').next().unwrap().parse().unwrap()).collect();
        assert_eq!((numbers, outcome.rejects.len()), ((0..good).collect(), bad), "{text}");
    }
}

#[test]
fn any_damage_gives_one_result_wherever_the_text_is_cut() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..1500 {
        let mut text = random_document(&mut rng, &[]).0;
        for _ in 0..rng.u8(1..4) {
            let at = text.floor_char_boundary(rng.usize(..text.len()));
            let damage = [
                "",
                "<",
                ">",
                "'",
                "/",
                "&",
                "\r\n",
                "é",
                ":",
                "<!--",
                "<?",
                "<![CDATA[",
                "</item>",
                "<item>",
                "<!DOCTYPE",
            ];
            text.replace_range(at..text.ceil_char_boundary(at + rng.usize(..3)), rng.choice(damage).unwrap());
        }
        let keys = rng.choice(["feature-path = g/item", "feature-path = \"//item\"", ""]).unwrap();
        let converter = numbered(keys, rng.choice(["v", "../m", "/r/m", "count(../item)"]).unwrap());
        let whole = in_chunks(&converter, &text, 1 << 20).ok();
        assert_eq!(in_chunks(&converter, &text, rng.usize(1..100)).ok(), whole, "{keys} {text:?}");
    }
}
