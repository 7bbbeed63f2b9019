//! The rare spellings of numbers that Java also takes: digits of other scripts, and hexadecimal floats.

use geoingest_core::number::{java_trim, parse_double, parse_float, parse_long};

#[inline]
pub(crate) fn long(text: &str) -> Option<i64> {
    parse_long(text).or_else(|| long_in_any_script(text))
}

#[inline]
pub(crate) fn double(text: &str) -> Option<f64> {
    parse_double(text).or_else(|| hexadecimal(text, f64::MANTISSA_DIGITS, f64::MIN_EXP))
}

#[inline]
#[expect(clippy::cast_possible_truncation, reason = "it is already rounded to a Float's digits")]
pub(crate) fn float(text: &str) -> Option<f32> {
    parse_float(text).or_else(|| hexadecimal(text, f32::MANTISSA_DIGITS, f32::MIN_EXP).map(|number| number as f32))
}

/// The zero of each run of ten decimal digits that fits one UTF-16 code unit.
const ZEROS: [u32; 37] = [
    0x30, 0x660, 0x6F0, 0x7C0, 0x966, 0x9E6, 0xA66, 0xAE6, 0xB66, 0xBE6, 0xC66, 0xCE6, 0xD66, 0xDE6, 0xE50, 0xED0,
    0xF20, 0x1040, 0x1090, 0x17E0, 0x1810, 0x1946, 0x19D0, 0x1A80, 0x1A90, 0x1B50, 0x1BB0, 0x1C40, 0x1C50, 0xA620,
    0xA8D0, 0xA900, 0xA9D0, 0xA9F0, 0xAA50, 0xABF0, 0xFF10,
];

#[cold]
fn long_in_any_script(text: &str) -> Option<i64> {
    if text.is_ascii() {
        return None;
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    text.strip_prefix(['+', '-']).unwrap_or(text).chars().try_fold(0_i64, |number, character| {
        let digit = ZEROS.iter().map(|zero| u32::from(character).wrapping_sub(*zero)).find(|digit| *digit < 10)?;
        number.checked_mul(10)?.checked_add(sign * i64::from(digit))
    })
}

/// Reads `0x1.8p3`, rounded half to even for a type with this many bits and this least normal exponent.
#[cold]
fn hexadecimal(text: &str, precision: u32, min_exponent: i32) -> Option<f64> {
    let text = java_trim(text);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (digits, power) = unsigned.strip_prefix('0')?.strip_prefix(['x', 'X'])?.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let power = power.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(power);
    let power_digits = power.strip_prefix(['+', '-']).unwrap_or(power);
    if whole.len() + fraction.len() == 0 || power_digits.is_empty() || power_digits.bytes().any(|b| !b.is_ascii_digit())
    {
        return None;
    }
    let extreme = if power.starts_with('-') { i32::MIN } else { i32::MAX };
    let mut exponent = i64::from(power.parse().unwrap_or(extreme)) - 4 * i64::try_from(fraction.len()).ok()?;
    let mut bits = 0_u128;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u128::from(digit.to_digit(16)?);
        if bits >> 64 == 0 {
            bits = bits << 4 | digit;
        } else {
            // Digits this far down only break a tie.
            bits |= u128::from(digit != 0);
            exponent += 4;
        }
    }
    let excess = i64::from(128 - bits.leading_zeros()) - i64::from(precision);
    let dropped = excess.max(i64::from(min_exponent) - i64::from(precision) - exponent).clamp(0, 100);
    if dropped > 0 {
        bits = (bits + (1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
    }
    // In two halves, since the whole power of two may not be a Double.
    let exponent = i32::try_from((exponent + dropped).clamp(-2000, 2000)).ok()?;
    #[expect(clippy::cast_precision_loss, reason = "it was rounded to fit")]
    let magnitude = bits as f64 * 2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2);
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}
