//! Time zones by name.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use geoingest_core::date::Civil;

/// As in Java, an abbreviation stands for a region, so `EST` in July is New York's summer time.
const ABBREVIATIONS: &[(&[&str], &str)] = &[
    (&["EST", "EDT", "ET"], "America/New_York"),
    (&["CST", "CDT", "CT"], "America/Chicago"),
    (&["MST", "MDT", "MT"], "America/Denver"),
    (&["PST", "PDT", "PT"], "America/Los_Angeles"),
];

/// The region whose name `text` starts with, and the length of that name.
pub(super) fn leading(text: &str, abbreviations: bool) -> Option<(usize, TimeZone)> {
    let run = |belongs: fn(u8) -> bool| &text[..text.bytes().take(40).take_while(|byte| belongs(*byte)).count()];
    let word = run(|byte| byte.is_ascii_alphabetic());
    let name = run(|byte| byte.is_ascii_alphanumeric() || b"/_+-".contains(&byte));
    if abbreviations
        && !name.contains('/')
        && let Some((_, region)) = ABBREVIATIONS.iter().find(|(short, _)| short.contains(&word))
    {
        return Some((word.len(), TimeZone::get(region).ok()?));
    }
    // What follows the name may look like more of it, as in `Europe/Oslo-2024`.
    let ends = name.rmatch_indices(['/', '_', '+', '-']).map(|(end, _)| end);
    [name.len()]
        .into_iter()
        .chain(ends)
        .filter(|end| *end > 1)
        .find_map(|end| Some((end, TimeZone::get(&name[..end]).ok()?)))
}

/// The instant at which a region's clocks show this time: the earlier if there are two, and a later time if none.
pub(super) fn instant(local_millis: i64, region: &TimeZone) -> Option<i64> {
    let Civil { year, month, day, hour, minute, second, milli } = Civil::at(local_millis);
    let [month, day, hour, minute, second] =
        [month, day, hour, minute, second].map(|part| i8::try_from(part).unwrap_or(-1));
    let local = DateTime::new(year.try_into().ok()?, month, day, hour, minute, second, 0).ok()?;
    Some(region.to_ambiguous_timestamp(local).compatible().ok()?.as_millisecond() + i64::from(milli))
}
