//! Writing an instant by a pattern, in UTC.

use bumpalo::collections::String as ArenaString;
use geoingest_core::date::Civil;

use super::{Form, Item, Number, letters};

pub(crate) struct DateWriter(Vec<Item>);

impl DateWriter {
    pub fn new(pattern: &str) -> Result<Self, String> {
        letters::parse(pattern).map(Self)
    }

    pub fn write(&self, millis: i64, out: &mut ArenaString<'_>) {
        write_items(&self.0, millis, &Civil::at(millis), out);
    }
}

/// For a pattern that is used only once.
pub fn format_date(pattern: &str, millis: i64) -> Result<String, String> {
    let arena = bumpalo::Bump::new();
    let mut text = ArenaString::new_in(&arena);
    DateWriter::new(pattern)?.write(millis, &mut text);
    Ok(text.as_str().into())
}

fn write_items(items: &[Item], millis: i64, civil: &Civil, out: &mut ArenaString<'_>) {
    for item in items {
        match item {
            Item::Literal(character) => out.push(*character),
            Item::Number(number) => write_number(number, number.field.of(millis, civil), out),
            // No pattern has letters for this.
            Item::AnyFraction => {}
            Item::Name(field, length) => {
                let value = field.of(millis, civil);
                out.extend(field.words(*length).find(|word| word.1 == value).map(|word| word.0));
            }
            Item::Offset(style) => out.push_str(match style {
                _ if style.zulu => "Z",
                _ if style.colon => "+00:00",
                _ if style.fewest == 1 => "+00",
                _ => "+0000",
            }),
            Item::GmtOffset { .. } => out.push_str("GMT"),
            Item::Zone { .. } => out.push('Z'),
            Item::Padded(width, item) => {
                let start = out.len();
                write_items(std::slice::from_ref(item), millis, civil, out);
                for _ in out.len() - start..*width {
                    out.insert(start, ' ');
                }
            }
            Item::Optional(items) => write_items(items, millis, civil, out),
        }
    }
}

fn write_number(number: &Number, value: i64, out: &mut ArenaString<'_>) {
    let value = match number.form {
        Form::TwoDigitYear => value.abs() % 100,
        Form::Fraction => value / number.scale().0,
        _ => value,
    };
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value.unsigned_abs());
    if value < 0 {
        out.push('-');
    } else if number.form == Form::PlusWhenWide && digits.len() > number.fewest {
        out.push('+');
    }
    for _ in digits.len()..number.fewest {
        out.push('0');
    }
    digits.chars().for_each(|digit| out.push(digit));
}
