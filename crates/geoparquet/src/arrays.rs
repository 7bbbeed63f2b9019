//! Arrays between the types of a batch and those of a file.

use std::sync::Arc;

use arrow_array::builder::{FixedSizeBinaryBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::{TimestampMicrosecondType as Micros, TimestampMillisecondType as Millis};
use arrow_array::{Array, ArrayRef, ListArray, MapArray, StructArray};
use arrow_schema::{DataType, TimeUnit};
use geoingest_core::parse_uuid;
use geoingest_core::text::quoted;
use uuid::Uuid;

use crate::{GeoParquetError, Result};

/// A date that microseconds cannot hold saturates, so the caller refuses its row.
pub(crate) fn convert(array: &ArrayRef, target: &DataType) -> Result<ArrayRef> {
    Ok(match (array.data_type(), target) {
        (source, _) if source == target => Arc::clone(array),
        (DataType::Timestamp(TimeUnit::Millisecond, _), DataType::Timestamp(TimeUnit::Microsecond, zone)) => {
            let micros = array.as_primitive::<Millis>().unary::<_, Micros>(|millis| millis.saturating_mul(1000));
            Arc::new(micros.with_timezone_opt(zone.clone()))
        }
        (DataType::Timestamp(TimeUnit::Microsecond, _), DataType::Timestamp(TimeUnit::Millisecond, zone)) => {
            let millis = array.as_primitive::<Micros>().unary::<_, Millis>(|micros| micros.div_euclid(1000));
            Arc::new(millis.with_timezone_opt(zone.clone()))
        }
        (DataType::FixedSizeBinary(16), DataType::Utf8) => uuids_to_text(array),
        (DataType::Utf8, DataType::FixedSizeBinary(16)) => uuids_from_text(array)?,
        (DataType::List(_), DataType::List(item)) => {
            let (_, offsets, items, nulls) = array.as_list::<i32>().clone().into_parts();
            Arc::new(ListArray::try_new(Arc::clone(item), offsets, convert(&items, item.data_type())?, nulls)?)
        }
        (DataType::Map(..), DataType::Map(entry, sorted)) if let DataType::Struct(sides) = entry.data_type() => {
            let (_, offsets, entries, nulls, _) = array.as_map().clone().into_parts();
            let columns = entries.columns().iter().zip(sides).map(|(column, side)| convert(column, side.data_type()));
            let entries = StructArray::try_new(sides.clone(), columns.collect::<Result<_>>()?, None)?;
            Arc::new(MapArray::try_new(Arc::clone(entry), offsets, entries, nulls, *sorted)?)
        }
        (source, _) => return Err(GeoParquetError::Malformed(format!("a column holds {source}, not {target}"))),
    })
}

fn uuids_to_text(array: &ArrayRef) -> ArrayRef {
    let mut texts = StringBuilder::with_capacity(array.len(), array.len() * 36);
    let mut buffer = [0; 36];
    for bytes in array.as_fixed_size_binary() {
        let uuid = bytes.and_then(|bytes| Uuid::from_slice(bytes).ok());
        texts.append_option(uuid.map(|uuid| &*uuid.hyphenated().encode_lower(&mut buffer)));
    }
    Arc::new(texts.finish())
}

fn uuids_from_text(array: &ArrayRef) -> Result<ArrayRef> {
    let mut uuids = FixedSizeBinaryBuilder::with_capacity(array.len(), 16);
    for text in array.as_string::<i32>() {
        match text.map(|text| parse_uuid(text).ok_or(text)) {
            Some(Ok(bytes)) => uuids.append_value(bytes)?,
            Some(Err(text)) => return Err(GeoParquetError::Malformed(format!("{} is not a UUID", quoted(text)))),
            None => uuids.append_null(),
        }
    }
    Ok(Arc::new(uuids.finish()))
}

/// The size of the values in these columns. A slice counts only its own.
pub fn content_bytes(columns: &[ArrayRef]) -> usize {
    let span = |offsets: &[i32]| {
        let (first, last) = (offsets[0].unsigned_abs() as usize, offsets[offsets.len() - 1].unsigned_abs() as usize);
        (first, last - first)
    };
    let beyond_offsets = |array: &ArrayRef| match array.data_type() {
        DataType::Utf8 => span(array.as_string::<i32>().offsets()).1,
        DataType::Binary => span(array.as_binary::<i32>().offsets()).1,
        DataType::Struct(_) => content_bytes(array.as_struct().columns()),
        DataType::List(_) => {
            let (first, count) = span(array.as_list::<i32>().offsets());
            content_bytes(&[array.as_list::<i32>().values().slice(first, count)])
        }
        DataType::Map(..) => {
            let (first, count) = span(array.as_map().offsets());
            content_bytes(array.as_map().entries().slice(first, count).columns())
        }
        _ => 0,
    };
    let own = |array: &ArrayRef| array.len() * array.data_type().primitive_width().unwrap_or(4);
    columns.iter().map(|array| own(array) + beyond_offsets(array)).sum()
}
