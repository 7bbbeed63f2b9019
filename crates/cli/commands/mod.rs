//! Each command turns its arguments into checked settings, calls a library, and says what happened.

pub mod check;
pub mod compact;
#[cfg(feature = "kafka")]
pub mod consume;
pub mod export;
pub mod features;
pub mod infer;
pub mod inspect;
pub mod load;
pub mod manual;
pub mod query;
pub mod schema;
#[cfg(feature = "server")]
pub mod serve;
