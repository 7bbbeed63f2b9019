//! Text to numbers, accepting what Java accepts.

/// Drops what Java's `trim` drops: everything up to U+0020, from both ends.
#[inline]
pub fn java_trim(text: &str) -> &str {
    match text.as_bytes() {
        [first, .., last] if *first > b' ' && *last > b' ' => text,
        _ => text.trim_matches(|c| c <= ' '),
    }
}

/// An optional sign and digits, with no blanks. `None` on overflow.
#[inline]
pub fn parse_long(text: &str) -> Option<i64> {
    text.parse().ok()
}

#[inline]
pub fn parse_double(text: &str) -> Option<f64> {
    short_decimal(text.as_bytes()).or_else(|| parse_real(text))
}

#[inline]
pub fn parse_float(text: &str) -> Option<f32> {
    parse_real(text)
}

/// The usual cell, such as `-12.345`. Its digits and its power of ten are both exact, so one division rounds correctly.
#[inline]
fn short_decimal(text: &[u8]) -> Option<f64> {
    const POWERS: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    let negative = *text.first()? == b'-';
    let digits = &text[usize::from(negative)..];
    if digits.len() >= POWERS.len() || !digits.last()?.is_ascii_digit() {
        return None;
    }
    let (mut mantissa, mut decimals) = (0_i64, 0);
    for (index, &byte) in digits.iter().enumerate() {
        if byte.is_ascii_digit() {
            mantissa = mantissa * 10 + i64::from(byte - b'0');
        } else if byte == b'.' && decimals == 0 {
            decimals = digits.len() - index - 1;
        } else {
            return None;
        }
    }
    #[expect(clippy::cast_precision_loss, reason = "fifteen digits fit exactly")]
    let magnitude = mantissa as f64 / POWERS[decimals];
    Some(f64::from_bits(magnitude.to_bits() | u64::from(negative) << 63))
}

fn parse_real<F: fast_float2::FastFloat>(text: &str) -> Option<F> {
    let text = java_trim(text);
    // Java knows only these spellings, so the country code NAN or the word "inf" is not a number.
    if matches!(text.strip_prefix(['+', '-']).unwrap_or(text), "NaN" | "Infinity") {
        return fast_float2::parse(text).ok();
    }
    let digits = text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text);
    digits.ends_with(|c: char| c.is_ascii_digit() || c == '.').then(|| fast_float2::parse(digits).ok())?
}

/// A size in bytes above zero, such as `500kB` or `1.5GiB`. As in GeoMesa, every unit is a power of 1,024.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it is positive, and saturates")]
pub fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let (digits, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let prefix = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
    let power = ["", "k", "m", "g", "t"].into_iter().zip(0..).find(|(known, _)| *known == prefix)?.1;
    let bytes = digits.trim().parse::<f64>().ok()? * 1024_f64.powi(power);
    (bytes >= 1.0).then_some(bytes as u64)
}
