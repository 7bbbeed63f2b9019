//! Kryo's numbers and strings. No count is trusted beyond the bytes that are there.

use bumpalo::collections::{String as ArenaString, Vec as ArenaVec};
use geoingest_core::{Scratch, ValueError, limits};

pub(super) type Outcome<T> = Result<T, ValueError>;

pub(super) fn cut_short() -> ValueError {
    ValueError::new("the Kryo data stops short")
}

/// The depth of what lies inside something at this depth.
pub(super) fn deeper(depth: usize) -> Outcome<usize> {
    let too_deep = || ValueError::new(format_args!("the limit on nesting is {}", limits::NESTING));
    (depth < limits::NESTING).then_some(depth + 1).ok_or_else(too_deep)
}

#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub rest: &'a [u8],
    pub scratch: &'a Scratch,
}

impl<'a> Input<'a> {
    pub fn new(bytes: &'a [u8], scratch: &'a Scratch) -> Self {
        Self { rest: bytes, scratch }
    }

    /// Reads something that has to take all the bytes.
    #[inline]
    pub fn whole<T>(mut self, read: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let found = read(&mut self)?;
        if self.rest.is_empty() {
            Ok(found)
        } else {
            Err(ValueError::new("the Kryo value is of another type, or damaged"))
        }
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Outcome<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(cut_short)
    }

    #[inline]
    pub fn fixed<const N: usize>(&mut self) -> Outcome<[u8; N]> {
        self.take(N)?.first_chunk().copied().ok_or_else(cut_short)
    }

    #[inline]
    pub fn boolean(&mut self) -> Outcome<bool> {
        match self.fixed()? {
            [byte @ (0 | 1)] => Ok(byte == 1),
            _ => Err(ValueError::new("a boolean is neither 0 nor 1")),
        }
    }

    #[inline]
    pub fn unsigned(&mut self) -> Outcome<u32> {
        let mut number = 0_u64;
        for shift in [0, 7, 14, 21, 28] {
            let [byte] = self.fixed()?;
            number |= u64::from(byte & 0x7f) << shift;
            if let (0..0x80, Ok(number)) = (byte, number.try_into()) {
                return Ok(number);
            }
        }
        Err(ValueError::new("a number has more than 32 bits"))
    }

    #[inline]
    pub fn signed(&mut self) -> Outcome<i32> {
        self.unsigned().map(unzigzag)
    }

    /// How many things follow, each of a byte at least. `None` stands for a null.
    pub fn count(&mut self) -> Outcome<Option<usize>> {
        match self.unsigned()? {
            u32::MAX => Ok(None),
            count => self.plausible(count).map(Some),
        }
    }

    /// A count that cannot be null.
    pub fn length(&mut self) -> Outcome<usize> {
        self.unsigned().and_then(|count| self.plausible(count))
    }

    pub fn fixed_length(&mut self) -> Outcome<usize> {
        self.fixed().and_then(|count| self.plausible(u32::from_be_bytes(count)))
    }

    fn plausible(&self, count: u32) -> Outcome<usize> {
        match count as usize {
            count if count > self.rest.len() => Err(cut_short()),
            count => Ok(count),
        }
    }

    #[inline]
    pub fn text(&mut self) -> Outcome<Option<&'a str>> {
        let first = *self.rest.first().ok_or_else(cut_short)?;
        if first < 0x80 {
            // ASCII, whose last byte has its top bit set.
            let last = self.rest.iter().position(|byte| *byte >= 0x80).ok_or_else(cut_short)?;
            let bytes = self.scratch.arena.alloc_slice_copy(self.take(last + 1)?);
            bytes[last] &= 0x7f;
            return utf8(bytes).map(Some);
        }
        self.take(1)?;
        let high_bits = if first & 0x40 == 0 { 0 } else { self.unsigned()? as usize };
        (high_bits << 6 | usize::from(first & 0x3f)).checked_sub(1).map(|units| self.utf16_units(units)).transpose()
    }

    /// Each unit is written as UTF-8 would write it, so a surrogate pair takes six bytes.
    fn utf16_units(&mut self, count: usize) -> Outcome<&'a str> {
        if self.rest.get(..count).ok_or_else(cut_short)?.is_ascii() {
            return utf8(self.take(count)?);
        }
        let mut units = ArenaVec::with_capacity_in(count, &self.scratch.arena);
        for _ in 0..count {
            let (unit, more) = match self.fixed()? {
                [byte @ 0..0x80] => (byte, 0),
                [byte @ 0xc0..0xe0] => (byte & 0x1f, 1),
                [byte @ 0xe0..0xf0] => (byte & 0x0f, 2),
                _ => return Err(not_text()),
            };
            let rest = Some(self.take(more)?).filter(|rest| rest.iter().all(|byte| byte & 0xc0 == 0x80));
            units.push(
                rest.ok_or_else(not_text)?
                    .iter()
                    .fold(u16::from(unit), |unit, byte| unit << 6 | u16::from(byte & 0x3f)),
            );
        }
        ArenaString::from_utf16_in(&units, &self.scratch.arena).map(ArenaString::into_bump_str).map_err(|_| not_text())
    }
}

#[inline]
pub(super) fn unzigzag(number: u32) -> i32 {
    (number >> 1).cast_signed() ^ -(number & 1).cast_signed()
}

pub(super) fn utf8(bytes: &[u8]) -> Outcome<&str> {
    str::from_utf8(bytes).map_err(|_| not_text())
}

fn not_text() -> ValueError {
    ValueError::new("the text is not Unicode")
}
