//! Bad input gets a message that says where, what and what to try, and leaves the store as it was.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::fixtures::{BUOYS, buoys, rows};
use crate::sandbox::{Ran, STORES, Sandbox};

/// Runs a command that must fail, beside a store that must not change.
#[track_caller]
fn refused(sandbox: &Sandbox, arguments: &str) -> Ran {
    sandbox.write("first.csv", rows(0..2)).write("a.csv", rows(2..4)).run("put -C buoys.conf first.csv").exits(0);
    let state = || (fs::read(sandbox.path("geoingest.gpkg")).unwrap(), sandbox.names("."));
    let before = state();
    let ran = sandbox.run(arguments);
    ran.exits(1);
    assert!(state() == before, "{arguments} changed the folder");
    ran
}

#[test]
fn no_input() {
    refused(&buoys(), "put -C buoys.conf").says("there is no input: name a file");
}

#[test]
fn a_missing_file_stops_the_run_before_any_is_loaded() {
    refused(&buoys(), "put -C buoys.conf a.csv frist.csv").says("no file frist.csv; did you mean \"first.csv\"?");
    refused(&buoys(), "put -C wether.conf a.csv").says("did you mean \"weather\"?");
}

#[test]
fn a_typo_in_a_converter_is_shown_at_its_place() {
    for (right, wrong, place, hint) in [
        ("dateTime(", "dateTme(", "typo.conf:13:34", "did you mean \"dateTime\"?"),
        ("$4::double,", "$4::double", "typo.conf:14:", "^"),
        ("type = Integer", "type = Ineger", "typo.conf:3:26", "did you mean \"Integer\"?"),
        ("delimited-text", "delimted-text", "typo.conf:8:10", "did you mean \"delimited-text\"?"),
        ("fields =", "feilds =", "typo.conf:11:3", "did you mean \"fields\"?"),
        ("\"$2\"", "\"$2", "typo.conf:12:33", "quote"),
        ("\"$2\"", "\"$depth\"", "typo.conf:12:5", "depth -> depth"),
        ("type = Point", "type = Point, srid = 3857", "typo.conf:5:3", "projectFrom"),
    ] {
        let sandbox = buoys();
        refused(sandbox.write("typo.conf", BUOYS.replace(right, wrong)), "put -C typo.conf a.csv")
            .says(place)
            .says(hint);
    }
}

#[test]
fn a_type_that_differs_from_the_stored_one() {
    refused(&buoys(), "put -C buoys.conf -s depth:Long,geom:Point,extra:String a.csv")
        .says("depth: Integer in the store, Long in the input")
        .says("seen: Date in the store, absent in the input")
        .says("extra: absent in the store, String in the input")
        .says("--feature-name");
}

#[test]
fn a_store_that_is_not_a_geopackage() {
    let sandbox = buoys();
    sandbox.write("notes.gpkg", "These are notes, and they are not to be lost.");
    rusqlite::Connection::open(sandbox.path("plain.db")).unwrap().execute("CREATE TABLE t (a)", []).unwrap();
    for store in ["notes.gpkg", "plain.db"] {
        let before = fs::read(sandbox.path(store)).unwrap();
        refused(&sandbox, &format!("put -C buoys.conf a.csv -c {store}")).says(store).says("not a GeoPackage");
        assert_eq!(fs::read(sandbox.path(store)).unwrap(), before);
    }
}

#[test]
fn reading_a_store_that_is_not_there_creates_nothing() {
    refused(&buoys(), "export -c other.gpkg -o out.avro").says("there is no store at other.gpkg");
    refused(&buoys(), "export -f bouys").says("did you mean \"buoys\"?");
    let ran = refused(&buoys(), "export -c ftp://user:secret@host/path");
    assert!(!ran.stderr.contains("secret"), "{}", ran.stderr);
}

#[test]
fn a_read_only_folder() {
    let sandbox = buoys();
    sandbox.write("a.csv", rows(0..2));
    // Root may write anywhere, so it runs a copy of the binary as a user who owns nothing.
    let is_root = fs::metadata(sandbox.path(".")).unwrap().uid() == 0;
    sandbox.shell("cp \"$(command -v geoingest)\" geoingest").exits(0);
    fs::set_permissions(sandbox.path("."), fs::Permissions::from_mode(0o555)).unwrap();
    for store in STORES {
        let mut command = Command::new(sandbox.path("geoingest"));
        command.args(["put", "-C", "buoys.conf", "a.csv", "-c", store]).current_dir(sandbox.path("."));
        if is_root {
            command.uid(65_534);
        }
        let ran = Ran::from(command.output().unwrap());
        let message = ran.exits(1).says(store.trim_end_matches('/')).stderr.to_lowercase();
        assert!(["permission", "read-only"].iter().any(|cause| message.contains(cause)), "{message}");
    }
    assert_eq!(sandbox.names("."), ["a.csv", "buoys.conf", "geoingest"]);
    fs::set_permissions(sandbox.path("."), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_command_line_that_does_not_parse_exits_with_2() {
    for arguments in
        ["", "put --max-rejects some", "export -F avor", "put --flush-interval 5", "put --encoding klingon"]
    {
        Sandbox::new().run(arguments).exits(2);
    }
}

#[test]
fn input_past_a_limit_fails_by_its_name() {
    let sandbox = buoys();
    sandbox.pipe("put -C buoys.conf", vec![b'x'; 65 << 20]).exits(1).says("limit on record size is 64 MiB");
    sandbox.pipe("put -C vessels", format!("{{\"a\":{}", "[".repeat(300))).exits(1).says("limit on nesting is 256");
    let spec: Vec<_> = (0..1901).map(|n| format!("a{n}:Int")).collect();
    sandbox.pipe(&format!("put -C buoys.conf -s {}", spec.join(",")), "").exits(1).says("limit on attributes is 1900");
}
