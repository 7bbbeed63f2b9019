//! Putting users' names and text into SQL.

use std::collections::HashSet;
use std::fmt::Display;

pub(crate) use geoingest_core::geopackage::identifier;

/// The server cuts a longer name short, without an error.
const NAME_BYTES: usize = 63;
/// The server's text cannot hold NUL. This sorts next to it, so that a range of text can still be narrowed.
pub(crate) const NUL_STAND_IN: &str = "\u{1}";

/// A string constant that means the same whatever the server's settings are.
pub(crate) fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''").replace('\0', NUL_STAND_IN))
}

/// An array constant of this type, from the text of each item.
pub(crate) fn array(items: impl IntoIterator<Item = impl Display>, item_type: &str) -> String {
    let quoted = |item: String| format!("\"{}\"", item.replace('\\', "\\\\").replace('"', "\\\""));
    format!(
        "{}::{item_type}[]",
        literal(&format!("{{{}}}", list(items.into_iter().map(|own| quoted(own.to_string())))))
    )
}

pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(",")
}

/// Names that are in use.
pub(crate) struct Taken(HashSet<String>);

impl Taken {
    pub(crate) fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self(names.into_iter().map(Into::into).collect())
    }

    /// Takes this very name, if it is free and short enough.
    pub(crate) fn take(&mut self, name: &str) -> bool {
        name.len() <= NAME_BYTES && self.0.insert(name.into())
    }

    /// Takes as much of the name as fits, with `_2`, `_3` and so on if need be.
    pub(crate) fn take_like(&mut self, name: &str) -> String {
        let (mut suffix, mut number) = (String::new(), 1);
        loop {
            let candidate = format!("{}{suffix}", &name[..name.floor_char_boundary(NAME_BYTES - suffix.len())]);
            if self.take(&candidate) {
                return candidate;
            }
            number += 1;
            suffix = format!("_{number}");
        }
    }
}
