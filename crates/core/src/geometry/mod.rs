//! Geometries as bytes. A [`Geometry`] is well-formed little-endian ISO WKB, with Z and M kept, read in place.

mod from_wkt;
mod geojson;
mod to_wkt;
mod walk;
mod wkb;

pub use walk::{Dimensions, Event, Position, Positions};
pub use wkb::WkbWriter;

use crate::{GeometryType, Scratch, ValueError};

/// Every part has the same dimensions, rings are closed, and nesting is within the limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry<'a>(&'a [u8]);

/// The byte order mark and the type code.
const HEADER_BYTES: usize = 5;

impl<'a> Geometry<'a> {
    /// For bytes that came from [`Self::wkb`]. Any others go through [`Self::from_wkb`].
    #[inline]
    pub(crate) fn unchecked(wkb: &'a [u8]) -> Self {
        Self(wkb)
    }

    #[inline]
    pub fn point(x: f64, y: f64, z: Option<f64>, m: Option<f64>, scratch: &'a Scratch) -> Result<Self, ValueError> {
        // WKB spells an empty point with NaN, so a NaN here would be lost.
        if x.is_nan() || y.is_nan() {
            return Err(off_the_globe(x, y));
        }
        let dimensions = Dimensions { z: z.is_some(), m: m.is_some() };
        let wkb = scratch.arena.alloc([1; HEADER_BYTES + 32]);
        wkb[1..HEADER_BYTES].copy_from_slice(&dimensions.iso_code(GeometryType::Point).to_le_bytes());
        let ordinates = [x, y, z.or(m).unwrap_or_default(), m.unwrap_or_default()].map(f64::to_le_bytes);
        wkb[HEADER_BYTES..].copy_from_slice(ordinates.as_flattened());
        Ok(Self(&wkb[..HEADER_BYTES + 8 * dimensions.count()]))
    }

    #[inline]
    pub fn wkb(self) -> &'a [u8] {
        self.0
    }

    #[inline]
    fn code(self) -> usize {
        u16::from_le_bytes([self.0[1], self.0[2]]).into()
    }

    #[inline]
    pub fn kind(self) -> GeometryType {
        GeometryType::ALL[self.code() % 1000 % 8]
    }

    #[inline]
    pub fn dimensions(self) -> Dimensions {
        let thousands = self.code() / 1000;
        Dimensions { z: thousands & 1 != 0, m: thousands & 2 != 0 }
    }

    /// The place of a point that is not empty.
    #[inline]
    pub fn xy(self) -> Option<(f64, f64)> {
        let ([x, y, ..], _) = self.0[HEADER_BYTES..].as_chunks::<8>() else { return None };
        let (x, y) = (f64::from_le_bytes(*x), f64::from_le_bytes(*y));
        (self.kind() == GeometryType::Point && !(x.is_nan() && y.is_nan())).then_some((x, y))
    }

    /// Tells `visit` of each part, outermost first.
    pub fn walk(self, mut visit: impl FnMut(Event<'a>)) {
        // The bytes were checked when the geometry was made.
        let _ = walk::walk(self.0, &mut |event| {
            visit(event);
            Ok(())
        });
    }

    pub fn for_each_position(self, mut visit: impl FnMut(Position)) {
        self.walk(|event| {
            if let Event::Positions(positions) = event {
                positions.iter().for_each(&mut visit);
            }
        });
    }

    /// `None` if the geometry is empty.
    #[inline]
    pub fn bounds(self) -> Option<Bounds> {
        if let Some((x, y)) = self.xy() {
            return Some(Bounds::at(x, y));
        }
        let mut bounds = Bounds::NONE;
        self.for_each_position(|position| bounds = bounds.union(Bounds::at(position.x, position.y)));
        (bounds.min_x <= bounds.max_x).then_some(bounds)
    }

    /// Refuses NaN and any position beyond the globe, but not the overshoot that rounding leaves.
    #[inline]
    pub fn check_on_globe(self) -> Result<(), ValueError> {
        let is_on_globe = |x: f64, y: f64| x.abs() < 180.0 + 1e-9 && y.abs() < 90.0 + 1e-9;
        if self.xy().is_some_and(|(x, y)| is_on_globe(x, y)) {
            return Ok(());
        }
        let mut first_stray = None;
        self.for_each_position(|Position { x, y, .. }| {
            if !is_on_globe(x, y) {
                first_stray.get_or_insert((x, y));
            }
        });
        first_stray.map_or(Ok(()), |(x, y)| Err(off_the_globe(x, y)))
    }

    /// The same shape as a geometry of this kind, by wrapping it in a collection or taking out its only member.
    #[inline]
    pub fn as_kind(self, kind: GeometryType, scratch: &'a Scratch) -> Option<Self> {
        if kind.holds(self.kind()) { Some(self) } else { self.repackage(kind, scratch) }
    }

    fn repackage(self, kind: GeometryType, scratch: &'a Scratch) -> Option<Self> {
        let body = &self.0[HEADER_BYTES..];
        let has_members = self.kind().member().is_some();
        let (count, members) = if has_members { body.split_at(4) } else { (&[1, 0, 0, 0][..], self.0) };
        if kind.member().is_none() {
            return (has_members && count == [1, 0, 0, 0]).then(|| Self(members).as_kind(kind, scratch))?;
        }
        let header = self.dimensions().iso_code(kind).to_le_bytes();
        let wkb = scratch.arena.alloc_slice_copy(&[&[1], &header[..], count, members].concat());
        Self::from_wkb(wkb, scratch).ok()
    }
}

fn off_the_globe(x: f64, y: f64) -> ValueError {
    ValueError::new(format_args!("longitude {x}, latitude {y} is not on the globe"))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub min_x: f64,
    pub min_y: f64,
    pub max_x: f64,
    pub max_y: f64,
}

impl Bounds {
    const NONE: Self =
        Self { min_x: f64::INFINITY, min_y: f64::INFINITY, max_x: f64::NEG_INFINITY, max_y: f64::NEG_INFINITY };

    #[inline]
    pub fn at(x: f64, y: f64) -> Self {
        Self { min_x: x, min_y: y, max_x: x, max_y: y }
    }

    /// Whether the two share a point.
    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.min_x <= other.max_x && other.min_x <= self.max_x && self.min_y <= other.max_y && other.min_y <= self.max_y
    }

    #[inline]
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self {
            min_x: self.min_x.min(other.min_x),
            min_y: self.min_y.min(other.min_y),
            max_x: self.max_x.max(other.max_x),
            max_y: self.max_y.max(other.max_y),
        }
    }
}
