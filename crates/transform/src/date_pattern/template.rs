//! A short cut for the digits and punctuation that a pattern opens with, whose places are usually known at load.
//!
//! It checks eight bytes at a time. A text that it declines is read item by item, so it never decides an outcome.

use super::read::Reading;
use super::{Field, Item};

const ONES: u64 = u64::from_ne_bytes([1; 8]);

#[derive(Default)]
pub(super) struct Template {
    /// How many items it stands for.
    items: usize,
    length: usize,
    ends_in_digit: bool,
    words: Vec<Word>,
    numbers: Vec<Digits>,
    fields: u32,
}

/// Eight bytes of the text. After an exclusive or with `expected`, adding `slack` must leave each byte below 128.
struct Word {
    at: usize,
    expected: u64,
    slack: u64,
}

struct Digits {
    field: Field,
    at: usize,
    width: usize,
    scale: (i64, i64),
}

impl Template {
    pub fn new(items: &[Item]) -> Self {
        let mut template = Self::default();
        let mut text = Vec::new();
        for (index, item) in items.iter().enumerate() {
            match item {
                Item::Literal(character) if character.is_ascii() && !character.is_ascii_digit() => {
                    text.push(*character as u8);
                }
                Item::Number(number) if template.fields & number.field.bit() == 0 && number.fewest <= 9 => {
                    // A number of any width, as in `H:m`, is taken to have two digits, unless it would swallow the next.
                    if is_greedy_before_number(&items[index..]) {
                        break;
                    }
                    let width = number.fewest.max(2).min(number.most);
                    template.numbers.push(Digits { field: number.field, at: text.len(), width, scale: number.scale() });
                    template.fields |= number.field.bit();
                    text.resize(text.len() + width, b'0');
                }
                _ => break,
            }
            template.items += 1;
        }
        let Some(last_word) = text.len().checked_sub(8) else { return Self::default() };
        template.words = (0..last_word).step_by(8).chain([last_word]).map(|at| Word::new(&text, at)).collect();
        template.length = text.len();
        template.ends_in_digit = text.ends_with(b"0");
        template
    }

    /// Reads the opening of the text if it has the usual shape. Returns how many items that was.
    #[inline]
    pub fn read(&self, reading: &mut Reading<'_>) -> usize {
        let Some((text, rest)) = reading.text.as_bytes().split_at_checked(self.length) else { return 0 };
        let faults = self.words.iter().fold(0, |faults, word| {
            let difference = word_at(text, word.at) ^ word.expected;
            faults | difference | difference.wrapping_add(word.slack)
        });
        if faults & (ONES << 7) != 0 || (self.ends_in_digit && rest.first().is_some_and(u8::is_ascii_digit)) {
            return 0;
        }
        for Digits { field, at, width, scale } in &self.numbers {
            let digit = |byte: &u8| i64::from(byte & 15);
            let number = match &text[*at..at + width] {
                [a, b] => digit(a) * 10 + digit(b),
                [a, b, c, d] => digit(a) * 1000 + digit(b) * 100 + digit(c) * 10 + digit(d),
                digits => digits.iter().fold(0, |number, byte| number * 10 + digit(byte)),
            };
            reading.fields.values[*field as usize] = number * scale.0 + scale.1;
        }
        reading.fields.present = self.fields;
        reading.at = self.length;
        self.items
    }
}

fn is_greedy_before_number(items: &[Item]) -> bool {
    let mut numbers = items.iter().map_while(|item| if let Item::Number(number) = item { Some(number) } else { None });
    numbers.next().is_some_and(|first| !first.is_fixed()) && numbers.any(|next| !next.is_fixed())
}

impl Word {
    fn new(text: &[u8], at: usize) -> Self {
        let expected = word_at(text, at);
        let slack = expected.to_le_bytes().map(|byte| if byte == b'0' { 127 - 9 } else { 127 });
        Self { at, expected, slack: u64::from_le_bytes(slack) }
    }
}

#[inline]
fn word_at(text: &[u8], at: usize) -> u64 {
    text[at..].first_chunk().copied().map_or(0, u64::from_le_bytes)
}
