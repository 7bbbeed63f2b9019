//! Reading a batch cell by cell.

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BinaryArray, BooleanArray, FixedSizeBinaryArray, Float32Array, Float64Array, Int32Array,
    Int64Array, ListArray, MapArray, StringArray, TimestampMillisecondArray,
};

use crate::{AttributeType, Geometry, ScalarType, Scratch, Value};

/// One attribute of a batch, with its Arrow type already found out.
#[derive(Debug)]
pub enum Column<'a> {
    String(&'a StringArray),
    Integer(&'a Int32Array),
    Long(&'a Int64Array),
    Float(&'a Float32Array),
    Double(&'a Float64Array),
    Boolean(&'a BooleanArray),
    Uuid(&'a FixedSizeBinaryArray),
    Date(&'a TimestampMillisecondArray),
    Bytes(&'a BinaryArray),
    Geometry(&'a BinaryArray),
    List(&'a ListArray, Box<Column<'a>>),
    Map(&'a MapArray, Box<[Column<'a>; 2]>),
}

impl<'a> Column<'a> {
    pub(super) fn of(kind: AttributeType, array: &'a ArrayRef) -> Self {
        match kind {
            AttributeType::Scalar(kind) => Self::scalar(kind, array),
            AttributeType::Geometry(_) => Self::Geometry(array.as_binary()),
            AttributeType::List(item) => {
                let lists = array.as_list();
                Self::List(lists, Box::new(Self::scalar(item, lists.values())))
            }
            AttributeType::Map(key, value) => {
                let maps = array.as_map();
                Self::Map(maps, Box::new([Self::scalar(key, maps.keys()), Self::scalar(value, maps.values())]))
            }
        }
    }

    fn scalar(kind: ScalarType, array: &'a ArrayRef) -> Self {
        match kind {
            ScalarType::String => Self::String(array.as_string()),
            ScalarType::Integer => Self::Integer(array.as_primitive()),
            ScalarType::Long => Self::Long(array.as_primitive()),
            ScalarType::Float => Self::Float(array.as_primitive()),
            ScalarType::Double => Self::Double(array.as_primitive()),
            ScalarType::Boolean => Self::Boolean(array.as_boolean()),
            ScalarType::Uuid => Self::Uuid(array.as_fixed_size_binary()),
            ScalarType::Date => Self::Date(array.as_primitive()),
            ScalarType::Bytes => Self::Bytes(array.as_binary()),
        }
    }

    /// Only lists and maps use `scratch`.
    #[expect(clippy::inline_always, reason = "so that this match and the caller's match on the value become one")]
    #[inline(always)]
    pub fn value<'s>(&self, row: usize, scratch: &'s Scratch) -> Value<'s>
    where
        'a: 's,
    {
        match *self {
            Self::String(array) if array.is_valid(row) => Value::String(array.value(row)),
            Self::Integer(array) if array.is_valid(row) => Value::Integer(array.values()[row]),
            Self::Long(array) if array.is_valid(row) => Value::Long(array.values()[row]),
            Self::Float(array) if array.is_valid(row) => Value::Float(array.values()[row]),
            Self::Double(array) if array.is_valid(row) => Value::Double(array.values()[row]),
            Self::Boolean(array) if array.is_valid(row) => Value::Boolean(array.value(row)),
            Self::Uuid(array) if array.is_valid(row) => Value::Uuid(array.value(row).as_chunks().0[0]),
            Self::Date(array) if array.is_valid(row) => Value::Date(array.values()[row]),
            Self::Bytes(array) if array.is_valid(row) => Value::Bytes(array.value(row)),
            Self::Geometry(array) if array.is_valid(row) => Value::Geometry(Geometry::unchecked(array.value(row))),
            Self::List(..) | Self::Map(..) => self.collection(row, scratch),
            _ => Value::Null,
        }
    }

    #[inline(never)]
    fn collection<'s>(&self, row: usize, scratch: &'s Scratch) -> Value<'s>
    where
        'a: 's,
    {
        let span = |offsets: &[i32]| offsets[row].unsigned_abs() as usize..offsets[row + 1].unsigned_abs() as usize;
        match self {
            Self::List(lists, items) if lists.is_valid(row) => {
                let items = span(lists.offsets()).map(|index| items.value(index, scratch));
                Value::List(scratch.arena.alloc_slice_fill_iter(items))
            }
            Self::Map(maps, sides) if maps.is_valid(row) => {
                let [keys, values] = &**sides;
                let entries =
                    span(maps.offsets()).map(|index| (keys.value(index, scratch), values.value(index, scratch)));
                Value::Map(scratch.arena.alloc_slice_fill_iter(entries))
            }
            _ => Value::Null,
        }
    }
}
