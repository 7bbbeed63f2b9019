//! Passing geometries to and from `geo`, whose operations work on the plane and know no Z or M.

use geo::Centroid;
use geoingest_core::geometry::Event;
use geoingest_core::text::describe;
use geoingest_core::{Geometry, GeometryType, Scratch, Value, ValueError};
use geozero::{CoordDimensions, ToWkb};

use crate::failure::failure;

/// No map has larger coordinates, and products of these cannot overflow.
pub(crate) const LARGEST: f64 = 1e15;

pub fn to_geo(geometry: Geometry<'_>) -> Result<geo::Geometry, ValueError> {
    let mut is_tame = true;
    geometry.for_each_position(|position| is_tame &= position.x.abs() <= LARGEST && position.y.abs() <= LARGEST);
    let planar = match geometry.xy() {
        _ if !is_tame => None,
        Some(xy) => Some(geo::Point::from(xy).into()),
        None => Some(without_empty_parts(geometry)),
    };
    planar.ok_or_else(|| failure!("{} has a position that is on no map", describe(Value::Geometry(geometry))))
}

/// `geo` has no empty point, and takes an empty ring for a fault.
fn without_empty_parts(geometry: Geometry<'_>) -> geo::Geometry {
    // Each geometry that has begun and not ended, with its lines and its members so far.
    let mut open: Vec<(GeometryType, Vec<geo::LineString>, Vec<geo::Geometry>)> = Vec::new();
    let mut whole = geo::Geometry::GeometryCollection(geo::GeometryCollection::empty());
    geometry.walk(|event| match (event, open.last_mut()) {
        (Event::Begin { kind, .. }, _) => open.push((kind, Vec::new(), Vec::new())),
        (Event::Positions(positions), Some((_, lines, _))) if positions.iter().len() > 0 => {
            lines.push(positions.iter().map(|position| (position.x, position.y)).collect());
        }
        (Event::Positions(_), _) => {}
        (Event::End, _) => {
            match (open.pop().and_then(|(kind, lines, members)| shape(kind, lines, members)), open.last_mut()) {
                (Some(member), Some((_, _, members))) => members.push(member),
                (Some(outermost), None) => whole = outermost,
                (None, _) => {}
            }
        }
    });
    whole
}

fn shape(kind: GeometryType, lines: Vec<geo::LineString>, members: Vec<geo::Geometry>) -> Option<geo::Geometry> {
    fn each<T: TryFrom<geo::Geometry>>(members: Vec<geo::Geometry>) -> Vec<T> {
        members.into_iter().filter_map(|member| member.try_into().ok()).collect()
    }
    let mut lines = lines.into_iter();
    Some(match kind {
        GeometryType::Point => lines.next()?.points().next()?.into(),
        GeometryType::LineString => lines.next()?.into(),
        GeometryType::Polygon => match lines.next()? {
            // A shell that has shrunk to a point has no room for holes.
            shell if shell.coords().all(|corner| *corner == shell[0]) => geo::Polygon::new(shell, Vec::new()).into(),
            shell => geo::Polygon::new(shell, lines.collect()).into(),
        },
        _ if members.is_empty() => return None,
        GeometryType::MultiPoint => geo::MultiPoint(each(members)).into(),
        GeometryType::MultiLineString => geo::MultiLineString(each(members)).into(),
        GeometryType::MultiPolygon => geo::MultiPolygon(each(members)).into(),
        _ => geo::Geometry::GeometryCollection(geo::GeometryCollection(members)),
    })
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
