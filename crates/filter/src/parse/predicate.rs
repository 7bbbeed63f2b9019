//! The tests of ids and of plain values.

use std::cmp::Ordering;

use geoingest_core::ScalarType;

use super::cursor::fault;
use super::term::Term;
use super::{Parsed, Parser, Phrase};
use crate::condition::{Comparison, Condition, Needs, Test};
use crate::like::Pattern;
use crate::operand::Operand;
use crate::order::compare;

/// Those that may follow a term.
pub(super) const KEYWORDS: [&str; 9] =
    ["BETWEEN", "LIKE", "ILIKE", "EXISTS", "BEFORE", "AFTER", "DURING", "TEQUALS", "NOT"];

/// Each mark comes before any that it starts with. The flag negates.
const MARKS: [(&str, Comparison, bool); 7] = [
    ("<>", Comparison::Equal, true),
    ("!=", Comparison::Equal, true),
    ("<=", Comparison::AtMost, false),
    (">=", Comparison::AtLeast, false),
    ("<", Comparison::Less, false),
    (">", Comparison::Greater, false),
    ("=", Comparison::Equal, false),
];

impl Parser<'_> {
    pub(super) fn predicate(&mut self) -> Parsed<Phrase> {
        if let Some(condition) = self.without_subject()? {
            return Ok(condition.into());
        }
        let first = self.atom()?;
        self.predicate_from(first)
    }

    fn without_subject(&mut self) -> Parsed<Option<Condition>> {
        let word = self.cursor.word();
        if self.feature_type.index_of(word).is_none() {
            if self.cursor.keyword("INCLUDE") || self.cursor.keyword("EXCLUDE") {
                return Ok(Some(Condition::constant(word.eq_ignore_ascii_case("INCLUDE"))));
            }
            if self.cursor.opening("ID IN") {
                return self.ids().map(Some);
            }
        }
        if self.cursor.opening("IN") {
            return self.ids().map(Some);
        }
        self.existence()?.map_or_else(|| self.spatial(), |condition| Ok(Some(condition)))
    }

    fn ids(&mut self) -> Parsed<Condition> {
        let ids = self.list(|Parser { cursor, .. }| match (cursor.quoted('\'')?, cursor.word()) {
            (Some(id), _) => Ok(id),
            (None, digits) if digits.parse::<u64>().is_ok() => Ok(cursor.advance(digits.len()).into()),
            _ => cursor.expected("a feature id in single quotes"),
        })?;
        Ok(Condition::Ids(ids.into_iter().collect()))
    }

    /// The one test whose attribute need not exist.
    fn existence(&mut self) -> Parsed<Option<Condition>> {
        const ABSENT: &str = "DOES-NOT-EXIST";
        let mut ahead = self.cursor;
        let name = ahead.quoted('"')?.unwrap_or_else(|| ahead.advance(ahead.word().len()).into());
        let keyword = ahead.run(|character| character.is_alphanumeric() || character == '-');
        let Some(test) = ["EXISTS", ABSENT].into_iter().find(|test| test.eq_ignore_ascii_case(keyword)) else {
            return Ok(None);
        };
        ahead.advance(test.len());
        self.cursor = ahead;
        Ok(Some(Condition::constant(self.feature_type.index_of(&name).is_some() != (test == ABSENT))))
    }

    /// With no test after it, the term stays a term.
    pub(super) fn predicate_from(&mut self, first: Term) -> Parsed<Phrase> {
        let subject = self.sum_from(first)?;
        if let Some((_, comparison, negate)) = MARKS.into_iter().find(|(mark, ..)| self.cursor.take(mark)) {
            let other = self.sum()?;
            return Ok(self.comparison(subject, comparison, other)?.negated_if(negate).into());
        }
        if self.cursor.keyword("IS") {
            let negate = self.cursor.keyword("NOT");
            if !self.cursor.keyword("NULL") {
                return self.cursor.expected("NULL");
            }
            return Ok(Condition::IsNull(subject.operand).negated_if(negate).into());
        }
        let negate = self.cursor.keyword("NOT");
        let word = self.cursor.word();
        let condition = if self.cursor.keyword("BETWEEN") {
            let least = self.sum()?;
            if !self.cursor.keyword("AND") {
                return self.cursor.expected("AND");
            }
            let most = self.sum()?;
            self.against(subject, vec![(Comparison::AtLeast, least), (Comparison::AtMost, most)], Needs::All)?
        } else if self.cursor.keyword("LIKE") || self.cursor.keyword("ILIKE") {
            self.like(subject, word.eq_ignore_ascii_case("ILIKE"))?
        } else if self.cursor.keyword("IN") {
            self.cursor.expect("(")?;
            let others = self.list(|parser| Ok((Comparison::Equal, parser.sum()?)))?;
            self.against(subject, others, Needs::Any)?
        } else if negate {
            return self.cursor.expected("BETWEEN, LIKE, ILIKE or IN");
        } else {
            return self.temporal(subject);
        };
        Ok(condition.negated_if(negate).into())
    }

    fn like(&mut self, subject: Term, ignores_case: bool) -> Parsed<Condition> {
        self.require(&subject, "LIKE tests text", |kind| kind == ScalarType::String)?;
        let start = self.cursor.at;
        let Some(pattern) = self.cursor.quoted('\'')? else {
            return self.cursor.expected("a pattern in single quotes");
        };
        let pattern = Pattern::new(&pattern, ignores_case).or_else(|why| fault(self.cursor.since(start), why))?;
        Ok(Condition::Test(subject.operand, Test::Like(pattern)))
    }

    pub(super) fn comparison(&self, left: Term, comparison: Comparison, right: Term) -> Parsed<Condition> {
        if left.literal().is_some() && right.literal().is_none() {
            self.against(right, vec![(comparison.flipped(), left)], Needs::All)
        } else {
            self.against(left, vec![(comparison, right)], Needs::All)
        }
    }

    pub(super) fn against(&self, subject: Term, others: Vec<(Comparison, Term)>, needs: Needs) -> Parsed<Condition> {
        let fitted = others.into_iter().map(|(comparison, other)| Ok((comparison, self.fitted(other, &subject)?)));
        let others = fitted.collect::<Parsed<Vec<_>>>()?;
        let literals = others.iter().map(|(comparison, other)| match other {
            Operand::Literal(literal) => Some((*comparison, literal.clone())),
            _ => None,
        });
        let test = match (literals.collect::<Option<Vec<_>>>(), needs) {
            (Some(tests), Needs::All) => Test::Compare(tests),
            // Only a list of one kind can be put in order.
            (Some(tests), Needs::Any)
                if tests.iter().all(|(_, literal)| compare(literal.scalar(), tests[0].1.scalar()).is_some()) =>
            {
                let mut literals: Vec<_> = tests.into_iter().map(|(_, literal)| literal).collect();
                literals.sort_by(|left, right| compare(left.scalar(), right.scalar()).unwrap_or(Ordering::Equal));
                Test::Among(literals)
            }
            _ => return Ok(Condition::Against(subject.operand, others, needs)),
        };
        Ok(Condition::Test(subject.operand, test))
    }
}
