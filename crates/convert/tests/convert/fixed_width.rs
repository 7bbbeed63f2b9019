use crate::run::{again, converter, load_error, run};

#[test]
fn slices_count_as_java_does_and_a_short_line_is_rejected() {
    let converter = converter(
        "a:String,n:Integer,line:Long",
        r#"type = fixed-width, fields = [{ name = a, start = 0, width = 3 }, { name = line, transform = "lineNo()" }
           { name = n, start = 3, width = 2, transform = "trim($0)::int" }]"#,
    );
    let outcome = run(&converter, "ab 12\r\né🚢 7 more\n\nab\rab🚢12\nxyz99");
    assert_eq!(outcome.rows, ["ab |12|1", "é🚢|7|2", "xyz|99|6"]);
    assert_eq!(outcome.rejected(), [(3, ""), (4, "ab"), (5, "ab🚢12")]);
    assert_eq!(outcome.rejects[1].error.reason, "the line has 2 characters, not 3");
    assert_eq!(again(&converter, outcome.rejects.clone()).rejects, outcome.rejects);
}

#[test]
fn a_slice_needs_both_of_its_keys() {
    assert!(load_error("type = fixed-width, fields = [{ name = v, start = 1 }]").contains("both start and width"));
    assert!(load_error("type = fixed-width, fields = [{ name = v, start = -1, width = 1 }]").contains("negative"));
}
