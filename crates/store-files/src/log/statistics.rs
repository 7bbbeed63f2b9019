//! The statistics by which readers skip a file, taken from its footer.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields, Schema};
use delta_kernel::engine::arrow_conversion::TryIntoKernel;
use geoingest_core::date;
use geoingest_geoparquet::Layout;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::statistics::{Statistics, ValueStatistics};
use serde_json::{Map, Value as Json, json};

use crate::fault::Result;

/// Every file of a wide type would otherwise swell the log.
const LEADING_COLUMNS: usize = 32;

/// The leading attributes that have an order, the default date, the id and the boxes.
fn columns(layout: &Layout) -> impl Iterator<Item = &FieldRef> {
    let always = [layout.feature_type().default_date(), Some(layout.id_column())];
    let is_kept = move |(index, field): &(usize, &FieldRef)| match field.data_type() {
        DataType::Struct(_) => true,
        DataType::Binary | DataType::Boolean | DataType::List(_) | DataType::Map(..) => false,
        _ => *index < LEADING_COLUMNS.min(layout.id_column()) || always.contains(&Some(*index)),
    };
    layout.schema().fields().iter().enumerate().filter(is_kept).map(|(_, field)| field)
}

/// Every field optional, a box's sides too, and with each leaf's type as `leaf` gives it.
fn loosened<'a>(fields: impl Iterator<Item = &'a FieldRef>, leaf: fn(&DataType) -> DataType) -> Fields {
    let kind = |field: &FieldRef| match field.data_type() {
        DataType::Struct(sides) => DataType::Struct(loosened(sides.iter(), leaf)),
        other => leaf(other),
    };
    fields.map(|field| Field::new(field.name(), kind(field), true)).collect()
}

/// A required field would ask every writer of the table to enforce it.
pub(super) fn table_schema(layout: &Layout) -> Result<delta_kernel::schema::SchemaRef> {
    Ok(Arc::new((&Schema::new(loosened(layout.schema().fields().iter(), DataType::clone))).try_into_kernel()?))
}

/// The schema of what [`of_file`] writes.
pub(super) fn schema(layout: &Layout) -> Schema {
    let per_column = |name, leaf| Field::new(name, DataType::Struct(loosened(columns(layout), leaf)), true);
    Schema::new(vec![
        Field::new("numRecords", DataType::Int64, true),
        per_column("nullCount", |_| DataType::Int64),
        per_column("minValues", DataType::clone),
        per_column("maxValues", DataType::clone),
    ])
}

pub(crate) fn of_file(layout: &Layout, footer: &ParquetMetaData) -> String {
    of_row_groups(layout, footer.row_groups()).to_string()
}

pub(crate) fn of_row_groups(layout: &Layout, row_groups: &[RowGroupMetaData]) -> Json {
    let kept: foldhash::HashMap<_, _> = columns(layout).map(|field| (field.name(), field.data_type())).collect();
    let [mut nulls, mut least, mut greatest] = [(); 3].map(|()| Json::Object(Map::new()));
    for (leaf, column) in row_groups.iter().take(1).flat_map(RowGroupMetaData::columns).enumerate() {
        let path = column.column_path().parts();
        let Some(kind) = kept.get(&path[0]) else { continue };
        let set = |object: &mut Json, value| *path.iter().fold(object, |object, key| &mut object[key]) = value;
        let chunks: Vec<_> = row_groups.iter().map(|row_group| row_group.column(leaf)).collect();
        set(&mut nulls, json!(chunks.iter().map(|chunk| null_count(chunk)).sum::<Option<u64>>()));
        if let Some([min, max]) = extremes(&chunks, kind) {
            set(&mut least, min);
            set(&mut greatest, max);
        }
    }
    let rows: i64 = row_groups.iter().map(RowGroupMetaData::num_rows).sum();
    json!({"numRecords": rows, "nullCount": nulls, "minValues": least, "maxValues": greatest})
}

fn null_count(chunk: &ColumnChunkMetaData) -> Option<u64> {
    chunk.statistics()?.null_count_opt()
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Extreme<'a> {
    Whole(i64),
    Real(f64),
    Text(&'a str),
}

/// `None` unless both are known for every chunk that has values, and JSON can spell them.
fn extremes(chunks: &[&ColumnChunkMetaData], kind: &DataType) -> Option<[Json; 2]> {
    fn both<'a, T>(
        of: &'a ValueStatistics<T>,
        wrap: impl Fn(&'a T) -> Option<Extreme<'a>>,
    ) -> Option<[Extreme<'a>; 2]> {
        Some([wrap(of.min_opt()?)?, wrap(of.max_opt()?)?])
    }
    let mut range: Option<[Extreme<'_>; 2]> = None;
    for chunk in chunks.iter().filter(|chunk| null_count(chunk) != Some(chunk.num_values().unsigned_abs())) {
        let [min, max] = match chunk.statistics()? {
            Statistics::Int32(of) => both(of, |&number| Some(Extreme::Whole(number.into()))),
            Statistics::Int64(of) => both(of, |&number| Some(Extreme::Whole(number))),
            Statistics::Float(of) => both(of, |&number| Some(Extreme::Real(number.into()))),
            Statistics::Double(of) => both(of, |&number| Some(Extreme::Real(number))),
            Statistics::ByteArray(of) => both(of, |text| text.as_utf8().ok().map(Extreme::Text)),
            _ => None,
        }?;
        let [least, greatest] = range.unwrap_or([min, max]);
        range = Some([if min < least { min } else { least }, if max > greatest { max } else { greatest }]);
    }
    let [min, max] = range?.map(|extreme| match extreme {
        Extreme::Whole(micros) if matches!(kind, DataType::Timestamp(..)) => {
            // Some readers have no year 0.
            let text = date::iso_bytes(micros / 1000).filter(|text| !text.starts_with(b"0000"))?;
            Some(json!(str::from_utf8(&text).ok()?))
        }
        Extreme::Whole(number) => Some(json!(number)),
        Extreme::Real(number) => number.is_finite().then(|| json!(number)),
        Extreme::Text(text) => Some(json!(text)),
    });
    Some([min?, max?])
}
