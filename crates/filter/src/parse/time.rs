//! Instants, durations, periods and the tests of time.

use std::ops::Range;

use geoingest_core::text::quoted;
use geoingest_core::{ScalarType, Scratch, Value, date};
use jiff::Span;

use super::cursor::fault;
use super::term::Term;
use super::{Parsed, Parser, Phrase};
use crate::condition::{Comparison, Needs};
use crate::operand::{Literal, shifted};

/// Each comes before any that it starts with.
const TESTS: [&str; 6] = ["BEFORE OR DURING", "DURING OR AFTER", "BEFORE", "AFTER", "DURING", "TEQUALS"];

enum End {
    Instant(i64),
    Duration(Span),
}

impl Parser<'_> {
    pub(super) fn temporal(&mut self, subject: Term) -> Parsed<Phrase> {
        use Comparison::{Equal, Greater, Less};
        let Some(test) = TESTS.into_iter().find(|test| self.cursor.keyword(test)) else {
            return Ok(Phrase::Term(Box::new(subject)));
        };
        self.require(&subject, &format!("{test} tests a date"), |kind| kind == ScalarType::Date)?;
        let start = self.cursor.at;
        let is_named = self.cursor.rest().starts_with(|c: char| c.is_alphabetic() || c == '"');
        if is_named && !test.contains("DURING") && duration(self.cursor.word()).is_none() {
            let comparison = if test == "TEQUALS" { Equal } else { [Greater, Less][usize::from(test == "BEFORE")] };
            let other = self.atom()?;
            return Ok(self.comparison(subject, comparison, other)?.into());
        }
        let (from, until) = self.period()?;
        let span = self.cursor.since(start);
        let ends = match (test, until) {
            ("BEFORE", _) => vec![(Less, from)],
            ("AFTER", _) => vec![(Greater, until.unwrap_or(from))],
            ("TEQUALS", None) => vec![(Equal, from)],
            ("TEQUALS", Some(_)) => return fault(span, "TEQUALS takes an instant, not a period"),
            (_, None) => return fault(span, format_args!("{test} takes a period, such as 2024-01-01T00:00:00Z/P1D")),
            ("DURING", Some(until)) => vec![(Greater, from), (Less, until)],
            // GeoTools takes these as two tests, and so misses the instant between them.
            ("BEFORE OR DURING", Some(until)) => vec![(Less, until)],
            (_, Some(_)) => vec![(Greater, from)],
        };
        let ends = ends.into_iter().map(|(comparison, millis)| (comparison, instant_term(millis, span.clone())));
        Ok(self.against(subject, ends.collect(), Needs::All)?.into())
    }

    /// An instant, or the two ends of a period.
    fn period(&mut self) -> Parsed<(i64, Option<i64>)> {
        let start = self.cursor.at;
        let first = self.end()?;
        let second = if self.cursor.take("/") { Some(self.end()?) } else { None };
        let ends = match (first, second) {
            (End::Instant(instant), None) => return Ok((instant, None)),
            (End::Instant(from), Some(End::Instant(until))) => Some((from, until)),
            (End::Instant(from), Some(End::Duration(length))) => shifted(from, length).map(|until| (from, until)),
            (End::Duration(length), Some(End::Instant(until))) => shifted(until, -length).map(|from| (from, until)),
            _ => return fault(self.cursor.since(start), "a period needs a date at one end"),
        };
        match ends {
            Some((from, until)) if from <= until => Ok((from, Some(until))),
            Some(_) => fault(self.cursor.since(start), "the period ends before it starts"),
            None => fault(self.cursor.since(start), "the period runs beyond the calendar"),
        }
    }

    fn end(&mut self) -> Parsed<End> {
        let (start, word) = (self.cursor.at, self.cursor.word());
        if let Some(text) = self.cursor.quoted('\'')? {
            return instant(&text, self.cursor.since(start)).map(End::Instant);
        }
        if let Some(length) = duration(word) {
            self.cursor.advance(word.len());
            return Ok(End::Duration(length));
        }
        let wanted = "a date such as 2024-01-02T03:04:05Z or a duration such as P1D";
        self.bare_instant()?.map_or_else(|| self.cursor.expected(wanted), |millis| Ok(End::Instant(millis)))
    }

    /// A date with no quotes, if one is ahead. Anything that starts like one is not taken for a subtraction.
    pub(super) fn bare_instant(&mut self) -> Parsed<Option<i64>> {
        let start = self.cursor.at;
        let mut groups = self.cursor.rest().as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        let Some([year, b"-", month, b"-"]) = Some([(); 4].map(|()| groups.next().unwrap_or_default())) else {
            return Ok(None);
        };
        if year.len() != 4 || month.len() > 2 {
            return Ok(None);
        }
        let token = self.cursor.run(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '+' | ':' | '.'));
        self.cursor.advance(token.len());
        instant(token, self.cursor.since(start)).map(Some)
    }
}

fn instant(text: &str, span: Range<usize>) -> Parsed<i64> {
    let parse = |text: &str| date::parse_iso(text, &Scratch::default());
    let zoned_day = || text.split_at_checked(10).and_then(|(day, zone)| parse(&format!("{day}T00:00{zone}")));
    let malformed = || fault(span, format_args!("{} is not a date: write it as 2024-01-02T03:04:05Z", quoted(text)));
    parse(text).or_else(zoned_day).map_or_else(malformed, Ok)
}

pub(super) fn instant_term(millis: i64, span: Range<usize>) -> Term {
    Term::of_literal(Literal::Plain(Value::Date(millis)), span)
}

/// ISO 8601, or ECQL's `T6H` for `PT6H`.
pub(super) fn duration(text: &str) -> Option<Span> {
    let start = if text.starts_with(['T', 't']) { "P" } else { "" };
    jiff::fmt::temporal::SpanParser::new().parse_span(format!("{start}{text}")).ok()
}
