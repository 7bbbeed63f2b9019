//! Geometry elements. GML 3 names its CRS by a URN, which puts latitude first. GML 2 has longitude first.

use geoingest_core::geometry::{Position, Positions};
use geoingest_core::{Geometry, GeometryType, Value};

use super::Version;
use crate::cell;
use crate::shape::{Shapes, Step};

impl Version {
    pub(super) fn crs(self) -> &'static str {
        match self {
            Self::Two => "EPSG:4326",
            Self::Three => "urn:ogc:def:crs:EPSG::4326",
        }
    }

    fn boundary(self, is_outer: bool) -> &'static str {
        match (self, is_outer) {
            (Self::Two, true) => "outerBoundaryIs",
            (Self::Two, false) => "innerBoundaryIs",
            (Self::Three, true) => "exterior",
            (Self::Three, false) => "interior",
        }
    }
}

/// The element of a geometry, and the one around each of its members.
pub(super) fn elements(kind: GeometryType) -> (&'static str, &'static str) {
    match kind {
        GeometryType::MultiPoint => ("MultiPoint", "pointMember"),
        GeometryType::MultiLineString => ("MultiLineString", "lineStringMember"),
        GeometryType::MultiPolygon => ("MultiPolygon", "polygonMember"),
        GeometryType::GeometryCollection => ("MultiGeometry", "geometryMember"),
        _ => (kind.name(), ""),
    }
}

pub(super) fn write(geometry: Geometry<'_>, version: Version, shapes: &mut Shapes<'_>, out: &mut Vec<u8>) {
    let has_z = geometry.dimensions().z;
    // The member element of each collection that is open.
    let mut members: Vec<&str> = Vec::new();
    let (mut innermost, mut is_outer) = (geometry.kind(), true);
    shapes.walk(geometry, |step| match step {
        Step::Begin(kind) => {
            let (element, member) = elements(kind);
            match members.last() {
                Some(around) => push(&["<gml:", around, "><gml:", element, ">"], out),
                None => push(&["<gml:", element, " srsName=\"", version.crs(), "\">"], out),
            }
            members.extend(kind.member().map(|_| member));
            (innermost, is_outer) = (kind, true);
        }
        Step::Positions(positions) if innermost == GeometryType::Polygon => {
            let boundary = version.boundary(std::mem::take(&mut is_outer));
            push(&["<gml:", boundary, "><gml:LinearRing>"], out);
            write_positions(positions, innermost, has_z, version, out);
            push(&["</gml:LinearRing></gml:", boundary, ">"], out);
        }
        Step::Positions(positions) => write_positions(positions, innermost, has_z, version, out),
        Step::End(kind) => {
            members.pop_if(|_| kind.member().is_some());
            push(&["</gml:", elements(kind).0, ">"], out);
            if let Some(around) = members.last() {
                push(&["</gml:", around, ">"], out);
            }
        }
    });
}

fn write_positions(positions: Positions<'_>, kind: GeometryType, has_z: bool, version: Version, out: &mut Vec<u8>) {
    let (element, separator) = match (version, kind) {
        (Version::Two, _) => ("coordinates", b','),
        (Version::Three, GeometryType::Point) => ("pos", b' '),
        (Version::Three, _) => ("posList", b' '),
    };
    push(&["<gml:", element, if has_z && version == Version::Three { " srsDimension=\"3\">" } else { ">" }], out);
    for (index, Position { x, y, z, .. }) in positions.iter().enumerate() {
        out.extend((index > 0).then_some(b' '));
        let ordinates = if version == Version::Two { [x, y, z] } else { [y, x, z] };
        for (axis, ordinate) in ordinates[..2 + usize::from(has_z)].iter().enumerate() {
            out.extend((axis > 0).then_some(separator));
            cell::write_text(Value::Double(*ordinate), out);
        }
    }
    push(&["</gml:", element, ">"], out);
}

#[inline]
fn push(texts: &[&str], out: &mut Vec<u8>) {
    for text in texts {
        out.extend_from_slice(text.as_bytes());
    }
}
