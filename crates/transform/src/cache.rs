//! The tables that `cacheLookup` reads.

use std::collections::HashMap;

use crate::Literal;
use crate::constant::Constant;

/// Values by key and field.
#[derive(Clone, Debug, Default)]
pub struct Cache(HashMap<Box<str>, HashMap<Box<str>, Constant>>);

impl Cache {
    /// Sets one field of one key, replacing what was there.
    pub fn insert(&mut self, key: &str, field: &str, value: Literal) {
        self.0.entry(key.into()).or_default().insert(field.into(), value.into());
    }

    pub(crate) fn get(&self, key: &str, field: &str) -> Option<&Constant> {
        self.0.get(key)?.get(field)
    }
}
