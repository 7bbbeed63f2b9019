//! The one reader of WKB: either byte order, ISO or extended, with every count checked against the bytes that are left.

use crate::{GeometryType, ValueError, limits};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dimensions {
    pub z: bool,
    pub m: bool,
}

impl Dimensions {
    #[inline]
    pub fn count(self) -> usize {
        2 + usize::from(self.z) + usize::from(self.m)
    }

    #[inline]
    pub(super) fn iso_code(self, kind: GeometryType) -> u32 {
        kind as u32 + 1000 * u32::from(self.z) + 2000 * u32::from(self.m)
    }
}

/// An ordinate that a geometry lacks is NaN.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub m: f64,
}

impl Position {
    pub const EMPTY: Self = Self::xy(f64::NAN, f64::NAN);

    pub const fn xy(x: f64, y: f64) -> Self {
        Self { x, y, z: f64::NAN, m: f64::NAN }
    }
}

/// The positions of a point, a line or a ring.
#[derive(Clone, Copy, Debug)]
pub struct Positions<'a> {
    ordinates: &'a [[u8; 8]],
    dimensions: Dimensions,
    little_endian: bool,
}

impl Positions<'_> {
    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = Position> + DoubleEndedIterator {
        let Self { ordinates, dimensions, little_endian } = self;
        let read = move |bytes| if little_endian { f64::from_le_bytes(bytes) } else { f64::from_be_bytes(bytes) };
        ordinates.chunks_exact(dimensions.count()).map(move |position| Position {
            x: read(position[0]),
            y: read(position[1]),
            z: if dimensions.z { read(position[2]) } else { f64::NAN },
            m: if dimensions.m { read(position[position.len() - 1]) } else { f64::NAN },
        })
    }
}

/// A geometry is `Begin`, then its positions, rings or members, then `End`.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// `parts` counts the `Positions` or members that follow. It is 0 for an empty geometry.
    Begin {
        kind: GeometryType,
        dimensions: Dimensions,
        parts: usize,
    },
    Positions(Positions<'a>),
    End,
}

/// Returns whether the bytes are little-endian ISO WKB throughout.
pub(super) fn walk<'a>(
    wkb: &'a [u8],
    visit: &mut impl FnMut(Event<'a>) -> Result<(), ValueError>,
) -> Result<bool, ValueError> {
    let mut reader = Reader { rest: wkb, little_endian: true, canonical: true };
    reader.geometry(GeometryType::Geometry, 0, visit)?;
    if reader.rest.is_empty() { Ok(reader.canonical) } else { Err(ValueError::new("the WKB has bytes after its end")) }
}

const EXTENDED_Z: u32 = 0x8000_0000;
const EXTENDED_M: u32 = 0x4000_0000;
const EXTENDED_SRID: u32 = 0x2000_0000;

struct Reader<'a> {
    rest: &'a [u8],
    little_endian: bool,
    canonical: bool,
}

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8], ValueError> {
        self.rest.split_off(..length).ok_or_else(|| ValueError::new("the WKB stops short"))
    }

    fn word(&mut self) -> Result<u32, ValueError> {
        let bytes = self.take(4)?.as_chunks().0[0];
        Ok(if self.little_endian { u32::from_le_bytes(bytes) } else { u32::from_be_bytes(bytes) })
    }

    fn positions(&mut self, count: u32, dimensions: Dimensions) -> Result<Positions<'a>, ValueError> {
        let ordinates = self.take((count as usize).saturating_mul(8 * dimensions.count()))?.as_chunks().0;
        Ok(Positions { ordinates, dimensions, little_endian: self.little_endian })
    }

    fn counted_positions(&mut self, dimensions: Dimensions) -> Result<Positions<'a>, ValueError> {
        let count = self.word()?;
        self.positions(count, dimensions)
    }

    fn header(&mut self) -> Result<(GeometryType, Dimensions), ValueError> {
        self.little_endian = match self.take(1)? {
            [0] => false,
            [1] => true,
            _ => return Err(ValueError::new("the bytes are not WKB")),
        };
        let word = self.word()?;
        let code = word & !(EXTENDED_Z | EXTENDED_M | EXTENDED_SRID);
        if word & EXTENDED_SRID != 0
            && let srid @ (1..=4325 | 4327..) = self.word()?
        {
            return Err(ValueError::new(format_args!("the geometry has SRID {srid}, not 4326")));
        }
        self.canonical &= self.little_endian && word == code;
        let (thousands @ 0..4, kind @ 1..8) = (code / 1000, code % 1000) else {
            return Err(ValueError::new(format_args!("WKB geometry type {code} is not supported")));
        };
        let z = word & EXTENDED_Z != 0 || thousands & 1 != 0;
        let m = word & EXTENDED_M != 0 || thousands & 2 != 0;
        Ok((GeometryType::ALL[kind as usize], Dimensions { z, m }))
    }

    fn geometry(
        &mut self,
        expected: GeometryType,
        depth: usize,
        visit: &mut impl FnMut(Event<'a>) -> Result<(), ValueError>,
    ) -> Result<(), ValueError> {
        if depth > limits::NESTING {
            return Err(super::wkb::too_deep());
        }
        let (kind, dimensions) = self.header()?;
        if !expected.holds(kind) {
            return Err(ValueError::new(format_args!("a Multi{} cannot hold a {}", expected.name(), kind.name())));
        }
        let only_part = match kind {
            GeometryType::Point => Some(self.positions(1, dimensions)?),
            GeometryType::LineString => Some(self.counted_positions(dimensions)?),
            _ => None,
        };
        if let Some(positions) = only_part {
            let is_placed = |p: Position| kind != GeometryType::Point || !(p.x.is_nan() && p.y.is_nan());
            let is_present = positions.iter().next().is_some_and(is_placed);
            visit(Event::Begin { kind, dimensions, parts: is_present.into() })?;
            if is_present {
                visit(Event::Positions(positions))?;
            }
            return visit(Event::End);
        }
        let parts = self.word()? as usize;
        visit(Event::Begin { kind, dimensions, parts })?;
        for _ in 0..parts {
            match kind.member() {
                Some(member) => self.geometry(member, depth + 1, visit)?,
                None => visit(Event::Positions(self.counted_positions(dimensions)?))?,
            }
        }
        visit(Event::End)
    }
}
