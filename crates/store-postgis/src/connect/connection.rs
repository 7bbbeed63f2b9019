//! One connection, whose calls block. Each call is one round trip, however many statements it has.

use std::collections::HashMap;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::executor::block_on;
use futures::future::join;
use futures::{SinkExt, TryStreamExt};
use tokio::time::timeout;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, CopyInSink, CopyOutStream, SimpleQueryMessage, SimpleQueryRow, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Site;
use super::open::on_runtime;
use crate::fault::Fault;

/// The signature, no flags and no extension.
const COPY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const COPY_TRAILER: &[u8] = b"\xff\xff";
const MESSAGE_BYTES: usize = 256 << 10;
const KEPT_STATEMENTS: usize = 64;
/// Most abandoned scans have already been sent whole, and take less to drain than to cancel.
const TIME_TO_END: Duration = Duration::from_millis(20);
const TIME_TO_CANCEL: Duration = Duration::from_secs(2);

/// What a statement gave.
#[derive(Default)]
pub(crate) struct Reply {
    pub rows: Vec<SimpleQueryRow>,
    /// How many rows it read or wrote.
    pub count: u64,
}

impl Reply {
    /// A cell of the first row. It is empty if it is null or there is no row.
    pub(crate) fn first(&self, place: usize) -> &str {
        self.column(place).next().unwrap_or_default()
    }

    pub(crate) fn column(&self, place: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().map(move |row| row.get(place).unwrap_or_default())
    }
}

/// Whole rows in the binary COPY format.
pub(crate) struct Download {
    pub bytes: Vec<u8>,
    /// Perhaps one too many.
    pub rows: usize,
}

pub(crate) struct Connection {
    pub site: Arc<Site>,
    /// Whether the store's own tables are known to exist.
    pub has_catalog: bool,
    pub in_transaction: bool,
    is_broken: bool,
    /// A COPY to the server stays open until something else is sent.
    upload: Option<(String, Pin<Box<CopyInSink<Bytes>>>)>,
    /// A COPY from the server, with the length of the header that is still to come.
    download: Option<(Pin<Box<CopyOutStream>>, usize)>,
    statements: HashMap<String, Statement>,
    client: Client,
    connector: MakeRustlsConnect,
}

impl Connection {
    pub(super) fn new(client: Client, connector: MakeRustlsConnect) -> Self {
        Self {
            site: Arc::default(),
            has_catalog: false,
            in_transaction: false,
            is_broken: false,
            upload: None,
            download: None,
            statements: HashMap::new(),
            client,
            connector,
        }
    }

    fn checked<T>(&mut self, outcome: Result<T, impl Into<Fault>>) -> Result<T, Fault> {
        outcome.map_err(|error| match error.into() {
            Fault::Unavailable(reason) => {
                self.is_broken = true;
                Fault::Unavailable(format!("{reason}; nothing was changed, so try again"))
            }
            fault => fault,
        })
    }

    /// One reply for each statement.
    pub(crate) fn run(&mut self, sql: &str) -> Result<Vec<Reply>, Fault> {
        self.end_upload()?;
        let messages = block_on(self.client.simple_query(sql));
        self.checked(messages).map(replies)
    }

    /// The reply to the last statement.
    pub(crate) fn query(&mut self, sql: &str) -> Result<Reply, Fault> {
        Ok(self.run(sql)?.pop().unwrap_or_default())
    }

    /// The first cell of each row, as `read` makes it, without holding the rows.
    pub(crate) fn map<T>(&mut self, sql: &str, read: impl Fn(&str) -> T) -> Result<Vec<T>, Fault> {
        self.end_upload()?;
        let items = block_on(async {
            let (mut messages, mut items) = (pin!(self.client.simple_query_raw(sql).await?), Vec::new());
            while let Some(message) = messages.try_next().await? {
                if let SimpleQueryMessage::Row(row) = message {
                    items.push(read(row.try_get(0)?.unwrap_or_default()));
                }
            }
            Ok::<_, tokio_postgres::Error>(items)
        });
        self.checked(items)
    }

    /// Runs `before`, and then a query that is planned only once. That takes one text and gives one.
    pub(crate) fn look_up(&mut self, before: &str, sql: &str, parameter: &str) -> Result<(Reply, String), Fault> {
        let statement = self.prepared(sql)?;
        let (first, second) =
            block_on(join(self.client.simple_query(before), self.client.query_one_scalar(&statement, &[&parameter])));
        Ok((replies(self.checked(first)?).pop().unwrap_or_default(), self.checked(second)?))
    }

    fn prepared(&mut self, sql: &str) -> Result<Statement, Fault> {
        self.end_upload()?;
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        if self.statements.len() >= KEPT_STATEMENTS {
            self.statements.clear();
        }
        let statement = block_on(self.client.prepare(sql));
        let statement = self.checked(statement)?;
        self.statements.insert(sql.into(), statement.clone());
        Ok(statement)
    }

    /// Sends rows to a binary COPY. If the server objects to one, a later call says so.
    pub(crate) fn upload(&mut self, copy: &str, rows: Vec<u8>) -> Result<(), Fault> {
        let mut header = None;
        let (sql, mut sink) = if let Some(open) = self.upload.take_if(|(sql, _)| sql == copy) {
            open
        } else {
            let statement = self.prepared(copy)?;
            let sink = block_on(self.client.copy_in(&statement));
            // The client library loses its place in the protocol when a COPY fails to start.
            self.is_broken |= sink.is_err();
            header = Some(Bytes::from_static(COPY_HEADER));
            (copy.into(), Box::pin(self.checked(sink)?))
        };
        let rows = Bytes::from(rows);
        let mut messages = header.into_iter().chain(rows.chunks(MESSAGE_BYTES).map(|part| rows.slice_ref(part)));
        let sent = messages.try_for_each(|message| block_on(sink.feed(message)));
        self.upload = Some((sql, sink));
        self.checked(sent)
    }

    pub(crate) fn end_upload(&mut self) -> Result<(), Fault> {
        let Some((_, mut sink)) = self.upload.take() else { return Ok(()) };
        let ended = block_on(async {
            sink.feed(Bytes::from_static(COPY_TRAILER)).await?;
            sink.as_mut().finish().await
        });
        self.checked(ended).map(drop)
    }

    /// Nothing else may be sent until [`Self::download`] has given `None`.
    pub(crate) fn start_download(&mut self, select: &str) -> Result<(), Fault> {
        self.end_upload()?;
        let stream = block_on(self.client.copy_out(&format!("COPY ({select}) TO STDOUT (FORMAT binary)")));
        self.download = Some((Box::pin(self.checked(stream)?), COPY_HEADER.len()));
        Ok(())
    }

    /// The next rows, up to the first that passes this size.
    pub(crate) fn download(&mut self, size: usize) -> Result<Option<Download>, Fault> {
        let Some((mut stream, mut header)) = self.download.take() else { return Ok(None) };
        // Each row is a message of its own, which is too little to hand to another thread.
        let gathered = on_runtime(Duration::MAX, async move {
            let mut part = Download { bytes: Vec::with_capacity(size + size / 8), rows: 0 };
            while part.bytes.len() < size {
                let Some(row) = stream.try_next().await? else { return Ok((part, None)) };
                part.bytes.extend_from_slice(row.get(std::mem::take(&mut header)..).unwrap_or_default());
                part.rows += 1;
            }
            Ok((part, Some((stream, header))))
        });
        let (part, rest) = self.checked(gathered)?;
        self.download = rest;
        Ok(Some(part))
    }

    /// Abandons whatever is under way, and says whether the connection can be used again.
    pub(super) fn reset(&mut self) -> bool {
        if self.is_broken || self.upload.is_some() || self.client.is_closed() {
            return false;
        }
        if let Some((mut stream, _)) = self.download.take() {
            let (token, connector) = (self.client.cancel_token(), self.connector.clone());
            let is_over = on_runtime(TIME_TO_CANCEL, async move {
                if timeout(TIME_TO_END, drain(&mut stream)).await.is_ok() {
                    return Ok(true);
                }
                token.cancel_query(connector).await?;
                // A request that came too late for this statement might cancel the next.
                Ok(drain(&mut stream).await.is_err_and(|error| error.code() == Some(&SqlState::QUERY_CANCELED)))
            });
            if !is_over.unwrap_or_default() {
                return false;
            }
        }
        !std::mem::take(&mut self.in_transaction) || self.run("ROLLBACK").is_ok()
    }
}

async fn drain(stream: &mut Pin<Box<CopyOutStream>>) -> Result<(), tokio_postgres::Error> {
    while stream.try_next().await?.is_some() {}
    Ok(())
}

fn replies(messages: Vec<SimpleQueryMessage>) -> Vec<Reply> {
    let (mut replies, mut rows) = (Vec::new(), Vec::new());
    for message in messages {
        match message {
            SimpleQueryMessage::Row(row) => rows.push(row),
            SimpleQueryMessage::CommandComplete(count) => {
                replies.push(Reply { rows: std::mem::take(&mut rows), count });
            }
            _ => {}
        }
    }
    replies
}
