//! The parts of a date and a time.

use std::ops::RangeInclusive;

use geoingest_core::date::{Civil, MILLIS_PER_DAY, MONTH_NAMES, WEEKDAY_NAMES, days_since_epoch, weekday};

use super::Length;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    YearOfEra,
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
    Nano,
    OffsetSeconds,
    Era,
    Quarter,
    DayOfYear,
    WeekYear,
    Week,
    WeekOfMonth,
    /// Sunday is 1, as in the United States.
    Weekday,
    ModifiedJulianDay,
    HalfOfDay,
    HourFrom1To24,
    HourFrom0To11,
    HourFrom1To12,
    MilliOfDay,
    NanoOfDay,
}

/// The Modified Julian Day of 1970-01-01.
pub(super) const JULIAN_EPOCH: i64 = 40_587;

impl Field {
    const COUNT: usize = Self::NanoOfDay as usize + 1;

    pub const fn bit(self) -> u32 {
        1 << self as u32
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::YearOfEra | Self::Year | Self::WeekYear => "year",
            Self::Month => "month",
            Self::Day | Self::ModifiedJulianDay => "day",
            Self::Hour | Self::HourFrom1To24 | Self::HourFrom0To11 | Self::HourFrom1To12 => "hour",
            Self::Minute => "minute",
            Self::Second => "second",
            Self::Nano | Self::NanoOfDay => "nanosecond",
            Self::MilliOfDay => "millisecond",
            Self::OffsetSeconds => "offset",
            Self::Era => "era",
            Self::Quarter => "quarter",
            Self::DayOfYear => "day of the year",
            Self::Week | Self::WeekOfMonth => "week",
            Self::Weekday => "weekday",
            Self::HalfOfDay => "AM or PM",
        }
    }

    /// The values that may be read. Years stop before their milliseconds would overflow.
    #[inline]
    pub fn range(self) -> RangeInclusive<i64> {
        match self {
            Self::YearOfEra => 1..=200_000_000,
            Self::Year | Self::WeekYear => -200_000_000..=200_000_000,
            Self::ModifiedJulianDay => -70_000_000_000..=70_000_000_000,
            Self::Month => 1..=12,
            Self::Day => 1..=31,
            Self::Hour | Self::HourFrom1To24 => 0..=24,
            Self::HourFrom0To11 => 0..=11,
            Self::HourFrom1To12 => 0..=12,
            Self::Minute | Self::Second => 0..=59,
            Self::Nano => 0..=999_999_999,
            Self::MilliOfDay => 0..=MILLIS_PER_DAY - 1,
            Self::NanoOfDay => 0..=MILLIS_PER_DAY * 1_000_000 - 1,
            Self::DayOfYear => 1..=366,
            Self::Week => 1..=53,
            Self::Weekday => 1..=7,
            Self::OffsetSeconds | Self::Era | Self::Quarter | Self::WeekOfMonth | Self::HalfOfDay => {
                i64::MIN..=i64::MAX
            }
        }
    }

    /// The words for this field's values, with those values.
    pub fn words(self, length: Length) -> impl Iterator<Item = (&'static str, i64)> {
        let (words, first): (&[&str], i64) = match (self, length) {
            (Self::Month, _) => (&MONTH_NAMES, 1),
            (Self::Weekday, _) => (&WEEKDAY_NAMES, 2),
            (Self::Era, Length::Full) => (&["Before Christ", "Anno Domini"], 0),
            (Self::Era, _) => (&["BC", "AD"], 0),
            (Self::Quarter, Length::Short) => (&["Q1", "Q2", "Q3", "Q4"], 1),
            (Self::Quarter, _) => (&["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"], 1),
            _ => (&["AM", "PM"], 0),
        };
        words.iter().zip(first..).map(move |(word, value)| {
            let word = match length {
                Length::Short => word.get(..3).unwrap_or(word),
                Length::Full => word,
                Length::Initial => &word[..1],
            };
            (word, if self == Self::Weekday && value == 8 { 1 } else { value })
        })
    }

    /// This field of an instant, which `civil` spells out.
    #[inline]
    pub fn of(self, millis: i64, civil: &Civil) -> i64 {
        let (year, hour) = (i64::from(civil.year), i64::from(civil.hour));
        let day = || millis.div_euclid(MILLIS_PER_DAY);
        // A week belongs to the year of its Saturday.
        let week_year = || civil.year + i32::from(sunday_of(day()) + 6 >= new_year(civil.year + 1));
        match self {
            Self::YearOfEra if year < 1 => 1 - year,
            Self::YearOfEra | Self::Year => year,
            Self::Month => civil.month.into(),
            Self::Day => civil.day.into(),
            Self::Hour => hour,
            Self::Minute => civil.minute.into(),
            Self::Second => civil.second.into(),
            Self::Nano => i64::from(civil.milli) * 1_000_000,
            Self::OffsetSeconds => 0,
            Self::Era => (year > 0).into(),
            Self::Quarter => civil.month.div_ceil(3).into(),
            Self::DayOfYear => day() - new_year(civil.year) + 1,
            Self::WeekYear => week_year().into(),
            Self::Week => (day() - sunday_of(new_year(week_year()))) / 7 + 1,
            Self::WeekOfMonth => (day() - sunday_of(day() + 1 - i64::from(civil.day))) / 7 + 1,
            Self::Weekday => day() - sunday_of(day()) + 1,
            Self::ModifiedJulianDay => day() + JULIAN_EPOCH,
            Self::HalfOfDay => hour / 12,
            Self::HourFrom1To24 => (hour + 23) % 24 + 1,
            Self::HourFrom0To11 => hour % 12,
            Self::HourFrom1To12 => (hour + 11) % 12 + 1,
            Self::MilliOfDay => millis.rem_euclid(MILLIS_PER_DAY),
            Self::NanoOfDay => millis.rem_euclid(MILLIS_PER_DAY) * 1_000_000,
        }
    }
}

/// The first day of a year, counted from 1970.
pub(super) fn new_year(year: i32) -> i64 {
    days_since_epoch(year, 1, 1).unwrap_or_default()
}

/// The first day of the week that a day is in.
pub(super) fn sunday_of(day: i64) -> i64 {
    day - [1, 2, 3, 4, 5, 6, 0][weekday(day)]
}

/// The fields that a text has given so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Fields {
    /// A [`Field::bit`] for each.
    pub present: u32,
    pub values: [i64; Field::COUNT],
}

impl Fields {
    #[inline]
    pub fn has(&self, field: Field) -> bool {
        self.present & field.bit() != 0
    }

    #[inline]
    pub fn or_zero(&self, field: Field) -> i64 {
        if self.has(field) { self.values[field as usize] } else { 0 }
    }

    /// `None` if the field already has another value.
    #[inline]
    pub fn set(&mut self, field: Field, value: i64) -> Option<()> {
        if self.has(field) && self.values[field as usize] != value {
            return None;
        }
        self.present |= field.bit();
        self.values[field as usize] = value;
        Some(())
    }
}
