//! Features in the binary COPY format.
//!
//! A row is the feature's id, its attributes, its label, its user data and its exact values. The last are the few that
//! a column cannot hold: text with a NUL, a date beyond the server's range, and whatever a very wide row has no room for. The
//! column then has a stand-in, and the exact value counts only as long as nobody has changed that.

pub(crate) mod cell;
mod decode;
mod encode;
mod exact;
mod geometry;

pub(crate) use decode::Decoder;
pub(crate) use encode::{Encoder, Rows};
