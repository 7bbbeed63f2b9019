//! Matching a text against the items of a pattern.

use jiff::tz::TimeZone;

use super::{Field, Fields, Form, Item, Length, Misfit, Number, OffsetStyle, nanos_in_last_of, zone};

pub(super) struct Reading<'t> {
    pub text: &'t str,
    pub at: usize,
    pub fields: Fields,
    pub region: Option<TimeZone>,
    ignores_case: bool,
}

impl<'t> Reading<'t> {
    #[inline]
    pub fn new(text: &'t str, ignores_case: bool) -> Self {
        Self { text, at: 0, fields: Fields::default(), region: None, ignores_case }
    }

    pub fn rest(&self) -> &'t str {
        self.text.get(self.at..).unwrap_or_default()
    }

    #[inline]
    fn bytes(&self) -> &'t [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// Reads these items, which must take all the text that is left.
    #[inline]
    pub fn finish(&mut self, items: &[Item]) -> Result<(), Misfit> {
        match items {
            [] => {}
            // All that the template leaves of most timestamps.
            [Item::Offset(OffsetStyle { zulu: true, .. })] if self.bytes() == b"Z" => self.at += 1,
            _ => self.items(items).ok_or(Misfit::Unexpected)?,
        }
        if self.at == self.text.len() { Ok(()) } else { Err(Misfit::LeftOver) }
    }

    /// On failure, stops at the start of the item that did not match.
    fn items(&mut self, items: &[Item]) -> Option<()> {
        for item in items {
            let start = self.at;
            if self.item(item).is_none() {
                self.at = start;
                return None;
            }
        }
        Some(())
    }

    #[inline]
    fn item(&mut self, item: &Item) -> Option<()> {
        match item {
            Item::Literal(character) if character.is_ascii() => self.eat(*character as u8).then_some(()),
            Item::Literal(character) => self.eat_word(character.encode_utf8(&mut [0; 4])).then_some(()),
            Item::Number(number) => self.number(number),
            Item::AnyFraction if self.eat(b'.') => {
                let width = self.digits_ahead(9);
                let nanos = self.digits(width)? * nanos_in_last_of(width);
                self.fields.set(Field::Nano, nanos)
            }
            Item::AnyFraction => Some(()),
            Item::Name(field, length) => self.name(*field, *length),
            Item::Offset(style) => self.offset(*style),
            Item::GmtOffset { full } => self.gmt_offset(*full),
            Item::Zone { abbreviations } => self.zone(*abbreviations),
            Item::Padded(width, item) => self.padded(*width, item),
            Item::Optional(items) => {
                let before = (self.at, self.fields.present);
                if self.at < self.text.len() {
                    let had_region = self.region.is_some();
                    if self.items(items).is_none() {
                        (self.at, self.fields.present) = before;
                        self.region.take_if(|_| !had_region);
                    }
                }
                Some(())
            }
        }
    }

    #[inline]
    fn eat(&mut self, wanted: u8) -> bool {
        let is_wanted = |byte: &u8| *byte == wanted || (self.ignores_case && byte.eq_ignore_ascii_case(&wanted));
        let found = self.bytes().first().is_some_and(is_wanted);
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn eat_word(&mut self, word: &str) -> bool {
        let found = self.bytes().first() == word.as_bytes().first() && self.bytes().starts_with(word.as_bytes());
        self.at += if found { word.len() } else { 0 };
        found
    }

    #[inline]
    fn digits_ahead(&self, most: usize) -> usize {
        self.bytes().iter().take(most).take_while(|byte| byte.is_ascii_digit()).count()
    }

    /// Passes digits that are known to be there.
    #[inline]
    fn digits(&mut self, width: usize) -> Option<i64> {
        let digits = &self.bytes()[..width];
        self.at += width;
        digits.iter().fold(0_u64, |number, digit| number * 10 + u64::from(digit - b'0')).try_into().ok()
    }

    #[inline]
    fn sign(&mut self) -> Option<i64> {
        let sign = match self.bytes().first()? {
            b'+' => 1,
            b'-' => -1,
            _ => return None,
        };
        self.at += 1;
        Some(sign)
    }

    fn number(&mut self, number: &Number) -> Option<()> {
        let sign = self.sign();
        let ahead = self.digits_ahead(number.most + number.reserved);
        let width = ahead.saturating_sub(number.reserved).max(number.fewest);
        let sign_fits = match (number.form, sign) {
            (Form::Signed | Form::PlusWhenWide, Some(-1)) => true,
            (Form::PlusWhenWide, _) => sign.is_some() == (width > number.fewest),
            _ => sign.is_none(),
        };
        if ahead < width || !sign_fits {
            return None;
        }
        let (factor, addend) = number.scale();
        let value = self.digits(width).filter(|value| *value != 0 || sign != Some(-1))? * sign.unwrap_or(1);
        self.fields.set(number.field, value * factor + addend)
    }

    fn name(&mut self, field: Field, length: Length) -> Option<()> {
        let (_, value) = field.words(length).find(|(word, _)| self.eat_word(word))?;
        self.fields.set(field, value)
    }

    #[inline]
    fn offset(&mut self, style: OffsetStyle) -> Option<()> {
        let seconds = if style.zulu && self.eat(b'Z') { 0 } else { self.signed_offset(style, 2)? };
        self.fields.set(Field::OffsetSeconds, seconds)
    }

    fn signed_offset(&mut self, style: OffsetStyle, fewest_hour_digits: usize) -> Option<i64> {
        let sign = self.sign()?;
        let width = Some(self.digits_ahead(2)).filter(|width| *width >= fewest_hour_digits)?;
        let mut seconds = self.digits(width)? * 3600;
        for (part, unit) in [(2, 60), (3, 1)] {
            let start = self.at;
            if part > style.most || (style.colon && !self.eat(b':')) || self.digits_ahead(2) < 2 {
                self.at = start;
                if part <= style.fewest {
                    return None;
                }
                break;
            }
            seconds += self.digits(2).filter(|count| *count < 60)? * unit;
        }
        (seconds <= 18 * 3600).then_some(sign * seconds)
    }

    fn has_sign(&self) -> bool {
        matches!(self.bytes().first(), Some(b'+' | b'-'))
    }

    fn gmt_offset(&mut self, full: bool) -> Option<()> {
        self.eat_word("GMT").then_some(())?;
        let fewest = 1 + usize::from(full);
        let style = OffsetStyle { zulu: false, colon: true, fewest, most: 3 };
        let seconds = if self.has_sign() { self.signed_offset(style, fewest)? } else { 0 };
        self.fields.set(Field::OffsetSeconds, seconds)
    }

    fn zone(&mut self, abbreviations: bool) -> Option<()> {
        let style = OffsetStyle { zulu: false, colon: true, fewest: 2, most: 3 };
        let is_universal = ["UTC", "GMT", "UT"].iter().any(|name| self.eat_word(name));
        let seconds = if self.has_sign() {
            self.signed_offset(style, 2)?
        } else if is_universal {
            0
        } else if let Some((length, region)) = zone::leading(self.rest(), abbreviations) {
            self.at += length;
            self.region = Some(region);
            return Some(());
        } else {
            self.eat(b'Z').then_some(0)?
        };
        // An offset of its own, as in `+01:00[UTC]`, says more than the zone does.
        if self.fields.has(Field::OffsetSeconds) { Some(()) } else { self.fields.set(Field::OffsetSeconds, seconds) }
    }

    fn padded(&mut self, width: usize, item: &Item) -> Option<()> {
        let whole = self.text;
        self.text = whole.get(..self.at + width)?;
        while self.eat(b' ') {}
        let filled = self.items(std::slice::from_ref(item)).filter(|()| self.at == self.text.len());
        self.text = whole;
        filled
    }
}
