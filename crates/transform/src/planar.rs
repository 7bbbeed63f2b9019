//! Passing geometries to and from `geo`, whose operations work on the plane and know no Z or M.

use geo::Centroid;
use geoingest_core::text::describe;
use geoingest_core::{Geometry, GeometryType, Scratch, Value, ValueError};
use geozero::wkb::Wkb;
use geozero::{CoordDimensions, ToGeo, ToWkb};

use crate::failure::failure;

/// No map has larger coordinates, and products of these cannot overflow.
pub(crate) const LARGEST: f64 = 1e15;

pub fn to_geo(geometry: Geometry<'_>) -> Result<geo::Geometry, ValueError> {
    let mut is_tame = true;
    geometry.for_each_position(|position| is_tame &= position.x.abs() <= LARGEST && position.y.abs() <= LARGEST);
    let planar = match geometry.xy() {
        _ if !is_tame => None,
        Some(xy) => Some(geo::Point::from(xy).into()),
        None if geometry.bounds().is_none() => {
            Some(geo::Geometry::GeometryCollection(geo::GeometryCollection::empty()))
        }
        None => Wkb(geometry.wkb()).to_geo().ok(),
    };
    planar.ok_or_else(|| failure!("{} has a position that is on no map", describe(Value::Geometry(geometry))))
}

pub(crate) fn from_geo<'a>(planar: &geo::Geometry, scratch: &'a Scratch) -> Result<Geometry<'a>, ValueError> {
    let wkb = planar.to_wkb(CoordDimensions::xy()).map_err(ValueError::new)?;
    Geometry::from_wkb(scratch.arena.alloc_slice_copy(&wkb), scratch)
}

/// `None` if the geometry is empty.
pub(crate) fn centroid(geometry: Geometry<'_>) -> Result<Option<(f64, f64)>, ValueError> {
    if geometry.kind() == GeometryType::Point {
        return Ok(geometry.xy());
    }
    Ok(to_geo(geometry)?.centroid().map(geo::Point::x_y))
}
