//! The logical types that Avro and Parquet share: decimals, timestamps and times of day.

use std::fmt::Write;

use bumpalo::collections::String as ArenaString;

use crate::outline::Holds;
use crate::{ScalarType, Scratch, Value};

/// A number as an integer and a power of ten. It is read as the first of Long, Double and String that holds every
/// number of its precision exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decimal {
    pub precision: u8,
    pub scale: u8,
}

impl Decimal {
    pub fn holds(self) -> Holds {
        if self.kind() == ScalarType::String { Holds::Numerals } else { self.kind().into() }
    }

    fn kind(self) -> ScalarType {
        match self {
            Self { precision: ..=18, scale: 0 } => ScalarType::Long,
            Self { precision: ..=15, scale: ..=15 } => ScalarType::Double,
            _ => ScalarType::String,
        }
    }

    /// A number with more digits than the precision allows is text, so that it is exact all the same.
    #[inline]
    #[expect(clippy::cast_precision_loss, reason = "both numbers fit exactly, so one division rounds correctly")]
    pub fn value(self, unscaled: i128, scratch: &Scratch) -> Value<'_> {
        match (self.kind(), i64::try_from(unscaled)) {
            (ScalarType::Long, Ok(number)) => Value::Long(number),
            (ScalarType::Double, Ok(number)) if number.unsigned_abs() < 10_u64.pow(15) => {
                Value::Double(number as f64 / 10_u64.pow(self.scale.into()) as f64)
            }
            _ => self.text(unscaled < 0, itoa::Buffer::new().format(unscaled.unsigned_abs()), scratch),
        }
    }

    /// From big-endian two's complement. `None` if it is empty, or longer than any precision needs.
    pub fn of_bytes<'a>(self, bytes: &[u8], scratch: &'a Scratch) -> Option<Value<'a>> {
        let is_negative = bytes.first().filter(|_| bytes.len() <= 128)?.cast_signed() < 0;
        if bytes.len() <= 16 {
            let unscaled = bytes.iter().fold(-i128::from(is_negative), |sum, byte| sum << 8 | i128::from(*byte));
            return Some(self.value(unscaled, scratch));
        }
        // Each decimal digit, least first. A negative number is the complement of its bytes, plus one.
        let digits = scratch.arena.alloc_slice_fill_copy(bytes.len() * 3, 0_u8);
        let mut multiply_and_add = |factor: u16, mut carry: u16| {
            for digit in digits.iter_mut() {
                carry += u16::from(*digit) * factor;
                (*digit, carry) = ((carry % 10) as u8, carry / 10);
            }
        };
        for byte in bytes {
            multiply_and_add(256, (if is_negative { !byte } else { *byte }).into());
        }
        multiply_and_add(1, is_negative.into());
        let text = ArenaString::from_iter_in(digits.iter().rev().map(|digit| char::from(b'0' + digit)), &scratch.arena);
        Some(match text.parse::<i128>() {
            Ok(magnitude) => self.value(if is_negative { -magnitude } else { magnitude }, scratch),
            Err(_) => self.text(is_negative, text.trim_start_matches('0'), scratch),
        })
    }

    fn text<'a>(self, is_negative: bool, digits: &str, scratch: &'a Scratch) -> Value<'a> {
        let scale = usize::from(self.scale);
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
        let mut text = ArenaString::with_capacity_in(digits.len() + scale + 3, &scratch.arena);
        text.extend(is_negative.then_some('-'));
        text.push_str(if whole.is_empty() { "0" } else { whole });
        if scale > 0 {
            text.push('.');
            text.extend(std::iter::repeat_n('0', scale - fraction.len()));
            text.push_str(fraction);
        }
        Value::String(text.into_bump_str())
    }
}

/// What a timestamp or a time of day counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tick {
    Millisecond = 1,
    Microsecond = 1_000,
    Nanosecond = 1_000_000,
}

impl Tick {
    /// From ticks since 1970 began. Digits finer than a millisecond are lost, and the loss is counted.
    #[inline]
    pub fn timestamp(self, ticks: i64, scratch: &Scratch) -> Value<'static> {
        if self == Self::Millisecond {
            return Value::Date(ticks);
        }
        scratch.whole_millis(u32::from(ticks % self as i64 != 0));
        Value::Date(ticks.div_euclid(self as i64))
    }

    /// From ticks since midnight, as text such as `08:30:00.250`.
    pub fn time_of_day(self, ticks: i64, scratch: &Scratch) -> Value<'_> {
        let per_second = self as u64 * 1000;
        let (seconds, fraction) = (ticks.unsigned_abs() / per_second, ticks.unsigned_abs() % per_second);
        let mut text = ArenaString::with_capacity_in(20, &scratch.arena);
        text.extend((ticks < 0).then_some('-'));
        // Writing to memory cannot fail.
        let _ = write!(text, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
        if fraction > 0 {
            let _ = write!(text, ".{fraction:0width$}", width = per_second.ilog10() as usize);
        }
        Value::String(text.into_bump_str())
    }
}
