//! Logging in, TLS, and the errors of each.

use std::env::var;
use std::net::TcpListener;

use geoingest_store::{DataStore, StoreError};
use geoingest_store_postgis::PostGis;

use crate::{Schema, psql, server};

fn failure(url: &str) -> StoreError {
    let error = PostGis::open(url).and_then(|store| store.type_names()).unwrap_err();
    let text = format!("{error} {error:?}");
    assert!(!text.contains("secret") && var("PGPASSWORD").ok().is_none_or(|own| !text.contains(&own)), "{text}");
    error
}

#[track_caller]
fn assert_fails(url: &str, reason: &str) {
    let error = failure(url);
    assert!(matches!(error, StoreError::Failed { .. }) && error.to_string().contains(reason), "{error:?}");
}

#[test]
fn a_server_that_hangs_up_or_says_nothing_is_unavailable() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url =
        format!("postgresql://u:secret@{}/d?connect_timeout=1&hostaddr=127.0.0.1", listener.local_addr().unwrap());
    let hanging_up = std::thread::spawn(move || listener.accept().map(|_| listener));
    assert!(matches!(failure(&url), StoreError::Unavailable { .. }));
    let _silent = hanging_up.join().unwrap().unwrap();
    assert!(matches!(failure(&url), StoreError::Unavailable { reason, .. } if reason.contains("no answer in 1 s")));
}

#[test]
#[ignore = "needs PostGIS"]
fn what_is_wrong_or_missing_is_named() {
    assert_fails(&format!("{}?password=secret", server()), "password authentication failed");
    assert_fails(&format!("{}?dbname=absent", server()), "database \"absent\" does not exist");
    assert_fails(&format!("{}?dbname=postgres", server()), "CREATE EXTENSION postgis");
    assert_fails(&format!("{}?schema=absent", server()), "CREATE SCHEMA \"absent\"");
}

#[test]
#[ignore = "needs PostGIS"]
fn each_ssl_mode_checks_what_it_should() {
    let (schema, folder) = (Schema::new(), var("GEOINGEST_TEST_POSTGIS_CERTIFICATES").unwrap());
    let url = |host: &str, mode: &str, authority: &str| {
        let roots = if authority.is_empty() { String::new() } else { format!("{folder}/{authority}.crt") };
        format!("{}&host={host}&hostaddr=127.0.0.1&sslmode={mode}&sslrootcert={roots}", schema.url())
    };
    for (host, mode, authority, is_encrypted) in [
        ("127.0.0.1", "disable", "", "f"),
        ("127.0.0.1", "allow", "", "f"),
        ("127.0.0.1", "prefer", "", "t"),
        ("127.0.0.1", "require", "", "t"),
        ("127.0.0.1", "verify-ca", "root", "t"),
        ("localhost", "verify-full", "root", "t"),
    ] {
        let name = format!("{}-{mode}", schema.0);
        let store = PostGis::open(&format!("{}&application_name={name}", url(host, mode, authority))).unwrap();
        store.type_names().unwrap();
        let sql =
            format!("SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = '{name}'");
        assert_eq!(psql(&server(), &sql), is_encrypted, "{mode}");
    }
    assert_fails(&url("127.0.0.1", "verify-full", "root"), "not valid for name");
    for mode in ["require", "verify-ca", "verify-full"] {
        assert_fails(&url("localhost", mode, "other"), "UnknownIssuer");
    }
    assert_fails(&url("127.0.0.1", "verify-ca", "other"), "UnknownIssuer");
    assert_fails(&url("localhost", "verify-ca", ""), "needs the authority's certificate");
    assert_fails(&url("localhost", "verify-ca", "absent"), "absent.crt cannot be read");
}

#[test]
#[ignore = "needs PostGIS"]
fn a_certificate_or_a_socket_logs_in() {
    let folder = var("GEOINGEST_TEST_POSTGIS_CERTIFICATES").unwrap();
    let certified = format!("{}?user=certified&password=secret&sslmode=require", server());
    assert_fails(&certified, "client certificate");
    for url in [
        format!("{certified}&sslcert={folder}/client.crt&sslkey={folder}/client.key"),
        format!("{}?host={folder}&sslmode=require", server()),
        format!("{}?channel_binding=require", server()),
    ] {
        PostGis::open(&url).unwrap().type_names().unwrap();
    }
}
