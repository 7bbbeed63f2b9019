//! Deciding a column's type, and its date order or decimal mark, from what it and its neighbours hold.

use std::collections::BTreeSet;

use geoingest_core::{AttributeType, ScalarType};

use super::draft::Entry;
use super::profile::{Profile, seen};
use super::{InferError, Request};
use crate::tolerant::number::Size;
use crate::tolerant::{Conventions, DateOrder, DecimalMark, ambiguous_date, ambiguous_number};

const TEXT: AttributeType = AttributeType::Scalar(ScalarType::String);

/// How a column is read.
#[derive(Clone, Copy)]
pub(super) struct Decision {
    pub kind: AttributeType,
    pub conventions: Conventions,
    pub uses_date_format: bool,
    /// Whether it is text that always holds JSON.
    pub is_json: bool,
}

impl Decision {
    pub const fn of(kind: AttributeType) -> Self {
        let conventions = Conventions { date_order: None, decimal_mark: None };
        Self { kind, conventions, uses_date_format: false, is_json: false }
    }
}

pub(super) struct Decider<'r> {
    request: &'r Request,
    separators: &'r BTreeSet<char>,
    /// How many columns prove each decimal mark, and each date order.
    marks: [usize; 2],
    orders: [usize; 2],
}

fn only<T: Copy>(choices: [(&str, T); 2], is_proven: [bool; 2]) -> Option<T> {
    (is_proven[0] != is_proven[1]).then(|| choices[usize::from(is_proven[1])].1)
}

impl<'r> Decider<'r> {
    pub fn new(entries: &[Entry<'_>], request: &'r Request, separators: &'r BTreeSet<char>) -> Self {
        let mut decider = Self { request, separators, marks: [0; 2], orders: [0; 2] };
        for entry in entries {
            let profile = &entry.column.profile;
            if (profile.seen == seen::NUMBER || entry.is_coordinate)
                && let Some(mark) = only(DecimalMark::NAMES, profile.numbers.proofs.map(|count| count > 0))
                && profile.numbers.has(mark, Size::Fraction)
            {
                decider.marks[mark as usize] += 1;
            }
            if let Some(order) = only(DateOrder::NAMES, profile.dates.proofs).filter(|_| profile.seen == seen::DATE) {
                decider.orders[order as usize] += 1;
            }
        }
        decider
    }

    pub fn decide(&self, entry: &Entry<'_>) -> Result<Decision, InferError> {
        let profile = &entry.column.profile;
        let given = if entry.is_coordinate { Some(AttributeType::Scalar(ScalarType::Double)) } else { entry.given };
        let is_all_json = profile.values + profile.objects > 0 && profile.seen & !(seen::LIST | seen::OBJECT) == 0;
        let items = if entry.repeats { Some(profile) } else { profile.items.as_deref() };
        let decided = match given.or(entry.column.declared.filter(|_| !entry.is_json)) {
            _ if let Some(kind) = entry.exact_kind() => {
                self.as_given(profile, kind).map(|decision| Decision { kind: TEXT, ..decision })
            }
            Some(AttributeType::Scalar(kind)) if !entry.is_json => self.as_given(profile, kind),
            Some(AttributeType::List(item)) if let Some(items) = items => {
                self.as_given(items, item).map(|decision| Decision { kind: AttributeType::List(item), ..decision })
            }
            Some(kind) => Ok(Decision { is_json: entry.is_json, ..Decision::of(kind) }),
            None if entry.is_json => Ok(Decision { is_json: true, ..Decision::of(TEXT) }),
            None => match items {
                Some(items) if entry.repeats && !is_plain(items) => {
                    Ok(Decision::of(AttributeType::List(ScalarType::String)))
                }
                Some(items)
                    if (entry.repeats || profile.seen == seen::LIST) && profile.objects == 0 && is_plain(items) =>
                {
                    self.scalar(items).map(|decision| match decision.kind {
                        AttributeType::Scalar(item) => Decision { kind: AttributeType::List(item), ..decision },
                        _ => decision,
                    })
                }
                _ if is_all_json || profile.objects > 0 => Ok(Decision { is_json: is_all_json, ..Decision::of(TEXT) }),
                _ => self.scalar(profile),
            },
        };
        decided.map_err(|reason| InferError(format!("column {:?}: {reason}", entry.name)))
    }

    fn fits_date_format(&self, profile: &Profile) -> bool {
        self.request.text.date_format.is_some() && profile.values > 0 && !profile.dates.misses_format
    }

    fn scalar(&self, profile: &Profile) -> Result<Decision, String> {
        let is_named_elsewhere = self.request.meanings.date_column.is_some() && profile.seen == seen::NUMBER;
        let kind = match profile.seen {
            _ if self.fits_date_format(profile) && !is_named_elsewhere => ScalarType::Date,
            seen::NUMBER => return self.number(profile),
            seen::DATE if profile.dates.proofs != [true; 2] => ScalarType::Date,
            seen::BOOLEAN => ScalarType::Boolean,
            seen::UUID => ScalarType::Uuid,
            seen::BYTES => ScalarType::Bytes,
            _ => ScalarType::String,
        };
        self.as_given(profile, kind)
    }

    fn as_given(&self, profile: &Profile, kind: ScalarType) -> Result<Decision, String> {
        let mut decision = Decision::of(AttributeType::Scalar(kind));
        match kind {
            ScalarType::Date => {
                // Beside a column that the format is for, there may be one in a common spelling.
                decision.uses_date_format = self.fits_date_format(profile)
                    || (self.request.text.date_format.is_some() && profile.seen != seen::DATE);
                if !decision.uses_date_format {
                    decision.conventions.date_order = self.date_order(profile)?;
                }
            }
            ScalarType::Integer | ScalarType::Long | ScalarType::Float | ScalarType::Double => {
                decision.conventions.decimal_mark = self.decimal_mark(profile)?;
            }
            _ => {}
        }
        Ok(decision)
    }

    fn date_order(&self, profile: &Profile) -> Result<Option<DateOrder>, String> {
        let dates = &profile.dates;
        let own = self.request.text.date_order.or(only(DateOrder::NAMES, dates.proofs));
        match (own, &dates.doubt) {
            (None, Some(sample)) => {
                let order =
                    only(DateOrder::NAMES, self.orders.map(|count| count > 0)).filter(|_| dates.proofs != [true; 2]);
                order.map(Some).ok_or_else(|| ambiguous_date(sample))
            }
            _ => Ok(own),
        }
    }

    fn decimal_mark(&self, profile: &Profile) -> Result<Option<DecimalMark>, String> {
        let [points, commas] = profile.numbers.proofs;
        let own = self.request.text.decimal_mark.or(only(DecimalMark::NAMES, [points > commas, commas > points]));
        let others = only(DecimalMark::NAMES, self.marks.map(|count| count > 0));
        let is_usual = |mark| self.separators.iter().any(|separator| DecimalMark::usual_with(*separator) == Some(mark));
        // Files with different separators come from different programs, so one says nothing of another.
        let is_mixed = self.separators.len() > 1 && profile.numbers.has_unproven_input;
        match (own.or(others), &profile.numbers.doubt) {
            (_, Some((sample, _))) if is_mixed && self.request.text.decimal_mark.is_none() => {
                Err(ambiguous_number(sample))
            }
            // A neighbour's word alone does not make a value a thousand times larger.
            (Some(mark), Some((sample, fraction))) if own.is_none() && mark != *fraction && !is_usual(mark) => {
                Err(ambiguous_number(sample))
            }
            (None, Some((_, DecimalMark::Point))) if self.marks == [0; 2] => Ok(Some(DecimalMark::Point)),
            (None, Some((sample, _))) => Err(ambiguous_number(sample)),
            (mark, _) => Ok(mark),
        }
    }

    fn number(&self, profile: &Profile) -> Result<Decision, String> {
        let numbers = &profile.numbers;
        let has = |mark, size| numbers.has(mark, size);
        if !numbers.has_unspaced || (has(DecimalMark::Point, Size::Code) && has(DecimalMark::Comma, Size::Code)) {
            return Ok(Decision::of(TEXT));
        }
        let mark = self.decimal_mark(profile)?;
        let has = |size| has(mark.unwrap_or(DecimalMark::Point), size);
        // Among decimal points, `1,2` is more likely a list.
        let is_outvoted = self.request.text.decimal_mark.is_none()
            && mark == Some(DecimalMark::Comma)
            && self.marks[0] > self.marks[1];
        let kind = match () {
            () if is_outvoted || has(Size::Code) || (has(Size::Fraction) && has(Size::WideLong)) => ScalarType::String,
            () if has(Size::Fraction) => ScalarType::Double,
            () if has(Size::BareExponent) => ScalarType::String,
            () if has(Size::Long) || has(Size::WideLong) => ScalarType::Long,
            () => ScalarType::Integer,
        };
        self.as_given(profile, kind)
    }
}

/// Whether a list can hold these items as they are.
fn is_plain(items: &Profile) -> bool {
    let kinds = if items.seen == seen::TEXT | seen::DATE { seen::TEXT } else { items.seen };
    kinds & seen::OBJECT == 0 && kinds.count_ones() <= 1 && (items.markers == 0 || kinds & !seen::TEXT == 0)
}
