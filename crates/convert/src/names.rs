//! The names of columns.

use std::collections::HashMap;

/// The name without what people vary: letter case, blanks and the marks that stand for blanks.
pub(crate) fn loosely(name: &str) -> String {
    name.chars().filter(|c| !c.is_whitespace() && !matches!(c, '_' | '-' | '.')).flat_map(char::to_lowercase).collect()
}

/// The names that are taken, each with the last number that was put after it.
#[derive(Clone, Default)]
pub(crate) struct UniqueNames(HashMap<String, usize>);

impl UniqueNames {
    /// Takes the name, and says whether it was free.
    pub fn take(&mut self, name: &str) -> bool {
        !self.0.contains_key(name) && self.0.insert(name.into(), 1).is_none()
    }

    /// The name itself, or else the first free one of `name_2`, `name_3`...
    pub fn unique(&mut self, name: &str) -> String {
        let mut candidate = name.to_owned();
        while !self.take(&candidate) {
            let number = self.0.entry(name.into()).or_default();
            *number += 1;
            candidate = format!("{name}_{number}");
        }
        candidate
    }
}

/// In lower case, split at punctuation and where a capital follows a small letter.
pub(crate) fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_small = false;
    for character in name.chars() {
        if !character.is_alphanumeric() || (after_small && character.is_uppercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| character.is_alphanumeric()) {
            word.extend(character.to_lowercase());
        }
        after_small = character.is_lowercase();
    }
    words
}
