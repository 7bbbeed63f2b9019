//! Inputs at web addresses, and URLs that are refused before anything is sent. S3 itself is in `tests/interop`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::{fs, thread};

use crate::sandbox::{Ran, Sandbox};

/// Serves the repository's files to `user:hunter2`, and returns its host and port. `?cut` loses the end of a reply.
fn serve() -> String {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut client in server.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let target = request[0].split(' ').nth(1).unwrap();
            let (path, query) = target[1..].split_once('?').unwrap_or((&target[1..], ""));
            let (status, body) = match fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)) {
                _ if !request.iter().any(|line| line.ends_with("Basic dXNlcjpodW50ZXIy")) => (401, target.into()),
                Ok(content) => (200, content),
                Err(_) => (404, target.into()),
            };
            let length = body.len() + usize::from(query.starts_with("cut"));
            write!(client, "HTTP/1.1 {status} -\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n").unwrap();
            let _ = client.write_all(&body);
        }
    });
    address
}

#[track_caller]
fn discreet(ran: Ran) -> Ran {
    assert!(!format!("{ran:?}").contains("hunter"), "{ran:?}");
    ran
}

#[test]
fn an_address_gets_a_receipt_without_its_secrets() {
    let (sandbox, host) = (Sandbox::new(), serve());
    let put = |signature| {
        let url = format!("http://user:hunter2@{host}/examples/weather.csv?signature={signature}");
        discreet(sandbox.run(&format!("put {url} --report -")))
    };
    put("hunter3").exits(0).counts(10, 0);
    put("hunter4").exits(0).says("already loaded");
    let history = sandbox.run("history").stdout;
    assert!(history.trim_end().ends_with(&format!("| http://{host}/examples/weather.csv")), "{history}");
    assert_eq!(sandbox.run("get-type-names").stdout, "weather\n");
    sandbox.copy("examples/weather.csv").run("put examples/weather.csv").exits(0).says("already loaded");
}

#[test]
fn a_shapefile_comes_with_its_side_files() {
    let (sandbox, host) = (Sandbox::new(), serve());
    let local = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/plots.shp");
    let without_ids = |input: String| {
        sandbox
            .run(&format!("convert {input} -F csv"))
            .exits(0)
            .stdout
            .lines()
            .map(|line| line.split_once(',').unwrap().1.to_owned())
            .collect::<Vec<_>>()
    };
    let fetched = without_ids(format!("http://user:hunter2@{host}/tests/data/plots.shp"));
    assert!(fetched.len() > 1);
    assert_eq!(fetched, without_ids(format!("'{}'", local.display())));
}

#[test]
fn a_failed_download_stores_nothing_and_shows_no_secret() {
    let (sandbox, host) = (Sandbox::new(), serve());
    for (url, words) in [
        (format!("http://user:hunter2@{host}/absent.csv?key=hunter3"), "404 Not Found"),
        (format!("http://user:hunter5@{host}/examples/weather.csv?key=hunter3"), "check the password"),
        (format!("http://user:hunter2@{host}/examples/weather.csv?cut=hunter3"), "broke off"),
        (format!("http://user:hunter/2@{host}/examples/weather.csv"), "not valid"),
        (format!("ftp://user:hunter2@{host}/weather.csv"), "ftp:// inputs are not supported"),
    ] {
        discreet(sandbox.run(&format!("put -C weather '{url}'"))).exits(1).says(words);
    }
    assert_eq!(sandbox.names("."), [""; 0]);
}

#[test]
fn a_url_where_none_can_go_is_refused_without_its_secrets() {
    let (sandbox, host) = (Sandbox::new(), serve());
    sandbox.copy("examples/weather.csv");
    for (arguments, words) in [
        ("put examples/weather.csv -c s3://key:hunter2@bucket/lake".into(), "s3://bucket/path"),
        ("put s3://bucket/a.csv?X-Amz-Signature=hunter2".into(), "s3://bucket/path"),
        ("convert examples/weather.csv -o s3://key:hunter/2@bucket/a.csv".into(), "s3://bucket/path"),
        (format!("convert examples/weather.csv -o https://user:hunter2@{host}/a.csv"), "only s3://"),
        (format!("put examples/weather.csv --rejects https://user:hunter2@{host}/a"), "a local file"),
        (format!("put --src-list https://user:hunter2@{host}/list"), "a local file"),
    ] {
        let mut command = sandbox.command(&arguments);
        command.env("AWS_ENDPOINT_URL", format!("http://{host}"));
        command.envs([("AWS_ACCESS_KEY_ID", "key"), ("AWS_SECRET_ACCESS_KEY", "hunter2")]);
        discreet(command.output().unwrap().into()).exits(1).says(words);
    }
    assert_eq!(sandbox.names("."), ["examples"]);
}
