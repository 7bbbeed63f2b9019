//! The formats of Java's `String.format`, in US English and UTC.

mod decimal;
mod parse;
mod time;

use std::fmt::Write;

use bumpalo::collections::String as ArenaString;
use geoingest_core::number::parse_long;
use geoingest_core::text::{describe, java_text, non_finite_word};
use geoingest_core::{Scratch, Value, ValueError};

use crate::failure::failure;
use crate::{java_string, operand};
use decimal::Decimal;
use time::Time;

pub(crate) struct Format {
    pieces: Vec<Piece>,
    /// How many values it reads.
    pub arity: usize,
}

enum Piece {
    Text(String),
    Value(Specifier),
}

/// `%[n$][flags][width][.precision]letter`
struct Specifier {
    written: String,
    argument: usize,
    flags: String,
    width: usize,
    precision: Option<usize>,
    /// In lower case.
    letter: char,
    is_upper: bool,
    time: Option<Time>,
}

impl Format {
    pub fn apply<'a>(&self, values: &[Value<'a>], scratch: &'a Scratch) -> Result<&'a str, ValueError> {
        let mut out = java_string::start(scratch);
        for piece in &self.pieces {
            match piece {
                Piece::Text(text) => out.push_str(text),
                Piece::Value(specifier) => {
                    let value = values.get(specifier.argument);
                    specifier.write(
                        *value.ok_or_else(|| failure!("{} has no value", specifier.written))?,
                        &mut out,
                        scratch,
                    )?;
                }
            }
        }
        Ok(out.into_bump_str())
    }
}

impl Specifier {
    fn has(&self, flag: u8) -> bool {
        self.flags.bytes().any(|given| given == flag)
    }

    fn write<'a>(&self, value: Value<'a>, out: &mut ArenaString<'_>, scratch: &'a Scratch) -> Result<(), ValueError> {
        let mut body = java_string::start(scratch);
        let written = self.write_body(value, &mut body, scratch);
        let zeros_at = written.ok_or_else(|| failure!("{} cannot print {}", self.written, describe(value)))?;
        let body = if self.is_upper { java_string::uppercase(&body, scratch) } else { &body };
        let missing = if self.width == 0 { 0 } else { self.width.saturating_sub(java_string::length(body)) };
        let (at, filler) = match zeros_at {
            _ if self.has(b'-') => (body.len(), ' '),
            Padding::ZerosAt(at) if self.has(b'0') => (at, '0'),
            _ => (0, ' '),
        };
        out.push_str(&body[..at]);
        (0..missing).for_each(|_| out.push(filler));
        java_string::push_within_limit(out, &body[at..])
    }

    /// `None` if the value has the wrong type.
    fn write_body<'a>(&self, value: Value<'a>, out: &mut ArenaString<'_>, scratch: &'a Scratch) -> Option<Padding> {
        let text = match (self.letter, value) {
            ('b', Value::Null | Value::Boolean(false)) => "false",
            ('b', _) => "true",
            ('s', _) | (_, Value::Null) => java_text(value, scratch),
            ('c', Value::Integer(code)) => {
                out.push(char::from_u32(code.cast_unsigned())?);
                ""
            }
            ('t', Value::Date(millis) | Value::Long(millis)) => {
                self.time.as_ref()?.write(millis, out);
                ""
            }
            ('d' | 'o' | 'x', Value::Integer(number)) => {
                return self.write_integer(number.into(), number.cast_unsigned().into(), out);
            }
            ('d' | 'o' | 'x', Value::Long(number)) => return self.write_integer(number, number.cast_unsigned(), out),
            ('d' | 'o' | 'x', Value::Json(digits)) => {
                return self.write_body(Value::Long(parse_long(digits)?), out, scratch);
            }
            ('e' | 'f' | 'g', Value::Float(_) | Value::Double(_) | Value::Json(_)) => {
                return Some(self.write_real(operand::as_double(value)?, out));
            }
            _ => return None,
        };
        // A precision that would split a character leaves it out.
        let end = self.precision.and_then(|units| {
            java_string::byte_offset(text, units).or_else(|| java_string::byte_offset(text, units - 1))
        });
        out.push_str(&text[..end.unwrap_or(text.len())]);
        Some(Padding::Blanks)
    }

    fn write_integer(&self, number: i64, bits: u64, out: &mut ArenaString<'_>) -> Option<Padding> {
        if self.letter == 'd' {
            let mut buffer = itoa::Buffer::new();
            let digits = buffer.format(number.unsigned_abs()).as_bytes();
            return Some(
                self.signed(number < 0, out, |out| decimal::write_whole(digits.iter().copied(), self.has(b','), out)),
            );
        }
        let prefix = if !self.has(b'#') {
            ""
        } else if self.letter == 'x' {
            "0x"
        } else {
            "0"
        };
        if self.letter == 'x' { write!(out, "{prefix}{bits:x}") } else { write!(out, "{prefix}{bits:o}") }.ok()?;
        Some(Padding::ZerosAt(prefix.len()))
    }

    fn write_real(&self, number: f64, out: &mut ArenaString<'_>) -> Padding {
        if let Some(word) = non_finite_word(number.abs()) {
            if number.is_nan() {
                out.push_str(word);
            } else {
                self.signed(number < 0.0, out, |out| out.push_str(word));
            }
            return Padding::Blanks;
        }
        let (decimal, precision) = (Decimal::of(number), self.precision.unwrap_or(6));
        self.signed(number.is_sign_negative(), out, |out| match self.letter {
            'e' => decimal.write_scientific(precision, self.has(b'#'), out),
            'f' => decimal.write_plain(precision, self.has(b','), self.has(b'#'), out),
            _ => decimal.write_general(precision.max(1), self.has(b','), out),
        })
    }

    fn signed<'b>(
        &self,
        is_negative: bool,
        out: &mut ArenaString<'b>,
        magnitude: impl FnOnce(&mut ArenaString<'b>),
    ) -> Padding {
        let (before, after) = match is_negative {
            true if self.has(b'(') => ("(", ")"),
            true => ("-", ""),
            false if self.has(b'+') => ("+", ""),
            false if self.has(b' ') => (" ", ""),
            false => ("", ""),
        };
        out.push_str(before);
        magnitude(out);
        out.push_str(after);
        Padding::ZerosAt(before.len())
    }
}

enum Padding {
    Blanks,
    /// A number, in which zeros would go after this many bytes of sign or prefix.
    ZerosAt(usize),
}
