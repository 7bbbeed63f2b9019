//! Killing the service under load.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::posting::configured;
use crate::sandbox::{Sandbox, eventually};
use crate::service::Service;

const CLIENTS: usize = 64;
const RECORDS: usize = 3;

/// Whether the request was acknowledged. Its records all have its number as their id.
fn send(address: &str, number: usize) -> bool {
    let body = format!("{number},1\n").repeat(RECORDS);
    let request = format!(
        "POST /ingest/counts HTTP/1.0\r\nIdempotency-Key: {number}\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut reply = String::new();
    let _ = TcpStream::connect(address)
        .and_then(|mut stream| stream.write_all(request.as_bytes()).and_then(|()| stream.read_to_string(&mut reply)));
    assert!(reply.is_empty() || reply.starts_with("HTTP/1.0 200"), "{reply}");
    !reply.is_empty()
}

/// The requests that are stored, each of which must be there whole and once.
fn stored(sandbox: &Sandbox) -> Vec<usize> {
    let mut counts = BTreeMap::new();
    for id in sandbox.ids("export") {
        *counts.entry(id.parse().unwrap()).or_insert(0) += 1;
    }
    assert_eq!(counts.iter().find(|(_, count)| **count != RECORDS), None);
    counts.into_keys().collect()
}

#[test]
fn kill_loses_nothing_that_was_acknowledged_and_retries_double_nothing() {
    let (sandbox, mut service) = configured("flows.counts.converter = counts");
    let (issued, mut rng) = (AtomicUsize::new(0), fastrand::Rng::with_seed(1));
    let mut unanswered = Vec::new();
    for _ in 0..4 {
        let (address, enough) = (service.address.clone(), issued.load(Ordering::SeqCst) + rng.usize(200..600));
        let mut retries = unanswered.into_iter();
        unanswered = thread::scope(|scope| {
            let client = |retry: Option<usize>| {
                let fresh = std::iter::repeat_with(|| issued.fetch_add(1, Ordering::SeqCst));
                retry.into_iter().chain(fresh).find(|number| !send(&address, *number)).unwrap()
            };
            let retries = (0..CLIENTS).map(|_| retries.next());
            let clients: Vec<_> = retries.map(|retry| scope.spawn(move || client(retry))).collect();
            eventually(|| issued.load(Ordering::SeqCst) > enough);
            drop(service);
            clients.into_iter().map(|client| client.join().unwrap()).collect::<Vec<_>>()
        });
        let stored = stored(&sandbox);
        let mut acknowledged = (0..issued.load(Ordering::SeqCst)).filter(|number| !unanswered.contains(number));
        assert_eq!(acknowledged.find(|number| stored.binary_search(number).is_err()), None);
        service = Service::start(&sandbox, "--config service.conf");
    }
    assert!(unanswered.iter().all(|number| send(&service.address, *number)));
    service.stop();
    assert_eq!(stored(&sandbox), (0..issued.into_inner()).collect::<Vec<_>>());
    assert!(!sandbox.path("geoingest.gpkg-wal").exists());
}
