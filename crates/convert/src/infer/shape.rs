//! Telling that two inputs will be given the same converter, without writing it for either.
//!
//! Each type is taken apart in full here, so a new field cannot be forgotten.

use std::hash::{Hash, Hasher};

use super::profile::{Dates, Numbers, Profile, Reach, Shapes};
use super::{Findings, Inference, Spelling};

impl Inference {
    /// All that was found, but for the samples that only messages quote. For one request and stored type, inputs of
    /// one shape get the same converter, unless it is for Avro output. `None` if the input carries a type.
    pub fn shape(&self) -> Option<Vec<u8>> {
        let Self { first_input: _, spelling: Spelling { description, keys, field: _ }, findings, inputs } = self;
        let Findings {
            columns,
            records,
            broken,
            crs,
            second_crs,
            record_lacks_crs,
            document_lacks_crs,
            left_out,
            separators,
            carried: None,
        } = findings
        else {
            return None;
        };
        let mut shape = Shape(Vec::with_capacity(1024));
        (description, keys, inputs, records, broken, crs, second_crs).hash(&mut shape);
        (record_lacks_crs, document_lacks_crs, left_out, separators, columns).hash(&mut shape);
        Some(shape.0)
    }
}

/// Keeps all that it is given, so that no two shapes can collide.
struct Shape(Vec<u8>);

impl Hasher for Shape {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// Nearly every count is 0 or 1.
    #[inline]
    fn write_u64(&mut self, number: u64) {
        match u8::try_from(number) {
            Ok(small) if small < u8::MAX => self.0.push(small),
            _ => self.0.extend([u8::MAX].into_iter().chain(number.to_le_bytes())),
        }
    }

    #[inline]
    fn write_usize(&mut self, number: usize) {
        self.write_u64(number as u64);
    }

    #[inline]
    fn write_isize(&mut self, number: isize) {
        self.write_usize(number.cast_unsigned());
    }

    fn finish(&self) -> u64 {
        self.0.len() as u64
    }
}

impl Hash for Profile {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self { values, markers, objects, seen, numbers, dates, shapes, is_coordinate, is_degrees, reach, items } =
            self;
        (values, markers, objects, seen, is_coordinate, is_degrees, reach, items).hash(state);
        let Numbers { sizes: [points, commas], proofs: [point, comma], doubt, has_unspaced, has_unproven_input } =
            numbers;
        let doubt = doubt.as_ref().map(|(_, mark)| *mark as u8);
        (points, commas, point, comma, doubt, has_unspaced, has_unproven_input).hash(state);
        let Dates { proofs: [day_first, month_first], doubt, misses_format, has_time } = dates;
        (day_first, month_first, doubt.is_some(), misses_format, has_time).hash(state);
        let Shapes { count, kinds, srid, second_srid, lacks_srid, x, y } = shapes;
        (count, kinds, srid, second_srid, lacks_srid, x, y).hash(state);
    }
}

impl Hash for Reach {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self { count, only_longitudes, projected, sample, sides: [one, other], has_fraction } = self;
        (count, only_longitudes, projected, sample.is_some(), one, other, has_fraction).hash(state);
    }
}
