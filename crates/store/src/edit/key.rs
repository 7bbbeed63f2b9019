//! What a feature is looked up by.

use geoingest_core::{AttributeType, FeatureBatch, ScalarType, Scratch, Value};

/// A feature's id, or the value of its key attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum KeyValue<'a> {
    Text(&'a str),
    Whole(i64),
    Uuid([u8; 16]),
}

impl<'a> KeyValue<'a> {
    /// Other types have values that are equal but stored differently, which an index would miss.
    pub(super) fn suits(kind: AttributeType) -> bool {
        use ScalarType::{Integer, Long, String, Uuid};
        matches!(kind, AttributeType::Scalar(String | Integer | Long | Uuid))
    }

    /// Each feature's value of this attribute, or with none its id. A null or empty one is no key.
    pub fn of_each(batch: &'a FeatureBatch, attribute: Option<usize>, scratch: &'a Scratch) -> Vec<Option<Self>> {
        let text = |text: &'a str| (!text.is_empty()).then_some(Self::Text(text));
        let Some(attribute) = attribute else { return batch.ids().iter().map(|id| text(id?)).collect() };
        let column = batch.columns().swap_remove(attribute);
        let key = |row| match column.value(row, scratch) {
            Value::String(key) => text(key),
            Value::Integer(key) => Some(Self::Whole(key.into())),
            Value::Long(key) => Some(Self::Whole(key)),
            Value::Uuid(key) => Some(Self::Uuid(key)),
            _ => None,
        };
        (0..batch.len()).map(key).collect()
    }
}
