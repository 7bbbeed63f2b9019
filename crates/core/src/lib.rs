//! The words that every other crate speaks. Nothing here does I/O.
//!
//! A [`FeatureType`] lists attributes. One attribute of one feature is a [`Value`], which borrows from its input or
//! from a [`Scratch`] arena and so costs no allocation. [`coerce`] fits a value to its attribute or says why it cannot.
//! A [`BatchBuilder`] gathers rows into a [`FeatureBatch`] of Arrow columns.
//!
//! Readers and writers meet only here: a reader yields [`Chunks`] that decode on any thread, and a [`FeatureSink`]
//! takes the batches, encoded on any thread by its [`BatchEncoder`].

mod attribute_type;
mod batch;
mod coerce;
mod contain;
pub mod date;
mod feature_type;
pub mod geometry;
pub mod geopackage;
pub mod json;
pub mod limits;
pub mod logical;
pub mod number;
pub mod outline;
pub mod packed;
pub mod parallel;
mod reject;
mod sink;
mod source;
mod spec;
mod suggest;
pub mod text;
pub mod user_data;
mod value;
pub mod xml;

pub use attribute_type::{AttributeType, GeometryType, ScalarType};
pub use batch::{BatchBuilder, Column, FeatureBatch};
pub use coerce::{coerce, coerce_scalar, parse_uuid};
pub use contain::contain_panic;
pub use feature_type::{Attribute, Difference, FeatureType, TypeError};
pub use geometry::{Bounds, Geometry};
pub use reject::{Record, Refusal, Reject, RowError};
pub use sink::{BatchEncoder, Encoded, FeatureSink, Payload, SinkError};
pub use source::{Chunk, Chunks, Decoded, Origins, Place, ReadError, Unspelled};
pub use suggest::did_you_mean;
pub use value::{RecordValue, Scratch, Value, ValueError};
