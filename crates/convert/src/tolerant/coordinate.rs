//! One coordinate: a number, or degrees such as `48.14 N` and `11°34'30"E`.

use geoingest_core::text::quoted;
use geoingest_core::{ScalarType, Scratch, Value, ValueError};

use super::number::{self, Numeral};
use super::{DecimalMark, is_missing};

/// What a hemisphere shows a coordinate to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Longitude,
    Latitude,
}

impl Side {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Longitude, Self::Latitude].into_iter().find(|side| side.name().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Longitude => "Longitude",
            Self::Latitude => "Latitude",
        }
    }

    /// Of text that [`degrees`] can read.
    pub fn of(degrees: &str) -> Option<Self> {
        degrees
            .contains(['E', 'W'])
            .then_some(Self::Longitude)
            .or(degrees.contains(['N', 'S']).then_some(Self::Latitude))
    }
}

#[inline]
pub(super) fn read<'a>(
    text: &'a str,
    side: Option<Side>,
    mark: Option<DecimalMark>,
    scratch: &'a Scratch,
) -> Result<Value<'a>, ValueError> {
    let is_number = text.as_bytes().last().is_some_and(u8::is_ascii_digit);
    if is_missing(text) && !text.eq_ignore_ascii_case("NaN") {
        return Ok(Value::Null);
    }
    let misfit = || ValueError::new(format_args!("{} is not a coordinate", quoted(text)));
    let plain = if is_number { number::read(text, ScalarType::Double, mark, scratch) } else { Err(misfit()) };
    plain.or_else(|error| match (degrees(text).ok_or(error)?, side.zip(Side::of(text))) {
        (_, Some((wanted, own))) if wanted != own => {
            let [own, wanted] = [own, wanted].map(|side| side.name().to_lowercase());
            Err(ValueError::new(format_args!("{} is a {own} and not a {wanted}", quoted(text))))
        }
        (degrees, _) => Ok(Value::Double(degrees)),
    })
}

/// Degrees that are marked as such, by a degree sign or a hemisphere.
pub(crate) fn degrees(text: &str) -> Option<f64> {
    const HEMISPHERES: [char; 4] = ['N', 'S', 'E', 'W'];
    const UNITS: [char; 10] = ['°', 'º', '\'', '′', '’', '"', '″', '”', ':', ' '];
    let bare = text.strip_suffix(HEMISPHERES).or_else(|| text.strip_prefix(HEMISPHERES));
    let unsigned = bare.or_else(|| text.contains(['°', 'º']).then(|| text.strip_prefix(['-', '+']).unwrap_or(text)))?;
    let is_negative = text.starts_with(['S', 'W', '-']) || text.ends_with(['S', 'W']);

    let mut parts = unsigned.split(UNITS).filter(|part| !part.is_empty());
    let (mut total, mut has_fraction) = (None, false);
    for (per_degree, part) in [1.0, 60.0, 3600.0].into_iter().zip(&mut parts) {
        if has_fraction || !part.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b',')) {
            return None;
        }
        has_fraction = part.contains(['.', ',']);
        let amount: f64 = if part.contains(',') { part.replace(',', ".").parse() } else { part.parse() }.ok()?;
        (total.is_none() || amount < 60.0).then_some(())?;
        total = Some(total.unwrap_or(0.0) + amount / per_degree);
    }
    total.filter(|_| parts.next().is_none()).map(|total| if is_negative { -total } else { total })
}

/// The number that a numeral is, taking a mark that is in doubt for the decimal one.
#[inline]
pub(crate) fn amount(text: &str, numeral: Numeral, scratch: &Scratch) -> Option<f64> {
    match number::read(text, ScalarType::Double, numeral.proves().or(numeral.doubt()), scratch) {
        Ok(Value::Double(amount)) => Some(amount).filter(|amount| amount.is_finite()),
        _ => None,
    }
}

/// Degrees have no thousands, so a mark in them is the decimal one.
pub(crate) fn is_degrees(amount: Option<f64>) -> bool {
    amount.is_some_and(|amount| amount.abs() <= 180.0)
}
