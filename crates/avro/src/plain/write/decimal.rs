//! From the digits of a number to the bytes of a decimal, with no float in between.

use geoingest_core::logical::Decimal;

/// Room for the highest precision, and a sign.
const MOST_BYTES: usize = 112;

/// Big-endian two's complement.
pub(super) struct Unscaled {
    bytes: [u8; MOST_BYTES],
    /// The bytes before this only repeat the sign.
    start: usize,
    pub is_rounded: bool,
}

impl Unscaled {
    /// Digits past the scale round half away from zero. `None` if the text is no number, or one that is too large.
    pub fn of(text: &str, Decimal { precision, scale }: Decimal) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = whole.bytes().chain(fraction.bytes());
        (digits.clone().next().is_some() && digits.clone().all(|digit| digit.is_ascii_digit())).then_some(())?;
        let zeros = digits.clone().take_while(|digit| *digit == b'0').count();
        let mut digits = digits.skip(zeros).map(|digit| digit - b'0').peekable();
        // How many digits the unscaled number has. Below zero, even the first is too small to round up.
        let wanted = i64::try_from(whole.len()).ok()? - i64::try_from(zeros).ok()?
            + i64::from(exponent.parse::<i32>().ok()?)
            + i64::from(scale);
        let wanted = if digits.peek().is_none() { 0 } else { wanted };
        (wanted <= precision.into()).then_some(())?;

        let mut own = Self { bytes: [0; MOST_BYTES], start: MOST_BYTES - 1, is_rounded: false };
        let mut is_all_nines = true;
        for _ in 0..wanted {
            let digit = digits.next().unwrap_or(0);
            is_all_nines &= digit == 9;
            own.multiply_and_add(10, digit);
        }
        if wanted >= 0 && digits.peek().is_some_and(|digit| *digit >= 5) {
            (!is_all_nines || wanted < precision.into()).then_some(())?;
            own.multiply_and_add(1, 1);
        }
        own.is_rounded = digits.any(|digit| digit != 0);
        own.start -= 1;
        if mantissa.starts_with('-') {
            own.negate();
        }
        while matches!(own.bytes[own.start..], [0, 0..=0x7f, ..] | [0xff, 0x80..=0xff, ..]) {
            own.start += 1;
        }
        Some(own)
    }

    fn multiply_and_add(&mut self, factor: u16, addend: u8) {
        let mut carry = addend;
        for byte in self.bytes[self.start..].iter_mut().rev() {
            [carry, *byte] = (u16::from(*byte) * factor + u16::from(carry)).to_be_bytes();
        }
        if carry > 0 {
            self.start -= 1;
            self.bytes[self.start] = carry;
        }
    }

    fn negate(&mut self) {
        let mut carry = true;
        for byte in self.bytes[self.start..].iter_mut().rev() {
            (*byte, carry) = (!*byte).overflowing_add(carry.into());
        }
    }

    /// As few as hold it.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    /// Exactly `size` bytes, if it fits in them.
    pub fn widened(&self, size: usize) -> Option<impl Iterator<Item = u8>> {
        let sign = if self.bytes[self.start] < 0x80 { 0 } else { 0xff };
        let padding = size.checked_sub(self.bytes().len()).filter(|_| size <= geoingest_core::limits::RECORD_BYTES)?;
        Some(std::iter::repeat_n(sign, padding).chain(self.bytes().iter().copied()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_integer_arithmetic() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..20_000 {
            let (number, exponent) = (random.i128(..) >> random.u32(40..128), random.i32(-12..4));
            let decimal = Decimal { precision: random.u8(6..32), scale: random.u8(..7) };
            let shift = exponent + i32::from(decimal.scale);
            let power = 10_i128.pow(shift.unsigned_abs());
            let exact = if shift < 0 { (number.abs() + power / 2) / power * number.signum() } else { number * power };
            let fits = exact.abs() < 10_i128.pow(decimal.precision.into());
            let expected = fits.then(|| (exact.to_be_bytes().to_vec(), shift < 0 && number % power != 0));
            let own = Unscaled::of(&format!("{number}e{exponent}"), decimal);
            assert_eq!(own.map(|own| (own.widened(16).unwrap().collect(), own.is_rounded)), expected, "{number}");
        }
    }
}
