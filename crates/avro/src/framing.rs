//! How records travel outside a container, and so how their schema is found.

use std::sync::Arc;

use crate::{LookupError, Schema, Schemas};

#[derive(Clone, Debug)]
pub enum Framing {
    /// Nothing but the binary encoding.
    Bare(Arc<Schema>),
    /// The JSON encoding, a record to a line.
    Json(Arc<Schema>),
    /// Each record follows the bytes C3 01 and its schema's fingerprint.
    SingleObject(Arc<Schemas>),
    /// Each record follows a zero and its schema's id.
    Confluent(Arc<Schemas>),
}

impl Framing {
    /// What users call each, in the order of the variants.
    pub const NAMES: [&str; 4] = ["bare", "json", "single-object", "confluent"];

    /// The framing with one of those names. The first two need a `schema`, and the others call for `schemas`.
    pub fn named<E: From<LookupError>>(
        name: &str,
        schema: Option<&Arc<Schema>>,
        schemas: impl FnOnce() -> Result<Arc<Schemas>, E>,
    ) -> Result<Self, E> {
        let invalid = LookupError::Invalid;
        let schema = || schema.cloned().ok_or_else(|| invalid(format!("the framing {name} needs the data's schema")));
        Ok(match Self::NAMES.iter().position(|known| known.eq_ignore_ascii_case(name)) {
            Some(0) => Self::Bare(schema()?),
            Some(1) => Self::Json(schema()?),
            Some(2) => Self::SingleObject(schemas()?),
            Some(_) => Self::Confluent(schemas()?),
            None => return Err(invalid(format!("the framings are {}", Self::NAMES.join(", "))).into()),
        })
    }

    pub fn name(&self) -> &'static str {
        Self::NAMES[match self {
            Self::Bare(_) => 0,
            Self::Json(_) => 1,
            Self::SingleObject(_) => 2,
            Self::Confluent(_) => 3,
        }]
    }

    /// How many bytes come before each record.
    #[inline]
    pub fn prefix_length(&self) -> usize {
        match self {
            Self::Bare(_) | Self::Json(_) => 0,
            Self::SingleObject(_) => 10,
            Self::Confluent(_) => 5,
        }
    }

    /// The schema that the message with which `bytes` start was written in.
    pub fn schema_of(&self, bytes: &[u8]) -> Result<Arc<Schema>, LookupError> {
        let unframed = |start| Err(LookupError::Invalid(format!("it does not start with {start}")));
        match self {
            Self::Bare(schema) | Self::Json(schema) => Ok(Arc::clone(schema)),
            Self::SingleObject(schemas) => match bytes.first_chunk::<10>() {
                Some([0xc3, 1, fingerprint @ ..]) => schemas.by_fingerprint(u64::from_le_bytes(*fingerprint)),
                _ => unframed("C3 01 and a fingerprint, as a single-object message does"),
            },
            Self::Confluent(schemas) => match bytes.first_chunk::<5>() {
                Some([0, id @ ..]) => schemas.by_id(u32::from_be_bytes(*id)),
                _ => unframed("00 and a schema id, as a Confluent message does"),
            },
        }
    }
}
