//! A file's columns as Arrow fields, and what those hold.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, TimeUnit};
use geoingest_core::ScalarType;
use geoingest_core::logical::Decimal;
use geoingest_core::outline::{Holds, Leaf};
use geoingest_core::text::quoted;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::basic::{LogicalType, Type as PhysicalType};
use parquet::schema::types::ColumnDescPtr;

use super::malformed;
use crate::Result;

const UUID: &str = "uuid";

/// With what the library's own reading of the schema leaves out.
pub(super) fn of_file(plain: &ArrowReaderMetadata) -> Result<Fields> {
    let mut leaves = plain.parquet_schema().columns().iter();
    plain.schema().fields().iter().map(|field| refined(field, &mut leaves)).collect()
}

fn refined(field: &Field, leaves: &mut std::slice::Iter<'_, ColumnDescPtr>) -> Result<Arc<Field>> {
    let data_type = match field.data_type() {
        DataType::List(item) => DataType::List(refined(item, leaves)?),
        DataType::Map(entries, is_sorted) => DataType::Map(refined(entries, leaves)?, *is_sorted),
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|field| refined(field, leaves)).collect::<Result<_>>()?)
        }
        // The library would drop the months.
        DataType::Interval(_) => {
            let name = quoted(field.name());
            return Err(malformed(format!("the column {name} holds intervals: write it again with them as text")));
        }
        other => match leaves.next().map(|leaf| (leaf.physical_type(), leaf.logical_type_ref())) {
            // Nanoseconds would wrap round after the year 2262.
            Some((PhysicalType::INT96, _)) => DataType::Timestamp(TimeUnit::Microsecond, None),
            Some((_, Some(LogicalType::Uuid))) => return Ok(as_uuid(field)),
            Some((_, Some(LogicalType::Enum))) => DataType::Utf8,
            _ => other.clone(),
        },
    };
    Ok(Arc::new(field.clone().with_data_type(data_type)))
}

pub(super) fn as_uuid(field: &Field) -> Arc<Field> {
    Arc::new(field.clone().with_metadata(HashMap::from([(UUID.to_owned(), String::new())])))
}

pub(super) fn is_uuid(field: &Field) -> bool {
    field.metadata().contains_key(UUID)
}

pub(super) fn decimal(precision: u8, scale: i8) -> Option<Decimal> {
    Some(Decimal { precision, scale: scale.try_into().ok()? })
}

pub(super) fn gather_leaves(field: &Field, outer: &[String], leaves: &mut Vec<Leaf>) {
    let path = [outer, std::slice::from_ref(field.name())].concat();
    match field.data_type() {
        DataType::Struct(members) => members.iter().for_each(|member| gather_leaves(member, &path, leaves)),
        _ => leaves.push(Leaf::new(path, holds(field))),
    }
}

fn holds(field: &Field) -> Holds {
    use DataType::{Float16, Float32, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32};
    match field.data_type() {
        _ if is_uuid(field) => ScalarType::Uuid.into(),
        DataType::Boolean => ScalarType::Boolean.into(),
        Int8 | Int16 | Int32 | UInt8 | UInt16 => ScalarType::Integer.into(),
        Int64 | UInt32 => ScalarType::Long.into(),
        DataType::UInt64 => Holds::Numerals,
        Float16 | Float32 => ScalarType::Float.into(),
        DataType::Float64 => ScalarType::Double.into(),
        DataType::Decimal128(precision, scale) | DataType::Decimal256(precision, scale) => {
            decimal(*precision, *scale).map_or(Holds::Numerals, Decimal::holds)
        }
        DataType::Date32 | DataType::Timestamp(..) => ScalarType::Date.into(),
        DataType::Utf8 | DataType::Time32(_) | DataType::Time64(_) => ScalarType::String.into(),
        DataType::Binary | DataType::FixedSizeBinary(_) => ScalarType::Bytes.into(),
        DataType::List(item) => Holds::list_of(holds(item)),
        DataType::Map(entry, _)
            if let DataType::Struct(sides) = entry.data_type()
                && let [key, value] = &sides[..] =>
        {
            Holds::map_of(holds(key), holds(value))
        }
        _ => Holds::Anything,
    }
}
