//! Geometries as GeoMesa writes them: big-endian WKB, with the extended flag for Z, and with no M.

use geoingest_core::geometry::{Event, Position};
use geoingest_core::{Geometry, GeometryType};

use crate::binary::write_framed;

const EXTENDED_Z: u32 = 0x8000_0000;

/// Writes the geometry as Avro bytes.
#[inline]
pub(super) fn write(geometry: Geometry<'_>, out: &mut Vec<u8>) {
    if let Some((x, y)) = geometry.xy().filter(|_| !geometry.dimensions().z) {
        let mut framed = [0; 22];
        framed[..6].copy_from_slice(&[21 << 1, 0, 0, 0, 0, GeometryType::Point as u8]);
        framed[6..14].copy_from_slice(&x.to_be_bytes());
        framed[14..].copy_from_slice(&y.to_be_bytes());
        out.extend_from_slice(&framed);
    } else {
        write_framed(out, |out| write_any(geometry, out));
    }
}

fn write_any(geometry: Geometry<'_>, out: &mut Vec<u8>) {
    let has_z = geometry.dimensions().z;
    let write_position = |Position { x, y, z, .. }, out: &mut Vec<u8>| {
        out.extend_from_slice([x, y].map(f64::to_be_bytes).as_flattened());
        if has_z {
            out.extend_from_slice(&z.to_be_bytes());
        }
    };
    // Every count was a 32-bit number in the geometry's own bytes.
    let count = |count: usize| u32::try_from(count).unwrap_or(u32::MAX).to_be_bytes();
    let mut innermost = GeometryType::Geometry;
    geometry.walk(|event| match event {
        Event::Begin { kind, parts, .. } => {
            innermost = kind;
            out.push(0);
            out.extend((kind as u32 | if has_z { EXTENDED_Z } else { 0 }).to_be_bytes());
            match (kind, parts) {
                (GeometryType::Point, 0) => write_position(Position::EMPTY, out),
                (GeometryType::Point | GeometryType::LineString, 1) => {}
                _ => out.extend(count(parts)),
            }
        }
        Event::Positions(positions) => {
            if innermost != GeometryType::Point {
                out.extend(count(positions.iter().len()));
            }
            positions.iter().for_each(|position| write_position(position, out));
        }
        Event::End => {}
    });
}
