//! The statistics of a column chunk. They are read from plain values, so a dictionary's repeats cost nothing.

use parquet::basic::{ConvertedType, Type};
use parquet::data_type::ByteArray;
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::schema::types::ColumnDescriptor;

/// Longer extremes would swell the footer, so they are left out.
const LONGEST_TEXT: usize = 128;

type Range<T> = Option<(T, T)>;

pub(super) enum Extremes {
    Int32(Range<i32>),
    Int64(Range<i64>),
    Float(Range<f32>),
    Double(Range<f64>),
    Text(Range<Vec<u8>>),
    /// Bytes and geometries, whose order means nothing.
    Unordered,
}

impl Extremes {
    pub fn new(column: &ColumnDescriptor) -> Self {
        match column.physical_type() {
            Type::INT32 => Self::Int32(None),
            Type::INT64 => Self::Int64(None),
            Type::FLOAT => Self::Float(None),
            Type::DOUBLE => Self::Double(None),
            _ if column.converted_type() == ConvertedType::UTF8 => Self::Text(None),
            _ => Self::Unordered,
        }
    }

    pub fn observe(&mut self, plain: &[u8]) {
        let (words, long_words) = (plain.as_chunks().0.iter().copied(), plain.as_chunks().0.iter().copied());
        match self {
            Self::Int32(range) => widen(range, words.map(i32::from_le_bytes), |a, b| a < b),
            Self::Int64(range) => widen(range, long_words.map(i64::from_le_bytes), |a, b| a < b),
            Self::Float(range) => widen(range, words.map(f32::from_le_bytes), |a, b| a.total_cmp(b).is_lt()),
            Self::Double(range) => widen(range, long_words.map(f64::from_le_bytes), |a, b| a.total_cmp(b).is_lt()),
            Self::Text(range) => {
                let mut borrowed = range.as_ref().map(|(min, max)| (min.as_slice(), max.as_slice()));
                widen(&mut borrowed, counted_values(plain), |a, b| is_before(a, b));
                *range = borrowed.map(|(min, max)| (min.to_vec(), max.to_vec()));
            }
            Self::Unordered => {}
        }
    }

    /// In the total order NaN lies beyond the infinities, so it shows as an extreme. Readers disagree on where NaN
    /// sorts, and so a chunk that holds one has no extremes.
    pub fn statistics(self, nulls: u64) -> Statistics {
        fn of<T>(range: Range<T>, nulls: u64) -> ValueStatistics<T> {
            let (min, max) = range.unzip();
            ValueStatistics::new(min, max, None, Some(nulls), false)
        }
        fn of_floats<T: Copy + Into<f64>>(range: Range<T>, nulls: u64) -> ValueStatistics<T> {
            let has_nan = range.is_some_and(|(min, max)| min.into().is_nan() || max.into().is_nan());
            of(range.filter(|_| !has_nan), nulls).with_nan_count((!has_nan).then_some(0))
        }
        match self {
            Self::Int32(range) => Statistics::Int32(of(range, nulls).with_backwards_compatible_min_max(true)),
            Self::Int64(range) => Statistics::Int64(of(range, nulls).with_backwards_compatible_min_max(true)),
            Self::Float(range) => Statistics::Float(of_floats(range, nulls).with_backwards_compatible_min_max(true)),
            Self::Double(range) => Statistics::Double(of_floats(range, nulls).with_backwards_compatible_min_max(true)),
            Self::Text(range) => {
                let short = range.filter(|(min, max)| min.len().max(max.len()) <= LONGEST_TEXT);
                Statistics::ByteArray(of(short.map(|(min, max)| (ByteArray::from(min), ByteArray::from(max))), nulls))
            }
            Self::Unordered => Statistics::ByteArray(of(None, nulls)),
        }
    }
}

fn widen<T: Copy>(range: &mut Range<T>, mut values: impl Iterator<Item = T>, is_less: impl Fn(&T, &T) -> bool) {
    let Some(start) = range.or_else(|| values.next().map(|first| (first, first))) else { return };
    *range = Some(values.fold(start, |(min, max), value| {
        (if is_less(&value, &min) { value } else { min }, if is_less(&max, &value) { value } else { max })
    }));
}

/// The first eight bytes nearly always decide, which saves a call.
#[inline]
fn is_before(a: &[u8], b: &[u8]) -> bool {
    match (a.first_chunk(), b.first_chunk()) {
        (Some(&a), Some(&b)) if a != b => u64::from_be_bytes(a) < u64::from_be_bytes(b),
        _ => a < b,
    }
}

fn counted_values(mut plain: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (length, rest) = plain.split_first_chunk()?;
        let value;
        (value, plain) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        Some(value)
    })
}
