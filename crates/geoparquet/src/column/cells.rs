//! The values of a flat column as bytes, whatever their type.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int32Type};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;

/// Some rows of a column. The nulls of a box's side are the box's.
pub(super) struct Leaf<'a> {
    pub values: &'a ArrayRef,
    pub nulls: Option<&'a NullBuffer>,
}

/// In place of a width, for values that Parquet's plain encoding puts a length before.
pub(super) const COUNTED: usize = 0;

/// Takes each value that is not null. It is compiled once for each width, so numbers compare and copy as one word.
pub(super) trait Visitor {
    /// Returns whether to go on.
    fn visit<const WIDTH: usize>(&mut self, value: &[u8]) -> bool;
}

impl Leaf<'_> {
    /// Returns whether the visitor took every value.
    pub fn accept(&self, visitor: &mut impl Visitor) -> bool {
        let array = self.values;
        match array.data_type() {
            DataType::Int32 => self.fixed::<4>(array.as_primitive::<Int32Type>().values().inner(), visitor),
            DataType::Float32 => self.fixed::<4>(array.as_primitive::<Float32Type>().values().inner(), visitor),
            DataType::Utf8 => self.counted(array.as_string().offsets(), array.as_string::<i32>().values(), visitor),
            DataType::Binary => self.counted(array.as_binary().offsets(), array.as_binary::<i32>().values(), visitor),
            // Longs, doubles and timestamps.
            _ => self.fixed::<8>(&array.to_data().buffers()[0], visitor),
        }
    }

    #[inline(never)]
    fn fixed<const WIDTH: usize>(&self, bytes: &[u8], visitor: &mut impl Visitor) -> bool {
        let values = bytes.as_chunks::<WIDTH>().0;
        match self.nulls {
            None => values.iter().all(|value| visitor.visit::<WIDTH>(value)),
            Some(nulls) => nulls.valid_indices().all(|row| visitor.visit::<WIDTH>(&values[row])),
        }
    }

    #[inline(never)]
    #[expect(clippy::cast_sign_loss, reason = "offsets are not negative")]
    fn counted(&self, offsets: &[i32], bytes: &[u8], visitor: &mut impl Visitor) -> bool {
        let value = |span: &[i32]| &bytes[span[0] as usize..span[1] as usize];
        match self.nulls {
            None => offsets.windows(2).all(|span| visitor.visit::<COUNTED>(value(span))),
            Some(nulls) => nulls.valid_indices().all(|row| visitor.visit::<COUNTED>(value(&offsets[row..]))),
        }
    }
}

/// Parquet's plain encoding.
impl Visitor for Vec<u8> {
    #[inline]
    #[expect(clippy::cast_possible_truncation, reason = "Arrow's offsets are 32 bits too")]
    fn visit<const WIDTH: usize>(&mut self, value: &[u8]) -> bool {
        if WIDTH == COUNTED {
            self.extend_from_slice(&(value.len() as u32).to_le_bytes());
        }
        self.extend_from_slice(value);
        true
    }
}

const _: () = assert!(cfg!(target_endian = "little"), "Arrow's numbers are copied as they lie in memory");
