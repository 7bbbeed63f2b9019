//! Numbers with either decimal mark, and with or without groups of thousands.

use geoingest_core::number::parse_double;
use geoingest_core::text::quoted;
use geoingest_core::{ScalarType, Scratch, Value, ValueError, coerce_scalar};

use super::{DecimalMark, ambiguous_number};

/// What it takes to hold a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Size {
    Integer,
    Long,
    /// A Long that a Double would round.
    WideLong,
    Fraction,
    /// Such as `12E3`, which is as likely a code.
    BareExponent,
    /// Digits that no number would give back: a leading zero, too many, a telephone number or an IP address.
    Code,
}

impl Size {
    pub fn of_whole(number: i64) -> Self {
        match i32::try_from(number) {
            Ok(_) => Self::Integer,
            Err(_) if number.unsigned_abs() <= 1 << 53 => Self::Long,
            Err(_) => Self::WideLong,
        }
    }
}

/// What a text is under each decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Numeral {
    pub point: Option<Size>,
    pub comma: Option<Size>,
}

impl Numeral {
    const INTEGER: Self = Self { point: Some(Size::Integer), comma: Some(Size::Integer) };
    const FRACTION: Self = Self { point: Some(Size::Fraction), comma: None };

    /// What [`Self::of`] gives for the first `length` bytes, if they are a short and plain number that is not near the
    /// end. It looks at all the digits at once, since a loop over them is mispredicted whenever their count changes.
    #[inline]
    pub fn usual(bytes: &[u8], length: usize) -> Option<Self> {
        const EACH: u128 = u128::MAX / 0xff;
        let sign = usize::from(*bytes.first()? == b'-');
        let window: &[u8; 16] = bytes[sign..].first_chunk()?;
        let length = length.checked_sub(sign).filter(|length| (1..16).contains(length))?;
        let values = u128::from_le_bytes(*window) ^ (EACH * 0x30);
        // The top bit of each byte that is no digit.
        let others = (((values & (EACH * 0x7f)) + EACH * 0x76) | values) & ((EACH * 0x80) >> (8 * (16 - length)));
        if others == 0 {
            return (length < 10 && (window[0] != b'0' || length == 1)).then_some(Self::INTEGER);
        }
        let whole = others.trailing_zeros() as usize / 8;
        let is_fraction = others.is_power_of_two() && window[whole] == b'.' && !matches!(length - whole - 1, 0 | 3);
        is_fraction.then_some(Self::FRACTION)
    }

    #[inline]
    pub fn of(text: &str, scratch: &Scratch) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text).as_bytes();
        let whole = digits(unsigned);
        // Nearly every cell is one of these two.
        match unsigned[whole..] {
            [] if whole == 1 || (matches!(whole, 2..10) && unsigned[0] != b'0') => {
                return Some(Self::INTEGER);
            }
            [b'.', ref rest @ ..]
                if matches!(rest.len(), 1 | 2 | 4..100) && whole < 100 && digits(rest) == rest.len() =>
            {
                return Some(Self::FRACTION);
            }
            _ => {}
        }
        let size = |mark| plain(text, mark, scratch).map(|plain| size_of(text, plain));
        let numeral = Self { point: size(DecimalMark::Point), comma: size(DecimalMark::Comma) };
        numeral.point.or(numeral.comma).map(|_| numeral)
    }

    /// The only mark under which it is a number.
    pub fn proves(self) -> Option<DecimalMark> {
        match (self.point, self.comma) {
            (Some(_), None) => Some(DecimalMark::Point),
            (None, Some(_)) => Some(DecimalMark::Comma),
            _ => None,
        }
    }

    pub fn size(self, mark: DecimalMark) -> Option<Size> {
        if mark == DecimalMark::Point { self.point } else { self.comma }
    }

    /// For a text such as `1,234`, which is another number under each mark: the mark that makes it a fraction.
    pub fn doubt(self) -> Option<DecimalMark> {
        match (self.point?, self.comma?) {
            (point, comma) if point == comma => None,
            (Size::Fraction, _) => Some(DecimalMark::Point),
            _ => Some(DecimalMark::Comma),
        }
    }
}

#[inline]
fn digits(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

fn size_of(text: &str, plain: &str) -> Size {
    let is_telephone = || plain.starts_with('+') && plain.len() > 8 && !text.contains(['.', ',', 'e', 'E']);
    let is_address = || text.split('.').count() == 4 && text.split('.').all(|group| group.parse::<u8>().is_ok());
    match size_of_plain(plain) {
        Size::Fraction if text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'e' | b'E')) => Size::BareExponent,
        Size::Integer | Size::Long | Size::WideLong if is_telephone() || is_address() => Size::Code,
        size => size,
    }
}

fn size_of_plain(plain: &str) -> Size {
    if plain.len() > 1 && plain.starts_with('0') && !plain.contains('.') && !plain.starts_with("0e") {
        return Size::Code;
    }
    if !plain.contains(['.', 'e', 'I']) {
        return plain.parse().map_or(Size::Code, Size::of_whole);
    }
    let is_held =
        !plain.contains('e') || coerce_scalar(Value::String(plain), ScalarType::Double, &Scratch::default()).is_ok();
    if is_held { Size::Fraction } else { Size::Code }
}

/// The number as a program would spell it, if the text is one under this mark.
pub(super) fn plain<'a>(text: &str, mark: DecimalMark, scratch: &'a Scratch) -> Option<&'a str> {
    let (decimal, grouping) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let mut rest = text.strip_prefix(['-', '+', '\u{2212}']).unwrap_or(text);
    let is_infinite = ["inf", "infinity"].iter().any(|word| word.eq_ignore_ascii_case(rest));
    // `,5` is more often the end of a list than a half.
    if !(is_infinite || digits(rest.as_bytes()) > 0 || (rest.starts_with('.') && decimal == '.')) {
        return None;
    }
    let mut out = bumpalo::collections::String::with_capacity_in(text.len(), &scratch.arena);
    out.extend((rest.len() < text.len()).then_some(if text.starts_with('+') { '+' } else { '-' }));
    if is_infinite {
        out.push_str("Infinity");
        return Some(out.into_bump_str());
    }
    let take_digits = |rest: &mut &str, out: &mut bumpalo::collections::String<'_>| {
        let (run, after) = rest.split_at(digits(rest.as_bytes()));
        out.push_str(run);
        *rest = after;
        run.len()
    };

    let may_group = !rest.starts_with('0');
    if matches!(take_digits(&mut rest, &mut out), 1..=3)
        && may_group
        && let Some(separator) = rest.chars().next()
        && [grouping, ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '\u{2019}'].contains(&separator)
    {
        while let Some(group) = rest.strip_prefix(separator) {
            rest = group;
            (take_digits(&mut rest, &mut out) == 3).then_some(())?;
        }
    }
    if let Some(fraction) = rest.strip_prefix(decimal) {
        rest = fraction;
        out.push('.');
        (take_digits(&mut rest, &mut out) > 0).then_some(())?;
    }
    if let Some(exponent) = rest.strip_prefix(['e', 'E']) {
        rest = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        out.push_str(if exponent.starts_with('-') { "e-" } else { "e" });
        (take_digits(&mut rest, &mut out) > 0).then_some(())?;
    }
    rest.is_empty().then(|| out.into_bump_str())
}

/// With no `mark`, a point is a decimal point, and a comma is one where it could be nothing else.
#[inline]
pub(super) fn read<'a>(
    text: &'a str,
    kind: ScalarType,
    mark: Option<DecimalMark>,
    scratch: &'a Scratch,
) -> Result<Value<'a>, ValueError> {
    let mut value = Value::Null;
    if store_usual(text, kind, mark, &mut value) { Ok(value) } else { read_any(text, kind, mark, scratch) }
}

/// Writes a number in the usual spelling to its place, and returns false for any other text.
#[expect(clippy::inline_always, reason = "the call would cost as much as the work")]
#[inline(always)]
pub(super) fn store_usual(text: &str, kind: ScalarType, mark: Option<DecimalMark>, place: &mut Value<'_>) -> bool {
    match kind {
        ScalarType::Integer if let Ok(number) = text.parse() => *place = Value::Integer(number),
        ScalarType::Long if let Ok(number) = text.parse() => *place = Value::Long(number),
        ScalarType::Double
            if text.len() < 16
                && text.as_bytes().last().is_some_and(u8::is_ascii_digit)
                && mark != Some(DecimalMark::Comma)
                && let Some(number) = parse_double(text)
                && (number.is_normal() || !text.contains(['e', 'E'])) =>
        {
            *place = Value::Double(number);
        }
        _ => return false,
    }
    true
}

/// The mark that is settled, or else the one that the text itself shows.
pub(super) fn mark_of(text: &str, mark: Option<DecimalMark>, scratch: &Scratch) -> Result<DecimalMark, ValueError> {
    match (mark, mark.is_none().then(|| Numeral::of(text, scratch)).flatten()) {
        (Some(mark), _) => Ok(mark),
        (_, Some(numeral)) if numeral.doubt() == Some(DecimalMark::Comma) => {
            Err(ValueError::new(ambiguous_number(text)))
        }
        (_, numeral) => Ok(numeral.and_then(Numeral::proves).unwrap_or(DecimalMark::Point)),
    }
}

fn read_any<'a>(
    text: &'a str,
    kind: ScalarType,
    mark: Option<DecimalMark>,
    scratch: &'a Scratch,
) -> Result<Value<'a>, ValueError> {
    let chosen = mark_of(text, mark, scratch)?;
    let misfit =
        |why: &str| ValueError::new(format_args!("{} does not fit the type {}{why}", quoted(text), kind.name()));
    let Some(plain) = plain(text, chosen, scratch) else {
        let has_other_mark = Numeral::of(text, scratch).is_some();
        return Err(misfit(&if has_other_mark { format!(" with a decimal {}", chosen.name()) } else { String::new() }));
    };
    // A whole number may be spelled `1e3`.
    let is_scaled = matches!(kind, ScalarType::Integer | ScalarType::Long) && plain.contains('e');
    let value = parse_double(plain).filter(|_| is_scaled).map_or(Value::String(plain), Value::Double);
    coerce_scalar(value, kind, scratch).map_err(|_| misfit(""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_usual_numeral_is_what_the_full_reader_makes_of_it() {
        let (mut random, scratch) = (fastrand::Rng::with_seed(5), Scratch::default());
        let alphabet: Vec<_> = "00112345678901234567899..-,/: e\u{b0}".chars().collect();
        let mut usual = 0;
        for _ in 0..20_000 {
            let [cell, after]: [String; 2] =
                [random.usize(..18), 16].map(|length| (0..length).filter_map(|_| random.choice(&alphabet)).collect());
            if let Some(numeral) = Numeral::usual([&*cell, &after].concat().as_bytes(), cell.len()) {
                assert_eq!(Some(numeral), Numeral::of(&cell, &scratch), "{cell}");
                usual += 1;
            }
        }
        assert!(usual > 2000, "{usual}");
    }
}
