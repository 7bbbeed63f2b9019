//! One level of a scheme: which folder a value belongs in.

use std::fmt::Write;

use geoingest_core::date::{Civil, MILLIS_PER_DAY, days_since_epoch};
use geoingest_core::text::java_text;
use geoingest_core::{Scratch, Value};
use murmur3::murmur3_32_of_slice;

use super::curve;
use crate::folder::write_safe_name;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Level {
    pub attribute: usize,
    pub rule: Rule,
    /// What a folder's name has before its `=`. The hyphen in it keeps it from being the name of a column.
    pub key: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule {
    Time(Period),
    Z2 { bits: u32 },
    Xz2 { bits: u32 },
    Whole,
    Prefix { width: u32 },
    Multiple { divisor: u32 },
    Decimals { scale: u32 },
    Hash { buckets: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Period {
    Year,
    Month,
    Week,
    Day,
    Hour,
    Minute,
}

/// What the rows of one folder share. It is cheaper to find than the folder's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Cell<'a> {
    Null,
    Number(i64),
    Text(&'a str),
}

impl Level {
    pub fn new(attribute: usize, name: &str, rule: Rule) -> Self {
        let mut key = String::new();
        write_safe_name(name, &mut key);
        let suffix = match rule {
            Rule::Time(period) => format!("-{period:?}").to_lowercase(),
            Rule::Z2 { bits } => format!("-z2-{bits}"),
            Rule::Xz2 { bits } => format!("-xz2-{bits}"),
            Rule::Whole => "-value".into(),
            Rule::Prefix { width } => format!("-width-{width}"),
            Rule::Multiple { divisor } => format!("-divisor-{divisor}"),
            Rule::Decimals { scale } => format!("-scale-{scale}"),
            Rule::Hash { buckets } => format!("-hash-{buckets}"),
        };
        Self { attribute, rule, key: key + &suffix }
    }

    #[inline]
    pub fn cell<'a>(&self, value: Value<'a>, scratch: &'a Scratch) -> Cell<'a> {
        let multiple = |number: i64, of: u32| Cell::Number(number.saturating_sub(number.rem_euclid(of.into())));
        match (self.rule, value) {
            (_, Value::Null) => Cell::Null,
            (Rule::Time(period), Value::Date(millis)) => period.start(millis).map_or(Cell::Null, Cell::Number),
            (Rule::Z2 { bits }, Value::Geometry(point)) => {
                point.xy().map_or(Cell::Null, |(x, y)| Cell::Number((curve::z2(x, y) >> (64 - bits)).cast_signed()))
            }
            (Rule::Xz2 { bits }, Value::Geometry(geometry)) => {
                geometry.bounds().map_or(Cell::Null, |bounds| Cell::Number(curve::xz2(bounds, bits / 2)))
            }
            (Rule::Prefix { width }, Value::String(text)) => {
                Cell::Text(text.char_indices().nth(width as usize).map_or(text, |(end, _)| &text[..end]))
            }
            (Rule::Multiple { divisor }, Value::Integer(number)) => multiple(number.into(), divisor),
            (Rule::Multiple { divisor }, Value::Long(number)) => multiple(number, divisor),
            (Rule::Decimals { scale }, _) => Cell::Text(keep_decimals(value, scale, scratch)),
            (Rule::Hash { buckets }, _) => Cell::Number(((hash(value) & 0x7fff_ffff) % buckets).into()),
            _ => Cell::Text(java_text(value, scratch)),
        }
    }

    pub fn folder(&self, cell: Cell<'_>) -> String {
        let mut folder = format!("{}=", self.key);
        match (cell, self.rule) {
            (Cell::Null, _) => folder += "__HIVE_DEFAULT_PARTITION__",
            (Cell::Text(text), _) => write_safe_name(text, &mut folder),
            (Cell::Number(start), Rule::Time(period)) => folder += &period.name(start),
            (Cell::Number(cell), Rule::Z2 { bits } | Rule::Xz2 { bits }) => {
                let _ = write!(folder, "{cell:0digits$x}", digits = bits.div_ceil(4) as usize);
            }
            (Cell::Number(number), _) => folder += &number.to_string(),
        }
        folder + "/"
    }
}

impl Period {
    #[inline]
    fn start(self, millis: i64) -> Option<i64> {
        let floor = |length: i64, origin: i64| millis.checked_sub(millis.checked_sub(origin)?.rem_euclid(length));
        match self {
            Self::Year => days_since_epoch(Civil::at(millis).year, 1, 1)?.checked_mul(MILLIS_PER_DAY),
            Self::Month => {
                let Civil { year, month, .. } = Civil::at(millis);
                days_since_epoch(year, month, 1)?.checked_mul(MILLIS_PER_DAY)
            }
            // The fifth day of 1970 was a Monday.
            Self::Week => floor(7 * MILLIS_PER_DAY, 4 * MILLIS_PER_DAY),
            Self::Day => floor(MILLIS_PER_DAY, 0),
            Self::Hour => floor(3_600_000, 0),
            Self::Minute => floor(60_000, 0),
        }
    }

    fn name(self, start: i64) -> String {
        let Civil { year, month, day, hour, minute, .. } = Civil::at(start);
        match self {
            Self::Year => format!("{year:04}"),
            Self::Month => format!("{year:04}-{month:02}"),
            Self::Week | Self::Day => format!("{year:04}-{month:02}-{day:02}"),
            Self::Hour => format!("{year:04}-{month:02}-{day:02}-{hour:02}"),
            Self::Minute => format!("{year:04}-{month:02}-{day:02}-{hour:02}-{minute:02}"),
        }
    }
}

/// Cuts the number's digits, since scaling it would put 0.29 with 0.28.
fn keep_decimals<'a>(number: Value<'_>, scale: u32, scratch: &'a Scratch) -> &'a str {
    let mut digits = bumpalo::collections::String::new_in(&scratch.arena);
    let _ = match number {
        Value::Float(number) => write!(digits, "{number}"),
        Value::Double(number) => write!(digits, "{number}"),
        _ => Ok(()),
    };
    let digits = digits.into_bump_str();
    let Some(point) = digits.find('.') else { return digits };
    digits[..digits.len().min(point + 1 + scale as usize)].trim_end_matches('0').trim_end_matches('.')
}

/// The hash of Iceberg's buckets, which GeoMesa uses.
fn hash(value: Value<'_>) -> u32 {
    let of = |bytes: &[u8]| murmur3_32_of_slice(bytes, 0);
    match value {
        Value::String(text) => of(text.as_bytes()),
        Value::Bytes(bytes) => of(bytes),
        Value::Uuid(bytes) => of(&bytes),
        Value::Integer(number) => of(&i64::from(number).to_le_bytes()),
        Value::Long(number) => of(&number.to_le_bytes()),
        Value::Date(millis) => of(&millis.wrapping_mul(1000).to_le_bytes()),
        // Adding zero makes a negative zero positive.
        Value::Float(number) => of(&(f64::from(number) + 0.0).to_le_bytes()),
        Value::Double(number) => of(&(number + 0.0).to_le_bytes()),
        _ => 0,
    }
}
