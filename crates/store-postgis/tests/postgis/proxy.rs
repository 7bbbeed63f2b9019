//! A loopback proxy to the test server, which breaks one connection at a chosen moment.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::Schema;

#[derive(Clone, Copy)]
pub enum Break {
    /// Once the client has sent so many bytes.
    After(usize),
    /// The server gets the COMMIT, and the client no reply.
    CommitReply,
    /// The server gets no COMMIT, and does not learn that the client has gone.
    CommitRequest,
}

pub struct Proxy {
    pub url: String,
    pub next_break: Arc<Mutex<Option<Break>>>,
    /// How often a client has spoken after listening.
    pub turns: Arc<AtomicUsize>,
}

impl Proxy {
    pub fn to(schema: &Schema) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = format!("127.0.0.1:{}", std::env::var("PGPORT").unwrap());
        let url = schema.url().replace(&server, &listener.local_addr().unwrap().to_string()) + "&sslmode=disable";
        let proxy = Self { url, next_break: Arc::default(), turns: Arc::default() };
        let (next_break, turns) = (Arc::clone(&proxy.next_break), Arc::clone(&proxy.turns));
        thread::spawn(move || {
            for client in listener.incoming() {
                let (server, next_break, turns) = (TcpStream::connect(&server), next_break.clone(), turns.clone());
                thread::spawn(move || relay(client?, server?, &next_break, &turns));
            }
        });
        proxy
    }
}

fn relay(
    mut client: TcpStream,
    mut server: TcpStream,
    next: &Mutex<Option<Break>>,
    turns: &AtomicUsize,
) -> io::Result<()> {
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut from, mut to, has_replied) = (server.try_clone()?, client.try_clone()?, Arc::new(AtomicBool::new(true)));
    let replies = Arc::clone(&has_replied);
    thread::spawn(move || -> io::Result<()> {
        let mut buffer = vec![0; 1 << 16];
        while let length @ 1.. = from.read(&mut buffer)? {
            replies.store(true, Ordering::SeqCst);
            to.write_all(&buffer[..length])?;
        }
        to.shutdown(Shutdown::Both)
    });
    let (mut buffer, mut sent) = (vec![0; 1 << 16], 0);
    while let length @ 1.. = client.read(&mut buffer)? {
        sent += length;
        turns.fetch_add(has_replied.swap(false, Ordering::SeqCst).into(), Ordering::SeqCst);
        let is_due = |planned: &mut Break| match *planned {
            Break::After(bytes) => sent > bytes,
            _ => buffer[..length].ends_with(b"COMMIT\0"),
        };
        let Some(due) = next.lock().unwrap().take_if(is_due) else {
            server.write_all(&buffer[..length])?;
            continue;
        };
        client.shutdown(Shutdown::Both)?;
        return match due {
            Break::After(_) => server.shutdown(Shutdown::Both),
            Break::CommitReply => server.write_all(&buffer[..length]),
            Break::CommitRequest => Ok(()),
        };
    }
    server.shutdown(Shutdown::Both)
}
