//! From the fields of a text to an instant. Where Java would clamp a day or drop a time or an offset, this fails.

use geoingest_core::Scratch;
use geoingest_core::date::{Civil, MILLIS_PER_DAY, days_since_epoch};

use super::field::{JULIAN_EPOCH, new_year, sunday_of};
use super::read::Reading;
use super::{Field, Fields, Item, Length, Misfit, zone};

const fn bits(fields: &[Field]) -> u32 {
    match fields {
        [] => 0,
        [first, rest @ ..] => first.bit() | bits(rest),
    }
}

const YEARS: u32 = bits(&[Field::Year, Field::YearOfEra]);
const MONTH_AND_DAY: u32 = bits(&[Field::Month, Field::Day]);
const WEEK_DATE: u32 = bits(&[Field::WeekYear, Field::Week, Field::Weekday]);
const CLOCK: u32 = bits(&[Field::Hour, Field::Minute, Field::Second, Field::Nano]);
const HALF_DAY_HOURS: u32 = bits(&[Field::HourFrom0To11, Field::HourFrom1To12]);
const SINCE_MIDNIGHT: u32 = bits(&[Field::MilliOfDay, Field::NanoOfDay]);
const OTHER_TIMES: u32 = bits(&[Field::HalfOfDay, Field::HourFrom1To24]) | HALF_DAY_HOURS | SINCE_MIDNIGHT;
/// The fields that are taken as they are. Any other must be turned into these.
const PLAIN: u32 = YEARS | MONTH_AND_DAY | CLOCK | Field::OffsetSeconds.bit();

const DATE_FIELDS: [Field; 11] = {
    use Field::{
        Day, DayOfYear, Era, ModifiedJulianDay, Month, Quarter, Week, WeekOfMonth, WeekYear, Weekday, YearOfEra,
    };
    [YearOfEra, Month, Day, Era, Quarter, DayOfYear, WeekYear, Week, WeekOfMonth, Weekday, ModifiedJulianDay]
};

/// Refuses a pattern that could never give the instant that its text means.
pub(super) fn check(items: &[Item]) -> Result<(), &'static str> {
    let present = fields_of(items)?;
    let has = |fields| present & fields == fields;
    let has_day = has(MONTH_AND_DAY) || has(Field::DayOfYear.bit());
    let has_date = (present & YEARS != 0 && has_day) || has(WEEK_DATE) || has(Field::ModifiedJulianDay.bit());
    let has_half_day_hour = present & HALF_DAY_HOURS != 0;
    let has_hour = present & bits(&[Field::Hour, Field::HourFrom1To24]) != 0;
    if !has_date && has(Field::WeekYear.bit()) {
        Err("has Y, the year of a week; write y for the year")
    } else if !has_date {
        Err("needs a year (y) with a month (M) and a day (d), or with a day of the year (D)")
    } else if has_half_day_hour && !has_hour && !has(Field::HalfOfDay.bit()) {
        Err("has a 12-hour clock with no AM or PM; write H for a 24-hour clock, or add a")
    } else {
        let hour = if has_half_day_hour || has_hour { Field::Hour.bit() } else { 0 };
        let is_whole = has_no_gap(present | hour) && (hour != 0 || !has(Field::HalfOfDay.bit()));
        let is_whole = is_whole || present & SINCE_MIDNIGHT != 0;
        is_whole.then_some(()).ok_or("has only part of a time: each of S, s and m needs the unit above it")
    }
}

fn fields_of(items: &[Item]) -> Result<u32, &'static str> {
    items.iter().try_fold(0, |present, item| {
        Ok(present
            | match item {
                Item::Name(Field::Month | Field::Weekday, Length::Initial) => {
                    return Err("has a name of one letter, which could stand for several");
                }
                Item::Number(super::Number { field, .. }) | Item::Name(field, _) => field.bit(),
                Item::Padded(_, item) => fields_of(std::slice::from_ref(item))?,
                Item::Optional(items) => fields_of(items)?,
                _ => 0,
            })
    })
}

/// Whether each of the minutes, seconds and fraction comes with the unit above it.
fn has_no_gap(present: u32) -> bool {
    (((present & CLOCK) >> Field::Hour as u32) + 1).is_power_of_two()
}

#[inline]
pub(super) fn instant(reading: &Reading<'_>, scratch: &Scratch) -> Result<i64, Misfit> {
    let mut fields = &reading.fields;
    let plain;
    if fields.present & !PLAIN != 0 || fields.present & YEARS == YEARS {
        plain = simplify(*fields)?;
        fields = &plain;
    }
    let (hour, minute) = (checked(fields, Field::Hour)?, checked(fields, Field::Minute)?);
    let (second, nano) = (checked(fields, Field::Second)?, checked(fields, Field::Nano)?);
    if !has_no_gap(fields.present) {
        return Err(Misfit::NoTime);
    }
    if hour == 24 && minute + second + nano != 0 {
        return Err(Misfit::OutOfRange(Field::Hour));
    }
    let local = calendar_day(fields)? * MILLIS_PER_DAY + ((hour * 60 + minute) * 60 + second) * 1000;
    let instant = match &reading.region {
        Some(region) if !fields.has(Field::OffsetSeconds) => zone::instant(local, region).ok_or(Misfit::NoDate)?,
        _ => local - fields.or_zero(Field::OffsetSeconds) * 1000,
    };
    if instant != local && !fields.has(Field::Hour) {
        return Err(Misfit::OffsetWithoutTime);
    }
    Ok(instant + i64::from(scratch.whole_millis(nano.try_into().unwrap_or_default())))
}

/// A field's value, which is zero if the text did not give it.
#[inline]
fn checked(fields: &Fields, field: Field) -> Result<i64, Misfit> {
    let value = fields.or_zero(field);
    if field.range().contains(&value) || !fields.has(field) { Ok(value) } else { Err(Misfit::OutOfRange(field)) }
}

#[inline]
fn narrow<T: TryFrom<i64>>(fields: &Fields, field: Field) -> Result<T, Misfit> {
    checked(fields, field)?.try_into().map_err(|_| Misfit::OutOfRange(field))
}

#[inline]
fn year(fields: &Fields) -> Result<i32, Misfit> {
    if fields.has(Field::Year) {
        return narrow(fields, Field::Year);
    }
    let year: i32 = fields.has(Field::YearOfEra).then(|| narrow(fields, Field::YearOfEra)).ok_or(Misfit::NoDate)??;
    Ok(if fields.has(Field::Era) && fields.or_zero(Field::Era) == 0 { 1 - year } else { year })
}

#[inline]
fn calendar_day(fields: &Fields) -> Result<i64, Misfit> {
    if fields.present & MONTH_AND_DAY != MONTH_AND_DAY {
        return Err(Misfit::NoDate);
    }
    days_since_epoch(year(fields)?, narrow(fields, Field::Month)?, narrow(fields, Field::Day)?).ok_or(Misfit::NoSuchDay)
}

/// The same instant in plain fields, if all the fields agree about it.
fn simplify(mut fields: Fields) -> Result<Fields, Misfit> {
    let has_year = fields.present & YEARS != 0;
    let day = if has_year && fields.present & MONTH_AND_DAY == MONTH_AND_DAY {
        calendar_day(&fields)?
    } else if has_year && fields.has(Field::DayOfYear) {
        let (year, ordinal) = (year(&fields)?, checked(&fields, Field::DayOfYear)?);
        Some(new_year(year) + ordinal - 1)
            .filter(|day| *day < new_year(year + 1))
            .ok_or(Misfit::OutOfRange(Field::DayOfYear))?
    } else if fields.present & WEEK_DATE == WEEK_DATE {
        let first_sunday = sunday_of(new_year(narrow(&fields, Field::WeekYear)?));
        first_sunday + (checked(&fields, Field::Week)? - 1) * 7 + checked(&fields, Field::Weekday)? - 1
    } else if fields.has(Field::ModifiedJulianDay) {
        checked(&fields, Field::ModifiedJulianDay)? - JULIAN_EPOCH
    } else {
        return Err(Misfit::NoDate);
    };
    let midnight = day * MILLIS_PER_DAY;
    let civil = Civil::at(midnight);
    let disagrees = |field: &Field| fields.has(*field) && fields.or_zero(*field) != field.of(midnight, &civil);
    if let Some(field) = DATE_FIELDS.into_iter().find(disagrees) {
        return Err(Misfit::Contradicts(field));
    }
    for field in [Field::Year, Field::Month, Field::Day] {
        fields.set(field, field.of(midnight, &civil)).ok_or(Misfit::Contradicts(field))?;
    }
    if fields.present & OTHER_TIMES != 0 {
        simplify_time(&mut fields)?;
    }
    Ok(fields)
}

fn simplify_time(fields: &mut Fields) -> Result<(), Misfit> {
    let given = *fields;
    let mut set = |field, value| fields.set(field, value).ok_or(Misfit::Contradicts(field));
    if given.has(Field::HourFrom1To24) {
        set(Field::Hour, checked(&given, Field::HourFrom1To24)? % 24)?;
    }
    for (field, nanos_each) in [(Field::MilliOfDay, 1_000_000), (Field::NanoOfDay, 1)] {
        if given.has(field) {
            let nanos = checked(&given, field)? * nanos_each;
            let seconds = nanos / 1_000_000_000;
            set(Field::Hour, seconds / 3600)?;
            set(Field::Minute, seconds / 60 % 60)?;
            set(Field::Second, seconds % 60)?;
            set(Field::Nano, nanos % 1_000_000_000)?;
        }
    }
    for field in [Field::HourFrom0To11, Field::HourFrom1To12] {
        if given.has(field) {
            let half = if given.has(Field::HalfOfDay) {
                given.or_zero(Field::HalfOfDay)
            } else {
                given.or_zero(Field::Hour) / 12
            };
            if !given.has(Field::HalfOfDay) && !given.has(Field::Hour) {
                return Err(Misfit::NoTime);
            }
            set(Field::Hour, checked(&given, field)? % 12 + 12 * half)?;
        }
    }
    if !fields.has(Field::Hour) {
        return Err(Misfit::NoTime);
    }
    let half = fields.or_zero(Field::Hour) / 12 % 2;
    fields.set(Field::HalfOfDay, half).ok_or(Misfit::Contradicts(Field::HalfOfDay))
}
