//! A cache that threads share, and that senders of ever new schemas cannot fill without bound.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{PoisonError, RwLock};

/// How much schema text the entries may stand for. Past that, all are dropped, and made again as they are needed.
const MOST_WEIGHT: usize = 8 << 20;

pub(crate) struct Memo<K, V>(RwLock<(HashMap<K, V>, usize)>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RwLock::new((HashMap::new(), 0)))
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.0.read().unwrap_or_else(PoisonError::into_inner).0.get(key).cloned()
    }

    /// Returns the value.
    pub fn keep(&self, key: K, value: V, weight: usize) -> V {
        let (entries, total) = &mut *self.0.write().unwrap_or_else(PoisonError::into_inner);
        if *total > MOST_WEIGHT {
            entries.clear();
            *total = 0;
        }
        *total += weight.max(256);
        entries.insert(key, value.clone());
        value
    }
}
