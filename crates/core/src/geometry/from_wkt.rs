//! Reading well-known text, in the dialect of JTS.

use wkt::Wkt;
use wkt::types::{Coord, Dimension, LineString, Point, Polygon};

use super::wkb::too_deep;
use super::{Dimensions, Geometry, Position, WkbWriter};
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
        let geometry = writer.finish()?;
        let mut is_finite = true;
        geometry.for_each_position(|position| is_finite &= position.x.is_finite() && position.y.is_finite());
        if is_finite { Ok(geometry) } else { Err(malformed("a coordinate is not a finite number")) }
    }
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

/// The parser has no NaN, so one travels as a number that overflows.
const UNKNOWN: &str = "1E999";

/// JTS also takes `LINEARRING`, NaN, empty members of a `MULTIPOINT`, and a third or fourth ordinate with no tag.
fn standard_spelling(text: &str) -> String {
    let upper = text.to_uppercase().replace("LINEARRING", "LINESTRING").replace("NAN", UNKNOWN);
    let pieces: Vec<_> = upper.split_inclusive(['(', ',', ')']).collect();
    let mut spelt = String::with_capacity(upper.len());
    let (mut is_multipoint, mut ordinates) = (false, 2);
    for (index, piece) in pieces.iter().enumerate() {
        let (words, mark) = piece.split_at(piece.trim_end_matches(['(', ',', ')']).len());
        let words = words.trim();
        let keyword = words.trim_end_matches(['Z', 'M']).trim_end();
        if let Some(kind) = GeometryType::named(keyword) {
            is_multipoint = kind == GeometryType::MultiPoint;
            let mut tag = words[keyword.len()..].trim();
            if tag.is_empty() && kind != GeometryType::GeometryCollection {
                let first_position = pieces[index..]
                    .iter()
                    .find(|piece| piece.contains(|c: char| c.is_ascii_digit()) || piece.ends_with(')'));
                let count =
                    first_position.map_or(0, |piece| piece.trim_end_matches([',', ')']).split_whitespace().count());
                tag = ["", "Z", "ZM"].get(count.saturating_sub(2)).unwrap_or(&"");
            }
            ordinates = 2 + tag.len();
            spelt.extend([keyword, " ", tag, " ", mark]);
        } else if is_multipoint && words == "EMPTY" {
            spelt.extend(["(", &format!("-{UNKNOWN} ").repeat(ordinates), ")", mark]);
        } else {
            spelt.push_str(piece);
        }
    }
    spelt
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
    let known = |ordinate: Option<f64>| ordinate.filter(|ordinate| ordinate.is_finite()).unwrap_or(f64::NAN);
    Position { x: *x, y: *y, z: known(*z), m: known(*m) }
}

fn write_point(point: &Point, out: &mut WkbWriter<'_>) {
    out.begin(GeometryType::Point);
    let is_placed = |coord: &&Coord| (coord.x, coord.y) != (f64::NEG_INFINITY, f64::NEG_INFINITY);
    out.position(point.coord().filter(is_placed).map_or(Position::EMPTY, position));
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
