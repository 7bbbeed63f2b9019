//! Time zones by name.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use geoingest_core::date::Civil;

/// As in Java, an abbreviation stands for a region, so `EST` in July is New York's summer time.
/// Those that Java takes for an unlikely place, such as `BST` for Bougainville and `IST` for Abidjan, are left out.
const ABBREVIATIONS: &[(&[&str], &str)] = &[
    (&["NST", "NDT"], "America/St_Johns"),
    (&["AST", "ADT"], "America/Halifax"),
    (&["EST", "EDT", "ET"], "America/New_York"),
    (&["CST", "CDT", "CT"], "America/Chicago"),
    (&["MST", "MDT"], "America/Denver"),
    (&["PST", "PDT", "PT"], "America/Los_Angeles"),
    (&["AKST", "AKDT"], "America/Juneau"),
    (&["HST", "HDT"], "Pacific/Honolulu"),
    (&["BRT", "BRST"], "America/Sao_Paulo"),
    (&["ART"], "America/Argentina/Buenos_Aires"),
    (&["WET", "WEST"], "Atlantic/Canary"),
    (&["CET", "CEST", "MET", "MEST"], "Europe/Paris"),
    (&["EET", "EEST"], "Europe/Bucharest"),
    (&["MSK", "MSD"], "Europe/Moscow"),
    (&["WAT"], "Africa/Lagos"),
    (&["CAT"], "Africa/Maputo"),
    (&["EAT"], "Africa/Nairobi"),
    (&["SAST"], "Africa/Johannesburg"),
    (&["PKT"], "Asia/Karachi"),
    (&["ICT"], "Asia/Bangkok"),
    (&["WIB"], "Asia/Jakarta"),
    (&["SGT"], "Asia/Singapore"),
    (&["HKT"], "Asia/Hong_Kong"),
    (&["KST"], "Asia/Seoul"),
    (&["JST"], "Asia/Tokyo"),
    (&["AWST"], "Australia/Perth"),
    (&["ACDT"], "Australia/Adelaide"),
    (&["AEST", "AEDT"], "Australia/Sydney"),
    (&["NZST", "NZDT"], "Pacific/Auckland"),
];

/// The region whose name `text` starts with, and the length of that name.
pub(super) fn leading(text: &str, abbreviations: bool) -> Option<(usize, TimeZone)> {
    let run = |belongs: fn(u8) -> bool| &text[..text.bytes().take(40).take_while(|byte| belongs(*byte)).count()];
    let word = run(|byte| byte.is_ascii_alphabetic());
    let name = run(|byte| byte.is_ascii_alphanumeric() || b"/_+-".contains(&byte));
    if abbreviations
        && !name[word.len()..].starts_with(|next: char| next == '/' || next.is_ascii_digit())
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
