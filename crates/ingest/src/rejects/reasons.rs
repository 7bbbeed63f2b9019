//! Counting rejects by their kind of fault, for the summary.

use std::collections::HashMap;

use geoingest_core::{Reject, RowError};

/// A kind of fault, with the first record that had it.
#[derive(Clone, Debug)]
pub struct Reason {
    pub count: u64,
    pub input: String,
    pub line: u64,
    pub error: RowError,
}

impl Reason {
    /// The kinds of fault among these rejects, the commonest first.
    pub fn commonest_of(input: &str, rejects: &[Reject]) -> Vec<Self> {
        let mut reasons = Reasons::default();
        for reject in rejects {
            reasons.count(input, reject);
        }
        reasons.commonest_first()
    }
}

#[derive(Default)]
pub(super) struct Reasons {
    places: HashMap<String, usize>,
    seen: Vec<Reason>,
}

impl Reasons {
    pub fn count(&mut self, input: &str, reject: &Reject) {
        const MOST_KINDS: usize = 1000;
        let kind = kind_of(&reject.error);
        if let Some(&place) = self.places.get(&kind) {
            self.seen[place].count += 1;
        } else if self.seen.len() < MOST_KINDS {
            self.places.insert(kind, self.seen.len());
            self.seen.push(Reason { count: 1, input: input.into(), line: reject.line, error: reject.error.clone() });
        }
    }

    pub fn commonest_first(&self) -> Vec<Reason> {
        let mut reasons = self.seen.clone();
        reasons.sort_by_key(|reason| std::cmp::Reverse(reason.count));
        reasons
    }
}

/// The field and the words of the reason, without the values: what is in quotes, and numbers.
fn kind_of(error: &RowError) -> String {
    let outside_quotes = error.reason.replace("\\\\", "").replace("\\\"", "");
    let words = outside_quotes.split('"').step_by(2).flat_map(str::chars).filter(|c| c.is_alphabetic());
    error.field.iter().flat_map(|field| field.chars()).chain(words).collect()
}
