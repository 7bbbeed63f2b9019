//! Well-known text, in the dialect of JTS.

use std::fmt::{self, Write};

use super::wkb::too_deep;
use super::{Dimensions, Event, Geometry, Position, WkbWriter};
use crate::text::quoted;
use crate::{GeometryType, Scratch, ValueError, limits};

impl<'a> Geometry<'a> {
    pub fn from_wkt(text: &str, scratch: &'a Scratch) -> Result<Self, ValueError> {
        // The dimensions are known only once the widest part is seen, and nearly all geometries are flat.
        let mut dimensions = Dimensions::default();
        loop {
            let mut reader = Reader { text, rest: text, out: WkbWriter::new(dimensions, scratch), widest: dimensions };
            reader.geometry(None, 0)?;
            if !reader.rest.trim_ascii_start().is_empty() {
                return Err(reader.malformed("there is text after the geometry"));
            }
            if reader.widest == dimensions {
                return reader.out.finish();
            }
            dimensions = reader.widest;
        }
    }

    /// WKT with every ordinate.
    pub fn wkt(self) -> String {
        let mut text = String::new();
        // Writing to memory cannot fail.
        let _ = self.write_wkt(&mut text);
        text
    }

    /// Writes what [`Self::wkt`] returns.
    pub fn write_wkt(self, out: &mut impl Write) -> fmt::Result {
        self.write_ordinates(self.dimensions(), out)
    }

    /// What JTS prints for a geometry: X and Y alone.
    pub(crate) fn write_wkt_2d(self, out: &mut impl Write) -> fmt::Result {
        self.write_ordinates(Dimensions::default(), out)
    }

    fn write_ordinates(self, shown: Dimensions, out: &mut impl Write) -> fmt::Result {
        if let Some((x, y)) = self.xy().filter(|_| shown == Dimensions::default()) {
            write_number("POINT (", x, out)?;
            write_number(" ", y, out)?;
            return out.write_char(')');
        }
        let tag = ["", "Z ", "M ", "ZM "][usize::from(shown.z) + 2 * usize::from(shown.m)];
        let mut open: Vec<(GeometryType, usize)> = Vec::new();
        let mut separator = "";
        let mut write = |event| {
            if !matches!(event, Event::End) {
                out.write_str(separator)?;
            }
            separator = ", ";
            let parent = open.last().map(|(kind, _)| *kind);
            match event {
                Event::Begin { kind, parts, .. } => {
                    if matches!(parent, None | Some(GeometryType::GeometryCollection)) {
                        write!(out, "{} {tag}", kind.name().to_uppercase())?;
                    }
                    open.push((kind, parts));
                    separator = "";
                    out.write_str(if parts == 0 { "EMPTY" } else { "(" })
                }
                Event::Positions(positions) if positions.iter().len() == 0 => out.write_str("EMPTY"),
                Event::Positions(positions) => {
                    let is_ring = parent == Some(GeometryType::Polygon);
                    out.write_str(if is_ring { "(" } else { "" })?;
                    for (index, Position { x, y, z, m }) in positions.iter().enumerate() {
                        write_number(if index > 0 { ", " } else { "" }, x, out)?;
                        for ordinate in [Some(y), shown.z.then_some(z), shown.m.then_some(m)].into_iter().flatten() {
                            write_number(" ", ordinate, out)?;
                        }
                    }
                    out.write_str(if is_ring { ")" } else { "" })
                }
                Event::End => out.write_str(if open.pop().is_some_and(|(_, parts)| parts > 0) { ")" } else { "" }),
            }
        };
        let mut result = Ok(());
        self.walk(|event| result = result.and_then(|()| write(event)));
        result
    }
}

/// The shortest digits, never with an exponent.
fn write_number(before: &str, number: f64, out: &mut impl Write) -> fmt::Result {
    out.write_str(before)?;
    if !(1e-3..1e7).contains(&number.abs()) {
        return write!(out, "{number}");
    }
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format_finite(number);
    out.write_str(text.strip_suffix(".0").unwrap_or(text))
}

/// Reads all that is written above, empty members and NaN heights included. As in JTS, `LINEARRING` is a line, and a
/// third or fourth ordinate needs no tag on the keyword.
struct Reader<'t, 'a> {
    text: &'t str,
    rest: &'t str,
    out: WkbWriter<'a>,
    widest: Dimensions,
}

/// The dimensions that follow a keyword, if any do.
type Tag = Option<Dimensions>;

impl<'t> Reader<'t, '_> {
    fn malformed(&self, why: &str) -> ValueError {
        ValueError::new(format_args!("{} is not WKT: {why}", quoted(self.text)))
    }

    /// Passes the next symbol or word if it is this one, in any letter case.
    fn eat(&mut self, wanted: &str) -> bool {
        let found = self.rest.trim_ascii_start().split_at_checked(wanted.len());
        found.filter(|(next, _)| next.eq_ignore_ascii_case(wanted)).map(|(_, rest)| self.rest = rest).is_some()
    }

    fn require(&mut self, wanted: &str) -> Result<(), ValueError> {
        if self.eat(wanted) { Ok(()) } else { Err(self.malformed(&format!("it lacks a '{wanted}'"))) }
    }

    fn next_number(&mut self) -> Option<&'t str> {
        let rest = self.rest.trim_ascii_start();
        let length = rest.bytes().take_while(|byte| !matches!(byte, 0..=b' ' | b',' | b')')).count();
        self.rest = &rest[length..];
        (length > 0).then(|| &rest[..length])
    }

    fn geometry(&mut self, outer: Tag, depth: usize) -> Result<(), ValueError> {
        if depth > limits::NESTING {
            return Err(too_deep());
        }
        let keywords = GeometryType::ALL[1..].iter().map(|kind| (kind.name(), *kind));
        let found = keywords.chain([("LinearRing", GeometryType::LineString)]).find(|(name, _)| self.eat(name));
        let (_, kind) = found.ok_or_else(|| self.malformed("it needs a geometry type, such as POINT"))?;
        let own = Dimensions { z: self.eat("Z"), m: self.eat("M") };
        self.widen(own);
        // An untagged third ordinate is Z, unless the collection around it has only M.
        let tag = if own.count() > 2 { Some(own) } else { outer.filter(|outer| !outer.z) };
        self.shape(kind, tag, depth)
    }

    fn shape(&mut self, kind: GeometryType, tag: Tag, depth: usize) -> Result<(), ValueError> {
        self.out.begin(kind);
        match (kind, kind.member()) {
            (GeometryType::GeometryCollection, _) => self.counted(|reader| reader.geometry(tag, depth + 1)),
            (_, Some(member)) => self.counted(|reader| reader.shape(member, tag, depth)),
            (GeometryType::LineString, _) => self.counted(|reader| reader.position(tag)),
            (GeometryType::Polygon, _) => self.counted(|reader| reader.counted(|reader| reader.position(tag))),
            _ => self.point(tag),
        }
    }

    fn point(&mut self, tag: Tag) -> Result<(), ValueError> {
        if self.eat("EMPTY") {
            self.out.position(Position::EMPTY);
            return Ok(());
        }
        // The members of a MULTIPOINT may go without brackets.
        let has_brackets = self.eat("(");
        if !has_brackets && !self.text[..self.text.len() - self.rest.len()].trim_ascii_end().ends_with(['(', ',']) {
            return self.require("(");
        }
        self.position(tag)?;
        if has_brackets { self.require(")") } else { Ok(()) }
    }

    fn counted(&mut self, mut part: impl FnMut(&mut Self) -> Result<(), ValueError>) -> Result<(), ValueError> {
        let (place, mut count) = (self.out.count_later(), 0);
        if self.eat("EMPTY") {
            return Ok(());
        }
        self.require("(")?;
        while count == 0 || self.eat(",") {
            part(self)?;
            count += 1;
        }
        self.out.set_count(place, count);
        self.require(")")
    }

    fn position(&mut self, tag: Tag) -> Result<(), ValueError> {
        let (mut ordinates, mut count) = ([f64::NAN; 4], 0);
        while count < 4
            && let Some(word) = self.next_number()
        {
            let number = fast_float2::parse(word).ok().filter(|number: &f64| count >= 2 || !number.is_nan());
            ordinates[count] =
                number.ok_or_else(|| self.malformed(&format!("{} is not a coordinate", quoted(word))))?;
            count += 1;
        }
        let dimensions = tag.unwrap_or(Dimensions { z: count > 2, m: count > 3 });
        if count != dimensions.count() {
            return Err(self.malformed(&format!("a position needs {} numbers", dimensions.count())));
        }
        self.widen(dimensions);
        let [x, y, third, fourth] = ordinates;
        let (z, m) = if dimensions.z { (third, fourth) } else { (f64::NAN, third) };
        self.out.position(Position { x, y, z, m });
        Ok(())
    }

    fn widen(&mut self, Dimensions { z, m }: Dimensions) {
        self.widest.z |= z;
        self.widest.m |= m;
    }
}
