//! Geometries as PostGIS takes and gives them: WKB with the SRID after its type code.

use geoingest_core::geometry::{Event, Position};
use geoingest_core::{Geometry, GeometryType, Scratch, ValueError};

/// In the last byte of a little-endian type code.
const HAS_SRID: u8 = 0x20;
const WGS_84: [u8; 4] = 4326_u32.to_le_bytes();
/// PostGIS reads nothing that is nested this deep.
const TOO_DEEP: usize = 200;

#[inline]
pub(super) fn write(geometry: Geometry<'_>, out: &mut Vec<u8>) {
    let wkb = geometry.wkb();
    out.extend_from_slice(&wkb[..4]);
    out.push(wkb[4] | HAS_SRID);
    out.extend_from_slice(&WGS_84);
    out.extend_from_slice(&wkb[5..]);
}

/// Why PostGIS would refuse the geometry, and with it the whole COPY.
#[inline]
pub(super) fn objection(geometry: Geometry<'_>) -> Option<&'static str> {
    if geometry.kind() == GeometryType::Point {
        return None;
    }
    let (mut objection, mut depth, mut in_polygon) = (None, 0, false);
    let bits = |position: Position| [position.x, position.y].map(f64::to_bits);
    geometry.walk(|event| match event {
        Event::Begin { kind, .. } => {
            (depth, in_polygon) = (depth + 1, kind == GeometryType::Polygon);
            if depth >= TOO_DEEP {
                objection = Some("PostGIS takes no geometry that is nested 200 deep");
            }
        }
        Event::Positions(ring) if in_polygon && ring.iter().len() < 4 => {
            objection = Some("PostGIS takes no ring of fewer than four positions");
        }
        Event::Positions(ring) if in_polygon && ring.iter().next().map(bits) != ring.iter().next_back().map(bits) => {
            objection = Some("PostGIS takes no ring that has 0 at one end and -0 at the other");
        }
        Event::Positions(_) => {}
        Event::End => depth -= 1,
    });
    objection
}

#[inline]
pub(super) fn read<'a>(bytes: &'a [u8], kind: GeometryType, scratch: &'a Scratch) -> Result<Geometry<'a>, ValueError> {
    let geometry = match bytes {
        // Without the SRID, a flat geometry is already in our form.
        [1, code, 0, 0, HAS_SRID, rest @ ..] if rest.starts_with(&WGS_84) => {
            let wkb = scratch.arena.alloc_slice_copy(&bytes[4..]);
            wkb[..5].copy_from_slice(&[1, *code, 0, 0, 0]);
            Geometry::from_wkb(wkb, scratch)?
        }
        // One with no SRID may well be in metres.
        _ => Geometry::from_wkb(bytes, scratch).and_then(|own| own.check_on_globe().map(|()| own))?,
    };
    let misfit = || ValueError::new(format_args!("a {} is not a {}", geometry.kind().name(), kind.name()));
    geometry.as_kind(kind, scratch).ok_or_else(misfit)
}
