//! Times and durations, between text and the numbers that Avro stores.

use geoingest_core::logical::Tick;
use geoingest_core::{Scratch, date};

/// A count of ticks, and whether finer digits were dropped to make it.
pub(super) type Ticks = (i64, bool);

/// The digits of a fraction of a second, as ticks.
fn fraction(digits: &str, tick: Tick) -> Ticks {
    let width = (tick as i64 * 1000).ilog10() as usize;
    let kept = digits.bytes().chain(std::iter::repeat(b'0')).take(width);
    (
        kept.fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0')),
        digits.bytes().skip(width).any(|digit| digit != b'0'),
    )
}

/// The digits of the fraction that follows a time's seconds, if it has one.
pub fn fraction_of_second(text: &str) -> &str {
    let after_seconds = |(at, _): (usize, _)| text.get(at + 3..)?.strip_prefix(['.', ',']);
    let rest = text.match_indices(':').find_map(after_seconds).unwrap_or_default();
    &rest[..rest.bytes().take_while(u8::is_ascii_digit).count()]
}

/// From ISO 8601.
pub(super) fn instant(text: &str, tick: Tick, scratch: &Scratch) -> Option<Ticks> {
    let whole = i128::from(date::parse_iso(text, scratch)?) * tick as i128;
    let (ticks, is_cut) = fraction(fraction_of_second(text), tick);
    Some(((whole + i128::from(ticks % tick as i64)).try_into().ok()?, is_cut))
}

/// From `08:30`, `8:30:15` or `08:30:15.250`.
pub(super) fn time_of_day(text: &str, tick: Tick) -> Option<Ticks> {
    let (clock, digits) = text.split_once(['.', ',']).unwrap_or((text, ""));
    let mut parts = clock.split(':');
    let number = |part: &str, below| part.parse::<u8>().ok().filter(|number| *number < below).map(i64::from);
    let (hour, minute) = (number(parts.next()?, 24)?, number(parts.next()?, 60)?);
    let second = number(parts.next().or(digits.is_empty().then_some("0"))?, 60)?;
    (parts.next().is_none() && digits.bytes().all(|digit| digit.is_ascii_digit())).then_some(())?;
    let (ticks, is_cut) = fraction(digits, tick);
    Some(((hour * 3600 + minute * 60 + second) * 1000 * tick as i64 + ticks, is_cut))
}

/// Months, days and milliseconds, from ISO 8601 such as `P1M2DT3.5S`.
pub(super) fn duration(text: &str) -> Option<[[u8; 4]; 3]> {
    let span: jiff::Span = text.parse().ok()?;
    (span.get_microseconds() == 0 && span.get_nanoseconds() == 0).then_some(())?;
    let minutes = i128::from(span.get_hours()) * 60 + i128::from(span.get_minutes());
    let counts = [
        i128::from(span.get_years()) * 12 + i128::from(span.get_months()),
        i128::from(span.get_weeks()) * 7 + i128::from(span.get_days()),
        (minutes * 60 + i128::from(span.get_seconds())) * 1000 + i128::from(span.get_milliseconds()),
    ];
    let [months, days, millis] = counts.map(|count| u32::try_from(count).ok().map(u32::to_le_bytes));
    Some([months?, days?, millis?])
}

pub(super) fn duration_text<'a>(bytes: &[u8], scratch: &'a Scratch) -> Option<&'a str> {
    let counts: [[u8; 4]; 3] = bytes.as_chunks().0.try_into().ok()?;
    let [months, days, millis] = counts.map(u32::from_le_bytes);
    Some(
        bumpalo::format!(in &scratch.arena, "P{}M{}DT{}.{:03}S", months, days, millis / 1000, millis % 1000)
            .into_bump_str(),
    )
}
