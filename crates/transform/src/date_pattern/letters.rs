//! What the letters of a pattern mean.

use geoingest_core::text::quoted;

use super::{Field, Form, Item, Length, Number, OffsetStyle};
use crate::cursor::{Cursor, Loaded};

/// No number in a pattern is wider.
const WIDEST: usize = 19;

pub(super) fn parse(pattern: &str) -> Result<Vec<Item>, String> {
    let mut text = Cursor::new(pattern);
    let items = section(&mut text).and_then(|items| match text.peek() {
        Some(_) => Err(text.error_since(0, "has a ] with no [ before it")),
        None => Ok(items),
    });
    items.map_err(|reason| format!("the pattern {} {reason}", quoted(pattern)))
}

fn section(text: &mut Cursor<'_>) -> Loaded<Vec<Item>> {
    let mut items = Vec::new();
    while let Some(character) = text.peek().filter(|character| *character != ']') {
        if character.is_ascii_alphabetic() {
            items.push(lettered(text)?);
            continue;
        }
        text.advance();
        match character {
            '[' => {
                items.push(Item::Optional(text.nested(section)?));
                text.eat("]");
            }
            '\'' if text.eat("'") => items.push(Item::Literal('\'')),
            '\'' => loop {
                match text.advance() {
                    None => return Err(text.error_since(0, "has no closing quote")),
                    Some('\'') if !text.eat("'") => break,
                    Some(literal) => items.push(Item::Literal(literal)),
                }
            },
            '#' | '{' | '}' => return Err(text.error_since(0, format_args!("needs quotes around '{character}'"))),
            _ => items.push(Item::Literal(character)),
        }
    }
    reserve_digits(&mut items);
    Ok(items)
}

/// Lets the year of `yyyyMMdd` leave four digits for the month and the day.
fn reserve_digits(items: &mut [Item]) {
    let mut following = 0;
    for item in items.iter_mut().rev() {
        match item {
            Item::Number(number) if number.is_fixed() => following += number.most,
            Item::Number(number) => number.reserved = std::mem::take(&mut following),
            _ => following = 0,
        }
    }
}

fn lettered(text: &mut Cursor<'_>) -> Loaded<Item> {
    let padding = text.take_while(|character| character == 'p').len();
    let letter = text.peek().filter(char::is_ascii_alphabetic).ok_or_else(|| text.error_since(0, "pads nothing"))?;
    let letters = text.take_while(|character| character == letter);
    let item = meaning(letter, letters.len()).ok_or_else(|| {
        let hint = if letters.len() == 1 {
            format!("; write '{letter}' in quotes for the letter itself")
        } else {
            String::new()
        };
        text.error_since(0, format_args!("cannot use {}{hint}", quoted(letters)))
    })?;
    Ok(if padding == 0 { item } else { Item::Padded(padding, Box::new(item)) })
}

fn meaning(letter: char, count: usize) -> Option<Item> {
    let field = field(letter);
    let number = |most, form| Some(Item::Number(Number { field: field?, fewest: count, most, reserved: 0, form }));
    let offset = |zulu, colon, fewest, most| Some(Item::Offset(OffsetStyle { zulu, colon, fewest, most }));
    match (letter, count) {
        ('y' | 'u' | 'Y', 2) => number(2, Form::TwoDigitYear),
        ('y' | 'u' | 'Y', 4..=WIDEST) => number(WIDEST, Form::PlusWhenWide),
        ('y' | 'u' | 'Y' | 'g', ..=WIDEST)
        | ('M' | 'L' | 'Q' | 'q' | 'd' | 'D' | 'H' | 'h' | 'K' | 'k' | 'm' | 's', 1) => number(WIDEST, Form::Signed),
        ('M' | 'L' | 'Q' | 'q' | 'd' | 'H' | 'h' | 'K' | 'k' | 'm' | 's' | 'e', 2) | ('e' | 'c' | 'W', 1) => {
            number(count, Form::Unsigned)
        }
        ('w', 1 | 2) => number(2, Form::Unsigned),
        ('D', 2 | 3) => number(3, Form::Unsigned),
        ('A' | 'n' | 'N', ..=WIDEST) => number(WIDEST, Form::Unsigned),
        ('S', ..=9) => number(count, Form::Fraction),
        ('M' | 'L' | 'Q' | 'q' | 'e' | 'c', 3) | ('E' | 'G', ..=3) | ('a', 1) => {
            Some(Item::Name(field?, Length::Short))
        }
        ('M' | 'L' | 'Q' | 'q' | 'e' | 'c' | 'E' | 'G', 4) => Some(Item::Name(field?, Length::Full)),
        ('M' | 'L' | 'Q' | 'q' | 'e' | 'c' | 'E' | 'G', 5) => Some(Item::Name(field?, Length::Initial)),
        ('X' | 'x', 1) => offset(letter == 'X', false, 1, 2),
        ('X' | 'x', 2 | 3) => offset(letter == 'X', count == 3, 2, 2),
        ('X' | 'x', 4 | 5) | ('Z', 5) => offset(letter != 'x', count == 5, 2, 3),
        ('Z', ..=3) => offset(false, false, 2, 2),
        ('O', 1 | 4) | ('Z', 4) => Some(Item::GmtOffset { full: count == 4 }),
        ('V', 2) | ('z', ..=4) | ('v', 1 | 4) => Some(Item::Zone { abbreviations: letter != 'V' }),
        _ => None,
    }
}

fn field(letter: char) -> Option<Field> {
    Some(match letter {
        'G' => Field::Era,
        'y' => Field::YearOfEra,
        'u' => Field::Year,
        'Y' => Field::WeekYear,
        'Q' | 'q' => Field::Quarter,
        'M' | 'L' => Field::Month,
        'w' => Field::Week,
        'W' => Field::WeekOfMonth,
        'd' => Field::Day,
        'D' => Field::DayOfYear,
        'g' => Field::ModifiedJulianDay,
        'E' | 'e' | 'c' => Field::Weekday,
        'a' => Field::HalfOfDay,
        'H' => Field::Hour,
        'k' => Field::HourFrom1To24,
        'K' => Field::HourFrom0To11,
        'h' => Field::HourFrom1To12,
        'm' => Field::Minute,
        's' => Field::Second,
        'S' | 'n' => Field::Nano,
        'A' => Field::MilliOfDay,
        'N' => Field::NanoOfDay,
        _ => return None,
    })
}
