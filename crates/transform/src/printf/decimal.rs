//! Real numbers as Java formats them: the shortest digits that identify the number, rounded half up.
//! So 2.675 to two places is 2.68, although the Double is a little less.

use bumpalo::collections::String as ArenaString;

/// The magnitude `0.digits` times ten to the `point`. The first digit is 0 only if all are.
#[derive(Clone, Copy)]
pub(super) struct Decimal {
    digits: [u8; 24],
    point: isize,
}

impl Decimal {
    /// Of a finite number.
    pub fn of(number: f64) -> Self {
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format_finite(number.abs());
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let whole = mantissa.bytes().position(|byte| byte == b'.').unwrap_or(mantissa.len());
        let all = mantissa.bytes().filter(u8::is_ascii_digit);
        let zeros = if number == 0.0 { 0 } else { all.clone().take_while(|digit| *digit == b'0').count() };
        let mut digits = [b'0'; 24];
        digits.iter_mut().zip(all.skip(zeros)).for_each(|(place, digit)| *place = digit);
        Self { digits, point: whole.cast_signed() - zeros.cast_signed() + exponent.parse::<isize>().unwrap_or(0) }
    }

    fn digit(&self, place: isize) -> u8 {
        self.digits.get(place.cast_unsigned()).copied().unwrap_or(b'0')
    }

    /// Rounds so that the first `kept` digits say all.
    fn rounded(mut self, kept: isize) -> Self {
        if self.digit(kept) < b'5' {
            return self;
        }
        if let Some(last) = self.digits[..kept.cast_unsigned()].iter().rposition(|digit| *digit != b'9') {
            self.digits[last] += 1;
            self.digits[last + 1..].fill(b'0');
        } else {
            self.digits.fill(b'0');
            self.digits[0] = b'1';
            self.point += 1;
        }
        self
    }

    fn write_digits(&self, point: isize, places: usize, groups: bool, keeps_point: bool, out: &mut ArenaString<'_>) {
        write_whole((point.min(1) - 1..point).map(|place| self.digit(place)), groups, out);
        if places > 0 || keeps_point {
            out.push('.');
        }
        (point..).take(places).for_each(|place| out.push(self.digit(place).into()));
    }

    pub fn write_plain(self, places: usize, groups: bool, keeps_point: bool, out: &mut ArenaString<'_>) {
        let rounded = self.rounded(self.point + places.cast_signed());
        rounded.write_digits(rounded.point, places, groups, keeps_point, out);
    }

    pub fn write_scientific(self, places: usize, keeps_point: bool, out: &mut ArenaString<'_>) {
        let rounded = self.rounded(1 + places.cast_signed());
        rounded.write_digits(1, places, false, keeps_point, out);
        let exponent = rounded.point - 1;
        out.push_str(if exponent < 0 { "e-" } else { "e+" });
        out.push_str(if exponent.abs() < 10 { "0" } else { "" });
        out.push_str(itoa::Buffer::new().format(exponent.abs()));
    }

    pub fn write_general(self, significant: usize, groups: bool, out: &mut ArenaString<'_>) {
        let rounded = self.rounded(significant.cast_signed());
        match significant.checked_add_signed(-rounded.point) {
            Some(places) if rounded.point > -4 => rounded.write_digits(rounded.point, places, groups, false, out),
            _ => self.write_scientific(significant - 1, false, out),
        }
    }
}

pub(super) fn write_whole(mut digits: impl ExactSizeIterator<Item = u8>, groups: bool, out: &mut ArenaString<'_>) {
    while let Some(digit) = digits.next() {
        out.push(digit.into());
        if groups && digits.len() > 0 && digits.len().is_multiple_of(3) {
            out.push(',');
        }
    }
}
