//! Parquet's hybrid of run lengths and bit packing, for dictionary indices and for nulls.

use arrow_buffer::BooleanBufferBuilder;

use super::cells::Leaf;

/// Shorter runs are packed, which costs less to write and to read.
const SHORTEST_RUN: usize = 32;

/// The definition levels of a page, after their length: 0 for a null and 1 for a value.
pub(super) fn write_levels(page: &[Leaf<'_>], rows: usize, nulls: usize, out: &mut Vec<u8>) {
    let mut levels = Vec::new();
    if nulls == 0 || nulls == rows {
        write_run(u16::from(nulls == 0), rows, 1, &mut levels);
    } else {
        // Levels of one bit, packed, are Arrow's own bitmap.
        let mut bits = BooleanBufferBuilder::new(rows);
        for leaf in page {
            match leaf.nulls {
                Some(nulls) => bits.append_buffer(nulls.inner()),
                None => bits.append_n(leaf.values.len(), true),
            }
        }
        write_varint(rows.div_ceil(8) << 1 | 1, &mut levels);
        levels.extend_from_slice(bits.as_slice());
    }
    out.extend_from_slice(&levels.len().to_le_bytes()[..4]);
    out.append(&mut levels);
}

/// Indices into a dictionary of `entries`, after their width.
pub(super) fn write_indices(indices: &[u16], entries: usize, out: &mut Vec<u8>) {
    let width = entries.next_power_of_two().ilog2().max(1) as usize;
    out.push(width.to_le_bytes()[0]);
    // Values are packed eight at a time, so a run may start only at a multiple of eight from the last.
    let (mut written, mut at) = (0, 0);
    while let Some(window) = indices.get(at..at + SHORTEST_RUN) {
        let first = window[0];
        if window[SHORTEST_RUN - 1] != first || window.iter().any(|&index| index != first) {
            at += 8;
            continue;
        }
        let length = indices[at..].iter().take_while(|&&index| index == first).count();
        write_packed(&indices[written..at], width, out);
        write_run(first, length, width, out);
        at += length;
        written = at;
    }
    write_packed(&indices[written..], width, out);
}

fn write_run(value: u16, length: usize, width: usize, out: &mut Vec<u8>) {
    write_varint(length << 1, out);
    out.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8)]);
}

fn write_packed(values: &[u16], width: usize, out: &mut Vec<u8>) {
    if values.is_empty() {
        return;
    }
    write_varint(values.len().div_ceil(8) << 1 | 1, out);
    let (groups, rest) = values.as_chunks::<8>();
    let mut padded = [0; 8];
    padded[..rest.len()].copy_from_slice(rest);
    for group in groups.iter().chain((!rest.is_empty()).then_some(&padded)) {
        let half = |values: &[u16]| values.iter().rfold(0, |bits, &value| bits << width | u64::from(value));
        let bits = u128::from(half(&group[4..])) << (4 * width) | u128::from(half(&group[..4]));
        // Copying all sixteen bytes and giving some back is quicker than a copy of varying length.
        let end = out.len() + width;
        out.extend_from_slice(&bits.to_le_bytes());
        out.truncate(end);
    }
}

fn write_varint(mut number: usize, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number.to_le_bytes()[0] | 0x80);
        number >>= 7;
    }
    out.push(number.to_le_bytes()[0]);
}
