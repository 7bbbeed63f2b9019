//! What one cell cannot always tell, and is therefore settled once for an input.

use geoingest_core::text::quoted;
use geoingest_hocon::Node;

use crate::LoadError;
use crate::settings::one_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

impl DateOrder {
    pub const NAMES: [(&str, Self); 2] = [("day-first", Self::DayFirst), ("month-first", Self::MonthFirst)];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    pub const NAMES: [(&str, Self); 2] = [("point", Self::Point), ("comma", Self::Comma)];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    /// The mark that programs write along with this separator, if they keep to one.
    pub(crate) fn usual_with(separator: char) -> Option<Self> {
        match separator {
            ',' => Some(Self::Point),
            ';' => Some(Self::Comma),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Conventions {
    pub date_order: Option<DateOrder>,
    pub decimal_mark: Option<DecimalMark>,
}

impl Conventions {
    pub fn of_settings<'n>(setting: impl Fn(&str) -> Option<&'n Node>) -> Result<Self, LoadError> {
        let order = setting("date-order").map(|node| one_of(node, "a date order", &DateOrder::NAMES));
        let mark = setting("decimal-mark").map(|node| one_of(node, "a decimal mark", &DecimalMark::NAMES));
        Ok(Self { date_order: order.transpose()?, decimal_mark: mark.transpose()? })
    }

    /// The lines of HOCON that set them.
    pub fn keys(self) -> impl Iterator<Item = String> {
        let mark = self.decimal_mark.map(|mark| format!("decimal-mark = {}", mark.name()));
        mark.into_iter().chain(self.date_order.map(|order| format!("date-order = {}", order.name())))
    }

    #[inline]
    pub fn or(self, other: Self) -> Self {
        Self {
            date_order: self.date_order.or(other.date_order),
            decimal_mark: self.decimal_mark.or(other.decimal_mark),
        }
    }
}

pub(crate) fn ambiguous_date(text: &str) -> String {
    format!(
        "{} is ambiguous, since the day or the month may come first: \
         add --date-order day-first or --date-order month-first, or give a --date-format",
        quoted(text)
    )
}

pub(crate) fn ambiguous_number(text: &str) -> String {
    format!(
        "{} is ambiguous, since its mark may start the decimals or group the thousands: \
         add --decimal-mark comma or --decimal-mark point",
        quoted(text)
    )
}
