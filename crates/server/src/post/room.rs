//! Limits on the bytes that requests hold between them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::ApiError;

pub(super) struct Pool {
    most: u64,
    used: AtomicU64,
}

/// One request's part of a pool, which is given back when this is dropped.
pub(super) struct Room {
    pool: Arc<Pool>,
    bytes: AtomicU64,
}

impl Pool {
    pub fn new(most: u64) -> Arc<Self> {
        Arc::new(Self { most, used: AtomicU64::new(0) })
    }

    pub fn room(self: &Arc<Self>) -> Room {
        Room { pool: Arc::clone(self), bytes: AtomicU64::new(0) }
    }
}

impl Room {
    /// A request that is alone may pass the limit, since trying again could never help it.
    /// Only one thread at a time may grow a room.
    pub fn grow_to(&self, bytes: u64) -> Result<(), ApiError> {
        let held = self.bytes.load(Ordering::Relaxed);
        let Some(more) = bytes.checked_sub(held).filter(|more| *more > 0) else { return Ok(()) };
        let grown = |used: u64| used.checked_add(more).filter(|grown| *grown <= self.pool.most || used == held);
        match self.pool.used.try_update(Ordering::Relaxed, Ordering::Relaxed, grown) {
            Ok(_) => {
                self.bytes.store(bytes, Ordering::Relaxed);
                Ok(())
            }
            Err(_) => Err(ApiError::unavailable("the queue is full: send the request again shortly")),
        }
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.pool.used.fetch_sub(*self.bytes.get_mut(), Ordering::Relaxed);
    }
}
