//! The space-filling curves of GeoMesa's spatial schemes.

use geoingest_core::Bounds;

fn unit_square(x: f64, y: f64) -> (f64, f64) {
    ((x + 180.0) / 360.0, (y + 90.0) / 180.0)
}

/// A place on the Z curve. Each pair of bits, from the top, picks a quarter of the last: 1 is east and 2 is north.
#[inline]
pub(crate) fn z2(x: f64, y: f64) -> u64 {
    let (x, y) = unit_square(x, y);
    spread(x) | spread(y) << 1
}

/// The first 32 bits of a fraction, with a zero before each.
#[inline]
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the edges of the globe saturate")]
fn spread(fraction: f64) -> u64 {
    let steps = [
        (16, 0x0000_ffff_0000_ffff),
        (8, 0x00ff_00ff_00ff_00ff),
        (4, 0x0f0f_0f0f_0f0f_0f0f),
        (2, 0x3333_3333_3333_3333),
        (1, 0x5555_5555_5555_5555),
    ];
    let bits = u64::from((fraction * 4_294_967_296.0) as u32);
    steps.into_iter().fold(bits, |bits, (shift, mask)| (bits | bits << shift) & mask)
}

/// XZ-ordering (Böhm, Klump and Kriegel, 1999): the number, in a depth-first walk of a quadtree of `depth` levels, of the
/// smallest cell that has the box's lower left corner and that holds the box once it is doubled to the north and east.
pub(super) fn xz2(bounds: Bounds, depth: u32) -> i64 {
    let (low, high) = (unit_square(bounds.min_x, bounds.min_y), unit_square(bounds.max_x, bounds.max_y));
    let (mut corner, mut size, mut code) = ((0.0, 0.0), 1.0, 0);
    for level in 0..depth {
        size /= 2.0;
        let (east, north) = (low.0 >= corner.0 + size, low.1 >= corner.1 + size);
        corner = (corner.0 + f64::from(east) * size, corner.1 + f64::from(north) * size);
        if high.0 > corner.0 + 2.0 * size || high.1 > corner.1 + 2.0 * size {
            break;
        }
        let cells_in_quarter = (4_i64.pow(depth - level) - 1) / 3;
        code += 1 + (i64::from(east) + 2 * i64::from(north)) * cells_in_quarter;
    }
    code
}
