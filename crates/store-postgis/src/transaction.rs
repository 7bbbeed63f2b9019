//! A transaction that writes: its locks, and a commit whose outcome is known.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use tokio_postgres::error::SqlState;

use crate::connect::{Connection, Lease, Pool, Site};
use crate::fault::Fault;
use crate::schema::{Table, catalog};

/// Each statement sees what was committed before it, whatever the server's default is, and the commit is durable.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL jit = off; SET LOCAL extra_float_digits = 3;
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";
/// How long the server is given to say what became of a commit.
const INQUIRY: Duration = Duration::from_secs(30);

/// Advisory locks on a type's name, which are held until the transaction ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lock {
    /// Every writer has this, which keeps the type as it is.
    Shared,
    /// Creates or changes the type, once no other writer has it.
    Sole,
    /// Looks features up in order to change them.
    Edits,
    /// Checks and adds receipts.
    Receipts,
}

impl Lock {
    /// The call that waits for it.
    pub(crate) fn on(self, site: &Site, type_name: &str) -> String {
        let (purpose, suffix) = match self {
            Self::Shared => ("type", "_shared"),
            Self::Sole => ("type", ""),
            Self::Edits => ("edits", ""),
            Self::Receipts => ("receipts", ""),
        };
        let hash = blake3::hash(["geoingest", purpose, &site.schema, type_name].join("\0").as_bytes());
        format!("pg_advisory_xact_lock{suffix}({})", i64::from_be_bytes(hash.as_bytes().as_chunks().0[0]))
    }
}

/// Dropping it rolls back.
pub(crate) struct Transaction {
    connection: Lease,
    /// The server's number for it.
    id: u64,
}

impl Transaction {
    /// With the type's table as it is under the lock.
    pub(crate) fn begin(
        pool: &Arc<Pool>,
        type_name: &str,
        lock: Lock,
        on_wait: &dyn Fn(),
    ) -> Result<(Self, Option<Table>), Fault> {
        let (mut connection, (begun, mut table)) = pool.start(|connection| {
            let attempt = lock.on(&connection.site, type_name).replacen("pg_", "pg_try_", 1);
            connection.in_transaction = true;
            catalog::table_after(connection, &format!("{BEGIN}; SELECT txid_current(), {attempt}"), type_name)
        })?;
        if begun.first(1) != "t" {
            on_wait();
            let wait = format!("SELECT {}", lock.on(&connection.site, type_name));
            table = catalog::table_after(&mut connection, &wait, type_name)?.1;
        }
        let id = begun.first(0).parse().map_err(|error| Fault::unreadable("the transaction's number", error))?;
        Ok((Self { connection, id }, table))
    }

    pub(crate) fn lock(&mut self, lock: Lock, type_name: &str) -> Result<(), Fault> {
        let wait = format!("SELECT {}", lock.on(&self.site, type_name));
        self.run(&wait).map(drop)
    }

    pub(crate) fn commit(mut self) -> Result<(), Fault> {
        self.end_upload()?;
        let lost = match self.run("COMMIT") {
            Ok(_) => {
                self.in_transaction = false;
                return Ok(());
            }
            Err(Fault::Unavailable(reason)) => reason,
            Err(fault) => return Err(fault),
        };
        let (pool, site, id) = (Arc::clone(&self.connection.pool), Arc::clone(&self.site), self.id);
        drop(self);
        match was_committed(&pool, &site, id) {
            Ok(true) => Ok(()),
            Ok(false) => Err(Fault::Unavailable(lost)),
            Err(why) => Err(Fault::Unavailable(format!(
                "the connection was lost during the commit, so all of it or none of it is stored ({why}). Loading the \
                 same files again is safe; for other input, look at the table first"
            ))),
        }
    }
}

/// Asks on another connection. The error says why there is no answer.
fn was_committed(pool: &Arc<Pool>, site: &Site, id: u64) -> Result<bool, String> {
    // The server may not have noticed the loss. Ending our old session makes it decide, and frees its locks.
    let sql = format!(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
         WHERE backend_xid::text = '{}' AND usename = session_user AND state LIKE 'idle%'",
        id % (1 << 32)
    );
    let ask = |connection: &mut Connection| {
        let is_same_server = connection.site.incarnation == site.incarnation;
        if is_same_server {
            connection.run(&sql)?;
        }
        // A standby that lags behind would deny a transaction that has been committed.
        Ok((connection.query(&format!("SELECT txid_status({id}) WHERE NOT pg_is_in_recovery()"))?, is_same_server))
    };
    let deadline = Instant::now() + INQUIRY;
    loop {
        let why = match pool.start(ask) {
            Ok((_, (status, is_same_server))) => match status.first(0) {
                "aborted" => return Ok(false),
                // After a crash, a number that never reached the disk is given out again.
                _ if !is_same_server => return Err("the server has crashed or been replaced since".into()),
                "committed" => return Ok(true),
                _ => "the server is still working on it".into(),
            },
            // The server has never heard of it.
            Err(fault) if fault.is(&SqlState::INVALID_PARAMETER_VALUE) => return Ok(false),
            Err(fault) => fault.to_string(),
        };
        if Instant::now() > deadline {
            return Err(why);
        }
        thread::sleep(Duration::from_millis(100));
    }
}

impl Deref for Transaction {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl DerefMut for Transaction {
    fn deref_mut(&mut self) -> &mut Connection {
        &mut self.connection
    }
}
