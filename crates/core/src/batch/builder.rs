//! Filling a batch row by row.

use std::sync::Arc;

use arrow_array::builder::{
    BinaryBuilder, BooleanBuilder, FixedSizeBinaryBuilder, Float32Builder, Float64Builder, Int32Builder, Int64Builder,
    StringBuilder, TimestampMillisecondBuilder,
};
use arrow_array::{Array, ArrayRef, ListArray, MapArray, StringArray, StructArray};
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};
use arrow_schema::{DataType, Field};
use uuid::Uuid;

use crate::text::java_text;
use crate::{AttributeType, FeatureBatch, FeatureType, ScalarType, Scratch, Value, user_data};

pub struct BatchBuilder {
    feature_type: Arc<FeatureType>,
    attributes: Vec<ColumnBuilder>,
    ids: StringBuilder,
    labels: SparseText,
    user_data: SparseText,
    rows: usize,
    last_generated_id: Option<u128>,
}

impl BatchBuilder {
    /// `rows` is a guess at how many will be pushed.
    pub fn new(feature_type: Arc<FeatureType>, rows: usize) -> Self {
        // A wide type and many short records must not reserve more than their product could ever fill.
        let rows = rows.min((1 << 20) / feature_type.attributes().len().max(1));
        Self {
            attributes: feature_type.attributes().iter().map(|a| ColumnBuilder::new(a.kind, rows)).collect(),
            feature_type,
            ids: StringBuilder::with_capacity(rows, rows * 36),
            labels: SparseText::default(),
            user_data: SparseText::default(),
            rows: 0,
            last_generated_id: None,
        }
    }

    /// Adds a feature. Each value is null or of its attribute's very type, as [`coerce`](crate::coerce) leaves it.
    /// A feature with no id gets a time-ordered UUID. Keys of the user data are distinct.
    #[inline]
    pub fn push(&mut self, id: Option<&str>, values: &[Value<'_>], user_data: &[(&str, Value<'_>)]) {
        if !user_data.is_empty() {
            self.set_user_data(user_data);
        }
        self.push_stored(id, values, None, None);
    }

    /// As [`Self::push`], with the label and the other user data as a batch's columns hold them.
    pub fn push_stored(&mut self, id: Option<&str>, values: &[Value<'_>], label: Option<&str>, other: Option<&str>) {
        assert_eq!(values.len(), self.attributes.len(), "a feature has one value for each attribute");
        for (column, value) in self.attributes.iter_mut().zip(values) {
            column.push(value);
        }
        match id {
            Some(id) => self.ids.append_value(id),
            None => self.generate_id(),
        }
        if let Some(label) = label {
            self.labels.set(self.rows, label);
        }
        if let Some(other) = other {
            self.user_data.set(self.rows, other);
        }
        self.rows += 1;
    }

    fn set_user_data(&mut self, entries: &[(&str, Value<'_>)]) {
        let mut object = Vec::new();
        for &(key, value) in entries {
            match (key, value) {
                (user_data::VISIBILITY, Value::Null | Value::String("")) => {}
                (user_data::VISIBILITY, _) => self.labels.set(self.rows, java_text(value, &Scratch::default())),
                _ => user_data::write_entry(key, value, &mut object),
            }
        }
        if !object.is_empty() {
            object.push(b'}');
            self.user_data.set(self.rows, &String::from_utf8_lossy(&object));
        }
    }

    /// Counts up from one version 7 UUID, as RFC 9562 allows, so the clock and the random source are read once a batch.
    fn generate_id(&mut self) {
        const VARIANT: u128 = 0b11 << 62;
        let next = self.last_generated_id.filter(|last| (last + 1) & VARIANT == last & VARIANT).map(|last| last + 1);
        let id = next.unwrap_or_else(|| Uuid::now_v7().as_u128());
        self.last_generated_id = Some(id);
        self.ids.append_value(Uuid::from_u128(id).hyphenated().encode_lower(&mut [0; 36]));
    }

    pub fn finish(mut self) -> FeatureBatch {
        FeatureBatch {
            feature_type: self.feature_type,
            attributes: self.attributes.into_iter().map(ColumnBuilder::finish).collect(),
            ids: self.ids.finish(),
            labels: self.labels.finish(self.rows),
            user_data: self.user_data.finish(self.rows),
        }
    }
}

/// A text column that costs nothing for a row that has no value.
struct SparseText {
    column: StringBuilder,
    rows: usize,
}

impl Default for SparseText {
    fn default() -> Self {
        Self { column: StringBuilder::with_capacity(0, 0), rows: 0 }
    }
}

impl SparseText {
    fn set(&mut self, row: usize, text: &str) {
        if row > self.rows {
            self.column.append_nulls(row - self.rows);
        }
        self.column.append_value(text);
        self.rows = row + 1;
    }

    fn finish(mut self, rows: usize) -> StringArray {
        self.column.append_nulls(rows - self.rows);
        self.column.finish()
    }
}

impl AttributeType {
    /// The type of this attribute's column in a batch.
    pub fn arrow_type(self) -> DataType {
        ColumnBuilder::new(self, 0).finish().data_type().clone()
    }
}

pub(super) enum ColumnBuilder {
    String(StringBuilder),
    Integer(Int32Builder),
    Long(Int64Builder),
    Float(Float32Builder),
    Double(Float64Builder),
    Boolean(BooleanBuilder),
    Uuid(FixedSizeBinaryBuilder),
    Date(TimestampMillisecondBuilder),
    Binary(BinaryBuilder),
    Collection(Box<CollectionBuilder>),
}

impl ColumnBuilder {
    pub(super) fn new(kind: AttributeType, rows: usize) -> Self {
        let collection = |keys: Option<ScalarType>, items| {
            Self::Collection(Box::new(CollectionBuilder {
                lengths: Vec::with_capacity(rows),
                nulls: NullBufferBuilder::new(rows),
                keys: keys.map(|kind| Self::new(AttributeType::Scalar(kind), rows)),
                items: Self::new(AttributeType::Scalar(items), rows),
            }))
        };
        match kind {
            AttributeType::Scalar(ScalarType::String) => Self::String(StringBuilder::with_capacity(rows, rows * 16)),
            AttributeType::Scalar(ScalarType::Integer) => Self::Integer(Int32Builder::with_capacity(rows)),
            AttributeType::Scalar(ScalarType::Long) => Self::Long(Int64Builder::with_capacity(rows)),
            AttributeType::Scalar(ScalarType::Float) => Self::Float(Float32Builder::with_capacity(rows)),
            AttributeType::Scalar(ScalarType::Double) => Self::Double(Float64Builder::with_capacity(rows)),
            AttributeType::Scalar(ScalarType::Boolean) => Self::Boolean(BooleanBuilder::with_capacity(rows)),
            AttributeType::Scalar(ScalarType::Uuid) => Self::Uuid(FixedSizeBinaryBuilder::with_capacity(rows, 16)),
            AttributeType::Scalar(ScalarType::Date) => {
                Self::Date(TimestampMillisecondBuilder::with_capacity(rows).with_timezone("UTC"))
            }
            AttributeType::Scalar(ScalarType::Bytes) | AttributeType::Geometry(_) => {
                Self::Binary(BinaryBuilder::with_capacity(rows, rows * 21))
            }
            AttributeType::List(item) => collection(None, item),
            AttributeType::Map(key, value) => collection(Some(key), value),
        }
    }

    #[expect(clippy::inline_always, reason = "the call would cost as much as the work")]
    #[inline(always)]
    pub(super) fn push(&mut self, value: &Value<'_>) {
        match (self, *value) {
            (Self::String(column), Value::String(text)) => column.append_value(text),
            (Self::Integer(column), Value::Integer(number)) => column.append_value(number),
            (Self::Long(column), Value::Long(number)) => column.append_value(number),
            (Self::Float(column), Value::Float(number)) => column.append_value(number),
            (Self::Double(column), Value::Double(number)) => column.append_value(number),
            (Self::Boolean(column), Value::Boolean(truth)) => column.append_value(truth),
            (Self::Uuid(column), Value::Uuid(bytes)) => {
                column.append_value(bytes).expect("the column is 16 bytes wide");
            }
            (Self::Date(column), Value::Date(millis)) => column.append_value(millis),
            (Self::Binary(column), Value::Bytes(bytes)) => column.append_value(bytes),
            (Self::Binary(column), Value::Geometry(geometry)) => column.append_value(geometry.wkb()),
            (Self::Collection(column), value) => column.push(value),
            (column, Value::Null) => column.push_null(),
            (_, value) => unreachable!("a {} was not coerced to its attribute's type", value.type_name()),
        }
    }

    fn push_null(&mut self) {
        match self {
            Self::String(column) => column.append_null(),
            Self::Integer(column) => column.append_null(),
            Self::Long(column) => column.append_null(),
            Self::Float(column) => column.append_null(),
            Self::Double(column) => column.append_null(),
            Self::Boolean(column) => column.append_null(),
            Self::Uuid(column) => column.append_null(),
            Self::Date(column) => column.append_null(),
            Self::Binary(column) => column.append_null(),
            Self::Collection(column) => column.push(Value::Null),
        }
    }

    pub(super) fn finish(self) -> ArrayRef {
        match self {
            Self::String(mut column) => Arc::new(column.finish()),
            Self::Integer(mut column) => Arc::new(column.finish()),
            Self::Long(mut column) => Arc::new(column.finish()),
            Self::Float(mut column) => Arc::new(column.finish()),
            Self::Double(mut column) => Arc::new(column.finish()),
            Self::Boolean(mut column) => Arc::new(column.finish()),
            Self::Uuid(mut column) => Arc::new(column.finish()),
            Self::Date(mut column) => Arc::new(column.finish()),
            Self::Binary(mut column) => Arc::new(column.finish()),
            Self::Collection(column) => column.finish(),
        }
    }
}

/// A column of maps if it has keys, and otherwise of lists.
pub(super) struct CollectionBuilder {
    lengths: Vec<usize>,
    nulls: NullBufferBuilder,
    keys: Option<ColumnBuilder>,
    items: ColumnBuilder,
}

impl CollectionBuilder {
    #[inline(never)]
    fn push(&mut self, value: Value<'_>) {
        self.nulls.append(!value.is_null());
        self.lengths.push(match (value, &mut self.keys) {
            (Value::Null, _) => 0,
            (Value::List(items), None) => {
                for item in items {
                    self.items.push(item);
                }
                items.len()
            }
            (Value::Map(entries), Some(keys)) => {
                for (key, value) in entries {
                    keys.push(key);
                    self.items.push(value);
                }
                entries.len()
            }
            _ => unreachable!("a {} was not coerced to its attribute's type", value.type_name()),
        });
    }

    fn finish(mut self) -> ArrayRef {
        let field = |name, array: &dyn Array, nullable| Arc::new(Field::new(name, array.data_type().clone(), nullable));
        let (offsets, nulls, items) =
            (OffsetBuffer::from_lengths(self.lengths), self.nulls.finish(), self.items.finish());
        let Some(keys) = self.keys.map(ColumnBuilder::finish) else {
            return Arc::new(ListArray::new(field("element", &items, true), offsets, items, nulls));
        };
        let entries =
            StructArray::from(vec![(field("key", &keys, false), keys), (field("value", &items, true), items)]);
        Arc::new(MapArray::new(field("key_value", &entries, false), offsets, entries, nulls, false))
    }
}
