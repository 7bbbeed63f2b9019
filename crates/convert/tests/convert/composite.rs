use geoingest_convert::{Catalog, Choice};

use crate::run::{again, converter, load_error, run};

#[test]
fn each_line_goes_to_the_first_member_whose_predicate_is_true() {
    let converter = converter(
        "n:Integer",
        r#"type = composite-converter
           converters = [
             { converter = fix, predicate = "substr($0, 0, 3) == 'FIX'" }
             { converter = items, predicate = "substr($0, 0, 1) == '{'" }
             { converter = tags, predicate = "substr($0, 0, 1) == '<'" }
           ]
           fix { type = delimited-text, format = CSV, fields = [{ name = n, transform = "$2::int" }] }
           items { type = json, feature-path = "$.a", fields = [{ name = n, path = n, json-type = int }] }
           tags { type = xml, feature-path = n, fields = [{ name = n, path = "." }] }"#,
    );
    let text = "FIX,1\nFIX,\"x\nFIX,2\r\n{\"a\":[{\"n\":3},{\"n\":\"x\"}]}\nALM\n\nno\n<a><n>4</n><n>x</n></a>\nFIX,y";
    let outcome = run(&converter, text);
    assert_eq!(outcome.rows, ["1", "2", "3", "4"]);
    assert_eq!(outcome.rejects.iter().map(|reject| reject.line).collect::<Vec<_>>(), [2, 4, 5, 7, 8, 9]);
    assert_eq!(outcome.rejects[2].error.reason, "no converter's predicate is true of this record");
    assert!(outcome.rejects[3].error.reason.contains("predicate 1 failed"));
    let retried = again(&converter, outcome.rejects.clone());
    assert_eq!((retried.rows.len(), retried.rejects), (0, outcome.rejects));
}

#[test]
fn json_members_inherit_what_they_lack() {
    let converter = converter(
        "n:Integer",
        r#"type = composite-json, fields = [{ name = n, path = n, json-type = int }]
           converters = [
             { predicate = "jsonPath('$.kind', $0) == 'one'" }
             { predicate = "jsonPath('$.kind', $0) == 'many'", feature-path = "$.all[*]" }
           ]"#,
    );
    let text =
        "{\"kind\":\"one\",\n\"n\":1}\n{\"kind\":\n{\"kind\":\"many\",\"all\":[{\"n\":2},{\"n\":3}]}\n{\"kind\":\"x\"}";
    let outcome = run(&converter, text);
    assert_eq!(outcome.rows, ["1", "2", "3"]);
    assert_eq!(outcome.rejected(), [(3, "{\"kind\":"), (5, "{\"kind\":\"x\"}")]);
    assert!(converter.warnings(|_| false).is_empty());
}

#[test]
fn an_xml_predicate_sees_the_root_element() {
    for mode in ["single", "multi"] {
        let definition = format!(
            r#"type = composite-xml, options.line-mode = {mode}
               converters = [
                 {{ predicate = "xpath('@kind', $0) == 'one'", fields = [{{ name = n, path = "@n" }}] }}
                 {{ predicate = "xpath('@kind', $0) == 'many'", feature-path = i, fields = [{{ name = n, path = ". + ../@n" }}] }}
               ]"#
        );
        let text = "<a kind='one' n='1'/>\n<a kind='many' n='10'><i>1</i><i>2</i></a>\n<a/>\n<a><b></a>\n";
        let outcome = run(&converter("n:Integer", &definition), text);
        assert_eq!(outcome.rows, ["1", "11", "12"]);
        assert_eq!(outcome.rejected(), [(3, "<a/>"), (4, "<a><b></a>")]);
    }
}

#[test]
fn a_loaded_converter_can_be_a_member_but_not_of_itself() {
    let load = |member: &str, transform: &str| {
        let definitions = format!(
            r#"geomesa.converters {{
                 outer {{ type = composite-converter, converters = [{{ converter = inner, predicate = "1 == 1" }}] }}
                 inner {{ type = composite-converter, converters = [{{ converter = {member}, predicate = "1 == 1" }}] }}
                 plain {{ type = fixed-width, fields = [{{ name = v, transform = "{transform}" }}] }}
                 database.type = jdbc
               }}"#
        );
        let choice = Choice {
            converter: &definitions,
            spec: Some("v:String"),
            feature_name: Some("outer"),
            stored_type: &|_| None,
        };
        Catalog::default().converter(&choice).map_err(|error| error.message)
    };
    let converter = load("plain", "$0").unwrap();
    assert_eq!(run(&converter, "a\nb").rows, ["a", "b"]);
    assert_ne!(load("plain", "trim($0)").unwrap().fingerprint(), converter.fingerprint());
    assert!(load("outer", "$0").err().unwrap().ends_with("outer -> inner -> outer"));
    assert!(load("plan", "$0").err().unwrap().contains("did you mean \"plain\""));
    assert!(load_error("type = composite-json, converters = []").contains("at least one"));
}
