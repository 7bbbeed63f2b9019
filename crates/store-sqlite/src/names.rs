//! Turning users' names into SQL names, and back.

use std::collections::HashSet;

pub(crate) use geoingest_core::geopackage::identifier;

pub(crate) fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// `name`, then `name_2`, `name_3` and so on.
pub(crate) fn first_free(name: &str, mut is_free: impl FnMut(&str) -> bool) -> String {
    let (mut candidate, mut number) = (name.to_owned(), 1);
    while !is_free(&candidate) {
        number += 1;
        candidate = format!("{name}_{number}");
    }
    candidate
}

/// Names that are in use. As in SQL, letter case makes no difference.
pub(crate) struct Taken(HashSet<String>);

impl Taken {
    pub(crate) fn new(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(names.into_iter().map(|name| name.as_ref().to_lowercase()).collect())
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        self.0.contains(&name.to_lowercase())
    }

    /// Takes this very name, if it is free.
    pub(crate) fn take(&mut self, name: &str) -> bool {
        self.0.insert(name.to_lowercase())
    }

    pub(crate) fn take_like(&mut self, name: &str) -> String {
        first_free(name, |candidate| self.take(candidate))
    }
}
