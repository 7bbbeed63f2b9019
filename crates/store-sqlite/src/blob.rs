//! GeoPackage's geometry blob: a header, and then WKB.

use geoingest_core::{Bounds, Geometry, GeometryType};

const LITTLE_ENDIAN: u8 = 0b1;
const XY_ENVELOPE: u8 = 0b10;
const EMPTY: u8 = 0b1_0000;

#[inline]
pub(crate) fn write(geometry: Geometry<'_>, bounds: Option<Bounds>, srs_id: i32, out: &mut Vec<u8>) {
    let envelope = bounds.filter(|_| geometry.kind() != GeometryType::Point);
    let flags = LITTLE_ENDIAN | envelope.map_or(0, |_| XY_ENVELOPE) | bounds.map_or(EMPTY, |_| 0);
    out.extend_from_slice([[b'G', b'P', 0, flags], srs_id.to_le_bytes()].as_flattened());
    if let Some(Bounds { min_x, min_y, max_x, max_y }) = envelope {
        out.extend_from_slice([min_x, max_x, min_y, max_y].map(f64::to_le_bytes).as_flattened());
    }
    out.extend_from_slice(geometry.wkb());
}
