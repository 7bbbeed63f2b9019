//! The patterns of `java.time`, in US English, for reading and writing dates.
//!
//! `letters` turns a pattern into items. `read` matches those against a text, with `template` as a short cut for the
//! digits and punctuation that most patterns open with, and `resolve` makes an instant of the fields that were found.

mod field;
mod iso;
mod letters;
mod read;
mod resolve;
mod template;
mod write;
mod zone;

use geoingest_core::text::quoted;
use geoingest_core::{Scratch, ValueError};

use crate::failure::failure;
use field::{Field, Fields};
pub(crate) use iso::Layout;
use template::Template;
pub(crate) use write::DateWriter;
pub use write::format_date;

#[derive(Clone, Debug)]
enum Item {
    Literal(char),
    Number(Number),
    /// A point and up to nine digits, or nothing.
    AnyFraction,
    Name(Field, Length),
    Offset(OffsetStyle),
    /// `GMT+2`, or in full `GMT+02:00`.
    GmtOffset {
        full: bool,
    },
    Zone {
        abbreviations: bool,
    },
    /// An item with blanks before it, to fill this width.
    Padded(usize, Box<Item>),
    Optional(Vec<Item>),
}

#[derive(Clone, Copy, Debug)]
struct Number {
    field: Field,
    fewest: usize,
    most: usize,
    /// The digits to leave for the fixed-width numbers that follow with nothing between.
    reserved: usize,
    form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Unsigned,
    Signed,
    /// Has a plus sign if, and only if, it is wider than its pattern.
    PlusWhenWide,
    /// A year from 2000 to 2099.
    TwoDigitYear,
    /// The leading digits of the nanoseconds.
    Fraction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Length {
    Short,
    Full,
    Initial,
}

#[derive(Clone, Copy, Debug)]
struct OffsetStyle {
    /// Whether `Z` stands for zero.
    zulu: bool,
    colon: bool,
    /// Of hours, minutes and seconds, how many must be given and how many may be.
    fewest: usize,
    most: usize,
}

impl Number {
    fn is_fixed(self) -> bool {
        self.fewest == self.most
    }

    /// The factor and the addend that turn the digits into the field's value.
    fn scale(self) -> (i64, i64) {
        match self.form {
            Form::TwoDigitYear => (1, 2000),
            Form::Fraction => (nanos_in_last_of(self.most), 0),
            _ => (1, 0),
        }
    }
}

/// What the last of this many digits of a fraction of a second is worth.
fn nanos_in_last_of(digits: usize) -> i64 {
    [1_000_000_000, 100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1][digits]
}

pub struct DateReader {
    /// How messages name the pattern.
    description: String,
    items: Vec<Item>,
    template: Template,
    ignores_case: bool,
}

impl DateReader {
    pub fn new(pattern: &str) -> Result<Self, String> {
        let items = letters::parse(pattern)?;
        resolve::check(&items).map_err(|reason| format!("the pattern {} {reason}", quoted(pattern)))?;
        Ok(Self::of(pattern, items, false))
    }

    fn of(description: &str, items: Vec<Item>, ignores_case: bool) -> Self {
        Self { description: description.into(), template: Template::new(&items), items, ignores_case }
    }

    /// Milliseconds since 1970.
    #[inline]
    pub fn read(&self, text: &str, scratch: &Scratch) -> Result<i64, ValueError> {
        let mut reading = read::Reading::new(text, self.ignores_case);
        let done = self.template.read(&mut reading);
        let instant = reading.finish(&self.items[done..]).and_then(|()| resolve::instant(&reading, scratch));
        instant.map_err(|misfit| {
            failure!("{} does not fit {} ({})", quoted(text), self.description, misfit.explain(&reading))
        })
    }
}

/// Why a text is not a date.
#[derive(Clone, Copy, Debug)]
enum Misfit {
    /// At the place where reading stopped.
    Unexpected,
    LeftOver,
    OutOfRange(Field),
    NoSuchDay,
    Contradicts(Field),
    NoDate,
    NoTime,
    OffsetWithoutTime,
}

impl Misfit {
    fn explain(self, reading: &read::Reading<'_>) -> String {
        let fields: &Fields = &reading.fields;
        match self {
            Self::Unexpected if reading.rest().is_empty() => "it stops short".into(),
            Self::Unexpected => format!("at {}", quoted(reading.rest())),
            Self::LeftOver => format!("{} is left over", quoted(reading.rest())),
            Self::OutOfRange(field) => format!("no {} {}", field.name(), fields.or_zero(field)),
            Self::NoSuchDay => format!("no day {} in that month", fields.or_zero(Field::Day)),
            Self::Contradicts(field) => format!("the {} contradicts the rest", field.name()),
            Self::NoDate => "it has no whole date".into(),
            Self::NoTime => "it has only part of a time".into(),
            Self::OffsetWithoutTime => "it has an offset but no time".into(),
        }
    }
}
