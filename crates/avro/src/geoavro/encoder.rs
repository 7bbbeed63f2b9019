//! Writing batches as GeoAvro blocks, straight from their columns.

use std::sync::Arc;

use arrow_array::Array;
use geoingest_core::user_data::{self, VISIBILITY};
use geoingest_core::{
    Attribute, AttributeType, BatchEncoder, Column, Encoded, FeatureBatch, FeatureType, Payload, Refusal, RowError,
    ScalarType, Scratch, SinkError, Value, packed,
};

use super::schema::{acceptable_spec, schema};
use super::user_data::BRANCHES;
use super::{
    ABSENT, HEADER_VERSION, NAME_KEY, NATIVE_VERSION, PRESENT, SPEC_KEY, UNION_USER_DATA_VERSION, VERSION_KEY, wkb,
};
use crate::binary::{
    check_record_size, write_bytes, write_framed, write_items, write_length, write_long, write_scalar,
};
use crate::container::{Codec, ContainerWriter};

/// How lists and maps are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collections {
    /// As bytes that only GeoMesa understands: record version 5.
    Opaque,
    /// As Avro's arrays and maps: record version 6, for a type that has some and whose maps all have String keys.
    Native,
}

/// A file is [`Self::header`] and then the payloads, each a `Vec<u8>` of whole blocks.
pub struct GeoAvroEncoder {
    feature_type: Arc<FeatureType>,
    container: ContainerWriter,
    version: u8,
    header: Vec<u8>,
}

/// GeoMesa can neither write nor read such a map in version 6.
fn prevents_native(attribute: &Attribute) -> bool {
    matches!(attribute.kind, AttributeType::Map(key, _) if key != ScalarType::String)
}

impl Collections {
    pub(super) fn version_for(self, feature_type: &FeatureType) -> u8 {
        let attributes = feature_type.attributes();
        let is_native = self == Self::Native
            && attributes.iter().any(|a| matches!(a.kind, AttributeType::List(_) | AttributeType::Map(..)))
            && !attributes.iter().any(prevents_native);
        if is_native { NATIVE_VERSION } else { UNION_USER_DATA_VERSION }
    }
}

impl GeoAvroEncoder {
    pub fn new(feature_type: &Arc<FeatureType>, collections: Collections, codec: Codec) -> Result<Self, SinkError> {
        let version = collections.version_for(feature_type);
        let container = ContainerWriter::new(codec);
        let header = container.header(
            &schema(feature_type, version)?.to_string(),
            &[
                (NAME_KEY, feature_type.name()),
                (SPEC_KEY, &acceptable_spec(feature_type)?),
                (VERSION_KEY, &HEADER_VERSION.to_string()),
            ],
        );
        Ok(Self { feature_type: Arc::clone(feature_type), container, version, header })
    }

    /// From 1, the default and the fastest, to 9.
    pub fn set_deflate_level(&mut self, level: u8) {
        self.container.deflate_level = level;
    }

    pub fn header(&self) -> &[u8] {
        &self.header
    }

    /// Writes one row as the value of a Kafka message, and returns how many geometries lost their M.
    #[inline]
    pub fn write_message(
        &self,
        rows: (&FeatureBatch, &[Column<'_>]),
        row: usize,
        scratch: &Scratch,
        out: &mut Vec<u8>,
    ) -> Result<u64, RowError> {
        self.write_record::<false>(rows, row, scratch, out)
    }

    /// Returns how many geometries lost their M.
    #[inline]
    fn write_record<const WITH_ID: bool>(
        &self,
        (batch, columns): (&FeatureBatch, &[Column<'_>]),
        row: usize,
        scratch: &Scratch,
        out: &mut Vec<u8>,
    ) -> Result<u64, RowError> {
        let (start, mut dropped_measures) = (out.len(), 0);
        write_long(self.version.into(), out);
        if WITH_ID {
            write_bytes(batch.ids().value(row).as_bytes(), out);
        }
        for (index, column) in columns.iter().enumerate() {
            match column.value(row, scratch) {
                Value::Geometry(geometry) => {
                    dropped_measures += u64::from(geometry.dimensions().m);
                    out.push(PRESENT);
                    wkb::write(geometry, out);
                }
                Value::Uuid(bytes) if self.version == NATIVE_VERSION => {
                    out.push(PRESENT);
                    for half in bytes.as_chunks().0 {
                        write_long(i64::from_be_bytes(*half), out);
                    }
                }
                value @ (Value::List(_) | Value::Map(_)) => self.write_collection(value, index, out)?,
                value => write_nullable(value, out),
            }
        }
        if batch.labels().is_null(row) && batch.user_data().is_null(row) {
            out.push(0);
        } else {
            write_user_data(batch, row, scratch, out)?;
        }
        check_record_size(out.len() - start).map(|()| dropped_measures)
    }

    #[inline(never)]
    fn write_collection(&self, value: Value<'_>, index: usize, out: &mut Vec<u8>) -> Result<(), RowError> {
        let attribute = &self.feature_type.attributes()[index];
        out.push(PRESENT);
        match (value, self.version) {
            (Value::List(items), NATIVE_VERSION) => write_items(items, out, |item, out| write_nullable(*item, out)),
            (Value::Map(entries), NATIVE_VERSION) => write_items(entries, out, |(key, value), out| {
                write_scalar(*key, out);
                write_nullable(*value, out);
            }),
            _ if packed::holds_null(value) => return Err(self.null_element(attribute)),
            _ => write_framed(out, |out| packed::write(value, attribute.kind, out)),
        }
        Ok(())
    }

    fn null_element(&self, attribute: &Attribute) -> RowError {
        let advice = match self.feature_type.attributes().iter().find(|attribute| prevents_native(attribute)) {
            Some(map) => format!("avro-native could, if the keys of {:?} were Strings", map.name),
            None => "use the format avro-native".into(),
        };
        RowError::in_field(&attribute.name, format!("GeoAvro version 5 cannot hold a null element: {advice}"))
    }
}

impl BatchEncoder for GeoAvroEncoder {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        let (columns, mut scratch) = (batch.columns(), Scratch::default());
        let (mut refusals, mut dropped_measures) = (Vec::new(), 0);
        let blocks = self.container.blocks(batch.len(), |row, out| {
            let start = out.len();
            scratch.reset();
            match self.write_record::<true>((batch, &columns), row, &scratch, out) {
                Ok(dropped) => dropped_measures += dropped,
                Err(error) => {
                    out.truncate(start);
                    refusals.push(Refusal { row, error });
                }
            }
            out.len() > start
        })?;
        Ok(Encoded { payload: Payload::new(blocks), refusals, dropped_measures })
    }
}

#[expect(clippy::inline_always, reason = "so that this match and the column's become one")]
#[inline(always)]
fn write_nullable(value: Value<'_>, out: &mut Vec<u8>) {
    if value.is_null() {
        out.push(ABSENT);
    } else {
        out.push(PRESENT);
        write_scalar(value, out);
    }
}

#[inline(never)]
fn write_user_data(batch: &FeatureBatch, row: usize, scratch: &Scratch, out: &mut Vec<u8>) -> Result<(), RowError> {
    let label = batch.labels().is_valid(row).then(|| (VISIBILITY, Value::String(batch.labels().value(row))));
    let others = batch.user_data().is_valid(row).then(|| user_data::entries(batch.user_data().value(row), scratch));
    let others = others.transpose().map_err(RowError::new)?.unwrap_or_default();
    let count = others.len() + usize::from(label.is_some());
    if count > 0 {
        write_length(count, out);
    }
    for &(key, value) in others.iter().chain(&label) {
        for side in [Value::String(key), value] {
            let branch = BRANCHES.iter().position(|kind| kind.name() == side.type_name());
            if branch.is_none() && !side.is_null() {
                return Err(RowError::new(format!("GeoAvro user data cannot hold a {}", side.type_name())));
            }
            write_length(branch.map_or(0, |index| index + 1), out);
            write_scalar(side, out);
        }
    }
    out.push(0);
    Ok(())
}
