//! Making a [`Geometry`]: every source writes WKB, which is then checked in one place.

use super::walk::walk;
use super::{Dimensions, Event, Geometry, Position, Positions};
use crate::{GeometryType, Scratch, ValueError, limits};

pub(super) fn too_deep() -> ValueError {
    ValueError::new(format_args!("the geometry passes the limit on nesting, which is {}", limits::NESTING))
}

impl<'a> Geometry<'a> {
    /// Checks WKB of any dialect. Bytes that are already in our form are not copied.
    #[inline]
    pub fn from_wkb(wkb: &'a [u8], scratch: &'a Scratch) -> Result<Self, ValueError> {
        match wkb {
            [1, 1, 0, 0, 0, xy @ ..] if xy.len() == 16 => Ok(Self(wkb)),
            [0, 0, 0, 0, 1, xy @ ..]
                if let ([x, y], []) = xy.as_chunks()
                    && !f64::from_be_bytes(*x).is_nan() =>
            {
                Self::point(f64::from_be_bytes(*x), f64::from_be_bytes(*y), None, None, scratch)
            }
            _ => Self::from_any_wkb(wkb, scratch),
        }
    }

    fn from_any_wkb(wkb: &'a [u8], scratch: &'a Scratch) -> Result<Self, ValueError> {
        let (mut widest, mut narrowest) = (Dimensions::default(), Dimensions { z: true, m: true });
        let mut innermost = GeometryType::Geometry;
        let canonical = walk(wkb, &mut |event| {
            match event {
                Event::Begin { kind, dimensions, .. } => {
                    innermost = kind;
                    widest = Dimensions { z: widest.z || dimensions.z, m: widest.m || dimensions.m };
                    narrowest = Dimensions { z: narrowest.z && dimensions.z, m: narrowest.m && dimensions.m };
                }
                Event::Positions(positions) => check_part(innermost, positions)?,
                Event::End => {}
            }
            Ok(())
        })?;
        if canonical && widest == narrowest {
            return Ok(Self(wkb));
        }
        let mut writer = WkbWriter::new(widest, scratch);
        writer.copy(Self(wkb), |position| position);
        Ok(Self(writer.bytes.into_bump_slice()))
    }

    /// The same shape with each position moved, and with these dimensions.
    pub fn map_positions(
        self,
        dimensions: Dimensions,
        scratch: &'a Scratch,
        moved: impl FnMut(Position) -> Position,
    ) -> Result<Self, ValueError> {
        let mut writer = WkbWriter::new(dimensions, scratch);
        writer.copy(self, moved);
        writer.finish()
    }
}

fn check_part(kind: GeometryType, positions: Positions<'_>) -> Result<(), ValueError> {
    let place = |position: Position| (position.x, position.y);
    let is_closed = || positions.iter().next().map(place) == positions.iter().next_back().map(place);
    match (kind, positions.iter().len()) {
        (GeometryType::LineString, 1) => Err(ValueError::new("a line needs at least two positions")),
        (GeometryType::Polygon, 1 | 2) => Err(ValueError::new("a ring needs at least three positions")),
        (GeometryType::Polygon, _) if !is_closed() => Err(ValueError::new("a ring must end where it starts")),
        _ => Ok(()),
    }
}

/// Writes a geometry part by part, in the order of WKB.
pub struct WkbWriter<'a> {
    bytes: bumpalo::collections::Vec<'a, u8>,
    /// Of the parts still to be written. If parts differ, all get the widest, with NaN for what they lack.
    pub dimensions: Dimensions,
    scratch: &'a Scratch,
}

impl<'a> WkbWriter<'a> {
    pub fn new(dimensions: Dimensions, scratch: &'a Scratch) -> Self {
        Self { bytes: bumpalo::collections::Vec::with_capacity_in(256, &scratch.arena), dimensions, scratch }
    }

    /// Starts a geometry. A point goes on with its position, and any other kind with a count.
    pub fn begin(&mut self, kind: GeometryType) {
        self.bytes.push(1);
        self.bytes.extend_from_slice_copy(&self.dimensions.iso_code(kind).to_le_bytes());
    }

    /// How many positions, rings or members follow.
    pub fn count(&mut self, count: usize) {
        self.bytes.extend_from_slice_copy(&count_bytes(count));
    }

    /// Leaves room for a count that is not yet known, and returns its place.
    pub(super) fn count_later(&mut self) -> usize {
        self.count(0);
        self.bytes.len() - 4
    }

    pub(super) fn set_count(&mut self, place: usize, count: usize) {
        self.bytes[place..place + 4].copy_from_slice(&count_bytes(count));
    }

    #[inline]
    pub fn position(&mut self, Position { x, y, z, m }: Position) {
        self.bytes.extend_from_slice_copy([x, y].map(f64::to_le_bytes).as_flattened());
        if self.dimensions.z {
            self.bytes.extend_from_slice_copy(&z.to_le_bytes());
        }
        if self.dimensions.m {
            self.bytes.extend_from_slice_copy(&m.to_le_bytes());
        }
    }

    fn copy(&mut self, geometry: Geometry<'_>, mut moved: impl FnMut(Position) -> Position) {
        let mut innermost = GeometryType::Geometry;
        geometry.walk(|event| match event {
            Event::Begin { kind, parts, .. } => {
                innermost = kind;
                self.begin(kind);
                match (kind, parts) {
                    (GeometryType::Point, 0) => self.position(Position::EMPTY),
                    (GeometryType::Point | GeometryType::LineString, 1) => {}
                    _ => self.count(parts),
                }
            }
            Event::Positions(positions) => {
                if innermost != GeometryType::Point {
                    self.count(positions.iter().len());
                }
                positions.iter().for_each(|position| self.position(moved(position)));
            }
            Event::End => {}
        });
    }

    pub fn finish(self) -> Result<Geometry<'a>, ValueError> {
        Geometry::from_wkb(self.bytes.into_bump_slice(), self.scratch)
    }
}

/// A count that saturates is larger than its bytes allow, so the check refuses it.
fn count_bytes(count: usize) -> [u8; 4] {
    u32::try_from(count).unwrap_or(u32::MAX).to_le_bytes()
}
