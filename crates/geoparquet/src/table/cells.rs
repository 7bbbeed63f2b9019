//! The values of an Arrow array, with its type found out once.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Decimal256Type, Float16Type, Int8Type, Int16Type, Int64Type, Time32MillisecondType,
    UInt8Type, UInt16Type, UInt32Type,
};
use arrow_array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Decimal256Array, FixedSizeBinaryArray, Float32Array, Float64Array,
    Int32Array, Int64Array, StringArray, UInt64Array,
};
use arrow_buffer::{NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, Field, TimeUnit};
use geoingest_core::logical::{Decimal, Tick};
use geoingest_core::{Geometry, GeometryType, RecordValue, Scratch, Value, date, parse_uuid};

use super::fields::{decimal, is_uuid};
use super::meaning::Column;
use super::native;

pub(super) struct Cells {
    nulls: Option<NullBuffer>,
    values: Values,
}

enum Values {
    Null,
    Boolean(BooleanArray),
    Integer(Int32Array),
    Long(Int64Array),
    Unsigned(UInt64Array),
    Float(Float32Array),
    Double(Float64Array),
    Decimal(Decimal, ScalarBuffer<i128>),
    WideDecimal(Decimal, Decimal256Array),
    Timestamp(Tick, ScalarBuffer<i64>),
    TimeOfDay(Tick, ScalarBuffer<i64>),
    String(StringArray),
    Bytes(BinaryArray),
    Fixed(FixedSizeBinaryArray),
    Uuid(Box<Cells>),
    /// The second, where it has a value, is the better one.
    Geometry(GeometryType, Box<Cells>, Option<Box<Cells>>),
    List(OffsetBuffer<i32>, Box<Cells>),
    Map(OffsetBuffer<i32>, Box<[Cells; 2]>),
    Record(Vec<(String, Cells)>),
}

impl Cells {
    /// `arrays` has a place for each column of the file.
    pub fn of_column(column: &Column, arrays: &[Option<ArrayRef>]) -> Option<Self> {
        let of_root = |root: usize| Self::of(&column.field, arrays[root].as_ref()?);
        let cells = of_root(column.root)?;
        let Some(kind) = column.geometry else { return Some(cells) };
        let measured = column.measured.and_then(of_root).map(Box::new);
        Some(Self { nulls: cells.nulls.clone(), values: Values::Geometry(kind, Box::new(cells), measured) })
    }

    fn of(field: &Field, array: &ArrayRef) -> Option<Self> {
        let ticks = || array.to_data().buffers().first().map(|ticks| ScalarBuffer::new(ticks.clone(), 0, array.len()));
        let values = match (array.data_type(), field.data_type()) {
            (DataType::Null, _) => Values::Null,
            (DataType::Boolean, _) => Values::Boolean(array.as_boolean().clone()),
            (DataType::Int8, _) => Values::Integer(array.as_primitive::<Int8Type>().unary(i32::from)),
            (DataType::Int16, _) => Values::Integer(array.as_primitive::<Int16Type>().unary(i32::from)),
            (DataType::UInt8, _) => Values::Integer(array.as_primitive::<UInt8Type>().unary(i32::from)),
            (DataType::UInt16, _) => Values::Integer(array.as_primitive::<UInt16Type>().unary(i32::from)),
            (DataType::Int32, _) => Values::Integer(array.as_primitive().clone()),
            (DataType::UInt32, _) => Values::Long(array.as_primitive::<UInt32Type>().unary(i64::from)),
            (DataType::Int64, _) => Values::Long(array.as_primitive().clone()),
            (DataType::UInt64, _) => Values::Unsigned(array.as_primitive().clone()),
            (DataType::Float16, _) => Values::Float(array.as_primitive::<Float16Type>().unary(f32::from)),
            (DataType::Float32, _) => Values::Float(array.as_primitive().clone()),
            (DataType::Float64, _) => Values::Double(array.as_primitive().clone()),
            (DataType::Decimal128(precision, scale), _) => {
                Values::Decimal(decimal(*precision, *scale)?, array.as_primitive::<Decimal128Type>().values().clone())
            }
            (DataType::Decimal256(precision, scale), _) => {
                Values::WideDecimal(decimal(*precision, *scale)?, array.as_primitive::<Decimal256Type>().clone())
            }
            (DataType::Date32, _) => {
                let days = array.as_primitive::<Date32Type>().values().iter();
                Values::Timestamp(Tick::Millisecond, days.map(|days| i64::from(*days) * date::MILLIS_PER_DAY).collect())
            }
            (DataType::Timestamp(unit, _), _) => Values::Timestamp(tick(*unit)?, ticks()?),
            (DataType::Time64(unit), _) => Values::TimeOfDay(tick(*unit)?, ticks()?),
            (DataType::Time32(_), _) => {
                let millis = array.as_primitive_opt::<Time32MillisecondType>()?.unary::<_, Int64Type>(i64::from);
                Values::TimeOfDay(Tick::Millisecond, millis.values().clone())
            }
            // The library checks only the text that it knew to be text.
            (DataType::Utf8, _) => {
                let texts = array.as_string::<i32>().clone();
                Values::String(StringArray::try_from_binary(texts.into()).ok()?)
            }
            (DataType::Binary, _) => Values::Bytes(array.as_binary().clone()),
            (DataType::FixedSizeBinary(_), _) => Values::Fixed(array.as_fixed_size_binary().clone()),
            (DataType::List(_), DataType::List(item)) => {
                let lists = array.as_list::<i32>();
                Values::List(lists.offsets().clone(), Box::new(Self::of(item, lists.values())?))
            }
            (DataType::Map(..), DataType::Map(entry, _)) if let DataType::Struct(sides) = entry.data_type() => {
                let maps = array.as_map();
                let sides = [Self::of(sides.first()?, maps.keys())?, Self::of(sides.get(1)?, maps.values())?];
                Values::Map(maps.offsets().clone(), Box::new(sides))
            }
            (DataType::Struct(_), DataType::Struct(fields)) => {
                let members = fields.iter().zip(array.as_struct().columns());
                let members = members.map(|(field, array)| Some((field.name().clone(), Self::of(field, array)?)));
                Values::Record(members.collect::<Option<_>>()?)
            }
            _ => return None,
        };
        let cells = Self { nulls: array.nulls().filter(|nulls| nulls.null_count() > 0).cloned(), values };
        Some(if is_uuid(field) { Self { nulls: None, values: Values::Uuid(Box::new(cells)) } } else { cells })
    }

    /// Leaves `slot` as it is for a null. Filling it in place is much faster than returning a value.
    #[inline]
    pub fn read<'a>(&'a self, row: usize, slot: &mut Value<'a>, scratch: &'a Scratch) {
        match &self.values {
            _ if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => {}
            Values::Integer(array) => *slot = Value::Integer(array.values()[row]),
            Values::Long(array) => *slot = Value::Long(array.values()[row]),
            Values::Double(array) => *slot = Value::Double(array.values()[row]),
            Values::String(array) => *slot = Value::String(array.value(row)),
            Values::Timestamp(tick, ticks) => *slot = tick.timestamp(ticks[row], scratch),
            _ => *slot = self.value(row, scratch),
        }
    }

    #[inline(never)]
    fn value<'a>(&'a self, row: usize, scratch: &'a Scratch) -> Value<'a> {
        let span = |offsets: &[i32]| offsets[row].unsigned_abs() as usize..offsets[row + 1].unsigned_abs() as usize;
        let arena = &scratch.arena;
        match &self.values {
            _ if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => Value::Null,
            Values::Null => Value::Null,
            Values::Integer(_) | Values::Long(_) | Values::Double(_) | Values::String(_) | Values::Timestamp(..) => {
                let mut value = Value::Null;
                self.read(row, &mut value, scratch);
                value
            }
            Values::Boolean(array) => Value::Boolean(array.value(row)),
            Values::Unsigned(array) => Decimal { precision: 18, scale: 0 }.value(array.value(row).into(), scratch),
            Values::Float(array) => Value::Float(array.value(row)),
            Values::Decimal(decimal, numbers) => decimal.value(numbers[row], scratch),
            Values::WideDecimal(decimal, array) => {
                decimal.of_bytes(&array.value(row).to_be_bytes(), scratch).unwrap_or_default()
            }
            Values::TimeOfDay(tick, ticks) => tick.time_of_day(ticks[row], scratch),
            Values::Bytes(array) => Value::Bytes(array.value(row)),
            Values::Fixed(array) => Value::Bytes(array.value(row)),
            Values::Uuid(stored) => match stored.value(row, scratch) {
                Value::Bytes(bytes) if let Ok(uuid) = bytes.try_into() => Value::Uuid(uuid),
                Value::String(text) if let Some(uuid) = parse_uuid(text) => Value::Uuid(uuid),
                other => other,
            },
            Values::Geometry(kind, plain, measured) => {
                let whole = measured.as_ref().map(|cells| cells.value(row, scratch)).filter(|value| !value.is_null());
                let stored = whole.unwrap_or_else(|| plain.value(row, scratch));
                let geometry = match stored {
                    Value::Bytes(wkb) => Geometry::from_wkb(wkb, scratch).ok(),
                    _ => native::geometry(*kind, stored, scratch),
                };
                geometry.map_or(stored, Value::Geometry)
            }
            Values::List(offsets, items) => {
                Value::List(arena.alloc_slice_fill_iter(span(offsets).map(|item| items.value(item, scratch))))
            }
            Values::Map(offsets, sides) => {
                let entries =
                    span(offsets).map(|entry| (sides[0].value(entry, scratch), sides[1].value(entry, scratch)));
                Value::Map(arena.alloc_slice_fill_iter(entries))
            }
            Values::Record(members) => {
                let members = members.iter().map(|(name, cells)| (name.as_str(), cells.value(row, scratch)));
                Value::Record(arena.alloc(RecordValue { name: "", members: arena.alloc_slice_fill_iter(members) }))
            }
        }
    }
}

fn tick(unit: TimeUnit) -> Option<Tick> {
    match unit {
        TimeUnit::Second => None,
        TimeUnit::Millisecond => Some(Tick::Millisecond),
        TimeUnit::Microsecond => Some(Tick::Microsecond),
        TimeUnit::Nanosecond => Some(Tick::Nanosecond),
    }
}
