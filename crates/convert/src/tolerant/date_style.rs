//! From the text of a date to an instant, by a format if one is given and in a time zone if one is.

use geoingest_core::date::{MILLIS_PER_DAY, days_since_epoch, parse_iso};
use geoingest_core::text::quoted;
use geoingest_core::{Scratch, ValueError};
use geoingest_hocon::Node;
use geoingest_transform::DateReader;
use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use super::date::Spelled;
use super::{DateOrder, ambiguous_date};
use crate::LoadError;

pub(crate) enum DateFormat {
    Pattern { reader: DateReader, has_zone: bool },
    EpochSeconds,
    EpochMillis,
}

impl DateFormat {
    pub fn new(format: &str) -> Result<Self, String> {
        Ok(match format {
            "epoch-seconds" => Self::EpochSeconds,
            "epoch-millis" => Self::EpochMillis,
            _ => {
                let has_zone =
                    format.split('\'').step_by(2).any(|letters| letters.contains(['X', 'x', 'Z', 'z', 'V', 'O']));
                Self::Pattern { reader: DateReader::new(format)?, has_zone }
            }
        })
    }

    /// Milliseconds since 1970, and whether they are in UTC for certain.
    pub fn read(&self, text: &str, scratch: &Scratch) -> Result<(i64, bool), ValueError> {
        let count = match self {
            Self::Pattern { reader, has_zone } => return Ok((reader.read(text, scratch)?, *has_zone)),
            Self::EpochSeconds => epoch_seconds(text, scratch),
            Self::EpochMillis => text.parse().ok(),
        };
        let misfit = || ValueError::new(format_args!("{} is not a time counted from 1970", quoted(text)));
        Ok((count.ok_or_else(misfit)?, true))
    }
}

fn epoch_seconds(text: &str, scratch: &Scratch) -> Option<i64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let digits = fraction.parse::<u32>().ok().filter(|_| fraction.len() <= 9)?;
    let millis = i64::from(scratch.whole_millis((fraction.len()..9).fold(digits, |nanos, _| nanos * 10)));
    whole.parse::<i64>().ok()?.checked_mul(1000)?.checked_add(if text.starts_with('-') { -millis } else { millis })
}

pub(crate) struct DateStyle {
    pub format: Option<DateFormat>,
    /// Where a time with no offset was taken.
    zone: Option<TimeZone>,
}

impl DateStyle {
    pub fn of_settings<'n>(setting: impl Fn(&str) -> Option<&'n Node>) -> Result<Self, LoadError> {
        let format = setting("date-format").map(|node| DateFormat::new(node.text()?).map_err(|why| node.error(why)));
        let zone = setting("time-zone").map(|node| zone_named(node.text()?).map_err(|why| node.error(why)));
        Ok(Self { format: format.transpose()?, zone: zone.transpose()? })
    }

    #[inline]
    pub fn read(&self, text: &str, order: Option<DateOrder>, scratch: &Scratch) -> Result<i64, ValueError> {
        self.usual(text, scratch).map_or_else(|| self.read_any(text, order, scratch), Ok)
    }

    /// The instant, if the text is ISO 8601 and no setting bears on it.
    #[inline]
    pub fn usual(&self, text: &str, scratch: &Scratch) -> Option<i64> {
        (self.format.is_none() && self.zone.is_none()).then(|| parse_iso(text, scratch))?
    }

    fn read_any(&self, text: &str, order: Option<DateOrder>, scratch: &Scratch) -> Result<i64, ValueError> {
        let misfit = |why: &str| ValueError::new(format_args!("{} {why}", quoted(text)));
        let by_format = self.format.as_ref().map(|format| format.read(text, scratch));
        let spelled = if matches!(by_format, Some(Ok(_))) { None } else { Spelled::of(text, scratch) };
        let (millis, is_utc) = match (by_format, spelled) {
            (Some(read), spelled) if spelled.is_none_or(|spelled| spelled.has_order) => read?,
            (_, Some(spelled)) if order.is_none() && spelled.is_ambiguous() => {
                return Err(ValueError::new(ambiguous_date(text)));
            }
            (_, Some(spelled)) => {
                let order = order.or(spelled.proves()).unwrap_or(DateOrder::DayFirst);
                let local = spelled.local(order).ok_or_else(|| misfit(&format!("is not a {} date", order.name())))?;
                (local - spelled.offset.unwrap_or(0), spelled.offset.is_some())
            }
            _ => bare_digits(text, scratch).ok_or_else(|| {
                misfit("is not a date in a common spelling with a four-digit year: give its --date-format")
            })?,
        };
        match &self.zone {
            Some(zone) if !is_utc => in_zone(millis, zone).ok_or_else(|| misfit("is no time in that time zone")),
            _ => Ok(millis),
        }
    }
}

/// Spellings that are dates only in a column that is known to hold dates.
fn bare_digits(text: &str, scratch: &Scratch) -> Option<(i64, bool)> {
    let number = |from: usize, to: usize| text.get(from..to)?.parse::<u32>().ok();
    let midnight = |month, day| Some(days_since_epoch(number(0, 4)?.cast_signed(), month, day)? * MILLIS_PER_DAY);
    match (text.bytes().take_while(u8::is_ascii_digit).count(), text.len()) {
        (4, 7) if text[4..].starts_with('-') => Some((midnight(number(5, 7)?, 1)?, false)),
        (8, 8) => Some((midnight(number(4, 6)?, number(6, 8)?)?, false)),
        (14, 14) => {
            let spelled = Spelled::of(&format!("{}T{}", &text[..8], &text[8..]), scratch)?;
            Some((spelled.local(DateOrder::DayFirst)?, false))
        }
        // From 19 on, ten digits could as well be a date and an hour.
        (10, _) if text < "19" => Some((epoch_seconds(text, scratch)?, true)),
        (13, 13) => Some((text.parse().ok()?, true)),
        _ => None,
    }
}

fn zone_named(name: &str) -> Result<TimeZone, String> {
    let fixed = || {
        let offset = Spelled::of(&format!("2000-01-01 00:00 {name}"), &Scratch::default())?.offset?;
        Offset::from_seconds((offset / 1000).try_into().ok()?).ok().map(TimeZone::fixed)
    };
    let zone = TimeZone::get(name).ok().or_else(fixed);
    zone.ok_or_else(|| format!("{} is not a time zone, as Europe/Oslo and +01:00 are", quoted(name)))
}

/// The earlier instant if the zone's clocks show this time twice, and a later time if they never do.
fn in_zone(local: i64, zone: &TimeZone) -> Option<i64> {
    let civil = Offset::UTC.to_datetime(Timestamp::from_millisecond(local).ok()?);
    zone.to_timestamp(civil).ok().map(Timestamp::as_millisecond)
}
