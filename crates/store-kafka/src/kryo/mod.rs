//! Reading GeoMesa's Kryo features. They use none of Kryo's classes or references, only its `primitives`.
//!
//! A table of offsets says where each attribute lies, and each must fill its place exactly. Where GeoMesa would read a
//! damaged value as null, or lose the user data and the label with it, the message is refused.

mod geometry;
mod json;
mod primitives;
mod twkb;
mod user_data;

use bumpalo::collections::Vec as ArenaVec;
use geoingest_core::{Attribute, AttributeType, FeatureType, RowError, ScalarType, Scratch, Value, ValueError, coerce};
use primitives::{Input, Outcome, cut_short};

use crate::Feature;

/// The first byte of a value.
pub(crate) const FORMAT: u8 = 3;
/// It has no mask of nulls, so most values say for themselves whether they are null.
pub(crate) const OLD_FORMAT: u8 = 2;

struct Layout<'a> {
    /// What comes between the header and the first attribute.
    id: &'a [u8],
    /// `None` is a null.
    attributes: &'a [Option<&'a [u8]>],
    user_data: &'a [u8],
    is_old: bool,
}

impl<'a> Layout<'a> {
    fn of(bytes: &'a [u8], scratch: &'a Scratch) -> Outcome<Self> {
        let mut input = Input::new(bytes, scratch);
        match input.fixed()? {
            [FORMAT] => Self::current(bytes, input),
            [OLD_FORMAT] => Self::old(bytes, input),
            _ => Err(ValueError::new("the value is not in a Kryo format")),
        }
    }

    fn current(bytes: &'a [u8], mut input: Input<'a>) -> Outcome<Self> {
        let count = usize::from(u16::from_be_bytes(input.fixed()?));
        let [width @ (2 | 4)] = input.fixed()? else {
            return Err(ValueError::new("the width of the Kryo offsets is neither 2 nor 4"));
        };
        let width = usize::from(width);
        let offsets = input.take((count + 1) * width)?;
        let masks = input.take(count.div_ceil(32) * 4)?;
        let start = |index: usize| {
            4 + offsets[index * width..][..width].iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte))
        };
        let is_null = |index: usize| masks[index / 32 * 4 + 3 - index % 32 / 8] >> (index % 8) & 1 != 0;
        let place = |index| between(bytes, start(index), start(index + 1)).map(|own| (!is_null(index)).then_some(own));
        Ok(Self {
            id: between(bytes, bytes.len() - input.rest.len(), start(0))?,
            attributes: input.scratch.collect((0..count).map(place))?,
            user_data: between(bytes, start(count), bytes.len())?,
            is_old: false,
        })
    }

    fn old(bytes: &'a [u8], mut input: Input<'a>) -> Outcome<Self> {
        const HEADER_BYTES: usize = 5;
        let table = u32::from_be_bytes(input.fixed()?) as usize;
        input.rest = between(bytes, table, bytes.len())?;
        let mut starts = ArenaVec::new_in(&input.scratch.arena);
        // The table does not say how long it is, but no offset is zero, and the count of user data starts with zero.
        while input.rest.first().is_some_and(|byte| *byte != 0) {
            starts.push(input.unsigned()? as usize);
        }
        starts.push(table);
        let places = starts.windows(2).map(|pair| between(bytes, pair[0], pair[1]).map(Some));
        let attributes = input.scratch.collect(places)?;
        // The oldest producers wrote no user data at all.
        let user_data = if input.rest.is_empty() { &[0; 4] } else { input.rest };
        Ok(Self { id: between(bytes, HEADER_BYTES, starts[0])?, attributes, user_data, is_old: true })
    }
}

fn between(bytes: &[u8], start: usize, end: usize) -> Outcome<&[u8]> {
    bytes.get(start..end).ok_or_else(|| ValueError::new("a Kryo offset is out of place, so the message is damaged"))
}

/// The id that a message of GeoMesa 1 has inside its value.
pub(crate) fn id_of<'a>(bytes: &'a [u8], scratch: &'a Scratch) -> Outcome<&'a str> {
    Input::new(Layout::of(bytes, scratch)?.id, scratch).text()?.ok_or_else(cut_short)
}

pub(crate) fn read<'a>(
    bytes: &'a [u8],
    feature_type: &FeatureType,
    scratch: &'a Scratch,
) -> Result<Feature<'a>, RowError> {
    let (layout, attributes) = (Layout::of(bytes, scratch).map_err(RowError::new)?, feature_type.attributes());
    if layout.attributes.len() > attributes.len() {
        let (found, name, known) = (layout.attributes.len(), feature_type.name(), attributes.len());
        return Err(RowError::new(format!("the message has {found} attributes, and {name} has {known}")));
    }
    // Attributes that were added to the type after the message was written are null.
    let values = scratch.arena.alloc_slice_fill_copy(attributes.len(), Value::Null);
    for ((value, place), attribute) in values.iter_mut().zip(layout.attributes).zip(attributes) {
        if let Some(place) = place {
            let found = Input::new(place, scratch).whole(|input| input.attribute(attribute, layout.is_old));
            *value = found.map_err(|error| RowError::in_field(&attribute.name, error))?;
        }
    }
    let user_data = Input::new(layout.user_data, scratch).whole(Input::user_data);
    Ok(Feature { values, user_data: user_data.map_err(|error| RowError::in_field("user data", error))? })
}

impl<'a> Input<'a> {
    #[inline]
    fn attribute(&mut self, attribute: &Attribute, is_old: bool) -> Outcome<Value<'a>> {
        let scratch = self.scratch;
        match attribute.kind {
            AttributeType::Scalar(ScalarType::String) if attribute.flag("json") => self.json(),
            AttributeType::Scalar(kind) => self.scalar(kind, is_old),
            AttributeType::Geometry(_) => {
                let geometry = self.geometry(attribute.options.get("precision").map(String::as_str))?;
                coerce(geometry.map_or(Value::Null, Value::Geometry), attribute.kind, scratch)
            }
            AttributeType::List(item) => self.count()?.map_or(Ok(Value::Null), |count| {
                scratch.collect((0..count).map(|_| self.scalar(item, is_old))).map(Value::List)
            }),
            AttributeType::Map(key, value) => self.count()?.map_or(Ok(Value::Null), |count| {
                let entries = (0..count).map(|_| Ok((self.scalar(key, is_old)?, self.scalar(value, is_old)?)));
                let map = geoingest_avro::check_distinct_keys(scratch.collect::<_, ValueError>(entries)?, scratch)?;
                coerce(map, attribute.kind, scratch)
            }),
        }
    }

    #[inline]
    fn scalar(&mut self, kind: ScalarType, is_old: bool) -> Outcome<Value<'a>> {
        Ok(match kind {
            ScalarType::String => self.text()?.map_or(Value::Null, Value::String),
            ScalarType::Bytes => {
                self.count()?.map(|length| self.take(length)).transpose()?.map_or(Value::Null, Value::Bytes)
            }
            _ if is_old && !self.boolean()? => Value::Null,
            ScalarType::Integer => Value::Integer(i32::from_be_bytes(self.fixed()?)),
            ScalarType::Long => Value::Long(i64::from_be_bytes(self.fixed()?)),
            ScalarType::Float => Value::Float(f32::from_be_bytes(self.fixed()?)),
            ScalarType::Double => Value::Double(f64::from_be_bytes(self.fixed()?)),
            ScalarType::Boolean => Value::Boolean(self.boolean()?),
            ScalarType::Date => Value::Date(i64::from_be_bytes(self.fixed()?)),
            ScalarType::Uuid => Value::Uuid(self.fixed()?),
        })
    }
}
