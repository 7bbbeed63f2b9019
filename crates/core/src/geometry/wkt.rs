//! Well-known text, in the dialect of JTS.

use std::borrow::Cow;
use std::fmt::{self, Write};

use wkt::Wkt;
use wkt::types::{Coord, Dimension, LineString, Point, Polygon};

use super::wkb::too_deep;
use super::{Dimensions, Event, Geometry, Position, WkbWriter};
use crate::text::quoted;
use crate::{GeometryType, Scratch, ValueError, limits};

impl<'a> Geometry<'a> {
    pub fn from_wkt(text: &str, scratch: &'a Scratch) -> Result<Self, ValueError> {
        let malformed = |why: &str| ValueError::new(format_args!("{} is not WKT: {why}", quoted(text)));
        if end_of_geometry(text)? < text.trim_ascii_end().len() {
            return Err(malformed("there is text after the geometry"));
        }
        let parsed: Wkt = text
            .parse()
            .or_else(|why: &str| standard_spelling(text).parse().map_err(|_| why))
            .map_err(|why| malformed(&why.to_lowercase()))?;
        let mut writer = WkbWriter::new(Dimensions::default(), scratch);
        write_geometry(&parsed, &mut writer);
        writer.finish()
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

/// The parser stops at the geometry's end without looking further, and has no limit on nesting.
fn end_of_geometry(text: &str) -> Result<usize, ValueError> {
    let mut depth = 0_usize;
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'(' if depth == limits::NESTING => return Err(too_deep()),
            b'(' => depth += 1,
            b')' if depth == 1 => return Ok(index + 1),
            b')' => depth = depth.saturating_sub(1),
            b'Y' | b'y'
                if depth == 0 && text.as_bytes()[index.saturating_sub(4)..index].eq_ignore_ascii_case(b"EMPT") =>
            {
                return Ok(index + 1);
            }
            _ => {}
        }
    }
    Ok(text.len())
}

/// JTS also takes `LINEARRING`, and a third or fourth ordinate with no tag on the keyword.
fn standard_spelling(text: &str) -> String {
    let upper = text.to_uppercase().replace("LINEARRING", "LINESTRING");
    let first_position = upper.trim_start_matches(|c: char| !c.is_ascii_digit()).split([',', ')']).next();
    let tag = match first_position.unwrap_or_default().split_whitespace().count() {
        3 => " Z",
        4 => " ZM",
        _ => "",
    };
    upper
        .split_inclusive(['(', ','])
        .map(|piece| match piece.strip_suffix('(').filter(|word| GeometryType::named(word.trim()).is_some()) {
            Some(keyword) => format!("{keyword}{tag} (").into(),
            None => Cow::from(piece),
        })
        .collect()
}

fn write_geometry(geometry: &Wkt, out: &mut WkbWriter<'_>) {
    let dimension = geometry.dimension();
    out.dimensions = Dimensions {
        z: matches!(dimension, Dimension::XYZ | Dimension::XYZM),
        m: matches!(dimension, Dimension::XYM | Dimension::XYZM),
    };
    match geometry {
        Wkt::Point(point) => write_point(point, out),
        Wkt::LineString(line) => write_line(line, out),
        Wkt::Polygon(polygon) => write_polygon(polygon, out),
        Wkt::MultiPoint(all) => write_parts(GeometryType::MultiPoint, all.points(), write_point, out),
        Wkt::MultiLineString(all) => write_parts(GeometryType::MultiLineString, all.line_strings(), write_line, out),
        Wkt::MultiPolygon(all) => write_parts(GeometryType::MultiPolygon, all.polygons(), write_polygon, out),
        Wkt::GeometryCollection(all) => {
            write_parts(GeometryType::GeometryCollection, all.geometries(), write_geometry, out);
        }
    }
}

fn write_parts<T>(kind: GeometryType, parts: &[T], write: fn(&T, &mut WkbWriter<'_>), out: &mut WkbWriter<'_>) {
    out.begin(kind);
    out.count(parts.len());
    for part in parts {
        write(part, out);
    }
}

fn position(Coord { x, y, z, m }: &Coord) -> Position {
    Position { x: *x, y: *y, z: z.unwrap_or(f64::NAN), m: m.unwrap_or(f64::NAN) }
}

fn write_point(point: &Point, out: &mut WkbWriter<'_>) {
    out.begin(GeometryType::Point);
    out.position(point.coord().map_or(Position::EMPTY, position));
}

fn write_line(line: &LineString, out: &mut WkbWriter<'_>) {
    write_parts(GeometryType::LineString, line.coords(), |coord, out| out.position(position(coord)), out);
}

fn write_polygon(polygon: &Polygon, out: &mut WkbWriter<'_>) {
    let write_ring = |ring: &LineString, out: &mut WkbWriter<'_>| {
        out.count(ring.coords().len());
        ring.coords().iter().for_each(|coord| out.position(position(coord)));
    };
    write_parts(GeometryType::Polygon, polygon.rings(), write_ring, out);
}
