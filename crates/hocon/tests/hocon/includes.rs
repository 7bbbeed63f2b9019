use std::fs;

use geoingest_hocon::{Document, Error};

/// Writes the files to a new folder and reads the first.
fn read(files: &[(&str, &str)]) -> Result<Document, Error> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.replace("FOLDER", folder.path().to_str().unwrap())).unwrap();
    }
    Document::read(&folder.path().join(files[0].0))
}

fn json(files: &[(&str, &str)]) -> String {
    read(files).unwrap().resolve().unwrap().canonical()
}

#[test]
fn an_include_merges_where_it_stands() {
    let main = "a = 0, b = 0, l = [0]\ninclude \"sub/one.conf\"\nb = 2";
    let one = "a = 1, b = 1, l += 1, include \"two.conf\"";
    let files = [("main.conf", main), ("sub/one.conf", one), ("sub/two.conf", "{ c = 3, l += 2 }")];
    assert_eq!(json(&files), r#"{"a":1,"b":2,"c":3,"l":[0,1,2]}"#);
}

#[test]
fn every_form_finds_its_file() {
    for form in
        [r#"file("FOLDER/x.conf")"#, r#"classpath("/x.conf")"#, r#"required(classpath("x"))"#, r#"required("x")"#]
    {
        assert_eq!(json(&[("main.conf", &format!("include {form}")), ("x.conf", "a = 1")]), r#"{"a":1}"#, "{form}");
    }
}

#[test]
fn a_bare_name_puts_conf_over_json() {
    let files = [("main.conf", "include \"x\""), ("x.conf", "a = 1"), ("x.json", r#"{"a": 2, "b": 2}"#)];
    assert_eq!(json(&files), r#"{"a":1,"b":2}"#);
}

#[test]
fn substitutions_look_in_the_including_object_and_then_at_the_root() {
    let main = "x = 0, top = 5, in { l = [1], include \"x.conf\" }, in.x = 2";
    let files = [("main.conf", main), ("x.conf", "x = 1, y = ${x}, z = ${top}, l += 2")];
    assert_eq!(json(&files), r#"{"in":{"l":[1,2],"x":2,"y":2,"z":5},"top":5,"x":0}"#);
}

#[test]
fn values_and_errors_name_the_included_file() {
    let root = read(&[("main.conf", "include \"x\""), ("x.conf", "\na = 1")]).unwrap().resolve().unwrap();
    assert!(root.get("a").unwrap().origin.to_string().ends_with("x.conf:2:5"));
    let error = read(&[("main.conf", "include \"x\""), ("x.conf", "a = {")]).unwrap_err();
    assert!(error.to_string().contains("x.conf:1:5: "), "{error}");
}

#[test]
fn a_missing_file_is_a_warning() {
    let document = read(&[("main.conf", "a = 1\ninclude \"gone.conf\"")]).unwrap();
    let [warning] = document.warnings() else { panic!("{:?}", document.warnings()) };
    assert_eq!(warning.origin.as_ref().unwrap().line(), 2);
    assert!(warning.message.ends_with("gone.conf"), "{warning}");
    assert_eq!(Document::parse("other", "").unwrap().with_fallback(document).warnings().len(), 1);
}

#[test]
fn what_cannot_be_included_is_refused() {
    let others = [("loop.conf", "include \"./main.conf\""), ("p.properties", "a=1"), ("s.conf", "a = ${b}")];
    for (main, expected) in [
        (r#"include required("gone")"#, "is required"),
        (r#"include url("file:FOLDER/s.conf")"#, "a URL cannot be included"),
        (r#"include "file:FOLDER/s.conf""#, "a URL cannot be included"),
        (r#"include "loop""#, "ends up including itself"),
        (r#"include "p""#, "properties file"),
        (r#"l = [{ include "s" }]"#, "inside a list"),
    ] {
        let error = read(&[&[("main.conf", main)], &others[..]].concat()).unwrap_err();
        assert!(error.message.contains(expected), "{error}");
    }
}

#[test]
fn includes_can_neither_multiply_nor_nest_without_end() {
    for (files, repeats, expected) in [(30, 2, "more than 10000 includes"), (60, 1, "more than 50 deep")] {
        let file = |index| (format!("{index}.conf"), format!("include \"{}.conf\"\n", index + 1).repeat(repeats));
        let files: Vec<_> = (0..files).map(file).collect();
        let files: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
        assert!(read(&files).unwrap_err().message.contains(expected));
    }
}

#[test]
fn unreadable_files_are_errors() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.conf");
    assert!(Document::read(&path).unwrap_err().to_string().starts_with("cannot read "));
    fs::write(&path, b"a = 1\nb = caf\xe9").unwrap();
    assert!(Document::read(&path).unwrap_err().to_string().contains("x.conf:2:8: this is not UTF-8"));
}
