//! Places along a Hilbert curve over the globe, so that sorting keeps neighbours together.

/// Each step reads this many bits of both axes.
const STEP_BITS: u32 = 3;
/// A cell is about 19 m wide at the equator.
const AXIS_BITS: u32 = 21;
pub(super) const PLACE_BITS: u32 = 2 * AXIS_BITS;

/// From an orientation and three bits each of x and y, to the next orientation and six bits of the place.
/// An orientation says whether the axes are swapped (1) and whether both are reversed (2).
const STEPS: [u8; 256] = {
    let mut steps = [0; 256];
    let mut input = 0_u8;
    loop {
        let (mut orientation, mut place, mut bit) = (input >> 6, 0, STEP_BITS);
        while bit > 0 {
            bit -= 1;
            let reversed = orientation >> 1;
            let (x, y) = ((input >> (STEP_BITS + bit) & 1) ^ reversed, (input >> bit & 1) ^ reversed);
            let (x, y) = if orientation & 1 == 0 { (x, y) } else { (y, x) };
            place = place << 2 | (3 * x) ^ y;
            if y == 0 {
                orientation ^= x << 1 | 1;
            }
        }
        steps[input as usize] = orientation << 6 | place;
        if input == u8::MAX {
            break steps;
        }
        input += 1;
    }
};

#[inline]
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the cast saturates, as wanted")]
pub(super) fn place(longitude: f32, latitude: f32) -> u64 {
    const CELLS: u32 = 1 << AXIS_BITS;
    let cell = |degrees: f32, half_span: f64| {
        (((f64::from(degrees) + half_span) * (f64::from(CELLS) / (2.0 * half_span))) as u32).min(CELLS - 1)
    };
    place_of_cell(cell(longitude, 180.0), cell(latitude, 90.0))
}

#[inline]
fn place_of_cell(x: u32, y: u32) -> u64 {
    let (mut orientation, mut place) = (0, 0);
    for step in (0..AXIS_BITS / STEP_BITS).rev() {
        let bits = |axis: u32| (axis >> (step * STEP_BITS) & 0b111) as usize;
        let output = STEPS[usize::from(orientation) | bits(x) << STEP_BITS | bits(y)];
        orientation = output & 0b1100_0000;
        place = place << (2 * STEP_BITS) | u64::from(output & 0b11_1111);
    }
    place
}

#[cfg(test)]
mod tests {
    use super::place_of_cell;

    #[test]
    fn each_place_is_next_to_the_one_before() {
        let mut cells: Vec<_> = (0..128 * 128).map(|cell| (cell / 128, cell % 128)).collect();
        cells.sort_by_key(|&(x, y)| place_of_cell(x, y));
        assert!(cells.iter().zip(0..).all(|(&(x, y), place)| place_of_cell(x, y) == place));
        assert!(cells.windows(2).all(|pair| pair[0].0.abs_diff(pair[1].0) + pair[0].1.abs_diff(pair[1].1) == 1));
    }
}
