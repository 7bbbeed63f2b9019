//! What a message of a GeoMesa topic says.

use geoingest_core::{FeatureType, RowError, Scratch, Value};

use crate::{Message, kryo};

pub enum Meaning<'a> {
    /// Inserts the feature, or replaces the one with its id.
    Change(Change<'a>),
    Delete(&'a str),
    /// Deletes every feature.
    Clear,
}

pub struct Change<'a> {
    pub id: &'a str,
    value: &'a [u8],
}

/// Each value is null or of its attribute's type, and the keys of the user data are distinct.
pub struct Feature<'a> {
    pub values: &'a [Value<'a>],
    pub user_data: &'a [(&'a str, Value<'a>)],
}

impl<'a> Message<'a> {
    #[inline]
    pub fn is_clear(&self) -> bool {
        match self.key {
            Some([_, b'X', ..]) => self.is_version_1,
            Some([]) => self.value.is_none_or(<[u8]>::is_empty),
            _ => false,
        }
    }

    #[inline]
    pub fn meaning(&self, scratch: &'a Scratch) -> Result<Meaning<'a>, RowError> {
        let id = |bytes| str::from_utf8(bytes).map_err(|_| RowError::new("the feature id is not UTF-8"));
        match (self.key, self.value) {
            _ if self.is_clear() => Ok(Meaning::Clear),
            (None, _) => Err(RowError::new("the message has no key, which is where its feature id should be")),
            (Some([_, b'C', ..]), Some(value)) if self.is_version_1 => {
                Ok(Meaning::Change(Change { id: kryo::id_of(value, scratch).map_err(RowError::new)?, value }))
            }
            (Some([_, b'D', ..]), Some(value)) if self.is_version_1 => Ok(Meaning::Delete(id(value)?)),
            (Some(key), None) => Ok(Meaning::Delete(id(key)?)),
            (Some(key), Some(value)) => Ok(Meaning::Change(Change { id: id(key)?, value })),
        }
    }
}

impl<'a> Change<'a> {
    #[inline]
    pub fn feature(&self, feature_type: &FeatureType, scratch: &'a Scratch) -> Result<Feature<'a>, RowError> {
        match self.value {
            [] => Err(RowError::new("the message's value is empty")),
            [0, ..] => Err(RowError::new(
                "the value has Confluent's framing, not GeoMesa's: read this topic with a flow of the service",
            )),
            [kryo::OLD_FORMAT | kryo::FORMAT, ..] => kryo::read(self.value, feature_type, scratch),
            _ => geoingest_avro::read_message(self.value, feature_type, scratch)
                .map(|(values, user_data)| Feature { values, user_data }),
        }
    }
}
