//! Numbers and times as text in one spelling, with all of their digits.

use geoingest_avro::fraction_of_second;
use geoingest_core::text::quoted;
use geoingest_core::{Scratch, Value, ValueError, date};

use super::{Conventions, DateStyle, number};

/// With a decimal point, and no groups of thousands.
pub(super) fn decimal<'a>(text: &str, conventions: Conventions, scratch: &'a Scratch) -> Result<Value<'a>, ValueError> {
    let plain = number::plain(text, number::mark_of(text, conventions.decimal_mark, scratch)?, scratch);
    plain.map(Value::String).ok_or_else(|| ValueError::new(format_args!("{} is not a number", quoted(text))))
}

/// ISO 8601, in UTC.
pub(super) fn time<'a>(
    text: &str,
    style: &DateStyle,
    conventions: Conventions,
    scratch: &'a Scratch,
) -> Result<Value<'a>, ValueError> {
    // The count of cut times is kept in the scratch, and a time whose digits are found here is not cut.
    let (finer, apart) = (fraction_of_second(text).get(3..).unwrap_or_default(), Scratch::default());
    let millis = style.read(text, conventions.date_order, if finer.is_empty() { scratch } else { &apart })?;
    let beyond = || ValueError::new(format_args!("{} is not in a year of four digits", quoted(text)));
    let iso = date::iso_bytes(millis).ok_or_else(beyond)?;
    let start = str::from_utf8(&iso[..iso.len() - 1]).map_err(|_| beyond())?;
    Ok(Value::String(bumpalo::format!(in &scratch.arena, "{}{}Z", start, finer).into_bump_str()))
}
