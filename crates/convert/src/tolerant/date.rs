//! The common spellings of a date with a four-digit year, with or without a time and a zone.

use geoingest_core::Scratch;
use geoingest_core::date::{MILLIS_PER_DAY, MONTH_NAMES, WEEKDAY_NAMES, days_since_epoch};

use super::DateOrder;

/// A date as it was written, before its order is known.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spelled {
    /// The days since 1970 if the day comes first, and if the month does. At least one is a date.
    days: [Option<i64>; 2],
    /// Whether it starts with the day and the month as numbers.
    pub has_order: bool,
    /// Whether it has a time of day, even if that is midnight.
    pub has_time: bool,
    clock: i64,
    /// How far its zone is ahead of UTC, in milliseconds.
    pub offset: Option<i64>,
}

impl Spelled {
    pub fn of(text: &str, scratch: &Scratch) -> Option<Self> {
        let mut text = Cursor(text);
        if text.name(&WEEKDAY_NAMES).is_some() {
            text.gap();
        }
        let (mut spelled, is_compact) = text.calendar(scratch)?;
        if !text.0.is_empty() {
            (text.eat(&["T", "t", "_", " at ", " - "]) || text.gap()).then_some(())?;
            spelled.clock = text.clock(is_compact, scratch)?;
            spelled.offset = text.zone();
            spelled.has_time = true;
        }
        (text.0.is_empty() && spelled.days != [None; 2]).then_some(spelled)
    }

    fn on(year: u32, month: u32, day: u32) -> Self {
        Self {
            days: [days_since_epoch(year.cast_signed(), month, day); 2],
            has_order: false,
            has_time: false,
            clock: 0,
            offset: None,
        }
    }

    /// The only order in which it is a date.
    pub fn proves(self) -> Option<DateOrder> {
        match self.days {
            [Some(_), None] => Some(DateOrder::DayFirst),
            [None, Some(_)] => Some(DateOrder::MonthFirst),
            _ => None,
        }
    }

    pub fn is_ambiguous(self) -> bool {
        matches!(self.days, [Some(one), Some(other)] if one != other)
    }

    /// The time on its own clock, in milliseconds since 1970.
    pub fn local(self, order: DateOrder) -> Option<i64> {
        Some(self.days[order as usize]? * MILLIS_PER_DAY + self.clock)
    }
}

#[derive(Clone, Copy)]
struct Cursor<'a>(&'a str);

impl Cursor<'_> {
    fn eat(&mut self, any_of: &[&str]) -> bool {
        any_of.iter().find_map(|start| self.0.strip_prefix(start)).map(|rest| self.0 = rest).is_some()
    }

    fn gap(&mut self) -> bool {
        let before = self.0.len();
        self.0 = self.0.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
        self.0.len() < before
    }

    fn digits_ahead(self) -> usize {
        self.0.bytes().take_while(u8::is_ascii_digit).count()
    }

    fn number(&mut self, fewest: usize, most: usize) -> Option<u32> {
        let (digits, rest) = self.0.split_at(self.digits_ahead().min(most));
        self.0 = rest;
        digits.parse().ok().filter(|_| digits.len() >= fewest)
    }

    /// The number, from 1, of the name that comes next in full or cut short.
    fn name(&mut self, names: &[&str]) -> Option<u32> {
        let (word, rest) = self.0.split_at(self.0.bytes().take_while(u8::is_ascii_alphabetic).count());
        let starts = |name: &&str| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        let (number, _) = (1..).zip(names).find(|(_, name)| word.len() >= 3 && starts(name))?;
        self.0 = rest.strip_prefix('.').unwrap_or(rest);
        Some(number)
    }

    fn day(&mut self) -> Option<u32> {
        let day = self.number(1, 2)?;
        self.eat(&["st", "nd", "rd", "th"]);
        Some(day)
    }

    /// Passes what may stand on either side of a month's name.
    fn joint(&mut self) -> &mut Self {
        self.eat(&["-", "/", "."]);
        self.gap();
        self
    }

    /// The date, and whether it is written without separators.
    fn calendar(&mut self, scratch: &Scratch) -> Option<(Spelled, bool)> {
        let spelled = match self.digits_ahead() {
            0 => self.month_name_first(scratch)?,
            1 | 2 => self.day_or_month_first()?,
            4 => self.year_first()?,
            8 if self.0[8..].starts_with('T') => {
                return Some((Spelled::on(self.number(4, 4)?, self.number(2, 2)?, self.number(2, 2)?), true));
            }
            _ => return None,
        };
        Some((spelled, false))
    }

    fn separator(&mut self) -> Option<&'static str> {
        ["-", "/", ". ", "."].into_iter().find(|separator| self.eat(&[separator]))
    }

    fn year_first(&mut self) -> Option<Spelled> {
        let (year, separator) = (self.number(4, 4)?, self.separator()?);
        // `2024.1.2` is as likely a version.
        let fewest = if separator == "." { 2 } else { 1 };
        let month = self.name(&MONTH_NAMES).or_else(|| self.number(fewest, 2))?;
        self.eat(&[separator]).then_some(())?;
        Some(Spelled::on(year, month, self.number(fewest, 2)?))
    }

    fn day_or_month_first(&mut self) -> Option<Spelled> {
        let first = self.day()?;
        let mut named = *self;
        if let Some(month) = named.joint().name(&MONTH_NAMES) {
            *self = named;
            return Some(Spelled::on(self.joint().number(4, 4)?, month, first));
        }
        let (separator, second) = (self.separator()?, self.number(1, 2)?);
        self.eat(&[separator]).then_some(())?;
        // `1-2-0345` is a code.
        let year = self.number(4, 4).filter(|year| (1000..3000).contains(year))?;
        let days = [Spelled::on(year, second, first).days[0], Spelled::on(year, first, second).days[0]];
        Some(Spelled { days, has_order: true, has_time: false, clock: 0, offset: None })
    }

    fn month_name_first(&mut self, scratch: &Scratch) -> Option<Spelled> {
        let (month, day) = (self.name(&MONTH_NAMES)?, self.joint().day()?);
        if self.joint().digits_ahead() == 4 {
            return Some(Spelled::on(self.number(4, 4)?, month, day));
        }
        // As Java and `date` print it, with the year last.
        let (clock, offset) = (self.clock(false, scratch)?, self.zone());
        self.gap();
        Some(Spelled { clock, offset, ..Spelled::on(self.number(4, 4)?, month, day) })
    }

    fn clock(&mut self, is_compact: bool, scratch: &Scratch) -> Option<i64> {
        let mut hour = self.number(1, 2)?;
        let sixtieths = |text: &mut Self| {
            let follows = text.eat(&[":"]) || (is_compact && text.digits_ahead() > 0);
            follows.then(|| text.number(2, 2).filter(|count| *count < 60))
        };
        let (minute, second) = (sixtieths(self), sixtieths(self));
        let mut milli = 0;
        if second.is_some() && self.eat(&[".", ","]) {
            let places = self.digits_ahead();
            milli = scratch.whole_millis((places..9).fold(self.number(1, 9)?, |nanos, _| nanos * 10));
        }
        let mut after = *self;
        after.gap();
        let is_morning = after.eat(&["AM", "am", "a.m."]);
        if is_morning || after.eat(&["PM", "pm", "p.m."]) {
            (1..=12).contains(&hour).then_some(())?;
            (*self, hour) = (after, hour % 12 + if is_morning { 0 } else { 12 });
        } else {
            minute?;
        }
        let seconds = (hour * 60 + minute.unwrap_or(Some(0))?) * 60 + second.unwrap_or(Some(0))?;
        Some(i64::from(seconds * 1000 + milli)).filter(|clock| *clock <= MILLIS_PER_DAY)
    }

    /// Passes nothing unless a whole zone comes next.
    fn zone(&mut self) -> Option<i64> {
        // Abbreviations that mean several zones, such as CST and IST, are left out.
        const HOURS: [(&str, i64); 12] = [
            ("Z", 0),
            ("z", 0),
            ("UTC", 0),
            ("GMT", 0),
            ("CET", 1),
            ("CEST", 2),
            ("EST", -5),
            ("EDT", -4),
            ("MST", -7),
            ("MDT", -6),
            ("PST", -8),
            ("PDT", -7),
        ];
        let mut text = *self;
        text.gap();
        let mut minutes = HOURS.iter().find(|(name, _)| text.eat(&[name])).map(|(_, hours)| hours * 60);
        let sign = if text.0.starts_with('-') { -1 } else { 1 };
        if minutes.unwrap_or(0) == 0 && text.eat(&["+", "-"]) {
            let hours = text.number(1, 2).filter(|hours| *hours <= 18)?;
            let has_minutes = text.eat(&[":"]) || text.digits_ahead() > 0;
            let rest = if has_minutes { text.number(2, 2).filter(|minutes| *minutes < 60)? } else { 0 };
            minutes = Some(sign * i64::from(hours * 60 + rest));
            // The region's name adds nothing to an offset.
            if (text.0.starts_with('[') && text.0.ends_with(']')) || (text.0.starts_with(" (") && text.0.ends_with(')'))
            {
                text.0 = "";
            }
        }
        minutes.inspect(|_| *self = text).map(|minutes| minutes * 60_000)
    }
}
