//! Which features are wanted, and which may be seen.
//!
//! A [`Filter`] is ECQL that `parse` has checked against a feature type. It is a tree of `condition`s over `operand`s,
//! and that tree is the only evaluator: it decides for the rows of a batch and for a single row alike. Its [`Outline`]
//! is a coarser condition, simple enough for an index, by which a store may skip what cannot match.
//!
//! [`Authorisations`] decide who sees a feature that has a visibility label.

mod condition;
mod like;
mod operand;
mod order;
mod outline;
mod parse;
mod spatial;
mod visibility;

use std::ops::Range;
use std::sync::Arc;

use geoingest_core::{FeatureBatch, FeatureType, Scratch, Value};
pub use order::{compare, text_order_key};
pub use outline::{Key, Outline, Summary};
pub use visibility::{Authorisations, check_label};

use crate::condition::Condition;
use crate::operand::Feature;
use crate::parse::Clock;

/// A fault in a filter, and the bytes of its text that are at fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct FilterError {
    pub span: Range<usize>,
    pub message: String,
}

pub struct Filter {
    feature_type: Arc<FeatureType>,
    condition: Condition,
    /// The attributes that the condition reads, by their place in the type.
    attributes: Vec<usize>,
}

impl Filter {
    /// For one query, in which `currentDate()` is the time of this call.
    pub fn parse(text: &str, feature_type: &Arc<FeatureType>) -> Result<Self, FilterError> {
        parse::filter(text, feature_type, Clock::Stopped)
    }

    /// For a filter that stays in use, in which `currentDate()` moves on.
    pub fn parse_standing(text: &str, feature_type: &Arc<FeatureType>) -> Result<Self, FilterError> {
        parse::filter(text, feature_type, Clock::Running)
    }

    /// The names of the attributes that it reads.
    pub fn attributes(&self) -> impl Iterator<Item = &str> {
        self.attributes.iter().map(|&index| self.feature_type.attributes()[index].name.as_str())
    }

    pub fn outline(&self) -> Outline {
        Outline::of(&self.condition, &self.feature_type)
    }

    /// Whether it is `INCLUDE`.
    pub fn is_include(&self) -> bool {
        matches!(&self.condition, Condition::All(parts) if parts.is_empty())
    }

    /// `values` has one value for each attribute of the type.
    #[inline]
    pub fn matches(&self, id: Option<&str>, values: &[Value<'_>], scratch: &Scratch) -> bool {
        self.condition.holds(&Feature { id, value: |attribute| values[attribute], scratch })
    }

    /// The rows that match, in order. Attributes are found by name, and one that the batch lacks is null.
    pub fn matching_rows(&self, batch: &FeatureBatch) -> Vec<usize> {
        let all_columns = batch.columns();
        let mut columns = vec![None; self.feature_type.attributes().len()];
        for (&attribute, name) in self.attributes.iter().zip(self.attributes()) {
            columns[attribute] = batch.feature_type().index_of(name).map(|index| &all_columns[index]);
        }
        let mut arena = Scratch::default();
        let matches = |&row: &usize| {
            arena.reset();
            let scratch = &arena;
            let value = |attribute: usize| columns[attribute].map_or(Value::Null, |column| column.value(row, scratch));
            self.condition.holds(&Feature { id: Some(batch.ids().value(row)), value, scratch })
        };
        (0..batch.len()).filter(matches).collect()
    }
}
