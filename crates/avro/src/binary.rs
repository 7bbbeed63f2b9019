//! Avro's binary encoding. No length or count is trusted beyond the bytes that are there.

use std::num::NonZero;

use geoingest_core::{ReadError, RowError, Value, limits};

/// Why the end of a value cannot be found.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Damage {
    #[error("the data stops short")]
    CutShort,
    #[error("a number is too large for its type")]
    Overflow,
    #[error("a length is negative")]
    NegativeLength,
    #[error("a union index or an enum index is out of range")]
    UnionIndex,
    #[error("a boolean is neither 0 nor 1")]
    Boolean,
    #[error("the user data holds a value of an unknown Java class")]
    UnknownClass,
    #[error("the limit on nesting is {}", limits::NESTING)]
    TooDeep,
    #[error("the limit on record size is {} MiB", limits::RECORD_BYTES >> 20)]
    TooLarge,
    #[error("the limit on values in a record is 16 for each byte, and {} in all", limits::RECORD_VALUES)]
    TooManyValues,
    #[error("its schema gives it no bytes at all")]
    Empty,
}

impl Damage {
    #[cold]
    pub fn in_record(self, number: u64) -> ReadError {
        ReadError::Malformed(match self {
            Self::UnknownClass | Self::TooDeep | Self::TooLarge | Self::TooManyValues | Self::Empty => {
                format!("record {number}: {self}")
            }
            _ => format!("record {number}: the file is damaged: {self}"),
        })
    }
}

/// The most bytes that a long takes.
pub(crate) const LONG_BYTES: usize = 10;

pub(crate) struct Cursor<'a> {
    pub rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Damage> {
        self.rest.split_off(..length).ok_or(Damage::CutShort)
    }

    #[inline]
    pub fn fixed<const N: usize>(&mut self) -> Result<[u8; N], Damage> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or(Damage::CutShort)?;
        self.rest = rest;
        Ok(*bytes)
    }

    #[inline]
    pub fn long(&mut self) -> Result<i64, Damage> {
        let [mut byte] = self.fixed()?;
        let (mut zigzag, mut shift) = (u64::from(byte & 0x7f), 0);
        while byte >= 0x80 {
            [byte] = self.fixed()?;
            shift += 7;
            if shift == 63 && byte > 1 {
                return Err(Damage::Overflow);
            }
            zigzag |= u64::from(byte & 0x7f) << shift;
        }
        Ok(signed(zigzag))
    }

    /// A long that ends within the next eight bytes, if there are so many. It takes no branch on the length, which in
    /// a column of measurements cannot be predicted.
    #[inline]
    pub fn short_long(&mut self) -> Option<i64> {
        let word = u64::from_le_bytes(*self.rest.first_chunk()?);
        let ends = NonZero::new(!word & 0x8080_8080_8080_8080)?;
        self.rest = self.rest.get(ends.trailing_zeros() as usize / 8 + 1..)?;
        let bytes = word & (ends.get() ^ (ends.get() - 1));
        let pairs = bytes & 0x007f_007f_007f_007f | (bytes & 0x7f00_7f00_7f00_7f00) >> 1;
        let halves = pairs & 0x0000_3fff_0000_3fff | (pairs & 0x3fff_0000_3fff_0000) >> 2;
        Some(signed(halves & 0x0fff_ffff | (halves >> 32) << 28))
    }

    #[inline]
    pub fn int(&mut self) -> Result<i32, Damage> {
        self.long()?.try_into().map_err(|_| Damage::Overflow)
    }

    #[inline]
    pub fn boolean(&mut self) -> Result<bool, Damage> {
        match self.fixed()? {
            [byte @ (0 | 1)] => Ok(byte == 1),
            _ => Err(Damage::Boolean),
        }
    }

    #[inline]
    pub fn bytes(&mut self) -> Result<&'a [u8], Damage> {
        let length = self.long()?.try_into().map_err(|_| Damage::NegativeLength)?;
        self.take(length)
    }

    /// The branch of a union or the symbol of an enum.
    #[inline]
    pub fn choice<'c, T>(&mut self, choices: &'c [T]) -> Result<&'c T, Damage> {
        usize::try_from(self.long()?).ok().and_then(|index| choices.get(index)).ok_or(Damage::UnionIndex)
    }

    /// Whether another item of an array or map follows. `left` starts at 0, and counts down the current run.
    #[inline]
    pub fn has_item(&mut self, left: &mut u64) -> Result<bool, Damage> {
        if *left == 0 {
            let count = self.long()?;
            if count == 0 {
                return Ok(false);
            }
            if count < 0 {
                // The run's size in bytes, which serves only to skip it.
                self.long()?;
            }
            *left = count.unsigned_abs();
        }
        *left -= 1;
        Ok(true)
    }
}

#[inline]
fn signed(zigzag: u64) -> i64 {
    (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed()
}

#[inline]
pub(crate) fn write_long(number: i64, out: &mut Vec<u8>) {
    write_varint(((number << 1) ^ (number >> 63)).cast_unsigned(), out);
}

#[inline]
pub(crate) fn write_length(length: usize, out: &mut Vec<u8>) {
    write_varint((length as u64) << 1, out);
}

#[inline]
#[expect(clippy::cast_possible_truncation, reason = "seven bits are taken at a time")]
fn write_varint(mut zigzag: u64, out: &mut Vec<u8>) {
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

#[inline]
pub(crate) fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_length(bytes.len(), out);
    out.extend_from_slice(bytes);
}

/// Writes an array or a map as one run.
#[inline]
pub(crate) fn write_items<T>(items: &[T], out: &mut Vec<u8>, mut write: impl FnMut(&T, &mut Vec<u8>)) {
    if !items.is_empty() {
        write_length(items.len(), out);
        for item in items {
            write(item, out);
        }
    }
    out.push(0);
}

/// Writes `bytes` whose length is known only once `write` has made them.
pub(crate) fn write_framed(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    write(out);
    let end = out.len();
    write_length(end - start, out);
    let length_bytes = out.len() - end;
    out[start..].rotate_right(length_bytes);
}

#[expect(clippy::inline_always, reason = "so that this match and the column's become one")]
#[inline(always)]
pub(crate) fn write_scalar(value: Value<'_>, out: &mut Vec<u8>) {
    match value {
        Value::Null => {}
        Value::String(text) => write_bytes(text.as_bytes(), out),
        Value::Integer(number) => write_long(number.into(), out),
        Value::Long(number) | Value::Date(number) => write_long(number, out),
        Value::Float(number) => out.extend_from_slice(&number.to_le_bytes()),
        Value::Double(number) => out.extend_from_slice(&number.to_le_bytes()),
        Value::Boolean(truth) => out.push(truth.into()),
        Value::Uuid(bytes) => write_bytes(&bytes, out),
        Value::Bytes(bytes) => write_bytes(bytes, out),
        Value::Geometry(geometry) => write_bytes(geometry.wkb(), out),
        _ => unreachable!("a collection has no one way to be written"),
    }
}

#[inline]
pub(crate) fn check_record_size(bytes: usize) -> Result<(), RowError> {
    if bytes > limits::RECORD_BYTES { Err(RowError::new(Damage::TooLarge.to_string())) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_long_is_read_whatever_follows_it() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..10_000 {
            let (number, after) = (random.i64(..) >> random.u32(..64), random.u64(..).to_le_bytes());
            let mut bytes = Vec::new();
            write_long(number, &mut bytes);
            let expected = (bytes.len() <= 8).then_some((number, &after[..]));
            bytes.extend(after);
            let mut cursor = Cursor { rest: &bytes };
            assert_eq!(cursor.short_long().map(|own| (own, cursor.rest)), expected);
        }
    }
}
