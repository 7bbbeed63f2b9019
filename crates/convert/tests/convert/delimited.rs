//! The `delimited-text` converter.

use geoingest_convert::Converter;

use crate::run::{converter, run};

fn reading(settings: &str, transforms: &[&str]) -> Converter {
    let spec: Vec<_> = (0..transforms.len()).map(|n| format!("a{n}:String")).collect();
    let fields: Vec<_> =
        transforms.iter().enumerate().map(|(n, t)| format!("{{ name = a{n}, transform = \"{t}\" }}")).collect();
    converter(&spec.join(","), &format!("type = delimited-text, {settings}, fields = [{}]", fields.join(",")))
}

#[test]
fn each_format_reads_its_own_dialect() {
    for (settings, text, expected) in [
        ("format = csv", "a,b\r\n\r\nc,\rd,e", &["a|b", "c|", "d|e"][..]),
        ("format = CSV", "\"a,\n\"\"b\" ,5'11\"\n \"x,y\"", &["a,\n\"b|5'11\"", " \"x|y\""]),
        ("format = TSV", " a \t  \" b \" \n", &["a| b "]),
        ("format = MYSQL", "a\\tb\\\n\\q\t\\N\n\"x\"\t \n", &["a\tb\n\\q|null", "\"x\"| "]),
        ("format = CSV, options.delimiter = \"§\"", "a©§\"b\"§c\n", &["a©|b"]),
        ("format = CSV, options { quote = \"'\", escape = \"\\\\\" }", "'a\\'b',c\\,d\n", &["a'b|c,d"]),
        ("format = CSV, options.quote = \"\"", "\"a,b\"\n", &["\"a|b\""]),
    ] {
        let outcome = run(&reading(settings, &["$1", "$2"]), text);
        assert_eq!(
            (outcome.rejected(), &outcome.rows),
            (vec![], &expected.iter().map(ToString::to_string).collect()),
            "{settings}"
        );
    }
}

#[test]
fn the_whole_record_is_printed_as_commons_csv_prints_it() {
    for (format, line, expected) in [
        ("CSV", "a,b", "a,b"),
        ("CSV", "\"a\",#2,,\"b c\"", "a,\"#2\",,b c"),
        ("CSV", ",x", "\"\",x"),
        ("CSV", "a ,5'11\"", "\"a \",\"5'11\"\"\""),
        ("QUOTED", "a,", "\"a\",\"\""),
        ("TSV", "a \t b", "a\tb"),
        ("MYSQL", "a\\nb\t\\N", "a\\nb\t\\N"),
    ] {
        assert_eq!(run(&reading(&format!("format = {format}"), &["$0"]), line).rows, [expected]);
    }
}

#[test]
fn lines_are_physical_and_skipped_records_are_those_that_end_within_them() {
    let converter = reading("format = CSV, options.skip-lines = 3", &["$1", "lineNo()"]);
    assert_eq!(run(&converter, "\"title\" oops\n\n\"two\nlines\"\r\nnext").rows, ["two\nlines|4", "next|5"]);
}

#[test]
fn an_empty_line_is_a_record_in_excel_format() {
    let outcome = run(&reading("format = EXCEL", &["$2"]), "a,b\n\nc,d\n");
    assert_eq!((outcome.rejected(), outcome.rows.join(" ")), (vec![(2, "")], "b d".into()));
}

#[test]
fn a_stray_quote_costs_only_its_own_record() {
    let text = "1,\"open\n2,\"fine\"\n3,\"hi\" there\n4,plain\n5,\"never closed\n6,last\n";
    let outcome = run(&reading("format = CSV", &["$1", "$2"]), text);
    assert_eq!(outcome.rows, ["2|fine", "4|plain", "6|last"]);
    assert_eq!(outcome.rejected(), [(1, "1,\"open"), (3, "3,\"hi\" there"), (5, "5,\"never closed")]);
}

#[test]
fn any_text_gives_one_result_wherever_it_is_cut() {
    let mut random = fastrand::Rng::with_seed(4);
    let tokens = ["a", "é", ",", ",", "\t", "§", "\"", "\"\"", "\n", "\n", "\r\n", "\r", " ", "\\"];
    for settings in [
        "format = CSV",
        "format = TSV, options.skip-lines = 2",
        "format = MYSQL",
        "format = EXCEL, options { delimiter = \"§\", escape = \"\\\\\" }",
    ] {
        let converter = reading(settings, &["$0", "$2", "lineNo()"]);
        for _ in 0..300 {
            run(&converter, &(0..random.usize(..60)).map(|_| tokens[random.usize(..tokens.len())]).collect::<String>());
        }
    }
}

#[test]
fn fields_run_in_the_order_of_their_needs_and_unneeded_ones_never() {
    let fields = r#"fields = [
        { name = out, transform = "concat($later, '!')" }
        { name = later, transform = "'overridden'" }
        { name = unneeded, transform = "$9::int" }
        { name = later, transform = "uppercase($1)" }
    ]"#;
    assert_eq!(
        run(&converter("out:String", &format!("type = delimited-text, format = CSV, {fields}")), "a").rows,
        ["A!"]
    );
}

#[test]
fn validators_and_ids_reject_what_they_should() {
    let definition = |more: &str| {
        let fields = r#"{ name = when, transform = "$1" }, { name = geom, transform = "$2" }"#;
        converter("when:Date,geom:Point", &format!("type = delimited-text, format = CSV, fields = [{fields}], {more}"))
    };
    let text = "1066-10-14,POINT (1 2),a\n,POINT (1 2),b\n2024-01-01,,c\n2024-01-01,POINT EMPTY,\n";
    for (more, lines) in [
        ("", &[2, 3, 4][..]),
        ("options.validators = [has-geo]", &[3]),
        ("options.validators = [HAS-DTG]", &[2]),
        ("options.validating = false", &[]),
        ("options.validators = [], id-field = \"$3\"", &[4]),
        ("options.validators = [], id-field = \"lineNo()\"", &[1, 2, 3, 4]),
    ] {
        assert_eq!(
            run(&definition(more), text).rejects.iter().map(|reject| reject.line).collect::<Vec<_>>(),
            lines,
            "{more}"
        );
    }
}
