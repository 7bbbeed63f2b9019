//! Instants as milliseconds since 1970, on the Gregorian calendar in UTC.

use std::fmt::{self, Write};

use crate::Scratch;

pub const MILLIS_PER_DAY: i64 = 86_400_000;
pub const MONTH_NAMES: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAY_NAMES: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// The days in 400 years, after which the calendar repeats.
const ERA_DAYS: i64 = 146_097;
/// From 0000-03-01 to 1970-01-01. Counting years from March puts the leap day last.
const EPOCH_DAYS: i64 = 719_468;

pub fn now() -> i64 {
    let elapsed = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    elapsed.as_millis().try_into().unwrap_or(i64::MAX)
}

/// The days from 1970-01-01 to this date, or `None` if there is no such date.
#[inline]
pub fn days_since_epoch(year: i32, month: u32, day: u32) -> Option<i64> {
    let month_length = match month {
        2 => 28 + u32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => return None,
    };
    if day == 0 || day > month_length {
        return None;
    }
    let year = i64::from(year) - i64::from(month <= 2);
    let (era, year_of_era) = (year.div_euclid(400), year.rem_euclid(400));
    let day_of_year = i64::from((153 * ((month + 9) % 12) + 2) / 5 + day - 1);
    Some(era * ERA_DAYS + year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + day_of_year - EPOCH_DAYS)
}

/// An instant as a calendar and a clock show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Civil {
    pub year: i32,
    pub month: u32,
    pub day: u32,
    pub hour: u32,
    pub minute: u32,
    pub second: u32,
    pub milli: u32,
}

impl Civil {
    #[inline]
    #[expect(clippy::cast_possible_truncation, reason = "each part is far below its type's range")]
    pub fn at(millis: i64) -> Self {
        let days = millis.div_euclid(MILLIS_PER_DAY) + EPOCH_DAYS;
        let day_of_era = days.rem_euclid(ERA_DAYS).unsigned_abs() as u32;
        let year_of_era = (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
        let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
        let months_since_march = (5 * day_of_year + 2) / 153;
        let month = (months_since_march + 2) % 12 + 1;
        let clock = millis.rem_euclid(MILLIS_PER_DAY).unsigned_abs() as u32;
        Self {
            year: (days.div_euclid(ERA_DAYS) * 400 + i64::from(year_of_era + u32::from(month <= 2))) as i32,
            month,
            day: day_of_year - (153 * months_since_march + 2) / 5 + 1,
            hour: clock / 3_600_000,
            minute: clock / 60_000 % 60,
            second: clock / 1000 % 60,
            milli: clock % 1000,
        }
    }
}

/// The day of the week, where Monday is 0.
pub fn weekday(days_since_epoch: i64) -> usize {
    usize::try_from((days_since_epoch + 3).rem_euclid(7)).unwrap_or_default()
}

/// `2024-01-02T03:04:05.678Z`, or `None` outside the years 0 to 9999.
#[inline]
pub fn iso_bytes(millis: i64) -> Option<[u8; 24]> {
    let civil = Civil::at(millis);
    let year = u32::try_from(civil.year).ok().filter(|year| *year <= 9999)?;
    let mut text = *b"0000-00-00T00:00:00.000Z";
    let Civil { month, day, hour, minute, second, milli, .. } = civil;
    let pairs = [(0, year / 100), (2, year % 100), (5, month), (8, day), (11, hour), (14, minute), (17, second)];
    for (at, number) in pairs.into_iter().chain([(20, milli / 10)]) {
        text[at] += (number / 10 % 10) as u8;
        text[at + 1] += (number % 10) as u8;
    }
    text[22] += (milli % 10) as u8;
    Some(text)
}

/// ISO 8601 with milliseconds and `Z`. A year outside 0 to 9999 gets a sign.
pub fn iso(millis: i64) -> String {
    let Civil { year, month, day, hour, minute, second, milli } = Civil::at(millis);
    let year = if (0..=9999).contains(&year) { format!("{year:04}") } else { format!("{year:+05}") };
    format!("{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}Z")
}

/// What `java.util.Date` prints in UTC.
pub(crate) fn write_java_date(millis: i64, out: &mut impl Write) -> fmt::Result {
    let Civil { year, month, day, hour, minute, second, .. } = Civil::at(millis);
    let weekday = &WEEKDAY_NAMES[weekday(millis.div_euclid(MILLIS_PER_DAY))][..3];
    let month = &MONTH_NAMES[month as usize - 1][..3];
    write!(out, "{weekday} {month} {day:02} {hour:02}:{minute:02}:{second:02} UTC {year}")
}

/// Reads `yyyy-MM-dd[TH:m[:s[.f]]][Z|+hh[:mm]]`, where a blank may stand for the `T`. No offset means UTC.
/// A date with an offset but no time names no instant, so it is refused.
#[inline]
pub fn parse_iso(text: &str, scratch: &Scratch) -> Option<i64> {
    parse_usual_iso(text.as_bytes()).or_else(|| parse_any_iso(text, scratch))
}

/// `2024-01-02T03:04:05Z`, with or without milliseconds: what we write, and most of what we read.
#[inline]
fn parse_usual_iso(text: &[u8]) -> Option<i64> {
    let (start, end) = text.split_first_chunk::<19>()?;
    let digit = |byte: u8| Some(u32::from(byte.wrapping_sub(b'0'))).filter(|digit| *digit < 10);
    let pair = |at: usize| Some(digit(start[at])? * 10 + digit(start[at + 1])?);
    let milli = match *end {
        [b'Z'] => 0,
        [b'.', hundreds, tens, ones, b'Z'] => digit(hundreds)? * 100 + digit(tens)? * 10 + digit(ones)?,
        _ => return None,
    };
    let (hour, minute, second) = (pair(11)?, pair(14)?, pair(17)?);
    if [4, 7, 10, 13, 16].map(|at| start[at]) != *b"--T::" || hour > 23 || minute > 59 || second > 59 {
        return None;
    }
    let days = days_since_epoch((pair(0)? * 100 + pair(2)?).cast_signed(), pair(5)?, pair(8)?)?;
    Some(days * MILLIS_PER_DAY + i64::from(((hour * 60 + minute) * 60 + second) * 1000 + milli))
}

fn parse_any_iso(text: &str, scratch: &Scratch) -> Option<i64> {
    let mut text = Digits(text.as_bytes());
    let year = text.number(4, 4)?;
    let month = text.after(b"-")?.number(2, 2)?;
    let day = text.after(b"-")?.number(2, 2)?;
    let midnight = days_since_epoch(year.cast_signed(), month, day)? * MILLIS_PER_DAY;

    let clock = match text.after(b"Tt ") {
        Some(text) => Some(text.clock(scratch)?),
        None => None,
    };
    let offset = text.offset()?;
    (text.0.is_empty() && (clock.is_some() || offset == 0)).then(|| midnight + clock.unwrap_or(0) - offset)
}

struct Digits<'a>(&'a [u8]);

impl Digits<'_> {
    fn after(&mut self, any_of: &[u8]) -> Option<&mut Self> {
        self.0 = self.0.split_first().filter(|(first, _)| any_of.contains(first))?.1;
        Some(self)
    }

    fn number(&mut self, fewest: usize, most: usize) -> Option<u32> {
        let (digits, rest) = self.0.split_at(self.0.iter().take(most).take_while(|b| b.is_ascii_digit()).count());
        self.0 = rest;
        (digits.len() >= fewest).then(|| digits.iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0')))
    }

    fn clock(&mut self, scratch: &Scratch) -> Option<i64> {
        let hour = self.number(1, 2)?;
        let minute = self.after(b":")?.number(1, 2).filter(|minute| *minute < 60)?;
        let (mut second, mut milli) = (0, 0);
        if self.after(b":").is_some() {
            second = self.number(1, 2).filter(|second| *second < 60)?;
            if self.after(b".").is_some() {
                let before = self.0.len();
                let fraction = self.number(0, 9)?;
                milli = scratch.whole_millis((before - self.0.len()..9).fold(fraction, |nanos, _| nanos * 10));
            }
        }
        Some(i64::from(((hour * 60 + minute) * 60 + second) * 1000 + milli)).filter(|clock| *clock <= MILLIS_PER_DAY)
    }

    fn offset(&mut self) -> Option<i64> {
        let sign = if self.0.first() == Some(&b'-') { -1 } else { 1 };
        if self.after(b"Zz").is_some() || self.after(b"+-").is_none() {
            return Some(0);
        }
        let hours = self.number(2, 2).filter(|hours| *hours <= 18)?;
        let has_minutes = self.after(b":").is_some() || !self.0.is_empty();
        let minutes = if has_minutes { self.number(2, 2).filter(|minutes| *minutes < 60)? } else { 0 };
        Some(sign * i64::from(hours * 60 + minutes) * 60_000)
    }
}
