//! Reading a format.

use geoingest_core::text::quoted;

use super::{Format, Piece, Specifier, Time};
use crate::cursor::Cursor;

impl Format {
    pub fn parse(format: &str) -> Result<Self, String> {
        let mut text = Cursor::new(format);
        let mut parsed = Self { pieces: Vec::new(), arity: 0 };
        let (mut next_in_order, mut previous) = (0, None);
        while text.peek().is_some() {
            let start = text.at;
            let literal = text.eat_any(&[("%%", "%"), ("%n", "\n")]).unwrap_or_else(|| text.take_while(|c| c != '%'));
            if !literal.is_empty() {
                parsed.pieces.push(Piece::Text(literal.into()));
                continue;
            }
            let specifier = specifier(&mut text, &mut next_in_order, previous)
                .ok_or_else(|| format!("the format {} cannot use {}", quoted(format), quoted(text.since(start))))?;
            previous = Some(specifier.argument);
            parsed.arity = parsed.arity.max(specifier.argument + 1);
            parsed.pieces.push(Piece::Value(specifier));
        }
        Ok(parsed)
    }
}

fn specifier(text: &mut Cursor<'_>, next_in_order: &mut usize, previous: Option<usize>) -> Option<Specifier> {
    let count = |digits: &str| digits.parse::<u16>().ok().map(usize::from);
    let start = text.at;
    text.advance();
    let mut indexed = *text;
    let index = count(indexed.digits()).filter(|_| indexed.eat("$")).inspect(|_| *text = indexed);
    let flags = text.take_while(|flag| "-#+ 0,(<".contains(flag));
    let width = match text.digits() {
        "" => 0,
        digits => count(digits)?,
    };
    let precision = if text.eat(".") { Some(count(text.digits())?) } else { None };
    let letter = text.advance()?;
    let time = if matches!(letter, 't' | 'T') { Some(Time::named(text.advance()?)?) } else { None };

    let (allowed, has_precision) = match letter {
        's' | 'S' | 'b' | 'B' => ("", true),
        'c' | 'C' | 't' | 'T' => ("", false),
        'd' => ("+ 0,(", false),
        'o' | 'x' | 'X' => ("#0", false),
        'e' | 'E' => ("#+ 0(", true),
        'f' => ("#+ 0,(", true),
        'g' | 'G' => ("+ 0,(", true),
        _ => return None,
    };
    let has_both = |first, second| flags.contains(first) && flags.contains(second);
    if flags.chars().any(|flag| !allowed.contains(flag) && !"-<".contains(flag))
        || (precision.is_some() && !has_precision)
        || (width == 0 && flags.contains(['-', '0']))
        || has_both('-', '0')
        || has_both('+', ' ')
    {
        return None;
    }
    let argument = match index {
        _ if flags.contains('<') => previous?,
        Some(index) => index.checked_sub(1)?,
        None => std::mem::replace(next_in_order, *next_in_order + 1),
    };
    let (written, flags, is_upper) = (text.since(start).into(), flags.into(), letter.is_ascii_uppercase());
    Some(Specifier { written, argument, flags, width, precision, letter: letter.to_ascii_lowercase(), is_upper, time })
}
