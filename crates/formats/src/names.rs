//! Column names for a format that cannot hold every name.

use std::collections::HashSet;

use geoingest_core::text::quoted;

use crate::Remarks;

/// Hands out names that differ by more than their case.
pub(crate) struct Names {
    taken: HashSet<String>,
    most_bytes: usize,
}

impl Names {
    pub fn new<'a>(taken: impl IntoIterator<Item = &'a str>, most_bytes: usize) -> Self {
        Self { taken: taken.into_iter().map(str::to_lowercase).collect(), most_bytes }
    }

    /// `wanted` or, if that is taken or too long, a name like it.
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut number = 1;
        loop {
            let suffix = if number == 1 { String::new() } else { format!("_{number}") };
            let name = format!("{}{suffix}", &wanted[..wanted.floor_char_boundary(self.most_bytes - suffix.len())]);
            if self.taken.insert(name.to_lowercase()) {
                return name;
            }
            number += 1;
        }
    }

    /// A name for each of `wanted`, as `spell` spells it. Those that fit as they are keep their names.
    pub fn fit(&mut self, wanted: &[&str], spell: fn(&str) -> String, remarks: &Remarks) -> Vec<String> {
        let mut keeps =
            |name: &str| name.len() <= self.most_bytes && spell(name) == name && self.taken.insert(name.to_lowercase());
        let kept: Vec<bool> = wanted.iter().map(|name| keeps(name)).collect();
        let (mut names, mut changes) = (Vec::new(), Vec::new());
        for (&old, is_kept) in wanted.iter().zip(kept) {
            let new = if is_kept { old.into() } else { self.claim(&spell(old)) };
            changes.extend((!is_kept).then(|| format!("{} to {}", quoted(old), quoted(&new))));
            names.push(new);
        }
        if !changes.is_empty() {
            remarks.add(&format!("Renamed, to fit the format, {}", changes.join(", ")));
        }
        names
    }

    /// The name of a column of feature ids, which gives way to any attribute.
    pub fn id_column(&mut self, remarks: &Remarks) -> String {
        let name = self.claim("id");
        if name != "id" {
            remarks.add(&format!("The feature ids are in the column {name:?}, because an attribute is named \"id\""));
        }
        name
    }
}
