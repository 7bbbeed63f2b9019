//! The rejects file: JSON Lines, one record to a line, with all that is needed to convert it again.

mod line;
mod log;
mod reasons;

pub(crate) use line::RejectedRuns;
pub use log::RejectLog;
pub use reasons::Reason;
