//! Connections that are used again, and a bound on how many there are.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio_postgres::error::SqlState;

use super::{Connection, Settings};
use crate::fault::Fault;

/// A fifth of what a server allows by default.
const MOST_CONNECTIONS: usize = 20;
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Pool {
    settings: Settings,
    state: Mutex<State>,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    idle: Vec<Connection>,
    lent: usize,
}

/// Dropping it rolls back any transaction, and gives the connection back.
pub(crate) struct Lease {
    pub pool: Arc<Pool>,
    connection: Option<Connection>,
}

impl Pool {
    pub(crate) fn new(settings: Settings) -> Arc<Self> {
        Arc::new(Self { settings, state: Mutex::default(), returned: Condvar::new() })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lends a connection on which `first` has succeeded. That must change nothing, since it is run again on another if
    /// an idle connection turns out to be dead, or to remember tables that have been dropped.
    pub(crate) fn start<T>(
        self: &Arc<Self>,
        first: impl Fn(&mut Connection) -> Result<T, Fault>,
    ) -> Result<(Lease, T), Fault> {
        let mut lease = self.lend()?;
        if let Some(connection) = &mut lease.connection {
            match first(connection) {
                Err(fault) if matches!(fault, Fault::Unavailable(_)) || fault.is(&SqlState::UNDEFINED_TABLE) => {}
                outcome => return outcome.map(|found| (lease, found)),
            }
        }
        lease.connection = None;
        let found = first(lease.connection.insert(self.settings.connect()?))?;
        Ok((lease, found))
    }

    fn lend(self: &Arc<Self>) -> Result<Lease, Fault> {
        let waited = self.returned.wait_timeout_while(self.state(), PATIENCE, |state| state.lent >= MOST_CONNECTIONS);
        let (mut state, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        if wait.timed_out() {
            return Err(Fault::Unavailable(format!("all {MOST_CONNECTIONS} connections are busy; try again later")));
        }
        state.lent += 1;
        Ok(Lease { pool: Arc::clone(self), connection: state.idle.pop() })
    }
}

impl Deref for Lease {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection.as_ref().expect("the pool hands out no lease without a connection")
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut Connection {
        self.connection.as_mut().expect("the pool hands out no lease without a connection")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let reusable = self.connection.take_if(Connection::reset);
        let mut state = self.pool.state();
        state.idle.extend(reusable);
        state.lent -= 1;
        self.pool.returned.notify_one();
    }
}
