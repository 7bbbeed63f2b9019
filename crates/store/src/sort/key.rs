//! Sort keys as bytes, so that any order is the order of byte strings.

use arrow_array::BinaryArray;
use arrow_array::builder::BinaryBuilder;
use geoingest_core::{FeatureBatch, Scratch, Value};
use geoingest_filter::text_order_key;

#[derive(Clone)]
pub(crate) struct Order {
    /// Each is the place of an attribute, or `None` for the id.
    pub keys: Vec<Option<usize>>,
    pub descending: bool,
}

impl Order {
    /// Each key ends with its row's number among all rows, so that ties keep their order.
    pub(super) fn keys_of(&self, batch: &FeatureBatch, first_number: u64) -> BinaryArray {
        let (columns, scratch) = (batch.columns(), Scratch::default());
        let (mut keys, mut key) = (BinaryBuilder::with_capacity(batch.len(), batch.len() * 17), Vec::new());
        for (row, number) in (0..batch.len()).zip(first_number..) {
            key.clear();
            for place in &self.keys {
                let id = || Value::String(batch.ids().value(row));
                write(place.map_or_else(id, |place| columns[place].value(row, &scratch)), &mut key);
            }
            if self.descending {
                for byte in &mut key {
                    *byte = !*byte;
                }
            }
            key.extend(number.to_be_bytes());
            keys.append_value(&key);
        }
        keys.finish()
    }
}

pub(super) fn number_in(key: &[u8]) -> u64 {
    key.last_chunk().copied().map_or(0, u64::from_be_bytes)
}

/// Null comes first, and then NaN. No value's bytes start another's.
fn write(value: Value<'_>, key: &mut Vec<u8>) {
    const SIGN: u64 = 1 << 63;
    let whole = |number: i64| (number.cast_unsigned() ^ SIGN).to_be_bytes();
    let real = |number: f64| {
        // Adding zero makes the two zeros one.
        let bits = (number + 0.0).to_bits();
        if number.is_nan() { [0; 8] } else { (if bits & SIGN == 0 { bits | SIGN } else { !bits }).to_be_bytes() }
    };
    key.push((!value.is_null()).into());
    match value {
        Value::String(text) => key.extend(text_order_key(text).map(|byte| byte + 1).chain([0])),
        Value::Integer(number) => key.extend(whole(number.into())),
        Value::Long(number) | Value::Date(number) => key.extend(whole(number)),
        Value::Float(number) => key.extend(real(number.into())),
        Value::Double(number) => key.extend(real(number)),
        Value::Boolean(truth) => key.push(truth.into()),
        Value::Uuid(bytes) => key.extend(bytes),
        Value::Bytes(bytes) => key.extend(bytes.iter().flat_map(|&byte| [1, byte]).chain([0])),
        _ => {}
    }
}
