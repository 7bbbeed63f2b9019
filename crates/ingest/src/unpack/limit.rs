//! A limit on what an input may unpack to.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::damaged;
use crate::input::Bytes;

pub(crate) struct Limit {
    most: u64,
    used: AtomicU64,
}

impl Limit {
    pub fn new(most: u64) -> Self {
        Self { most, used: AtomicU64::new(0) }
    }

    pub fn is_passed(&self) -> bool {
        self.used.load(Ordering::Relaxed) > self.most
    }

    pub(super) fn start_again(&self) {
        self.used.store(0, Ordering::Relaxed);
    }

    pub(super) fn spend(&self, bytes: u64) -> io::Result<()> {
        self.used.update(Ordering::Relaxed, Ordering::Relaxed, |used| used.saturating_add(bytes));
        if self.is_passed() {
            Err(damaged(format_args!("it unpacks to more than {} bytes", self.most)))
        } else {
            Ok(())
        }
    }
}

pub(super) struct Limited(pub Bytes, pub Arc<Limit>);

impl Read for Limited {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.spend(count as u64).map(|()| count)
    }
}
