//! GeoMesa's TWKB. Unlike the standard's, its rings are not closed and its empty shapes still have a count.

use geoingest_core::geometry::{Dimensions, Position, WkbWriter};
use geoingest_core::{GeometryType, ValueError};

use super::geometry::begin;
use super::primitives::{Input, Outcome, deeper, unzigzag};

const HAS_BOX: u8 = 0x01;
const HAS_MORE_DIMENSIONS: u8 = 0x08;
const IS_EMPTY: u8 = 0x10;

/// The decimal places of x and y, of Z and of M, as far as an attribute's `precision` gives them.
pub(super) fn digits(precision: &str) -> impl Iterator<Item = i32> {
    precision.split(',').map_while(|digits| digits.trim().parse().ok())
}

pub(super) fn read<'a>(
    input: &mut Input<'a>,
    precision: Option<&str>,
    out: &mut WkbWriter<'a>,
    depth: usize,
) -> Outcome<()> {
    let [first, flags] = input.fixed()?;
    let (kind @ 1..=7, 0) = (usize::from(first & 0x0f), flags & !(HAS_BOX | HAS_MORE_DIMENSIONS | IS_EMPTY)) else {
        return Err(ValueError::new("the geometry is in no form that GeoMesa writes"));
    };
    let [more] = if flags & HAS_MORE_DIMENSIONS == 0 { [0] } else { input.fixed()? };
    let dimensions = Dimensions { z: more & 1 != 0, m: more & 2 != 0 };
    // GeoMesa scales Z and M by the attribute's precision, but writes only the lowest two bits of it.
    let places = |index, written: u8| {
        let meant = precision.and_then(|own| digits(own).nth(index));
        meant.filter(|meant| (4..8).contains(meant) && meant & 3 == i32::from(written)).unwrap_or(written.into())
    };
    let flat = unzigzag((first >> 4).into());
    let digits = [flat, flat, places(1, more >> 2 & 7), places(2, more >> 5)];
    if flags & HAS_BOX != 0 {
        (0..2 * dimensions.count()).try_for_each(|_| input.signed().map(drop))?;
    }
    let kind = GeometryType::ALL[kind];
    let mut reader = Reader { input, out, dimensions, digits, last: [0; 4] };
    match kind {
        GeometryType::Point if flags & IS_EMPTY != 0 => {
            begin(reader.out, kind, dimensions);
            reader.out.position(Position::EMPTY);
            Ok(())
        }
        _ => reader.shape(kind, depth),
    }
}

struct Reader<'r, 'a> {
    input: &'r mut Input<'a>,
    out: &'r mut WkbWriter<'a>,
    dimensions: Dimensions,
    digits: [i32; 4],
    /// Each position is the difference from the one before it, across rings and parts.
    last: [i32; 4],
}

impl Reader<'_, '_> {
    fn shape(&mut self, kind: GeometryType, depth: usize) -> Outcome<()> {
        begin(self.out, kind, self.dimensions);
        if kind == GeometryType::Point {
            return self.position().map(drop);
        }
        let count = self.input.length()?;
        self.out.count(count);
        (0..count).try_for_each(|_| match kind {
            GeometryType::LineString => self.position().map(drop),
            GeometryType::Polygon => self.ring(),
            GeometryType::MultiPoint => self.shape(GeometryType::Point, depth),
            GeometryType::MultiLineString => self.shape(GeometryType::LineString, depth),
            GeometryType::MultiPolygon => self.shape(GeometryType::Polygon, depth),
            _ => read(self.input, None, self.out, deeper(depth)?),
        })
    }

    fn ring(&mut self) -> Outcome<()> {
        let count = self.input.length()?;
        if count == 0 {
            return Err(ValueError::new("a ring needs at least three positions"));
        }
        self.out.count(count + 1);
        let first = self.position()?;
        (1..count).try_for_each(|_| self.position().map(drop))?;
        self.out.position(first);
        Ok(())
    }

    /// Writes it too.
    fn position(&mut self) -> Outcome<Position> {
        let mut ordinates = [f64::NAN; 4];
        for (axis, is_there) in [true, true, self.dimensions.z, self.dimensions.m].into_iter().enumerate() {
            if is_there {
                self.last[axis] = self.last[axis].wrapping_add(self.input.signed()?);
                let (whole, scale) =
                    (f64::from(self.last[axis]), f64::from(10_u32.pow(self.digits[axis].unsigned_abs())));
                ordinates[axis] = if self.digits[axis] < 0 { whole * scale } else { whole / scale };
            }
        }
        let [x, y, z, m] = ordinates;
        self.out.position(Position { x, y, z, m });
        Ok(Position { x, y, z, m })
    }
}
