//! Geometries, boxes and the tests of space.

use std::ops::Range;

use geoingest_core::{Bounds, Geometry, GeometryType, Scratch};

use super::cursor::fault;
use super::term::Term;
use super::{Parsed, Parser};
use crate::condition::{Condition, Test};
use crate::operand::{Literal, Operand, real};
use crate::spatial::{Relation, SpatialTest, wrapped};

/// What the last three hold is read after their geometries.
pub(super) const RELATIONS: [(&str, Relation); 11] = [
    ("INTERSECTS", Relation::Intersects),
    ("DISJOINT", Relation::Disjoint),
    ("CONTAINS", Relation::Contains),
    ("WITHIN", Relation::Within),
    ("TOUCHES", Relation::Touches),
    ("CROSSES", Relation::Crosses),
    ("OVERLAPS", Relation::Overlaps),
    ("EQUALS", Relation::Equals),
    ("RELATE", Relation::Matrix(String::new())),
    ("DWITHIN", Relation::Near(0.0)),
    ("BEYOND", Relation::Far(0.0)),
];

const UNITS: [(&str, f64); 7] = [
    ("meters", 1.0),
    ("metres", 1.0),
    ("kilometers", 1000.0),
    ("kilometres", 1000.0),
    ("feet", 0.3048),
    ("statute miles", 1609.347),
    ("nautical miles", 1852.0),
];

impl Parser<'_> {
    pub(super) fn spatial(&mut self) -> Parsed<Option<Condition>> {
        let condition = if self.cursor.opening("BBOX") {
            self.bbox()?
        } else if let Some((_, relation)) = RELATIONS.into_iter().find(|(name, _)| self.cursor.opening(name)) {
            self.relation(relation)?
        } else {
            return Ok(None);
        };
        self.cursor.expect(")").map(|()| Some(condition))
    }

    fn bbox(&mut self) -> Parsed<Condition> {
        let subject = self.geometry_term()?;
        self.cursor.expect(",")?;
        let bounds = self.bounds(|[min_x, min_y, max_x, max_y]| Bounds { min_x, min_y, max_x, max_y })?;
        if self.cursor.take(",") {
            let start = self.cursor.at;
            let crs = self.cursor.quoted('\'')?.unwrap_or_default();
            if !["EPSG:4326", "CRS:84"].iter().any(|own| own.eq_ignore_ascii_case(&crs)) {
                return fault(self.cursor.since(start), "a box is in degrees, so its CRS can only be 'EPSG:4326'");
            }
        }
        Ok(Condition::Test(subject.operand, Test::Spatial(Box::new(SpatialTest::of_box(bounds)))))
    }

    fn bounds(&mut self, arranged: fn([f64; 4]) -> Bounds) -> Parsed<Bounds> {
        let (start, mut numbers) = (self.cursor.at, [0.0; 4]);
        for (index, number) in numbers.iter_mut().enumerate() {
            if index > 0 {
                self.cursor.expect(",")?;
            }
            *number = real(self.number()?).unwrap_or_default();
        }
        match arranged(numbers) {
            bounds if bounds.min_y > bounds.max_y => {
                fault(self.cursor.since(start), "the south of the box is above its north")
            }
            bounds if bounds.min_y > 90.0 || bounds.max_y < -90.0 => {
                fault(self.cursor.since(start), "the box is not on the globe: give degrees, with longitude first")
            }
            bounds => Ok(bounds),
        }
    }

    fn relation(&mut self, relation: Relation) -> Parsed<Condition> {
        let left = self.geometry_term()?;
        self.cursor.expect(",")?;
        let right = self.geometry_term()?;
        let relation = match relation {
            Relation::Matrix(_) => Relation::Matrix(self.matrix()?),
            Relation::Near(_) => Relation::Near(self.metres()?),
            Relation::Far(_) => Relation::Far(self.metres()?),
            plain => plain,
        };
        let (subject, relation, other) =
            if right.literal().is_none() { (right, relation.flipped(), left) } else { (left, relation, right) };
        let scratch = Scratch::default();
        let test = match other.literal() {
            Some(Literal::Geometry(wkb)) => {
                Geometry::from_wkb(wkb, &scratch).ok().and_then(|other| SpatialTest::new(relation.clone(), other))
            }
            _ => None,
        };
        Ok(match test {
            Some(test) => Condition::Test(subject.operand, Test::Spatial(Box::new(test))),
            None => Condition::Related(subject.operand, relation, other.operand),
        })
    }

    fn matrix(&mut self) -> Parsed<String> {
        self.cursor.expect(",")?;
        let start = self.cursor.at;
        let bare = self.cursor.run(|character| character.is_alphanumeric() || character == '*');
        let pattern =
            self.cursor.quoted('\'')?.unwrap_or_else(|| self.cursor.advance(bare.len()).into()).to_uppercase();
        if pattern.len() != 9 || !pattern.chars().all(|cell| "TF*012".contains(cell)) {
            return fault(self.cursor.since(start), "a pattern is nine of T, F, *, 0, 1 and 2");
        }
        Ok(pattern)
    }

    fn metres(&mut self) -> Parsed<f64> {
        self.cursor.expect(",")?;
        let start = self.cursor.at;
        let Some(distance) = real(self.number()?).filter(|distance| *distance >= 0.0) else {
            return fault(self.cursor.since(start), "a distance cannot be negative");
        };
        self.cursor.expect(",")?;
        match UNITS.into_iter().find(|(name, _)| self.cursor.keyword(name)) {
            Some((_, metres)) => Ok(distance * metres),
            None => self.cursor.expected("meters, kilometers, feet, statute miles or nautical miles"),
        }
    }

    fn geometry_term(&mut self) -> Parsed<Term> {
        let term = self.atom()?;
        match (&term.operand, term.kind) {
            (Operand::Literal(Literal::Text(text)), _) => Ok(Term::of_literal(wkt(text, &term.span)?, term.span)),
            (_, Some(kind)) if kind.is_geometry() => Ok(term),
            (_, Some(kind)) => self.wrong_type(&term, "this test needs a geometry", kind),
            (_, None) => fault(term.span, "this test needs a geometry"),
        }
    }

    /// A geometry with no quotes, if one is ahead.
    pub(super) fn geometry(&mut self) -> Parsed<Option<Literal>> {
        let start = self.cursor.at;
        if self.cursor.opening("ENVELOPE") {
            let bounds = self.bounds(|[min_x, max_x, max_y, min_y]| Bounds { min_x, min_y, max_x, max_y })?;
            self.cursor.expect(")")?;
            return wkt(&envelope(bounds), &self.cursor.since(start)).map(Some);
        }
        let mut ahead = self.cursor;
        if ahead.keyword("SRID") && ahead.take("=") {
            ahead.advance(ahead.word().len());
            ahead.take(";");
        }
        if GeometryType::named(ahead.advance(ahead.word().len())).is_none() {
            return Ok(None);
        }
        let _ = ["Z", "M", "ZM"].into_iter().any(|tag| ahead.keyword(tag));
        if ahead.rest().starts_with('(') {
            let mut depth = 0;
            let end = ahead.rest().bytes().position(|byte| {
                depth += i64::from(byte == b'(') - i64::from(byte == b')');
                depth == 0
            });
            ahead.advance(end.map_or(ahead.rest().len(), |end| end + 1));
        } else if !ahead.keyword("EMPTY") {
            return Ok(None);
        }
        self.cursor = ahead;
        let span = ahead.since(start);
        wkt(&ahead.text[span.clone()], &span).map(Some)
    }
}

fn wkt(text: &str, span: &Range<usize>) -> Parsed<Literal> {
    let text = match text.split_once(';') {
        Some((srid, text)) if srid.trim().eq_ignore_ascii_case("SRID=4326") => text,
        Some(_) => return fault(span.clone(), "a geometry is in degrees, so its SRID can only be 4326"),
        None => text,
    };
    let scratch = Scratch::default();
    let geometry = Geometry::from_wkt(text.trim(), &scratch).or_else(|error| fault(span.clone(), error))?;
    match geometry.check_on_globe() {
        Ok(()) => Ok(Literal::Geometry(geometry.wkb().into())),
        Err(error) => fault(span.clone(), format_args!("{error}: give degrees, with longitude first")),
    }
}

fn envelope(bounds: Bounds) -> String {
    let parts = wrapped(bounds).into_iter().map(|part| {
        let [west, east] = [part.min_x, part.max_x].map(|x| x.clamp(-180.0, 180.0));
        let [south, north] = [part.min_y, part.max_y].map(|y| y.clamp(-90.0, 90.0));
        format!("(({west} {south}, {east} {south}, {east} {north}, {west} {north}, {west} {south}))")
    });
    format!("MULTIPOLYGON ({})", parts.collect::<Vec<_>>().join(", "))
}
