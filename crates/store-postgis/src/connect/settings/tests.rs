//! Settings are only worked out here. Nothing connects.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use super::Settings;

fn settings(url: &str, variables: &[(&str, &str)]) -> Result<Settings, String> {
    Settings::new(url, &|name| variables.iter().find(|own| own.0 == name).map(|own| own.1.into()))
}

fn passwords(settings: &Settings) -> Vec<&str> {
    settings.servers.iter().map(|own| str::from_utf8(own.get_password().unwrap_or_default()).unwrap()).collect()
}

#[test]
fn the_url_comes_before_the_variables_and_those_before_the_defaults() {
    let all = [("PGHOST", "h"), ("PGPORT", "7"), ("PGUSER", "u"), ("PGDATABASE", "d"), ("PGPASSWORD", "p")];
    for (url, variables, location, password) in [
        ("postgresql://", &all[..], "u@h:7/d", "p"),
        ("postgres://me:a%40b%2F@db:1/maps", &all, "me@db:1/maps", "a@b/"),
        ("postgresql://me:a@b@db", &all, "me@db:7/d", "a@b"),
        ("postgresql://me@db", &[], "me@db:5432/me", ""),
        ("postgresql://me@[::1]:2,db/x?password=q&schema=s", &[], "me@[::1]:2,db:5432/x?schema=s", "q"),
        ("postgresql://me@/x?host=/run/pg&hostaddr=127.0.0.1&port=3", &[], "me@127.0.0.1:3/x", ""),
        ("postgresql:///x?host=/run/pg&user=a@b", &[], "a@b@%2Frun%2Fpg:5432/x", ""),
    ] {
        let settings = settings(url, variables).unwrap();
        assert_eq!((&*settings.location, passwords(&settings)[0]), (&*format!("postgresql://{location}"), password));
    }
    assert!(settings("postgresql://me@", &[]).unwrap().location.starts_with("postgresql://me@%2F"));
}

#[test]
fn no_error_repeats_a_password() {
    for rest in ["u:se/cret@h/d", "u:1/secret@h", "u:1?secret@h/d?a=b", "u:secret", "u:secret%ff@h", "h?secret"] {
        let error = settings(&format!("postgresql://{rest}"), &[]).err().unwrap();
        assert!(error.starts_with("the URL is not like") && !error.contains("cret"), "{error}");
    }
    for (query, fault) in [("sslmod=require", "sslmod"), ("sslmode=yes", "verify-full"), ("keepalives=x", "keepalives")]
    {
        let error = settings(&format!("postgresql://u:secret@h?{query}"), &[]).err().unwrap();
        assert!(error.contains(fault) && !error.contains("secret"), "{error}");
    }
}

#[test]
fn each_host_has_the_first_password_that_matches_in_a_private_file() {
    let home = tempfile::tempdir().unwrap();
    let (file, variables) = (home.path().join(".pgpass"), [("HOME", home.path().to_str().unwrap())]);
    fs::write(&file, "#a:1:d:u:no\na:1:d\na:2:*:*:no\na:1:d:u:x\\:y\\\\\n*:*:*:u:any\n").unwrap();
    fs::set_permissions(&file, Permissions::from_mode(0o600)).unwrap();
    assert_eq!(passwords(&settings("postgresql://u@a:1,b:1/d", &variables).unwrap()), ["x:y\\", "any"]);
    assert_eq!(passwords(&settings("postgresql://u:own@a:1/d", &variables).unwrap()), ["own"]);

    fs::set_permissions(&file, Permissions::from_mode(0o644)).unwrap();
    let exposed = settings("postgresql://u@a:1/d", &variables).unwrap();
    assert_eq!(passwords(&exposed), [""]);
    assert!(exposed.password_remark.unwrap().contains("chmod 600"));
}

#[test]
fn a_service_comes_between_the_url_and_the_variables() {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join(".pg_service.conf"), "[a]\nhost=x\n[b]\n# note\nhost=y\nuser=v\n[c]\nport=9\n").unwrap();
    let variables = [("HOME", home.path().to_str().unwrap()), ("PGSERVICE", "b"), ("PGHOST", "h"), ("PGPORT", "7")];
    assert_eq!(settings("postgresql://u@/d", &variables).unwrap().location, "postgresql://u@y:7/d");
    assert!(settings("postgresql://?service=z", &variables).err().unwrap().contains("no service named \"z\""));
}
